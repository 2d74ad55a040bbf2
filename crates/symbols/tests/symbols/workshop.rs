//! A directory in which a test builds programs, and the checks that tests share.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use pitot_symbols::{Binary, Location, Symbolizer};

pub struct Workshop {
    directory: tempfile::TempDir,
}

impl Workshop {
    /// A new directory with a copy of every source.
    pub fn new() -> Workshop {
        let workshop = Workshop {
            directory: tempfile::tempdir().unwrap(),
        };
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/symbols/sources");
        for source in fs::read_dir(sources).unwrap().map(Result::unwrap) {
            fs::copy(
                source.path(),
                workshop.directory.path().join(source.file_name()),
            )
            .unwrap();
        }
        workshop
    }

    /// A new directory in which `script` has run.
    pub fn after(script: &str) -> Workshop {
        let workshop = Workshop::new();
        workshop.run(script);
        workshop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().canonicalize().unwrap().join(name)
    }

    pub fn run(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.path(""))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn binary(&self, name: &str) -> Binary {
        Binary::open(&self.path(name))
            .unwrap()
            .with_debug_dirs(vec![self.path("extra")])
    }

    pub fn symbolizer(&self, name: &str) -> Symbolizer {
        Symbolizer::new(Arc::new(self.binary(name)))
    }

    /// The range of the lowest symbol of this name, according to another reader of ELF.
    pub fn symbol(&self, file: &str, name: &str) -> Range<u64> {
        let bytes = fs::read(self.path(file)).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let symbol = symbols
            .filter(|symbol| symbol.name() == Ok(name))
            .min_by_key(|symbol| symbol.address())
            .unwrap_or_else(|| panic!("no {name}"));
        symbol.address()..symbol.address() + symbol.size()
    }

    /// What the crate says about every byte of a file's code.
    pub fn all_locations(&self, file: &str) -> Vec<Location> {
        let bytes = fs::read(self.path(file)).unwrap();
        let mut symbolizer = self.symbolizer(file);
        let locations = object::File::parse(&*bytes)
            .unwrap()
            .sections()
            .filter(|section| section.kind() == SectionKind::Text)
            .flat_map(|section| section.address()..section.address() + section.size())
            .map(|address| symbolizer.lookup(address))
            .collect();
        assert_eq!(symbolizer.problems(), [""; 0]);
        locations
    }

    pub fn all_names(&self, file: &str) -> BTreeSet<String> {
        self.all_locations(file).iter().flat_map(names).collect()
    }

    /// Checks that `file`, built from chain.c, has its lines and inlined frames. `unstripped`
    /// says where the function is.
    pub fn assert_chain(&self, file: &str, unstripped: &str) {
        let mut symbolizer = self.symbolizer(file);
        let outer = self.symbol(unstripped, "outer");
        let source = self.path("chain.c").display().to_string();
        let expected = [
            ("inner", "store"),
            ("middle", "call inner"),
            ("outer", "call middle"),
        ]
        .map(|(function, mark)| format!("{function} {source}:{}", marked_line(mark)));
        let mut chains = BTreeSet::new();
        for address in outer.clone() {
            let location = symbolizer.lookup(address);
            assert_eq!(location.function_range, Some(outer.clone()));
            let frames = location.frames.iter().map(|frame| {
                format!(
                    "{} {}:{}",
                    frame.function,
                    frame.file.as_deref().unwrap_or("?"),
                    frame.line.unwrap_or(0)
                )
            });
            chains.insert(frames.collect::<Vec<_>>());
        }
        assert_eq!(symbolizer.problems(), [""; 0]);
        assert!(
            chains.contains(&expected[..]),
            "{file} lacks {expected:?}: {chains:#?}"
        );
    }
}

pub fn names(location: &Location) -> Vec<String> {
    location
        .frames
        .iter()
        .map(|frame| frame.function.to_string())
        .collect()
}

pub fn marked_line(mark: &str) -> u32 {
    let mark = format!("mark: {mark}");
    include_str!("sources/chain.c")
        .lines()
        .position(|line| line.contains(&mark))
        .unwrap() as u32
        + 1
}

#[track_caller]
pub fn assert_has(names: &BTreeSet<String>, expected: &[&str]) {
    for name in expected {
        assert!(names.contains(*name), "no {name} in {names:#?}");
    }
}

#[track_caller]
pub fn assert_one_problem(symbolizer: &Symbolizer, words: &[&str]) {
    let problems = symbolizer.problems();
    assert!(
        problems.len() == 1 && words.iter().all(|word| problems[0].contains(word)),
        "{problems:?}"
    );
}

/// Makes a 64-bit file look as it does after `sstrip`.
pub fn drop_section_headers(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    bytes[0x28..0x30].fill(0);
    bytes[0x3c..0x40].fill(0);
    fs::write(path, bytes).unwrap();
}

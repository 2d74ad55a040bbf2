//! Finds the files of a build on this machine, whatever they are called.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use pitot_process::file_version;
use pitot_process::procfs::path_from_bytes;
use pitot_result::{Diagnostic, Module, diagnostic};
use pitot_symbols::{Binary, debuginfod_cache};

const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";
const BY_BUILD_ID: &str = ".build-id";
/// The kernel and perf keep no more of a build id.
const MAX_ID_BYTES: usize = 20;
const MAX_ENTRIES: usize = 500_000;
/// An ELF header. It also keeps out the files of `/proc`, which claim to be empty.
const MIN_FILE_BYTES: u64 = 52;

/// What lies under the directories that the user named.
#[derive(Default)]
pub(crate) struct Search {
    /// Those that may be laid out by build id.
    roots: Vec<PathBuf>,
    /// Those with files that can be found only by name, as split DWARF's are.
    by_name: BTreeSet<PathBuf>,
    /// By the start of the build id.
    files: HashMap<Vec<u8>, Vec<PathBuf>>,
    pub warnings: Vec<Diagnostic>,
}

impl Search {
    /// Each place is a directory or a file.
    pub fn new(places: &[PathBuf]) -> Self {
        let mut search = Self::default();
        for place in places {
            if place.is_dir() {
                search.roots.push(place.clone());
                search.index_tree(place);
            } else {
                search.index_file(place.clone());
            }
        }
        search
    }

    /// Nearest first. Links to directories are not followed, since they may go in circles.
    fn index_tree(&mut self, top: &Path) {
        let (mut directories, mut seen) = (VecDeque::from([top.to_owned()]), 0);
        let mut closed = None;
        while let Some(directory) = directories.pop_front() {
            let entries = fs::read_dir(&directory);
            let entries = entries.map_err(|error| closed.get_or_insert((directory.clone(), error)));
            for entry in entries.into_iter().flatten().flatten() {
                seen += 1;
                if seen > MAX_ENTRIES {
                    let warning = diagnostic!(
                        Inaccessible,
                        "{directory} has more than 500,000 files, and the rest were not searched",
                        directory = top.display()
                    );
                    (self.warnings).push(warning.with_help("name a directory further down"));
                    return;
                }
                if entry.file_name() == BY_BUILD_ID {
                    self.roots.push(directory.clone());
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    directories.push_back(entry.path());
                } else {
                    self.index_file(entry.path());
                }
            }
        }
        self.warnings.extend(closed.map(|(directory, error)| {
            let directory = directory.display();
            diagnostic!(
                Inaccessible,
                "cannot search {directory}: {error}",
                directory,
                error
            )
            .with_help("check its permissions")
        }));
    }

    fn index_file(&mut self, path: PathBuf) {
        let is_big_enough = (path.metadata()).is_ok_and(|file| file.len() >= MIN_FILE_BYTES);
        let Some(file) = is_big_enough.then(|| Binary::open(&path).ok()).flatten() else {
            return;
        };
        match file.build_id() {
            Some(id) => self.files.entry(start(id).into()).or_default().push(path),
            None if path.extension().is_some_and(|extension| extension == "o") => {}
            None => self.by_name.extend(path.parent().map(Path::to_owned)),
        }
    }

    /// Where a binary is to look for the files that its own refer to.
    pub fn directories(&self) -> Vec<PathBuf> {
        self.roots.iter().chain(&self.by_name).cloned().collect()
    }

    /// The files with this build id, the user's first.
    pub fn with_id(&self, id: &[u8]) -> Vec<(PathBuf, Binary)> {
        let Some((first, rest)) = id.split_at_checked(1) else {
            return Vec::new();
        };
        let mut paths = self.files.get(start(id)).cloned().unwrap_or_default();
        paths.sort();
        let of_perf = std::env::home_dir().map(|home| home.join(".debug"));
        let usual = [Some(SYSTEM_DIRECTORY.into()), of_perf];
        for root in self.roots.iter().chain(usual.iter().flatten()) {
            let entry = root
                .join(BY_BUILD_ID)
                .join(hex::encode(first))
                .join(hex::encode(rest));
            paths.push(entry.with_extension("debug"));
            paths.extend(["debug", "elf", "vdso"].map(|name| entry.join(name)));
            paths.push(entry);
        }
        if let Some(entry) = debuginfod_cache().map(|cache| cache.join(hex::encode(id))) {
            paths.extend(["debuginfo", "executable"].map(|name| entry.join(name)));
        }
        let open = |path: PathBuf| Some((path.clone(), open_build(&path, id)?));
        paths.into_iter().filter_map(open).collect()
    }

    /// The files that are provably of the module's build.
    pub fn of_module(&self, module: &Module) -> Vec<(PathBuf, Binary)> {
        let mut files = self.with_id(&module.build_id);
        // On Windows, a stranger's path could name a machine on the network.
        if cfg!(unix) && module.path.starts_with(b"/") {
            let path = path_from_bytes(&module.path);
            let is_same = |file: &Binary| match file.build_id() {
                Some(id) => is_same_id(id, &module.build_id),
                None => module.build_id.is_empty() && file_version(file) == module.version,
            };
            let file = Binary::open(&path).ok().filter(is_same);
            files.extend(file.map(|file| (path, file)));
        }
        files
    }

    /// A file that has the module's name, and another build id.
    pub fn namesake(&self, module: &Module) -> Option<&Path> {
        let name = module.name();
        let is_namesake = |path: &&PathBuf| {
            [path.file_name(), path.file_stem()].contains(&Some(name.as_ref().as_ref()))
        };
        let others = (self.files.iter()).filter(|(id, _)| **id != start(&module.build_id));
        let paths = others.flat_map(|(_, paths)| paths);
        paths.filter(is_namesake).min().map(PathBuf::as_path)
    }
}

pub(crate) fn open_build(path: &Path, id: &[u8]) -> Option<Binary> {
    let file = Binary::open(path).ok()?;
    is_same_id(file.build_id()?, id).then_some(file)
}

fn is_same_id(own: &[u8], recorded: &[u8]) -> bool {
    own == recorded || start(own) == recorded
}

fn start(id: &[u8]) -> &[u8] {
    &id[..id.len().min(MAX_ID_BYTES)]
}

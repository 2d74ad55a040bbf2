//! A damaged file never causes a panic, an endless loop or a huge allocation.

use std::fs;
use std::sync::Arc;

use object::{Object, ObjectSection};
use pitot_symbols::{Binary, Symbolizer};

use crate::allocations::LARGEST;
use crate::workshop::Workshop;

const ROUNDS: usize = 1500;
/// Room for the largest dictionary that xz may ask for.
const MAX_ALLOCATION: usize = 64 << 20;

/// Xorshift, so that every run makes the same changes.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % limit as u64) as usize
    }
}

/// Calls all that reads the file, and says whether anything was named.
pub fn exercise(binary: Binary, addresses: &[u64]) -> bool {
    let binary = Arc::new(binary);
    let mut symbolizer = Symbolizer::new(Arc::clone(&binary));
    let _ = (
        binary.eh_frame(),
        binary.eh_frame_hdr(),
        binary.debug_frame(),
    );
    let mut named = false;
    for &address in addresses {
        let location = symbolizer.lookup(address);
        named |= !location.frames.is_empty();
        let range = location.function_range.unwrap_or(address..u64::MAX);
        assert!(range.contains(&address) || address == u64::MAX);
        binary.mapping_address(address & !0xfff, 4096);
        binary.read_code(range.start, (range.end - range.start) as usize);
        binary.is_thread_base(range.clone());
        symbolizer.lines(range);
    }
    assert!(symbolizer.problems().len() <= 5);
    named
}

/// Damages `victim`, which is `program` or a file that it refers to.
fn survives(script: &str, victim: &str) {
    let workshop = Workshop::after(script);
    let program = fs::read(workshop.path("program")).unwrap();
    let program = object::File::parse(&*program).unwrap();
    let code = program
        .sections()
        .filter(|section| section.kind() == object::SectionKind::Text);
    let addresses =
        code.flat_map(|section| (section.address()..section.address() + section.size()).step_by(9));
    let addresses: Vec<u64> = addresses.chain([0, u64::MAX]).collect();

    // Aim at the headers and at each section alike, since most of a small file is padding.
    let original = fs::read(workshop.path(victim)).unwrap();
    let file = object::File::parse(&*original).unwrap();
    let table = file.sections().count() * 64;
    let mut targets = [(0, 64), (64, 700), (original.len() - table, table)].repeat(4);
    let contents = file.sections().filter_map(|section| section.file_range());
    targets.extend(
        contents
            .map(|(start, len)| (start as usize, len as usize))
            .filter(|&(_, len)| len > 0),
    );

    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    let mut named = 0;
    for round in 0..ROUNDS {
        let mut bytes = original.clone();
        for _ in 0..=random.below(6) {
            let (start, len) = targets[random.below(targets.len())];
            let value = [0, 0xff, 0x7f, random.below(256) as u8][random.below(4)];
            let width = [1, 1, 4, 8][random.below(4)];
            let at = (start + random.below(len)) / width * width;
            bytes
                .iter_mut()
                .skip(at)
                .take(width)
                .for_each(|byte| *byte = value);
        }
        if round % 50 == 0 {
            bytes.truncate(random.below(bytes.len()));
        }
        fs::remove_file(workshop.path(victim)).unwrap();
        fs::write(workshop.path(victim), bytes).unwrap();
        LARGEST.set(0);
        named += usize::from(
            Binary::open(&workshop.path("program"))
                .is_ok_and(|binary| exercise(binary, &addresses)),
        );
        assert!(
            LARGEST.get() <= MAX_ALLOCATION,
            "round {round} asked for {} bytes",
            LARGEST.get()
        );
    }
    assert!(named > ROUNDS / 2, "only {named} rounds reached the names");
}

#[test]
fn damaged_binaries() {
    for flags in [
        "-gdwarf-5",
        "-gdwarf-4 -gz=zlib",
        "-s -shared -fPIC -Wl,-soname,libc.so.6",
    ] {
        survives(&format!("cc -O2 {flags} chain.c -o program"), "program");
    }
}

#[test]
fn damaged_split_dwarf() {
    survives(
        "cc -O2 -g -gsplit-dwarf -c chain.c; cc chain.o -o program",
        "chain.dwo",
    );
}

#[test]
#[ignore = "needs g++, dwp, xz and binutils 2.40"]
fn damaged_cpp_packages_zstd_and_xz() {
    survives("g++ -O2 -g -DINLINE= names.cpp -o program", "program");
    survives(
        "cc -O2 -g -Wl,--compress-debug-sections=zstd chain.c -o program",
        "program",
    );
    survives(
        "cc -O2 -gdwarf-4 -gsplit-dwarf -c chain.c; cc chain.o -o program; dwp -e program; rm chain.dwo",
        "program.dwp",
    );
    survives(
        "cc chain.c -o full; xz -k full; objcopy -S --add-section .gnu_debugdata=full.xz full program",
        "program",
    );
}

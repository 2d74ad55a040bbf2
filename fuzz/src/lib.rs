//! What the targets share. `run` says how to use them.

mod allocator;
pub mod consumers;
mod mutation;
mod panics;

use std::fs;
use std::path::{Path, PathBuf};

pub use mutation::mutate;
pub use panics::keep_going;
use pitot_events::Catalogue;

/// Defines a program that gives each input to `$function`.
#[macro_export]
macro_rules! target {
    ($function:ident) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::keep_going(input, $function));
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(buffer, size, most, seed)
        });
    };
}

/// Parts an input that stands for several files. A length would not survive an insertion.
const SEPARATOR: [u8; 3] = *b"\xfe\xfd\xfc";

pub fn sections(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let bytes = rest.take()?;
        let Some(end) = bytes.array_windows().position(|&at| at == SEPARATOR) else {
            return Some(bytes);
        };
        rest = Some(&bytes[end + SEPARATOR.len()..]);
        Some(&bytes[..end])
    })
}

/// This process's directory, emptied.
pub fn scratch() -> PathBuf {
    let path = std::env::temp_dir().join(format!("pitot-fuzz-{}", std::process::id()));
    let _ = fs::remove_dir_all(&path);
    fs::create_dir(&path).unwrap();
    path
}

pub fn write(path: PathBuf, bytes: &[u8]) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

/// An old, a recent and a hybrid Intel, an AMD and an Arm. `seeds.py` knows the order.
pub const CPUS: [&str; 6] = [
    "GenuineIntel-6-2D",
    "GenuineIntel-6-55-4",
    "GenuineIntel-6-8F",
    "GenuineIntel-6-97",
    "Zen 4",
    "Neoverse N1",
];

/// With no PMU, no cache and no libpfm4, so that a finding repeats on any machine.
pub fn catalogue(cpu: u8, tables: Option<&Path>) -> Catalogue {
    let cpu = CPUS[usize::from(cpu) % CPUS.len()].parse().unwrap();
    Catalogue::for_cpu(Some(cpu), tables.map(Path::to_owned))
        .under_root("/nonexistent")
        .without_libpfm()
}

/// As [`catalogue`], with only the built-in tables, which are unpacked once.
pub fn built_in_catalogue(cpu: u8) -> &'static Catalogue {
    thread_local! {
        static ALL: &'static [Catalogue] =
            Vec::from_iter((0..CPUS.len() as u8).map(|cpu| catalogue(cpu, None))).leak();
    }
    ALL.with(|&all| &all[usize::from(cpu) % CPUS.len()])
}

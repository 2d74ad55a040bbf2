//! Finds the program's file, and tells later whether a file has changed.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Gid, Uid};
use pitot_result::{Fingerprint, OsText};

/// A build id lies in the first page, and reading more would delay the launch.
const END_BYTES: u64 = 1 << 20;

const MAX_ARGUMENTS: usize = 64;
const SCRIPTS: [&str; 11] = [
    "sh", "bash", "py", "pl", "rb", "js", "jl", "r", "lua", "jar", "java",
];

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// As `execvp` would.
pub(crate) fn find_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return std::path::absolute(name).ok();
    }

    let found = env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(name))
        .find(|path| is_executable(path));
    std::path::absolute(found?).ok()
}

/// The kernel takes an unprivileged user's events away from such a program.
pub(crate) fn gains_privilege(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| {
        (file.mode() & libc::S_ISUID != 0 && file.uid() != Uid::effective().as_raw())
            || (file.mode() & libc::S_ISGID != 0 && file.gid() != Gid::effective().as_raw())
    })
}

pub(crate) fn fingerprint(path: &Path) -> Option<Fingerprint> {
    let metadata = path.metadata().ok().filter(|file| file.is_file())?;
    let size = metadata.len();
    let (file, mut crc) = (File::open(path).ok()?, crc32fast::Hasher::new());
    let head = size.min(END_BYTES);
    let tail = (size - head).min(END_BYTES);
    for (offset, length) in [(0, head), (size - tail, tail)] {
        let mut bytes = vec![0; length as usize];
        file.read_exact_at(&mut bytes, offset).ok()?;
        crc.update(&bytes);
    }
    Some(Fingerprint {
        path: OsText::from_bytes(path.as_os_str().as_bytes()),
        size,
        crc32: crc.finalize(),
        modified: (head + tail < size).then(|| (metadata.mtime(), metadata.mtime_nsec())),
    })
}

/// The programs and scripts among a wrapper's or an interpreter's arguments. Any other file may
/// be an output, which every run changes.
pub(crate) fn fingerprint_code(arguments: &[OsString]) -> Vec<Fingerprint> {
    let is_script = |path: &Path| {
        path.extension().is_some_and(|found| {
            SCRIPTS
                .iter()
                .any(|known| found.eq_ignore_ascii_case(known))
        })
    };
    let code = |argument: &OsString| {
        let here = std::path::absolute(argument).ok();
        let path = here
            .filter(|path| is_script(path) || is_executable(path))
            .or_else(|| find_program(argument).filter(|path| is_executable(path)))?;
        fingerprint(&path)
    };
    arguments
        .iter()
        .take(MAX_ARGUMENTS)
        .filter_map(code)
        .collect()
}

/// The file's path, if it is gone or different.
pub(crate) fn changed_file(recorded: &Fingerprint) -> Option<String> {
    let now = fingerprint(Path::new(OsStr::from_bytes(recorded.path.as_bytes())));
    (now.as_ref() != Some(recorded)).then(|| recorded.path.to_text().into())
}

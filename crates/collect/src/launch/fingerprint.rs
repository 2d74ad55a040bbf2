//! Finds the program's file, and tells later whether a file has changed.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Gid, Uid};
use pitot_result::{Fingerprint, OsText};

/// A build id lies in the first page, and reading more would delay the launch.
const END_BYTES: u64 = 1 << 20;

/// As `execvp` would.
pub(crate) fn find_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return std::path::absolute(name).ok();
    }
    let is_executable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    };
    let found = env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(name))
        .find(is_executable);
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
    let size = path.metadata().ok().filter(|file| file.is_file())?.len();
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
    })
}

/// The file's path, if it is gone or different.
pub(crate) fn changed_file(recorded: &Fingerprint) -> Option<String> {
    let now = fingerprint(Path::new(OsStr::from_bytes(recorded.path.as_bytes())));
    (now.as_ref() != Some(recorded)).then(|| recorded.path.to_text().into())
}

//! Puts the library in a file. Every `exec` opens it anew, perhaps as another user or long after
//! pitot has ended, and the loader complains on stderr if it cannot. So the file stays.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::Uid;
use tempfile::NamedTempFile;

use crate::Failure;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/allocations.so"));
pub(super) const FILE_NAME: &str = "libpitot-alloc.so";

fn places() -> impl Iterator<Item = PathBuf> {
    let user = Uid::effective();
    // Root's home is closed to a program that gives up its privilege.
    let usual = match user.is_root() {
        true => Some("/var/cache".into()),
        false => std::env::home_dir().map(|home| home.join(".cache")),
    };
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = chosen.into_iter().chain(usual).map(|it| it.join("pitot"));
    let temporary = [std::env::temp_dir(), "/dev/shm".into()];
    let temporary = temporary.map(|it| it.join(format!("pitot-{user}")));
    caches.chain(temporary).filter(|path| path.is_absolute())
}

/// Whoever else could write there could run code as this user.
fn own_directory(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(0o755))?,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    let found = fs::symlink_metadata(path)?;
    match found.is_dir() && found.uid() == Uid::effective().as_raw() && found.mode() & 0o002 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("it is not this user's alone")),
    }
}

fn install_in(place: &Path) -> io::Result<PathBuf> {
    if (place.as_os_str().as_bytes().iter()).any(|byte| b" :$".contains(byte)) {
        return Err(io::Error::other("LD_PRELOAD cannot hold such a path"));
    }
    place.parent().map(fs::create_dir_all).transpose()?;
    own_directory(place)?;
    if statvfs(place)?.flags().contains(FsFlags::ST_NOEXEC) {
        return Err(io::Error::other("it is mounted with noexec"));
    }
    let directory = place.join(format!("{:08x}", crc32fast::hash(LIBRARY)));
    own_directory(&directory)?;
    let path = directory.join(FILE_NAME);
    if !fs::read(&path).is_ok_and(|found| found == LIBRARY) {
        let mut new = NamedTempFile::new_in(&directory)?;
        new.write_all(LIBRARY)?;
        (new.as_file()).set_permissions(Permissions::from_mode(0o644))?;
        // Another recorder's program may have mapped the one that came first.
        if let Err(refused) = new.persist_noclobber(&path)
            && !fs::read(&path).is_ok_and(|found| found == LIBRARY)
        {
            refused.file.persist(&path)?;
        }
    }
    Ok(path)
}

pub(super) fn install() -> Result<PathBuf, Failure> {
    let mut failure = Failure::new("cannot store the library that --allocations loads")
        .help("set XDG_CACHE_HOME to a directory of yours from which programs may run");
    for place in places() {
        match install_in(&place) {
            Ok(path) => return Ok(path),
            Err(error) => failure = failure.note(format!("{}: {error}", place.display())),
        }
    }
    Err(failure)
}

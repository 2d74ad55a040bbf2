//! Replaces a file only once all of the new one is written.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub fn file(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    // Caught, the signal of `ulimit -f` leaves a write error like any other.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let Some(target) = replaceable(path) else {
        return write(&File::create(path)?);
    };
    // A rename would not ask whether the earlier file may be written.
    let permissions = match File::options().write(true).open(&target) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        earlier => Some(earlier?.metadata()?.permissions()),
    };
    let name = format!(
        ".pitot-{}-{}",
        std::process::id(),
        pitot_result::unix_now_ms()
    );
    let draft = target.with_file_name(name);
    let file = match File::create_new(&draft) {
        // The file may be writable where its directory is not.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            return write(&File::create(path)?);
        }
        created => created?,
    };
    if let Some(permissions) = permissions {
        // Some file systems have none to set.
        let _ = file.set_permissions(permissions);
    }
    let written = write(&file);
    drop(file);
    // A file that is a mount point, or another user's in /tmp, can be written but not replaced.
    let copy = |_| io::copy(&mut File::open(&draft)?, &mut File::create(&target)?).map(drop);
    let replaced = written.and_then(|()| fs::rename(&draft, &target).or_else(copy));
    let _ = fs::remove_file(&draft);
    replaced
}

/// The regular file that `path` leads to or would make. `None` for a device, a pipe, or a link
/// such as `/dev/stdout`, which stands for a file that is open already.
fn replaceable(path: &Path) -> Option<PathBuf> {
    if path.symlink_metadata().is_err() {
        return Some(path.into());
    }
    let is_descriptor =
        path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"));
    let target = path.canonicalize().ok()?;
    (target.is_file() && !is_descriptor).then_some(target)
}

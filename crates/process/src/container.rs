//! The root directory of a process that has other files than ours.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use pitot_symbols::Root;

use self::system::Identity;

/// Debug files are read after a sample, when a short process may have gone. The open namespace
/// keeps its mounts in place until then.
struct Container {
    root: PathBuf,
    _held: [std::fs::File; 2],
}

impl AsRef<Path> for Container {
    fn as_ref(&self) -> &Path {
        &self.root
    }
}

/// Opens each container once, for as long as one of its modules is in use.
#[derive(Default)]
pub struct Containers(Vec<(Identity, Weak<Container>)>);

impl Containers {
    /// `None` for a process that sees our own files, or that we may not look into.
    pub fn root_of(&mut self, pid: u32) -> Option<Root> {
        let process = crate::procfs::directory(pid);
        let identity = system::identity(&process)?;
        if Some(identity) == system::identity(Path::new("/proc/self")) {
            return None;
        }
        self.0.retain(|(_, held)| held.strong_count() > 0);
        let known = self.0.iter().find(|(own, _)| *own == identity);
        if let Some(container) = known.and_then(|(_, held)| held.upgrade()) {
            return Some(container);
        }
        let container = Arc::new(system::open(&process)?);
        self.0.push((identity, Arc::downgrade(&container)));
        Some(container)
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use super::Container;

    /// `chroot` changes the first, and a container both.
    const ENTRIES: [&str; 2] = ["root", "ns/mnt"];

    pub type Identity = [(u64, u64); 2];

    pub fn identity(process: &Path) -> Option<Identity> {
        let [root, mounts] = ENTRIES.map(|entry| fs::metadata(process.join(entry)).ok());
        Some([root?, mounts?].map(|found| (found.dev(), found.ino())))
    }

    pub(super) fn open(process: &Path) -> Option<Container> {
        let [root, mounts] = ENTRIES.map(|entry| File::open(process.join(entry)).ok());
        let held = [root?, mounts?];
        Some(Container {
            root: format!("/proc/self/fd/{}", held[0].as_raw_fd()).into(),
            _held: held,
        })
    }
}

#[cfg(not(unix))]
mod system {
    use std::path::Path;

    pub type Identity = u64;

    pub fn identity(_: &Path) -> Option<Identity> {
        None
    }

    pub(super) fn open(_: &Path) -> Option<super::Container> {
        None
    }
}

//! Keeps hold of a live part's files, which a profiled `make clean` may unlink at any time.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::UNIX_EPOCH;

/// A finished log up to this size is held in memory, so that a thousand runs do not take a
/// thousand descriptors.
const MAX_BYTES_IN_MEMORY: u64 = 256 << 10;

/// An open log, whose file can be exchanged under its writer.
#[derive(Clone)]
pub(crate) struct SharedFile(Arc<Mutex<File>>);

impl SharedFile {
    pub fn create_new(path: &Path) -> io::Result<Self> {
        File::create_new(path).map(Self::new)
    }

    fn new(file: File) -> Self {
        Self(Arc::new(Mutex::new(file)))
    }

    pub fn lock(&self) -> MutexGuard<'_, File> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) enum HeldLog {
    Open(SharedFile),
    Bytes(Vec<u8>),
}

impl HeldLog {
    pub fn finished(path: &Path) -> io::Result<Self> {
        let mut log = Self::Open(SharedFile::new(File::open(path)?));
        log.shrink();
        Ok(log)
    }

    /// For when nothing more will be written.
    pub fn shrink(&mut self) {
        self.shrink_if_under(MAX_BYTES_IN_MEMORY);
    }

    pub fn shrink_if_under(&mut self, max_bytes: u64) {
        let Self::Open(file) = self else { return };
        let (mut file, mut bytes) = (file.lock(), Vec::new());
        if (file.metadata()).is_ok_and(|file| file.len() <= max_bytes)
            && (file.rewind().and_then(|()| file.read_to_end(&mut bytes))).is_ok()
        {
            drop(file);
            *self = Self::Bytes(bytes);
        }
    }

    pub fn is_at(&self, path: &Path) -> bool {
        match self {
            Self::Open(file) => is_at(&file.lock(), path),
            Self::Bytes(bytes) => fs::metadata(path).is_ok_and(|at| at.len() == bytes.len() as u64),
        }
    }

    /// Copies it to a new file, to which later writes go. If that fails, they go where they did.
    pub fn write_again(&self, path: &Path) -> io::Result<()> {
        let mut copy = File::create_new(path)?;
        let written = match self {
            Self::Bytes(bytes) => copy.write_all(bytes).and_then(|()| copy.sync_data()),
            Self::Open(file) => {
                let mut file = file.lock();
                let copied = file.rewind().and_then(|()| io::copy(&mut *file, &mut copy));
                file.seek(io::SeekFrom::End(0))
                    .and(copied)
                    .and_then(|_| copy.sync_data())
                    .map(|()| *file = copy)
            }
        };
        written.inspect_err(|_| drop(fs::remove_file(path)))
    }
}

/// While it is open, no other directory can have its number.
pub(crate) struct HeldDirectory(Option<File>);

impl HeldDirectory {
    /// Windows opens no directory in this way, and nothing is profiled there.
    pub fn open(path: &Path) -> Self {
        Self(File::open(path).ok())
    }

    pub fn is_at(&self, path: &Path) -> bool {
        (self.0.as_ref()).map_or_else(|| path.is_dir(), |held| is_at(held, path))
    }

    pub fn was_moved_from(&self, path: &Path) -> bool {
        !self.is_at(path) && self.metadata().is_some_and(|held| has_a_name(&held))
    }

    /// Leaves a sign, for a recorder that holds the directory, that its files went on purpose.
    /// Without it, that recorder would only write them again.
    pub fn mark_deleted(&self) {
        let _ = self.0.as_ref().map(|held| held.set_modified(UNIX_EPOCH));
    }

    pub fn was_deleted(&self) -> bool {
        self.metadata().and_then(|held| held.modified().ok()) == Some(UNIX_EPOCH)
    }

    fn metadata(&self) -> Option<fs::Metadata> {
        self.0.as_ref()?.metadata().ok()
    }
}

#[cfg(unix)]
fn has_a_name(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 0
}

#[cfg(not(unix))]
fn has_a_name(_: &fs::Metadata) -> bool {
    true
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |of: io::Result<fs::Metadata>| of.ok().map(|of| (of.dev(), of.ino()));
    identity(fs::metadata(path)).is_some_and(|found| Some(found) == identity(file.metadata()))
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}

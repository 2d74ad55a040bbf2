//! Positioned reads from a held file, each checked against the file's state when it was opened.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use crate::Error;

/// The most that is read or inflated in one piece.
pub(crate) const MAX_READ: u64 = 4 << 30;

/// Tells one state of a file from another without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileStamp {
    pub size: u64,
    pub modified_ns: i64,
    /// Zero on systems that have none.
    pub inode: u64,
}

impl FileStamp {
    pub fn of(metadata: &Metadata) -> FileStamp {
        let modified_ns = match metadata
            .modified()
            .map(|time| time.duration_since(UNIX_EPOCH))
        {
            Ok(Ok(after)) => after.as_nanos() as i64,
            Ok(Err(before)) => (before.duration().as_nanos() as i64).wrapping_neg(),
            Err(_) => 0,
        };
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        FileStamp {
            size: metadata.len(),
            modified_ns,
            inode,
        }
    }
}

/// The bytes of one ELF file.
pub(crate) struct Source {
    path: PathBuf,
    /// Where it starts in an archive.
    start: u64,
    contents: Contents,
}

enum Contents {
    File(File, FileStamp),
    Memory(Vec<u8>),
}

impl Source {
    /// Opens `actual`; messages and searches use the name `known_as`.
    pub fn open(actual: &Path, known_as: &Path) -> Result<Source, Error> {
        let (file, metadata) = open_regular(actual, known_as)?;
        let contents = Contents::File(file, FileStamp::of(&metadata));
        Ok(Source {
            path: known_as.to_owned(),
            start: 0,
            contents,
        })
    }

    pub fn from_bytes(name: &Path, bytes: Vec<u8>) -> Source {
        Source {
            path: name.to_owned(),
            start: 0,
            contents: Contents::Memory(bytes),
        }
    }

    /// What this file holds from `start` on.
    pub fn member(&self, start: u64, path: PathBuf) -> io::Result<Source> {
        let Contents::File(file, stamp) = &self.contents else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        let contents = Contents::File(file.try_clone()?, *stamp);
        Ok(Source {
            path,
            start,
            contents,
        })
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn stamp(&self) -> Option<FileStamp> {
        match self.contents {
            Contents::File(_, stamp) => Some(stamp),
            Contents::Memory(_) => None,
        }
    }

    pub fn metadata(&self) -> Option<Metadata> {
        match &self.contents {
            Contents::File(file, _) => file.metadata().ok(),
            Contents::Memory(_) => None,
        }
    }

    pub fn size(&self) -> u64 {
        match &self.contents {
            Contents::File(_, stamp) => stamp.size.saturating_sub(self.start),
            Contents::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn read(&self, offset: u64, len: u64) -> Result<Arc<[u8]>, Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.size()) {
            return Err(self.malformed("a table or section runs past the end of the file"));
        }
        let Some(len) = usize::try_from(len).ok().filter(|_| len <= MAX_READ) else {
            return Err(self.malformed("a table or section is larger than the limit of 4 GiB"));
        };
        match &self.contents {
            Contents::Memory(bytes) => Ok(bytes[offset as usize..][..len].into()),
            Contents::File(file, stamp) => {
                let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, len).collect();
                let outcome = read_exact_at(file, Arc::make_mut(&mut bytes), self.start + offset);
                let now = file
                    .metadata()
                    .map_err(|cause| Error::io(&self.path, cause))?;
                if FileStamp::of(&now) != *stamp {
                    return Err(Error::Changed {
                        path: self.path.clone(),
                    });
                }
                outcome
                    .map(|()| bytes)
                    .map_err(|cause| Error::io(&self.path, cause))
            }
        }
    }

    /// The checksum that a debug link holds.
    pub fn crc32(&self) -> Result<u32, Error> {
        const PIECE: u64 = 1 << 20;
        let mut hasher = crc32fast::Hasher::new();
        for offset in (0..self.size()).step_by(PIECE as usize) {
            hasher.update(&self.read(offset, PIECE.min(self.size() - offset))?);
        }
        Ok(hasher.finalize())
    }

    pub fn malformed(&self, what: impl ToString) -> Error {
        Error::malformed(&self.path, what)
    }
}

/// Opens a regular file. Opening a device can have effects, so the type is checked first; it is
/// checked again afterwards, since the path may have been replaced in between.
pub(crate) fn open_regular(actual: &Path, known_as: &Path) -> Result<(File, Metadata), Error> {
    let regular = |metadata: io::Result<Metadata>| match metadata {
        Ok(metadata) if metadata.is_file() => Ok(metadata),
        Ok(_) => Err(Error::NotRegular {
            path: known_as.to_owned(),
        }),
        Err(cause) => Err(Error::io(known_as, cause)),
    };
    regular(actual.metadata())?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NONBLOCK | libc::O_NOCTTY,
    );
    let file = options
        .read(true)
        .open(actual)
        .map_err(|cause| Error::io(known_as, cause))?;
    let metadata = regular(file.metadata())?;
    Ok((file, metadata))
}

#[cfg(unix)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        let at = offset + done as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], at)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// A path as a file spells it.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
    #[cfg(not(unix))]
    let name = String::from_utf8_lossy(bytes).into_owned();
    PathBuf::from(name)
}

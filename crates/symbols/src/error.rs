//! Why a file could not be used.

use std::io;
use std::path::{Path, PathBuf};

/// A file that cannot be opened or read. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a regular file", path.display())]
    NotRegular { path: PathBuf },
    #[error("{} is not an ELF file", path.display())]
    NotElf { path: PathBuf },
    #[error("{} is damaged: {what}", path.display())]
    Malformed { path: PathBuf, what: String },
    #[error("{} was overwritten while pitot was reading it", path.display())]
    Changed { path: PathBuf },
    #[error(
        "{} hides the kernel's addresses from this user; to name kernel functions, run as root \
         or set the sysctls kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1",
        path.display()
    )]
    KernelAddressesHidden { path: PathBuf },
}

impl Error {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Error {
        Error::Io {
            path: path.to_owned(),
            cause,
        }
    }

    pub(crate) fn malformed(path: &Path, what: impl ToString) -> Error {
        Error::Malformed {
            path: path.to_owned(),
            what: what.to_string(),
        }
    }

    /// The next step, if the cause is pitot's own limit and no fault of the file.
    pub fn remedy_for_limit(&self) -> Option<&'static str> {
        const EMFILE: i32 = 24;
        (cfg!(unix)
            && matches!(self, Error::Io { cause, .. } if cause.raw_os_error() == Some(EMFILE)))
        .then_some("raise the hard limit on open files (`ulimit -Hn`), and record again")
    }

    pub(crate) fn is_not_found(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Error::Io { cause, .. } if matches!(cause.kind(), NotFound | NotADirectory))
    }
}

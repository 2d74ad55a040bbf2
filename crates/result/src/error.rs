//! Why a result cannot be written or opened at all. Lesser damage is a [`crate::Note`].

use std::io;
use std::path::{Path, PathBuf};

use crate::FORMAT_VERSION;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} already exists, and pitot never overwrites", .0.display())]
    Exists(PathBuf),
    #[error("{} is not a pitot result: it has no part-N directory", .0.display())]
    NotAResult(PathBuf),
    #[error("there is no result in {}", .0.display())]
    NoResult(PathBuf),
    #[error("{} is damaged beyond reading: neither its manifest nor the start of a log survives", .0.display())]
    Unreadable(PathBuf),
    #[error(
        "{} has format version {found}, from {writer}, and this pitot {} reads up to version {FORMAT_VERSION}",
        path.display(),
        env!("CARGO_PKG_VERSION")
    )]
    NewerFormat {
        path: PathBuf,
        found: u32,
        writer: String,
    },
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Write {
            path: path.into(),
            source,
        }
    }

    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Read {
            path: path.into(),
            source,
        }
    }

    /// The user's next step.
    pub fn help(&self) -> &'static str {
        use io::ErrorKind::{FileTooLarge, NotFound, QuotaExceeded, StorageFull};
        match self {
            Self::Write { source, .. } => match source.kind() {
                StorageFull | QuotaExceeded => "free some space, or choose another disk with -o",
                FileTooLarge => "raise the limit on file size (`ulimit -f`)",
                _ => "name a directory that you can write to with -o",
            },
            Self::Read { source, .. } if source.kind() == NotFound => {
                "check the path, or leave it out to read the newest result here"
            }
            Self::Read { .. } => "check the path and its permissions",
            Self::Exists(_) => "choose another name with -o, or leave -o out for a fresh name",
            Self::NotAResult(_) => "name the directory that `pitot record` wrote",
            Self::NoResult(_) => "name a result, or make one with `pitot record -- PROGRAM`",
            Self::Unreadable(_) => "copy it again from where it was recorded, or record again",
            Self::NewerFormat { .. } => "upgrade pitot to read it",
        }
    }
}

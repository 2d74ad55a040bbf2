//! Why a result cannot be written or opened at all. Lesser damage is a [`crate::Diagnostic`].

use std::io;
use std::path::{Path, PathBuf};

use crate::{Diagnostic, diagnostic};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} already exists, and pitot never overwrites", .0.display())]
    Exists(PathBuf),
    #[error("{} already exists, and pitot never overwrites", .0.display())]
    ExistsInJob(PathBuf),
    #[error("{} is not a pitot result: no part-N directory in it has a manifest or a log", .0.display())]
    NoRecording(PathBuf),
    #[error("{} is not a pitot result: it has no part-N directory", .0.display())]
    NotAResult(PathBuf),
    #[error("there is no result in {}", .0.display())]
    NoResult(PathBuf),
    #[error("{} is damaged beyond reading: neither its manifest nor the start of a log survives", .0.display())]
    Unreadable(PathBuf),
    #[error("{} {cause}", path.display())]
    NewerFormat { path: PathBuf, cause: String },
    #[error("{} is neither a pitot result nor a pack of results", .0.display())]
    NotAPack(PathBuf),
    #[error("{} is taken to be Intel VTune's own, a closed format that pitot cannot read", .0.display())]
    ClosedFormat(PathBuf),
    #[error("{} is a perf.data file, not a pitot result", .0.display())]
    PerfData(PathBuf),
    #[error("{} {fault}", pack.display())]
    FaultyPack { pack: PathBuf, fault: String },
    #[error("{} is past the limit for a pack: it has {limit}", pack.display())]
    OverLimit { pack: PathBuf, limit: String },
    #[error("{} holds several results: {names}", pack.display())]
    SeveralResults { pack: PathBuf, names: String },
    #[error("{} has no result {name}; it holds {names}", pack.display())]
    NotInPack {
        pack: PathBuf,
        name: String,
        names: String,
    },
    #[error("{} already exists, and pitot never overwrites", .0.display())]
    PackExists(PathBuf),
    #[error("{} already exists, and pitot never overwrites", .0.display())]
    UnpackedExists(PathBuf),
    #[error("{} is a result's directory, not a pack", .0.display())]
    AlreadyUnpacked(PathBuf),
    #[error("{} is still being recorded", .0.display())]
    BeingRecorded(PathBuf),
    #[error("{} is a pack or lies in one, and pitot never changes a pack", .0.display())]
    Packed(PathBuf),
    #[error("{} is a link to a result, not the result itself", .0.display())]
    Link(PathBuf),
    #[error("cannot delete {}: {source}", path.display())]
    Delete { path: PathBuf, source: io::Error },
}

impl Error {
    pub(crate) const REPACK: &str =
        "copy the pack again, or ask for a new one made by `pitot pack`";

    pub(crate) const GRANT: &str =
        "run pitot as the result's owner, or have the owner open its permissions (`chmod -R a+rX`)";

    pub fn to_diagnostic(&self) -> Diagnostic {
        diagnostic!(Inaccessible, "{error}", error = self).with_help(self.help())
    }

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
        use io::ErrorKind::{FileTooLarge, NotFound, PermissionDenied, QuotaExceeded, StorageFull};
        // `io::ErrorKind` has no name for it.
        const EMFILE: i32 = 24;
        match self {
            Self::Write { source, .. } | Self::Read { source, .. }
                if cfg!(unix) && source.raw_os_error() == Some(EMFILE) =>
            {
                "raise the limit on open files (`ulimit -n`)"
            }
            Self::Write { source, .. } | Self::Read { source, .. }
                if source.kind() == io::ErrorKind::OutOfMemory =>
            {
                "raise `ulimit -v` or the job's limit on memory"
            }
            Self::Write { source, .. } => match source.kind() {
                StorageFull | QuotaExceeded => "free some space, or choose another disk with -o",
                FileTooLarge => "raise the limit on file size (`ulimit -f`)",
                NotFound => "check the path",
                _ => "name a directory that you can write to with -o",
            },
            Self::Read { source, .. } if source.kind() == NotFound => {
                "check the path, or leave it out to read the newest result here"
            }
            Self::Read { source, .. } if source.kind() == PermissionDenied => Self::GRANT,
            Self::Read { .. } => "check the path and its permissions",
            Self::Exists(_) => "choose another name with -o, or leave -o out for a fresh name",
            Self::ExistsInJob(_) => "in a job, give each recording a name of its own with -o",
            Self::NotAResult(_) | Self::NoRecording(_) => {
                "name the directory that `pitot record` wrote"
            }
            Self::NoResult(_) => "name a result, or make one with `pitot record -- PROGRAM`",
            Self::Unreadable(_) => "copy it again from where it was recorded, or record again",
            Self::NewerFormat { .. } => "upgrade pitot, and try again",
            Self::NotAPack(_) => "name a directory from `pitot record` or a file from `pitot pack`",
            Self::ClosedFormat(_) => "open it in VTune, or record the program again with pitot",
            Self::PerfData(_) => "make a result of it with `pitot import`",
            Self::FaultyPack { .. } => Self::REPACK,
            Self::OverLimit { .. } => "put fewer results in each pack",
            Self::SeveralResults { .. } | Self::NotInPack { .. } => "choose one with FILE:NAME",
            Self::PackExists(_) => "choose another name with -o, or remove that file",
            Self::UnpackedExists(_) => {
                "choose another directory with -o, or read the pack in place"
            }
            Self::AlreadyUnpacked(_) => "every command reads it as it is",
            Self::BeingRecorded(_) => "wait for it to end, or end it with `pitot control stop`",
            Self::Packed(_) => "unpack it first, or remove the whole pack as you would any file",
            Self::Link(_) => "name the directory that it leads to",
            Self::Delete { .. } => "check its permissions and its directory's",
        }
    }
}

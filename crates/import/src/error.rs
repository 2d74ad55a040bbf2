//! Why nothing was imported. A file that is only partly sound gives a partial result instead.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name} {fault}")]
    Input { name: String, fault: Fault },
    #[error("{0}")]
    Kallsyms(pitot_symbols::Error),
    #[error(transparent)]
    Result(#[from] pitot_result::Error),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("one of pitot's threads died of a bug")]
    Bug,
}

/// Each completes a sentence that starts with the input's name.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be read: {0}")]
    Read(#[from] io::Error),
    #[error("cannot be copied to a temporary file: {0}")]
    Spool(io::Error),
    #[error("is empty")]
    Empty,
    #[error("is not a perf.data file")]
    NotPerfData,
    #[error("is {0}, not a perf.data file")]
    Wrapped(&'static str),
    #[error("is from {0}, which pitot does not read")]
    Unsupported(&'static str),
    #[error("is damaged before its first sample: {0}")]
    Damaged(String),
    #[error("holds no samples")]
    NoSamples,
    #[error("is past a limit: {0}")]
    OverLimit(&'static str),
}

impl Error {
    /// The user's next step.
    pub fn help(&self) -> &'static str {
        match self {
            Self::Input { fault, .. } => match fault {
                Fault::Read(_) => {
                    "check the path and its permissions; perf lets only its own user read the file"
                }
                Fault::Spool(_) => {
                    "point TMPDIR at a disk with room, or save the data to a file first"
                }
                Fault::Empty | Fault::NotPerfData => "name the file that `perf record` wrote",
                Fault::Wrapped(_) => {
                    "extract the perf.data from it first; a pitot pack needs no import"
                }
                Fault::Unsupported(_) => "read it with perf, on the machine that recorded it",
                Fault::Damaged(_) => "copy it again from where it was recorded, or record again",
                Fault::NoSamples => {
                    "record for longer with `perf record`; pitot imports neither counts nor processor traces"
                }
                Fault::OverLimit(_) => {
                    "record fewer events or less at a time, or use `pitot record`"
                }
            },
            Self::Kallsyms(_) => "copy /proc/kallsyms on the recorded machine, as root",
            Self::Result(error) => error.help(),
            Self::Thread(_) => "raise the limit on processes (`ulimit -u`)",
            Self::Bug => "please report it, with the message above and the file if you can",
        }
    }
}

//! Why collection could not start or go on: what failed, the cause and the next step.

use std::fmt::Display;

/// As `env` has them.
const PITOT_FAILED: u8 = 125;
pub(crate) const CANNOT_RUN: u8 = 126;
pub(crate) const NOT_FOUND: u8 = 127;

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub message: String,
    pub notes: Vec<String>,
    pub help: Vec<String>,
    pub exit_status: u8,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            notes: Vec::new(),
            help: Vec::new(),
            exit_status: PITOT_FAILED,
        }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// For calls that fail only when the machine has run out of something.
    pub(crate) fn exhausted<E: Display>(action: &str) -> impl FnOnce(E) -> Self {
        move |error| {
            Self::new(format!("cannot {action}: {error}"))
                .help("check the limits on processes, open files and memory (`ulimit -u -n -v`)")
        }
    }
}

impl From<pitot_result::Error> for Failure {
    fn from(error: pitot_result::Error) -> Self {
        Self::new(error.to_string()).help(error.help())
    }
}

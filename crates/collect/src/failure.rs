//! Why collection could not start or go on: what failed, the cause and the next step.

use nix::errno::Errno;
use pitot_result::FailedCall;

/// As `env` has them.
pub(crate) const PITOT_FAILED: u8 = 125;
pub(crate) const CANNOT_RUN: u8 = 126;
pub(crate) const NOT_FOUND: u8 = 127;

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub message: String,
    pub notes: Vec<String>,
    pub help: Vec<String>,
    pub exit_status: u8,
    pub call: Option<Box<FailedCall>>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            notes: Vec::new(),
            help: Vec::new(),
            exit_status: PITOT_FAILED,
            call: None,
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

    /// For the post-mortem.
    pub(crate) fn in_call(self, name: &str, errno: Errno, event: Option<&str>) -> Self {
        let call = FailedCall {
            name: name.into(),
            errno: format!("{errno:?}"),
            event: event.map(Into::into),
        };
        Self {
            call: Some(Box::new(call)),
            ..self
        }
    }
}

impl From<pitot_result::Error> for Failure {
    fn from(error: pitot_result::Error) -> Self {
        let failure = Self::new(error.to_string()).help(error.help());
        match &error {
            pitot_result::Error::Write { source, .. } => failure.in_call(
                "write",
                Errno::from_raw(source.raw_os_error().unwrap_or(0)),
                None,
            ),
            _ => failure,
        }
    }
}

impl From<pitot_events::EventError> for Failure {
    fn from(error: pitot_events::EventError) -> Self {
        Self {
            notes: error.notes,
            help: error.help,
            ..Self::new(error.message)
        }
    }
}

//! Why a command failed, in the form that the user sees.

use std::io;

use pitot_analysis::QueryError;
use pitot_events::EventError;
use pitot_result::Diagnostic;

use crate::message::{self, Message};

pub const FAILURE: u8 = 1;
pub const USAGE: u8 = 2;
/// For commands that run a program, whose own statuses must stay apart from pitot's.
pub const WRAPPER_FAILURE: u8 = 125;

/// One or more errors that are reported together.
#[derive(Debug)]
pub struct Problem {
    errors: Vec<Message>,
    status: u8,
}

impl Problem {
    pub fn new(what: impl Into<String>, help: impl Into<String>) -> Self {
        Message {
            text: what.into(),
            notes: Vec::new(),
            help: vec![help.into()],
        }
        .into()
    }

    /// One whose errors the user has seen already.
    pub fn reported(status: u8) -> Self {
        Self {
            errors: Vec::new(),
            status,
        }
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// As `with_status`, but a closed pipe stays a quiet success.
    pub fn failing_with(self, status: u8) -> Self {
        if self.status == 0 {
            self
        } else {
            self.with_status(status)
        }
    }

    /// A closed pipe is the reader's way of saying that it has seen enough.
    pub fn writing(destination: &str, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::reported(0),
            _ => Self::new(
                format!("cannot write to {destination}: {error}"),
                "check that the place exists, is writable and has room",
            ),
        }
    }

    /// Prints the errors, and gives the status to exit with.
    pub fn report(&self) -> u8 {
        self.errors
            .iter()
            .for_each(|error| message::print("error", error));
        self.status
    }
}

impl From<Message> for Problem {
    fn from(message: Message) -> Self {
        Self {
            errors: vec![message],
            status: FAILURE,
        }
    }
}

impl<T: Into<Problem>> From<Vec<T>> for Problem {
    fn from(all: Vec<T>) -> Self {
        let all: Vec<Self> = all.into_iter().map(Into::into).collect();
        let status = all.first().map_or(FAILURE, |first| first.status);
        Self {
            errors: all.into_iter().flat_map(|problem| problem.errors).collect(),
            status,
        }
    }
}

impl From<pitot_result::Error> for Problem {
    fn from(error: pitot_result::Error) -> Self {
        Self::new(error.to_string(), error.help())
    }
}

impl From<EventError> for Problem {
    fn from(error: EventError) -> Self {
        Message {
            text: error.message,
            notes: error.notes,
            help: error.help,
        }
        .into()
    }
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        Self::new(error.message, error.help)
    }
}

/// Succeeds if there are none.
pub fn fail_with(failures: Vec<Diagnostic>) -> Result<(), Problem> {
    let error = |Diagnostic { message, help, .. }| Message {
        text: message,
        notes: Vec::new(),
        help: Vec::from_iter(help),
    };
    match failures.is_empty() {
        true => Ok(()),
        false => Err(failures.into_iter().map(error).collect::<Vec<_>>().into()),
    }
}

//! What the user should hear about a module's files: one message for each kind of trouble.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProblemKind {
    Changed,
    Unreadable,
    DebugFile,
    SharedDebugFile,
    SplitDwarf,
}

/// Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct Problems(Arc<Mutex<BTreeMap<ProblemKind, String>>>);

impl Problems {
    /// Keeps the message if it is the first of its kind.
    pub fn report(&self, kind: ProblemKind, message: String) {
        let mut messages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        messages.entry(kind).or_insert(message);
    }

    /// Turns a failed read into a message, so that the caller can go on with what it has.
    pub fn check<T>(&self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.report_error(&error)).ok()
    }

    fn report_error(&self, error: &Error) {
        let (kind, next_step) = match error {
            Error::Changed { .. } => (
                ProblemKind::Changed,
                "record again, and leave it alone meanwhile",
            ),
            Error::Malformed { .. } => (ProblemKind::Unreadable, "rebuild or reinstall it"),
            _ => (ProblemKind::Unreadable, "make it readable and record again"),
        };
        self.report(
            kind,
            format!("{error}, so names or lines are missing; {next_step}"),
        );
    }

    pub fn messages(&self) -> Vec<String> {
        let messages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        messages.values().cloned().collect()
    }
}

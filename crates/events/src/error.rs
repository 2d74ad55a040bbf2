//! A message in three parts: what failed, why, and what to do.

use std::fmt;

/// A note or a help may hold several lines; whoever prints it indents those after the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventError {
    pub message: String,
    pub notes: Vec<String>,
    pub help: Vec<String>,
}

impl EventError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            notes: Vec::new(),
            help: Vec::new(),
        }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }
}

impl fmt::Display for EventError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for (label, texts) in [("note", &self.notes), ("help", &self.help)] {
            for text in texts {
                write!(f, "\n  {label}: {}", text.replace('\n', "\n        "))?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for EventError {}

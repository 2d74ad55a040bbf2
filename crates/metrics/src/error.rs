//! Messages have the same three parts as those about events.

pub use pitot_events::EventError as MetricError;

pub(crate) fn error(message: impl Into<String>) -> MetricError {
    MetricError {
        message: message.into(),
        notes: Vec::new(),
        help: Vec::new(),
    }
}

pub(crate) trait Explain {
    fn because(self, note: impl Into<String>) -> Self;
    fn advise(self, help: impl Into<String>) -> Self;
}

impl Explain for MetricError {
    fn because(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    fn advise(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }
}

/// `file:line:column` for a byte of `text`.
pub(crate) fn place(file: &str, text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
    format!("{file}:{line}:{column}")
}

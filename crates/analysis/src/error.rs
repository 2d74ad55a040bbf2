//! Why a question cannot be put to a result.

#[derive(Debug, thiserror::Error)]
#[error("the result has no event {name}")]
pub struct UnknownEvent {
    pub name: String,
    pub known: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct QueryError {
    pub message: String,
    /// The user's next step. May have several lines.
    pub help: String,
}

impl QueryError {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
        }
    }
}

impl From<UnknownEvent> for QueryError {
    fn from(error: UnknownEvent) -> Self {
        Self::new(
            error.to_string(),
            format!("it has {}", error.known.join(", ")),
        )
    }
}

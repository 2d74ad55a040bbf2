//! The events of one source.

use super::definition::Definition;

#[derive(Default)]
pub(crate) struct Table {
    pub source: String,
    pub definitions: Vec<Definition>,
    pub matrix: Vec<MatrixPart>,
    /// It holds a few chosen events, not a vendor's whole list.
    pub is_selection: bool,
}

/// A request or a response from one of Intel's offcore matrix files.
pub(crate) struct MatrixPart {
    pub name: String,
    pub is_request: bool,
    pub bits: u64,
}

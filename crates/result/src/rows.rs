//! What is streamed from a log: samples and spans, with their further columns.

use serde::{Deserialize, Serialize};

use crate::Sample;

/// Something that an event's samples, or a kind's spans, tell beyond what all do.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub value_type: ColumnType,
}

impl Column {
    pub fn new(name: &str, value_type: ColumnType) -> Self {
        Self {
            name: name.into(),
            value_type,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    Number,
    Address,
    /// These three are written as ids in the log, and read as positions in [`crate::Tables`].
    Text,
    Thread,
    Stack,
    /// A later release's, whose cells all read as unknown.
    #[serde(other)]
    Other,
}

/// A row's value in a further column, if it is known.
pub type Cell = Option<u64>;

/// The further columns of a [`Batch`].
#[derive(Debug, Default)]
pub struct Cells(pub(crate) Vec<Vec<Cell>>);

impl Cells {
    /// `column` is a position among those that the row's event or kind declares.
    pub fn get(&self, column: usize, row: usize) -> Cell {
        *self.0.get(column)?.get(row)?
    }
}

/// A stretch of a thread's time, from the start of the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub thread: u32,
    pub start_us: u64,
    pub end_us: u64,
}

/// What some spans stand for, such as a wait or a task.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SpanKind {
    pub name: String,
    pub columns: Vec<Column>,
}

impl SpanKind {
    /// ITT's kinds, and the column of text that each has.
    pub const TASK: &str = "task";
    pub const FRAME: &str = "frame";
    pub const NAME: &str = "name";

    pub fn named(kind: &str) -> Self {
        Self {
            name: kind.into(),
            columns: vec![Column::new(Self::NAME, ColumnType::Text)],
        }
    }
}

/// The rows of one chunk.
pub enum Batch<'a> {
    Samples(&'a [Sample], &'a Cells),
    Spans(&'a SpanKind, &'a [Span], &'a Cells),
}

//! What an entry in the table of dimensions consists of.

use super::origin::Origin;
use super::value::{Value, ValueType};
use crate::{CallTree, Site};

/// A key of `--by`, which is also a filter of the same name.
#[derive(Debug, Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    /// What the filter's `--help` calls its value, and what it says that it keeps.
    pub filter_help: (&'static str, &'static str),
    /// Its own, then those that it implies, as CSV and JSON order them.
    pub fields: &'static [Field],
    pub source: Source,
}

/// Frames with equal places share a row. The number is the id of a file or a module, if the
/// value has a meaning only within one.
pub type Place<'a> = (Option<u32>, Value<'a>);

#[derive(Debug, Clone, Copy)]
pub enum Source {
    /// Each frame has a value, so a row has a total beside its own figures. The filter tests the
    /// sampled frame.
    Frame {
        place: for<'a> fn(&'a CallTree, Site) -> Place<'a>,
        matches: fn(&CallTree, Site, &str) -> bool,
    },
    /// A whole stack has one value.
    Stack { matches: fn(&Value, &str) -> bool },
    /// A sample has one, whatever its stack. The filter tests each of the key's fields.
    Sample {
        column: SampleColumn,
        matches: fn(&Origin, &Value, &str) -> bool,
    },
}

/// What must be kept apart while samples are summed. A query pays only for those that it uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleColumn {
    Part,
    Thread,
    Cpu,
    /// All those that its event declares.
    Further,
    /// Nearly every sample has its own, so it is none of those.
    DataAddress,
}

/// A column of a report or an export.
#[derive(Debug, Clone, Copy)]
pub struct Field {
    /// In CSV, JSON and Parquet.
    pub name: &'static str,
    /// In a table.
    pub title: &'static str,
    pub value_type: ValueType,
    pub read: Read,
    /// A further column. A sample that has a value there takes it in place of its stack's.
    pub first_column: Option<&'static str>,
}

#[derive(Debug, Clone, Copy)]
pub enum Read {
    Frame(for<'a> fn(&'a CallTree, Site) -> Value<'a>),
    /// Is called for each node from the root down, with the value so far, and gives a new one or `None` to keep
    /// that. So all stacks together cost one call for each node of the tree.
    Stack(fn(&CallTree, u32, &Value) -> Option<Value<'static>>),
    Sample(for<'a> fn(&Origin<'a>) -> Value<'a>),
}

impl Key {
    pub fn is_of_frames(self) -> bool {
        matches!(self.source, Source::Frame { .. })
    }

    /// Whether all samples of a thread have the same value.
    pub fn is_of_threads(self) -> bool {
        matches!(
            self.column(),
            Some(SampleColumn::Part | SampleColumn::Thread)
        )
    }

    pub fn column(self) -> Option<SampleColumn> {
        match self.source {
            Source::Sample { column, .. } => Some(column),
            _ => (self.fields.iter())
                .find_map(|own| own.first_column.and(Some(SampleColumn::Further))),
        }
    }
}

impl Field {
    pub(super) const fn after_column(self, column: &'static str) -> Self {
        Self {
            first_column: Some(column),
            ..self
        }
    }

    /// Null unless it is a frame's.
    pub fn of_frame<'a>(&self, tree: &'a CallTree, site: Site) -> Value<'a> {
        match self.read {
            Read::Frame(read) => read(tree, site),
            _ => Value::Null,
        }
    }

    /// Null unless the sample has a value of its own, whatever its stack.
    pub fn of_origin<'a>(&self, origin: &Origin<'a>) -> Value<'a> {
        match self.read {
            Read::Sample(read) => read(origin),
            _ => (self.first_column).map_or(Value::Null, |column| origin.detail(column)),
        }
    }

    /// Those of all the keys, each once. A loop's `line` and the like give way to another key's.
    pub fn of(keys: &[Key]) -> Vec<Self> {
        let mut fields = Vec::new();
        for key in keys {
            for field in key.fields {
                match fields.iter_mut().find(|own| *own == field) {
                    None => fields.push(*field),
                    Some(own) if *key != Key::LOOP => *own = *field,
                    Some(_) => {}
                }
            }
        }
        fields
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

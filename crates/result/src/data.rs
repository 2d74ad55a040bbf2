//! The further columns that say which data a sample touched, and the words in them.

use crate::{Cell, Column, ColumnType, Event};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DataColumn {
    Address,
    Size,
    Access,
    Source,
    Kind,
    Name,
    Field,
    Allocation,
    CacheLevel,
    Latency,
    Node,
}

/// In the order of [`DataColumn::ALL`].
pub type DataCells = [Cell; DataColumn::ALL.len()];

impl DataColumn {
    pub const ALL: [Self; 11] = [
        Self::Address,
        Self::Size,
        Self::Access,
        Self::Source,
        Self::Kind,
        Self::Name,
        Self::Field,
        Self::Allocation,
        Self::CacheLevel,
        Self::Latency,
        Self::Node,
    ];

    /// Of `Access`.
    pub const READ: &str = "read";
    pub const WRITE: &str = "write";
    pub const UPDATE: &str = "read-write";
    /// Of `Source`.
    pub const FAULT: &str = "page fault";
    /// Of `Kind`: the two in which `malloc` has its blocks.
    pub const HEAP: &str = "heap";
    pub const ANONYMOUS: &str = "anonymous";
    /// The event whose samples repeat those of loads, weighed by their latency.
    pub const LATENCY_EVENT: &str = "load-latency";

    pub const fn name(self) -> &'static str {
        self.definition().0
    }

    const fn definition(self) -> (&'static str, ColumnType) {
        match self {
            Self::Address => ("data_address", ColumnType::Address),
            Self::Size => ("data_size", ColumnType::Number),
            Self::Access => ("access", ColumnType::Text),
            Self::Source => ("address_source", ColumnType::Text),
            Self::Kind => ("data_kind", ColumnType::Text),
            Self::Name => ("data", ColumnType::Text),
            Self::Field => ("field", ColumnType::Text),
            Self::Allocation => ("allocation", ColumnType::Stack),
            Self::CacheLevel => ("cache_level", ColumnType::Text),
            Self::Latency => ("latency", ColumnType::Number),
            Self::Node => ("data_node", ColumnType::Number),
        }
    }

    pub fn all() -> Vec<Column> {
        let column = |(name, value_type)| Column::new(name, value_type);
        Self::ALL.map(Self::definition).map(column).into()
    }
}

impl Event {
    /// Whether its first columns are those of [`DataColumn`].
    pub fn has_data(&self) -> bool {
        self.columns.starts_with(&DataColumn::all())
    }
}

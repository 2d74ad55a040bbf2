//! Reads the further columns of samples, once for each distinct row of them.

use std::sync::Arc;

use pitot_result::{Cell, Cells, ColumnType, Event, Sample, SpanKind, Tables};

use crate::call_tree::Set;
use crate::data::{DataIndex, DataNames};
use crate::dimensions::Details;
use crate::spans::SpanIndex;
use crate::{CallTree, Value, names};

/// One run's rows of cells, each after the event that declares their columns, and the names of
/// its task and its frame.
#[derive(Clone, Default)]
pub(crate) struct CellRows {
    rows: Set<Box<[Cell]>>,
    row: Vec<Cell>,
    pub spans: Option<Arc<SpanIndex>>,
    pub data: Option<Arc<DataIndex>>,
}

impl CellRows {
    /// The id of samples that have no further columns. A row's is its position plus 1.
    pub const NONE: u32 = 0;

    pub fn within(spans: Option<Arc<SpanIndex>>, data: Option<Arc<DataIndex>>) -> Self {
        Self {
            spans,
            data,
            ..Self::default()
        }
    }

    /// Whether the event's samples all have the id [`Self::NONE`], and no data address.
    pub fn is_plain(&self, event: &Event) -> bool {
        event.columns.is_empty() && self.spans.is_none() && self.data.is_none()
    }

    /// `index` is the sample's position in its batch.
    #[inline]
    pub fn id(&mut self, events: &[Event], sample: &Sample, cells: &Cells, index: usize) -> u32 {
        let event = sample.event;
        let names = (self.spans.as_ref()).map_or([None; 2], |spans| spans.names(sample));
        let count = events.get(event as usize).map_or(0, |it| it.columns.len());
        if count == 0 && names == [None; 2] {
            return Self::NONE;
        }
        self.row.clear();
        self.row.push(Some(event.into()));
        self.row.extend(names.map(|name| name.map(u64::from)));
        let first = self.row.len();
        (self.row).extend((0..count).map(|column| cells.get(column, index)));
        (self.data.iter()).for_each(|data| data.condense(sample, &mut self.row, first));
        let known = self.rows.get_index_of(&self.row[..]);
        known.unwrap_or_else(|| self.rows.insert_full(self.row[..].into()).0) as u32 + 1
    }

    #[inline]
    pub fn data_address(&self, sample: &Sample, cells: &Cells, index: usize) -> Option<u64> {
        self.data.as_ref()?.address(sample, cells, index)
    }

    /// `leaves` has the node of each of the run's stacks.
    pub fn data_names<'a>(
        &'a self,
        tables: &'a Tables,
        tree: &'a CallTree,
        leaves: &'a [u32],
    ) -> Option<DataNames<'a>> {
        Some(DataNames {
            index: self.data.as_ref()?,
            tables,
            tree,
            leaves,
            allocators: Default::default(),
        })
    }

    /// By id. `leaves` has the node of each of the run's stacks.
    pub fn details(
        &self,
        events: &[Event],
        tables: &Tables,
        tree: &CallTree,
        leaves: &[u32],
    ) -> Vec<Details> {
        let value = |value_type, cell: u64| -> Option<Value> {
            let position = usize::try_from(cell).ok()?;
            match value_type {
                ColumnType::Number => Some(Value::Number(cell.try_into().ok()?)),
                ColumnType::Address => Some(Value::Address(cell)),
                ColumnType::Text => Some((**tables.strings.get(position)?).into()),
                ColumnType::Thread => Some(tables.threads.get(position)?.tid.into()),
                ColumnType::Stack => {
                    Some(names::programs_function(tree, *leaves.get(position)?)?.into())
                }
                ColumnType::Other => None,
            }
        };
        let data_names = self.data_names(tables, tree, leaves);
        let of_row = |row: &[Cell]| -> Option<Details> {
            let (&[event, task, frame], cells) = row.split_first_chunk()?;
            let spans = [(SpanKind::TASK, task), (SpanKind::FRAME, frame)].map(|(kind, name)| {
                let name = value(ColumnType::Text, name?)?.into_owned();
                Some((kind.to_owned(), name, None))
            });
            let columns = events.get(event? as usize)?.columns.iter().zip(cells);
            let known = columns.filter_map(|(column, &cell)| {
                let value = value(column.value_type, cell?)?.into_owned();
                let stack = cell.filter(|_| column.value_type == ColumnType::Stack);
                let leaf = stack.and_then(|stack| leaves.get(stack as usize).copied());
                Some((column.name.clone(), value, leaf))
            });
            let event = event? as u32;
            let of_data = data_names
                .iter()
                .flat_map(|names| names.details(event, cells));
            // The first of a name stands.
            let all = of_data.map(|(name, value)| (name.to_owned(), value, None));
            Some(Details(
                all.chain(known)
                    .chain(spans.into_iter().flatten())
                    .collect(),
            ))
        };
        let rows = self.rows.iter().map(|row| of_row(row).unwrap_or_default());
        [Details::default()].into_iter().chain(rows).collect()
    }
}

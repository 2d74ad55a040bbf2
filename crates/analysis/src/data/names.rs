//! Puts what a [`DataIndex`] has found into words.

use std::cell::RefCell;
use std::collections::BTreeSet;

use pitot_result::{Cell, DataColumn, Tables};

use super::first_touch::Toucher;
use super::index::{DataIndex, FIRST_LINE, Line, NOT_SHARED, Object};
use super::sharing::{LINE_BYTES, Spot};
use crate::{CallTree, Field, Value};

const MAX_LISTED: usize = 8;

pub(crate) struct DataNames<'a> {
    pub index: &'a DataIndex,
    pub tables: &'a Tables,
    pub tree: &'a CallTree,
    /// The node of each of the run's stacks.
    pub leaves: &'a [u32],
    /// For `CallTree::allocation_site`.
    pub allocators: RefCell<Vec<Option<bool>>>,
}

impl DataNames<'_> {
    /// The values that `cells` have beside their own, or in place of them, each after its name.
    /// They are an event's, as [`DataIndex::condense`] left them.
    pub fn details(&self, event: u32, cells: &[Cell]) -> Vec<(&'static str, Value<'static>)> {
        let added = cells.get(DataColumn::ALL.len()..);
        let (true, Some(&[.., line, toucher])) = (self.index.has_data(event), added) else {
            return Vec::new();
        };
        let cell = |column: DataColumn| cells[column as usize];
        let text = |text: String| Value::Text(text.into());
        let heap = cell(DataColumn::Allocation).and_then(|stack| self.allocation(stack));
        let latency = cell(DataColumn::Latency).map(|low| format!("{low}-{}", 2 * low - 1));
        let toucher = toucher.and_then(|id| self.toucher(id));
        let texts = [
            (Field::DATA, heap),
            (Field::LATENCY, latency),
            (Field::FIRST_TOUCH, toucher),
        ];
        let known = (texts.into_iter()).filter_map(|(field, own)| Some((field, text(own?))));
        let mut all = Vec::from_iter(known);
        let position = line.and_then(|line| line.checked_sub(FIRST_LINE));
        if let Some(line) = position.and_then(|at| self.index.lines.get(at as usize)) {
            let offset = cell(DataColumn::Address).map(|address| (address % LINE_BYTES) as u32);
            let tids = |is_one: fn(&Spot) -> bool| {
                let threads = line.spots.iter().filter(|spot| is_one(spot));
                listed(
                    threads.filter_map(|it| Some(self.tables.threads.get(it.thread as usize)?.tid)),
                )
            };
            all.extend([
                (Field::CACHE_LINE, Value::Address(line.address)),
                (Field::SHARING, line.verdict.into()),
                (Field::THREADS, line.thread_count().into()),
                (Field::OFFSET, offset.into()),
                (
                    Field::OFFSETS,
                    listed(line.spots.iter().map(|spot| spot.offset)),
                ),
                (Field::READERS, tids(|spot| spot.reads && !spot.writes)),
                (Field::WRITERS, tids(|spot| spot.writes)),
            ]);
        } else if line == Some(NOT_SHARED) {
            all.extend([
                (Field::SHARING, "not-seen".into()),
                (Field::THREADS, 1.into()),
            ]);
        } else if line.is_some() {
            all.push((Field::SHARING, "unclear".into()));
        }
        Vec::from_iter(all.into_iter().map(|(field, value)| (field.name, value)))
    }

    pub(super) fn object(&self, [name, allocation]: Object) -> Option<String> {
        let name = name.and_then(|id| self.tables.strings.get(id as usize));
        (name.map(|name| name.to_string())).or_else(|| self.allocation(allocation?))
    }

    /// As `heap: function file:line`.
    fn allocation(&self, stack: u64) -> Option<String> {
        let (tree, leaf) = (self.tree, *self.leaves.get(stack as usize)?);
        let node = tree.allocation_site(leaf, &mut self.allocators.borrow_mut());
        let site = tree.site(tree.node(node).site);
        let name = &tree.function(site.function).name;
        let place = site.line.map(|line| format!(" {}", tree.source(line)));
        Some(format!("heap: {name}{}", place.unwrap_or_default()))
    }

    fn toucher(&self, id: u64) -> Option<String> {
        Some(match *self.index.touchers.get_index(id as usize)? {
            Toucher::Thread(thread) => {
                let thread = self.tables.threads.get(thread as usize)?;
                format!("{} {}", thread.label(), thread.tid)
            }
            Toucher::Several(count) => format!("{count} threads"),
        })
    }
}

impl Line {
    pub fn thread_count(&self) -> u32 {
        self.spots.chunk_by(|a, b| a.thread == b.thread).count() as u32
    }
}

fn listed(numbers: impl Iterator<Item = u32>) -> Value<'static> {
    let all = BTreeSet::from_iter(numbers);
    let shown = Vec::from_iter(all.iter().take(MAX_LISTED).map(u32::to_string)).join(",");
    match all.len() {
        0 => Value::Null,
        1..=MAX_LISTED => Value::Text(shown.into()),
        count => Value::Text(format!("{shown} and {} more", count - MAX_LISTED).into()),
    }
}

//! Which code held an address at a given time.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

use pitot_process::Module;
use pitot_result::SourceFrame;
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use crate::generated::{Generated, JIT};

const CELL_BYTES: u64 = 1024;
const MAX_CODE_BYTES: u64 = 64 << 20;
pub(super) const MAX_PIECES: usize = 2_000_000;
const MAX_CELL_ENTRIES: u64 = 16 << 20;

pub(super) struct Code {
    pub range: Range<u64>,
    pub scope: SourceFrame,
    /// By offset, in order.
    pub lines: Arc<[Line]>,
    /// Where a dump holds its machine code.
    pub dump_offset: Option<u64>,
    pub module: OnceLock<Box<Module>>,
    frame: OnceLock<Frame>,
}

pub(super) struct Line {
    pub offset: u64,
    pub file: Arc<str>,
    pub line: u32,
}

impl Code {
    /// `None` if it is empty or beyond belief.
    pub fn new(start: u64, size: u64, scope: SourceFrame) -> Option<Code> {
        let end = start
            .checked_add(size)
            .filter(|_| (1..=MAX_CODE_BYTES).contains(&size))?;
        Some(Code {
            range: start..end,
            scope,
            lines: Arc::default(),
            dump_offset: None,
            module: OnceLock::new(),
            frame: OnceLock::new(),
        })
    }

    pub fn scope(&self, address: u64) -> SourceFrame {
        let after = (self.lines).partition_point(|line| line.offset <= address - self.range.start);
        match self.lines.get(after.saturating_sub(1)) {
            Some(line) => SourceFrame {
                function: self.scope.function.clone(),
                file: Some(line.file.clone()),
                line: Some(line.line),
                local_to: None,
            },
            None => self.scope.clone(),
        }
    }

    pub fn frame(&self, address: u64, generated: &Generated) -> Frame {
        let frame = || generated.frame(&JIT, vec![self.scope(address)]);
        match self.lines.is_empty() {
            true => *self.frame.get_or_init(frame),
            false => frame(),
        }
    }
}

pub(super) enum Found<'a> {
    Code(&'a Code),
    /// Different functions may have had the address, and the times do not tell which is meant.
    Several,
    Nothing,
}

#[derive(Default)]
pub(super) struct Table {
    /// In the order of the file, each with the earliest and latest time that it was made.
    pieces: Vec<(Arc<Code>, RangeInclusive<u64>)>,
    /// The positions of the pieces that touch each stretch of memory.
    cells: FxHashMap<u64, Vec<u32>>,
    cell_entries: u64,
    /// From this time on, memory may have been reused without the table's knowing.
    distrusted_from: Option<u64>,
    pub has_v8_code: bool,
}

impl Table {
    pub fn is_full(&self) -> bool {
        self.pieces.len() >= MAX_PIECES || self.cell_entries >= MAX_CELL_ENTRIES
    }

    pub fn add(&mut self, code: Arc<Code>, made: RangeInclusive<u64>) {
        for cell in code.range.start / CELL_BYTES..=(code.range.end - 1) / CELL_BYTES {
            self.cells
                .entry(cell)
                .or_default()
                .push(self.pieces.len() as u32);
            self.cell_entries += 1;
        }
        self.has_v8_code |= super::names::is_v8(&code.scope);
        self.pieces.push((code, made));
    }

    pub fn distrust_from(&mut self, time: u64) {
        if !self.pieces.is_empty() {
            self.distrusted_from.get_or_insert(time);
        }
    }

    pub fn inherit(&mut self, parent: &Table, time: u64) {
        let inherited = parent.distrusted_from.filter(|&from| from <= time);
        self.distrusted_from = self.distrusted_from.or(inherited);
        for (code, made) in parent
            .pieces
            .iter()
            .filter(|(_, made)| *made.start() <= time)
        {
            self.add(code.clone(), made.clone());
        }
    }

    /// What held `address` throughout `times`.
    pub fn find(&self, address: u64, times: RangeInclusive<u64>) -> Found<'_> {
        let cell = self.cells.get(&(address / CELL_BYTES));
        let newest_first = (cell.into_iter().flatten().rev()).map(|&at| &self.pieces[at as usize]);
        let is_distrusted = (self.distrusted_from).is_some_and(|from| from <= *times.end());
        let mut found: Option<&Code> = None;
        for (code, made) in newest_first {
            if !code.range.contains(&address) || made.start() > times.end() {
                continue;
            }
            if is_distrusted || found.get_or_insert(code).scope != code.scope {
                return Found::Several;
            }
            if made.end() <= times.start() {
                break;
            }
        }
        found.map_or(Found::Nothing, Found::Code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::plain;

    #[test]
    fn reused_memory_is_named_by_time_or_not_at_all() {
        let mut table = Table::default();
        for (start, size, name, made) in [(1000, 100, "old", 0..=10), (1050, 2000, "new", 20..=30)]
        {
            table.add(Arc::new(Code::new(start, size, plain(name)).unwrap()), made);
        }
        let name = |address, times| match table.find(address, times) {
            Found::Code(code) => &*code.scope.function,
            Found::Several => "several",
            Found::Nothing => "nothing",
        };
        assert_eq!(name(1060, 5..=19), "old");
        assert_eq!(name(1060, 25..=25), "several");
        assert_eq!(name(1060, 15..=35), "several");
        assert_eq!(name(1060, 30..=30), "new");
        assert_eq!(name(3049, 25..=25), "new");
        assert_eq!(name(3049, 15..=15), "nothing");
        assert_eq!(name(3050, 40..=40), "nothing");
    }
}

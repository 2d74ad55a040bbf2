//! The names, lines and inlined calls of Go's code.

use std::ops::Range;
use std::sync::Arc;

use super::function::{FILES, FIRST_FILE, GoFunction, LINES};
use super::table::GoTable;
use super::u32_at;
use crate::elf::Elf;
use crate::location::{LineRow, Location, SourceFrame};

const MAX_INLINING_DEPTH: usize = 256;
/// So many inlined calls must make sense at an address for it to be taken as theirs.
const CHECKED_CALLS: usize = 16;

impl GoTable {
    /// Finds the inlined calls at one of `bases`.
    pub(super) fn with_inlining(mut self, file: &Elf, bases: &[u64]) -> Self {
        let inlined = self.functions().filter_map(|function| {
            let mut runs = function.runs(function.inlining()?.0);
            Some((function, runs.find(|(_, index)| index.is_some())?.0.start))
        });
        let checked: Vec<_> = inlined.take(CHECKED_CALLS).collect();
        let base = bases.iter().copied().find(|&base| {
            (checked.iter()).all(|(function, at)| function.inlined_call(file, base, *at).is_some())
        });
        self.inlining = base;
        self
    }

    pub(crate) fn location(&self, file: &Elf, mut address: u64) -> Option<Location> {
        let function = self.function_at(address)?;
        let mut frames = Vec::new();
        while frames.len() < MAX_INLINING_DEPTH
            && let Some(base) = self.inlining
            && let Some((name, call)) = function.inlined_call(file, base, address)
        {
            frames.push(function.frame(name, address));
            address = call;
        }
        frames.push(function.frame(function.name(), address));
        Some(Location {
            function_range: Some(function.range()),
            frames,
            is_abridged: false,
        })
    }

    /// `range` is that of one function.
    pub(crate) fn lines(&self, range: Range<u64>) -> Option<Vec<LineRow>> {
        let function = self.function_at(range.start)?;
        let mut files = function.runs(function.field(FILES));
        let (mut file_end, mut file) = (0, None);
        let mut rows = Vec::new();
        for (run, line) in function.runs(function.field(LINES)) {
            let mut address = run.start;
            while address < run.end.min(range.end) {
                if address >= file_end {
                    let (run, index) = files.next()?;
                    (file_end, file) = (run.end, function.file(index));
                    continue;
                }
                rows.extend(file.clone().map(|file| LineRow {
                    address,
                    file,
                    line: line.unwrap_or(0),
                    discriminator: 0,
                    scope: 0,
                }));
                address = file_end;
            }
        }
        Some(rows)
    }
}

impl<'a> GoFunction<'a> {
    /// The innermost function that was inlined at `address`, and an address with its call's line.
    fn inlined_call(&self, file: &Elf, base: u64, address: u64) -> Option<(&'a [u8], u64)> {
        let (size, name_at) = match self.table.header.has_start_lines {
            true => (16, 4),
            false => (20, 12),
        };
        let (indexes, calls) = self.inlining()?;
        let offset = u64::from(calls) + size * u64::from(self.value(indexes, address)?);
        let record = file.read_address(base.checked_add(offset)?, size).ok()?;
        let name = self.table.name(u32_at(&record, name_at)?)?;
        let call = self
            .start
            .checked_add(u32_at(&record, name_at + 4)?.into())?;
        (call != address && self.frame_size(call).is_some()).then_some((name, call))
    }

    fn frame(&self, name: &[u8], address: u64) -> SourceFrame {
        SourceFrame {
            local_to: None,
            function: String::from_utf8_lossy(name).into(),
            file: self.file(self.value(self.field(FILES), address)),
            line: self.value(self.field(LINES), address),
        }
    }

    fn file(&self, index: Option<u32>) -> Option<Arc<str>> {
        let name = self
            .table
            .file(self.field(FIRST_FILE).checked_add(index?)?)?;
        Some(String::from_utf8_lossy(name).into())
    }
}

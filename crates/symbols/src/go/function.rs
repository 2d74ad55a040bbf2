//! One function's record, and the values that it lists for each of its addresses.

use std::iter;
use std::ops::Range;

use super::table::GoTable;
use super::u32_at;

/// Offsets in the record.
const NAME: usize = 4;
const FRAME_SIZES: usize = 16;
pub(super) const FILES: usize = 20;
pub(super) const LINES: usize = 24;
const LIST_COUNT: usize = 28;
pub(super) const FIRST_FILE: usize = 32;

const IS_TOP_FRAME: u8 = 1;
const WRITES_SP: u8 = 2;
/// Among the further lists, and among the further data.
const INLINED_INDEXES: u32 = 2;
const INLINED_CALLS: u8 = 3;

#[derive(Clone, Copy)]
pub struct GoFunction<'a> {
    pub start: u64,
    pub(super) table: &'a GoTable,
    /// It ends with the function's kind, its flags, a gap and the count of further data.
    record: &'a [u8],
    /// The offsets of the further lists, then of the further data.
    further: &'a [u8],
}

impl<'a> GoFunction<'a> {
    pub(super) fn new(table: &'a GoTable, start: u64, bytes: &'a [u8]) -> Option<Self> {
        let size = if table.header.has_start_lines { 44 } else { 40 };
        let (record, further) = bytes.split_at_checked(size)?;
        Some(Self {
            start,
            table,
            record,
            further,
        })
    }

    pub fn name(&self) -> &'a [u8] {
        self.table.name(self.field(NAME)).unwrap_or_default()
    }

    pub fn range(&self) -> Range<u64> {
        let last = self.runs(self.field(FRAME_SIZES)).last();
        self.start..last.map_or(self.start, |(run, _)| run.end)
    }

    /// How far the function has moved the stack pointer by `address`.
    pub fn frame_size(&self, address: u64) -> Option<u32> {
        self.value(self.field(FRAME_SIZES), address)
    }

    /// Whether nothing called it. `mcall` leaves its goroutine for good, to run the scheduler.
    pub fn is_root(&self) -> bool {
        self.flags() & IS_TOP_FRAME != 0 || self.name() == b"runtime.mcall"
    }

    /// Whether it sets the stack pointer, so that [`Self::frame_size`] may not lead to its caller.
    pub fn switches_stacks(&self) -> bool {
        self.flags() & WRITES_SP != 0
    }

    fn flags(&self) -> u8 {
        self.record[self.record.len() - 3]
    }

    pub(super) fn field(&self, offset: usize) -> u32 {
        u32_at(self.record, offset).unwrap_or(0)
    }

    /// The list that says in which inlined call each address lies, and the offset of those calls.
    pub(super) fn inlining(&self) -> Option<(u32, u32)> {
        let (lists, data) = (self.field(LIST_COUNT), *self.record.last()?);
        let further = |index: u32| u32_at(self.further, index.checked_mul(4)? as usize);
        let calls = further(lists.checked_add(INLINED_CALLS.into())?)?;
        (lists > INLINED_INDEXES && data > INLINED_CALLS && calls != u32::MAX)
            .then_some((further(INLINED_INDEXES)?, calls))
    }

    /// `None` for a negative value too, which stands for none.
    pub(super) fn value(&self, list: u32, address: u64) -> Option<u32> {
        let (_, value) = self.runs(list).find(|(run, _)| address < run.end)?;
        value
    }

    /// A list holds pairs of a change to the value and the length of code that then has it.
    pub(super) fn runs(
        &self,
        list: u32,
    ) -> impl Iterator<Item = (Range<u64>, Option<u32>)> + use<'a> {
        let (mut bytes, quantum) = (self.table.values(list), self.table.header.quantum);
        let (mut value, mut address, mut is_first) = (-1i32, self.start, true);
        iter::from_fn(move || {
            let change = varint(&mut bytes).filter(|&change| change != 0 || is_first)?;
            is_first = false;
            value = value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
            let start = address;
            address = start.checked_add(u64::from(varint(&mut bytes)?) * quantum)?;
            Some((start..address, value.try_into().ok()))
        })
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

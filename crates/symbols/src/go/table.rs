//! The table's header, and its index of functions.

use std::sync::Arc;

use super::function::GoFunction;
use super::{u32_at, u64_at};
use crate::elf::string_at;

const GO_1_18: u32 = 0xffff_fff0;
const GO_1_20: u32 = 0xffff_fff1;

/// The parts are at these offsets from the header.
pub(super) struct Header {
    /// From Go 1.20, which changed the records of functions and of inlined calls.
    pub has_start_lines: bool,
    /// The size of the shortest instruction.
    pub quantum: u64,
    count: usize,
    names: usize,
    units: usize,
    files: usize,
    values: usize,
    functions: usize,
}

impl Header {
    pub const SIZE: u64 = 72;

    pub fn parse(bytes: &[u8]) -> Option<Header> {
        let magic = u32_at(bytes, 0).filter(|magic| [GO_1_18, GO_1_20].contains(magic))?;
        let &[0, 0, quantum @ (1 | 2 | 4), 8] = bytes.get(4..8)? else {
            return None;
        };
        let word = |index: usize| Some(u32::try_from(u64_at(bytes, 8 * index)?).ok()? as usize);
        Some(Header {
            has_start_lines: magic == GO_1_20,
            quantum: quantum.into(),
            count: word(1)?,
            names: word(4)?,
            units: word(5)?,
            files: word(6)?,
            values: word(7)?,
            functions: word(8)?,
        })
    }
}

pub struct GoTable {
    bytes: Arc<[u8]>,
    pub(super) header: Header,
    /// The address that functions' starts count from.
    text: u64,
    /// The address that the lists of inlined calls count from.
    pub(super) inlining: Option<u64>,
}

impl GoTable {
    pub(super) fn new(bytes: Arc<[u8]>, text: u64) -> Option<GoTable> {
        let header = Header::parse(&bytes)?;
        let is_whole = bytes.get(header.functions..)?.len() / 8 >= header.count;
        is_whole.then_some(GoTable {
            bytes,
            header,
            text,
            inlining: None,
        })
    }

    /// In the order of their addresses.
    pub fn functions(&self) -> impl Iterator<Item = GoFunction<'_>> {
        self.index().iter().filter_map(|entry| self.function(entry))
    }

    /// `None` between functions, and in C code.
    pub fn function_at(&self, address: u64) -> Option<GoFunction<'_>> {
        let offset = u32::try_from(address.checked_sub(self.text)?).ok()?;
        let index = self.index();
        let after = index.partition_point(|entry| u32_at(entry, 0) <= Some(offset));
        let function = self.function(index[..after].last()?)?;
        function.frame_size(address).map(|_| function)
    }

    /// Each function's start, and the offset of its record.
    fn index(&self) -> &[[u8; 8]] {
        &self.bytes[self.header.functions..].as_chunks().0[..self.header.count]
    }

    fn function(&self, entry: &[u8; 8]) -> Option<GoFunction<'_>> {
        let start = self.text.checked_add(u32_at(entry, 0)?.into())?;
        GoFunction::new(
            self,
            start,
            self.part(self.header.functions, u32_at(entry, 4)?)?,
        )
    }

    fn part(&self, start: usize, offset: u32) -> Option<&[u8]> {
        self.bytes.get(start..)?.get(offset as usize..)
    }

    /// `None` unless a name starts there.
    pub(super) fn name(&self, offset: u32) -> Option<&[u8]> {
        let before = |offset| self.part(self.header.names, offset)?.first();
        let is_start = offset
            .checked_sub(1)
            .is_none_or(|it| before(it) == Some(&0));
        let name = string_at(self.part(self.header.names, offset)?, 0);
        (is_start && !name.is_empty()).then_some(name)
    }

    /// `index` counts through the files of all compilation units.
    pub(super) fn file(&self, index: u32) -> Option<&[u8]> {
        let offset = u32_at(self.part(self.header.units, index.checked_mul(4)?)?, 0)?;
        Some(string_at(self.part(self.header.files, offset)?, 0))
    }

    /// A list of values by address. Offset 0 stands for none.
    pub(super) fn values(&self, offset: u32) -> &[u8] {
        let list = self.part(self.header.values, offset);
        list.filter(|_| offset != 0).unwrap_or_default()
    }
}

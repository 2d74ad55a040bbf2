//! The sections that have a record for each unit. They are the largest, and few units are needed.

use std::cell::RefCell;
use std::sync::Arc;

use gimli::{Abbreviations, DebugAbbrev, DebugAbbrevOffset, EndianSlice, Reader, RunTimeEndian};

use crate::Error;
use crate::elf::{Elf, SectionData};
use crate::source::Source;

pub(super) struct Pieces {
    source: Arc<Source>,
    byte_order: RunTimeEndian,
    /// A file of shared strings has none.
    data: Option<RefCell<SectionData>>,
}

impl Pieces {
    pub fn new(elf: &Elf, name: &str) -> Result<Self, Error> {
        let data = elf.section(name).map(|it| SectionData::new(elf, it));
        Ok(Self {
            source: elf.source.clone(),
            byte_order: elf.byte_order(),
            data: data.transpose()?.map(RefCell::new),
        })
    }

    pub fn size(&self) -> u64 {
        self.data.as_ref().map_or(0, |data| data.borrow().size())
    }

    pub fn malformed(&self, error: gimli::Error) -> Error {
        (self.source).malformed(format!("its DWARF is malformed ({error})"))
    }

    fn read(&self, offset: u64, len: u64) -> Result<Arc<[u8]>, Error> {
        let bytes = (self.data.as_ref()).map(|data| data.borrow_mut().read(offset, len));
        Ok(bytes.transpose()?.unwrap_or_default())
    }

    fn read_at_most(&self, offset: u64, len: u64) -> Result<Arc<[u8]>, Error> {
        self.read(offset, len.min(self.size().saturating_sub(offset)))
    }

    /// A unit or a line program, which starts with its length.
    pub fn record(&self, offset: u64) -> Result<Arc<[u8]>, Error> {
        self.read(offset, self.record_size(offset)?)
    }

    /// With its length field.
    pub fn record_size(&self, offset: u64) -> Result<u64, Error> {
        const MAX_LENGTH_FIELD_BYTES: u64 = 12;
        let head = self.read_at_most(offset, MAX_LENGTH_FIELD_BYTES)?;
        match EndianSlice::new(&head, self.byte_order).read_initial_length() {
            Ok((0, _)) => Err(self.source.malformed("its DWARF has a unit of length 0")),
            Ok((length, format)) => {
                Ok((length as u64).saturating_add(format.initial_length_size().into()))
            }
            Err(error) => Err(self.malformed(error)),
        }
    }

    pub fn abbreviations(&self, offset: u64) -> Result<Abbreviations, Error> {
        let parsed = abbreviations(|length| self.read_at_most(offset, length))?;
        parsed.map_err(|error| self.malformed(error))
    }
}

/// A table of them has no length, so more is read until it ends.
fn abbreviations(
    read_at_most: impl Fn(u64) -> Result<Arc<[u8]>, Error>,
) -> Result<gimli::Result<Abbreviations>, Error> {
    // It starts a number that never ends. gimli would take the end of a piece for the table's.
    const CUT: u8 = 0x80;
    let mut length = 4096;
    loop {
        let mut bytes = read_at_most(length)?.to_vec();
        let is_last = bytes.len() as u64 != length;
        bytes.extend((!is_last).then_some(CUT));
        // All its numbers are of variable length, which have no byte order.
        match DebugAbbrev::new(&bytes, gimli::LittleEndian).abbreviations(DebugAbbrevOffset(0)) {
            Err(_) if !is_last => length *= 8,
            parsed => return Ok(parsed),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_table_of_abbreviations_is_whole_wherever_its_first_piece_ends() {
        for names in 0..8 {
            let mut table = [&[1, 0x11, 0][..], &[3, 8].repeat(names), &[0, 0]].concat();
            table.extend([2, 0x11, 0, 0, 0].repeat(names % 2));
            for code in 128..1000u16 {
                table.extend([code as u8 | 0x80, (code >> 7) as u8, 0x2e, 0, 3, 8, 0, 0]);
            }
            let read = |length: u64| Ok(table[..table.len().min(length as usize)].into());
            assert!(
                super::abbreviations(read)
                    .unwrap()
                    .unwrap()
                    .get(999)
                    .is_some()
            );
        }
    }
}

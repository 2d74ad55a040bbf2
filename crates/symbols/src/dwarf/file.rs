//! The DWARF sections of one file. `.debug_info`, by far the largest, is read a unit at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use gimli::{Reader as _, RunTimeEndian, SectionId};
use rustc_hash::FxHashSet;

use crate::Error;
use crate::elf::{Elf, SectionData};
use crate::problems::Problems;
use crate::range_map::RangeMap;

/// What names and lines need besides `.debug_info`.
pub(super) const NEEDED_SECTIONS: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

pub(super) struct DwarfFile {
    path: PathBuf,
    pub byte_order: RunTimeEndian,
    pub sections: Arc<gimli::Dwarf<Reader>>,
    /// A file of shared strings has none.
    info: Option<RefCell<SectionData>>,
    /// The offsets of the units found so far, and of the end of the last.
    boundaries: RefCell<Vec<u64>>,
}

impl DwarfFile {
    pub fn load(elf: &Elf, shared: Option<&DwarfFile>) -> Result<DwarfFile, Error> {
        let mut sections = gimli::Dwarf::load(|id| -> Result<Reader, Error> {
            let bytes = if NEEDED_SECTIONS.contains(&id) {
                elf.read_named(id.name())?
            } else {
                Arc::default()
            };
            Ok(Reader::new(bytes, elf.byte_order()))
        })?;
        sections.sup = shared.map(|shared| Arc::clone(&shared.sections));
        let info = elf
            .section(".debug_info")
            .map(|section| SectionData::new(elf, section))
            .transpose()?;
        Ok(DwarfFile {
            path: elf.path().to_owned(),
            byte_order: elf.byte_order(),
            sections: Arc::new(sections),
            info: info.map(RefCell::new),
            boundaries: RefCell::new(vec![0]),
        })
    }

    pub fn malformed(&self, error: gimli::Error) -> Error {
        Error::malformed(&self.path, format!("its DWARF is malformed ({error})"))
    }

    pub fn read_unit(&self, offset: u64) -> Result<gimli::Unit<Reader>, Error> {
        let bytes = self.read_info(offset, self.unit_size(offset)?)?;
        let header = gimli::DebugInfo::from(bytes).header_from_offset(gimli::DebugInfoOffset(0));
        header
            .and_then(|header| self.sections.unit(header))
            .map_err(|error| self.malformed(error))
    }

    /// The offset of the unit that `offset` falls in.
    pub fn unit_start_before(&self, offset: u64, problems: &Problems) -> Option<u64> {
        problems.check(self.find_boundaries_past(offset));
        let boundaries = self.boundaries.borrow();
        let count = boundaries.partition_point(|&start| start <= offset);
        boundaries[..count]
            .last()
            .copied()
            .filter(|_| count < boundaries.len())
    }

    /// What `.debug_aranges` says. Units after any damage to it count as unlisted.
    pub fn listed_ranges(&self, code_start: u64) -> RangeMap<u64> {
        let mut ranges = Vec::new();
        let mut headers = self.sections.debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                if let Some(range) = code_range(entry.range(), code_start) {
                    ranges.push((range, header.debug_info_offset().0 as u64));
                }
            }
        }
        RangeMap::new(ranges)
    }

    /// The ranges that the other units state for themselves.
    pub fn unlisted_ranges(
        &self,
        listed: &RangeMap<u64>,
        code_start: u64,
        problems: &Problems,
    ) -> RangeMap<u64> {
        let listed: FxHashSet<u64> = listed.entries().iter().map(|&(_, offset)| offset).collect();
        let (mut ranges, mut starts) = (Vec::new(), self.unit_starts(problems));
        starts.retain(|offset| !listed.contains(offset));
        for offset in starts {
            let found = self.read_unit(offset).and_then(|unit| {
                let stated = self.sections.unit_ranges(&unit);
                stated
                    .and_then(|stated| code_ranges(stated, code_start))
                    .map_err(|error| self.malformed(error))
            });
            ranges.extend(
                problems
                    .check(found)
                    .into_iter()
                    .flatten()
                    .map(|range| (range, offset)),
            );
        }
        RangeMap::new(ranges)
    }

    pub fn unit_starts(&self, problems: &Problems) -> Vec<u64> {
        problems.check(self.find_boundaries_past(u64::MAX));
        let mut starts = self.boundaries.borrow().clone();
        starts.pop();
        starts
    }

    fn find_boundaries_past(&self, offset: u64) -> Result<(), Error> {
        let mut boundaries = self.boundaries.borrow_mut();
        while let Some(&last) = boundaries
            .last()
            .filter(|&&last| last <= offset && last < self.info_size())
        {
            boundaries.push(last.saturating_add(self.unit_size(last)?));
        }
        Ok(())
    }

    /// The size of a unit, with its length field.
    fn unit_size(&self, offset: u64) -> Result<u64, Error> {
        const MAX_LENGTH_FIELD_BYTES: u64 = 12;
        let mut head = self.read_info(
            offset,
            MAX_LENGTH_FIELD_BYTES.min(self.info_size().saturating_sub(offset)),
        )?;
        match head.read_initial_length() {
            Ok((0, _)) => Err(Error::malformed(
                &self.path,
                "its DWARF has a unit of length 0",
            )),
            Ok((length, format)) => {
                Ok((length as u64).saturating_add(format.initial_length_size().into()))
            }
            Err(error) => Err(self.malformed(error)),
        }
    }

    pub fn info_size(&self) -> u64 {
        self.info.as_ref().map_or(0, |info| info.borrow().size())
    }

    fn read_info(&self, offset: u64, len: u64) -> Result<Reader, Error> {
        let bytes = self
            .info
            .as_ref()
            .map(|info| info.borrow_mut().read(offset, len))
            .transpose()?;
        Ok(Reader::new(bytes.unwrap_or_default(), self.byte_order))
    }
}

pub(super) fn code_ranges(
    mut stated: gimli::RangeIter<Reader>,
    code_start: u64,
) -> gimli::Result<Vec<Range<u64>>> {
    let mut ranges = Vec::new();
    while let Some(range) = stated.next()? {
        ranges.extend(code_range(range, code_start));
    }
    Ok(ranges)
}

fn code_range(range: gimli::Range, code_start: u64) -> Option<Range<u64>> {
    (code_start <= range.begin && range.begin < range.end).then_some(range.begin..range.end)
}

pub(super) type Reader = gimli::EndianArcSlice<gimli::RunTimeEndian>;

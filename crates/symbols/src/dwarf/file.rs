//! The DWARF sections of one file. The largest are read a unit at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use gimli::{Abbreviations, AttributeValue, RunTimeEndian, Section as _, SectionId, UnitHeader};
use rustc_hash::FxHashSet;

use super::pieces::Pieces;
use crate::Error;
use crate::elf::Elf;
use crate::problems::Problems;
use crate::range_map::RangeMap;

/// What names and lines need besides units, their abbreviations and their line programs.
pub(super) const SHARED_SECTIONS: [SectionId; 7] = [
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

pub(super) struct DwarfFile {
    pub byte_order: RunTimeEndian,
    pub sections: Arc<gimli::Dwarf<Reader>>,
    info: Pieces,
    abbreviations: Pieces,
    lines: Pieces,
    /// The offsets of the units found so far, and of the end of the last.
    boundaries: RefCell<Vec<u64>>,
}

impl DwarfFile {
    pub fn load(elf: &Elf, shared: Option<&DwarfFile>) -> Result<DwarfFile, Error> {
        let mut sections = gimli::Dwarf::load(|id| -> Result<Reader, Error> {
            let bytes = if SHARED_SECTIONS.contains(&id) {
                elf.read_named(id.name())?
            } else {
                Arc::default()
            };
            Ok(Reader::new(bytes, elf.byte_order()))
        })?;
        sections.sup = shared.map(|shared| Arc::clone(&shared.sections));
        Ok(DwarfFile {
            byte_order: elf.byte_order(),
            sections: Arc::new(sections),
            info: Pieces::new(elf, ".debug_info")?,
            abbreviations: Pieces::new(elf, ".debug_abbrev")?,
            lines: Pieces::new(elf, ".debug_line")?,
            boundaries: RefCell::new(vec![0]),
        })
    }

    pub fn malformed(&self, error: gimli::Error) -> Error {
        self.info.malformed(error)
    }

    /// gimli wants whole sections. So it gets this unit's line program as the section, and a copy
    /// of the unit that points to the start of that.
    pub fn read_unit(&self, offset: u64) -> Result<gimli::Unit<Reader>, Error> {
        let malformed = |error| self.malformed(error);
        let header = |bytes: &Arc<[u8]>| {
            let info = gimli::DebugInfo::from(Reader::new(bytes.clone(), self.byte_order));
            (info.header_from_offset(gimli::DebugInfoOffset(0))).map_err(malformed)
        };
        let mut bytes = self.info.record(offset)?;
        let table = header(&bytes)?.debug_abbrev_offset().0 as u64;
        let abbreviations = self.abbreviations.abbreviations(table)?;
        let pointer = line_pointer(&header(&bytes)?, &abbreviations).map_err(malformed)?;
        let mut program = Arc::default();
        if let Some((field, offset)) = pointer {
            Arc::make_mut(&mut bytes)[field].fill(0);
            program = self.lines.record(offset)?;
        }
        let (program, all) = (Reader::new(program, self.byte_order), &self.sections);
        let mut own = gimli::Dwarf::load(|id| {
            Ok(match id {
                SectionId::DebugLine => program.clone(),
                SectionId::DebugAddr => all.debug_addr.reader().clone(),
                SectionId::DebugLineStr => all.debug_line_str.reader().clone(),
                SectionId::DebugStr => all.debug_str.reader().clone(),
                SectionId::DebugStrOffsets => all.debug_str_offsets.reader().clone(),
                _ => program.range(0..0),
            })
        })?;
        own.sup.clone_from(&all.sup);
        gimli::Unit::new_with_abbreviations(&own, header(&bytes)?, abbreviations.into())
            .map_err(malformed)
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
            boundaries.push(last.saturating_add(self.info.record_size(last)?));
        }
        Ok(())
    }

    pub fn info_size(&self) -> u64 {
        self.info.size()
    }
}

/// Where in a unit the offset of its line program is written, and that offset.
fn line_pointer(
    header: &UnitHeader<Reader>,
    abbreviations: &Abbreviations,
) -> gimli::Result<Option<(Range<usize>, u64)>> {
    let mut entries = header.entries_raw(abbreviations, None)?;
    let root = entries.read_abbreviation()?;
    for &specification in root.map_or(&[][..], |root| root.attributes()) {
        let start = entries.next_offset().0;
        if let AttributeValue::DebugLineRef(offset) = entries.read_attribute(specification)?.value()
        {
            return Ok(Some((start..entries.next_offset().0, offset.0 as u64)));
        }
    }
    Ok(None)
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

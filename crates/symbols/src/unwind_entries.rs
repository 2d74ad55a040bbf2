//! The address ranges of a binary's unwind entries, which split stripped code by function.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EndianSlice, RunTimeEndian, UnwindSection};

use crate::Binary;
use crate::range_map::RangeMap;

pub(crate) fn unwind_entries(binary: &Binary) -> RangeMap<()> {
    let elf = &binary.elf;
    let mut ranges = Vec::new();
    if let Some(section) = binary.eh_frame() {
        let mut table = gimli::EhFrame::new(&section.bytes, elf.byte_order());
        table.set_address_size(elf.address_size());
        collect(
            &table,
            &BaseAddresses::default().set_eh_frame(section.address),
            &mut ranges,
        );
    }
    if let Some(section) = binary.debug_frame() {
        let mut table = gimli::DebugFrame::new(&section.bytes, elf.byte_order());
        table.set_address_size(elf.address_size());
        collect(&table, &BaseAddresses::default(), &mut ranges);
    }
    let code_start = elf.code_start();
    ranges.retain(|(range, ())| range.start >= code_start && !range.is_empty());
    RangeMap::new(ranges)
}

/// Adds every entry up to the table's end or its first damage.
fn collect<'a, T>(table: &T, bases: &BaseAddresses, ranges: &mut Vec<(Range<u64>, ())>)
where
    T: UnwindSection<EndianSlice<'a, RunTimeEndian>>,
{
    let mut entries = table.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(T::cie_from_offset)
        {
            ranges.push((entry.initial_address()..entry.end_address(), ()));
        }
    }
}

//! Finds the CFI entry (FDE) for an address in one module.

use std::ops::Range;
use std::sync::Arc;

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, LittleEndian,
    ParsedEhFrameHdr, UnwindSection, Vendor,
};

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(crate) type Fde<'a> = gimli::FrameDescriptionEntry<Reader<'a>>;
pub(crate) type Context = gimli::UnwindContext<usize>;
pub(crate) type Row = gimli::UnwindTableRow<usize>;

/// A shared buffer: an `Arc<Vec<u8>>`, an `Arc::new(Arc<[u8]>)` or a view of a mapped file.
pub type SectionBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// The contents of an ELF section, and its virtual address.
#[derive(Clone)]
pub struct Section {
    pub address: u64,
    pub bytes: SectionBytes,
}

/// One module's unwind index. Damaged entries count as missing.
pub struct Tables {
    format: Format,
    bytes: SectionBytes,
    address: u64,
    bases: BaseAddresses,
    index: Index,
}

enum Format {
    EhFrame,
    DebugFrame,
}

enum Index {
    /// The linker's search table in `.eh_frame_hdr`.
    Header(SectionBytes),
    /// Each entry's first address and its offset in the section, in order.
    Sorted(Vec<(u64, usize)>),
}

impl Tables {
    /// Uses the header's search table in place, and builds an index only if there is none.
    pub fn from_eh_frame(eh_frame: Section, header: Option<Section>) -> Tables {
        let bases = BaseAddresses::default()
            .set_eh_frame(eh_frame.address)
            .set_eh_frame_hdr(header.as_ref().map_or(0, |header| header.address));
        let header = header.filter(|header| {
            parse_header(&header.bytes, &bases).is_some_and(|parsed| parsed.table().is_some())
        });
        let index = match header {
            Some(header) => Index::Header(header.bytes),
            None => build_index(&as_eh_frame(&eh_frame.bytes), &bases),
        };
        Tables {
            format: Format::EhFrame,
            bytes: eh_frame.bytes,
            address: eh_frame.address,
            bases,
            index,
        }
    }

    pub fn from_debug_frame(debug_frame: Section) -> Tables {
        let bases = BaseAddresses::default();
        Tables {
            format: Format::DebugFrame,
            index: build_index(&as_debug_frame(&debug_frame.bytes), &bases),
            bytes: debug_frame.bytes,
            address: debug_frame.address,
            bases,
        }
    }

    pub(crate) fn is_debug_frame(&self) -> bool {
        matches!(self.format, Format::DebugFrame)
    }

    /// The addresses of the function, or the part of one, around `address`.
    pub fn function(&self, address: u64) -> Option<Range<u64>> {
        let entry = self.entry(address)?;
        Some(entry.initial_address()..entry.end_address())
    }

    /// The entry that covers `address`.
    pub(crate) fn entry(&self, address: u64) -> Option<Fde<'_>> {
        let offset = self.nearest_entry(address)?;
        match self.format {
            Format::EhFrame => parse_entry(&as_eh_frame(&self.bytes), &self.bases, offset),
            Format::DebugFrame => parse_entry(&as_debug_frame(&self.bytes), &self.bases, offset),
        }
        .filter(|entry| entry.contains(address))
    }

    /// Runs an entry's instructions up to `address`.
    pub(crate) fn row<'c>(
        &self,
        entry: &Fde,
        address: u64,
        context: &'c mut Context,
    ) -> Option<&'c Row> {
        let (bytes, bases) = (&self.bytes, &self.bases);
        match self.format {
            Format::EhFrame => {
                entry.unwind_info_for_address(&as_eh_frame(bytes), bases, context, address)
            }
            Format::DebugFrame => {
                entry.unwind_info_for_address(&as_debug_frame(bytes), bases, context, address)
            }
        }
        .ok()
    }

    pub(crate) fn expression(&self, place: gimli::UnwindExpression<usize>) -> Option<Box<[u8]>> {
        let rest = slice(&self.bytes).get(place.offset..)?;
        rest.get(..place.length).map(Box::from)
    }

    fn nearest_entry(&self, address: u64) -> Option<usize> {
        match &self.index {
            Index::Header(bytes) => {
                let header = parse_header(bytes, &self.bases)?;
                let pointer = header.table()?.lookup(address, &self.bases).ok()?;
                usize::try_from(pointer.direct().ok()?.checked_sub(self.address)?).ok()
            }
            Index::Sorted(entries) => {
                let after = entries.partition_point(|&(start, _)| start <= address);
                Some(entries[..after].last()?.1)
            }
        }
    }
}

fn slice(bytes: &SectionBytes) -> &[u8] {
    (**bytes).as_ref()
}

fn parse_header<'a>(
    bytes: &'a SectionBytes,
    bases: &BaseAddresses,
) -> Option<ParsedEhFrameHdr<Reader<'a>>> {
    let header = EhFrameHdr::new(slice(bytes), LittleEndian);
    header.parse(bases, 8).ok()
}

// The vendor only enables the opcode for signed return addresses, which x86-64 never uses.
fn as_eh_frame(bytes: &SectionBytes) -> EhFrame<Reader<'_>> {
    let mut section = EhFrame::new(slice(bytes), LittleEndian);
    section.set_address_size(8);
    section.set_vendor(Vendor::AArch64);
    section
}

fn as_debug_frame(bytes: &SectionBytes) -> DebugFrame<Reader<'_>> {
    let mut section = DebugFrame::new(slice(bytes), LittleEndian);
    section.set_address_size(8);
    section.set_vendor(Vendor::AArch64);
    section
}

fn parse_entry<'a, S: UnwindSection<Reader<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    offset: usize,
) -> Option<Fde<'a>> {
    section
        .fde_from_offset(bases, offset.into(), S::cie_from_offset)
        .ok()
}

fn build_index<'a, S: UnwindSection<Reader<'a>>>(section: &S, bases: &BaseAddresses) -> Index {
    let mut index = Vec::new();
    let mut entries = section.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        // Linkers leave the entries of discarded functions at address 0.
        if let CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(S::cie_from_offset)
            && entry.initial_address() != 0
            && entry.len() != 0
        {
            index.push((entry.initial_address(), entry.offset()));
        }
    }
    index.sort_unstable();
    Index::Sorted(index)
}

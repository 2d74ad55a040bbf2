//! An ELF file of either class and byte order, read a piece at a time.

mod headers;
mod section_data;
mod strings;
mod tables;

use std::ffi::CStr;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::{Endianness, elf};

pub(crate) use section_data::SectionData;
pub(crate) use strings::Strings;
pub(crate) use tables::{RawSymbol, Relocation, SymbolSection};

use crate::Error;
use crate::source::Source;

type Header32 = elf::FileHeader32<Endianness>;
type Header64 = elf::FileHeader64<Endianness>;

pub(crate) struct Elf {
    pub source: Arc<Source>,
    pub is_64: bool,
    pub endian: Endianness,
    pub machine: elf::Machine,
    pub entry: u64,
    pub segments: Vec<Segment>,
    /// Empty if the section headers are gone or unreadable.
    pub sections: Vec<SectionHeader>,
    section_names: Arc<[u8]>,
    pub build_id: Option<Vec<u8>>,
}

pub(crate) struct Segment {
    pub kind: elf::ProgramType,
    pub executable: bool,
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

pub(crate) struct SectionHeader {
    name: u32,
    pub kind: elf::SectionType,
    pub executable: bool,
    compressed: bool,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    align: u64,
}

impl SectionHeader {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

impl Elf {
    pub fn open(path: &Path) -> Result<Elf, Error> {
        Elf::parse(Source::open(path, path)?)
    }

    pub fn path(&self) -> &Path {
        self.source.path()
    }

    pub fn byte_order(&self) -> gimli::RunTimeEndian {
        match self.endian {
            Endianness::Little => gimli::RunTimeEndian::Little,
            Endianness::Big => gimli::RunTimeEndian::Big,
        }
    }

    pub fn address_size(&self) -> u8 {
        if self.is_64 { 8 } else { 4 }
    }

    pub fn section_name(&self, section: &SectionHeader) -> &[u8] {
        string_at(&self.section_names, section.name as usize)
    }

    /// The section of this name, if the file holds its contents. A `.debug_` section is also
    /// found under its older compressed name, `.zdebug_`.
    pub fn section(&self, name: &str) -> Option<&SectionHeader> {
        let undotted = name.as_bytes().get(1..);
        self.sections.iter().find(|section| {
            let found = self.section_name(section);
            (found == name.as_bytes() || found.strip_prefix(b".z") == undotted)
                && section.kind != elf::SHT_NOBITS
                && section.size > 0
        })
    }

    pub fn segment(&self, kind: elf::ProgramType) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    pub fn loaded_segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments
            .iter()
            .filter(|segment| segment.kind == elf::PT_LOAD)
    }

    /// Up to `len` bytes at a virtual address: fewer at the end of a segment, none outside one.
    pub fn read_address(&self, address: u64, len: u64) -> Result<Arc<[u8]>, Error> {
        for segment in self.loaded_segments() {
            let within = address.wrapping_sub(segment.address);
            if within < segment.file_size {
                let offset = segment.offset.saturating_add(within);
                return self
                    .source
                    .read(offset, len.min(segment.file_size - within));
            }
        }
        Ok(Arc::default())
    }

    /// The lowest address of code. Linkers leave the records of discarded functions at or near 0.
    pub fn code_start(&self) -> u64 {
        let code = self.sections.iter().filter(|section| section.executable);
        code.map(|section| section.address).min().unwrap_or(1)
    }
}

/// The NUL-terminated string at `offset` of a string table; empty if there is none.
pub(crate) fn string_at(table: &[u8], offset: usize) -> &[u8] {
    let string = table
        .get(offset..)
        .and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
    string.map_or(&[], CStr::to_bytes)
}

/// As many whole records as `bytes` holds.
fn records<T: object::Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>())
        .map_or(&[], |(records, _)| records)
}

//! The file header, the segment and section tables and the build id: all that opening reads.

use std::sync::Arc;

use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader as _};
use object::{Endianness, elf};

use super::{Elf, Header32, Header64, SectionHeader, Segment, records};
use crate::Error;
use crate::source::Source;

/// Build ids come early among the notes, and real files have a handful of note segments.
const MAX_NOTE_BYTES: u64 = 64 << 10;
const MAX_NOTE_TABLES: usize = 32;

impl Elf {
    pub fn parse(source: Source) -> Result<Elf, Error> {
        let head = source.read(0, source.size().min(size_of::<Header64>() as u64))?;
        if let Ok(header) = Header64::parse(&*head) {
            parse(header, source)
        } else if let Ok(header) = Header32::parse(&*head) {
            parse(header, source)
        } else {
            Err(Error::NotElf {
                path: source.path().to_owned(),
            })
        }
    }
}

fn parse<H: FileHeader<Endian = Endianness>>(header: &H, source: Source) -> Result<Elf, Error> {
    let endian = header.endian().map_err(|error| source.malformed(error))?;
    // A program runs without its section headers, so it is profiled without them too.
    let (sections, section_names) = match read_sections(header, endian, &source) {
        Err(Error::Malformed { .. }) => Default::default(),
        other => other?,
    };
    let mut elf = Elf {
        is_64: header.is_type_64(),
        endian,
        machine: header.e_machine(endian),
        entry: header.e_entry(endian).into(),
        segments: read_segments(header, endian, &source)?,
        sections,
        section_names,
        build_id: None,
        source: Arc::new(source),
    };
    elf.build_id = read_build_id(&elf);
    Ok(elf)
}

fn read_segments<H: FileHeader>(
    header: &H,
    endian: H::Endian,
    source: &Source,
) -> Result<Vec<Segment>, Error> {
    let size = u64::from(header.e_phnum(endian)) * size_of::<H::ProgramHeader>() as u64;
    let table = source.read(header.e_phoff(endian).into(), size)?;
    let segments = records::<H::ProgramHeader>(&table)
        .iter()
        .map(|segment| Segment {
            kind: segment.p_type(endian),
            executable: segment.p_flags(endian).contains(elf::PF_X),
            offset: segment.p_offset(endian).into(),
            address: segment.p_vaddr(endian).into(),
            file_size: segment.p_filesz(endian).into(),
            memory_size: segment.p_memsz(endian).into(),
            align: segment.p_align(endian).into(),
        });
    Ok(segments.collect())
}

/// The section headers and the table of their names.
fn read_sections<H: FileHeader>(
    header: &H,
    endian: H::Endian,
    source: &Source,
) -> Result<(Vec<SectionHeader>, Arc<[u8]>), Error> {
    let offset: u64 = header.e_shoff(endian).into();
    if offset == 0 {
        return Ok(Default::default());
    }
    let read = |count: u64| -> Result<Vec<SectionHeader>, Error> {
        let table = source.read(
            offset,
            count.saturating_mul(size_of::<H::SectionHeader>() as u64),
        )?;
        let sections = records::<H::SectionHeader>(&table)
            .iter()
            .map(|section| SectionHeader {
                name: section.sh_name(endian),
                kind: section.sh_type(endian),
                executable: section.sh_flags(endian).contains(elf::SHF_EXECINSTR),
                compressed: section.sh_flags(endian).contains(elf::SHF_COMPRESSED),
                address: section.sh_addr(endian).into(),
                offset: section.sh_offset(endian).into(),
                size: section.sh_size(endian).into(),
                link: section.sh_link(endian),
                align: section.sh_addralign(endian).into(),
            });
        Ok(sections.collect())
    };
    // Numbers too large for the file header are kept in the first section header.
    let sections = match header.e_shnum(endian) {
        0 => read(read(1)?.first().map_or(0, |first| first.size))?,
        count => read(count.into())?,
    };
    let names_index = match header.e_shstrndx(endian) {
        elf::SHN_XINDEX => sections.first().map_or(0, |first| first.link as usize),
        index => index.0.into(),
    };
    let names = match sections.get(names_index) {
        Some(names) => source.read(names.offset, names.size)?,
        None => Arc::default(),
    };
    Ok((sections, names))
}

/// Sections come first, because a separate debug file keeps segments that no longer fit it.
fn read_build_id(elf: &Elf) -> Option<Vec<u8>> {
    let named = elf.section(".note.gnu.build-id");
    let sections = named
        .into_iter()
        .chain(elf.sections.iter().filter(|s| s.kind == elf::SHT_NOTE));
    let segments = elf
        .segments
        .iter()
        .filter(|segment| segment.kind == elf::PT_NOTE);
    sections
        .map(|section| (section.offset, section.size, section.align))
        .chain(segments.map(|segment| (segment.offset, segment.file_size, segment.align)))
        .take(MAX_NOTE_TABLES)
        .find_map(|(offset, size, align)| {
            let bytes = elf.source.read(offset, size.min(MAX_NOTE_BYTES)).ok()?;
            // Notes have one layout in both classes.
            let mut notes = NoteIterator::<Header64>::new(elf.endian, align, &bytes).ok()?;
            while let Some(note) = notes.next().ok()? {
                if note.name() == elf::ELF_NOTE_GNU
                    && note.n_type(elf.endian) == elf::NT_GNU_BUILD_ID
                {
                    return Some(note.desc().to_vec()).filter(|id| !id.is_empty());
                }
            }
            None
        })
}

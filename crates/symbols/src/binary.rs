//! One executable or shared library: its identity, layout, code and unwind tables.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::elf;

use crate::debug_files::DebugSearch;
use crate::elf::Elf;
use crate::problems::Problems;
use crate::source::Source;
use crate::thread_base::ThreadBase;
use crate::variables::Variables;
use crate::{Error, FileStamp, Root};

/// The contents of a section and the virtual address of its first byte. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Section {
    pub address: u64,
    pub bytes: Arc<[u8]>,
}

/// An open ELF file. Opening reads the headers alone; the rest is read on first use.
pub struct Binary {
    pub(crate) elf: Elf,
    pub(crate) problems: Problems,
    pub(crate) search: DebugSearch,
    pub(crate) debug_file: OnceLock<Option<Elf>>,
    eh_frame: OnceLock<Option<Section>>,
    eh_frame_hdr: OnceLock<Option<Section>>,
    debug_frame: OnceLock<Option<Section>>,
    thread_base: OnceLock<Option<ThreadBase>>,
    variables: OnceLock<Option<Variables>>,
    thread_local_bytes: OnceLock<Option<u64>>,
    pub(crate) go_table: OnceLock<Option<crate::GoTable>>,
}

impl Binary {
    /// Opens a regular file; anything else is refused without blocking.
    pub fn open(path: &Path) -> Result<Binary, Error> {
        Binary::open_as(path, path)
    }

    /// Opens `actual`, such as `/proc/PID/exe`, and looks for debug files beside `known_as`.
    pub fn open_as(actual: &Path, known_as: &Path) -> Result<Binary, Error> {
        Binary::new(Source::open(actual, known_as)?)
    }

    /// Reads an image that no file backs, such as the vDSO.
    pub fn from_image(bytes: Vec<u8>) -> Result<Binary, Error> {
        Binary::new(Source::from_bytes(Path::new("[image in memory]"), bytes))
    }

    pub(crate) fn new(source: Source) -> Result<Binary, Error> {
        Ok(Binary {
            elf: Elf::parse(source)?,
            problems: Problems::default(),
            search: DebugSearch::from_environment(),
            debug_file: OnceLock::new(),
            eh_frame: OnceLock::new(),
            eh_frame_hdr: OnceLock::new(),
            debug_frame: OnceLock::new(),
            thread_base: OnceLock::new(),
            variables: OnceLock::new(),
            thread_local_bytes: OnceLock::new(),
            go_table: OnceLock::new(),
        })
    }

    /// Looks for debug files in these directories, in place of those in `PITOT_DEBUG_DIRS`.
    pub fn with_debug_dirs(mut self, directories: Vec<PathBuf>) -> Binary {
        self.search = DebugSearch::new(directories);
        self
    }

    /// Looks for debug files under the root directory of its process too.
    pub fn within(mut self, root: Option<Root>) -> Binary {
        self.search.root = root;
        self
    }

    pub fn path(&self) -> &Path {
        self.elf.path()
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.elf.build_id.as_deref()
    }

    /// The file's state when it was opened; `None` for an image.
    pub fn stamp(&self) -> Option<FileStamp> {
        self.elf.source.stamp()
    }

    /// As `uname -m` has it. Absent for all but x86-64 and aarch64.
    pub fn arch(&self) -> Option<&'static str> {
        match self.elf.machine {
            elf::EM_X86_64 => Some("x86_64"),
            elf::EM_AARCH64 => Some("aarch64"),
            _ => None,
        }
    }

    pub fn entry_point(&self) -> Option<u64> {
        Some(self.elf.entry).filter(|&entry| entry != 0)
    }

    /// The virtual address of the first byte of an executable mapping of `len` bytes at the
    /// page-aligned `file_offset`.
    ///
    /// Several segments can share a page of the file, each at its own address. The mapping
    /// belongs to an executable one if possible, then to one that starts in its first page and
    /// ends within it, then to the one that fills most of it.
    pub fn mapping_address(&self, file_offset: u64, len: u64) -> Option<u64> {
        self.mapping_addresses(file_offset, len).first().copied()
    }

    /// Every address that such a mapping can have, the likeliest first.
    pub fn mapping_addresses(&self, file_offset: u64, len: u64) -> Vec<u64> {
        const MIN_PAGE_BYTES: u64 = 4096;
        let Some(file_offset) = file_offset.checked_sub(self.elf.source.start()) else {
            return Vec::new();
        };
        let mapping_end = file_offset.saturating_add(len);
        let candidates = self.elf.loaded_segments().filter_map(|segment| {
            let end = segment.offset.saturating_add(segment.file_size);
            let shared = end
                .min(mapping_end)
                .saturating_sub(segment.offset.max(file_offset));
            let whole =
                segment.offset.wrapping_sub(file_offset) < MIN_PAGE_BYTES && end <= mapping_end;
            let address = segment
                .address
                .checked_add(file_offset)?
                .checked_sub(segment.offset)?;
            (shared > 0).then_some(((segment.executable, whole, shared), address))
        });
        let mut candidates = Vec::from_iter(candidates);
        candidates.sort_unstable();
        Vec::from_iter(candidates.iter().rev().map(|&(_, address)| address))
    }

    /// The address and the size in the file of each loaded segment, and whether it holds code.
    pub fn segments(&self) -> impl Iterator<Item = (u64, u64, bool)> {
        (self.elf.loaded_segments()).map(|each| (each.address, each.file_size, each.executable))
    }

    /// Up to `len` bytes at `address`: fewer at the end of a segment, none on failure.
    pub fn read_code(&self, address: u64, len: usize) -> Vec<u8> {
        let code = self
            .problems
            .check(self.elf.read_address(address, len as u64));
        code.map_or_else(Vec::new, |code| code.to_vec())
    }

    /// Without section headers the size is unknown, and the bytes run to the end of the segment.
    pub fn eh_frame(&self) -> Option<Section> {
        let load = || {
            if self.elf.section(".eh_frame").is_some() {
                return self.named_section(&self.elf, ".eh_frame");
            }
            let header = self.eh_frame_hdr()?;
            let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(header.address);
            let parsed = gimli::EhFrameHdr::new(&header.bytes, self.elf.byte_order())
                .parse(&bases, self.elf.address_size());
            self.section_at(parsed.ok()?.eh_frame_ptr().direct().ok()?, u64::MAX)
        };
        self.eh_frame.get_or_init(load).clone()
    }

    pub fn eh_frame_hdr(&self) -> Option<Section> {
        let load = || match self.elf.segment(elf::PT_GNU_EH_FRAME) {
            Some(segment) => self.section_at(segment.address, segment.file_size),
            None => self.named_section(&self.elf, ".eh_frame_hdr"),
        };
        self.eh_frame_hdr.get_or_init(load).clone()
    }

    /// `.debug_frame`, inflated, from the binary or else its debug file.
    pub fn debug_frame(&self) -> Option<Section> {
        let load = || {
            self.named_section(&self.elf, ".debug_frame")
                .or_else(|| self.named_section(self.debug_file()?, ".debug_frame"))
        };
        self.debug_frame.get_or_init(load).clone()
    }

    /// True if `function`, the range of an unwind entry, is the C library's code that calls `main`
    /// or a thread's start routine, or lies above that code. Where there is no entry, pass the
    /// last byte of a call. Reads no debug file.
    pub fn is_thread_base(&self, function: Range<u64>) -> bool {
        let base = self
            .thread_base
            .get_or_init(|| self.problems.check(ThreadBase::find(&self.elf)));
        base.as_ref()
            .is_some_and(|base| base.holds(&self.elf, function))
    }

    /// The addresses that it takes in memory, with the data that starts as zero.
    pub fn extent(&self) -> Option<Range<u64>> {
        let loaded = self.elf.loaded_segments();
        let ranges = loaded.map(|it| it.address..it.address.saturating_add(it.memory_size));
        ranges.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
    }

    /// For an x86-64 program: how far below the thread pointer its thread-local storage starts.
    /// Only the loader knows where a library's is.
    pub fn thread_local_bytes(&self) -> Option<u64> {
        *self.thread_local_bytes.get_or_init(|| {
            let (elf, linkage) = (&self.elf, self.elf.linkage().ok()?);
            let is_run = elf.segment(elf::PT_INTERP).is_some() || linkage.needed.is_empty();
            let is_program = is_run && elf.entry != 0 && linkage.soname.is_empty();
            let own = (elf.segment(elf::PT_TLS))
                .filter(|_| is_program && elf.machine == elf::EM_X86_64)?;
            let end = own.address.checked_add(own.memory_size)?;
            Some(end.checked_next_multiple_of(own.align.max(1))? - own.address)
        })
    }

    /// The name of the variable that holds `address`.
    pub fn variable_at(&self, address: u64) -> Option<String> {
        self.variables()?.name_at(address)
    }

    pub(crate) fn variables(&self) -> Option<&Variables> {
        let full = |file: &Elf| self.problems.check(file.full_symbols()).flatten();
        let load = || {
            let symbols = full(&self.elf)
                .or_else(|| full(self.debug_file()?))
                .or_else(|| self.problems.check(self.elf.dynamic_symbols())?)?;
            Some(Variables::new(&symbols))
        };
        self.variables.get_or_init(load).as_ref()
    }

    /// The separate debug file, looked for only if the binary has no DWARF of its own.
    pub(crate) fn debug_file(&self) -> Option<&Elf> {
        let find = || match self.elf.section(".debug_info") {
            Some(_) => None,
            None => self.search.debug_file(&self.elf, &self.problems),
        };
        self.debug_file.get_or_init(find).as_ref()
    }

    fn named_section(&self, file: &Elf, name: &str) -> Option<Section> {
        let section = file.section(name)?;
        let bytes = self.problems.check(file.read_section(section))?;
        Some(Section {
            address: section.address,
            bytes,
        })
    }

    fn section_at(&self, address: u64, len: u64) -> Option<Section> {
        let bytes = self.problems.check(self.elf.read_address(address, len))?;
        (!bytes.is_empty()).then_some(Section { address, bytes })
    }
}

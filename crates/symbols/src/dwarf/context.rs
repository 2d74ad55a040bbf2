//! The files that hold a binary's DWARF, as every parser of a unit needs them.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::file::{self, DwarfFile, Reader};
use crate::Binary;

/// The file that holds a unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Main,
    Shared,
}

pub(super) struct Context {
    pub binary: Arc<Binary>,
    pub main: DwarfFile,
    /// What dwz moved out of the main file.
    shared: Option<DwarfFile>,
    pub package: OnceCell<Option<gimli::DwarfPackage<Reader>>>,
    pub code_start: u64,
}

impl Context {
    pub fn load(binary: &Arc<Binary>) -> Option<Context> {
        let problems = &binary.problems;
        let elf = binary.debug_file().unwrap_or(&binary.elf);
        elf.section(".debug_info")?;
        let shared = binary.search.shared_file(elf, problems);
        let shared = shared.and_then(|shared| problems.check(DwarfFile::load(&shared, None)));
        Some(Context {
            binary: Arc::clone(binary),
            main: problems.check(DwarfFile::load(elf, shared.as_ref()))?,
            shared,
            package: OnceCell::new(),
            code_start: elf.code_start(),
        })
    }

    pub fn file(&self, origin: Origin) -> Option<&DwarfFile> {
        match origin {
            Origin::Main => Some(&self.main),
            Origin::Shared => self.shared.as_ref(),
        }
    }

    /// Reports malformed DWARF, so that the caller can go on with what it has.
    pub fn check<T>(&self, result: gimli::Result<T>) -> Option<T> {
        (self.binary.problems).check(result.map_err(|error| self.main.malformed(error)))
    }

    /// The ranges of an entry, without those of functions that the linker discarded.
    pub fn code_ranges(
        &self,
        unit: gimli::UnitRef<Reader>,
        entry: &gimli::DebuggingInformationEntry<Reader>,
    ) -> gimli::Result<Vec<Range<u64>>> {
        file::code_ranges(unit.die_ranges(entry)?, self.code_start)
    }
}

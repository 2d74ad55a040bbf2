//! Puts a binary together from files that turned up after it was recorded.

use std::path::Path;
use std::sync::OnceLock;

use object::elf;

use crate::debug_files::shared_link;
use crate::{Binary, Error};

/// What a file can tell of an address by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugLevel {
    /// At most the exported symbols.
    Stripped,
    Symbols,
    Lines,
}

impl Binary {
    /// A debug file, in place of its binary. `name` is the binary's file name, which tells what
    /// its `.dwp` is called and whether it is a C library.
    pub fn from_debug_file(file: Binary, name: &str) -> Result<Binary, Error> {
        let path = file.elf.path();
        let known_as = path.with_file_name(Path::new(name).file_name().unwrap_or_default());
        let mut binary = Binary::open_as(path, &known_as)?;
        // They describe the binary's bytes, which are not here.
        binary.elf.segments.clear();
        Ok(binary.with_debug_file(file))
    }

    /// The caller has seen that `file` is of the same build.
    pub fn with_debug_file(mut self, file: Binary) -> Binary {
        self.debug_file = OnceLock::from(Some(file.elf));
        self
    }

    /// False for a separate debug file.
    pub fn has_code(&self) -> bool {
        let mut sections = self.elf.sections.iter();
        self.elf.sections.is_empty()
            || sections.any(|section| section.executable && section.kind != elf::SHT_NOBITS)
    }

    pub fn debug_level(&self) -> DebugLevel {
        match [".debug_info", ".symtab"].map(|name| self.elf.section(name).is_some()) {
            [true, _] => DebugLevel::Lines,
            [_, true] => DebugLevel::Symbols,
            _ => DebugLevel::Stripped,
        }
    }

    /// Where its separate debug file was found.
    pub fn debug_path(&self) -> Option<&Path> {
        self.debug_file().map(|file| file.path())
    }

    /// That of the file into which dwz moved a part of this one.
    pub fn shared_build_id(&self) -> Option<Vec<u8>> {
        Some(shared_link(&self.elf).ok()??.id).filter(|id| !id.is_empty())
    }

    /// The virtual address of the code at `file_offset`.
    pub fn address_at(&self, file_offset: u64) -> Option<u64> {
        let mut code = self.elf.loaded_segments().filter(|it| it.executable);
        code.find_map(|segment| {
            let within = file_offset.wrapping_sub(segment.offset);
            (segment.address.checked_add(within)).filter(|_| within < segment.file_size)
        })
    }
}

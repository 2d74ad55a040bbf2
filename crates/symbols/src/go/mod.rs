//! The table by which Go's runtime walks and names its own stacks, which stripping leaves in place.
//! `runtime/symtab.go` lays it out. That of a 64-bit program is read, from Go 1.18 on.

mod function;
mod locate;
mod source;
mod table;

pub use self::function::GoFunction;
pub use self::table::GoTable;
use crate::Binary;

impl Binary {
    /// Reads nothing but the headers.
    pub fn is_go(&self) -> bool {
        [".gopclntab", ".go.buildinfo", ".note.go.buildid"]
            .iter()
            .any(|name| self.elf.section(name).is_some())
    }

    pub fn go_table(&self) -> Option<&GoTable> {
        let load = || (self.is_go()).then(|| self.problems.check(locate::table(&self.elf))?)?;
        self.go_table.get_or_init(load).as_ref()
    }
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

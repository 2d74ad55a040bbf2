//! The source files that a symbol table names, each before the symbols that are local to it.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct SymbolFiles {
    /// A name that comes again gets its number, as in `util.c(2)`, since none has a directory.
    names: Vec<Box<str>>,
    uses: FxHashMap<Vec<u8>, u32>,
}

impl SymbolFiles {
    /// Gives the file's id. What the linker made, or optimised as a whole, has no file.
    pub fn add(&mut self, name: &[u8]) -> Option<u32> {
        if matches!(name, b"" | b"<artificial>" | b"ld-temp.o") {
            return None;
        }
        let uses = self.uses.entry(name.into()).or_default();
        *uses += 1;
        let name = String::from_utf8_lossy(name);
        self.names.push(match uses {
            1 => name.into(),
            _ => format!("{name}({uses})").into(),
        });
        Some(self.names.len() as u32 - 1)
    }

    pub fn name(&self, id: u32) -> &str {
        &self.names[id as usize]
    }
}

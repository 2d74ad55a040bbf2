//! The constants by which a runtime describes itself to debuggers.

use std::ops::Range;

use crate::Binary;

impl Binary {
    /// The addresses of those of these symbols that it defines and exports.
    pub fn exported<const N: usize>(&self, names: [&str; N]) -> [Option<Range<u64>>; N] {
        let mut found = [const { None }; N];
        if names.iter().any(|name| !self.elf.is_not_exported(name))
            && let Ok(Some(symbols)) = self.elf.dynamic_symbols()
        {
            for symbol in symbols.iter().filter(|symbol| symbol.section != 0) {
                let name = symbols.name(&symbol);
                if let Some(at) = names.iter().position(|wanted| wanted.as_bytes() == name) {
                    found[at] = Some(symbol.address..symbol.address.saturating_add(symbol.size));
                }
            }
        }
        found
    }

    /// The first values of the exported 32-bit variables whose names start with `prefix`, by the
    /// rest of those names.
    pub fn exported_integers(&self, prefix: &str) -> Vec<(String, i32)> {
        let Ok(Some(symbols)) = self.elf.dynamic_symbols() else {
            return Vec::new();
        };
        let variables = symbols.iter().filter(|symbol| symbol.size == 4);
        let read = variables.filter_map(|symbol| {
            let name = symbols.name(&symbol).strip_prefix(prefix.as_bytes())?;
            // A zero has no bytes in the file.
            let bytes = self.elf.read_address(symbol.address, 4).ok();
            let value = bytes.and_then(|bytes| bytes.first_chunk().copied());
            let name = String::from_utf8_lossy(name).into_owned();
            Some((name, value.map_or(0, i32::from_le_bytes)))
        });
        read.collect()
    }
}

//! A module's global and static variables.

use std::ops::Range;

use object::elf;

use crate::demangle::{base_symbol, demangle};
use crate::elf::{Strings, SymbolSection};
use crate::range_map::RangeMap;

/// A larger variable may hold several locks, which their offsets tell apart.
const MAX_LOCK_BYTES: u64 = 64;

pub(crate) struct Variables {
    strings: Strings,
    /// Where each one's name is.
    names: RangeMap<u32>,
}

impl Variables {
    pub fn new(section: &SymbolSection) -> Self {
        let variables = (section.iter())
            .filter(|symbol| symbol.kind == elf::STT_OBJECT && symbol.section != 0)
            .map(|it| (it.address..it.address.saturating_add(it.size), it.name));
        Self {
            names: RangeMap::new(variables.collect()),
            strings: section.strings.clone(),
        }
    }

    /// Its bytes, and what `name` takes.
    pub fn at(&self, address: u64) -> Option<(Range<u64>, u32)> {
        self.names.containing(address).next().cloned()
    }

    pub fn name(&self, symbol: u32) -> Option<String> {
        let name = self.strings.get(symbol).ok()?;
        Some(demangle(base_symbol(&String::from_utf8_lossy(&name))))
    }

    pub fn name_at(&self, address: u64) -> Option<String> {
        let (range, symbol) = self.at(address)?;
        let name = self.name(symbol)?;
        Some(match address - range.start {
            offset @ 1.. if range.end - range.start > MAX_LOCK_BYTES => {
                format!("{name}+{offset:#x}")
            }
            _ => name,
        })
    }
}

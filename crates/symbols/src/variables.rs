//! A module's global, static and thread-local variables.

use std::ops::Range;

use object::elf;

use crate::demangle::{base_symbol, demangle};
use crate::elf::{Strings, SymbolSection};
use crate::range_map::RangeMap;

/// A larger variable may hold several locks, which their offsets tell apart.
const MAX_LOCK_BYTES: u64 = 64;
/// Tells an offset in the module's thread-local storage from an address.
pub(crate) const THREAD_LOCAL: u64 = 1 << 63;

pub(crate) struct Variables {
    strings: Strings,
    /// Where each one's name is.
    names: RangeMap<u32>,
}

impl Variables {
    pub fn new(section: &SymbolSection) -> Self {
        let variables = (section.iter())
            .filter(|it| matches!(it.kind, elf::STT_OBJECT | elf::STT_TLS) && it.section != 0)
            .map(|it| {
                let start = it.address | (THREAD_LOCAL * u64::from(it.kind == elf::STT_TLS));
                (start..start.saturating_add(it.size), it.name)
            });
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

//! A module's global and static variables.

use std::ops::Range;

use object::elf;

use crate::Binary;
use crate::demangle::{base_symbol, demangle};
use crate::elf::{Elf, Strings, SymbolSection};
use crate::range_map::RangeMap;

pub(crate) struct Variables {
    strings: Strings,
    /// Where each one's name is.
    names: RangeMap<u32>,
}

impl Variables {
    fn load(binary: &Binary) -> Option<Self> {
        let full = |file: &Elf| binary.problems.check(file.full_symbols()).flatten();
        let exported = || binary.problems.check(binary.elf.dynamic_symbols());
        let section: SymbolSection = full(&binary.elf)
            .or_else(|| full(binary.debug_file()?))
            .or_else(|| exported()?)?;
        let variables = (section.iter())
            .filter(|symbol| symbol.kind == elf::STT_OBJECT && symbol.section != 0)
            .map(|it| (it.address..it.address.saturating_add(it.size), it.name));
        Some(Self {
            names: RangeMap::new(variables.collect()),
            strings: section.strings.clone(),
        })
    }
}

impl Binary {
    /// The addresses that it takes in memory, with the data that starts as zero.
    pub fn extent(&self) -> Option<Range<u64>> {
        let loaded = self.elf.loaded_segments();
        let ranges = loaded.map(|it| it.address..it.address.saturating_add(it.memory_size));
        ranges.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
    }

    /// The name of the variable that holds `address`.
    pub fn variable_at(&self, address: u64) -> Option<String> {
        let variables = self.variables.get_or_init(|| Variables::load(self));
        let Variables { strings, names } = variables.as_ref()?;
        let (_, name) = names.containing(address).next()?;
        let name = self.problems.check(strings.get(*name))?;
        Some(demangle(base_symbol(&String::from_utf8_lossy(&name))))
    }
}

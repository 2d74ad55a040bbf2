//! Joins a module's symbols, stubs, unwind entries and DWARF into one answer for an address.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::Binary;
use crate::dwarf::DebugInfo;
use crate::elf::{Relocation, SymbolSection};
use crate::folding::{self, Sharing};
use crate::location::{LineRow, Location, Relocated, Scope, SourceFrame};
use crate::plt::{self, Target};
use crate::range_map::RangeMap;
use crate::symbol_table::{Function, SymbolTable};
use crate::unwind_entries::unwind_entries;

/// Names the addresses of one binary, loading each table when it is first needed.
pub struct Symbolizer {
    binary: Arc<Binary>,
    stub_sections: Vec<Range<u64>>,
    stubs: OnceCell<RangeMap<Target>>,
    symbols: OnceCell<SymbolTable>,
    unwind_entries: OnceCell<RangeMap<()>>,
    debug_info: OnceCell<Option<DebugInfo>>,
    /// By address, with the symbols that they name.
    relocations: OnceCell<(Vec<Relocation>, Option<SymbolSection>)>,
    called: FxHashSet<Arc<str>>,
}

impl Symbolizer {
    pub fn new(binary: Arc<Binary>) -> Symbolizer {
        Symbolizer {
            stub_sections: plt::sections(&binary.elf)
                .map(|section| section.addresses())
                .collect(),
            binary,
            stubs: OnceCell::new(),
            symbols: OnceCell::new(),
            unwind_entries: OnceCell::new(),
            debug_info: OnceCell::new(),
            relocations: OnceCell::new(),
            called: FxHashSet::default(),
        }
    }

    /// Frees the tables that it has loaded, and forgets the calls that it has noted.
    pub fn unload(&mut self) {
        *self = Symbolizer::new(self.binary.clone());
    }

    /// Names a virtual address of the file. For a return address, pass the address before it.
    pub fn lookup(&mut self, address: u64) -> Location {
        let go = || self.binary.go_table()?.location(&self.binary.elf, address);
        if let Some(location) = self.stub(address).or_else(go) {
            return location;
        }
        let symbols = self.symbols();
        let symbol = symbols
            .sized_function(address)
            .or_else(|| symbols.unsized_function(address, self.unwind_entries()));
        let function = (symbol.as_ref()).and_then(|range| symbols.function_at(range.start));
        let sharing =
            (symbol.as_ref()).map_or(Sharing::OneFunction, |range| symbols.sharing(range.start));
        let mut frames = match (&sharing, self.debug_info()) {
            // Lines and inlined frames would be those of whichever function was kept.
            (Sharing::Functions(names), _) => {
                vec![frame_without_line(folding::joined(names, &self.called))]
            }
            (_, Some(debug_info)) => debug_info.frames(address, function, symbols),
            (_, None) => Vec::from_iter(function.map(|function| function.at(None, None))),
        };
        if matches!(sharing, Sharing::Instances) {
            frames.drain(..frames.len().saturating_sub(1));
        }
        self.binary
            .problems
            .check(symbols.failure.take().map_or(Ok(()), Err));
        let function_range = symbol.or_else(|| self.unwind_entry(address));
        let is_lock_wait =
            |range: &Range<u64>| crate::libgomp::is_lock_wait(&self.binary, range.start);
        if frames.is_empty() && function_range.as_ref().is_some_and(is_lock_wait) {
            frames.push(frame_without_line(crate::libgomp::LOCK_WAIT.into()));
        }
        Location {
            function_range,
            frames,
            is_abridged: matches!(&sharing, Sharing::Functions(names) if folding::is_crowd(names)),
        }
    }

    /// The name of the symbol that covers `address`, without a look at the debug information.
    pub fn symbol_at(&self, address: u64) -> Option<Arc<str>> {
        let symbols = self.symbols();
        symbols.name_at(symbols.sized_function(address)?.start)
    }

    /// The function or stub that holds `address`, and its name, likewise.
    pub fn function_at(&self, address: u64) -> Option<(Range<u64>, Option<Arc<str>>)> {
        let go = || self.binary.go_table()?.location(&self.binary.elf, address);
        if let Some(mut location) = self.stub(address).or_else(go) {
            let name = location.frames.pop().map(|frame| frame.function);
            return Some((location.function_range?, name));
        }
        let range =
            (self.symbols().sized_function(address)).or_else(|| self.unwind_entry(address))?;
        Some((range.clone(), self.symbols().name_at(range.start)))
    }

    pub fn relocation_at(&self, address: u64) -> Option<Relocated> {
        let (elf, problems) = (&self.binary.elf, &self.binary.problems);
        let (relocations, symbols) = self.relocations.get_or_init(|| {
            let sections = [".rela.dyn", ".rela.plt"].map(|name| elf.section(name));
            let read = (sections.into_iter().flatten())
                .filter_map(|it| problems.check(elf.relocations(it)));
            let mut all = Vec::from_iter(read.flatten());
            all.sort_by_key(|relocation| relocation.address);
            (all, problems.check(elf.dynamic_symbols()).flatten())
        });
        let found = &relocations[relocations
            .binary_search_by_key(&address, |it| it.address)
            .ok()?];
        if found.symbol == 0 {
            return Some(Relocated::Address(found.addend.cast_unsigned()));
        }
        let symbols = symbols.as_ref()?;
        let name = symbols.name(&symbols.get(found.symbol as usize)?);
        Some(Relocated::Symbol(self.symbols().readable(name)))
    }

    /// Notes that the code at `address` ran. If it is a call, an abridged name lists its callee.
    pub fn note_call(&mut self, address: u64) {
        let callee = (self.debug_info()).and_then(|info| info.callee(address, self.symbols()));
        self.called.extend(callee);
    }

    /// The lines of the code in `range`, in order of address. Inlined code has its own lines.
    pub fn lines(&self, range: Range<u64>) -> Vec<LineRow> {
        if let Some(lines) = (self.binary.go_table()).and_then(|go| go.lines(range.clone())) {
            return lines;
        }
        self.debug_info()
            .filter(|_| matches!(self.symbols().sharing(range.start), Sharing::OneFunction))
            .map_or_else(Vec::new, |debug_info| debug_info.lines(range))
    }

    /// The function that starts at `address`, and then the calls that are inlined into it, each
    /// after its caller. Empty without DWARF.
    pub fn scopes(&self, address: u64) -> Vec<Scope> {
        self.debug_info()
            .filter(|_| matches!(self.symbols().sharing(address), Sharing::OneFunction))
            .and_then(|debug_info| debug_info.scopes(address, self.symbols()))
            .unwrap_or_default()
    }

    /// Messages for the user about the files read so far, each with its next step.
    pub fn problems(&self) -> Vec<String> {
        self.binary.problems.messages()
    }

    fn stub(&self, address: u64) -> Option<Location> {
        self.stub_sections
            .iter()
            .find(|section| section.contains(&address))?;
        let load = || {
            self.binary
                .problems
                .check(plt::stubs(&self.binary.elf))
                .unwrap_or_default()
        };
        let (range, target) = self.stubs.get_or_init(load).containing(address).next()?;
        let name = match target {
            Target::Symbol(symbol) => Some(self.symbols().readable(symbol)),
            Target::Resolver(resolver) => self.symbols().name_at(*resolver),
        };
        let frame = name.map(|name| frame_without_line(format!("{name}@plt").into()));
        Some(Location {
            function_range: Some(range.clone()),
            frames: Vec::from_iter(frame),
            is_abridged: false,
        })
    }

    fn symbols(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| SymbolTable::load(&self.binary))
    }

    fn unwind_entries(&self) -> &RangeMap<()> {
        self.unwind_entries
            .get_or_init(|| unwind_entries(&self.binary))
    }

    fn unwind_entry(&self, address: u64) -> Option<Range<u64>> {
        let (range, ()) = self.unwind_entries().containing(address).next()?;
        Some(range.clone())
    }

    fn debug_info(&self) -> Option<&DebugInfo> {
        self.debug_info
            .get_or_init(|| DebugInfo::load(&self.binary))
            .as_ref()
    }
}

fn frame_without_line(function: Arc<str>) -> SourceFrame {
    Function::global(function).at(None, None)
}

//! A module's function symbols: which one holds an address, and what to call it.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use object::elf;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::debug_files::mini_debug_info;
use crate::demangle::{self, base_symbol, demangle, fortran, is_mangled};
use crate::elf::{Elf, RawSymbol, Strings, SymbolSection};
use crate::folding::{Candidate, Foldable, Sharing};
use crate::range_map::RangeMap;
use crate::symbol_files::SymbolFiles;
use crate::{Binary, Error, SourceFrame};

/// Symbols of Intel's Fortran run time, which show that a module holds Fortran.
const INTEL_FORTRAN_MARKS: [&[u8]; 4] = [
    b"\0for_set_reentrancy",
    b"\0for_write_seq",
    b"\0for_alloc",
    b"\0for_stop_core",
];

#[derive(Clone, Copy)]
struct Symbol {
    /// Which of the string tables holds the name, and where.
    table: u8,
    name: u32,
    /// The source file that it is local to.
    file: Option<u32>,
    is_local: bool,
    is_weak: bool,
    is_indirect: bool,
}

/// What tells a source function from all others in its module.
#[derive(Clone)]
pub(crate) struct Function {
    pub name: Arc<str>,
    pub local_to: Option<Arc<str>>,
}

impl Function {
    pub fn global(name: Arc<str>) -> Function {
        Function {
            name,
            local_to: None,
        }
    }

    pub fn at(self, file: Option<Arc<str>>, line: Option<u32>) -> SourceFrame {
        SourceFrame {
            function: self.name,
            file,
            line,
            local_to: self.local_to,
        }
    }
}

#[derive(Default)]
pub(crate) struct SymbolTable {
    strings: Vec<Strings>,
    /// Why a name could not be read, until it is reported.
    pub failure: Cell<Option<Error>>,
    /// A symbol with no size has an empty range.
    symbols: RangeMap<Symbol>,
    code_sections: Vec<Range<u64>>,
    files: SymbolFiles,
    /// Of each symbol's name, with its file.
    hashes: OnceCell<FxHashSet<(u64, Option<u32>)>>,
    has_fortran_file: bool,
    has_intel_run_time: OnceCell<bool>,
    /// From a library's internal name for a function to the function's address.
    internal_names: OnceCell<FxHashMap<Box<[u8]>, u64>>,
    functions: RefCell<FxHashMap<u64, Function>>,
    foldable: Foldable,
    sharing: RefCell<FxHashMap<u64, Sharing>>,
}

impl SymbolTable {
    /// The fullest table there is: the binary's, its debug file's, or else the exported symbols
    /// together with any MiniDebugInfo.
    pub fn load(binary: &Binary) -> SymbolTable {
        let (mut table, mut symbols) = (SymbolTable::default(), Vec::new());
        let mut add = |file: &Elf, section: Result<Option<SymbolSection>, Error>| {
            let section = binary.problems.check(section).flatten();
            section
                .map(|section| table.add(file, &section, &mut symbols))
                .is_some()
        };
        let elf = &binary.elf;
        // A binary can keep a table from which only the local symbols were removed.
        let complete = binary
            .debug_file()
            .is_some_and(|file| add(file, file.full_symbols()))
            || add(elf, elf.full_symbols());
        if !complete {
            add(elf, elf.dynamic_symbols());
            if let Some(Some(mini)) = binary.problems.check(mini_debug_info(elf)) {
                add(&mini, mini.full_symbols());
            }
        }
        table.symbols = RangeMap::new(symbols);
        table.foldable = Foldable::of(elf);
        let code = elf.sections.iter().filter(|section| section.executable);
        table.code_sections = code.map(|section| section.addresses()).collect();
        table
    }

    fn add(
        &mut self,
        file: &Elf,
        section: &SymbolSection,
        symbols: &mut Vec<(Range<u64>, Symbol)>,
    ) {
        let table = self.strings.len() as u8;
        self.strings.push(section.strings.clone());
        let mut source_file = None;
        for symbol in section.iter() {
            if symbol.kind == elf::STT_FILE {
                let name = section.strings.get(symbol.name).unwrap_or_default();
                self.has_fortran_file |= is_fortran_file(&name);
                source_file = self.files.add(&name);
            } else if is_function(file, section, &symbol) {
                // The lowest bit of an ARM function's address selects the instruction set.
                let start = symbol.address & !u64::from(file.machine == elf::EM_ARM);
                let is_local = symbol.binding == elf::STB_LOCAL;
                let range = start..start.saturating_add(symbol.size);
                symbols.push((
                    range,
                    Symbol {
                        table,
                        name: symbol.name,
                        file: source_file.filter(|_| is_local && !symbol.is_hidden),
                        is_local,
                        is_weak: symbol.binding == elf::STB_WEAK,
                        is_indirect: symbol.kind == elf::STT_GNU_IFUNC,
                    },
                ));
            }
        }
    }

    /// The range of the innermost symbol whose size covers `address`.
    pub fn sized_function(&self, address: u64) -> Option<Range<u64>> {
        self.symbols
            .containing(address)
            .next()
            .map(|(range, _)| range.clone())
    }

    /// The range of the assembly symbol with no size that `address` follows. It reaches to the end
    /// of its unwind entry, or else to the next symbol, unwind entry or end of section.
    pub fn unsized_function(
        &self,
        address: u64,
        unwind_entries: &RangeMap<()>,
    ) -> Option<Range<u64>> {
        let entry = unwind_entries
            .containing(address)
            .next()
            .map(|(entry, ())| entry);
        let is_label = |start: u64| self.sized_function(start).is_none();
        let next_global =
            |after: u64| self.next_global(after, entry.map_or(after, |entry| entry.end));
        // Local labels inside an unwind entry are branch targets of the function that starts it.
        if let Some(entry) = entry
            && !self.symbols.starting_at(entry.start).is_empty()
            && is_label(entry.start)
            && let end = next_global(entry.start).unwrap_or(entry.end)
            && address < end
        {
            return Some(entry.start..end);
        }
        let start = self.symbols.before(address)?.0.start;
        let limits = [
            self.code_sections
                .iter()
                .find(|section| section.contains(&start))
                .map(|section| section.end),
            self.symbols.next_start(start),
            unwind_entries.next_start(start),
            unwind_entries
                .containing(start)
                .next()
                .map(|(entry, ())| entry.end),
        ];
        let end = limits.into_iter().flatten().min()?;
        (is_label(start) && address < end).then_some(start..end)
    }

    /// The first global symbol above `after` and below `end`.
    fn next_global(&self, after: u64, end: u64) -> Option<u64> {
        std::iter::successors(self.symbols.next_start(after), |&start| {
            self.symbols.next_start(start)
        })
        .take_while(|&start| start < end)
        .find(|&start| {
            self.symbols
                .starting_at(start)
                .iter()
                .any(|(_, symbol)| !symbol.is_local)
        })
    }

    /// The function that starts at `start`.
    pub fn function_at(&self, start: u64) -> Option<Function> {
        if let Some(function) = self.functions.borrow().get(&start) {
            return Some(function.clone());
        }
        let (symbol, _, name) = self.aliases(start).into_iter().next()?;
        let function = Function {
            name: self.readable(&name),
            local_to: (self.local_to(symbol, &String::from_utf8_lossy(&name))).map(Arc::from),
        };
        self.functions.borrow_mut().insert(start, function.clone());
        Some(function)
    }

    pub fn name_at(&self, start: u64) -> Option<Arc<str>> {
        Some(self.function_at(start)?.name)
    }

    /// The symbol at `start`, as the linker has it.
    pub fn symbol_at(&self, start: u64) -> Option<String> {
        Some(String::from_utf8_lossy(&self.best_alias(start)?).into())
    }

    fn local_to(&self, symbol: Symbol, name: &str) -> Option<String> {
        let base = base_symbol(name);
        if let Some(mark) = demangle::mark(base) {
            return Some(mark);
        }
        let (id, file) = symbol.file.map(|id| (id, self.files.name(id)))?;
        match (demangle::is_local(name), demangle::serial_number(name)) {
            (Some(is_local), _) => is_local.then(|| file.into()),
            (None, Some(serial)) => Some(format!("{file}#{serial}")),
            // A piece such as `f.cold` is local even if its function is not.
            (None, None) if base != name && self.has(base, None) && !self.has(base, Some(id)) => {
                None
            }
            (None, None) => Some(file.into()),
        }
    }

    /// Whether a function has just this symbol, and is local to `file` or else to none.
    fn has(&self, name: &str, file: Option<u32>) -> bool {
        let hash = |name: &[u8]| FxBuildHasher.hash_one(name.split(|&byte| byte == b'@').next());
        let hashes = self.hashes.get_or_init(|| {
            self.strings.iter().for_each(|strings| _ = strings.whole());
            let symbols = self.symbols.entries().iter();
            symbols
                .map(|&(_, symbol)| (hash(&self.raw_name(symbol)), symbol.file))
                .collect()
        });
        hashes.contains(&(hash(name.as_bytes()), file))
    }

    /// The one name of the function that a symbol or a DWARF name stands for.
    pub fn readable(&self, symbol: &[u8]) -> Arc<str> {
        let symbol = String::from_utf8_lossy(symbol);
        let base = base_symbol(&symbol);
        let public = self.public_alias(base.as_bytes());
        let public = public.as_deref().map(String::from_utf8_lossy);
        self.demangled(public.as_deref().map_or(base, base_symbol))
    }

    fn demangled(&self, base: &str) -> Arc<str> {
        let fortran = fortran::intel(base).filter(|_| self.has_fortran());
        fortran
            .unwrap_or_else(|| demangle(base.strip_prefix("__GI_").unwrap_or(base)))
            .into()
    }

    /// Whether the code at `start` is that of one function.
    pub fn sharing(&self, start: u64) -> Sharing {
        if self.symbols.starting_at(start).len() < 2 {
            return Sharing::OneFunction;
        }
        let candidate = |(symbol, size, name): (Symbol, u64, Cow<[u8]>)| {
            let text = String::from_utf8_lossy(&name).into_owned();
            Candidate {
                name: self.demangled(base_symbol(&text)),
                symbol: text,
                size,
                is_local: symbol.is_local,
                is_weak: symbol.is_weak,
                is_indirect: symbol.is_indirect,
            }
        };
        let mut known = self.sharing.borrow_mut();
        let sharing = known.entry(start).or_insert_with(|| {
            let candidates: Vec<_> = self.aliases(start).into_iter().map(candidate).collect();
            Sharing::of(&candidates, self.foldable)
        });
        sharing.clone()
    }

    pub fn is_folded(&self, start: u64) -> bool {
        matches!(self.sharing(start), Sharing::Functions(_))
    }

    fn best_alias(&self, start: u64) -> Option<Cow<'_, [u8]>> {
        let (_, _, name) = self.aliases(start).into_iter().next()?;
        Some(name)
    }

    /// The symbols at `start`, with their sizes and names. The name that callers write comes
    /// first: `malloc` before `__libc_malloc` before `__GI___libc_malloc`.
    fn aliases(&self, start: u64) -> Vec<(Symbol, u64, Cow<'_, [u8]>)> {
        let mut aliases: Vec<_> = (self.symbols.starting_at(start).iter())
            .map(|(range, symbol)| (*symbol, range.end - range.start, self.raw_name(*symbol)))
            .filter(|(_, _, name)| !name.is_empty())
            .collect();
        aliases.sort_by_cached_key(|(symbol, size, name)| {
            let plain = name.split(|&byte| byte == b'@').next().unwrap_or(name);
            let is_old_version = name.get(plain.len() + 1).is_some_and(|&byte| byte != b'@');
            let underscores = plain.iter().take_while(|&&byte| byte == b'_').count();
            let kind = (*size == 0, symbol.is_local, underscores, is_old_version);
            (kind, plain.len(), name.clone())
        });
        aliases
    }

    /// The best alias of an internal name, which DWARF and clones use. Other names stay as they
    /// are, since a linker also gives one address to unrelated functions with equal code.
    fn public_alias(&self, name: &[u8]) -> Option<Cow<'_, [u8]>> {
        // Such names are the C library's, whose table is small.
        if !is_internal(name) || self.strings.iter().any(Strings::is_large) {
            return None;
        }
        let addresses = self.internal_names.get_or_init(|| {
            let groups = self
                .symbols
                .entries()
                .chunk_by(|a, b| a.0.start == b.0.start);
            groups
                .filter(|aliases| aliases.len() > 1)
                .flatten()
                .map(|(range, symbol)| (self.raw_name(*symbol), range.start))
                .filter(|(name, _)| is_internal(name))
                .map(|(name, start)| (name.into(), start))
                .collect()
        });
        let start = *addresses.get(name)?;
        self.best_alias(start).filter(|_| !self.is_folded(start))
    }

    fn has_fortran(&self) -> bool {
        let mentions = |mark: &&[u8]| {
            self.strings.iter().any(|strings| {
                strings
                    .whole()
                    .windows(mark.len())
                    .any(|text| text == *mark)
            })
        };
        self.has_fortran_file
            || *self
                .has_intel_run_time
                .get_or_init(|| INTEL_FORTRAN_MARKS.iter().any(mentions))
    }

    fn raw_name(&self, symbol: Symbol) -> Cow<'_, [u8]> {
        let name = self.strings[usize::from(symbol.table)].get(symbol.name);
        name.map_err(|error| self.failure.set(Some(error)))
            .unwrap_or_default()
    }
}

fn is_internal(name: &[u8]) -> bool {
    name.starts_with(b"_") && !is_mangled(name)
}

fn is_function(file: &Elf, section: &SymbolSection, symbol: &RawSymbol) -> bool {
    let in_code = file
        .sections
        .get(usize::from(symbol.section))
        .map(|section| section.executable);
    match symbol.kind {
        _ if symbol.section == 0 => false,
        elf::STT_FUNC | elf::STT_GNU_IFUNC => in_code != Some(false),
        // Hand-written assembly often gives no type. `$x` and `$d` mark ARM's code and data, and
        // `.L` and `.annobin` labels are left by assemblers and plug-ins.
        elf::STT_NOTYPE => {
            in_code == Some(true)
                && section
                    .strings
                    .get(symbol.name)
                    .is_ok_and(|name| !matches!(name.first(), None | Some(b'$' | b'.')))
        }
        _ => false,
    }
}

fn is_fortran_file(name: &[u8]) -> bool {
    let extension = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    ["f", "for", "ftn", "f77", "f90", "f95", "f03", "f08"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known.as_bytes()))
}

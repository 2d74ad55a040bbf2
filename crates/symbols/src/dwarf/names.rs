//! The name of a function in DWARF, chosen to equal the name that its symbol gives.

use std::cell::RefCell;
use std::sync::Arc;

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::cpp_names::CppNames;
use super::die::Die;
use super::unit::{DieId, Language, Unit, Units};
use crate::demangle::{fortran, is_mangled};
use crate::symbol_table::{Function, SymbolTable};

/// Hosts nest two or three deep.
const MAX_HOSTS: usize = 16;

pub(super) type NameCache = RefCell<FxHashMap<DieId, Option<Function>>>;

/// Names the functions whose code is in `unit`.
pub(super) struct Namer<'a> {
    pub units: &'a Units,
    pub cache: &'a NameCache,
    pub symbols: &'a SymbolTable,
    pub unit: &'a Arc<Unit>,
}

impl Namer<'_> {
    /// A function with code of its own. Its symbol is as good a name as DWARF's, but for Fortran,
    /// nested functions, and where the function's own symbol is gone and only an alias is left.
    pub fn physical(&self, entry: UnitOffset, symbol: Option<Function>) -> Option<Function> {
        let function = self.cached(entry, || {
            let chain = Die::new(self.unit, entry)?.chain(self.units);
            let linked = chain.iter().find_map(Die::linkage_name);
            let wins = symbol.is_none()
                || linked.is_some_and(|name| is_mangled(name.as_bytes()))
                || match self.language(&chain) {
                    Language::Fortran => true,
                    Language::Plain => self.hosted(&chain).is_some(),
                    Language::Cpp | Language::Rust => false,
                };
            let name = wins.then(|| self.name(&chain)).flatten();
            Some(Function {
                name: name.or_else(|| Some(symbol.clone()?.name))?,
                local_to: self.local_to(&chain),
            })
        });
        function.or(symbol)
    }

    pub fn inlined(&self, entry: UnitOffset) -> Option<Function> {
        self.cached(entry, || {
            let chain = Die::new(self.unit, entry)?.chain(self.units);
            // All calls of one function share its abstract entry, and so the work of naming it.
            let origin = chain.get(1).map_or((self.unit.id, entry), Die::id);
            let known = self.cache.borrow().get(&origin).cloned().flatten();
            known.or_else(|| {
                let function = self.name(&chain).map(|name| Function {
                    name,
                    local_to: self.local_to(&chain),
                });
                self.cache.borrow_mut().insert(origin, function.clone());
                function
            })
        })
    }

    fn cached(
        &self,
        entry: UnitOffset,
        find: impl FnOnce() -> Option<Function>,
    ) -> Option<Function> {
        let id = (self.unit.id, entry);
        let known = self.cache.borrow().get(&id).cloned();
        known.unwrap_or_else(|| {
            let name = find();
            self.cache.borrow_mut().insert(id, name.clone());
            name
        })
    }

    pub fn name(&self, chain: &[Die]) -> Option<Arc<str>> {
        let plain = || chain.iter().find_map(Die::name);
        let linked = || chain.iter().find_map(Die::linkage_name);
        let readable = |name: String| self.symbols.readable(name.as_bytes());
        match self.language(chain) {
            Language::Fortran => linked()
                .and_then(|symbol| Some(fortran::procedure(&symbol)?.name.into()))
                .or_else(|| self.hosted(chain))
                .or_else(|| plain().map(readable)),
            Language::Plain => (linked().map(readable))
                .or_else(|| self.hosted(chain))
                .or_else(|| plain().map(readable)),
            Language::Rust => self.linked_name(chain).or_else(|| plain().map(Arc::from)),
            Language::Cpp => self.linked_name(chain).or_else(|| {
                CppNames::new(self.units, &|chain| self.linked_name(chain))
                    .function(chain)
                    .map(Arc::from)
            }),
        }
    }

    /// The name from the function's linkage name. gcc leaves that out for functions that other
    /// files cannot call; the symbol of an out-of-line copy then serves.
    fn linked_name(&self, chain: &[Die]) -> Option<Arc<str>> {
        if let Some(name) = chain.iter().find_map(Die::linkage_name) {
            return Some(self.symbols.readable(name.as_bytes()));
        }
        self.symbols.name_at(self.copy(chain)?)
    }

    /// The address of the function's out-of-line copy in this unit, unless others share it.
    pub fn copy(&self, chain: &[Die]) -> Option<u64> {
        let copies = self.unit.copies.get_or_init(|| {
            let functions = self.unit.functions(&self.units.context).all.iter();
            functions
                .filter_map(|function| Some((self.declaration(function.entry)?, function.address)))
                .collect()
        });
        let copy = *copies.get(&chain.last()?.id())?;
        (!self.symbols.is_folded(copy)).then_some(copy)
    }

    pub fn declaration(&self, entry: UnitOffset) -> Option<DieId> {
        Some(Die::new(self.unit, entry)?.chain(self.units).last()?.id())
    }

    /// `module::host::name`, for a function that is defined in a module or in another function.
    fn hosted(&self, chain: &[Die]) -> Option<Arc<str>> {
        let is_fortran = self.language(chain) == Language::Fortran;
        // What the compiler made up, such as an OpenMP region, is named after a symbol.
        let mut name = chain
            .iter()
            .find_map(Die::name)
            .filter(|name| !name.contains('.'))?;
        let (mut inner, length) = (chain.last()?.clone(), name.len());
        for _ in 0..MAX_HOSTS {
            let Some(host) = inner.scope(self.units).filter(|host| match host.tag() {
                gimli::DW_TAG_module => is_fortran,
                gimli::DW_TAG_subprogram => !inner.is_set(gimli::DW_AT_external),
                _ => false,
            }) else {
                break;
            };
            inner = host.chain(self.units).pop()?;
            // gfortran calls a submodule `module.submodule`.
            name = format!("{}::{name}", inner.name()?.split('.').next()?);
        }
        (name.len() > length).then(|| name.into())
    }

    /// After link-time optimisation only the unit of the declaration knows the language.
    pub fn language(&self, chain: &[Die]) -> Language {
        chain
            .iter()
            .rev()
            .find_map(|die| die.unit.language)
            .unwrap_or(Language::Plain)
    }
}

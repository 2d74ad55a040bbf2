//! The name of a function in DWARF, chosen to equal the name that its symbol gives.

use std::cell::RefCell;
use std::sync::Arc;

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::cpp_names::CppNames;
use super::die::Die;
use super::unit::{DieId, Language, Unit, Units};
use crate::demangle::is_mangled;
use crate::symbol_table::SymbolTable;

pub(super) type NameCache = RefCell<FxHashMap<DieId, Option<Arc<str>>>>;

/// Names the functions whose code is in `unit`.
pub(super) struct Namer<'a> {
    pub units: &'a Units,
    pub cache: &'a NameCache,
    pub symbols: &'a SymbolTable,
    pub unit: &'a Arc<Unit>,
}

impl Namer<'_> {
    /// The name of a function with code of its own. Its symbol is as good as DWARF, but for
    /// Fortran, and where the function's own symbol is gone and only an alias is left.
    pub fn physical(&self, entry: UnitOffset, symbol: Option<Arc<str>>) -> Option<Arc<str>> {
        let has_symbol = symbol.is_some();
        let name = self.cached(entry, || {
            let chain = Die::new(self.unit, entry)?.chain(self.units);
            let is_mangled = || {
                chain
                    .iter()
                    .find_map(Die::linkage_name)
                    .is_some_and(|name| is_mangled(name.as_bytes()))
            };
            let wins = !has_symbol || self.language(&chain) == Language::Fortran || is_mangled();
            wins.then(|| self.name(&chain))?
        });
        name.or(symbol)
    }

    pub fn inlined(&self, entry: UnitOffset) -> Option<Arc<str>> {
        self.cached(entry, || {
            let chain = Die::new(self.unit, entry)?.chain(self.units);
            // All calls of one function share its abstract entry, and so the work of naming it.
            let origin = chain.get(1).map_or((self.unit.id, entry), Die::id);
            let known = self.cache.borrow().get(&origin).cloned().flatten();
            known.or_else(|| {
                let name = self.name(&chain);
                self.cache.borrow_mut().insert(origin, name.clone());
                name
            })
        })
    }

    fn cached(
        &self,
        entry: UnitOffset,
        find: impl FnOnce() -> Option<Arc<str>>,
    ) -> Option<Arc<str>> {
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
        let readable = |name: String| self.symbols.readable(name.as_bytes());
        match self.language(chain) {
            Language::Fortran => self.fortran(plain()?, chain.last()?),
            Language::Plain => chain
                .iter()
                .find_map(Die::linkage_name)
                .or_else(plain)
                .map(readable),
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
        let copies = self.unit.copies.get_or_init(|| {
            let functions = self.unit.functions(&self.units.context).all.iter();
            let declaration =
                |entry| Some(Die::new(self.unit, entry)?.chain(self.units).last()?.id());
            functions
                .filter_map(|function| Some((declaration(function.entry)?, function.address)))
                .collect()
        });
        let copy = *copies.get(&chain.last()?.id())?;
        self.symbols
            .name_at(copy)
            .filter(|_| !self.symbols.is_folded(copy))
    }

    fn fortran(&self, name: String, declaration: &Die) -> Option<Arc<str>> {
        let module = declaration
            .scope(self.units)
            .filter(|scope| scope.tag() == gimli::DW_TAG_module);
        match module.and_then(|module| module.name()) {
            // What the compiler made up, such as an OpenMP region, is named after a symbol.
            Some(module) if !name.contains('.') => Some(format!("{module}::{name}").into()),
            _ => Some(self.symbols.readable(name.as_bytes())),
        }
    }

    /// After link-time optimisation only the unit of the declaration knows the language.
    fn language(&self, chain: &[Die]) -> Language {
        chain
            .iter()
            .rev()
            .find_map(|die| die.unit.language)
            .unwrap_or(Language::Plain)
    }
}

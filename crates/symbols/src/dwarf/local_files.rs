//! The file that a function is local to, which tells it from others of its name.
//!
//! It is the file of the definition and not that of the unit, so that a header's static function
//! stays one function, however many units include it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::die::Die;
use super::names::Namer;
use super::unit::{DieId, Language};
use crate::demangle::{self, base_symbol};

const MAX_SCOPES: usize = 16;

/// The file and the first line of each function's own code, by its declaration.
pub(super) type FirstLines = FxHashMap<DieId, (Arc<str>, u32)>;

impl Namer<'_> {
    /// `chain` leads from the function's code to its declaration.
    pub fn local_to(&self, chain: &[Die]) -> Option<Arc<str>> {
        let (language, declaration) = (self.language(chain), chain.last()?);
        let (linked, name) = (
            chain.iter().find_map(Die::linkage_name),
            chain.iter().find_map(Die::name),
        );
        let mark = (linked.as_ref().or(name.as_ref()))
            .and_then(|symbol| demangle::mark(base_symbol(symbol)));
        let is_global = |symbol: &str| demangle::is_local(symbol) == Some(false);
        if mark.is_some()
            || language == Language::Rust
            || chain.iter().any(|die| die.is_set(gimli::DW_AT_external))
            || linked.as_deref().is_some_and(is_global)
        {
            return mark.map(Arc::from);
        }
        // Without types, the C++ functions of one file can have one name.
        let is_bare =
            language == Language::Cpp && !self.unit.functions(&self.units.context).has_types;
        if let Some(file) = chain.iter().find_map(Die::declared_file) {
            let line = chain
                .iter()
                .find_map(|die| die.number(gimli::DW_AT_decl_line));
            return Some(place(&file, line.filter(|_| is_bare)));
        }
        // What the compiler made up has no file, and nothing has in clang's line tables.
        let symbol = self
            .copy(chain)
            .and_then(|copy| self.symbols.symbol_at(copy));
        if symbol.as_deref().is_some_and(is_global) {
            return None;
        }
        let scopes =
            std::iter::successors(declaration.scope(self.units), |die| die.scope(self.units));
        if let Some(file) = scopes
            .take(MAX_SCOPES)
            .find_map(|scope| scope.declared_file())
        {
            return Some(place(&file, None));
        }
        let (file, line) = self.first_lines().get(&declaration.id())?;
        let is_call_operator = name.is_some_and(|name| name.starts_with("operator()"));
        Some(place(file, is_call_operator.then_some((*line).into())))
    }

    fn first_lines(&self) -> &FirstLines {
        self.unit.first_lines.get_or_init(|| {
            let context = &self.units.context;
            let (lines, functions) = (self.unit.lines(context), self.unit.functions(context));
            let (mut first_lines, mut declarations) = (FirstLines::default(), FxHashMap::default());
            let mut note = |entry, (file, line): (Option<Arc<str>>, Option<u32>)| {
                let declaration = *declarations
                    .entry(entry)
                    .or_insert_with(|| self.declaration(entry));
                if let (Some(declaration), Some(file), Some(line)) = (declaration, file, line) {
                    let first = first_lines
                        .entry(declaration)
                        .or_insert((file.clone(), line));
                    first.1 = if first.0 == file {
                        first.1.min(line)
                    } else {
                        first.1
                    };
                }
            };
            for address in lines.addresses() {
                let Some(function) = functions.at(address) else {
                    continue;
                };
                let mut place = lines.place(address);
                for call in function
                    .inlined_calls(self.unit.entries(), context)
                    .at(address)
                {
                    note(
                        call.entry,
                        std::mem::replace(&mut place, (lines.file(call.file), call.line)),
                    );
                }
                note(function.entry, place);
            }
            first_lines
        })
    }
}

/// Units reach one header by different ways, such as `a/../include/x.h`.
fn place(path: &str, line: Option<u64>) -> Arc<str> {
    let mut components = Vec::new();
    for (index, component) in path.split('/').enumerate() {
        match component {
            "." => {}
            "" if index > 0 => {}
            ".." if components
                .last()
                .is_some_and(|last| !matches!(*last, ".." | "")) =>
            {
                _ = components.pop()
            }
            _ => components.push(component),
        }
    }
    let line = line.map(|line| format!(":{line}"));
    (components.join("/") + &line.unwrap_or_default()).into()
}

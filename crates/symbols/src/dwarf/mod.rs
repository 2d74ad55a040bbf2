//! Lines and inline chains from DWARF.
//!
//! Only the compilation units that hold a sampled address are read, so the cost follows the
//! profile and not the size of the debug information.

mod call_sites;
mod context;
mod cpp_names;
mod die;
mod file;
mod functions;
mod layout;
mod lines;
mod local_files;
mod names;
mod pieces;
mod pointers;
mod scopes;
mod split;
mod unit;
mod variables;

use std::cell::OnceCell;
use std::sync::Arc;

use crate::range_map::RangeMap;
use crate::symbol_table::{Function, SymbolTable};
use crate::{Binary, SourceFrame};
use context::{Context, Origin};
pub(crate) use layout::Layout;
use names::{NameCache, Namer};
pub(crate) use pointers::Pointers;
pub use pointers::ThroughPointer;
use unit::{Unit, Units};
pub(crate) use variables::VariableTypes;

/// Stands in for a function whose name is lost, between frames that have theirs.
const UNNAMED: &str = "[unknown]";

pub(crate) struct DebugInfo {
    units: Units,
    /// The offsets of units by address, from `.debug_aranges`.
    listed: RangeMap<u64>,
    /// The same for units that `.debug_aranges` leaves out, which takes a pass over them all.
    unlisted: OnceCell<RangeMap<u64>>,
    names: NameCache,
}

impl DebugInfo {
    pub fn load(binary: &Arc<Binary>) -> Option<DebugInfo> {
        let context = Context::load(binary)?;
        Some(DebugInfo {
            listed: context.main.listed_ranges(context.code_start),
            units: Units::new(context),
            unlisted: OnceCell::new(),
            names: NameCache::default(),
        })
    }

    /// The frames at `address`, innermost first. `symbol` names the physical function.
    pub fn frames(
        &self,
        address: u64,
        symbol: Option<Function>,
        symbols: &SymbolTable,
    ) -> Vec<SourceFrame> {
        let context = &self.units.context;
        let mut place = (None, None);
        let mut frames = Vec::new();
        let mut physical = symbol;
        if let Some(unit) = self.unit_holding(address) {
            let lines = unit.lines(context);
            place = lines.place(address);
            if let Some(function) = unit.functions(context).at(address) {
                let namer = self.namer(&unit, symbols);
                for call in function.inlined_calls(unit.entries(), context).at(address) {
                    let (file, line) =
                        std::mem::replace(&mut place, (lines.file(call.file), call.line));
                    frames.push((namer.inlined(call.entry), file, line));
                }
                physical = namer.physical(function.entry, physical);
            }
        }
        frames.push((physical, place.0, place.1));
        if frames.iter().all(|(name, ..)| name.is_none()) {
            return Vec::new();
        }
        let frame = |(function, file, line): (Option<Function>, _, _)| {
            (function.unwrap_or_else(|| Function::global(UNNAMED.into()))).at(file, line)
        };
        frames.into_iter().map(frame).collect()
    }

    /// The function that the call around `address` names, if the compiler recorded that.
    pub fn callee(&self, address: u64, symbols: &SymbolTable) -> Option<Arc<str>> {
        let unit = self.unit_holding(address)?;
        let callee = call_sites::callee(&self.units, &unit, address)?;
        self.namer(&unit, symbols).name(&callee.chain(&self.units))
    }

    fn unit_holding(&self, address: u64) -> Option<Arc<Unit>> {
        let context = &self.units.context;
        let find = |ranges: &RangeMap<u64>| {
            // A unit may claim the padding and foreign code between its own functions.
            let mut units = ranges
                .containing(address)
                .filter_map(|&(_, offset)| self.units.get((Origin::Main, offset)));
            let first = units.next()?;
            let holds = |unit: &Arc<Unit>| unit.lines(context).covers(address);
            Some(if holds(&first) {
                first
            } else {
                units.find(holds).unwrap_or(first)
            })
        };
        let unlisted = || {
            context
                .main
                .unlisted_ranges(&self.listed, context.code_start, &context.binary.problems)
        };
        find(&self.listed).or_else(|| find(self.unlisted.get_or_init(unlisted)))
    }

    fn namer<'a>(&'a self, unit: &'a Arc<Unit>, symbols: &'a SymbolTable) -> Namer<'a> {
        Namer {
            units: &self.units,
            cache: &self.names,
            symbols,
            unit,
        }
    }
}

//! All the lines of one function, and all the calls that are inlined into it.

use std::ops::Range;
use std::sync::Arc;

use gimli::{DwAt, UnitOffset};

use super::die::Die;
use super::{DebugInfo, UNNAMED};
use crate::symbol_table::{Function, SymbolTable};
use crate::{LineRow, Scope};

/// gcc's and clang's, for the place of an inlined call.
const DW_AT_GNU_DISCRIMINATOR: DwAt = DwAt(0x2136);

impl DebugInfo {
    /// A function lies within one unit. A row also begins wherever an inlined call does, or ends.
    pub fn lines(&self, range: Range<u64>) -> Vec<LineRow> {
        let context = &self.units.context;
        let Some(unit) = self.unit_holding(range.start) else {
            return Vec::new();
        };
        let rows = unit.lines(context).rows(range.clone());
        let Some(function) = unit.functions(context).at(range.start) else {
            return rows;
        };
        let inlined = (function.inlined_calls(unit.entries(), context).by_address).entries();
        let edges = inlined.iter().flat_map(|(own, _)| [own.start, own.end]);
        let starts = rows.iter().map(|row| row.address);
        let mut starts = Vec::from_iter(starts.chain(edges.filter(|edge| range.contains(edge))));
        starts.sort_unstable();
        starts.dedup();
        let row_from = |address: u64| {
            let row = rows[..rows.partition_point(|row| row.address <= address)].last()?;
            Some(LineRow {
                address,
                ..row.clone()
            })
        };
        let mut split = Vec::from_iter(starts.into_iter().filter_map(row_from));
        for (own, call) in inlined {
            let first = split.partition_point(|row| row.address < own.start);
            for row in (split[first..].iter_mut()).take_while(|row| row.address < own.end) {
                row.scope = row.scope.max(*call as u32 + 1);
            }
        }
        split
    }

    /// The function that holds `address`, and then its inlined calls, each after its caller.
    pub fn scopes(&self, address: u64, symbols: &SymbolTable) -> Option<Vec<Scope>> {
        let (context, unit) = (&self.units.context, self.unit_holding(address)?);
        let (function, namer) = (
            unit.functions(context).at(address)?,
            self.namer(&unit, symbols),
        );
        let scope = |entry: UnitOffset, named: Option<Function>, call| {
            let chain = Die::new(&unit, entry).map_or(Vec::new(), |die| die.chain(&self.units));
            let symbol = (chain.iter().find_map(Die::linkage_name))
                .or_else(|| chain.iter().find_map(Die::name));
            let first_line = chain
                .iter()
                .find_map(|die| die.number(gimli::DW_AT_decl_line));
            Scope {
                function: named.map_or_else(|| UNNAMED.into(), |named| named.name),
                symbol: symbol.map_or_else(Arc::default, Arc::from),
                first_line: first_line
                    .and_then(|line| line.try_into().ok())
                    .unwrap_or(0),
                call,
            }
        };
        let mut scopes = vec![scope(
            function.entry,
            namer.physical(function.entry, symbols.function_at(address)),
            None,
        )];
        for call in &function.inlined_calls(unit.entries(), context).calls {
            let discriminator =
                Die::new(&unit, call.entry).and_then(|die| die.number(DW_AT_GNU_DISCRIMINATOR));
            let place = LineRow {
                address: 0,
                file: unit.lines(context).file(call.file).unwrap_or_default(),
                line: call.line.unwrap_or(0),
                discriminator: discriminator.and_then(|it| it.try_into().ok()).unwrap_or(0),
                scope: call.caller.map_or(0, |caller| caller as u32 + 1),
            };
            scopes.push(scope(call.entry, namer.inlined(call.entry), Some(place)));
        }
        Some(scopes)
    }
}

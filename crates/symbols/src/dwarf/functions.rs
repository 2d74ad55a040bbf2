//! A unit's functions by address, the scopes around them and the calls inlined into them.

use std::sync::OnceLock;

use gimli::UnitOffset;

use super::context::Context;
use super::file::Reader;
use crate::range_map::RangeMap;

#[derive(Default)]
pub(super) struct Functions {
    pub all: Vec<Function>,
    by_address: RangeMap<usize>,
    /// Each function, type and namespace that lies within another, with that other, by offset.
    scopes: Vec<(UnitOffset, UnitOffset)>,
    /// False at the lowest debug levels, which describe no types or parameters.
    pub has_types: bool,
}

pub(super) struct Function {
    pub entry: UnitOffset,
    pub address: u64,
    calls: OnceLock<InlinedCalls>,
    /// The return address and the entry of each call that was not inlined.
    pub call_sites: OnceLock<Vec<(u64, UnitOffset)>>,
}

#[derive(Default)]
pub(super) struct InlinedCalls {
    /// A caller comes before the calls inlined into it.
    pub calls: Vec<InlinedCall>,
    pub by_address: RangeMap<usize>,
}

pub(super) struct InlinedCall {
    pub entry: UnitOffset,
    pub file: Option<u64>,
    pub line: Option<u32>,
    pub caller: Option<usize>,
}

impl Functions {
    /// Keeps the functions before any damage.
    pub fn parse(unit: gimli::UnitRef<Reader>, context: &Context) -> Functions {
        let mut functions = Functions::default();
        let mut ranges = Vec::new();
        let mut open_scopes: Vec<(isize, UnitOffset)> = Vec::new();
        let outcome = walk(unit, None, |depth, offset, abbreviation| {
            while open_scopes.pop_if(|(open, _)| *open >= depth).is_some() {}
            let tag = abbreviation.tag();
            functions.has_types |= matches!(
                tag,
                gimli::DW_TAG_base_type | gimli::DW_TAG_formal_parameter
            );
            if is_scope(tag) {
                functions
                    .scopes
                    .extend(open_scopes.last().map(|&(_, scope)| (offset, scope)));
                open_scopes.push((depth, offset));
            }
            let has_code = |attribute: &gimli::AttributeSpecification| {
                matches!(attribute.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)
            };
            if tag == gimli::DW_TAG_subprogram && abbreviation.attributes().iter().any(has_code) {
                let code = context.code_ranges(unit, &unit.entry(offset)?)?;
                if let Some(address) = code.first().map(|range| range.start) {
                    ranges.extend(code.into_iter().map(|range| (range, functions.all.len())));
                    functions.all.push(Function {
                        entry: offset,
                        address,
                        calls: OnceLock::new(),
                        call_sites: OnceLock::new(),
                    });
                }
            }
            Ok(())
        });
        context.check(outcome);
        Functions {
            by_address: RangeMap::new(ranges),
            ..functions
        }
    }

    pub fn at(&self, address: u64) -> Option<&Function> {
        self.by_address
            .containing(address)
            .next()
            .map(|&(_, index)| &self.all[index])
    }

    pub fn scope_of(&self, entry: UnitOffset) -> Option<UnitOffset> {
        let index = self
            .scopes
            .binary_search_by_key(&entry, |&(member, _)| member)
            .ok()?;
        Some(self.scopes[index].1)
    }

    /// The functions, types and namespaces directly within `scope`.
    pub fn members(&self, scope: UnitOffset) -> impl Iterator<Item = UnitOffset> {
        let first = self.scopes.partition_point(|&(member, _)| member <= scope);
        let within = self.scopes[first..]
            .iter()
            .take_while(move |&&(_, outer)| outer >= scope);
        within
            .filter(move |&&(_, outer)| outer == scope)
            .map(|&(member, _)| member)
    }
}

impl Function {
    pub fn inlined_calls(&self, unit: gimli::UnitRef<Reader>, context: &Context) -> &InlinedCalls {
        self.calls
            .get_or_init(|| InlinedCalls::parse(unit, self.entry, context))
    }
}

impl InlinedCalls {
    fn parse(
        unit: gimli::UnitRef<Reader>,
        function: UnitOffset,
        context: &Context,
    ) -> InlinedCalls {
        let (mut calls, mut ranges) = (Vec::new(), Vec::new());
        let mut open_calls: Vec<(isize, usize)> = Vec::new();
        // A nested function has its own code and its own inlined calls.
        let mut nested_function = None;
        let outcome = walk(unit, Some(function), |depth, offset, abbreviation| {
            while open_calls.pop_if(|(open, _)| *open >= depth).is_some() {}
            nested_function.take_if(|nested| *nested >= depth);
            match abbreviation.tag() {
                _ if depth == 0 || nested_function.is_some() => {}
                gimli::DW_TAG_subprogram => nested_function = Some(depth),
                gimli::DW_TAG_inlined_subroutine => {
                    let entry = unit.entry(offset)?;
                    let number = |name| entry.attr(name).and_then(gimli::Attribute::udata_value);
                    let line =
                        number(gimli::DW_AT_call_line).and_then(|line| u32::try_from(line).ok());
                    let caller = open_calls.last().map(|&(_, caller)| caller);
                    let code = context.code_ranges(unit, &entry)?;
                    ranges.extend(code.into_iter().map(|range| (range, calls.len())));
                    open_calls.push((depth, calls.len()));
                    let file = number(gimli::DW_AT_call_file);
                    calls.push(InlinedCall {
                        entry: offset,
                        file,
                        line: line.filter(|&line| line != 0),
                        caller,
                    });
                }
                _ => {}
            }
            Ok(())
        });
        context.check(outcome);
        InlinedCalls {
            calls,
            by_address: RangeMap::new(ranges),
        }
    }

    /// The calls that lead to `address`, innermost first.
    pub fn at(&self, address: u64) -> impl Iterator<Item = &InlinedCall> {
        let innermost = self
            .by_address
            .containing(address)
            .map(|&(_, index)| index)
            .max();
        std::iter::successors(innermost, |&index| self.calls[index].caller)
            .map(|index| &self.calls[index])
    }
}

fn is_scope(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_subprogram
            | gimli::DW_TAG_namespace
            | gimli::DW_TAG_module
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
            | gimli::DW_TAG_typedef
    )
}

/// Visits `root`, or the unit's own entry, and all below it, with depths counted from it.
pub(super) fn walk(
    unit: gimli::UnitRef<Reader>,
    root: Option<UnitOffset>,
    mut visit: impl FnMut(isize, UnitOffset, &gimli::Abbreviation) -> gimli::Result<()>,
) -> gimli::Result<()> {
    let mut entries = unit.entries_raw(root)?;
    while !entries.is_empty() {
        let (depth, offset) = (entries.next_depth(), entries.next_offset());
        if let Some(abbreviation) = entries.read_abbreviation()? {
            visit(depth, offset, abbreviation)?;
            entries.skip_attributes(abbreviation.attributes())?;
        }
        if entries.next_depth() <= 0 {
            break;
        }
    }
    Ok(())
}

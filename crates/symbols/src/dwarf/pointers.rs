//! Finds the field that an access through a register touched, from the variable that is in it.

use std::ops::Range;
use std::sync::Arc;

use gimli::constants::*;
use gimli::{AttributeValue, LocationLists, Operation, UnitOffset};
use rustc_hash::FxHashMap;

use super::DebugInfo;
use super::die::Die;
use super::file::Reader;
use super::functions::walk;
use super::layout::{Layout, pointee};
use super::unit::{DieId, Unit};
use crate::range_map::RangeMap;

/// In one function.
const MAX_PLACES: usize = 1 << 18;

/// Where a variable is in a register: that register's number, and the variable.
type Places = RangeMap<(u16, UnitOffset)>;

/// An access by an instruction, relative to the value of one of its registers.
#[derive(Debug, Clone, Copy)]
pub struct ThroughPointer {
    pub instruction: u64,
    pub register: u16,
    /// The instruction's constant; and that with its index.
    pub displacement: u64,
    pub offset: u64,
    pub size: u64,
}

pub(crate) struct Pointers {
    lists: LocationLists<Reader>,
    /// By function.
    places: FxHashMap<DieId, Places>,
    /// By variable: the type that it points to.
    types: FxHashMap<DieId, Option<DieId>>,
    layouts: FxHashMap<DieId, Option<(String, Layout)>>,
}

impl Pointers {
    pub fn new(info: &DebugInfo) -> Self {
        let context = &info.units.context;
        let elf = context.binary.debug_file().unwrap_or(&context.binary.elf);
        let read = |name| {
            let bytes = context.binary.problems.check(elf.read_named(name));
            Reader::new(bytes.unwrap_or_default(), elf.byte_order())
        };
        Self {
            lists: LocationLists::new(read(".debug_loc").into(), read(".debug_loclists").into()),
            places: FxHashMap::default(),
            types: FxHashMap::default(),
            layouts: FxHashMap::default(),
        }
    }

    /// As `Type.member`. Of several variables, that of the largest type knows most.
    pub fn field(&mut self, info: &DebugInfo, access: &ThroughPointer) -> Option<String> {
        let (units, unit) = (&info.units, info.unit_holding(access.instruction)?);
        let function = unit.functions(&units.context).at(access.instruction)?.entry;
        let places = (self.places.entry((unit.id, function)))
            .or_insert_with(|| places(&unit, function, &self.lists));
        let mut best = None;
        for &(_, (register, variable)) in places.containing(access.instruction) {
            if register != access.register {
                continue;
            }
            let target = *self.types.entry((unit.id, variable)).or_insert_with(|| {
                let (name, target) = pointee(Die::new(&unit, variable)?, units)?;
                let layout = || Some((name, Layout::of_type(&target, units)?));
                self.layouts.entry(target.id()).or_insert_with(layout);
                Some(target.id())
            });
            let known = target.and_then(|target| self.layouts.get(&target)?.as_ref());
            best = best.max(known.and_then(|(name, layout)| {
                Some((layout.size, format!("{name}.{}", field(layout, access)?)))
            }));
        }
        best.map(|(_, name)| name)
    }
}

/// Past its end there may be more of the type, or anything else. An index of whole elements tells.
fn field(layout: &Layout, access: &ThroughPointer) -> Option<String> {
    let start = access.offset.checked_rem(layout.size)?;
    (start == access.offset || start == access.displacement).then_some(())?;
    layout.field(start..start.checked_add(access.size)?)
}

/// Keeps what comes before any damage, which is reported where code is named.
fn places(unit: &Arc<Unit>, function: UnitOffset, lists: &LocationLists<Reader>) -> Places {
    let (entries, mut found) = (unit.entries(), Vec::new());
    let mut scopes: Vec<(isize, Vec<Range<u64>>)> = Vec::new();
    let _ = walk(entries, Some(function), |depth, offset, abbreviation| {
        while scopes.pop_if(|(open, _)| *open >= depth).is_some() {}
        #[expect(non_upper_case_globals, reason = "DWARF's own names")]
        match abbreviation.tag() {
            DW_TAG_subprogram | DW_TAG_inlined_subroutine | DW_TAG_lexical_block => {
                let ranges = entries.die_ranges(&entries.entry(offset)?)?;
                scopes.push((depth, super::file::code_ranges(ranges, 0)?));
            }
            DW_TAG_variable | DW_TAG_formal_parameter => {
                let scope = scopes.last().map_or(&[][..], |(_, ranges)| ranges);
                let mut add = |range, expression: &gimli::Expression<Reader>| {
                    let register = sole_register(expression, entries.encoding());
                    found.extend(register.map(|register| (range, (register, offset))));
                    found.len() < MAX_PLACES
                };
                let list = match entries.entry(offset)?.attr_value(DW_AT_location) {
                    Some(AttributeValue::Exprloc(own)) => {
                        return match scope.iter().all(|range| add(range.clone(), &own)) {
                            true => Ok(()),
                            false => Err(gimli::Error::TooManyIterations),
                        };
                    }
                    // Its lists are in its own file.
                    _ if unit.split.is_some() => return Ok(()),
                    Some(AttributeValue::LocationListsRef(list)) => list,
                    Some(AttributeValue::DebugLocListsIndex(index)) => {
                        lists.get_offset(entries.encoding(), entries.loclists_base, index)?
                    }
                    _ => return Ok(()),
                };
                let (encoding, addresses) = (entries.encoding(), &entries.dwarf.debug_addr);
                let mut all = lists.locations(
                    list,
                    encoding,
                    entries.low_pc,
                    addresses,
                    entries.addr_base,
                )?;
                while let Some(own) = all.next()? {
                    if !add(own.range.begin..own.range.end, &own.data) {
                        return Err(gimli::Error::TooManyIterations);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    });
    RangeMap::new(found)
}

fn sole_register(expression: &gimli::Expression<Reader>, encoding: gimli::Encoding) -> Option<u16> {
    let mut operations = expression.clone().operations(encoding);
    let Operation::Register { register } = operations.next().ok()?? else {
        return None;
    };
    operations.next().ok()?.is_none().then_some(register.0)
}

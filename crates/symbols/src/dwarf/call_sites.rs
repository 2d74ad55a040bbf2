//! The functions that a function's calls name in the source.

use std::sync::Arc;

use gimli::UnitOffset;

use super::die::Die;
use super::functions::walk;
use super::unit::{Unit, Units};

pub(super) fn callee(units: &Units, unit: &Arc<Unit>, address: u64) -> Option<Die> {
    let function = unit.functions(&units.context).at(address)?;
    let calls = (function.call_sites).get_or_init(|| call_sites(unit, function.entry));
    let (_, entry) = (calls.iter()).find(|call| call.0 == address.wrapping_add(1))?;
    let call = Die::new(unit, *entry)?;
    (call.follow(gimli::DW_AT_call_origin, units))
        .or_else(|| call.follow(gimli::DW_AT_abstract_origin, units))
}

/// Each call's return address and entry, as DWARF 5 and GNU's extension before it record them.
fn call_sites(unit: &Unit, function: UnitOffset) -> Vec<(u64, UnitOffset)> {
    let mut calls = Vec::new();
    // Damage is reported by the pass over the whole unit.
    let _ = walk(unit.entries(), Some(function), |_, offset, abbreviation| {
        let attribute = match abbreviation.tag() {
            gimli::DW_TAG_call_site => gimli::DW_AT_call_return_pc,
            gimli::DW_TAG_GNU_call_site => gimli::DW_AT_low_pc,
            _ => return Ok(()),
        };
        if let Some(value) = unit.entries().entry(offset)?.attr_value(attribute) {
            calls.extend(unit.entries().attr_address(value)?.map(|pc| (pc, offset)));
        }
        Ok(())
    });
    calls
}

//! One debugging information entry, and the way from it to others, across units and files.

use std::sync::Arc;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::functions::walk;
use super::unit::{Origin, Unit, UnitId};
use super::{DebugInfo, Reader};

/// Real chains from a function's code to its declaration have up to four entries.
const MAX_CHAIN: usize = 16;

pub(super) type DieId = (UnitId, UnitOffset);

#[derive(Clone)]
pub(super) struct Die {
    pub unit: Arc<Unit>,
    entry: gimli::DebuggingInformationEntry<Reader>,
}

impl Die {
    pub fn new(unit: &Arc<Unit>, offset: UnitOffset) -> Option<Die> {
        Some(Die {
            entry: unit.entries().entry(offset).ok()?,
            unit: Arc::clone(unit),
        })
    }

    pub fn id(&self) -> DieId {
        (self.unit.id, self.entry.offset())
    }

    pub fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub fn has(&self, attribute: DwAt) -> bool {
        self.entry.attr(attribute).is_some()
    }

    pub fn number(&self, attribute: DwAt) -> Option<u64> {
        self.entry.attr(attribute)?.udata_value()
    }

    pub fn text(&self, attribute: DwAt) -> Option<String> {
        let text = self
            .unit
            .entries()
            .attr_string(self.entry.attr_value(attribute)?)
            .ok()?;
        Some(String::from_utf8_lossy(text.bytes()).into_owned()).filter(|text| !text.is_empty())
    }

    pub fn name(&self) -> Option<String> {
        self.text(gimli::DW_AT_name)
    }

    pub fn linkage_name(&self) -> Option<String> {
        self.text(gimli::DW_AT_linkage_name)
            .or_else(|| self.text(gimli::DW_AT_MIPS_linkage_name))
    }

    /// The entry that `attribute` refers to.
    pub fn follow(&self, attribute: DwAt, debug_info: &DebugInfo) -> Option<Die> {
        match self.entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => Die::new(&self.unit, offset),
            AttributeValue::DebugInfoRef(offset) => match &self.unit.split {
                Some(split) => Die::new(&self.unit, offset.to_unit_offset(&split.unit.header)?),
                None => debug_info.entry_at(self.unit.id.0, offset.0 as u64),
            },
            AttributeValue::DebugInfoRefSup(offset) => {
                debug_info.entry_at(Origin::Shared, offset.0 as u64)
            }
            _ => None,
        }
    }

    /// This entry and those that it completes, ending with the declaration.
    pub fn chain(self, debug_info: &DebugInfo) -> Vec<Die> {
        let next = |die: &Die| {
            die.follow(gimli::DW_AT_abstract_origin, debug_info)
                .or_else(|| die.follow(gimli::DW_AT_specification, debug_info))
        };
        std::iter::successors(Some(self), next)
            .take(MAX_CHAIN)
            .collect()
    }

    /// The function, type, namespace or module around this entry.
    pub fn scope(&self, debug_info: &DebugInfo) -> Option<Die> {
        Die::new(
            &self.unit,
            self.unit
                .functions(debug_info)
                .scope_of(self.entry.offset())?,
        )
    }

    pub fn children(&self) -> Vec<Die> {
        let mut children = Vec::new();
        // Damage is reported by the pass over the whole unit.
        let _ = walk(&self.unit, Some(self.entry.offset()), |depth, offset, _| {
            if depth == 1 {
                children.extend(Die::new(&self.unit, offset));
            }
            Ok(())
        });
        children
    }
}

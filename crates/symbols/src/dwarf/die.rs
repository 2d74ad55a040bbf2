//! One debugging information entry, and the way from it to others, across units and files.

use std::sync::Arc;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::context::Origin;
use super::file::Reader;
use super::functions::walk;
use super::unit::{DieId, Unit, Units};

/// Real chains from a function's code to its declaration have up to four entries.
const MAX_CHAIN: usize = 16;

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

    /// The entry at an offset from the start of a file's `.debug_info`.
    fn at(units: &Units, origin: Origin, offset: u64) -> Option<Die> {
        let (file, binary) = (units.context.file(origin)?, &units.context.binary);
        let start = file.unit_start_before(offset, &binary.problems)?;
        Die::new(
            &units.get((origin, start))?,
            UnitOffset((offset - start) as usize),
        )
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

    pub fn is_set(&self, flag: DwAt) -> bool {
        matches!(
            self.entry.attr_value(flag),
            Some(AttributeValue::Flag(true))
        )
    }

    pub fn declared_file(&self) -> Option<String> {
        self.unit.file(self.number(gimli::DW_AT_decl_file)?)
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
    pub fn follow(&self, attribute: DwAt, units: &Units) -> Option<Die> {
        match self.entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => Die::new(&self.unit, offset),
            AttributeValue::DebugInfoRef(offset) => match &self.unit.split {
                Some(split) => Die::new(&self.unit, offset.to_unit_offset(&split.unit.header)?),
                None => Die::at(units, self.unit.id.0, offset.0 as u64),
            },
            AttributeValue::DebugInfoRefSup(offset) => {
                Die::at(units, Origin::Shared, offset.0 as u64)
            }
            _ => None,
        }
    }

    /// This entry and those that it completes, ending with the declaration.
    pub fn chain(self, units: &Units) -> Vec<Die> {
        let next = |die: &Die| {
            die.follow(gimli::DW_AT_abstract_origin, units)
                .or_else(|| die.follow(gimli::DW_AT_specification, units))
        };
        std::iter::successors(Some(self), next)
            .take(MAX_CHAIN)
            .collect()
    }

    /// The function, type, namespace or module around this entry.
    pub fn scope(&self, units: &Units) -> Option<Die> {
        Die::new(
            &self.unit,
            self.unit
                .functions(&units.context)
                .scope_of(self.entry.offset())?,
        )
    }

    pub fn children(&self) -> Vec<Die> {
        let mut children = Vec::new();
        // Damage is reported by the pass over the whole unit.
        let _ = walk(
            self.unit.entries(),
            Some(self.entry.offset()),
            |depth, offset, _| {
                if depth == 1 {
                    children.extend(Die::new(&self.unit, offset));
                }
                Ok(())
            },
        );
        children
    }
}

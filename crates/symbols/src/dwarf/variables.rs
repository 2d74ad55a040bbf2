//! Finds the entry of the variable at an address. No table leads there, so units are searched.

use std::ops::Range;

use gimli::{AttributeValue, Operation, UnitOffset};
use rustc_hash::{FxHashMap, FxHashSet};

use super::DebugInfo;
use super::context::Origin;
use super::die::Die;
use super::functions::walk;
use super::layout::Layout;
use super::unit::{DieId, Unit, UnitId};
use crate::variables::THREAD_LOCAL;

/// About a second's reading. Of more, only the units of the code that uses a variable are searched.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;

pub(crate) struct VariableTypes {
    pub info: DebugInfo,
    entries: FxHashMap<u64, DieId>,
    searched: FxHashSet<UnitId>,
    has_searched_all: bool,
}

impl VariableTypes {
    pub fn new(info: DebugInfo) -> Self {
        Self {
            info,
            entries: FxHashMap::default(),
            searched: FxHashSet::default(),
            has_searched_all: false,
        }
    }

    /// Whether the variable that starts at `address` has an entry. `user` is code that touched it.
    pub fn find(&mut self, address: u64, user: Option<u64>) -> bool {
        if let Some(unit) = user.and_then(|code| self.info.unit_holding(code)) {
            self.search(&unit);
        }
        let context = &self.info.units.context;
        if !self.entries.contains_key(&address)
            && context.main.info_size() <= MAX_SEARCHED_BYTES
            && !std::mem::replace(&mut self.has_searched_all, true)
        {
            for offset in context.main.unit_starts(&context.binary.problems) {
                let unit = Unit::load(&self.info.units.context, (Origin::Main, offset));
                unit.iter().for_each(|unit| self.search(unit));
            }
        }
        self.entries.contains_key(&address)
    }

    /// `bytes` are its symbol's.
    pub fn layout(&self, bytes: Range<u64>) -> Option<Layout> {
        let (&(unit, offset), units) = (self.entries.get(&bytes.start)?, &self.info.units);
        let (die, size) = (
            Die::new(&units.get(unit)?, offset)?,
            bytes.end - bytes.start,
        );
        if die.tag() != gimli::DW_TAG_common_block {
            return Layout::of_variable(die, units).filter(|it| it.size == size);
        }
        let members = die.children().into_iter().filter_map(|member| {
            let address = fixed_address(&member.unit, member.id().1)?;
            Some((address.checked_sub(bytes.start)?, member))
        });
        Some(Layout::of_block(size, members, units))
    }

    fn search(&mut self, unit: &Unit) {
        if !self.searched.insert(unit.id) {
            return;
        }
        // A common block of Fortran's starts where its first variable does, and stands for that.
        let mut block = None;
        // Damage is reported where code is named.
        let _ = walk(unit.entries(), None, |depth, offset, abbreviation| {
            block.take_if(|(open, _)| *open >= depth);
            if abbreviation.tag() == gimli::DW_TAG_common_block {
                block = Some((depth, offset));
            } else if abbreviation.tag() == gimli::DW_TAG_variable
                && let Some(address) = fixed_address(unit, offset)
            {
                let entry = block.map_or(offset, |(_, block)| block);
                self.entries.entry(address).or_insert((unit.id, entry));
            }
            Ok(())
        });
    }
}

fn fixed_address(unit: &Unit, offset: UnitOffset) -> Option<u64> {
    let unit = unit.entries();
    let location = unit.entry(offset).ok()?.attr_value(gimli::DW_AT_location)?;
    let AttributeValue::Exprloc(expression) = location else {
        return None;
    };
    let mut operations = expression.operations(unit.encoding());
    let (value, is_address) = match operations.next().ok()?? {
        Operation::Address { address } => (address, true),
        Operation::AddressIndex { index } => (unit.address(index).ok()?, true),
        Operation::UnsignedConstant { value } => (value, false),
        Operation::ConstantIndex { index } => (unit.address(index).ok()?, false),
        _ => return None,
    };
    let address = match operations.next().ok()? {
        None if is_address => value,
        Some(Operation::TLS) => value | THREAD_LOCAL,
        Some(Operation::PlusConstant { value: more }) if is_address => value.checked_add(more)?,
        _ => return None,
    };
    operations.next().ok()?.is_none().then_some(address)
}

//! Finds the entry of the variable at an address. No table leads there, so units are searched.

use gimli::{AttributeValue, Operation, UnitOffset};
use rustc_hash::{FxHashMap, FxHashSet};

use super::DebugInfo;
use super::context::Origin;
use super::die::Die;
use super::functions::walk;
use super::layout::Layout;
use super::unit::{DieId, Unit, UnitId};

/// About a second's reading. Of more, only the units of the code that uses a variable are searched.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;

pub(crate) struct VariableTypes {
    info: DebugInfo,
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

    pub fn layout(&self, address: u64) -> Option<Layout> {
        let (&(unit, offset), units) = (self.entries.get(&address)?, &self.info.units);
        Layout::of_variable(Die::new(&units.get(unit)?, offset)?, units)
    }

    fn search(&mut self, unit: &Unit) {
        if !self.searched.insert(unit.id) {
            return;
        }
        // Damage is reported where code is named.
        let _ = walk(unit.entries(), None, |_, offset, abbreviation| {
            if abbreviation.tag() == gimli::DW_TAG_variable {
                let found = fixed_address(unit, offset).map(|at| (at, (unit.id, offset)));
                self.entries.extend(found);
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
    let address = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    operations.next().ok()?.is_none().then_some(address)
}

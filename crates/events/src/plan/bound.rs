//! A number of turns that no plan can beat. A plan that reaches it needs no search.

use std::collections::{BTreeMap, BTreeSet};

use super::fit::{GENERAL, Need};
use super::needs::Model;
use super::units::Unit;

/// Real tables give a few dozen unions of masks. Fewer than all still make a true bound.
const MAX_UNIONS: usize = 256;

pub(super) fn min_turns(model: &Model<'_>, units: &[Unit]) -> usize {
    let mut by_pmu: BTreeMap<usize, Vec<Need>> = BTreeMap::new();
    for need in units.iter().flat_map(|unit| model.needs_of(unit)) {
        by_pmu.entry(need.pmu).or_default().push(need);
    }
    let bounds = by_pmu.iter().map(|(&pmu, needs)| {
        let taken = model.needs_of(&model.pinned).chain(model.taken.clone());
        let taken = taken.filter(|need| need.pmu == pmu);
        let taken: Vec<u64> = taken.map(|need| need.counters).collect();
        by_counters(needs, &taken).max(by_registers(needs))
    });
    bounds.max().unwrap_or(1)
}

/// Hall's condition: the events that are confined to some counters must take turns on them.
fn by_counters(needs: &[Need], taken: &[u64]) -> usize {
    // Each of these has a turn in which the others get only the fixed counters.
    let is_hermit = |need: &&Need| need.is_alone && need.counters & !GENERAL == 0;
    let hermits = needs.iter().filter(is_hermit).count();
    let others = needs.iter().filter(|need| !is_hermit(need));
    let others: Vec<u64> = others.map(|need| need.counters).collect();
    let bounds = unions(&others).into_iter().map(|set| {
        let confined = |masks: &[u64]| masks.iter().filter(|mask| *mask & !set == 0).count();
        let room = (set.count_ones() as usize).saturating_sub(confined(taken));
        let beside_hermits = hermits * (set & !GENERAL).count_ones() as usize;
        confined(&others)
            .saturating_sub(beside_hermits)
            .div_ceil(room.max(1))
    });
    hermits + bounds.max().unwrap_or(0)
}

fn by_registers(needs: &[Need]) -> usize {
    let users = needs.iter().filter(|need| need.registers != 0);
    let values: BTreeSet<_> = users.map(|need| (need.registers, need.value)).collect();
    let masks: Vec<u64> = values.into_iter().map(|(mask, _)| mask).collect();
    let bounds = unions(&masks).into_iter().map(|set| {
        let confined = masks.iter().filter(|mask| *mask & !set == 0).count();
        confined.div_ceil(set.count_ones() as usize)
    });
    bounds.max().unwrap_or(0)
}

fn unions(masks: &[u64]) -> BTreeSet<u64> {
    let mut unions = BTreeSet::new();
    for mask in masks.iter().copied().collect::<BTreeSet<u64>>() {
        let wider: Vec<u64> = unions
            .iter()
            .take(MAX_UNIONS)
            .map(|set| set | mask)
            .collect();
        unions.extend(wider.into_iter().chain([mask]));
    }
    unions
}

//! Bin packing: first fit, and then a search if that may have wasted a turn.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::checker::{Checker, Refusal};
use super::fit::Need;
use super::needs::Model;
use super::units::Unit;

/// The checks that a search may make: some tens of milliseconds.
const SEARCH_BUDGET: usize = 150_000;
/// The search recurses once for each unit.
const MAX_UNITS_SEARCHED: usize = 1000;
/// Once the machine has refused a turn this many units of one shape, it is full for that shape.
const MAX_REFUSALS: usize = 3;

pub(super) struct Packed {
    /// In the order of their first events.
    pub turns: Vec<Vec<usize>>,
    pub is_optimal: bool,
}

/// A unit, and a number that it shares with the units that the model cannot tell from it.
#[derive(Clone, Copy)]
struct Item<'a> {
    events: &'a [usize],
    shape: usize,
}

/// Stops at `enough` turns. Each unit must fit by itself.
pub(super) fn fewest(checker: &mut Checker<'_>, units: &[Unit], enough: usize) -> Packed {
    let mut items = items_of(checker.model, units);
    // The user's own order is the easiest to read, if it costs nothing.
    let mut best = first_fit(checker, &items);
    if best.len() > enough {
        items.sort_by_cached_key(|item| (Reverse(difficulty(checker.model, item)), item.shape));
        best = std::cmp::min_by_key(best, first_fit(checker, &items), Vec::len);
    }
    let may_search = !checker.proves_each_step && items.len() <= MAX_UNITS_SEARCHED;
    let mut budget = if may_search { SEARCH_BUDGET } else { 0 };
    while best.len() > enough {
        let mut turns = vec![Vec::new(); best.len() - 1];
        if !search(checker, &items, 0, &mut turns, &mut budget) {
            break;
        }
        turns.retain(|turn| !turn.is_empty());
        best = turns;
    }
    best.sort_by_key(|turn| turn.iter().min().copied());
    Packed {
        is_optimal: best.len() <= enough || budget > 0,
        turns: best,
    }
}

fn items_of<'a>(model: &Model<'_>, units: &'a [Unit]) -> Vec<Item<'a>> {
    let mut users: HashMap<(usize, u64), usize> = HashMap::new();
    for need in units.iter().flat_map(|unit| model.needs_of(unit)) {
        *users.entry((need.pmu, need.value)).or_default() += 1;
    }
    let mut shapes = HashMap::new();
    let item = |unit: &'a Unit| {
        // A register's value matters only if another event could share it.
        let outline = |need: Need| {
            let shared = (users[&(need.pmu, need.value)] > 1).then_some(need.value);
            (Need { value: 0, ..need }, shared)
        };
        let mut needs: Vec<_> = model.needs_of(unit).map(outline).collect();
        needs.sort_unstable();
        let has_instructions = unit.iter().any(|&e| model.demands[e].is_instructions);
        let next = shapes.len();
        Item {
            events: unit,
            shape: *shapes.entry((needs, has_instructions)).or_insert(next),
        }
    };
    units.iter().map(item).collect()
}

fn difficulty(model: &Model<'_>, item: &Item<'_>) -> impl Ord + use<> {
    let needs = || model.needs_of(item.events);
    (
        needs().any(|need| need.is_alone),
        item.events.len(),
        needs().any(|need| need.registers != 0),
        Reverse(needs().map(|need| need.counters.count_ones()).min()),
    )
}

fn first_fit(checker: &mut Checker<'_>, items: &[Item<'_>]) -> Vec<Vec<usize>> {
    let mut turns: Vec<Vec<usize>> = Vec::new();
    // For each shape: the first turn that is not full for it, and the machine's refusals by turn.
    let mut first_open: HashMap<usize, usize> = HashMap::new();
    let mut refusals: HashMap<(usize, usize), usize> = HashMap::new();
    for item in items {
        let first = first_open.entry(item.shape).or_default();
        let found = (*first..turns.len()).find(|&turn| {
            let refused = refusals.get(&(item.shape, turn)).copied().unwrap_or(0);
            let verdict = match refused < MAX_REFUSALS {
                true => checker.check(&[&turns[turn], item.events].concat()),
                false => Err(Refusal::Model),
            };
            match verdict {
                Err(Refusal::Machine(_)) => drop(refusals.insert((item.shape, turn), refused + 1)),
                Err(Refusal::Model) if turn == *first => *first += 1,
                _ => {}
            }
            verdict.is_ok()
        });
        match found {
            Some(turn) => turns[turn].extend(item.events),
            None => turns.push(item.events.to_vec()),
        }
    }
    turns
}

/// Tries every way to place `items`, the first of them in a turn from `from` on.
fn search(
    checker: &mut Checker<'_>,
    items: &[Item<'_>],
    from: usize,
    turns: &mut [Vec<usize>],
    budget: &mut usize,
) -> bool {
    let Some((item, rest)) = items.split_first() else {
        return true;
    };
    // Swapping two units of one shape, or two empty turns, gives nothing new.
    let next_is_alike = rest.first().is_some_and(|next| next.shape == item.shape);
    for turn in from..turns.len() {
        if *budget == 0 {
            break;
        }
        *budget -= 1;
        let before = turns[turn].len();
        turns[turn].extend(item.events);
        let next_from = if next_is_alike { turn } else { 0 };
        if checker.check(&turns[turn]).is_ok() && search(checker, rest, next_from, turns, budget) {
            return true;
        }
        turns[turn].truncate(before);
        if before == 0 {
            break;
        }
    }
    false
}

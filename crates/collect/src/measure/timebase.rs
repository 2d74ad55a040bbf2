//! Finds how much of a program's work each group saw while the groups took turns.
//!
//! Its share of the time would mislead: a group that samples often slows the program down in its
//! own turns. So each group also counts cycles, which leave that cost out, where a counter is free.

use std::collections::HashMap;

use pitot_events::{Catalogue, Encoding, Event, EventKind, Proof};

use super::counter_set::CounterSet;
use crate::prepare::PreparedEvent;

/// Intel has a counter for the first alone, and Arm for the second.
const CANDIDATES: [&str; 2] = ["ref-cycles", "cycles"];
/// Of Intel's fixed counters.
const REFERENCE_COUNTER: u8 = 2;

pub(super) struct Timebase {
    pub event: Event,
    /// For each group.
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// Time must do.
    None,
    Added,
    /// One of the run's events counts the same.
    Member(usize),
}

impl Timebase {
    pub fn choose(events: &[PreparedEvent], groups: &[Vec<usize>], prove: Proof) -> Option<Self> {
        let catalogue = Catalogue::for_this_machine(None);
        let hardware = || {
            let events = events.iter().map(|prepared| &prepared.event);
            events.filter(|event| event.kind == EventKind::Hardware)
        };
        let try_with = |name: &str| {
            let event = Event {
                user: hardware().any(|event| event.user),
                kernel: hardware().any(|event| event.kernel),
                ..catalogue.resolve(&[name.into()]).ok()?.pop()?
            };
            let source = |group: &Vec<usize>| source(&event, events, group, prove);
            let sources = Vec::from_iter(groups.iter().map(source));
            Some(Self { event, sources })
        };
        let possible = groups
            .iter()
            .filter(|group| takes_turns(events, group))
            .count();
        let mut best: Option<Self> = None;
        for candidate in CANDIDATES.into_iter().filter_map(try_with) {
            let count = candidate.group_count();
            if count > best.as_ref().map_or(1, Self::group_count) {
                best = Some(candidate);
            }
            if count == possible {
                break;
            }
        }
        best
    }

    fn group_count(&self) -> usize {
        let sources = self.sources.iter();
        sources.filter(|&&source| source != Source::None).count()
    }
}

fn takes_turns(events: &[PreparedEvent], group: &[usize]) -> bool {
    let members = || group.iter().map(|&index| &events[index].event);
    members().any(|event| event.kind == EventKind::Hardware) && !members().any(|event| event.pinned)
}

fn source(counter: &Event, events: &[PreparedEvent], group: &[usize], prove: Proof) -> Source {
    let members = || group.iter().map(|&index| &events[index].event);
    if !takes_turns(events, group) {
        return Source::None;
    }
    let is_same = |own: &Encoding| {
        let is_reference = own.constraints.fixed == Some(REFERENCE_COUNTER);
        let same =
            |other: &Encoding| (own.perf_type, own.config) == (other.perf_type, other.config);
        (is_reference && counter.name == CANDIDATES[0]) || counter.encodings.iter().any(same)
    };
    let counts_the_same = |event: &Event| {
        (event.user, event.kernel) == (counter.user, counter.kernel)
            && event.encodings.len() == counter.encodings.len()
            && event.encodings.iter().all(is_same)
    };
    let pinned = events
        .iter()
        .map(|prepared| &prepared.event)
        .filter(|event| event.pinned);
    let beside_it = Vec::from_iter(members().chain(pinned).chain([counter]));
    match members().position(counts_the_same) {
        Some(member) => Source::Member(group[member]),
        None if prove(&beside_it).is_ok() => Source::Added,
        None => Source::None,
    }
}

/// For each set and each of its counters, the time that its share of the cycles stands for.
pub(super) fn times_by_cycles(sets: &[CounterSet]) -> Vec<Vec<Option<u64>>> {
    let mut by_pmu: HashMap<&str, (f64, f64)> = HashMap::new();
    let mut cycles = Vec::new();
    for (index, set) in sets.iter().enumerate() {
        for counter in &set.group_cycles {
            let Some(reading) = counter.read(set) else {
                continue;
            };
            let (all_ns, all_cycles) = by_pmu.entry(&counter.pmu).or_default();
            *all_ns += reading.running_ns as f64;
            *all_cycles += reading.count as f64;
            cycles.push((index, counter, reading.count as f64));
        }
    }
    let mut times = Vec::from_iter(sets.iter().map(|set| vec![None; set.counters.len()]));
    for (set, counter, cycles) in cycles {
        let (all_ns, all_cycles) = by_pmu[&*counter.pmu];
        let time = (all_cycles > 0.0).then(|| (cycles * all_ns / all_cycles) as u64);
        times[set][counter.members.clone()].fill(time);
    }
    times
}

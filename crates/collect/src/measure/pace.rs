//! Finds how much of a program's work each group saw while the groups took turns.
//!
//! Its share of the time would mislead: a group that samples often slows the program down in its
//! own turns. So each group also counts cycles, which leave that cost out, where a counter is free.

use std::collections::HashMap;

use pitot_events::{Catalogue, Encoding, Event, EventKind};

use super::place::Place;
use super::prove_group;
use crate::prepare::PreparedEvent;

/// Intel has a counter for the first alone, and Arm for the second.
const CANDIDATES: [&str; 2] = ["ref-cycles", "cycles"];
/// Of Intel's fixed counters.
const REFERENCE_COUNTER: u8 = 2;

pub(super) struct Pacer {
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

impl Pacer {
    pub fn choose(events: &[PreparedEvent], groups: &[Vec<usize>]) -> Option<Self> {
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
            let source = |group: &Vec<usize>| source(&event, events, group);
            let sources = Vec::from_iter(groups.iter().map(source));
            Some(Self { event, sources })
        };
        // The last of equals wins.
        let candidates = CANDIDATES.into_iter().rev().filter_map(try_with);
        candidates
            .max_by_key(Self::group_count)
            .filter(|pacer| pacer.group_count() > 1)
    }

    fn group_count(&self) -> usize {
        let sources = self.sources.iter();
        sources.filter(|&&source| source != Source::None).count()
    }
}

fn source(pace: &Event, events: &[PreparedEvent], group: &[usize]) -> Source {
    let members = || group.iter().map(|&index| &events[index].event);
    if members().all(|event| event.kind != EventKind::Hardware)
        || members().any(|event| event.pinned)
    {
        return Source::None;
    }
    let is_same = |own: &Encoding| {
        let is_reference = own.constraints.fixed == Some(REFERENCE_COUNTER);
        let same =
            |other: &Encoding| (own.perf_type, own.config) == (other.perf_type, other.config);
        (is_reference && pace.name == CANDIDATES[0]) || pace.encodings.iter().any(same)
    };
    let counts_the_same = |event: &Event| {
        (event.user, event.kernel) == (pace.user, pace.kernel)
            && event.encodings.len() == pace.encodings.len()
            && event.encodings.iter().all(is_same)
    };
    let pinned = events
        .iter()
        .map(|prepared| &prepared.event)
        .filter(|event| event.pinned);
    let beside_it = Vec::from_iter(members().chain(pinned).chain([pace]));
    match members().position(counts_the_same) {
        Some(member) => Source::Member(group[member]),
        None if prove_group(&beside_it).is_ok() => Source::Added,
        None => Source::None,
    }
}

/// For each place and each of its counters, the time that its share of the cycles stands for.
pub(super) fn paced_times(places: &[Place]) -> Vec<Vec<Option<u64>>> {
    let mut by_pmu: HashMap<&str, (f64, f64)> = HashMap::new();
    let mut cycles = Vec::new();
    for (index, place) in places.iter().enumerate() {
        for pace in &place.paces {
            let Some(reading) = pace.read(place) else {
                continue;
            };
            let (all_ns, all_cycles) = by_pmu.entry(&pace.pmu).or_default();
            *all_ns += reading.running_ns as f64;
            *all_cycles += reading.count as f64;
            cycles.push((index, pace, reading.count as f64));
        }
    }
    let mut times = Vec::from_iter(places.iter().map(|place| vec![None; place.counters.len()]));
    for (place, pace, cycles) in cycles {
        let (all_ns, all_cycles) = by_pmu[&*pace.pmu];
        let time = (all_cycles > 0.0).then(|| (cycles * all_ns / all_cycles) as u64);
        times[place][pace.members.clone()].fill(time);
    }
    times
}

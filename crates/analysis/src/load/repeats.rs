//! The complete runs that sampled the same events stand for their mean.

use pitot_result::{Part, Rate, RunStatus, Sample, StoredResult};
use rustc_hash::FxHashMap;

/// A run's place among those like it.
#[derive(Clone, Copy)]
pub(super) struct Repeat {
    /// The position in its part of the first of them.
    pub first: usize,
    index: u64,
    pub count: u64,
}

/// For each of the part's runs.
pub(super) fn of(part: &Part) -> Vec<Repeat> {
    let (mut firsts, mut repeats) = (FxHashMap::default(), Vec::<Repeat>::new());
    for (position, run) in part.manifest.runs.iter().enumerate() {
        let sampled = run.events.iter().filter(|own| own.rate != Rate::Counted);
        let names = Vec::from_iter(sampled.map(|event| &event.name));
        let first = match run.status == RunStatus::Complete && !names.is_empty() {
            true => *firsts.entry(names).or_insert(position),
            false => position,
        };
        let index = repeats.get(first).map_or(0, |first| first.count);
        let count = 0;
        repeats.push(Repeat {
            first,
            index,
            count,
        });
        repeats[first].count += 1;
    }
    for position in 0..repeats.len() {
        repeats[position].count = repeats[repeats[position].first].count;
    }
    repeats
}

pub(crate) fn has_repeats(result: &StoredResult) -> bool {
    (result.parts.iter().flat_map(of)).any(|repeat| repeat.count > 1)
}

/// Divides a run's periods by the number of repeats.
#[derive(Clone)]
pub(super) struct Divider {
    repeat: Repeat,
    /// By event and stack, or a period of 1 could always be rounded in favour of the same code.
    remainders: FxHashMap<(u32, u32), u64>,
}

impl Divider {
    /// Absent for a run that stands alone.
    pub fn new(repeat: Repeat) -> Option<Self> {
        let remainders = FxHashMap::default();
        (repeat.count > 1).then_some(Self { repeat, remainders })
    }

    /// Each run starts from another remainder, so that the mean of equal runs is exact.
    pub fn part_of(&mut self, sample: &Sample, period: u64) -> u64 {
        let Repeat { index, count, .. } = self.repeat;
        let remainder = (self.remainders.entry((sample.event, sample.stack))).or_insert(index);
        let sum = period.saturating_add(*remainder);
        *remainder = sum % count;
        sum / count
    }
}

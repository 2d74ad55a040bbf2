//! Sums the samples that a query need not tell apart.
//!
//! The time goes on cache misses. So the sums are small, and samples are added to them a batch at
//! a time, in loops so short that the CPU waits for many at once.

use std::num::NonZeroU64;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Weight;
use crate::call_tree::{Set, intern};

/// A batch stays in the first level of the cache.
const BATCH: usize = 512;

/// What tells samples of one stack apart, in a run's own ids. The event is a shown one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Case {
    pub event: u32,
    pub thread: u32,
    pub cpu: u32,
    pub cells: u32,
    pub data_address: Option<NonZeroU64>,
}

pub(super) struct Bucket {
    pub case: Case,
    pub stack: u32,
    pub weight: Weight,
    /// From its first sample to its last, if times were asked for.
    pub time_us: Range<u64>,
}

/// A stack, and a position in the cases.
type Ids = [u32; 2];

#[derive(Default)]
pub(super) struct Buckets {
    cases: Set<Case>,
    latest_case: Option<(Case, u32)>,
    /// Each with its count and its time.
    batch: Vec<(Ids, u64, u64)>,
    sums: Vec<(Ids, Weight)>,
    positions: FxHashMap<Ids, u32>,
    /// By stack, the position of its latest sum. Most samples find theirs so, without a hash.
    latest_sums: Vec<u32>,
    /// One for each sum.
    times_us: Option<Vec<Range<u64>>>,
}

impl Buckets {
    pub fn new(has_times: bool) -> Self {
        Self {
            times_us: has_times.then(Vec::new),
            ..Self::default()
        }
    }

    /// It may not count until [`Self::flush`].
    #[inline]
    pub fn add(&mut self, case: Case, stack: u32, count: u64, time_us: u64) {
        let id = match self.latest_case {
            Some((latest, id)) if latest == case => id,
            _ => {
                (self
                    .latest_case
                    .insert((case, intern(&mut self.cases, case))))
                .1
            }
        };
        self.batch.push(([stack, id], count, time_us));
        if self.batch.len() == BATCH {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let mut batch = std::mem::take(&mut self.batch);
        let mut guesses = [0; BATCH];
        for (guess, ([stack, _], ..)) in guesses.iter_mut().zip(&batch) {
            *guess = self.latest_sums.get(*stack as usize).map_or(0, |&at| at);
        }
        for (&(ids, count, time_us), &guess) in batch.iter().zip(&guesses) {
            let mut at = guess as usize;
            if self.sums.get(at).is_none_or(|(known, _)| *known != ids) {
                at = self.find(ids, time_us);
            }
            self.sums[at].1 += Weight { count, samples: 1 };
            if let Some(times) = &mut self.times_us {
                times[at] = times[at].start.min(time_us)..times[at].end.max(time_us);
            }
        }
        batch.clear();
        self.batch = batch;
    }

    #[inline(never)]
    fn find(&mut self, ids: Ids, time_us: u64) -> usize {
        let position = *self.positions.entry(ids).or_insert_with(|| {
            self.sums.push((ids, Weight::default()));
            (self.times_us.iter_mut()).for_each(|times| times.push(time_us..time_us));
            self.sums.len() as u32 - 1
        });
        let stack = ids[0] as usize;
        if stack >= self.latest_sums.len() {
            self.latest_sums.resize(stack + 1, 0);
        }
        self.latest_sums[stack] = position;
        position as usize
    }

    /// In the order of their first samples.
    pub fn iter(&self) -> impl Iterator<Item = Bucket> {
        let bucket = |(at, &([stack, case], weight)): (usize, &(Ids, Weight))| Bucket {
            case: self.cases[case as usize],
            stack,
            weight,
            time_us: (self.times_us.as_ref()).map_or(0..0, |times| times[at].clone()),
        };
        self.sums.iter().enumerate().map(bucket)
    }
}

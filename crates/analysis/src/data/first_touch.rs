//! Which thread's page faults brought an object into memory. Linux puts a page on that one's node.

use rustc_hash::FxHashMap;

/// Of an object's sampled faults. A small object shares its pages with others.
const MIN_SAMPLES: u64 = 4;
const MIN_SHARE: f64 = 0.9;

/// An object's, by thread.
#[derive(Default)]
pub(super) struct Faults {
    counts: FxHashMap<u32, u64>,
    samples: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Toucher {
    Thread(u32),
    /// So many.
    Several(usize),
}

impl Faults {
    pub fn add(&mut self, thread: u32, count: u64) {
        let own = self.counts.entry(thread).or_default();
        (*own, self.samples) = (own.saturating_add(count), self.samples + 1);
    }

    pub fn toucher(&self) -> Option<Toucher> {
        let all: f64 = self.counts.values().map(|&count| count as f64).sum();
        let (&thread, &most) = self.counts.iter().max_by_key(|(_, count)| **count)?;
        (self.samples >= MIN_SAMPLES).then_some(match most as f64 >= MIN_SHARE * all {
            true => Toucher::Thread(thread),
            false => Toucher::Several(self.counts.len()),
        })
    }
}

//! Gives each sample the period that ended with it.
//!
//! When the kernel adjusts a software event to a frequency, a sample holds the period that
//! begins with it. A burst's last period is long, and may never pass.

use rustc_hash::FxHashMap;

use crate::record::Sample;

pub(crate) struct Periods {
    looks_ahead: Vec<bool>,
    /// By event and CPU: the last sample's thread, and the period that it began.
    begun: FxHashMap<(u32, u32), (u32, u64)>,
}

impl Periods {
    pub fn new(looks_ahead: Vec<bool>) -> Self {
        Self {
            looks_ahead,
            begun: FxHashMap::default(),
        }
    }

    /// For samples in the order of time.
    pub fn elapsed<B>(&mut self, sample: &Sample<B>) -> u64 {
        if self.looks_ahead.get(sample.event as usize) != Some(&true) {
            return sample.period;
        }
        let before = self
            .begun
            .insert((sample.event, sample.cpu), (sample.task.tid, sample.period));
        before
            .filter(|&(tid, _)| tid == sample.task.tid)
            .map_or(sample.period, |(_, period)| period)
    }
}

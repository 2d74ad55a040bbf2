//! Which ranks of a job have no part in its result.

use std::ops::RangeInclusive;

use crate::StoredResult;

impl StoredResult {
    /// Up to the job's size where the launcher told it, and otherwise to the highest rank.
    pub fn missing_ranks(&self) -> Vec<RangeInclusive<u32>> {
        let ranks = || self.parts.iter().filter_map(|part| part.manifest.rank);
        let mut bounds: Vec<u32> = ranks().map(|rank| rank.index).collect();
        bounds.extend(ranks().filter_map(|rank| rank.of).max());
        bounds.sort_unstable();
        let (mut missing, mut next) = (Vec::new(), 0);
        for bound in bounds {
            missing.extend((next < bound).then(|| next..=bound - 1));
            next = bound.saturating_add(1);
        }
        missing
    }
}

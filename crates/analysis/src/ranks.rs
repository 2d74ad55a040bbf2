//! Which ranks of a parallel job a result has.

use std::ops::RangeInclusive;

use pitot_result::StoredResult;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ranks {
    pub present: u64,
    /// The job's size where the launcher told it, and otherwise one more than the highest rank.
    pub expected: u64,
    pub missing: Vec<RangeInclusive<u32>>,
}

impl Ranks {
    pub(crate) fn of(result: &StoredResult) -> Option<Self> {
        let ranks = || result.parts.iter().filter_map(|part| part.manifest.rank);
        let last = ranks()
            .map(|rank| rank.index.max(rank.of.unwrap_or(0).saturating_sub(1)))
            .max()?;
        let mut present: Vec<u32> = ranks().map(|rank| rank.index).collect();
        present.sort_unstable();
        present.dedup();
        Some(Self {
            present: present.len() as u64,
            expected: u64::from(last) + 1,
            missing: result.missing_ranks(),
        })
    }
}

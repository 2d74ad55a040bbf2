//! Which ranks of a parallel job a result has, and which of them are compared with each other.

use std::ops::RangeInclusive;

use pitot_result::{Exit, Part, Run, RunStatus, StoredResult};

use crate::{Filter, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ranks {
    pub present: u64,
    /// The job's size where the launcher told it, and otherwise one more than the highest rank.
    pub expected: u64,
    pub missing: Vec<RangeInclusive<u32>>,
    /// Those whose program failed, or whose recorder did not see it end.
    pub failed: Vec<RangeInclusive<u32>>,
    /// Whether those are left out when ranks are compared: they are if most others ended well.
    pub leaves_out_failed: bool,
}

fn rank_of(part: &Part) -> Option<u32> {
    part.manifest.rank.map(|rank| rank.index)
}

fn has_failed(part: &Part) -> bool {
    let ended_well = |run: &Run| {
        let exit = run.outcome.as_ref().and_then(|own| own.exit.as_ref());
        run.status == RunStatus::Complete && exit.is_none_or(|exit| *exit == Exit::Code(0))
    };
    !part.recorder_is_alive && !part.manifest.runs.iter().all(ended_well)
}

impl Ranks {
    pub(crate) fn of(result: &StoredResult) -> Option<Self> {
        let ranks = result.parts.iter().filter_map(|part| part.manifest.rank);
        let last = ranks
            .map(|rank| rank.index.max(rank.of.unwrap_or(0).saturating_sub(1)))
            .max()?;
        let those = |fits: fn(&Part) -> bool| {
            let parts = result.parts.iter().filter(|part| fits(part));
            let mut ranks = Vec::from_iter(parts.filter_map(rank_of));
            ranks.sort_unstable();
            ranks.dedup();
            ranks
        };
        let (present, failed) = (those(|_| true).len(), those(has_failed));
        Some(Self {
            present: present as u64,
            expected: u64::from(last) + 1,
            missing: result.missing_ranks(),
            leaves_out_failed: !failed.is_empty() && 2 * failed.len() < present,
            failed: text::ranges(failed),
        })
    }

    /// For each part. A rank that was cut short, or that the filter drops, would seem to have
    /// little to do.
    pub(crate) fn compared(&self, result: &StoredResult, filter: &Filter) -> Vec<bool> {
        let is_compared = |part| {
            filter.keeps_rank(rank_of(part)) && !(self.leaves_out_failed && has_failed(part))
        };
        result.parts.iter().map(is_compared).collect()
    }

    /// Reads a list such as `0,4-7`. A piece that is no rank and no range is `None`.
    pub fn parse_list(list: &str) -> impl Iterator<Item = Option<RangeInclusive<u32>>> {
        list.split(',').map(|piece| {
            let (first, last) = piece.split_once('-').unwrap_or((piece, piece));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (!range.is_empty()).then_some(range)
        })
    }

    pub(crate) fn is_listed(rank: u32, list: &str) -> bool {
        (Self::parse_list(list).flatten()).any(|range| range.contains(&rank))
    }
}

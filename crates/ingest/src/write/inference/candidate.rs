//! Weighs the snapshots for and against one chain of outer frames.
//!
//! If another caller has a share p of the frame's time, a snapshot sees it with that chance. A
//! sample lies in a run of n snapshots that all miss it with a chance of (1 + np)(1 − p)ⁿ, so the
//! share of stacks with a wrong caller is expected to stay under 0.84 / n, whatever p is. A first
//! run is not picked from many, so its chance is (1 − p)ⁿ and its bound 0.37 / n. Both come to
//! under 0.5 %.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use pitot_unwind::{Outer, OuterWalker};

use super::history::{Depth, History, Surroundings};
use super::snapshot::Snapshot;
use crate::order::address_space::AddressSpace;

const MIN_SNAPSHOTS: u32 = 200;
const MIN_SNAPSHOTS_OF_FIRST_RUN: u32 = 80;
const MAX_ENDED_RUNS: usize = 16;

/// What a snapshot shows of a candidate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Match {
    Same,
    /// The thread was not in the frame: no call of it leaves what the stack held.
    Absent,
    /// What may be another caller.
    Other,
    /// The snapshot lacks a page.
    Unread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Refused,
    /// More snapshots may yet bear it out.
    Open,
    Accepted,
}

pub(super) struct Candidate {
    pub outer: Outer,
    /// The stack pointer of the cut that it goes on from.
    cut: u64,
    next_snapshot: usize,
    /// One for each of [`Candidate::settings`].
    runs: [Runs; 3],
}

/// Runs of snapshots in which no other caller was seen.
#[derive(Default)]
struct Runs {
    ended: VecDeque<RangeInclusive<u64>>,
    /// From the first snapshot that agreed, to the last.
    current: Option<RangeInclusive<u64>>,
    weight: u32,
    has_seen_other: bool,
}

impl Candidate {
    pub fn new(outer: Outer, cut: u64) -> Self {
        Self {
            outer,
            next_snapshot: 0,
            cut,
            runs: Default::default(),
        }
    }

    /// The innermost difference decides, since all below it is as the candidate has it.
    pub fn compare(
        &self,
        snapshot: &Snapshot,
        walker: &mut OuterWalker,
        space: &AddressSpace,
    ) -> Match {
        let mut words = (self.outer.words.iter()).map(|word| (word, snapshot.word(word.address)));
        let Some((word, found)) = words.find(|(word, found)| *found != Some(word.value)) else {
            return Match::Same;
        };
        match (word.callee, found) {
            (_, None) => Match::Unread,
            (Some(callee), Some(found)) if !walker.may_return(callee, found, space) => {
                Match::Absent
            }
            _ => Match::Other,
        }
    }

    /// Weighs the snapshots that it has yet to.
    pub fn catch_up(&mut self, history: &History, walker: &mut OuterWalker, space: &AddressSpace) {
        if self.next_snapshot < history.first {
            self.next_snapshot = history.first;
            self.runs.iter_mut().for_each(Runs::end);
        }
        while let Some((snapshot, surroundings)) = history.get(self.next_snapshot) {
            self.weigh(
                snapshot.time,
                self.compare(snapshot, walker, space),
                surroundings,
            );
            self.next_snapshot += 1;
        }
    }

    fn is_deep(&self, depth: Option<Depth>) -> bool {
        (depth.zip(self.outer.words.first())).is_some_and(|(at, word)| at.sp <= word.address)
    }

    /// Whether a moment is: any; between samples that are deep enough; between samples that were
    /// cut in this frame. A frame that has returned may leave its place to a call that looks like
    /// another caller's, so each sample is also judged by only the snapshots in its own setting.
    fn settings(&self, around: Option<Depth>) -> [bool; 3] {
        let is_cut_here = around.is_some_and(|at| at.cut == Some(self.cut));
        [true, self.is_deep(around), is_cut_here]
    }

    fn weigh(&mut self, time: u64, found: Match, around: &Surroundings) {
        let (counts, is_missed) = (self.is_deep(around.running), self.is_deep(around.missed));
        for (applies, runs) in self
            .settings(around.between)
            .into_iter()
            .zip(&mut self.runs)
        {
            match found {
                Match::Same if applies => runs.extend(time, counts),
                Match::Other | Match::Unread if applies => {
                    runs.end();
                    runs.has_seen_other |= found == Match::Other;
                }
                _ => {}
            }
            // Where most snapshots must wait for the thread, the rest are not a fair draw.
            runs.weight = runs.weight.saturating_sub((applies && is_missed).into());
        }
    }

    /// For the sample at `time`, with these neighbours.
    pub fn verdict(&self, time: u64, around: Option<Depth>) -> Verdict {
        let runs = self.runs.iter().zip(self.settings(around));
        let verdicts = runs.filter(|run| run.1).map(|(runs, _)| runs.verdict(time));
        verdicts.fold(Verdict::Refused, Verdict::max)
    }

    pub fn is_established(&self) -> bool {
        self.runs.iter().any(Runs::is_long)
    }
}

impl Runs {
    fn is_long(&self) -> bool {
        self.weight >= MIN_SNAPSHOTS
            || (!self.has_seen_other && self.weight >= MIN_SNAPSHOTS_OF_FIRST_RUN)
    }

    fn extend(&mut self, time: u64, counts: bool) {
        let start = self.current.as_ref().map_or(time, |run| *run.start());
        self.current = Some(start..=time);
        self.weight = self.weight.saturating_add(counts.into());
    }

    fn end(&mut self) {
        let run = self.current.take().filter(|_| self.is_long());
        self.ended.extend(run);
        if self.ended.len() > MAX_ENDED_RUNS {
            self.ended.pop_front();
        }
        self.weight = 0;
    }

    fn verdict(&self, time: u64) -> Verdict {
        match &self.current {
            Some(run) if run.contains(&time) && self.is_long() => Verdict::Accepted,
            Some(run) if *run.start() <= time => Verdict::Open,
            _ if self.ended.iter().any(|run| run.contains(&time)) => Verdict::Accepted,
            _ => Verdict::Refused,
        }
    }
}

#[cfg(test)]
mod tests {
    use pitot_unwind::Word;

    use super::Verdict::{Accepted, Open, Refused};
    use super::*;

    const DEEP: Option<Depth> = depth(0x1000, None);
    const SHALLOW: Option<Depth> = depth(0x3000, None);

    const fn depth(sp: u64, cut: Option<u64>) -> Option<Depth> {
        Some(Depth { sp, cut })
    }

    fn around(
        running: Option<Depth>,
        between: Option<Depth>,
        missed: Option<Depth>,
    ) -> Surroundings {
        Surroundings {
            running,
            between,
            missed,
        }
    }

    /// After so many snapshots of each kind, at the times from 1 up.
    fn after(snapshots: &[(u32, Match, Surroundings)]) -> Candidate {
        let word = Word {
            address: 0x2000,
            value: 0,
            callee: None,
        };
        let outer = Outer {
            words: vec![word],
            ..Outer::default()
        };
        let mut candidate = Candidate::new(outer, 0x1800);
        let snapshots = (snapshots.iter())
            .flat_map(|snapshot| std::iter::repeat_n(snapshot, snapshot.0 as usize));
        for ((_, found, around), time) in snapshots.zip(1..) {
            candidate.weigh(time, *found, around);
        }
        candidate
    }

    #[test]
    fn a_sample_is_accepted_only_within_a_long_run_without_another_caller() {
        let snapshots = |count, found| (count, found, around(DEEP, DEEP, None));
        let candidate = after(&[
            snapshots(1, Match::Other),
            snapshots(199, Match::Same),
            snapshots(1, Match::Other),
            snapshots(100, Match::Same),
            snapshots(50, Match::Absent),
            snapshots(100, Match::Same),
            snapshots(1, Match::Other),
            snapshots(10, Match::Same),
        ]);
        assert_eq!(
            [100, 201, 202, 451, 452, 455].map(|time| candidate.verdict(time, DEEP)),
            [Refused, Refused, Accepted, Accepted, Refused, Open]
        );
        assert_eq!(after(&[snapshots(79, Match::Same)]).verdict(50, DEEP), Open);
        let candidate = after(&[snapshots(1, Match::Unread), snapshots(80, Match::Same)]);
        assert_eq!(
            [1, 50, 82].map(|time| candidate.verdict(time, DEEP)),
            [Refused, Accepted, Open]
        );
    }

    #[test]
    fn snapshots_carry_no_weight_if_the_thread_slept_was_elsewhere_or_kept_them_waiting() {
        for around in [
            around(None, None, None),
            around(SHALLOW, SHALLOW, None),
            around(DEEP, DEEP, DEEP),
        ] {
            let candidate = after(&[(1000, Match::Same, around)]);
            assert_eq!(candidate.verdict(500, DEEP), Open, "{around:?}");
        }
    }

    #[test]
    fn another_caller_between_stretches_costs_only_the_samples_at_their_ends() {
        let stretch = (10, Match::Same, around(DEEP, DEEP, None));
        let candidate = after(&[stretch, (1, Match::Other, around(None, None, None))].repeat(30));
        let verdicts = [DEEP, SHALLOW, None].map(|around| candidate.verdict(100, around));
        assert_eq!(verdicts, [Accepted, Refused, Refused]);
    }

    #[test]
    fn a_frame_of_another_size_in_the_same_place_is_told_by_its_samples() {
        let (own, other) = (depth(0x800, Some(0x1800)), depth(0x800, Some(0x900)));
        let turn = |found, at| (10, found, around(at, at, None));
        let candidate = after(&[turn(Match::Same, own), turn(Match::Other, other)].repeat(30));
        let verdicts = [own, DEEP].map(|around| candidate.verdict(105, around));
        assert_eq!(verdicts, [Accepted, Refused]);
    }
}

//! How far the snapshots with one key can be believed about a sample.
//!
//! Snapshots and samples fall at unrelated moments, so each snapshot is a test of the rule that is
//! used on a sample: "it is like the snapshots just before and after it". The rule is applied only
//! as far along the stack as it passes those tests. It does so for a function with one caller, and
//! for callers that take long turns. It fails for callers that alternate between snapshots.

use std::collections::VecDeque;

use super::history::{Link, MAX_WITNESSES, Witness};

/// Unless all witnesses agree.
const MIN_TESTS: usize = 32;
const TESTS_PER_FAILURE: usize = 200;
/// In the sample's own turn. Old tests say nothing of callers that have just begun to alternate.
const MIN_TURN: usize = 8;
/// On each side of the sample. A wrong line misleads less than a wrong function.
const LINE_WITNESSES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    /// From the key's own frame outward.
    Frame,
    /// From its caller outward.
    Callers,
    /// From the C frame inward, up to its caller.
    Inward,
    /// From the C frame inward, to the end.
    InwardWhole,
}

pub(super) struct Evidence<'a> {
    witnesses: &'a VecDeque<Witness>,
    direction: Direction,
    /// The first witness after the sample.
    after: usize,
    /// How many steps can be believed. One past the last frame says that there are no more.
    pub steps: usize,
    /// How many all the witnesses share.
    pub unanimous_steps: usize,
}

impl Direction {
    fn links(self, witness: &Witness) -> &[Link] {
        match self {
            Self::Frame | Self::InwardWhole => &witness.run[witness.index..],
            Self::Callers | Self::Inward => &witness.run[witness.index + 1..],
        }
    }

    fn link(self, witness: &Witness, step: usize) -> Option<&Link> {
        let links = self.links(witness);
        match self {
            Self::Frame | Self::Callers => links.get(step),
            Self::Inward | Self::InwardWhole => links.iter().rev().nth(step),
        }
    }

    fn shared_steps(self, one: &Witness, other: &Witness) -> usize {
        let path = |witness| self.links(witness).first().map(|link| link.path);
        let (count, function) = (self.links(one).len(), |link: &Link| link.code.id);
        if path(one) == path(other) {
            return count + 1;
        }
        let is_shared = |&step: &usize| {
            self.link(one, step).map(function) == self.link(other, step).map(function)
        };
        (0..count).take_while(is_shared).count()
    }
}

impl<'a> Evidence<'a> {
    pub fn weigh(
        witnesses: &'a VecDeque<Witness>,
        time: u64,
        direction: Direction,
    ) -> Option<Self> {
        let after = witnesses.partition_point(|witness| witness.time < time);
        let nearest = witnesses.get(after).or(witnesses.back())?;
        let shared = witnesses
            .iter()
            .map(|it| direction.shared_steps(nearest, it));
        let shared = Vec::from_iter(shared);
        let mut levels = shared.clone();
        levels.sort_unstable();
        levels.dedup();
        let is_believed = |&level: &usize| level == levels[0] || passes(&shared, level, after);
        // The witnesses of the sample's own time have been forgotten.
        let is_late = after == 0 && witnesses.len() == MAX_WITNESSES;
        let believed = levels.iter().copied().take_while(is_believed);
        Some(Self {
            witnesses,
            direction,
            after,
            steps: believed.last().filter(|_| !is_late).unwrap_or(0),
            unanimous_steps: levels[0],
        })
    }

    pub fn count(&self) -> usize {
        self.witnesses.len()
    }

    /// Whether it can be believed to the end.
    pub fn is_whole(&self) -> bool {
        self.steps > 0 && self.link(self.steps - 1).is_none()
    }

    /// `None` past the last frame.
    pub fn link(&self, step: usize) -> Option<&'a Link> {
        let nearest = (self.witnesses.get(self.after)).or(self.witnesses.back())?;
        self.direction.link(nearest, step)
    }

    pub fn line(&self, step: usize) -> Option<u32> {
        let link = self.link(step)?;
        let start = self.after.saturating_sub(LINE_WITNESSES);
        let near = (self.witnesses).range(start..self.count().min(self.after + LINE_WITNESSES));
        let mut others = near.filter_map(|witness| self.direction.link(witness, step));
        let agree = others.all(|other| other.code.id != link.code.id || other.line == link.line);
        link.line.filter(|_| agree)
    }
}

/// `shared` has the steps that each witness shares with the nearest.
fn passes(shared: &[usize], level: usize, after: usize) -> bool {
    let agrees = |index: usize| shared.get(index).is_some_and(|&steps| steps >= level);
    let tests = (1..shared.len().saturating_sub(1)).filter(|&at| agrees(at - 1) == agrees(at + 1));
    let (count, failures) = tests.fold((0, 0), |(count, failures), at| {
        (
            count + 1,
            failures + usize::from(agrees(at) != agrees(at - 1)),
        )
    });
    let earlier = (0..after).rev().take_while(|&at| agrees(at)).count();
    let later = (after..shared.len()).take_while(|&at| agrees(at)).count();
    earlier.min(later) > 0
        && earlier + later >= MIN_TURN
        && count >= MIN_TESTS
        && failures <= count / TESTS_PER_FAILURE
}

//! What the snapshots with one key say about a sample: the chance of each path that they show.
//!
//! Snapshots and samples fall at unrelated moments, so a path is as likely as it is frequent.
//! That changes where the sample lies in a *turn*: a row of its own thread's witnesses that agree
//! for longer than they would by chance. One odd witness only ends a turn and starts the next.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::history::{Link, MAX_WITNESSES, Witness};

/// The nearest in time. A caller with a share p escapes n snapshots with a chance of (1 − p)ⁿ.
pub(super) const MAX_WEIGHED: usize = 256;
/// Threads may run different tasks, so all the others' witnesses count as this many.
const OTHER_THREADS: f64 = 4.0;
/// However many agree, the sample's thread may do something else.
const MAX_HEARD_OF_OTHERS: f64 = 8.0;
/// The chance that the path just before or after a sample has begun a turn, however rare it was.
const NEIGHBOUR: f64 = 0.05;
const MIN_TURN: usize = 8;
/// That a row of witnesses is a turn, before its length is known.
const ODDS_AGAINST_TURN: f64 = 32.0;
/// So many witnesses have a pace, and have ceased when it is so many gaps since the last.
const MIN_OF_PHASE: usize = 12;
const MAX_MISSED: u64 = 4;
/// On each side of the sample. A wrong line misleads less than a wrong function.
const LINE_WITNESSES: usize = 8;

pub(super) struct Evidence<'a> {
    all: Vec<&'a Witness>,
    /// Of the sample's thread, before and after the sample, nearest first.
    own: [Vec<&'a Witness>; 2],
}

impl<'a> Evidence<'a> {
    pub fn weigh(witnesses: &'a VecDeque<Witness>, time: u64, base: u64) -> Option<Self> {
        let after = witnesses.partition_point(|witness| witness.time < time);
        // The witnesses of the sample's own time have been forgotten.
        if after == 0 && witnesses.len() == MAX_WITNESSES {
            return None;
        }
        let start = (after.saturating_sub(MAX_WEIGHED / 2))
            .min(witnesses.len().saturating_sub(MAX_WEIGHED));
        let end = witnesses.len().min(start + MAX_WEIGHED);
        let is_own = |witness: &&Witness| witness.base == base;
        Some(Self {
            all: witnesses.range(start..end).collect(),
            own: [
                witnesses.range(start..after).rev().filter(is_own).collect(),
                witnesses.range(after..end).filter(is_own).collect(),
            ],
        })
    }

    /// A witness of each path, and its chance. Paths that none shows get the rest, as if they
    /// had `doubt` witnesses.
    pub fn paths(&self, doubt: f64) -> Vec<(&'a Witness, f64)> {
        let mut paths = FxHashMap::default();
        let mut add = |witness: &'a Witness, chance| {
            paths.entry(witness.path()).or_insert((witness, 0.0)).1 += chance;
        };
        let count = self.all.len() as f64;
        let own_count = (self.own[0].len() + self.own[1].len()) as f64;
        let heard = count.min(own_count + MAX_HEARD_OF_OTHERS);
        let mut rest = heard / (heard + doubt);
        if let Some((witness, chance)) = self.turn() {
            add(witness, chance);
            rest *= 1.0 - chance;
        }
        for &witness in self.own.iter().filter_map(|side| side.first()) {
            add(witness, rest * NEIGHBOUR);
            rest *= 1.0 - NEIGHBOUR;
        }
        let own = self.own.iter().flatten();
        let each = rest / (own_count + OTHER_THREADS);
        own.for_each(|witness| add(witness, each));
        (self.all.iter()).for_each(|witness| add(witness, each * OTHER_THREADS / count));
        let mut paths = Vec::from_iter(paths.into_values());
        // The result must not depend on the hashes.
        paths.sort_unstable_by_key(|(witness, _)| witness.time);
        paths
    }

    /// Whether the witnesses stopped coming well before the sample. It may be of a new phase.
    pub fn has_ceased(&self, time: u64) -> bool {
        let [first, .., last] = self.all[..] else {
            return false;
        };
        let mean_gap = last.time.saturating_sub(first.time) / (self.all.len() as u64 - 1);
        self.all.len() >= MIN_OF_PHASE && time.saturating_sub(last.time) / MAX_MISSED > mean_gap
    }

    /// The witness before the sample, and the chance that both are in one turn.
    fn turn(&self) -> Option<(&'a Witness, f64)> {
        let last = *self.own[0].first()?;
        let agrees = |witness: &&&Witness| witness.path() == last.path();
        let [before, after] = (self.own.each_ref()).map(|it| it.iter().take_while(agrees).count());
        let share = self.all.iter().filter(agrees).count() as f64 / self.all.len() as f64;
        let odds = ODDS_AGAINST_TURN * share.powi((before + after) as i32);
        (after > 0 && before + after >= MIN_TURN).then_some((last, 1.0 / (1.0 + odds)))
    }

    /// The lines of a witness's frames, where the nearest witnesses of its path agree on them.
    pub fn lines(&self, of: &Witness) -> Vec<Option<u32>> {
        let is_like = |witness: &&&Witness| witness.path() == of.path();
        let sides = self.own.iter().map(|side| side.iter().filter(is_like));
        let mut near = Vec::from_iter(sides.flat_map(|side| side.take(LINE_WITNESSES)));
        if near.is_empty() {
            near.extend(self.all.iter().filter(is_like));
        }
        let line = |step: usize| {
            let mut lines = near.iter().map(|witness| witness.links().get(step)?.line);
            (lines.next()?).filter(|&first| lines.all(|line| line == Some(first)))
        };
        (0..of.links().len()).map(line).collect()
    }

    /// Of each witness that goes past an address, the frames that end before it.
    pub fn reaching(&self, address: u64) -> impl Iterator<Item = &'a [Link]> {
        self.all.iter().filter_map(move |&witness| {
            let links = witness.links();
            let past = links.iter().take_while(|link| link.end() > address).count();
            (past > 0).then(|| &links[past..])
        })
    }

    /// The outermost frames that `count` witnesses on each side all have, innermost first.
    pub fn steady(&self, count: usize) -> &'a [Link] {
        if self.own.iter().any(Vec::is_empty) || self.all.len() < 2 * count {
            return &[];
        }
        let near = self.own.iter().flat_map(|side| side.iter().take(count));
        let shared = near.map(|witness| witness.links()).reduce(|one, other| {
            let pairs = one.iter().rev().zip(other.iter().rev());
            &one[one.len() - pairs.take_while(|(a, b)| a.path == b.path).count()..]
        });
        shared.unwrap_or_default()
    }
}

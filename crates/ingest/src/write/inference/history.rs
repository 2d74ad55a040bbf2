//! A thread's recent snapshots, each with what the samples around it tell of its moment.

use std::collections::VecDeque;

use super::snapshot::{MS, Snapshot};

const KEPT_NS: u64 = 2000 * MS;
/// A sample this soon after a snapshot shows that the thread was running at the snapshot.
const SOON_NS: u64 = MS;
/// Samples no further apart than this are of one stretch of running.
const CLOSE_NS: u64 = 5 * MS / 2;
/// These may have a wait for the CPU between them, and only a common cut links them.
const NEAR_NS: u64 = 100 * MS;
/// A snapshot that is later than this may have had to wait until the thread gave up its CPU.
const LATE_NS: u64 = MS;
/// Before a snapshot that was overdue for longer, and for more samples, the thread was not watched.
const BLIND_NS: u64 = 10 * MS;
const BLIND_SAMPLES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Surroundings {
    /// The sample soon after, for only one snapshot before each sample.
    pub running: Option<Depth>,
    /// The samples on both sides, if they are near.
    pub between: Option<Depth>,
    /// A sample while the snapshot was overdue.
    pub missed: Option<Depth>,
}

/// What tells whether a sample, or each of several, can have been in some frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Depth {
    pub sp: u64,
    /// The stack pointer of the frame at which its copy ended.
    pub cut: Option<u64>,
}

impl Depth {
    fn and(self, other: Depth) -> Depth {
        Depth {
            sp: self.sp.max(other.sp),
            cut: self.cut.filter(|_| self.cut == other.cut),
        }
    }
}

#[derive(Clone, Copy)]
struct Sampled {
    time: u64,
    depth: Depth,
}

#[derive(Default)]
pub(super) struct History {
    samples: VecDeque<Sampled>,
    /// Snapshots whose samples may be yet to arrive.
    recent: VecDeque<Snapshot>,
    snapshots: VecDeque<(Snapshot, Surroundings)>,
    /// Snapshots are numbered from 0, and this many have been dropped.
    pub first: usize,
    pages: usize,
    /// The time of the sample that last vouched for a snapshot.
    vouched: u64,
}

impl History {
    pub fn add_snapshot(&mut self, snapshot: Snapshot) {
        self.pages += snapshot.changed_pages;
        self.recent.push_back(snapshot);
    }

    pub fn add_sample(&mut self, time: u64, depth: Depth) {
        self.samples.push_back(Sampled { time, depth });
        while (self.samples.pop_front_if(|old| old.time + KEPT_NS < time)).is_some() {}
    }

    /// Takes in the snapshots whose samples have all come by `horizon`, and drops the oldest.
    pub fn settle(&mut self, horizon: u64, max_pages: usize) {
        while let Some(snapshot) =
            (self.recent).pop_front_if(|snapshot| snapshot.time + NEAR_NS < horizon)
        {
            let surroundings = self.surroundings(&snapshot);
            self.snapshots.push_back((snapshot, surroundings));
        }
        let newest = self
            .snapshots
            .back()
            .map_or(0, |(snapshot, _)| snapshot.time);
        while let Some((snapshot, _)) = (self.snapshots).pop_front_if(|(snapshot, _)| {
            snapshot.time + KEPT_NS < newest || self.pages > max_pages
        }) {
            self.pages -= snapshot.changed_pages;
            self.first += 1;
        }
    }

    fn surroundings(&mut self, snapshot: &Snapshot) -> Surroundings {
        let next = self
            .samples
            .partition_point(|each| each.time <= snapshot.time);
        let (before, after) = (self.sample_before(next), self.samples.get(next).copied());
        let soon = after
            .filter(|after| after.time - snapshot.time <= SOON_NS && after.time != self.vouched);
        self.vouched = soon.map_or(self.vouched, |sample| sample.time);
        let missed = before.filter(|before| before.time > snapshot.due + LATE_NS);
        Surroundings {
            running: soon.map(|sample| sample.depth),
            between: self.stretch_before(next),
            missed: missed.map(|sample| sample.depth),
        }
    }

    fn sample_before(&self, index: usize) -> Option<Sampled> {
        self.samples.get(index.checked_sub(1)?).copied()
    }

    /// Of a sample and the one before it, if they are near.
    fn stretch_before(&self, index: usize) -> Option<Depth> {
        let (before, after) = (self.sample_before(index)?, self.samples.get(index)?);
        let both = before.depth.and(after.depth);
        let gap = after.time.saturating_sub(before.time);
        let sp = if gap <= CLOSE_NS { both.sp } else { u64::MAX };
        (gap <= NEAR_NS).then_some(Depth { sp, ..both })
    }

    /// Like [`Surroundings::between`], for both sides of the sample at `time`.
    pub fn around_sample(&self, time: u64) -> Option<Depth> {
        let index = self.samples.partition_point(|each| each.time < time);
        Some((self.stretch_before(index)?).and(self.stretch_before(index + 1)?))
    }

    /// The number of the first snapshot after `time`.
    pub fn snapshot_after(&self, time: u64) -> Option<usize> {
        let index = self
            .snapshots
            .partition_point(|(snapshot, _)| snapshot.time < time);
        (index < self.snapshots.len()).then_some(self.first + index)
    }

    /// Whether the thread was being watched since the snapshot before this one.
    pub fn was_watched_until(&self, number: usize) -> bool {
        let count_before = |time| self.samples.partition_point(|each| each.time < time);
        let is_timely = |(snapshot, _): &(Snapshot, _)| {
            snapshot.time <= snapshot.due + BLIND_NS
                || count_before(snapshot.time) <= count_before(snapshot.due) + BLIND_SAMPLES
        };
        number > self.first && self.get(number).is_some_and(is_timely)
    }

    pub fn get(&self, number: usize) -> Option<&(Snapshot, Surroundings)> {
        self.snapshots.get(number.checked_sub(self.first)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Times are in µs. A snapshot is when it was due, and when it was taken.
    fn history(samples: &[(u64, u64)], snapshots: &[(u64, u64)]) -> History {
        let mut history = History::default();
        for &(time, sp) in samples {
            history.add_sample(time * 1000, Depth { sp, cut: None });
        }
        for &(due, time) in snapshots {
            history.add_snapshot(Snapshot::at(due * 1000, time * 1000));
        }
        history.settle(u64::MAX, usize::MAX);
        history
    }

    #[test]
    fn a_snapshot_counts_once_and_only_if_the_thread_ran_on() {
        let snapshots = [1200, 1700, 2100, 9000].map(|time| (time, time));
        let history = history(&[(1000, 70), (2000, 50), (200_000, 60)], &snapshots);
        let found = [0, 1, 2, 3].map(|number| history.get(number).unwrap().1);
        assert_eq!(
            found.map(|each| each.running.map(|at| at.sp)),
            [Some(50), None, None, None]
        );
        let between = found.map(|each| each.between.map(|at| at.sp));
        assert_eq!(between, [Some(70), Some(70), None, None]);
    }

    #[test]
    fn a_snapshot_that_waited_for_the_thread_is_missed_and_a_very_late_one_leaves_a_gap() {
        let snapshots = [(100, 100), (500, 3000), (4000, 20_000), (21_000, 40_000)];
        let samples = [2].into_iter().chain(22..40).map(|ms| (ms * 1000, 50));
        let history = history(&Vec::from_iter(samples), &snapshots);
        let missed = [0, 1, 2].map(|number| history.get(number).unwrap().1.missed.is_some());
        assert_eq!(missed, [false, true, false]);
        let watched = [0, 1, 2, 3].map(|number| history.was_watched_until(number));
        assert_eq!(watched, [false, true, true, false]);
    }
}

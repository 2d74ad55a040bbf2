//! Knows which tasks have the extra events, and which of a task's samples count.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::policy::Work;
use crate::decode::record::Sample;
use crate::order::periods::Charge;

/// After so many periods, the one that a task leaves at its end is a small part of it.
const YOUNG_PERIODS: u32 = 16;
/// Longer lives need no shorter extra period, and must not hide the brief ones in the mean.
const MAX_MEASURED_LIFE: f64 = 3.0;
/// About the least that `exec` takes in the kernel.
const EXEC_NS: f64 = 300_000.0;
const RECENT_NS: u64 = 10_000_000_000;

/// What was done to the extra events.
pub(super) enum Change {
    Opened { spawner: u32, ids: Vec<u64> },
    OneIn(u32),
    Closed,
}

pub(super) struct Tasks {
    events: Vec<OversampledEvent>,
    /// For each event, what the extra samples stand for beyond those that were kept.
    carried: Vec<u64>,
    /// Those that were seen to start, or have the extra events.
    by_tid: FxHashMap<u32, Task>,
    /// By the id of each extra event, the thread that it was opened on.
    spawner_of: FxHashMap<u64, u32>,
    closed_ids: Vec<u64>,
    one_in: u32,
    /// The living parents of short tasks, and when the latest of those ended.
    recent_spawners: FxHashMap<u32, u64>,
    wanted_spawners: FxHashSet<u32>,
    work: Work,
    /// Extra samples of tasks that are no longer young, since the events were opened.
    pub wasted_samples: usize,
}

#[derive(Default)]
struct Task {
    /// Absent if it was not seen to start.
    parent: Option<u32>,
    is_process: bool,
    has_execed: bool,
    periods: u32,
    /// The thread whose extra events it has.
    spawner: Option<u32>,
    youth: Option<Youth>,
}

/// While a task's extra samples stand in for its usual ones.
struct Youth {
    one_in: u32,
    /// The ids of its extra events that have given a sample. It has one on each CPU.
    started: Vec<u64>,
    periods: f64,
}

impl Tasks {
    pub fn new(events: Vec<OversampledEvent>) -> Self {
        Self {
            carried: events.iter().map(|event| event.period / 2).collect(),
            events,
            by_tid: FxHashMap::default(),
            spawner_of: FxHashMap::default(),
            closed_ids: Vec::new(),
            one_in: 1,
            recent_spawners: FxHashMap::default(),
            wanted_spawners: FxHashSet::default(),
            work: Work::default(),
            wasted_samples: 0,
        }
    }

    /// Gives the ids that no further record will have.
    pub fn apply(&mut self, change: Change) -> Vec<u64> {
        match change {
            Change::Opened { spawner, ids } => {
                (self.spawner_of).extend(ids.into_iter().map(|id| (id, spawner)));
                let task = self.by_tid.entry(spawner).or_default();
                (task.spawner, task.youth) = (Some(spawner), None);
            }
            Change::OneIn(one_in) => self.one_in = one_in,
            Change::Closed => {
                for task in self.by_tid.values_mut() {
                    (task.spawner, task.youth) = (None, None);
                }
                self.wasted_samples = 0;
                // Closing takes a moment, in which they may still write.
                let ids = self.spawner_of.drain().map(|(id, _)| id).collect();
                return mem::replace(&mut self.closed_ids, ids);
            }
        }
        Vec::new()
    }

    pub fn fork(&mut self, child: u32, is_process: bool, parent: u32) {
        let spawner = self.by_tid.get(&parent).and_then(|parent| parent.spawner);
        let youth = spawner.map(|_| Youth {
            one_in: self.one_in,
            started: Vec::new(),
            periods: 0.0,
        });
        let task = Task {
            parent: Some(parent),
            is_process,
            spawner,
            youth,
            ..Task::default()
        };
        self.by_tid.entry(parent).or_default();
        self.by_tid.insert(child, task);
    }

    pub fn exec(&mut self, tid: u32) {
        if let Some(task) = self.by_tid.get_mut(&tid) {
            task.has_execed = true;
        }
    }

    /// For a short task, its life in periods if that was measured. Those that took no samples
    /// by design give 0, and the others make up for them.
    pub fn exit(&mut self, time: u64, tid: u32) -> Option<Option<f64>> {
        self.recent_spawners.remove(&tid);
        self.wanted_spawners.remove(&tid);
        let task = self.by_tid.remove(&tid)?;
        let parent_tid = task.parent.filter(|_| task.periods < YOUNG_PERIODS)?;
        if let Some(parent) = self.by_tid.get(&parent_tid) {
            self.recent_spawners.insert(parent_tid, time);
            (self.wanted_spawners).extend(parent.spawner.is_none().then_some(parent_tid));
        }
        let lead = self.events[0];
        let unseen = match task.has_execed && lead.is_user_only_clock {
            true => EXEC_NS / lead.period as f64,
            false => 0.0,
        };
        let life = |youth: Youth| youth.periods.min(MAX_MEASURED_LIFE) * f64::from(youth.one_in);
        Some(task.youth.map(|youth| life(youth) + unseen))
    }

    pub fn judge<B>(&mut self, sample: &Sample<B>) -> Verdict {
        let Some(index) = (self.events.iter()).position(|event| event.event == sample.event) else {
            return Verdict::Usual;
        };
        if sample.is_extra {
            return self
                .charge_extra(index, sample)
                .map_or(Verdict::Dropped, Verdict::Kept);
        }
        let mut is_young = false;
        if let Some(task) = self.by_tid.get_mut(&sample.task.tid) {
            is_young = task.youth.is_some();
            task.periods = (task.periods).saturating_add(sample.weight() * u32::from(index == 0));
            // A task that stands for others must not stand for much.
            task.youth
                .take_if(|youth| task.periods.saturating_mul(youth.one_in) >= YOUNG_PERIODS);
        }
        self.work.all += f64::from(sample.weight() * u32::from(index == 0 && !is_young));
        match is_young {
            true => Verdict::Dropped,
            false => Verdict::Usual,
        }
    }

    fn charge_extra<B>(&mut self, index: usize, sample: &Sample<B>) -> Option<Charge> {
        let (event, tid) = (self.events[index], sample.task.tid);
        let spawner = *self.spawner_of.get(&sample.counter)?;
        // One that was born while the events were being opened may have only some.
        let task = (self.by_tid.get_mut(&tid)).filter(|task| task.spawner == Some(spawner));
        let Some((youth, is_process)) =
            task.and_then(|task| Some((task.youth.as_mut()?, task.is_process)))
        else {
            self.wasted_samples += usize::from(tid != spawner);
            return None;
        };
        // A sample stands for half a period either side, and the first for all before it. But
        // a process begins in the kernel, so its first in user mode is not its first.
        let is_first = !youth.started.contains(&sample.counter);
        let began_unseen = event.is_user_only_clock && is_process && youth.started.is_empty();
        youth.started.extend(is_first.then_some(sample.counter));
        let own = sample.period.min(event.period);
        let weight = u64::from(sample.weight());
        let own = own.saturating_mul(weight) + own / 2 * u64::from(is_first && !began_unseen);
        if index == 0 {
            let periods = own as f64 / event.period as f64;
            youth.periods += periods;
            self.work.all += periods * f64::from(youth.one_in);
            self.work.young += periods * f64::from(youth.one_in);
        }
        let carried = &mut self.carried[index];
        *carried = carried.saturating_add(own.saturating_mul(youth.one_in.into()));
        let count = event.period.saturating_mul(weight);
        *carried = carried.checked_sub(count)?;
        Some(Charge {
            event: event.event,
            count,
        })
    }

    /// In the first event's periods, since the last call.
    pub fn take_work(&mut self) -> Work {
        mem::take(&mut self.work)
    }

    pub fn want_recent_spawners(&mut self, now: u64) {
        (self.recent_spawners).retain(|_, time| now.saturating_sub(*time) < RECENT_NS);
        self.wanted_spawners.extend(self.recent_spawners.keys());
    }

    /// The threads that should get the extra events, with the latest parents first.
    pub fn take_wanted_spawners(&mut self) -> Vec<u32> {
        let mut wanted = Vec::from_iter(self.wanted_spawners.drain());
        wanted.sort_by_key(|tid| std::cmp::Reverse(self.recent_spawners.get(tid)));
        wanted
    }
}

#[derive(Debug, Clone, Copy)]
pub struct OversampledEvent {
    /// A position in the run's events.
    pub event: u32,
    pub period: u64,
    /// Its periods run on in the kernel, where it takes no sample.
    pub is_user_only_clock: bool,
}

/// What becomes of a sample.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Usual,
    Kept(Charge),
    Dropped,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::record;

    const PERIOD: u64 = 1000;
    const MAIN: u32 = 1;
    const ID: u64 = 70;

    fn opened(is_user_only_clock: bool, one_in: u32) -> Tasks {
        let mut tasks = Tasks::new(vec![OversampledEvent {
            event: 0,
            period: PERIOD,
            is_user_only_clock,
        }]);
        tasks.apply(Change::OneIn(one_in));
        tasks.apply(Change::Opened {
            spawner: MAIN,
            ids: vec![ID],
        });
        tasks
    }

    /// An extra sample has a period. Says whether it is kept.
    fn sample(tasks: &mut Tasks, tid: u32, period: Option<u64>) -> bool {
        let sample = Sample::<&[u8]> {
            task: record::Task { pid: MAIN, tid },
            counter: ID,
            period: period.unwrap_or(PERIOD),
            is_extra: period.is_some(),
            ..Sample::default()
        };
        tasks.judge(&sample) != Verdict::Dropped
    }

    /// Of 100 tasks that each give two extra samples, a fifth of a period apart.
    fn kept(tasks: &mut Tasks, is_process: bool) -> usize {
        let of_one = |tid| {
            tasks.fork(tid, is_process, MAIN);
            let kept = (0..2).filter(|_| sample(tasks, tid, Some(200))).count();
            tasks.exit(0, tid);
            kept
        };
        (100..200).map(of_one).sum()
    }

    #[test]
    fn extra_samples_are_thinned_to_one_for_each_period_that_they_stand_for() {
        assert_eq!(kept(&mut opened(false, 1), true), 50);
        assert_eq!(kept(&mut opened(true, 1), false), 50);
        assert_eq!(kept(&mut opened(true, 1), true), 40);
        assert_eq!(kept(&mut opened(false, 3), false), 150);
    }

    #[test]
    fn a_task_counts_by_its_usual_samples_once_it_is_old_or_the_events_are_closed() {
        for (one_in, young) in [(1, 16), (4, 4)] {
            let tasks = &mut opened(false, one_in);
            tasks.fork(2, false, MAIN);
            let dropped = (0..30).filter(|_| !sample(tasks, 2, None)).count();
            assert_eq!(dropped, young);
            assert!(!sample(tasks, 2, Some(PERIOD)) && !sample(tasks, MAIN, Some(PERIOD)));
            assert_eq!(tasks.wasted_samples, 1);

            tasks.fork(3, false, 2);
            assert!(!sample(tasks, 3, None) && sample(tasks, MAIN, None));
            tasks.apply(Change::Closed);
            assert!(sample(tasks, 3, None) && !sample(tasks, 3, Some(PERIOD)));
        }
    }

    #[test]
    fn only_a_living_parent_of_short_tasks_without_the_events_wants_them() {
        let tasks = &mut opened(false, 1);
        for (child, parent) in [(10, MAIN), (11, 2), (12, 3), (13, 4)] {
            tasks.fork(child, true, parent);
        }
        (0..YOUNG_PERIODS).for_each(|_| assert!(sample(tasks, 12, None)));
        for tid in [10, 11, 12, 13, 4] {
            tasks.exit(0, tid);
        }
        assert_eq!(tasks.take_wanted_spawners(), [2]);
    }
}

//! Gives threads and processes that live for about a period or less their share of the samples.
//!
//! The kernel starts each new task's events on a whole period, and forgets what is left of one
//! when the task ends. So while short tasks matter, the threads that start them get a second set
//! of events with a fraction of the period, which their children inherit. For a child's first
//! periods those stand in for the usual events, and are thinned to the usual rate.
//!
//! ```text
//! usual     |         |         |            all in tasks too short for one
//! extra     | . . .|  | . . |   | . . . |    one for each fraction of a period
//! kept                  x             x      one for each period, across tasks
//! ```

mod policy;
mod tasks;

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::time::Duration;

use self::policy::{Plan, Policy};
use self::tasks::{Change, Tasks};
use crate::decode::decoder::LateLayouts;
use crate::decode::layout::Layout;
use crate::decode::record::{Record, Sample};

use pitot_runtimes::Clock;

pub use self::tasks::OversampledEvent;
pub(crate) use self::tasks::Verdict;

/// How often the extra period changes, unless that would take too much of the sequencer's time.
const MIN_TICK_NS: u64 = 2_000_000;
const TICK_COST_FACTOR: u64 = 50;
/// Opening the events again frees the children that have turned out to be long-lived. That is
/// worth it after this many useless samples, and a few more for each descriptor.
const MAX_WASTED_SAMPLES: usize = 250;
const WASTED_SAMPLES_PER_DESCRIPTOR: usize = 4;
/// How soon the events may be opened again to make room for other threads.
const MIN_CROWDED_NS: u64 = 1_000_000_000;

/// Opens the extra events. Their periods are given as a fraction of the usual ones.
pub trait ExtraEvents: Send {
    /// On a thread and all that it starts from now on, silent until the next `set_period`, and
    /// with room in the rings for periods of about `fraction`. Gives the layouts by id.
    fn open(&mut self, tid: u32, fraction: f64) -> Result<Vec<(u64, Layout)>, NotOpened>;
    /// A task keeps the period that it was born with. With `None` it takes no samples.
    fn set_period(&mut self, fraction: Option<f64>);
    fn close_all(&mut self);
    fn is_paused(&self) -> bool;
}

#[derive(Debug, PartialEq)]
pub enum NotOpened {
    /// The thread has ended, or is another user's by now.
    Refused,
    NoRoom,
}

pub struct Oversampling {
    pub extra: Box<dyn ExtraEvents>,
    /// Not empty. A task's age is measured in the first one's periods.
    pub events: Vec<OversampledEvent>,
    /// The shortest that is safe.
    pub min_fraction: f64,
}

pub(crate) struct Oversampler {
    extra: Box<dyn ExtraEvents>,
    layouts: LateLayouts,
    clock: Clock,
    policy: Policy,
    tasks: Tasks,
    /// Made in the present, and applied when the records have caught up.
    changes: VecDeque<(u64, Change)>,
    open: Option<Open>,
}

/// The extra events, from their opening to their closing.
struct Open {
    since: u64,
    first_fraction: f64,
    plan: Plan,
    spawners: Vec<u32>,
    descriptors: usize,
    is_crowded: bool,
    is_on: bool,
    /// Nanoseconds that they have been off for beyond their due.
    owed_ns: i64,
    last_tick: u64,
    next_tick: u64,
}

impl Oversampler {
    pub fn new(config: Oversampling, layouts: LateLayouts, clock: Clock) -> Self {
        Self {
            extra: config.extra,
            layouts,
            clock,
            policy: Policy::new(config.min_fraction),
            tasks: Tasks::new(config.events),
            changes: VecDeque::new(),
            open: None,
        }
    }

    /// For every record, in the order of time.
    pub fn follow<B>(&mut self, time: u64, record: &Record<impl Borrow<Sample<B>>>) -> Verdict {
        while let Some((_, change)) = self.changes.pop_front_if(|(made, _)| *made <= time) {
            self.layouts.remove(self.tasks.apply(change));
        }
        match record {
            Record::Sample(sample) => return self.tasks.judge(sample.borrow()),
            Record::Fork { child, parent } => {
                (self.tasks).fork(child.tid, child.pid != parent.pid, parent.tid);
            }
            Record::Name {
                task,
                is_exec: true,
                ..
            } => self.tasks.exec(task.tid),
            _ => {}
        }
        Verdict::Usual
    }

    /// Says whether the task had extra samples to its end.
    pub fn exit(&mut self, time: u64, tid: u32) -> bool {
        let Some(life) = self.tasks.exit(time, tid) else {
            return false;
        };
        if !self.extra.is_paused() {
            self.policy.add_exit(life);
        }
        life.is_some()
    }

    /// How long until `steer` is due, unless records come first.
    pub fn timeout(&self) -> Option<Duration> {
        let next = self.open.as_ref()?.next_tick;
        Some(Duration::from_nanos(next.saturating_sub((self.clock)())))
    }

    /// Opens, closes and adjusts the extra events, by what the records have shown so far.
    pub fn steer(&mut self) {
        let (now, work) = ((self.clock)(), self.tasks.take_work());
        self.policy.add_work(work);
        let plan = self.policy.plan().filter(|_| !self.extra.is_paused());
        if let Some(open) = &self.open
            && plan.is_none_or(|plan| self.is_spent(open, plan, now))
        {
            self.changes.push_back((now, Change::Closed));
            self.extra.close_all();
            self.tasks.want_recent_spawners(now);
            self.open = None;
        }
        let Some(plan) = plan else { return };
        let mut open = self.open.take().unwrap_or_else(|| Open::new(plan, now));
        let opened = self.open_on_spawners(&mut open);
        if !opened.is_empty() || now >= open.next_tick {
            self.tick(&mut open, plan);
        }
        let now = (self.clock)();
        self.changes
            .extend(opened.into_iter().map(|change| (now, change)));
        self.open = Some(open);
    }

    fn is_spent(&self, open: &Open, plan: Plan, now: u64) -> bool {
        let max_waste = MAX_WASTED_SAMPLES + WASTED_SAMPLES_PER_DESCRIPTOR * open.descriptors;
        // Until the records have caught up with the last closing, they tell of the events before.
        let is_wasteful = !self.is_closing() && self.tasks.wasted_samples > max_waste;
        is_wasteful
            || plan.fraction < open.first_fraction / 2.0
            || (open.is_crowded && now - open.since > MIN_CROWDED_NS)
    }

    fn is_closing(&self) -> bool {
        (self.changes.iter()).any(|(_, change)| matches!(change, Change::Closed))
    }

    fn open_on_spawners(&mut self, open: &mut Open) -> Vec<Change> {
        let mut opened = Vec::new();
        for spawner in self.tasks.take_wanted_spawners() {
            if open.is_crowded || open.spawners.contains(&spawner) {
                continue;
            }
            match self.extra.open(spawner, open.first_fraction) {
                Ok(layouts) => {
                    let ids = Vec::from_iter(layouts.iter().map(|&(id, _)| id));
                    self.layouts.add(layouts);
                    open.spawners.push(spawner);
                    open.descriptors += ids.len();
                    opened.push(Change::Opened { spawner, ids });
                }
                Err(reason) => open.is_crowded = reason == NotOpened::NoRoom,
            }
        }
        opened
    }

    /// Sets the period of the tasks that are born next. A tick may come late, so the share of
    /// time for which they get one at all is kept by the clock.
    fn tick(&mut self, open: &mut Open, plan: Plan) {
        let now = (self.clock)();
        let passed = (now - open.last_tick) as i64;
        open.owed_ns += passed / i64::from(open.plan.one_in) - passed * i64::from(open.is_on);
        open.is_on = plan.one_in == 1 || open.owed_ns >= 0;
        self.changes.push_back((now, Change::OneIn(plan.one_in)));
        let fraction = open.is_on.then(|| self.policy.next_fraction(plan));
        self.extra.set_period(fraction);
        let cost = (self.clock)() - now;
        (open.plan, open.last_tick) = (plan, now);
        open.next_tick = now + MIN_TICK_NS.max(TICK_COST_FACTOR * cost);
    }
}

impl Open {
    fn new(plan: Plan, now: u64) -> Self {
        Self {
            since: now,
            first_fraction: plan.fraction,
            plan,
            spawners: Vec::new(),
            descriptors: 0,
            is_crowded: false,
            is_on: false,
            owed_ns: 0,
            last_tick: now,
            next_tick: now,
        }
    }
}

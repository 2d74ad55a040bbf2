//! Splits a run's counts by interval of time, by thread, or both.

mod endings;
mod tally;
mod threads;

use std::collections::BTreeMap;
use std::time::Duration;

use self::tally::Tally;
use self::threads::Threads;
use super::counter_set::CounterSet;
use super::cpu_time::CpuMeter;
use super::window::Window;
use crate::Failure;
use crate::prepare::PreparedEvent;

/// What the caller wants of a collection that has one run, and only counts.
pub struct Breakdown {
    /// Of time with the events on. Without it, the whole run is one interval.
    pub interval: Option<Duration>,
    pub is_by_thread: bool,
    pub on_interval: Box<dyn Fn(&Interval) + Send + Sync>,
}

pub struct Interval {
    /// From the start of the run.
    pub end: Duration,
    /// For how long the events were on in it.
    pub length: Duration,
    pub rows: Vec<Counts>,
}

pub struct Counts {
    pub owner: Owner,
    /// One for each of the run's events, unless it is not known.
    pub events: Vec<Option<Count>>,
    /// In user mode and in the kernel.
    pub times_ns: Option<[u64; 2]>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Owner {
    All,
    Thread {
        pid: u32,
        tid: u32,
        name: String,
    },
    /// A launched program's first thread, with those whose own counts are not known.
    Rest,
}

#[derive(Clone, Copy)]
pub struct Count {
    /// Scaled, if the event had a counter for only a `share` of the time.
    pub value: u64,
    pub share: Option<f64>,
}

pub(super) struct Splitter<'a> {
    wanted: &'a Breakdown,
    sets: &'a [CounterSet],
    events: &'a [PreparedEvent],
    threads: Option<Threads>,
    /// As the latest interval ended: by thread id, or 0.
    earlier: BTreeMap<u32, Tally>,
    earlier_time_on: Duration,
    /// In time with the events on.
    due: Option<Duration>,
}

impl<'a> Splitter<'a> {
    /// `launched` is the program, if that is what is measured. It must still be held.
    pub fn new(
        wanted: &'a Breakdown,
        sets: &'a [CounterSet],
        events: &'a [PreparedEvent],
        launched: Option<u32>,
    ) -> Result<Self, Failure> {
        let threads = (wanted.is_by_thread).then(|| Threads::new(sets, launched));
        Ok(Self {
            wanted,
            sets,
            events,
            threads: threads.transpose()?,
            earlier: BTreeMap::new(),
            earlier_time_on: Duration::ZERO,
            due: wanted.interval,
        })
    }

    /// Gives the time at which to call it again.
    pub fn advance(
        &mut self,
        now: Duration,
        window: &Window,
        meter: &CpuMeter,
    ) -> Option<Duration> {
        let next_look = self.threads.as_mut().map(|threads| threads.follow(now));
        let (Some(interval), Some(mut due)) = (self.wanted.interval, self.due) else {
            return next_look;
        };
        let time_on = window.time_on(now);
        if time_on >= due {
            self.end_interval(now, window, meter);
            // Ends that were missed are not made up for.
            let late_ns = (time_on - due).as_nanos() % interval.as_nanos().max(1);
            due = time_on + interval - Duration::from_nanos(late_ns as u64);
            self.due = Some(due);
        }
        let next_end = window.is_on().then(|| now + (due - time_on));
        next_look.into_iter().chain(next_end).min()
    }

    pub fn end_interval(&mut self, now: Duration, window: &Window, meter: &CpuMeter) {
        let time_on = window.time_on(now);
        let length = time_on.saturating_sub(std::mem::replace(&mut self.earlier_time_on, time_on));
        if length.is_zero() {
            return;
        }
        let tallies = match &mut self.threads {
            Some(threads) => threads.read(self.sets, self.events.len()),
            None => {
                let mut all = Tally::of(self.sets, self.events.len());
                all.modes = meter.times_so_far();
                vec![(Owner::All, all)]
            }
        };
        let row = |(owner, tally): (Owner, Tally)| {
            let id = match owner {
                Owner::Thread { tid, .. } => tid,
                Owner::All | Owner::Rest => 0,
            };
            let earlier = self.earlier.entry(id).or_default();
            let counts = tally.since(earlier, owner, self.events, length);
            *earlier = tally;
            counts
        };
        (self.wanted.on_interval)(&Interval {
            end: now,
            length,
            rows: tallies.into_iter().map(row).collect(),
        });
    }
}

//! Makes of perf's switch records and scheduler events what `--waits` would have recorded.
//!
//! The first reading learns whether they are whole, and when each thread lived.

use std::collections::BTreeMap;

use pitot_ingest::record::{RawRecord, Record, Sample, Task};
use pitot_ingest::{FileFeed, Look, OfWait, Scheduling, ThreadState, UNKNOWN_CPU, WaitKind};
use rustc_hash::FxHashMap;

use crate::tracepoints::Traced;

const IDLE_TID: u32 = 0;
const ENDED_TID: u32 = u32::MAX;
const ENTRY_BYTES: usize = 64;
/// A wait takes a sample for each second, so one damaged time could fill the disk.
const FREE_THREAD_SECONDS: u64 = 1_000_000;
const MAX_THREAD_SECONDS_PER_SWITCH: u64 = 1000;
const MAX_TIME: u64 = 1 << 62;

#[derive(Default)]
pub(crate) struct Switches {
    records: u64,
    samples: u64,
    /// Samples whose thread is the one that the last on their CPU gave way to, and those whose isn't.
    links: u64,
    gaps: u64,
    losses: u64,
    /// perf recorded CPUs, and not a program.
    pub is_cpu_wide: bool,
    /// By CPU, the thread that runs, if samples tell.
    on_cpus: FxHashMap<u32, Option<u32>>,
    /// By tid and time: the pid from then on, or `None` at its end.
    lives: BTreeMap<(u32, u64), Option<u32>>,
    /// By tid: its first switch, and its state until then. No state if it began with a fork.
    first_switches: FxHashMap<u32, (u64, Option<(Task, ThreadState)>)>,
    sampled: FxHashMap<u32, Task>,
    times: Option<(u64, u64)>,
}

impl Switches {
    pub fn add(&mut self, time: u64, record: &RawRecord) {
        match *record {
            Record::Scheduling(Scheduling::Switch { task, cpu, to }) => {
                self.records += 1;
                self.on_cpus.entry(cpu).or_default();
                let before = match to {
                    ThreadState::Running => ThreadState::Blocked,
                    _ => ThreadState::Running,
                };
                self.add_switch(task.tid, time, Some((task, before)));
            }
            Record::Scheduling(_) => self.losses += 1,
            Record::Fork { child, .. } => {
                self.lives.insert((child.tid, time), Some(child.pid));
                self.add_switch(child.tid, time, None);
            }
            Record::Name { task, is_exec, .. } if is_exec || time == 0 => {
                self.lives.insert((task.tid, time), Some(task.pid));
            }
            Record::Exit(task) => _ = self.lives.insert((task.tid, time), None),
            Record::Sample(_) => {}
            _ => return,
        }
        if time > 0 {
            let (first, last) = self.times.unwrap_or((time, time));
            self.times = Some((first.min(time), last.max(time)));
        }
    }

    /// For a sample that only a running thread has, even if it never switches.
    pub fn add_running(&mut self, task: Task) {
        self.sampled.insert(task.tid, task);
    }

    pub fn add_traced(&mut self, time: u64, sample: &Sample<&[u8]>, traced: Traced) {
        let Traced::Leaves { tids, .. } = traced else {
            return;
        };
        self.samples += 1;
        let task = sample.task;
        self.add_switch(task.tid, time, Some((task, ThreadState::Running)));
        let (own, next) = tids.map(Into::into).unzip();
        self.is_cpu_wide |= own == Some(IDLE_TID);
        match self.on_cpus.insert(sample.cpu, next) {
            Some(last) if last.is_some() && last == own => self.links += 1,
            Some(_) => self.gaps += 1,
            None => {}
        }
    }

    fn add_switch(&mut self, tid: u32, time: u64, before: Option<(Task, ThreadState)>) {
        let first = self.first_switches.entry(tid).or_insert((time, before));
        if time < first.0 {
            *first = (time, before);
        }
    }

    pub fn bytes(&self) -> usize {
        let entries = self.lives.len() + self.first_switches.len() + self.sampled.len();
        (entries + self.on_cpus.len()) * ENTRY_BYTES
    }

    /// Absent if the records do not tell.
    pub fn cpu_count(&self) -> Option<usize> {
        (!self.on_cpus.contains_key(&UNKNOWN_CPU)).then_some(self.on_cpus.len())
    }

    /// The first and the last time to account for, or why waits cannot be told. Absent for a
    /// file without switches.
    pub fn span(&self) -> Option<Result<(u64, u64), &'static str>> {
        let switches = self.records + self.samples;
        let (first, last) = self.times.filter(|_| switches > 0)?;
        let spare_gaps = self.losses + u64::from(self.is_cpu_wide) * self.links / 100;
        let threads = (self.first_switches.len() + self.lives.len() + self.sampled.len()) as u64;
        let thread_seconds = ((last - first) / 1_000_000_000).saturating_mul(threads);
        Some(
            if self.records == 0 && (self.links == 0 || self.gaps > spare_gaps) {
                Err(
                    "sched_switch does not show when each thread runs again; record with --switch-events",
                )
            } else if last > MAX_TIME
                || thread_seconds > FREE_THREAD_SECONDS + MAX_THREAD_SECONDS_PER_SWITCH * switches
            {
                Err("its times are too far apart for its number of switches")
            } else {
                Ok((first, last))
            },
        )
    }

    /// The pid is absent after the thread's end. A whole CPU shows the switches that follow that.
    fn life(&self, tid: u32, time: u64) -> Option<Option<u32>> {
        let latest = self.lives.range((tid, 0)..=(tid, time)).next_back();
        match tid {
            IDLE_TID | ENDED_TID => Some(None),
            _ => latest.map(|(_, &pid)| pid),
        }
    }

    /// Says whether the thread was alive.
    pub fn push_switch(
        &self,
        feed: &mut FileFeed,
        time: u64,
        task: Task,
        cpu: u32,
        to: ThreadState,
    ) -> bool {
        let is_alive = self.life(task.tid, time) != Some(None);
        if is_alive {
            feed.push(
                time,
                Record::Scheduling(Scheduling::Switch { task, cpu, to }),
            );
        }
        is_alive
    }

    /// The window, and the threads that were there when it began.
    pub fn push_edges(&self, feed: &mut FileFeed, (first, last): (u64, u64)) {
        feed.push(
            first,
            Record::Scheduling(Scheduling::Window { is_on: true }),
        );
        if self.records == 0 && self.gaps > 0 {
            feed.push(first, Record::Scheduling(Scheduling::Lost));
        }
        let switching = self
            .first_switches
            .values()
            .filter_map(|(_, before)| *before);
        let busy =
            (self.sampled.values()).filter(|task| !self.first_switches.contains_key(&task.tid));
        for (task, state) in switching.chain(busy.map(|&task| (task, ThreadState::Running))) {
            self.push_switch(feed, first, task, UNKNOWN_CPU, state);
        }
        feed.push(
            last + 1,
            Record::Scheduling(Scheduling::Window { is_on: false }),
        );
    }

    pub fn push_traced(
        &self,
        feed: &mut FileFeed,
        time: u64,
        sample: Sample<&[u8]>,
        traced: Traced,
    ) {
        let (task, cpu) = (sample.task, sample.cpu);
        let push_stack = |feed: &mut FileFeed, of_wait| {
            if sample.wants_callers {
                let of_wait = Some(Box::new(of_wait));
                feed.push(time, Record::Sample(Sample { of_wait, ..sample }));
            }
        };
        match traced {
            Traced::Leaves { to, tids } => {
                if self.push_switch(feed, time, task, cpu, to) && to == ThreadState::Blocked {
                    let look = Look {
                        started: time,
                        gap_ns: 0,
                        has_holder: false,
                        kind: WaitKind::Other,
                        object: None,
                    };
                    push_stack(feed, OfWait::Look(look));
                }
                if let Some([_, tid]) = tids.filter(|_| self.records == 0)
                    && let Some(Some(pid)) = self.life(tid, time)
                {
                    self.push_switch(feed, time, Task { pid, tid }, cpu, ThreadState::Running);
                }
            }
            Traced::Wakes { tid, is_by_thread } => {
                if is_by_thread {
                    push_stack(feed, OfWait::Wakes(tid));
                }
                feed.push(time, Record::Scheduling(Scheduling::Woken { tid }));
            }
        }
    }
}

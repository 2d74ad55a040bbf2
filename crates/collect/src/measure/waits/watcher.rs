//! Reads the switch records, and in each round looks at the threads that have switched.

use std::collections::HashMap;
use std::mem;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::EventFd;
use perf_event_open_sys::bindings as perf;
use pitot_ingest::record::Task;
use pitot_ingest::{Feed, Fields, Scheduling, ThreadState, UNKNOWN_CPU};

use super::budget::own_cpu_ns;
use super::edges::Edges;
use super::looks::{Looker, Seen};
use super::namespace;
use super::pacing::Pacing;
use super::placement::Placement;
use super::privileged::Privileged;
use crate::host::{self, RecordClock};
use crate::measure::cpu_time::Exits;
use crate::sys::ring::Ring;

const SWITCH_RECORD_BYTES: usize = 40;
/// A child's first look may come before it has its own name.
const SECOND_LOOK_NS: u64 = 100_000_000;
const MIN_THREADS_TO_PRUNE: usize = 4096;

/// Why some waits have no stacks.
pub(super) enum Refusal {
    ForeignProc,
    Privileged,
    Other,
}

pub(crate) struct Watcher {
    rings: Vec<Ring>,
    feed: Feed,
    clock: RecordClock,
    looker: Looker,
    privileged: Privileged,
    placement: Placement,
    exits: Arc<Exits>,
    refusal: Option<Refusal>,
    is_on: bool,
    /// By tid: every thread that may be alive, and those that the next round looks at.
    known: HashMap<u32, Task>,
    switched: HashMap<u32, Task>,
    prune_at: usize,
    /// By tid: those that wait for a child, and when to look again.
    second_looks: HashMap<u32, u64>,
    waits_begun: usize,
    last_switch: u64,
}

impl Watcher {
    pub fn new(
        rings: Vec<Ring>,
        feed: Feed,
        clock: RecordClock,
        exits: Arc<Exits>,
        wants_stacks: bool,
        has_wakers: bool,
    ) -> Self {
        Self {
            rings,
            feed,
            clock,
            looker: Looker::new(clock, wants_stacks, has_wakers),
            privileged: Privileged::new(clock),
            placement: Placement::new(),
            exits,
            refusal: (!namespace::proc_is_own()).then_some(Refusal::ForeignProc),
            is_on: false,
            known: HashMap::new(),
            switched: HashMap::new(),
            prune_at: MIN_THREADS_TO_PRUNE,
            second_looks: HashMap::new(),
            waits_begun: 0,
            last_switch: clock.now_ns(),
        }
    }

    /// A thread that stays blocked, or keeps its CPU, has no switch to tell of it.
    pub fn find_threads(&mut self, pid: u32) {
        for tid in host::threads(pid) {
            let (task, time) = (Task { pid, tid }, self.clock.now_ns());
            let to = match host::task_state(tid) {
                None | Some('Z' | 'X') => continue,
                Some('R') => ThreadState::Running,
                Some(_) => ThreadState::Blocked,
            };
            let cpu = UNKNOWN_CPU;
            (self.feed).push_scheduling(time, Scheduling::Switch { task, cpu, to });
            self.switched.insert(tid, task);
        }
    }

    pub(super) fn run(mut self, edges: &Edges, stop: &EventFd) -> Option<Refusal> {
        let (mut pacing, mut last_round) = (Pacing::new(), self.clock.now_ns());
        let mut next_round = last_round;
        loop {
            let must_stop = self.sleep(stop, next_round);
            let now = self.clock.now_ns();
            for (time, is_on) in edges.take() {
                (self.feed).push_scheduling(time, Scheduling::Window { is_on });
                self.is_on = is_on;
            }
            self.drain();
            if now >= next_round || must_stop {
                let cpu_before = own_cpu_ns();
                let (waits, found) = (
                    mem::take(&mut self.waits_begun),
                    self.round(now, last_round),
                );
                let has_missed_waits = self.is_on && waits > found;
                let cost_ns = own_cpu_ns().saturating_sub(cpu_before);
                let still_ns = now.saturating_sub(self.last_switch);
                let gap_ns = pacing.next_gap_ns(cost_ns, has_missed_waits, still_ns);
                (last_round, next_round) = (now, now + gap_ns);
                self.after_round(now);
            }
            if must_stop {
                return (self.refusal).or(self.looker.was_refused.then_some(Refusal::Other));
            }
            self.feed.advance(now);
            self.feed.send_if_due();
        }
    }

    /// Each of these has a budget of its own.
    fn after_round(&mut self, now: u64) {
        if let Some(holders) = self.looker.holders.as_mut().filter(|_| self.is_on) {
            holders.arm();
        }
        let privileged = self.exits.take_privileged();
        if !privileged.is_empty() {
            self.refusal.get_or_insert(Refusal::Privileged);
        }
        self.privileged.add(privileged);
        self.privileged.poll(&mut self.feed);
        self.placement.follow(now);
    }

    /// Until `deadline`, or until a ring is filling. Says whether it is time to stop.
    fn sleep(&self, stop: &EventFd, deadline: u64) -> bool {
        let rings = self.rings.iter().map(|ring| ring.owner.as_fd());
        let all = [stop.as_fd()].into_iter().chain(rings);
        let mut waits = Vec::from_iter(all.map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
        let timeout = Duration::from_nanos(deadline.saturating_sub(self.clock.now_ns()));
        if ppoll(&mut waits, Some(timeout.into()), None).is_err() {
            std::thread::sleep(timeout);
        }
        waits[0].any() == Some(true)
    }

    fn drain(&mut self) {
        (self.looker.holders.iter_mut()).for_each(|holders| holders.drain(&mut self.feed));
        let mut lost_at = None;
        for ring in &mut self.rings {
            let mut last_time = None;
            let room = ring.drain(|record| {
                let Some((time, task, cpu, to)) = switch(record) else {
                    return;
                };
                (self.feed).push_scheduling(time, Scheduling::Switch { task, cpu, to });
                self.switched.insert(task.tid, task);
                self.waits_begun += usize::from(to == ThreadState::Blocked);
                self.placement.avoid(cpu);
                last_time = Some(time);
            });
            self.last_switch = self.last_switch.max(last_time.unwrap_or(0));
            // The kernel tells of a loss only with its next record, which needs room for both.
            if room < 3 * SWITCH_RECORD_BYTES {
                lost_at = lost_at.or(last_time);
            }
        }
        if let Some(time) = lost_at {
            self.feed.push_scheduling(time, Scheduling::Lost);
            self.switched.extend(&self.known);
        }
    }

    /// Gives the number of threads that were blocked.
    fn round(&mut self, now: u64, last_round: u64) -> usize {
        let mut found = 0;
        if matches!(self.refusal, Some(Refusal::ForeignProc)) {
            self.switched.clear();
            return usize::MAX;
        }
        if self.is_on {
            for task in Vec::from_iter(self.switched.drain().map(|(_, task)| task)) {
                let seen = self.looker.look(task, now - last_round, &mut self.feed);
                // Looking more often would not help with a refusal.
                found += usize::from(!matches!(seen, Seen::Awake | Seen::Ended));
                match seen {
                    Seen::AwaitsChild => self.second_looks.insert(task.tid, now + SECOND_LOOK_NS),
                    _ => self.second_looks.remove(&task.tid),
                };
                self.known.insert(task.tid, task);
            }
            let due = self.second_looks.extract_if(|_, due| *due <= now);
            for &task in due.filter_map(|(tid, _)| self.known.get(&tid)) {
                self.looker.look(task, now - last_round, &mut self.feed);
            }
        }
        if self.known.len() + self.switched.len() >= self.prune_at {
            for threads in [&mut self.known, &mut self.switched] {
                threads.retain(|&tid, _| host::task_state(tid).is_some());
            }
            self.prune_at = MIN_THREADS_TO_PRUNE.max(2 * (self.known.len() + self.switched.len()));
        }
        found
    }
}

/// A switch record is only its header and the fields that end every record.
fn switch(record: &[u8]) -> Option<(u64, Task, u32, ThreadState)> {
    let mut fields = Fields(record);
    let (kind, misc) = (fields.u32()?, fields.u32()?);
    let (pid, tid, time, cpu) = (fields.u32()?, fields.u32()?, fields.u64()?, fields.u32()?);
    let has = |flag| misc & flag != 0;
    let to = match has(perf::PERF_RECORD_MISC_SWITCH_OUT) {
        false => ThreadState::Running,
        true if has(perf::PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) => ThreadState::Queued,
        true => ThreadState::Blocked,
    };
    (kind == perf::PERF_RECORD_SWITCH).then_some((time, Task { pid, tid }, cpu, to))
}

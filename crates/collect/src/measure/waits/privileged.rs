//! Polls the kernel's sums for the processes that lost their events by gaining privilege.

use std::collections::{HashMap, HashSet};

use pitot_ingest::record::Task;
use pitot_ingest::{Feed, Scheduling};

use super::budget::{Budget, own_cpu_ns};
use crate::host::{self, RecordClock};

const MIN_INTERVAL_NS: u64 = 10_000_000;
const COST_FACTOR: u64 = 100;

pub(super) struct Privileged {
    clock: RecordClock,
    /// With the children that they were seen to have.
    processes: HashSet<u32>,
    /// The time in which each thread did not run, and the part of it in the queue, since any start.
    threads: HashMap<Task, [u64; 2]>,
    budget: Budget,
    next_poll: u64,
}

impl Privileged {
    pub fn new(clock: RecordClock) -> Self {
        Self {
            clock,
            processes: HashSet::new(),
            threads: HashMap::new(),
            budget: Budget::new(COST_FACTOR, MIN_INTERVAL_NS),
            next_poll: 0,
        }
    }

    pub fn add(&mut self, pids: Vec<u32>) {
        self.processes.extend(pids);
    }

    pub fn poll(&mut self, feed: &mut Feed) {
        let started = self.clock.now_ns();
        if self.processes.is_empty() || started < self.next_poll || !self.budget.allows(started) {
            return;
        }
        let cpu_before = own_cpu_ns();
        let mut ended = std::mem::take(&mut self.threads);
        let mut waiting = Vec::from_iter(self.processes.drain());
        while let Some(pid) = waiting.pop() {
            let tasks = host::threads(pid).into_iter().map(|tid| Task { pid, tid });
            let sums = Vec::from_iter(tasks.filter_map(|task| Some((task, self.sums(task)?))));
            if sums.is_empty() || !self.processes.insert(pid) {
                continue;
            }
            waiting.extend(host::children(pid));
            for (task, [off, queued]) in sums {
                let [off_before, queued_before] = ended.remove(&task).unwrap_or([off, queued]);
                // The sums lag, so what was reported too much is taken from the next.
                let queued_ns = queued.saturating_sub(queued_before);
                let blocked_ns = off.saturating_sub(off_before + queued_ns);
                let reported = [off_before + queued_ns + blocked_ns, queued];
                self.threads.insert(task, reported);
                let polled = Scheduling::Polled {
                    task,
                    blocked_ns,
                    queued_ns,
                };
                feed.push_scheduling(self.clock.now_ns(), polled);
            }
        }
        let now = self.clock.now_ns();
        for task in ended.into_keys() {
            feed.push_scheduling(now, Scheduling::PolledEnded { task });
        }
        self.budget.spend(started, own_cpu_ns() - cpu_before);
        self.next_poll = started + MIN_INTERVAL_NS;
    }

    fn sums(&self, Task { pid, tid }: Task) -> Option<[u64; 2]> {
        // Further from 0 than any thread's CPU time.
        const START: u64 = 1 << 62;
        host::task_state(tid).filter(|state| !matches!(state, 'Z' | 'X'))?;
        let line: String = host::read(format!("/proc/{pid}/task/{tid}/schedstat"))?;
        let mut numbers = line.split(' ').map(|number| number.parse::<u64>().ok());
        let (ran, queued) = (numbers.next()??, numbers.next()??);
        Some([(START + self.clock.now_ns()).checked_sub(ran)?, queued])
    }
}

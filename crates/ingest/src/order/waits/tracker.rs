//! Follows all threads, in the order of time.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::charge::{Place, SampledTimes, Site, TimeCharge, Times, UnwoundSite};
use super::siblings::Families;
use super::thread::{Moment, Thread};
use super::unlocks::Unlocks;
use crate::decode::decoder::UNKNOWN_CPU;
use crate::decode::record::Task;
use crate::decode::scheduling::{Look, Scheduling, ThreadState};

const SETTLE_INTERVAL_NS: u64 = 1_000_000_000;

/// Says whether a thread only serves its runtime, and so never ends an idle stretch: one that
/// wakes on a timer would otherwise take them all.
pub(crate) type IsService<'a> = &'a dyn Fn(Task) -> bool;

/// A child's end, or the `exec` that ends a `vfork`.
struct ChildEvent {
    time: u64,
    task: Task,
    name: String,
}

#[derive(Default)]
pub(crate) struct WaitTracker {
    threads: FxHashMap<u32, Thread>,
    running: usize,
    /// The time for which each number of threads ran.
    ns_by_running: Vec<u64>,
    now: Moment,
    is_on: bool,
    /// Moments when no thread ran, until a wait ends them.
    idle_ns: u64,
    /// By its parent's pid.
    last_child: FxHashMap<u32, ChildEvent>,
    /// By pid.
    families: FxHashMap<u32, Families>,
    unlocks: FxHashMap<u32, Unlocks>,
    period: u64,
    surplus: f64,
    next_settlement: u64,
    has_wakers: bool,
    pub has_lost_switches: bool,
    /// Ready to be written.
    pub charges: Vec<(Task, TimeCharge)>,
    /// The time after the last thread's end, in which the kernel frees its memory.
    pub teardown: Option<TimeCharge>,
}

impl WaitTracker {
    /// Comes before all else that happened at `time`.
    pub fn advance(&mut self, time: u64) {
        let passed = time.saturating_sub(self.now.time);
        self.now.time += passed;
        match self.running {
            _ if !self.is_on => {}
            0 => self.idle_ns += passed,
            running => self.now.shared_ns += passed as f64 / running as f64,
        }
        if self.is_on && passed > 0 {
            let length = self.ns_by_running.len().max(self.running + 1);
            self.ns_by_running.resize(length, 0);
            self.ns_by_running[self.running] += passed;
        }
        if self.is_on && self.now.time >= self.next_settlement {
            self.settle_all(false);
        }
    }

    /// The present time, and the time so far with each number of threads running.
    pub fn cpus_in_use(&self) -> (u64, &[u64]) {
        (self.now.time, &self.ns_by_running)
    }

    pub fn follow(&mut self, record: Scheduling, is_service: IsService) {
        match record {
            Scheduling::Switch { task, cpu, to } => self.switch(task, cpu, to, is_service),
            Scheduling::RunDelay { tid, total_ns } => {
                if let Some(thread) = self.threads.get_mut(&tid).filter(|_| self.is_on) {
                    thread.ledger.split_by_run_delay(total_ns);
                }
            }
            Scheduling::Woken { tid } => {
                if let Some(thread) = self.threads.get_mut(&tid) {
                    thread.woken.get_or_insert(self.now.time);
                }
            }
            Scheduling::Polled {
                task,
                blocked_ns: blocked,
                queued_ns: queued,
            } if self.is_on => {
                let charge = TimeCharge {
                    place: Place::Unseen,
                    times: Times {
                        blocked,
                        queued,
                        elapsed: 0,
                    },
                    end: self.now.time,
                    earliest: self.now.resumed,
                    cpu: UNKNOWN_CPU,
                };
                self.charges.push((task, charge));
            }
            Scheduling::Polled { .. } | Scheduling::PolledEnded { .. } => {}
            Scheduling::Window { is_on } if is_on == self.is_on => {}
            Scheduling::Window { is_on: true } => self.resume(),
            Scheduling::Window { is_on: false } => self.pause(is_service),
            Scheduling::Lost => {
                self.has_lost_switches |= self.is_on;
                self.unlocks.clear();
                for thread in self.threads.values_mut() {
                    if self.is_on {
                        thread.account(self.now, 0, None);
                    }
                    thread.forget_site();
                    thread.ledger.known_run_delay = None;
                }
            }
        }
    }

    fn switch(&mut self, task: Task, cpu: u32, to: ThreadState, is_service: IsService) {
        let (now, runs) = (self.now, to == ThreadState::Running);
        let new = || Thread::new(task, ThreadState::Queued, cpu, now);
        let thread = self.threads.entry(task.tid).or_insert_with(new);
        // The scheduler's tracepoint comes before the record of the same switch.
        if to == ThreadState::Blocked && thread.has_site() {
            return;
        }
        let ran = thread.state == ThreadState::Running;
        if runs && let Some(unlocks) = self.unlocks.get_mut(&task.pid) {
            thread.find_waker(unlocks);
        }
        if self.is_on {
            let ends_idle = runs && !ran && self.idle_ns > 0 && !is_service(task);
            let idle_ns = if ends_idle {
                mem::take(&mut self.idle_ns)
            } else {
                0
            };
            let child = (self.last_child.get(&task.pid))
                .filter(|child| child.time >= thread.switched && thread.waits_for(child.task));
            thread.account(now, idle_ns, child.map(|child| child.name.clone()));
        }
        self.running = self.running + usize::from(runs) - usize::from(ran);
        thread.forget_site();
        thread.change_state(to, now.time);
        if cpu != UNKNOWN_CPU {
            thread.cpu = cpu;
        }
    }

    pub fn fork(&mut self, child: Task, parent: Task) {
        self.remove(child.tid);
        let mut thread = Thread::new(child, ThreadState::Queued, UNKNOWN_CPU, self.now);
        thread.parent_pid = Some(parent.pid);
        thread.ledger.known_run_delay = Some(0);
        self.threads.insert(child.tid, thread);
    }

    /// Its time so far belongs to the old program.
    pub fn exec(&mut self, task: Task, name: &str, was_threaded: bool) {
        self.tell_parent(task, name);
        // A thread that is not the first takes over the process's id, and its own never ends.
        if was_threaded {
            let others = self.threads.values().map(|thread| thread.task);
            let others = others.filter(|other| other.pid == task.pid && *other != task);
            for other in Vec::from_iter(others) {
                self.remove(other.tid);
            }
        }
        self.switch(task, UNKNOWN_CPU, ThreadState::Running, &|_| false);
        if let Some(thread) = self.threads.get_mut(&task.tid).filter(|_| self.is_on) {
            let charges = thread.settle(self.now, self.period, true, &mut self.surplus);
            (self.charges).extend(charges.into_iter().map(|charge| (task, charge)));
        }
    }

    pub fn exit(&mut self, task: Task, name: &str) {
        self.tell_parent(task, name);
        if task.tid == task.pid {
            self.last_child.remove(&task.pid);
            self.families.remove(&task.pid);
            self.unlocks.remove(&task.pid);
        } else if self.is_on
            && self.threads.contains_key(&task.pid)
            && let Some(thread) = self.threads.get_mut(&task.tid)
            && self.now.time - thread.born < SETTLE_INTERVAL_NS
        {
            let siblings = self.families.entry(task.pid).or_default().of(name);
            for (place, times) in thread.ledger.share_with(siblings, self.now.time) {
                let charge = TimeCharge {
                    place,
                    times,
                    end: self.now.time,
                    earliest: self.now.resumed.max(thread.born),
                    cpu: thread.cpu,
                };
                self.charges.push((task, charge));
            }
        }
        self.remove(task.tid);
    }

    fn tell_parent(&mut self, task: Task, name: &str) {
        let parent = self
            .threads
            .get(&task.tid)
            .and_then(|child| child.parent_pid);
        if let Some(parent) = parent.filter(|parent| self.threads.contains_key(parent)) {
            let (time, name) = (self.now.time, name.into());
            (self.last_child).insert(parent, ChildEvent { time, task, name });
        }
    }

    fn remove(&mut self, tid: u32) {
        let Some(mut thread) = self.threads.remove(&tid) else {
            return;
        };
        self.running -= usize::from(thread.state == ThreadState::Running);
        if self.is_on {
            thread.account(self.now, 0, None);
            let charges = thread.settle(self.now, self.period, true, &mut self.surplus);
            (self.charges).extend(charges.into_iter().map(|charge| (thread.task, charge)));
        }
    }

    /// Gives the place to keep its stack in, unless the look is of no use.
    pub fn look(&mut self, task: Task, look: Look) -> Option<Arc<UnwoundSite>> {
        let thread = self.threads.get(&task.tid)?;
        if !thread.is_found_by(&look) {
            return None;
        }
        if thread.state != ThreadState::Blocked {
            self.switch(task, UNKNOWN_CPU, ThreadState::Blocked, &|_| false);
        }
        let site = Arc::new(Site {
            look,
            unwound: Arc::default(),
        });
        (self.threads.get_mut(&task.tid)?).set_site(site.clone(), self.now.time);
        Some(site.unwound.clone())
    }

    /// The same for the stack of a thread that wakes another. Only the program's own are read.
    pub fn wake(&mut self, waker: Task, wakee: u32) -> Option<Arc<UnwoundSite>> {
        self.has_wakers = true;
        self.threads.get(&waker.tid)?;
        self.threads.get_mut(&wakee)?.wake()
    }

    /// The same for the stack of a thread that releases a lock.
    pub fn unlock(&mut self, pid: u32, address: u64) -> Arc<UnwoundSite> {
        (self.unlocks.entry(pid).or_default()).add(self.now.time, address)
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    /// The queued and elapsed time that a sample of the clock stands for.
    pub fn sample(&mut self, task: Task, period: u64) -> SampledTimes {
        self.period = period;
        let thread = self.threads.get_mut(&task.tid).filter(|_| self.is_on);
        thread.map_or_else(SampledTimes::default, |thread| {
            if thread.state == ThreadState::Running {
                thread.account(self.now, 0, None);
            }
            thread.sample(period, self.running)
        })
    }

    fn resume(&mut self) {
        (self.is_on, self.next_settlement) = (true, self.now.time + SETTLE_INTERVAL_NS);
        self.now.resumed = self.now.time;
        for thread in self.threads.values_mut() {
            (thread.accounted, thread.ledger.known_run_delay) = (self.now, None);
        }
    }

    /// No wait has ended the last idle stretch, so it goes to the thread that began it.
    fn pause(&mut self, is_service: IsService) {
        if !mem::take(&mut self.is_on) {
            return;
        }
        let idle_ns = mem::take(&mut self.idle_ns);
        let waiting = (self.threads.values_mut()).filter(|it| it.state != ThreadState::Running);
        let merit = |thread: &&mut Thread| {
            let has_run = thread.cpu != UNKNOWN_CPU;
            let ran = has_run.then_some(thread.switched);
            (!is_service(thread.task), ran, u32::MAX - thread.task.tid)
        };
        if let Some(last) = waiting.max_by_key(merit) {
            last.account(self.now, idle_ns, None);
        } else {
            self.teardown = Some(TimeCharge {
                place: Place::Unsampled,
                times: Times {
                    elapsed: idle_ns,
                    ..Times::default()
                },
                end: self.now.time,
                earliest: self.now.resumed,
                cpu: UNKNOWN_CPU,
            });
        }
        self.settle_all(true);
    }

    fn settle_all(&mut self, is_last: bool) {
        self.next_settlement = self.now.time + SETTLE_INTERVAL_NS;
        for thread in self.threads.values_mut() {
            let is_due = is_last || thread.is_due_a_piece(self.now.time, self.has_wakers);
            if is_due && thread.accounted.time < self.now.time {
                thread.account(self.now, 0, None);
            }
            let charges = thread.settle(self.now, self.period, is_last, &mut self.surplus);
            (self.charges).extend(charges.into_iter().map(|charge| (thread.task, charge)));
        }
    }
}

//! Measures a program's CPU time while its events are on, apart from the events, which may miss some.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use nix::unistd::Uid;
use pitot_ingest::record::Task;
use pitot_result::{CpuTime, Diagnostic, Outcome, diagnostic};

use crate::host;

/// A reading visits every thread, and a program may pause in a loop. These give the modes' shares.
const MAX_WINDOWS: usize = 100;
/// In a task's flags.
const IS_EXITING: u64 = 0x4;
const MAX_NAMES: usize = 8;
const MAX_UNTAKEN: usize = 1024;

/// In user mode and in the kernel.
type Times = [u64; 2];

/// Reads the kernel's accounts at the edges of each window. They go by ticks of 10 ms.
pub(super) struct CpuMeter {
    roots: Vec<u32>,
    /// Children that were running before pitot attached, and have no events.
    strangers: HashSet<u32>,
    on_at: Option<Times>,
    /// For when an attached process ends, and takes its accounts with it.
    latest: Times,
    next_glance: Duration,
    sum: Times,
    windows: usize,
}

impl CpuMeter {
    pub fn new(roots: Vec<u32>) -> Self {
        let children = roots.iter().flat_map(|&pid| host::children(pid));
        Self {
            strangers: children.filter(|pid| !roots.contains(pid)).collect(),
            roots,
            on_at: None,
            latest: [0; 2],
            next_glance: Duration::ZERO,
            sum: [0; 2],
            windows: 0,
        }
    }

    /// `ended` is the program's whole time, once it has been waited for.
    pub fn set(&mut self, is_on: bool, ended: Option<Times>) {
        if is_on == self.on_at.is_some() || self.windows == MAX_WINDOWS {
            return;
        }
        let now = ended.unwrap_or_else(|| self.read());
        let now = [0, 1].map(|mode| now[mode].max(self.latest[mode]));
        match self.on_at.take() {
            None => self.on_at = Some(now),
            Some(then) => {
                self.sum = [0, 1].map(|mode| self.sum[mode] + now[mode].saturating_sub(then[mode]));
                self.windows += 1;
            }
        }
    }

    /// Reads ever more seldom, so that the latest reading has nine tenths of the time so far.
    pub fn glance(&mut self, elapsed: Duration) {
        if elapsed >= self.next_glance {
            let now = self.read();
            self.latest = [0, 1].map(|mode| now[mode].max(self.latest[mode]));
            self.next_glance = elapsed + elapsed / 10;
        }
    }

    /// While the events were on.
    pub fn times_so_far(&self) -> Times {
        let Some(then) = self.on_at else {
            return self.sum;
        };
        let now = self.read();
        [0, 1].map(|mode| self.sum[mode] + now[mode].saturating_sub(then[mode]))
    }

    /// A child's time passes to its parent when that waits for it, so the family's sum holds.
    fn read(&self) -> Times {
        let (mut seen, mut waiting, mut ticks) =
            (self.strangers.clone(), self.roots.clone(), [0; 2]);
        while let Some(pid) = waiting.pop() {
            if let Some([user, system, childrens_user, childrens_system]) = seen
                .insert(pid)
                .then(|| host::stat_numbers(pid, 14))
                .flatten()
            {
                ticks = [
                    ticks[0] + user + childrens_user,
                    ticks[1] + system + childrens_system,
                ];
                waiting.extend(host::children(pid));
            }
        }
        ticks.map(|ticks: u64| ticks.saturating_mul(host::tick_ns()))
    }

    /// `is_whole` if the events were on from the program's launch to its end.
    pub fn finish(self, outcome: &Outcome, is_whole: bool, exits: &Exits) -> Option<CpuTime> {
        let (clock_ns, [user, system]) = (outcome.task_ns?, self.sum);
        let accounted = user.saturating_add(system);
        let has_privileged = !exits.names().is_empty();
        // The clock is finer than ticks. It also sees a child that nobody waits for, but no privileged one.
        let is_short = clock_ns > accounted.saturating_add(accounted / 20 + 20_000_000);
        let total = match (is_whole || has_privileged) && !is_short {
            true => accounted,
            false => clock_ns,
        };
        let system_ns =
            (u128::from(total) * u128::from(system) / u128::from(accounted.max(1))) as u64;
        Some(CpuTime {
            user_ns: total - system_ns,
            system_ns,
            privileged_ns: total.saturating_sub(clock_ns) * u64::from(has_privileged),
            ended_tasks: exits.count.load(Ordering::Relaxed),
            oversampled_tasks: exits.oversampled.load(Ordering::Relaxed),
        })
    }
}

/// The tasks whose events have ended.
#[derive(Default)]
pub(crate) struct Exits {
    count: AtomicU64,
    oversampled: AtomicU64,
    privileged: Mutex<BTreeSet<String>>,
    untaken: Mutex<Vec<u32>>,
}

impl Exits {
    /// The kernel ends the events of a process that gains privilege, and reports that as its exit.
    pub fn add(&self, Task { pid, tid }: Task, was_oversampled: bool) {
        self.count.fetch_add(1, Ordering::Relaxed);
        self.oversampled
            .fetch_add(was_oversampled.into(), Ordering::Relaxed);
        let lives_on = || host::stat_numbers(pid, 9).is_some_and(|[flags]| flags & IS_EXITING == 0);
        if pid == tid && lives_on() && has_gained_privilege(pid) {
            let mut names = self
                .privileged
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            let has_room = names.len() < MAX_NAMES;
            names.extend(host::read(format!("/proc/{pid}/comm")).filter(|_| has_room));
            let mut untaken = self.untaken.lock().unwrap_or_else(PoisonError::into_inner);
            untaken.truncate(MAX_UNTAKEN);
            untaken.push(pid);
        }
    }

    /// The processes that have gained privilege since the last call.
    pub fn take_privileged(&self) -> Vec<u32> {
        std::mem::take(&mut self.untaken.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn names(&self) -> Vec<String> {
        let names = self
            .privileged
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        names.iter().cloned().collect()
    }

    pub fn note(&self, time: CpuTime) -> Option<Diagnostic> {
        let warning = diagnostic!(
            PrivilegedProgram,
            "{seconds:.2} s of CPU time were not sampled, because the kernel takes the events away from a program that is set-user-ID or has capabilities: {programs}",
            seconds = time.privileged_ns as f64 / 1e9,
            programs = self.names().join(", ")
        );
        let help = "run it as the user that it would become, or profile the whole system with -a";
        (time.privileged_ns > 0).then(|| warning.with_help(help))
    }
}

/// Then its files in `/proc` are root's. A process in which a thread called `exec` lives on too.
fn has_gained_privilege(pid: u32) -> bool {
    let status = format!("/proc/{pid}/status");
    let has_two_ids = |field| {
        let ids = host::field(&status, field).unwrap_or_default();
        ids.split_whitespace().take(2).collect::<HashSet<_>>().len() == 2
    };
    fs::metadata(&status).is_ok_and(|file| file.uid() != Uid::effective().as_raw())
        || has_two_ids("Uid")
        || has_two_ids("Gid")
}

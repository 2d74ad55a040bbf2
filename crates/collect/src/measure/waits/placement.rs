//! Keeps the watcher off the CPUs that the program uses, while there are others.
//!
//! The scheduler wakes a thread where it last ran, and in a virtual machine it often takes an idle
//! CPU for a busy one. Each round would then pre-empt the program.

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

const INTERVAL_NS: u64 = 50_000_000;
const THIS_THREAD: Pid = Pid::from_raw(0);

pub(super) struct Placement {
    /// Absent on a machine with more CPUs than a set holds.
    allowed: Option<CpuSet>,
    chosen: Option<CpuSet>,
    /// The allowed CPUs on which the program has not switched in this interval.
    free: CpuSet,
    next_move: u64,
}

impl Placement {
    pub fn new() -> Self {
        let allowed = sched_getaffinity(THIS_THREAD).ok();
        Self {
            allowed,
            chosen: allowed,
            free: allowed.unwrap_or_default(),
            next_move: 0,
        }
    }

    pub fn avoid(&mut self, cpu: u32) {
        let _ = self.free.unset(cpu as usize);
    }

    pub fn follow(&mut self, now: u64) {
        let Some(allowed) = self.allowed.filter(|_| now >= self.next_move) else {
            return;
        };
        let free = std::mem::replace(&mut self.free, allowed);
        let wanted = if free == CpuSet::new() { allowed } else { free };
        if self.chosen.replace(wanted) != Some(wanted) {
            // A cpuset may have changed, and then the thread stays where it may run.
            let _ = sched_setaffinity(THIS_THREAD, &wanted);
        }
        self.next_move = now + INTERVAL_NS;
    }
}

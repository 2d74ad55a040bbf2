//! The program with all that it has started, so that `--kill` ends a script's children too.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::host::{self, TaskStat};

pub(super) struct Family(Vec<TaskStat>);

impl Family {
    pub fn of(root: Pid) -> Self {
        let mut family = Self(host::task_stat(root.as_raw() as u32).into_iter().collect());
        family.refresh();
        family
    }

    /// Drops those that have ended, and adds the children of the rest.
    pub fn refresh(&mut self) {
        self.0.retain(TaskStat::is_alive);
        let mut others: Vec<TaskStat> = host::numbered_entries("/proc", "")
            .into_iter()
            .filter_map(host::task_stat)
            .collect();
        others.retain(|other| self.0.iter().all(|member| member.pid != other.pid));
        let mut next = 0;
        while let Some(parent) = self.0.get(next).map(|member| member.pid) {
            self.0
                .extend(others.extract_if(.., |other| other.parent == parent));
            next += 1;
        }
    }

    pub fn signal(&self, signal: Signal, spared: Option<Pid>) {
        let pids = self
            .0
            .iter()
            .filter(|member| member.is_alive())
            .map(|member| Pid::from_raw(member.pid as i32));
        for pid in pids.filter(|&pid| Some(pid) != spared) {
            let _ = kill(pid, signal);
        }
    }

    pub fn has_ended(&self) -> bool {
        !self.0.iter().any(TaskStat::is_alive)
    }
}

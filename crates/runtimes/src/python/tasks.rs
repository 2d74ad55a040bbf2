//! The kernel's tasks behind Python's threads, and their CPU time.

use std::fs;

use pitot_process::{Task, procfs};
use rustc_hash::FxHashMap;

use super::snapshot::MAX_THREADS;

pub(super) struct Tasks {
    pid: u32,
    /// By each task's id in its own namespace, which is the one that Python knows.
    tids: FxHashMap<u32, u32>,
}

impl Tasks {
    pub fn of(pid: u32) -> Self {
        let tids = FxHashMap::default();
        Self { pid, tids }
    }

    /// That of a running task advances only at the kernel's ticks.
    pub fn cpu_ns(&mut self, own_id: u32) -> Option<u64> {
        let tid = self.find(own_id)?;
        let text = fs::read_to_string(format!("/proc/{}/task/{tid}/schedstat", self.pid));
        if text.is_err() {
            self.tids.remove(&own_id);
        }
        text.ok()?.split(' ').next()?.parse().ok()
    }

    fn find(&mut self, own_id: u32) -> Option<u32> {
        if !self.tids.contains_key(&own_id) {
            self.list();
            // After a fork, some releases keep the parent's id.
            if self.tids.len() == 1 {
                self.tids = FxHashMap::from_iter([(own_id, self.pid)]);
            }
        }
        self.tids.get(&own_id).copied()
    }

    fn list(&mut self) {
        let pid = self.pid;
        let known = FxHashMap::from_iter(self.tids.iter().map(|(&own_id, &tid)| (tid, own_id)));
        let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter();
        let tids = (entries.flatten().flatten().take(MAX_THREADS))
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let with_own_id = |tid| match known.get(&tid) {
            Some(&own_id) => Some((own_id, tid)),
            None => Some((procfs::status(Task { pid, tid })?.own_id, tid)),
        };
        self.tids = tids.filter_map(with_own_id).collect();
    }
}

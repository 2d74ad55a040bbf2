//! The kernel's tasks behind Python's threads, and their CPU time.

use std::fs;

use pitot_process::{Task, procfs};
use rustc_hash::FxHashMap;

use super::snapshot::MAX_THREADS;

pub(super) struct Tasks {
    pid: u32,
    /// Each task's id in its own namespace, which is the one that Python knows.
    own_ids: FxHashMap<u32, u32>,
}

impl Tasks {
    pub fn of(pid: u32) -> Self {
        let own_ids = FxHashMap::default();
        Self { pid, own_ids }
    }

    pub fn find(&mut self, own_id: u32) -> Option<u32> {
        self.known(own_id).or_else(|| {
            self.list();
            // After a fork, some releases keep the parent's id.
            (self.known(own_id)).or((self.own_ids.len() == 1).then_some(self.pid))
        })
    }

    /// That of a running task advances only at the kernel's ticks.
    pub fn cpu_ns(&mut self, tid: u32) -> Option<u64> {
        let text = fs::read_to_string(format!("/proc/{}/task/{tid}/schedstat", self.pid));
        if text.is_err() {
            self.own_ids.remove(&tid);
        }
        text.ok()?.split(' ').next()?.parse().ok()
    }

    fn known(&self, own_id: u32) -> Option<u32> {
        (self.own_ids.iter()).find_map(|(&tid, &own)| (own == own_id).then_some(tid))
    }

    fn list(&mut self) {
        let pid = self.pid;
        let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter();
        let tids = (entries.flatten().flatten().take(MAX_THREADS))
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let with_own_id = |tid| match self.own_ids.get(&tid) {
            Some(&own_id) => Some((tid, own_id)),
            None => Some((tid, procfs::status(Task { pid, tid })?.own_id)),
        };
        self.own_ids = tids.filter_map(with_own_id).collect();
    }
}

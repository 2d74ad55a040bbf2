//! The one thread that takes the snapshots of all Python processes, for as long as there are any.

use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::process::{GAP_NS, MAX_ROUND_NS, Process};
use crate::state::lock;

/// It rests for this many times as long as it works, however many threads there are.
const REST_PER_WORK: u32 = 12;

#[derive(Default)]
pub(super) struct Watcher(Mutex<Watched>);

#[derive(Default)]
struct Watched {
    processes: Vec<Weak<Process>>,
    thread: Option<Thread>,
}

impl Watcher {
    /// If no thread can be started, stacks have gaps.
    pub fn add(self: Arc<Self>, process: &Arc<Process>) {
        let mut watched = lock(&self.0);
        watched.processes.push(Arc::downgrade(process));
        if let Some(thread) = &watched.thread {
            return thread.unpark();
        }
        let (watcher, builder) = (self.clone(), thread::Builder::new());
        let started = (builder.name("pitot-python".into())).spawn(move || watcher.run());
        watched.thread = started.ok().map(|handle| handle.thread().clone());
    }

    fn run(&self) {
        while let Some(processes) = self.processes() {
            let (mut work, mut wait_ns) = (Duration::ZERO, u64::MAX);
            for process in processes.iter().filter_map(Weak::upgrade) {
                let started = Instant::now();
                let due = process.watch();
                // A longer round was interrupted by the scheduler.
                work += started.elapsed().min(Duration::from_nanos(MAX_ROUND_NS));
                wait_ns = wait_ns.min(due.saturating_sub((process.clock)()));
            }
            let wait = Duration::from_nanos(wait_ns.clamp(GAP_NS / 2, 1000 * GAP_NS));
            thread::park_timeout(wait.max(work * REST_PER_WORK));
        }
    }

    fn processes(&self) -> Option<Vec<Weak<Process>>> {
        let mut watched = lock(&self.0);
        watched.processes.retain(|it| it.strong_count() > 0);
        if watched.processes.is_empty() {
            watched.thread = None;
            return None;
        }
        Some(watched.processes.clone())
    }
}

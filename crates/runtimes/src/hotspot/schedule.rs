//! When to look at a thread's name.

use pitot_process::{Task, procfs};
use rustc_hash::FxHashMap;

use super::threads::role_of;

/// A new thread is soon named or renamed, so looks start close together and grow apart.
const FIRST_WAIT_NS: u64 = 20_000_000;
const MAX_WAIT_NS: u64 = 2_000_000_000;
/// Each look for a thread that the JVM does not list goes through all that it does.
const MAX_FAILURES: u32 = 6;
const MAX_THREADS: usize = 1 << 16;
/// The main thread comes back under this name once `main` has returned.
const AFTER_MAIN: &str = "DestroyJavaVM";

/// When a worker looks at each thread of one JVM.
#[derive(Default)]
pub(super) struct Schedule(FxHashMap<u32, Looks>);

#[derive(Default)]
struct Looks {
    own_id: Option<u32>,
    next: u64,
    wait: u64,
    failures: u32,
    name: Option<String>,
}

impl Schedule {
    pub fn is_due(&self, tid: u32, time: u64) -> bool {
        self.0.get(&tid).is_none_or(|looks| time >= looks.next)
    }

    /// The thread's id inside its container.
    pub fn own_id(&mut self, task: Task) -> u32 {
        if self.0.len() >= MAX_THREADS {
            self.0.clear();
        }
        let own_id = &mut self.0.entry(task.tid).or_default().own_id;
        *own_id.get_or_insert_with(|| procfs::status(task).map_or(task.tid, |status| status.own_id))
    }

    /// Gives the name back if it is new.
    pub fn record(&mut self, tid: u32, time: u64, name: Option<String>) -> Option<String> {
        let looks = self.0.entry(tid).or_default();
        looks.wait = (2 * looks.wait).clamp(FIRST_WAIT_NS, MAX_WAIT_NS);
        looks.failures = if name.is_some() {
            0
        } else {
            looks.failures + 1
        };
        let is_jvms = |name: &str| role_of(name).is_some();
        looks.next = match looks.failures >= MAX_FAILURES || name.as_deref().is_some_and(is_jvms) {
            true => u64::MAX,
            false => time.saturating_add(looks.wait),
        };
        let name = name.filter(|name| looks.name.as_ref() != Some(name))?;
        let is_first = looks.name.replace(name.clone()).is_none();
        (is_first || name != AFTER_MAIN).then_some(name)
    }
}

/// The JVM tells the kernel the start of each name but the main thread's.
pub(super) fn kernel_agrees(task: Task, name: &str) -> bool {
    let is_start =
        |short: String| name.starts_with(short.trim_end_matches(char::REPLACEMENT_CHARACTER));
    name == "main" || procfs::task_name(task).is_some_and(is_start)
}

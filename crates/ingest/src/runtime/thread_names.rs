//! Gives a JVM's threads their Java names, and marks those that are the JVM's own.

use pitot_result::{LogWriter, Thread};
use pitot_unwind::hotspot::ThreadRole;
use rustc_hash::FxHashMap;

use crate::procfs;
use crate::record::Task;

/// A new thread is soon named or renamed, so looks start close together and grow apart.
const FIRST_WAIT_NS: u64 = 20_000_000;
const LONGEST_WAIT_NS: u64 = 2_000_000_000;
/// Each look for a thread that the JVM does not list goes through all that it does.
const MOST_FAILURES: u32 = 6;
const MOST_THREADS: usize = 1 << 16;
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
        if self.0.len() >= MOST_THREADS {
            self.0.clear();
        }
        let own_id = &mut self.0.entry(task.tid).or_default().own_id;
        *own_id.get_or_insert_with(|| procfs::status(task).map_or(task.tid, |status| status.own_id))
    }

    /// Gives the name back if it is new.
    pub fn record(&mut self, tid: u32, time: u64, name: Option<String>) -> Option<String> {
        let looks = self.0.entry(tid).or_default();
        looks.wait = (2 * looks.wait).clamp(FIRST_WAIT_NS, LONGEST_WAIT_NS);
        looks.failures = if name.is_some() {
            0
        } else {
            looks.failures + 1
        };
        let is_jvms = |name: &str| ThreadRole::of(name) != ThreadRole::Application;
        looks.next = match looks.failures >= MOST_FAILURES || name.as_deref().is_some_and(is_jvms) {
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

/// The writer's record of each sampled thread that still lives, by its id in the log.
#[derive(Default)]
pub(crate) struct ThreadNames(FxHashMap<u32, Entry>);

struct Entry {
    thread: Thread,
    is_in_jvm: bool,
    has_java_name: bool,
}

impl ThreadNames {
    /// Takes the kernel's name, unless Java's is known.
    pub fn define(&mut self, log: &mut LogWriter, id: u32, thread: Thread) {
        let entry = self.0.entry(id).or_insert_with(|| Entry {
            thread: thread.clone(),
            is_in_jvm: false,
            has_java_name: false,
        });
        if !entry.has_java_name {
            entry.thread = thread;
            entry.write(log, id);
        }
    }

    pub fn forget(&mut self, ended: &[u32]) {
        for id in ended {
            self.0.remove(id);
        }
    }

    /// Says that the thread is in a JVM, which may have a better name for it.
    pub fn found_in_jvm(&mut self, log: &mut LogWriter, id: u32, java_name: Option<String>) {
        let is_news = |entry: &&mut Entry| !entry.is_in_jvm || java_name.is_some();
        if let Some(entry) = self.0.get_mut(&id).filter(is_news) {
            entry.is_in_jvm = true;
            if let Some(name) = java_name {
                (entry.thread.name, entry.has_java_name) = (name, true);
            }
            entry.write(log, id);
        }
    }
}

impl Entry {
    fn write(&self, log: &mut LogWriter, id: u32) {
        let mut thread = self.thread.clone();
        thread.name += match ThreadRole::of(&thread.name) {
            _ if !self.is_in_jvm => "",
            ThreadRole::Application => "",
            ThreadRole::Compiler => " [compiler]",
            ThreadRole::Collector => " [gc]",
            ThreadRole::Runtime => " [jvm]",
        };
        log.define_thread(id, thread);
    }
}

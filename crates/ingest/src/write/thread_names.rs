//! Gives threads the names that their runtime has for them, and marks the runtime's own.

use pitot_result::{LogWriter, Thread};
use pitot_runtimes::ThreadInfo;
use rustc_hash::FxHashMap;

/// The writer's record of each sampled thread that still lives, by its id in the log.
#[derive(Default)]
pub(crate) struct ThreadNames(FxHashMap<u32, Entry>);

struct Entry {
    thread: Thread,
    role_of: Option<fn(&str) -> Option<&'static str>>,
    is_named_by_runtime: bool,
}

impl ThreadNames {
    /// Takes the kernel's name, unless the runtime's is known.
    pub fn define(&mut self, log: &mut LogWriter, id: u32, thread: Thread) {
        let entry = self.0.entry(id).or_insert_with(|| Entry {
            thread: thread.clone(),
            role_of: None,
            is_named_by_runtime: false,
        });
        if !entry.is_named_by_runtime {
            entry.thread = thread;
            entry.write(log, id);
        }
    }

    pub fn forget(&mut self, ended: &[u32]) {
        for id in ended {
            self.0.remove(id);
        }
    }

    pub fn update(&mut self, log: &mut LogWriter, id: u32, info: ThreadInfo) {
        let is_news = |entry: &&mut Entry| entry.role_of.is_none() || info.name.is_some();
        if let Some(entry) = self.0.get_mut(&id).filter(is_news) {
            entry.role_of = Some(info.role_of);
            if let Some(name) = info.name {
                (entry.thread.name, entry.is_named_by_runtime) = (name, true);
            }
            entry.write(log, id);
        }
    }
}

impl Entry {
    fn write(&self, log: &mut LogWriter, id: u32) {
        let mut thread = self.thread.clone();
        let role = self.role_of.and_then(|role_of| role_of(&thread.name));
        thread.role = role.map(String::from);
        log.define_thread(id, thread);
    }
}

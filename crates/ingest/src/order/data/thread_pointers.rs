//! Finds where a live thread's thread-local storage is, which no sample tells. glibc gives the
//! kernel the address of a list in each thread's descriptor, and on x86-64 the thread pointer is
//! that descriptor's start.

use pitot_process::Memory;
use pitot_process::procfs::Task;
use rustc_hash::FxHashMap;

/// Gives the address of a thread's list of robust futexes.
pub type FindRobustList = fn(u32) -> Option<u64>;

const DESCRIPTOR_ALIGNMENT: u64 = 64;
/// From the descriptor's start.
const MAX_LIST_OFFSET: usize = 1024;
/// An id may pass to another thread, and a process may begin another program.
const LIFETIME_NS: u64 = 1_000_000_000;

pub(super) struct ThreadPointers {
    find_list: FindRobustList,
    /// By thread and program.
    known: FxHashMap<(u32, u32), Option<u64>>,
    since: u64,
}

impl ThreadPointers {
    pub fn new(find_list: FindRobustList) -> Self {
        Self {
            find_list,
            known: FxHashMap::default(),
            since: 0,
        }
    }

    pub fn of(&mut self, task: Task, program: u32, time: u64) -> Option<u64> {
        if time.saturating_sub(self.since) > LIFETIME_NS {
            (self.known, self.since) = (FxHashMap::default(), time);
        }
        *self.known.entry((task.tid, program)).or_insert_with(|| {
            let list = (self.find_list)(task.tid)?;
            let (end, memory) = (list - list % DESCRIPTOR_ALIGNMENT, Memory::of(task.pid));
            let starts = (0..MAX_LIST_OFFSET as u64).step_by(DESCRIPTOR_ALIGNMENT as usize);
            // Its first word and its third point to itself.
            starts
                .filter_map(|back| end.checked_sub(back))
                .find(|&start| {
                    let (mut words, own) = ([0; 24], start.to_ne_bytes());
                    memory.read(start, &mut words)
                        && words.starts_with(&own)
                        && words.ends_with(&own)
                })
        })
    }
}

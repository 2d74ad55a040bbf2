//! What is known of one Python process, and the snapshots that add to it.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Range;
use std::sync::Mutex;

use pitot_unwind::Frame;
use rustc_hash::{FxHashMap, FxHasher};

use super::callers::Starts;
use super::codes::Codes;
use super::history::History;
use super::layout::GIL_BYTES;
use super::objects::Objects;
use super::snapshot::{self, Reader, SeenRun};
use super::tasks::Tasks;
use crate::context::Clock;
use crate::state::lock;

/// The mean time between two snapshots of a busy thread.
pub(super) const GAP_NS: u64 = 1_000_000;
const LIST_INTERVAL_NS: u64 = 5_000_000;
/// A thread that stands still is looked at this many times less often.
const MAX_SLOWDOWN: u64 = 16;
/// The same, in a process without samples.
const MAX_IDLE_SLOWDOWN: u64 = 100;
const IDLE_NS: u64 = 2_000_000_000;
/// The threads that a round has no time for come first in the next.
pub(super) const MAX_ROUND_NS: u64 = 500_000;
const ATTEMPTS: usize = 3;

pub(super) struct Process {
    pub objects: Objects,
    pub clock: Clock,
    /// When its snapshots began.
    pub started: u64,
    pub knowledge: Mutex<Knowledge>,
    runtime: u64,
    schedule: Mutex<Schedule>,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
pub(super) struct Knowledge {
    pub codes: Codes,
    pub history: History,
    /// By code, line, and whether it was called through a trampoline.
    pub frames: FxHashMap<(u64, Option<u32>, bool), Frame>,
    /// By the native call that starts a C frame.
    pub starts: FxHashMap<Frame, Starts>,
    pub last_sampled: u64,
}

#[derive(Default)]
struct Schedule {
    /// By the address of the thread state.
    threads: FxHashMap<u64, Thread>,
    next_listing: u64,
    random: RandomState,
}

#[derive(Default)]
struct Thread {
    due: u64,
    /// A hash of the last snapshot, and how many in a row found that it had not run.
    last: u64,
    repeats: u64,
    /// The times of the last snapshot, and of the last that was unlike it.
    last_seen: u64,
    last_different: u64,
    /// An address on its C stack.
    entry: u64,
    /// At the last snapshot, if that was like the one before.
    cpu_ns: Option<u64>,
}

impl Process {
    pub fn new(pid: u32, objects: Objects, runtime: u64, clock: Clock, codes: Codes) -> Self {
        let knowledge = Knowledge {
            codes,
            last_sampled: clock(),
            ..Knowledge::default()
        };
        Self {
            objects,
            started: clock(),
            clock,
            knowledge: knowledge.into(),
            runtime,
            schedule: Mutex::default(),
            tasks: Tasks::of(pid).into(),
        }
    }

    /// The main interpreter's.
    pub fn gil(&self) -> Option<Range<u64>> {
        let (objects, layout) = (&self.objects, &self.objects.layout);
        let start = match layout.minor {
            ..=11 => self.runtime.checked_add(layout.gil)?,
            // The pointer to the main interpreter follows that to the first.
            _ => objects.word(
                objects.word(self.runtime, layout.first_interpreter.checked_add(8)?)?,
                layout.gil,
            )?,
        };
        Some(start..start.checked_add(GIL_BYTES)?)
    }

    /// A blocked thread's frames, if it is still in the wait that it was in at `time`. `stack` is
    /// what its C stack then held at `start`, from the system call up into the interpreter.
    pub fn still_waiting(&self, time: u64, start: u64, stack: &[u8]) -> Option<Vec<SeenRun>> {
        let schedule = lock(&self.schedule);
        let above = schedule.threads.iter().filter(|it| it.1.entry >= start);
        let (&address, thread) = above.min_by_key(|it| it.1.entry)?;
        let codes = &mut lock(&self.knowledge).codes;
        let runs = Reader::new(&self.objects, codes, (self.clock)()).runs(address)?;
        // A later wait may have the same C stack under other Python callers.
        let last_elsewhere = match hash_of(&runs) == thread.last {
            true => thread.last_different,
            false => thread.last_seen,
        };
        let is_same = self.objects.bytes(start, stack.len() as u64)? == stack;
        (is_same && last_elsewhere < time).then_some(runs)
    }

    /// Takes the snapshots that are due, and says when the next one is.
    pub fn watch(&self) -> u64 {
        let (schedule, now) = (&mut *lock(&self.schedule), (self.clock)());
        let is_idle = now.saturating_sub(lock(&self.knowledge).last_sampled) > IDLE_NS;
        if now >= schedule.next_listing {
            let listed = snapshot::threads(&self.objects, self.runtime).into_iter();
            let known = |thread| (thread, schedule.threads.remove(&thread).unwrap_or_default());
            schedule.threads = listed.map(known).collect();
            let slowdown = match is_idle {
                true => MAX_IDLE_SLOWDOWN,
                false => 1 + schedule.threads.len() as u64 / 8,
            };
            schedule.next_listing = now + LIST_INTERVAL_NS * slowdown;
        }
        let mut due = Vec::from_iter(schedule.threads.iter_mut().filter(|it| it.1.due <= now));
        due.sort_unstable_by_key(|(_, thread)| thread.due);
        for (&address, thread) in due {
            self.look(address, thread);
            let slowdown = match is_idle {
                true => (MAX_SLOWDOWN + thread.repeats).min(MAX_IDLE_SLOWDOWN),
                false => (1 + thread.repeats / 4).min(MAX_SLOWDOWN),
            };
            // No rhythm of the program's must keep a caller out of sight.
            let mean = GAP_NS * slowdown;
            thread.due = now + mean / 2 + schedule.random.hash_one((now, address)) % mean;
            if (self.clock)().saturating_sub(now) > MAX_ROUND_NS {
                break;
            }
        }
        let dues = schedule.threads.values().map(|thread| thread.due);
        dues.min().unwrap_or(schedule.next_listing)
    }

    fn look(&self, address: u64, thread: &mut Thread) {
        let Knowledge { codes, history, .. } = &mut *lock(&self.knowledge);
        let now = (self.clock)();
        let read = |_| Reader::new(&self.objects, codes, now).runs(address);
        let runs = (0..ATTEMPTS).find_map(read).unwrap_or_default();
        let hash = hash_of(&runs);
        if hash != thread.last {
            (thread.repeats, thread.cpu_ns) = (0, None);
            thread.last_different = thread.last_seen;
        } else if self.objects.layout.inlines_calls() && self.has_run(address, thread) {
            thread.repeats = 0;
        } else {
            thread.repeats += 1;
        }
        (thread.last, thread.last_seen) = (hash, now);
        thread.entry = runs.last().map_or(thread.entry, |run| run.entry);
        if self.objects.layout.inlines_calls() {
            history.add(now, &runs, thread.repeats > 0);
        }
    }

    /// A thread in a long native call looks the same as one that waits for a CPU or the GIL.
    fn has_run(&self, address: u64, thread: &mut Thread) -> bool {
        let tasks = &mut *lock(&self.tasks);
        // Until a thread starts, its state may hold the id of the one that made it.
        let own_id = self.objects.word(address, self.objects.layout.task_id);
        let own_id = own_id.and_then(|id| u32::try_from(id).ok().filter(|&id| id != 0));
        let before = thread.cpu_ns;
        thread.cpu_ns = own_id.and_then(|own_id| tasks.cpu_ns(own_id));
        before.is_some_and(|before| thread.cpu_ns > Some(before))
    }
}

fn hash_of(runs: &[SeenRun]) -> u64 {
    let mut hasher = FxHasher::default();
    for frame in runs.iter().flat_map(|run| &run.frames) {
        hasher.write_u64(frame.address ^ frame.instruction.rotate_left(32));
        hasher.write_u64(frame.code.id);
    }
    hasher.finish()
}

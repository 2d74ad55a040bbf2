//! Watches for the events that let the JVM reuse memory: unloading classes and freeing code.
//!
//! ```text
//!   sample                        look
//! ────┼─────────────────────────────┼────▶ time
//!     └─ what is reused in here ────┘ would lend its name to the sample
//! ```
//!
//! What was seen both before and after a sample is certain. What was first seen after it is taken
//! only if nothing shows that memory was given back in between.

use super::counters;
use super::memory::Memory;
use super::vm::Vm;

pub(super) const MILLISECOND: u64 = 1_000_000;

/// The compilers make their counter a little after the first Java code has run.
const MAX_SEARCHES: u32 = 16;

/// The addresses of two of the JVM's counters.
#[derive(Default)]
struct Counters {
    unloaded_classes: Option<u64>,
    compilations: Option<u64>,
    searches: u32,
}

#[derive(Default)]
pub(super) struct Changes {
    heaps: Vec<u64>,
    counters: Counters,
    /// The heaps' own bookkeeping and the count of compilations, at the last look.
    code_state: Vec<u8>,
    unloaded_classes: Option<u64>,
    /// When the last look began.
    pub looked_at: u64,
    /// When the last look began that found the JVM there.
    seen_at: u64,
    /// The JVM's memory is gone, and only what is already known can be used.
    pub has_ended: bool,
    /// These grow whenever code, and whenever a method, may have been replaced.
    pub code_epoch: u64,
    pub class_epoch: u64,
    /// When each was last seen to change.
    code_changed_at: u64,
    unloaded_at: u64,
    /// Up to this time, code is known to be freed so quickly that new code proves nothing.
    churning_until: u64,
}

impl Changes {
    pub fn new(heaps: Vec<u64>) -> Changes {
        Changes {
            heaps,
            ..Changes::default()
        }
    }

    /// Makes sure that the last look came after `time`.
    pub fn catch_up(&mut self, vm: &Vm, time: u64) {
        if self.looked_at <= time && !self.has_ended {
            self.look(vm);
        }
    }

    fn look(&mut self, vm: &Vm) {
        let memory = &vm.memory;
        self.looked_at = memory.now();
        self.counters.search(vm);
        let heaps = (self.heaps.iter()).map(|&heap| memory.bytes(heap, vm.layout.heap.size));
        let Some(heaps) = heaps.collect::<Option<Vec<_>>>() else {
            self.has_ended = true;
            return;
        };
        self.seen_at = self.looked_at;
        let compilations = self.counters.compilations.and_then(|at| memory.word(at));
        let mut state = heaps.concat();
        state.extend(compilations.unwrap_or(0).to_le_bytes());
        // A block can be freed and filled again without a trace in the heap's bookkeeping.
        if state != self.code_state || compilations.is_none() {
            self.code_state = state;
            self.code_epoch += 1;
            self.code_changed_at = memory.now();
        }
        match self.counters.unloaded_classes {
            Some(_) => self.look_for_unloading(memory),
            None => self.class_epoch += 1,
        }
    }

    /// Call it after reading a method, so that the count covers that reading.
    pub fn look_for_unloading(&mut self, memory: &Memory) {
        let Some(count) = self
            .counters
            .unloaded_classes
            .and_then(|at| memory.word(at))
        else {
            return;
        };
        // At the first look, any class that is gone may have gone just now.
        if self.unloaded_classes.replace(count).unwrap_or(0) != count {
            self.class_epoch += 1;
            self.unloaded_at = memory.now();
        }
    }

    /// Notes that code was found freed, and that more may be for `duration`.
    pub fn note_freed_code(&mut self, now: u64, duration: u64) {
        self.churning_until = self.churning_until.max(now.saturating_add(duration));
    }

    pub fn has_unloaded_since(&self, time: u64) -> bool {
        time < self.unloaded_at
    }

    /// If so, what can no longer be read again may have been replaced since it was.
    pub fn has_unloaded(&self) -> bool {
        self.unloaded_at > 0
    }

    /// Whether the JVM may have reused memory between the last look and `time`, and then ended.
    pub fn ended_unwatched(&self, time: u64) -> bool {
        self.has_ended && self.has_unloaded() && time > self.seen_at
    }

    /// Whether a method that is read now may have taken the place of one that ran at `time`.
    pub fn doubts_new_method(&self, time: u64) -> bool {
        match self.counters.unloaded_classes {
            Some(_) => time < self.unloaded_at,
            None => time < self.churning_until,
        }
    }

    /// The same for compiled code.
    pub fn doubts_new_code(&self, time: u64) -> bool {
        time < self.code_changed_at && time < self.churning_until.max(self.unloaded_at)
    }
}

impl Counters {
    fn search(&mut self, vm: &Vm) {
        let is_complete = self.unloaded_classes.is_some() && self.compilations.is_some();
        if !is_complete && self.searches < MAX_SEARCHES {
            self.searches += 1;
            let directory = counters::directory(vm).unwrap_or_default();
            let address = |name| directory.get(name).copied();
            self.unloaded_classes = address("java.cls.unloadedClasses").or(self.unloaded_classes);
            self.compilations = address("sun.ci.totalCompiles").or(self.compilations);
        }
    }
}

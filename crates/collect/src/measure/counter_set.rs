//! The events that are open on one task and one CPU.

use std::ops::Range;

use pitot_ingest::Layout;

use crate::sys::perf::{PerfEvent, Reading};

pub(super) struct Counter {
    pub event: usize,
    pub open: PerfEvent,
    pub is_leader: bool,
    /// With the identifier in its records.
    pub layout: Option<(u64, Layout)>,
}

/// Counts the cycles of one group's turns.
pub(super) struct GroupCycles {
    pub pmu: String,
    /// Positions in the set's counters.
    pub members: Range<usize>,
    pub counter: CycleCounter,
}

pub(super) enum CycleCounter {
    Own(PerfEvent),
    Member(usize),
}

impl GroupCycles {
    pub fn read(&self, set: &CounterSet) -> Option<Reading> {
        match &self.counter {
            CycleCounter::Own(open) => open.read().ok(),
            CycleCounter::Member(index) => set.counters[*index].open.read().ok(),
        }
    }
}

/// The task or the CPU may also be any.
#[derive(Default)]
pub(super) struct CounterSet {
    pub counters: Vec<Counter>,
    pub group_cycles: Vec<GroupCycles>,
    pub tracker: Option<PerfEvent>,
    pub switches: Option<PerfEvent>,
    /// With the identifier in its records.
    pub waking: Option<(PerfEvent, (u64, Layout))>,
    /// Runs whenever the task is here, so its time is what a hardware event's share is of. An
    /// event's own "enabled" time also grows while the task runs on other CPUs.
    pub task_clock: Option<PerfEvent>,
    pub instructions: Option<PerfEvent>,
    /// It is on a CPU or a socket, whatever task runs there.
    pub is_of_machine: bool,
    pub starts_on_exec: bool,
    pub tid: Option<u32>,
    pub cpu: Option<u32>,
}

impl CounterSet {
    pub fn set_enabled(&self, enabled: bool) {
        let leaders = self
            .counters
            .iter()
            .filter(|counter| counter.is_leader)
            .map(|counter| &counter.open);
        let own = [&self.task_clock, &self.instructions].into_iter().flatten();
        for event in leaders
            .chain(own)
            .chain(self.waking.as_ref().map(|(open, _)| open))
        {
            // This cannot fail on an open event.
            let _ = event.set_enabled(enabled);
        }
    }

    pub fn event_count(&self) -> usize {
        let own = [
            &self.tracker,
            &self.switches,
            &self.task_clock,
            &self.instructions,
        ];
        self.counters.len()
            + self.group_cycles.len()
            + own.into_iter().flatten().count()
            + usize::from(self.waking.is_some())
    }

    /// Switches on what the program's `exec` will not.
    pub fn start(&self) {
        if !self.starts_on_exec {
            self.set_enabled(true);
        }
    }
}

//! When the JVM stopped its threads, and whether for the collector, as far as its counters show.

use std::collections::VecDeque;

use crate::hotspot::counters;
use crate::hotspot::vm::Vm;

/// Several seconds' worth, and so longer than any look waits for its worker.
const MAX_READINGS: usize = 1024;
/// Young, old and concurrent.
const MAX_COLLECTORS: usize = 3;
/// Other safepoints are overlooked if the collections near them took so many times as long.
const MIN_DOMINANCE: u64 = 10;

#[derive(Default)]
pub(super) struct Pauses {
    addresses: Option<Addresses>,
    /// Each differs from the last, and has the time by which it was first read.
    readings: VecDeque<(u64, Counts)>,
    /// When the last reading began.
    read_at: u64,
}

struct Addresses {
    /// Their count, their time, and the part of it that went on stopping the threads.
    safepoints: [u64; 3],
    /// Each one's count, its time, and when it last began and ended.
    collectors: Vec<[u64; 4]>,
    /// While the JVM starts, it collects nothing, and may have yet to add some collectors.
    are_final: bool,
}

/// A count includes what has begun, and a time only what has ended.
#[derive(Clone, Copy, Default, PartialEq)]
struct Counts {
    safepoints: u64,
    stopped_time: u64,
    collections: u64,
    collecting_time: u64,
    is_collecting: bool,
}

impl Addresses {
    fn find(vm: &Vm) -> Option<Addresses> {
        let started = *counters::directory(vm)?.get("sun.rt.vmInitDoneTime")?;
        let are_final = vm.memory.word(started)? != 0;
        let directory = counters::directory(vm)?;
        let collector = |number| {
            let names = ["invocations", "time", "lastEntryTime", "lastExitTime"];
            all(names.map(|name| {
                directory
                    .get(&format!("sun.gc.collector.{number}.{name}"))
                    .copied()
            }))
        };
        let names = ["safepoints", "safepointTime", "safepointSyncTime"];
        Some(Addresses {
            are_final,
            safepoints: all(names.map(|name| directory.get(&format!("sun.rt.{name}")).copied()))?,
            collectors: (0..MAX_COLLECTORS).filter_map(collector).collect(),
        })
    }

    fn read(&self, vm: &Vm) -> Option<Counts> {
        let word = |address| vm.memory.word(address);
        let [safepoints, time, stopping_time] = all(self.safepoints.map(word))?;
        let mut counts = Counts {
            safepoints,
            stopped_time: time.saturating_sub(stopping_time),
            ..Counts::default()
        };
        for collector in &self.collectors {
            let [count, time, began, ended] = all(collector.map(word))?;
            counts.collections = counts.collections.saturating_add(count);
            counts.collecting_time = counts.collecting_time.saturating_add(time);
            counts.is_collecting |= began > ended;
        }
        Some(counts)
    }
}

fn all<const N: usize>(values: [Option<u64>; N]) -> Option<[u64; N]> {
    (!values.contains(&None)).then(|| values.map(Option::unwrap_or_default))
}

impl Pauses {
    /// Makes sure that the last reading came after `time`.
    pub fn catch_up(&mut self, vm: &Vm, time: u64) {
        if self.read_at <= time {
            self.read(vm);
        }
    }

    fn read(&mut self, vm: &Vm) -> Option<Counts> {
        self.read_at = vm.memory.now();
        if !self.addresses.as_ref().is_some_and(|it| it.are_final) {
            self.addresses = Addresses::find(vm);
        }
        let counts = self.addresses.as_ref()?.read(vm)?;
        if self.readings.back().is_none_or(|(_, last)| *last != counts) {
            if self.readings.len() == MAX_READINGS {
                self.readings.pop_front();
            }
            self.readings.push_back((vm.memory.now(), counts));
        }
        Some(counts)
    }

    /// The last reading before `time`, and the first that differs from it.
    fn around(&self, time: u64) -> Option<(Counts, Option<Counts>)> {
        let after = self.readings.partition_point(|&(read, _)| read <= time);
        let counts = |index| self.readings.get(index).map(|&(_, counts)| counts);
        Some((counts(after.checked_sub(1)?)?, counts(after)))
    }

    pub fn has_never_collected(&mut self, vm: &Vm) -> bool {
        self.read(vm).is_some_and(|now| now.collections == 0)
    }

    /// If so, every object is where it was at `time`.
    pub fn has_not_collected_since(&mut self, vm: &Vm, time: u64) -> bool {
        let then = self.around(time).map_or_else(Counts::default, |it| it.0);
        !then.is_collecting
            && self
                .read(vm)
                .is_some_and(|now| now.collections == then.collections)
    }

    /// Whether a safepoint at `time` was for the collector.
    pub fn was_collection(&self, time: u64) -> bool {
        let (before, after) = match self.around(time) {
            Some((before, Some(after))) => (before, after),
            Some((before, None)) => return before.is_collecting,
            None => return false,
        };
        let grown = |count: fn(&Counts) -> u64| count(&after).saturating_sub(count(&before));
        let (collections, collecting) =
            (grown(|it| it.collections), grown(|it| it.collecting_time));
        let other_time = grown(|it| it.stopped_time).saturating_sub(collecting);
        // One that has not ended has no time yet, and is taken to be as long as those before it.
        let ended = after.collections.saturating_sub(1);
        let usual = (after.collecting_time.checked_div(ended)).filter(|_| after.is_collecting);
        let collecting = collecting.saturating_add(usual.unwrap_or(0));
        (collections > 0 || before.is_collecting)
            && (grown(|it| it.safepoints) <= collections
                || other_time <= collecting / MIN_DOMINANCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collection_that_is_read_before_its_end_outweighs_a_brief_safepoint() {
        let before = Counts {
            safepoints: 2,
            stopped_time: 2000,
            collections: 2,
            collecting_time: 2000,
            is_collecting: false,
        };
        let beside = |other_time: u64| {
            let during = Counts {
                safepoints: 4,
                stopped_time: 2000 + other_time,
                collections: 3,
                is_collecting: true,
                ..before
            };
            let pauses = Pauses {
                readings: [(10, before), (30, during)].into(),
                ..Pauses::default()
            };
            pauses.was_collection(20)
        };
        assert!(beside(50) && !beside(500));
    }
}

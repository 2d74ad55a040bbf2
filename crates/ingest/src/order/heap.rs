//! Puts the changes to the heaps in line with the samples, and notes whose allocations are missing.

use std::collections::BTreeSet;

use pitot_result::{Diagnostic, diagnostic};
use rustc_hash::FxHashMap;

use crate::decode::heap::HeapRecord;

const MAX_NAMES: usize = 6;
/// A program that began so shortly before the run's end may still have been loading.
const LOADING_NS: u64 = 1_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum HeapChange {
    Record(HeapRecord),
    Fork {
        parent: u32,
        child: u32,
    },
    /// By an exit or an `exec`.
    End {
        pid: u32,
    },
}

/// A program from which no block has come yet.
struct Silent {
    name: String,
    start: u64,
    /// If not, the library has not started in it.
    is_bypassed: bool,
}

#[derive(Default)]
pub(crate) struct HeapTracker {
    /// Each with its time, after so many of its job's samples.
    pub changes: Vec<(usize, u64, HeapChange)>,
    silent: FxHashMap<u32, Silent>,
    has_started: bool,
    unloaded: BTreeSet<String>,
    bypassed: BTreeSet<String>,
    lost_allocations: u64,
    has_lost_releases: bool,
    pub strangers: u64,
    time: u64,
}

fn remember(names: &mut BTreeSet<String>, name: String) {
    if names.len() <= MAX_NAMES {
        names.insert(name);
    }
}

fn list(names: &BTreeSet<String>) -> Option<String> {
    let shown = Vec::from_iter(names.iter().take(MAX_NAMES).map(String::as_str)).join(", ");
    let more = if names.len() > MAX_NAMES {
        " and others"
    } else {
        ""
    };
    (!names.is_empty()).then(|| shown + more)
}

impl HeapTracker {
    pub fn follow(&mut self, position: usize, time: u64, change: HeapChange) {
        self.time = time;
        match change {
            HeapChange::Record(HeapRecord::Started { pid, is_bypassed }) => {
                self.has_started = true;
                match self.silent.get_mut(&pid) {
                    Some(silent) if is_bypassed => silent.is_bypassed = true,
                    _ => _ = self.silent.remove(&pid),
                }
            }
            HeapChange::Record(HeapRecord::AllocationsLost(count)) => {
                self.lost_allocations = self.lost_allocations.saturating_add(count);
            }
            HeapChange::Record(HeapRecord::ReleasesLost) => self.has_lost_releases = true,
            HeapChange::End { pid } => self.end(pid),
            _ => {}
        }
        self.changes.push((position, time, change));
    }

    /// After the change that ends the program before.
    pub fn exec(&mut self, time: u64, pid: u32, name: String) {
        let silent = Silent {
            name,
            start: time,
            is_bypassed: false,
        };
        self.silent.insert(pid, silent);
    }

    fn end(&mut self, pid: u32) {
        match self.silent.remove(&pid) {
            Some(silent) if silent.is_bypassed => remember(&mut self.bypassed, silent.name),
            Some(silent) => remember(&mut self.unloaded, silent.name),
            None => {}
        }
    }

    pub fn finish(mut self) -> impl Iterator<Item = Diagnostic> {
        let is_loading = |silent: &Silent| {
            self.has_started && !silent.is_bypassed && self.time < silent.start + LOADING_NS
        };
        let running = self.silent.iter().filter(|(_, silent)| !is_loading(silent));
        for pid in Vec::from_iter(running.map(|(&pid, _)| pid)) {
            self.end(pid);
        }
        let unloaded = list(&self.unloaded).or((!self.has_started).then(|| "the program".into()));
        let unloaded = unloaded.map(|programs| {
            diagnostic!(
                AllocationsUnseen,
                "the allocations of {programs} are missing, because pitot's library could not start there",
                programs
            )
            .with_help(
                "it needs a 64-bit program that is dynamically linked, is not set-user-ID, runs as pitot's user and under no further seccomp filter, and \
                 keeps LD_PRELOAD and PITOT_ALLOCATIONS; for any other, `-e page-faults` shows what touches new memory",
            )
        });
        let bypassed = list(&self.bypassed).map(|programs| {
            diagnostic!(
                AllocationsUnseen,
                "another malloc comes before pitot's in {programs}, so only what it passes on or takes by mmap is counted",
                programs
            )
            .with_help("link that allocator as a shared library, or set LD_PRELOAD for pitot and not within its command")
        });
        let strangers = (self.strangers > 0).then(|| {
            diagnostic!(
                AllocationsUnseen,
                "{count} sampled blocks are left out, because they are of processes that pitot does not know by those ids",
                count = self.strangers
            )
            .with_help("if the program makes a PID namespace, run pitot inside it")
        });
        let help = "leave pitot a free CPU";
        let lost = (self.lost_allocations > 0).then(|| {
            diagnostic!(
                AllocationsLost,
                "{count} sampled blocks were lost, because pitot fell behind, so the bytes are too low",
                count = self.lost_allocations
            )
            .with_help(help)
        });
        let releases = self.has_lost_releases.then(|| {
            diagnostic!(
                AllocationsLost,
                "pitot missed the release of some blocks, and forgot all that it then knew, so peak-bytes may be too low"
            )
            .with_help(help)
        });
        [unloaded, bypassed, strangers, lost, releases]
            .into_iter()
            .flatten()
    }
}

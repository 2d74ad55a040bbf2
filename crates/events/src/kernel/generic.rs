//! The hardware, cache and software events that have the same number on every CPU.

use super::{TYPE_CACHE, TYPE_HARDWARE, TYPE_SOFTWARE};
use crate::EventKind;
use crate::syntax::strip_prefix_ignoring_case;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Generic {
    pub perf_type: u32,
    pub config: u64,
}

impl Generic {
    pub fn kind(self) -> EventKind {
        match (self.perf_type, self.config) {
            (TYPE_SOFTWARE, 0 | 1) => EventKind::Clock,
            (TYPE_SOFTWARE, _) => EventKind::Software,
            _ => EventKind::Hardware,
        }
    }
}

/// Names and meaning. An event's place in its table is its number.
type Row = (&'static [&'static str], &'static str);

const HARDWARE: &[Row] = &[
    (
        &["cycles", "cpu-cycles"],
        "Core clock cycles while the CPU is not halted",
    ),
    (&["instructions"], "Instructions retired"),
    (
        &["cache-references"],
        "Cache accesses, on most CPUs to the last level",
    ),
    (
        &["cache-misses"],
        "Cache misses, on most CPUs in the last level",
    ),
    (
        &["branches", "branch-instructions"],
        "Branch instructions retired",
    ),
    (&["branch-misses"], "Mispredicted branches"),
    (&["bus-cycles"], "Cycles of the bus or crystal clock"),
    (
        &["stalled-cycles-frontend", "idle-cycles-frontend"],
        "Cycles stalled in the front end",
    ),
    (
        &["stalled-cycles-backend", "idle-cycles-backend"],
        "Cycles stalled in the back end",
    ),
    (
        &["ref-cycles"],
        "Unhalted cycles at a constant rate, whatever the core's frequency",
    ),
];

const SOFTWARE: &[Row] = &[
    (&["cpu-clock"], "Nanoseconds on a CPU, by that CPU's timer"),
    (
        &["task-clock"],
        "Nanoseconds on a CPU, by the task's own clock",
    ),
    (&["page-faults", "faults"], "Page faults"),
    (
        &["context-switches", "cs"],
        "Context switches; they happen in kernel mode",
    ),
    (
        &["cpu-migrations", "migrations"],
        "Moves to another CPU; they happen in kernel mode",
    ),
    (&["minor-faults"], "Page faults served from memory"),
    (
        &["major-faults"],
        "Page faults that waited for a disk or the network",
    ),
    (
        &["alignment-faults"],
        "Unaligned accesses that the kernel fixed up",
    ),
    (
        &["emulation-faults"],
        "Instructions that the kernel emulated",
    ),
    (&["dummy"], "Counts nothing"),
    (&["bpf-output"], "Records written by BPF programs"),
    (
        &["cgroup-switches"],
        "Context switches to a task of another cgroup",
    ),
];

/// Each cache with the operations that it has, as a mask over `OPERATIONS`.
const CACHES: &[(Row, u8)] = &[
    (
        (
            &["L1-dcache", "l1-d", "l1d", "L1-data"],
            "level 1 data cache",
        ),
        0b111,
    ),
    (
        (
            &["L1-icache", "l1-i", "l1i", "L1-instruction"],
            "level 1 instruction cache",
        ),
        0b101,
    ),
    ((&["LLC"], "last-level cache"), 0b111),
    ((&["dTLB", "d-tlb", "Data-TLB"], "data TLB"), 0b111),
    (
        (&["iTLB", "i-tlb", "Instruction-TLB"], "instruction TLB"),
        0b001,
    ),
    (
        (&["branch", "bpu", "btb", "bpc"], "branch predictor"),
        0b001,
    ),
    ((&["node"], "local NUMA node's memory"), 0b111),
];

/// The plural first, then the singular, then other spellings.
const OPERATIONS: [&[&str]; 3] = [
    &["loads", "load", "read"],
    &["stores", "store", "write"],
    &[
        "prefetches",
        "prefetch",
        "speculative-read",
        "speculative-load",
    ],
];
const RESULTS: [&[&str]; 2] = [&["refs", "reference", "ops", "access"], &["misses", "miss"]];

pub(crate) fn find(name: &str) -> Option<Generic> {
    let in_table = |perf_type, table: &[Row]| {
        let has_name = |(names, _): &Row| names.iter().any(|n| n.eq_ignore_ascii_case(name));
        Some(Generic {
            perf_type,
            config: table.iter().position(has_name)? as u64,
        })
    };
    in_table(TYPE_HARDWARE, HARDWARE)
        .or_else(|| in_table(TYPE_SOFTWARE, SOFTWARE))
        .or_else(|| find_cache_event(name))
}

/// `CACHE-OPERATION-RESULT`, where one of the last two may be left out.
fn find_cache_event(name: &str) -> Option<Generic> {
    fn take<'a>(text: &'a str, spellings: &[&str]) -> Option<&'a str> {
        spellings.iter().find_map(|spelling| {
            let rest = strip_prefix_ignoring_case(text, spelling)?;
            if rest.is_empty() {
                Some(rest)
            } else {
                rest.strip_prefix('-')
            }
        })
    }
    fn choose<'a>(text: &'a str, choices: &[&[&str]]) -> (usize, &'a str) {
        let mut found = choices
            .iter()
            .enumerate()
            .filter_map(|(n, c)| Some((n, take(text, c)?)));
        found.next().unwrap_or((0, text))
    }
    CACHES
        .iter()
        .enumerate()
        .find_map(|(cache, ((names, _), operations))| {
            let rest = take(name, names).filter(|rest| !rest.is_empty())?;
            let (operation, rest) = choose(rest, &OPERATIONS);
            let (result, rest) = choose(rest, &RESULTS);
            let config = (cache | operation << 8 | result << 16) as u64;
            (rest.is_empty() && operations >> operation & 1 == 1).then_some(Generic {
                perf_type: TYPE_CACHE,
                config,
            })
        })
}

/// Every event's usual name, with its meaning.
pub(crate) fn all() -> Vec<(String, String)> {
    let mut all = Vec::new();
    for (names, meaning) in HARDWARE.iter().chain(SOFTWARE) {
        let alias = names
            .get(1)
            .map(|alias| format!(" (also {alias})"))
            .unwrap_or_default();
        all.push((names[0].to_owned(), format!("{meaning}{alias}")));
    }
    for ((names, cache), operations) in CACHES {
        let present = OPERATIONS
            .iter()
            .enumerate()
            .filter(|(n, _)| operations >> n & 1 == 1);
        for (_, spellings) in present {
            let (name, many, one) = (names[0], spellings[0], spellings[1]);
            all.push((
                format!("{name}-{many}"),
                format!("All {many} that reach the {cache}"),
            ));
            all.push((
                format!("{name}-{one}-misses"),
                format!("The {many} that miss the {cache}"),
            ));
        }
    }
    all
}

/// What a generic event counts.
pub(crate) fn meaning(event: Generic) -> String {
    let mut all = all().into_iter();
    all.find(|(name, _)| find(name) == Some(event))
        .map(|(_, meaning)| meaning)
        .unwrap_or_default()
}

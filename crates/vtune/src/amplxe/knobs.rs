//! The knobs that pitot cannot honour, and what the result lacks without each.

use super::options::truth;
use crate::console::Console;

/// Those that ask for figures.
const FIGURES: [(&str, &str); 14] = [
    (
        "analyze-mem-objects mem-object-size-min-thres",
        "figures for memory objects",
    ),
    (
        "dram-bandwidth-limits collect-memory-bandwidth",
        "figures for memory bandwidth",
    ),
    (
        "collect-pcie-bandwidth iommu mmio kernel-stack",
        "figures for devices and their traffic",
    ),
    ("analyze-persistent-memory", "figures for persistent memory"),
    ("analyze-openmp", "figures for OpenMP regions"),
    ("analyze-loops enable-trip-counts", "figures for loops"),
    ("enable-call-counts", "counts of calls"),
    ("enable-user-tasks", "ITT tasks"),
    ("enable-user-sync", "locks that are announced through ITT"),
    (
        "enable-gpu-usage enable-gpu-runtimes",
        "figures for the GPU",
    ),
    (
        "analyze-power-usage analyze-throttling-reasons",
        "figures for power and throttling",
    ),
    ("collect-affinity", "the threads' affinities"),
    (
        "enable-context-switches collect-io-waits",
        "waits, unless the analysis is threading or io",
    ),
    (
        "enable-characterization-insights",
        "figures from hardware counters, unless the analysis has its own",
    ),
];

pub fn pass_over(name: &str, value: &str, console: &mut Console) {
    let what = format!("the knob {name}");
    let asked = (FIGURES.iter()).find(|(names, _)| names.split(' ').any(|known| known == name));
    match asked {
        // To do without them is what pitot does.
        Some(_) if truth(&what, value).is_ok_and(|is_on| !is_on) => {}
        Some((_, figures)) => console.warn(format!(
            "{what} is passed over, so the result will lack {figures}"
        )),
        None => console.ignore(&what, "has no counterpart in pitot"),
    }
}

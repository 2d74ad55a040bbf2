//! The events that the kernel itself names, and what it publishes about its PMUs.

pub(crate) mod format;
pub(crate) mod generic;
pub(crate) mod layouts;
pub(crate) mod pmu;
pub(crate) mod terms;
pub(crate) mod tracepoint;
pub(crate) mod watchpoint;

use std::path::Path;

// `perf_event_attr.type` for the PMUs whose number is fixed.
pub(crate) const TYPE_HARDWARE: u32 = 0;
pub(crate) const TYPE_SOFTWARE: u32 = 1;
pub(crate) const TYPE_TRACEPOINT: u32 = 2;
pub(crate) const TYPE_CACHE: u32 = 3;
pub(crate) const TYPE_BREAKPOINT: u32 = 5;

pub(crate) fn read_trimmed(path: &Path) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}

/// The names in a directory, sorted; none if it cannot be read.
pub(crate) fn names_in(directory: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|e| e.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

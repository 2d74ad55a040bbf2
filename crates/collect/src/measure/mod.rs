//! One run: its events, its rings and its window, from the launch to the end of its log.

mod attach;
mod breakdown;
mod context;
mod counter_set;
mod counters;
mod cpu_limit;
mod cpu_time;
mod extra_events;
mod heap_reader;
mod inheritance;
mod machine_lock;
mod open;
mod proof;
mod queueing;
mod quirks;
mod reader;
mod rings;
mod run;
mod sampler;
mod supervisor;
mod switch;
mod timebase;
mod totals;
mod waits;
mod window;

pub(crate) use attach::check_targets;
pub use attach::{may_attach_to, processes_named};
pub use breakdown::{Breakdown, Count, Counts, Interval, Owner};
pub(crate) use context::RunContext;
pub(crate) use counters::check_descriptors;
pub(crate) use proof::prove_group;
pub(crate) use run::{Measured, measure};
pub(crate) use supervisor::End;

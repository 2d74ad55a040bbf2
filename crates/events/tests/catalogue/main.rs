//! The catalogue and the planner, through their public interface.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod events_file;
mod kernel_events;
mod likwid;
mod memory;
mod offcore;
mod papi;
mod perf_modifiers;
mod plan_optimal;
mod plan_pinned;
mod plan_proofs;
mod plan_rules;
mod properties;
mod shipped_tables;
mod spellings;
mod support;
mod tables_on_disk;
mod vendor_data;
mod work;
mod wrong_names;

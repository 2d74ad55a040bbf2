//! All that talks to the kernel: probing, opening events, rings, launching, attaching and control.
//!
//! ```text
//! prepare ─▶ plan ─▶ series ─▶ measure ─▶ ingest
//!                      │          ▲
//!                    launch    control
//! ```
#![cfg(target_os = "linux")]

mod allocations;
mod attr;
mod branches;
mod control;
mod cpuset;
mod data;
mod diagnose;
mod failure;
mod fatal;
mod host;
mod ibs;
mod launch;
mod limits;
mod measure;
mod message;
mod other_ranks;
mod plan;
mod prepare;
pub mod probe;
mod rates;
mod series;
mod sys;
mod wait_events;
pub mod workloads;

pub use branches::event_for_branches;
pub use control::{Action, Collection, State, Status};
pub use data::data_events;
pub use failure::Failure;
pub use measure::{Breakdown, Count, Counts, Interval, Owner, may_attach_to, processes_named};
pub use other_ranks::wait_for_other_ranks;
pub use pitot_runtimes::{ITT_JIT, NO_RUNTIME_OPTIONS, PYTHON_FRAMES};
pub use plan::{Plan, PlanRequest, PlannedRun};
pub use prepare::{default_events, note_on_frequency};
pub use rates::{DEFAULT_FREQUENCY, default_period};
pub use series::{
    JobRank, Options, Progress, Recorded, Retry, RetryState, record, sees_whole_system,
};
pub use sys::heap::Heap;
pub use sys::process::is_ignored;
pub use sys::terminal::withhold_terminal;

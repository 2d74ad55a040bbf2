//! All that talks to the kernel: probing, opening events, rings, launching and signals.
#![cfg(target_os = "linux")]

mod attr;
mod counters;
mod diagnose;
mod failure;
mod host;
mod prepare;
pub mod probe;
mod program;
mod reader;
mod rings;
mod run;
mod session;
mod signals;
mod sys;

pub use failure::Failure;
pub use prepare::{DEFAULT_FREQUENCY, Prepared, prepare, prepare_default};
pub use session::{Options, Recorded, record};

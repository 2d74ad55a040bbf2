//! pitot for aarch64, on a real kernel with an emulated PMU. `.ci/checks/aarch64` runs these.
//!
//! The guest records, and this machine's pitot reads what it left.
#![expect(clippy::print_stdout, reason = "the manual quotes these figures")]
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod counts;
mod guest;
mod java;
mod samples;
mod stacks;

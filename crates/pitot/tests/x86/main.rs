//! pitot under Linux's Intel and AMD drivers, on an emulated PMU. `.ci/checks/x86` runs these.
//!
//! The guest records, and this machine reads what it left.
#![expect(clippy::print_stdout, reason = "the manual quotes these figures")]
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod analyses;
mod collecting;
mod guest;
mod names;
mod periods;
mod scenarios;
mod selftest;
mod stacks;

//! Keeps the manual true: runs its commands, and checks its links and its options.
//! CONTRIBUTING.md says how a page marks a block that cannot run here.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

// A build on another host lacks the Intel tables that some examples show.
#[cfg(target_arch = "x86_64")]
mod commands;
mod links;
mod options;
mod page;
mod shape;

/// Fails with every fault at once, since one change often touches several pages.
#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n\n"));
}

//! The commands that collect, on the real kernel.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod cluster;
mod record;
mod runs;
mod selftest;
mod time_ranges;
mod top;

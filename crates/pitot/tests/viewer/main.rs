//! `pitot view` and `pitot export --to html`.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod browser;
mod compare;
mod file;
mod results;
mod server;

//! `pitot events` and `pitot doctor`, as a user runs them.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod doctor;
mod fetch;
mod look_up;
mod other_tools;
mod server;

use std::process::Command;

use pitot_testing::{Ran, Sandbox};

/// With nothing installed: no tables, no cache and no libpfm4.
fn bare(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.pitot_command(arguments);
    command
        .env("XDG_CACHE_HOME", sandbox.path("cache"))
        .env("PITOT_EVENT_TABLES", "")
        .env("PITOT_NO_LIBPFM", "1")
        .env("no_proxy", "*");
    command
}

/// `pitot events` with `arguments`, which blanks divide.
fn events(sandbox: &Sandbox, arguments: &str) -> Ran {
    Ran::of(bare(sandbox, &["events"]).args(arguments.split_whitespace()))
}

//! VTune users' scripts, as typed, through the links.
#![cfg(target_os = "linux")]
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod amplxe;
mod controller;
mod memory;
mod names;
mod reports;
mod slips;
mod vtl;
mod waits;

use pitot_testing::{Ran, Sandbox};

fn script(sandbox: &Sandbox, text: &str) -> Ran {
    sandbox.shell(&format!(
        "$PITOT links bin 2>/dev/null; PATH=$PWD/bin:$PATH; set -e; {text}"
    ))
}

/// The first pitot command that a call has said it stands for.
fn equivalent(ran: &Ran) -> &str {
    let mut commands = ran
        .stderr
        .lines()
        .filter_map(|line| line.split_once("in pitot's own words: "));
    commands
        .next()
        .unwrap_or_else(|| panic!("{}", ran.stderr))
        .1
}

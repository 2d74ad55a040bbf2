//! `pitot import`
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod binaries;
mod branches;
mod damage;
mod data;
mod forms;
mod loops;
mod perf;
mod periods;
mod program;
mod public_files;
mod records;
mod waits;
mod writer;

use pitot_testing::{Ran, Report, Sandbox};

/// Makes `bytes` the sandbox's newest result.
fn import(sandbox: &Sandbox, bytes: &[u8], options: &[&str]) -> Ran {
    std::fs::write(sandbox.path("perf.data"), bytes).unwrap();
    let mut command = sandbox.pitot_command(&[&["import", "perf.data"], options].concat());
    Ran::of(command.env("PERF_BUILDID_DIR", sandbox.path("cache")))
}

/// `NAME SAMPLES/COUNT` for each event.
fn totals(report: &Report) -> Vec<String> {
    let total = |event: &serde_json::Value| {
        format!(
            "{} {}/{}",
            event["name"].as_str().unwrap(),
            event["samples"],
            event["count"]
        )
    };
    report.0["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(total)
        .collect()
}

/// Each row's `field`, with its own samples.
fn rows(report: &Report, field: &str) -> Vec<String> {
    let row = |row: &serde_json::Value| {
        format!("{} {}", row[field], report.figure(row, "samples")).replace('"', "")
    };
    let mut rows: Vec<_> = report
        .rows()
        .iter()
        .map(row)
        .filter(|row| !row.ends_with(" 0"))
        .collect();
    rows.sort();
    rows
}

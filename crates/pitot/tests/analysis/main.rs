//! The commands that read a result. Real programs show that the whole path works, and synthetic
//! results give exact answers for what no machine here can record.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod advice;
mod annotate;
mod data;
mod diagnostics;
mod diff;
mod filters;
mod gate;
mod keys;
mod metric_tables;
mod metrics;
mod names;
mod one_page;
mod perf;
mod ranks;
mod repeats;
mod runs;
mod scaling;
mod steady;
mod summary;
mod tree;
mod truncated;
mod waits;

use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Report, Sandbox, sandbox};
use serde_json::Value;

/// A sandbox whose only result, `r`, has one run of `cpu-clock`.
fn with_result(fill: impl FnOnce(&mut NewRun)) -> Sandbox {
    with_events(&["cpu-clock"], fill)
}

fn with_events(events: &[&str], fill: impl FnOnce(&mut NewRun)) -> Sandbox {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), events, fill);
    sandbox
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Each row as `FIELD… own/total`, in samples of the first event.
fn brief(report: &Report, fields: &[&str]) -> Vec<String> {
    let of_row = |row: &Value| {
        let names: Vec<String> = fields.iter().map(|&field| text(&row[field])).collect();
        format!(
            "{} {}/{}",
            names.join(" "),
            report.figure(row, "samples"),
            report.figure(row, "total_samples")
        )
    };
    report.rows().iter().map(of_row).collect()
}

#[track_caller]
fn row<'a>(rows: &'a Value, function: &str) -> &'a Value {
    let found = rows["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["function"] == function);
    assert!(found.is_some(), "no {function} in {rows}");
    found.unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Each line after the header, by the header's names.
fn csv(sandbox: &Sandbox, arguments: &[&str]) -> Vec<std::collections::HashMap<String, String>> {
    let printed = sandbox
        .pitot(&[arguments, &["--format", "csv"]].concat())
        .ok()
        .stdout;
    csv::Reader::from_reader(printed.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// Tables are compared without their padding.
fn squeezed(table: &str) -> Vec<String> {
    table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[track_caller]
fn assert_has_line(table: &str, line: &str) {
    assert!(
        squeezed(table).iter().any(|found| found == line),
        "no {line:?} in:\n{table}"
    );
}

/// As many as a Poisson process with this mean gives.
fn poisson(mean: f64, random: &mut fastrand::Rng) -> u64 {
    let mut time = 0.0;
    let arrives = || {
        time -= (1.0 - random.f64()).ln();
        (time < mean).then_some(())
    };
    std::iter::from_fn(arrives).count() as u64
}

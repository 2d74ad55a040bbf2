//! Results of each format version, as the pitot of their day wrote them. Never record one again.

use std::path::Path;

use pitot_result::{Batch, PartWriter, StoredResult};
use pitot_testing::{Ran, sandbox};
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// JSON may gain fields, and nothing else may change.
fn assert_has(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            for (name, then) in fields {
                assert!(now.get(name).is_some(), "{place} lacks {name}");
                assert_has(&now[name], then, &format!("{place}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (at, (now, then)) in now.iter().zip(then).enumerate() {
                assert_has(now, then, &format!("{place}[{at}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// Each line of `figures.jsonl` has a command, and what it printed in the fixture's day.
#[test]
fn each_fixture_opens_whole_with_the_figures_of_its_day() {
    let sandbox = sandbox!();
    for version in ["format-1", "format-2"] {
        let directory = format!("{FIXTURES}/{version}");
        let figures = std::fs::read_to_string(format!("{directory}/figures.jsonl")).unwrap();
        assert!(!figures.is_empty());
        for line in figures.lines() {
            let (command, then): (String, Value) = serde_json::from_str(line).unwrap();
            let mut pitot = sandbox.pitot_command(&Vec::from_iter(command.split(' ')));
            let now = Ran::of(pitot.args(["--format", "json"]).current_dir(&directory));
            assert_has(&now.json(), &then, &command);
        }
    }
}

#[test]
fn format_1_keeps_its_marks_errors_and_machine_code() {
    let (sandbox, result) = (sandbox!(), &format!("{FIXTURES}/format-1/watchpoints"));
    sandbox.pitot(&["verify", result]).ok();
    let folded = sandbox.pitot(&["export", result, "--to", "folded"]).ok();
    assert_eq!(
        folded.stdout,
        include_str!("../fixtures/format-1/watchpoints.folded")
    );

    let lines = sandbox.report(&[result, "--by", "line"]);
    let events = lines.0["events"].as_array().unwrap();
    let samples: Value = events
        .iter()
        .map(|event| event["samples"].clone())
        .collect();
    assert_eq!(
        (lines.status(), samples),
        ("partial", json!([191, 3, 6, 9, 12, 15]))
    );
    assert_eq!(
        (&events[0]["count"], &events[0]["counted"]),
        (&json!(191_574_719), &json!(213_749_668))
    );
    let hottest = &lines.rows()[0];
    assert_eq!(
        json!([
            hottest["file"],
            hottest["line"],
            lines.figure(hottest, "samples")
        ]),
        json!(["./split.c", 7, 110])
    );
    let threads = sandbox.report(&[result, "--by", "thread"]);
    assert_eq!(threads.sum("thread", "second", "samples"), 18);

    let runs = &sandbox.json(&["info", result])["runs"];
    assert_eq!(
        runs[0]["marks"],
        json!([{"label": "cells", "time": 2.011044}])
    );
    assert_eq!(
        runs[1]["error"],
        "the program was killed by SIGABRT after 1.4 s"
    );
    let annotated = sandbox.json(&["annotate", "sixty", result]);
    assert_eq!(annotated["instructions"][0]["text"], "push rbx");
}

#[test]
fn format_1_takes_another_attempt_and_keeps_its_earlier_logs() {
    let sandbox = sandbox!();
    sandbox
        .shell(&format!("cp -r '{FIXTURES}/format-1/runs' r"))
        .ok();
    let rows = || {
        sandbox
            .report(&["r", "--event", "cpu-clock:u", "--by", "function,thread"])
            .rows()
            .to_vec()
    };
    let (before, path) = (rows(), sandbox.path("r"));
    let manifest = StoredResult::open(&path).unwrap().parts.remove(0).manifest;
    let mut run = manifest.runs[1].clone();
    let mut part = PartWriter::reopen(&path, manifest).unwrap();
    let log = part.start_run(&mut run).unwrap();
    (run.status, run.outcome) = (pitot_result::RunStatus::Failed, None);
    part.finish_run(&mut run, log).unwrap();
    part.close().unwrap();
    let info = sandbox.json(&["info", "r"]);
    assert_eq!(
        json!([info["format"], info["runs"][1]["attempt"]]),
        json!([2, 2])
    );
    assert!(before.len() > 3 && rows() == before);
}

/// No report shows these, so `figures.jsonl` cannot hold them.
#[test]
fn format_2_keeps_its_spans_and_further_columns() {
    let result = StoredResult::open(&Path::new(FIXTURES).join("format-2/rows")).unwrap();
    let (part, mut samples, mut spans) = (&result.parts[0], Vec::new(), Vec::new());
    let contents = part.read_batches(&part.manifest.runs[0], &mut |batch| match batch {
        Batch::Samples(rows, cells) => {
            samples.extend(
                (0..rows.len()).map(|row| [0, 1, 2, 3, 4].map(|column| cells.get(column, row))),
            );
        }
        Batch::Spans(kind, rows, cells) => {
            spans.extend(
                (0..)
                    .zip(rows)
                    .map(|(row, &span)| (kind.name.clone(), span, cells.get(0, row))),
            );
        }
    });
    let tables = contents.tables;
    let text = |cell: Option<u64>| cell.map(|at| &*tables.strings[at as usize]);
    let thread = |at: u64| tables.threads[at as usize].label();
    samples.retain(|cells| cells != &[None; 5]);
    let [latency, data, object, peer, waker] = samples.pop().unwrap();
    let waker = tables.walk(waker.unwrap() as u32).next().unwrap();
    let waker = &*tables.names[waker as usize].as_ref().unwrap().source[0].function;
    assert_eq!(
        json!([
            samples,
            latency,
            data,
            text(object),
            peer.map(thread),
            waker
        ]),
        json!([
            [],
            42,
            0xffff_8000_0000_1000u64,
            "lock",
            "sweeper [gc]",
            "sweep"
        ])
    );
    let spans = spans.into_iter().map(|(kind, span, name)| {
        json!([
            kind,
            thread(span.thread.into()),
            span.start_us,
            span.end_us,
            text(name)
        ])
    });
    assert_eq!(
        Value::from_iter(spans),
        json!([
            ["task", "sim", 100, 900, "step"],
            ["task", "sweeper [gc]", 300, 4000, null]
        ])
    );
}

/// As samples, its twenty pieces would have a margin of nearly their sum.
#[test]
fn format_2_keeps_which_waits_are_exact() {
    let result = format!("{FIXTURES}/format-2/waits");
    let options = ["--event", "wait-time", "--object", "table_lock"];
    let diff = sandbox!().json(&[&["diff", &result, &result], &options[..]].concat());
    let [margin, count] = ["margin", "after"].map(|field| diff["total"][field].as_f64().unwrap());
    assert!(margin < count / 2.0, "{diff}");
}

//! Results of each format version, as the pitot of their day wrote them. Never record one again.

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
    for version in ["format-1"] {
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

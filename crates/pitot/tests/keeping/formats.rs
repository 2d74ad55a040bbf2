//! A result of each format version, as the pitot of its day wrote it. Never record one again.

use pitot_testing::sandbox;
use serde_json::{Value, json};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

#[test]
fn format_1_opens_whole() {
    let sandbox = sandbox!();
    sandbox.pitot(&["verify", FORMAT_1]).ok();
    let folded = sandbox.pitot(&["export", FORMAT_1, "--to", "folded"]).ok();
    assert_eq!(folded.stdout, include_str!("../fixtures/format-1.folded"));

    let lines = sandbox.report(&[FORMAT_1, "--by", "line"]);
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
    let threads = sandbox.report(&[FORMAT_1, "--by", "thread"]);
    assert_eq!(threads.sum("thread", "second", "samples"), 18);

    let runs = &sandbox.json(&["info", FORMAT_1])["runs"];
    assert_eq!(
        runs[0]["marks"],
        json!([{"label": "cells", "time": 2.011044}])
    );
    assert_eq!(
        runs[1]["error"],
        "the program was killed by SIGABRT after 1.4 s"
    );
    let annotated = sandbox.json(&["annotate", "sixty", FORMAT_1]);
    assert_eq!(annotated["instructions"][0]["text"], "push rbx");
}

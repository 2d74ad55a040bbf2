//! `pitot analyses` and `--analysis`, as a user runs them.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;

use pitot_testing::sandbox;
use serde_json::json;

#[test]
fn the_list_says_what_works_and_a_hardware_analysis_agrees_with_it() {
    let sandbox = sandbox!();
    let list = sandbox.json(&["analyses"]);
    let built_in = &list["analyses"].as_array().unwrap()[..7];
    let names = Vec::from_iter(built_in.iter().map(|own| &own["name"]));
    assert_eq!(
        names,
        [
            "hotspots", "cpi", "topdown", "memory", "branches", "snoop", "parallel"
        ]
    );
    assert_eq!(built_in[0]["works"], true);
    for analysis in built_in {
        let name = analysis["name"].as_str().unwrap();
        let ran = sandbox.pitot(&["record", "--analysis", name, "touch", name]);
        assert_eq!(analysis["works"], sandbox.path(name).exists());
        if analysis["works"] == false {
            assert_eq!(ran.exits(125).stderr.matches("error:").count(), 1);
        }
    }
}

#[test]
fn another_cpus_analysis_is_shown_and_planned() {
    let sandbox = sandbox!();
    let shown = sandbox.json(&["analyses", "branches", "--cpu-model", "zen4"]);
    assert_eq!(
        shown["metrics"][0]["formula"],
        "100 * branch-misses / branches"
    );
    let plan = [
        "record",
        "--dry-run",
        "--analysis",
        "branches",
        "--cpu-model",
        "zen4",
    ];
    assert_eq!(sandbox.json(&plan)["runs"][0]["events"], shown["events"]);
    sandbox
        .pitot(&["analyses", "brnches"])
        .exits(1)
        .says("did you mean `branches`?");
}

#[test]
fn a_printed_analysis_is_a_file_to_start_from() {
    let script =
        "$PITOT analyses topdown --source >mine.toml; $PITOT analyses mine.toml --cpu-model zen4";
    sandbox!().shell(script).ok().prints("SMT contention (%)");
}

#[test]
fn the_manuals_analysis_is_recorded_and_outlives_its_file() {
    let sandbox = sandbox!();
    let manual = include_str!("../../../../docs/custom-metrics.md");
    let example = manual
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    assert_eq!(
        example.trim(),
        include_str!("../../../../examples/faults.toml").trim()
    );
    let extra = "[[metric]]\nname = 'Twice'\nformula = '(faults + page-faults) / faults'";
    fs::write(sandbox.path("mine.toml"), format!("{example}{extra}")).unwrap();
    sandbox
        .pitot(&["record", "--analysis", "mine.toml", "sh", "-c", "ls /"])
        .ok();
    fs::remove_file(sandbox.path("mine.toml")).unwrap();
    let report = sandbox.report(&[]);
    assert_eq!(report.0["events"][0]["name"], "page-faults");
    assert_eq!(report.0["metrics"]["Twice"]["value"], json!(2.0));
    assert!(report.0["metrics"]["New memory"]["value"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_wrong_file_stops_the_launch() {
    let sandbox = sandbox!();
    fs::write(sandbox.path("mine.toml"), "\nevents = ['page-fualts']").unwrap();
    let ran = sandbox.pitot(&["stat", "--analysis", "mine.toml", "touch", "launched"]);
    ran.exits(125).says("mine.toml:2:11").says("page-faults");
    assert!(!sandbox.path("launched").exists());
}

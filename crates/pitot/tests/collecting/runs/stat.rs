//! Counts without samples.

use pitot_testing::{User, sandbox};
use serde_json::Value;

use super::{cell, cells, launches};

#[test]
fn counts_are_exact_and_nothing_is_kept_unasked() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("cells", &[]);
    let ran = sandbox
        .shell(&format!(
            "TMPDIR=$PWD $PITOT stat -e {} {program}; ls",
            cell(47)
        ))
        .ok();
    assert_eq!(
        ran.says(&format!("{}  144", cell(47))).stdout,
        "cells\nlaunches\n"
    );
}

#[test]
fn repeats_of_several_runs_give_each_events_mean() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    let ran = sandbox
        .pitot(&[
            "stat",
            "--multi-run",
            "--repeat",
            "3",
            "-o",
            "r",
            "--format",
            "json",
            "-e",
            &cells(8),
            &program,
        ])
        .ok();
    assert_eq!(launches(&sandbox), 6);
    let printed: Value = serde_json::from_str(&ran.stderr).unwrap();
    assert_eq!(printed["events"], sandbox.report(&["r"]).0["events"]);
    for index in 0..8 {
        assert_eq!(printed["events"][index]["count"], 3 * (index + 1));
    }
}

#[test]
fn the_interval_holds_the_mean_of_runs_that_differ() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    // One launch of the program in the first run, two in the second and three in the third.
    let script = format!("echo {program} >> steps; . ./steps");
    let ran = sandbox
        .pitot(&[
            "stat",
            "-r",
            "3",
            "--format",
            "csv",
            "-e",
            &cell(9),
            "sh",
            "-c",
            &script,
        ])
        .ok();
    // 30, 60 and 90 have a standard error of 17.3, and t is 4.303. No count is below 0.
    let line = ran.stderr.lines().nth(1).unwrap();
    let figures = line
        .split(',')
        .skip(2)
        .take(3)
        .map(|figure| figure.parse::<f64>().unwrap().round());
    assert_eq!(Vec::from_iter(figures), [60.0, 0.0, 135.0]);
}

#[test]
fn the_default_events_have_the_programs_time_and_status() {
    let sandbox = sandbox!();
    let program = sandbox.build("timed", &[]);
    let ran = sandbox
        .pitot(&[
            "stat",
            "-o",
            "r",
            "sh",
            "-c",
            &format!("{program} 0.3; exit 4"),
        ])
        .exits(4)
        .says("page-faults");
    let clock = &sandbox.report(&["r"]).0["events"][0];
    assert_eq!(clock["name"], "task-clock");
    let own_ns: f64 = ran.stdout.trim().parse().unwrap();
    let ratio = clock["count"].as_f64().unwrap() / own_ns;
    assert!((1.0..1.5).contains(&ratio), "{clock} for {own_ns}");
}

#[test]
fn a_result_that_is_not_kept_is_not_offered_for_retry() {
    let ran = sandbox!().pitot(&["stat", "--repeat", "2", "mkdir", "once"]);
    ran.exits(1).says("with -o the result is kept");
}

#[test]
fn what_needs_samples_says_that_counts_have_none() {
    let sandbox = sandbox!();
    sandbox.shell("$PITOT stat -o counts true").ok();
    for (command, status) in [
        ("report --tree", 0),
        ("report --steady", 0),
        ("annotate main", 1),
    ] {
        sandbox
            .shell(&format!("$PITOT {command} counts"))
            .exits(status)
            .says("were only counted, so there");
    }
}

#[test]
fn a_sampled_total_stands_beside_the_counters() {
    let sandbox = sandbox!();
    let ran = sandbox
        .shell("$PITOT record -e page-faults:sa=100000 true")
        .ok();
    let counted = &sandbox.report(&[]).0["events"][0]["counted"];
    ran.says(&format!("0 samples, {counted} counted"));
}

#[test]
fn elapsed_user_and_system_time_need_no_counter() {
    let sandbox = sandbox!();
    let program = sandbox.build("timed_phases", &[]);
    let events = "-e duration_time,user_time,system_time";
    let script = format!("sleep 0.3; {program} 0.1 0 0");
    sandbox
        .shell(&format!("$PITOT stat -o whole {events} sh -c '{script}'"))
        .ok();
    let whole = sandbox.report(&["whole"]);
    let [elapsed, user, system] =
        [0, 1, 2].map(|event| whole.0["events"][event]["count"].as_f64().unwrap() / 1e9);
    assert!(
        user > 0.0 && elapsed >= 0.3 + user + system - 0.02,
        "{}",
        whole.0
    );
    sandbox
        .shell(&format!(
            "$PITOT stat -o asleep {events} --delay 0.2 --duration 0.1 sleep 0.5"
        ))
        .ok();
    assert_eq!(sandbox.report(&["asleep"]).0["events"][1]["count"], 0);
}

//! `pitot control` from another shell.

use pitot_testing::{Ran, Sandbox, User, is_alive, sandbox, wait_until};

use super::{let_it_end, record_stubborn};

fn state(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.json(&["control", "status"])["state"].clone()
}

#[test]
fn each_action_has_taken_effect_when_it_returns() {
    let sandbox = sandbox!(User::Unprivileged);
    let (mut running, pid) = record_stubborn(&sandbox, &["--delay", "1h"]);
    let control = |action| sandbox.pitot(&["control", action]).ok();
    assert_eq!(state(&sandbox), "waiting");
    control("resume");
    assert_eq!(state(&sandbox), "sampling");
    wait_until("samples in the live result", || {
        sandbox.report(&[]).samples() > 20
    });
    assert_eq!(sandbox.json(&["info"])["status"], "recording");
    control("pause");
    assert_eq!(state(&sandbox), "paused");
    sandbox.pitot(&["control", "mark", "--label", "quiet"]).ok();
    std::thread::sleep(std::time::Duration::from_millis(200));
    control("stop");

    let report = sandbox.report(&[]);
    assert!(report.status() == "complete" && report.total_percent("work") > 80.0 && is_alive(pid));
    assert_eq!(sandbox.report(&["--since", "quiet"]).samples(), 0);
    assert_eq!(
        sandbox.report(&["--until", "quiet"]).samples(),
        report.samples()
    );
    sandbox
        .pitot(&["control", "resume"])
        .exits(1)
        .says("has ended");
    let_it_end(&sandbox);
    running.wait().exits(7);
}

#[test]
fn cancel_leaves_no_result_and_an_unharmed_program() {
    let sandbox = sandbox!();
    let (mut running, _) = record_stubborn(&sandbox, &[]);
    sandbox.pitot(&["control", "cancel"]).ok();
    assert!(!sandbox.path("pitot-000").exists());
    let_it_end(&sandbox);
    running.wait().exits(7);
}

#[test]
fn of_two_live_collections_one_must_be_named() {
    let sandbox = sandbox!();
    let _both = ["a", "b"].map(|name| record_stubborn(&sandbox, &["-o", name]));
    sandbox
        .pitot(&["control", "stop"])
        .exits(1)
        .says("2 collections")
        .says("/a\n")
        .says("/b\n");
    sandbox.pitot(&["control", "stop", "b"]).ok();
    assert_eq!(
        ["a", "b"].map(|name| sandbox.report(&[name]).status().to_owned()),
        ["recording", "complete"]
    );
    assert_eq!(state(&sandbox), "sampling");
}

#[test]
fn stop_between_runs_leaves_the_rest_to_retry() {
    let sandbox = sandbox!();
    let mut running = sandbox.spawn(&[
        "stat",
        "-o",
        "r",
        "-r",
        "3",
        "--kill",
        "sh",
        "-c",
        "[ -e once ] && echo second && sleep 100; touch once",
    ]);
    running.wait_for("second\n");
    sandbox.pitot(&["control", "stop"]).ok();
    running.wait().ok();
    let runs = &sandbox.json(&["info", "r"])["runs"];
    assert_eq!(
        [0, 1, 2].map(|run| runs[run]["status"].as_str().unwrap()),
        ["complete", "interrupted", "pending"]
    );
}

#[test]
#[ignore = "needs root"]
fn only_the_owner_and_root_are_obeyed() {
    let (roots, others) = (sandbox!(), sandbox!(User::Unprivileged));
    let (of_root, _) = record_stubborn(&roots, &[]);
    others
        .pitot(&["control", "stop", "--pid", &of_root.pid().to_string()])
        .exits(1)
        .says("owner and root")
        .says("as the user who started it");
    assert_eq!(state(&roots), "sampling");

    let _of_other = record_stubborn(&others, &[]);
    Ran::of(
        roots
            .pitot_command(&["control", "pause"])
            .arg(others.path("pitot-000")),
    )
    .ok();
    assert_eq!(state(&others), "paused");
}

#[test]
fn a_recorder_that_is_still_starting_is_waited_for() {
    let sandbox = sandbox!();
    let mut control = sandbox.spawn(&["control", "pause", "r"]);
    // It sleeps only once it has looked in vain.
    wait_until("a first look for the recorder", || {
        assert!(!control.has_ended(), "{}", control.stderr());
        let waits_in = std::fs::read_to_string(format!("/proc/{}/wchan", control.pid()));
        waits_in.is_ok_and(|function| function.contains("nanosleep"))
    });
    let _running = sandbox.spawn(&["record", "-o", "r", "sleep", "100"]);
    control.wait().ok();
    assert_eq!(state(&sandbox), "paused");
}

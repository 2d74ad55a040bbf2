//! Comparisons and other commands on results with waits.

use pitot_ingest::WaitEvents;
use pitot_result::{Queued, Rank, Rate};
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

const PIECE_NS: u64 = 10_000_000;

/// `wait-time` alone, in pieces of 10 ms.
fn write(sandbox: &Sandbox, name: &str, fill: impl FnOnce(&mut NewRun)) {
    let events = WaitEvents::definitions(Rate::Period(1))[1..2].into();
    let part = NewPart::create(&sandbox.path(name), None).run_of(events, |run| {
        run.period = PIECE_NS;
        fill(run);
    });
    part.finish();
}

fn rows(sandbox: &Sandbox, options: &[&str], fields: &[&str]) -> Value {
    let diff = sandbox.json(&[&["diff", "a", "b"], options].concat());
    let of_row = |row: &Value| Value::from_iter(fields.iter().map(|&field| row[field].clone()));
    diff["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(of_row)
        .collect()
}

#[test]
fn a_long_wait_is_exact_and_short_ones_are_samples() {
    let sandbox = sandbox!();
    for (name, pieces, pipe) in [("a", 100, "pipe:[17]"), ("b", 115, "pipe:[42]")] {
        write(&sandbox, name, |run| {
            run.waiting("pipe", pipe, "send").add("often", pieces);
            run.waiting("lock", "table", "free")
                .exactly()
                .add("once", pieces);
            run.waiting("lock", "tiny", "free")
                .exactly()
                .add("brief", pieces / 55);
        });
    }
    assert_eq!(
        rows(&sandbox, &[], &["function", "significant"]),
        json!([["once", true], ["often", false], ["brief", false]])
    );
    assert_eq!(
        rows(
            &sandbox,
            &["--by", "wait,object"],
            &["wait", "object", "significant"]
        ),
        json!([
            ["lock", "table", true],
            ["pipe", "pipe:[unnamed]", false],
            ["lock", "tiny", false]
        ])
    );
    let gate = |options: &[&str]| {
        sandbox.pitot(&[&["diff", "a", "b", "--fail-above", "5"], options].concat())
    };
    gate(&["--event", "wait-time"])
        .exits(1)
        .says("wait-time has changed by +15.4 %");
    gate(&["--object", "table"]).exits(1).says("+15.0 %");
    gate(&["--wait", "pipe"]).ok();
}

#[test]
fn no_waiting_at_all_is_a_measurement() {
    let sandbox = sandbox!();
    write(&sandbox, "a", |run| run.time_us = 1_000_000);
    write(&sandbox, "b", |run| _ = run.add("nap", 50));
    let gate = |after| {
        sandbox.pitot(&[
            "diff",
            "a",
            after,
            "--fail-above",
            "5",
            "--event",
            "wait-time",
        ])
    };
    gate("a").ok();
    gate("b").exits(1).says("has grown from nothing");
}

#[test]
fn the_gate_fails_a_program_that_waits_twice_as_long() {
    let sandbox = sandbox!();
    for (name, seconds) in [("a", "1"), ("same", "1"), ("b", "2")] {
        sandbox.record(&["--waits", "-o", name, "sleep", seconds]);
    }
    for options in [&[][..], &["--event", "wait-time"], &["--wait", "sleep"]] {
        let gate =
            |after| sandbox.pitot(&[&["diff", "a", after, "--fail-above", "10"], options].concat());
        gate("same").ok();
        gate("b").exits(1).says("above the limit");
    }
    assert_eq!(
        rows(&sandbox, &["--by", "wait"], &["wait", "significant"])[0],
        json!(["sleep", true])
    );

    sandbox.record(&["-o", "plain", "sleep", "1"]);
    for sides in [["a", "plain"], ["plain", "a"]] {
        assert_eq!(
            sandbox.json(&["diff", sides[0], sides[1]])["event"],
            "cpu-clock"
        );
    }
}

#[test]
fn a_busy_machine_excuses_no_more_than_the_threads_own_time_in_the_queue() {
    let sandbox = sandbox!();
    for (name, elapsed_ms, queued_ms) in [("a", 1000, 50), ("b", 1400, 50), ("starved", 1400, 450)]
    {
        let events = WaitEvents::definitions(Rate::Period(1)).into();
        let part = NewPart::create(&sandbox.path(name), None).run_of(events, |run| {
            run.of_event(2).add("nap", queued_ms).time_us = 0;
            run.of_event(0).add("nap", elapsed_ms);
            let (min_ns, max_ns) = (0, 5_000_000_000);
            run.run.outcome.as_mut().unwrap().queued = Some(Queued { min_ns, max_ns });
        });
        part.finish();
    }
    let verdict = |after| {
        let ran = sandbox.pitot(&["diff", "a", after, "--fail-above", "10", "--format", "json"]);
        ran.json()["gate"][0]["verdict"].clone()
    };
    assert_eq!(verdict("b"), "fails");
    assert_ne!(verdict("starved"), "fails");
}

#[test]
fn the_elapsed_time_of_ranks_is_called_a_sum() {
    let sandbox = sandbox!();
    for index in 0..2 {
        let part = NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(2) }));
        let events = WaitEvents::definitions(Rate::Period(1)).into();
        part.run_of(events, |run| _ = run.add("nap", 1000)).finish();
    }
    sandbox
        .pitot(&["report"])
        .ok()
        .prints("2.00 s  summed over the ranks");
}

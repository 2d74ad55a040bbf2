//! Formats that know only samples, given samples of unequal periods.

use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

/// Three quarters of the events are in `burst`, which has a quarter of the samples.
fn uneven() -> Sandbox {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), &["page-faults", "cycles"], |run| {
        run.period = 900;
        run.add("burst", 1).period = 100;
        run.add("calm", 3).of_event(1).add("calm", 2);
    });
    sandbox
}

#[test]
fn folded_stacks_have_the_shares_of_the_counts() {
    let folded = uneven().pitot(&["export", "--to", "folded"]).ok();
    assert_eq!(folded.stdout, "burst 3\ncalm 1\n");
}

#[test]
fn firefox_gets_weights_where_periods_differ() {
    let profile = uneven().pitot(&["export", "--to", "firefox"]).ok().json();
    let weights = |track: usize| &profile["threads"][track]["samples"]["weight"];
    assert_eq!(
        weights(0),
        &json!([3.0, 0.33333334, 0.33333334, 0.33333334])
    );
    assert_eq!(weights(1), &Value::Null);
}

#[test]
fn folded_waits_have_the_shares_of_their_times() {
    let sandbox = crate::with_waits();
    let times = crate::reported(&sandbox, "wait-time", "count");
    let all: u64 = times.values().map(|(own, _)| own).sum();
    let stacks = sandbox.stacks(&["r", "--event", "wait-time"]);
    let lines: u64 = stacks.iter().map(|(_, samples)| samples).sum();
    for name in ["take_lock", "hold_long", "hold_briefly"] {
        let under = stacks
            .iter()
            .filter(|(stack, _)| stack.iter().any(|it| it == name));
        let found: u64 = under.map(|(_, samples)| samples).sum();
        let due = times[name].1 as f64 / all as f64 * lines as f64;
        assert!(
            (found as f64 - due).abs() <= 1.0,
            "{name}: {found} for {due}"
        );
    }
}

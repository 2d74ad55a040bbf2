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

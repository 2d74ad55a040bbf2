//! Warnings as scripts read them, and which commands repeat them.

use pitot_result::diagnostic;
use serde_json::{Value, json};

use crate::with_result;

fn codes(json: &Value) -> Vec<&str> {
    let all = json["diagnostics"].as_array().unwrap();
    all.iter()
        .map(|own| own["code"].as_str().unwrap())
        .collect()
}

#[test]
fn each_warning_in_json_has_its_diagnostic() {
    let sandbox = with_result(|run| _ = run.add("main;f", 7));
    for (command, expected) in [
        (&["report"][..], &["few-samples"][..]),
        (&["info"], &["few-samples"]),
        (&["diff", "r", "r"], &["few-samples", "single-run"]),
        (&["report", "--function", "g"], &["nothing-selected"]),
    ] {
        let json = sandbox.json(command);
        assert_eq!(codes(&json), expected, "{command:?}");
        let text = |own: &Value| {
            let parts = [&own["message"], &own["help"]].map(Value::as_str);
            Vec::from_iter(parts.into_iter().flatten()).join("; ")
        };
        let texts = json["diagnostics"].as_array().unwrap().iter().map(text);
        assert_eq!(Value::from_iter(texts), json["warnings"], "{command:?}");
    }
}

#[test]
fn how_the_recording_was_set_up_is_not_repeated_in_each_report() {
    let sandbox = with_result(|run| {
        run.add("main;f", 100);
        run.run.notes.push(diagnostic!(NoPmu, "no counters"));
    });
    assert_eq!(sandbox.pitot(&["report"]).ok().stderr, "");
    sandbox.pitot(&["info"]).ok().says("warning: no counters");
    assert_eq!(
        sandbox.json(&["report"])["diagnostics"],
        json!([{"code": "no-pmu", "message": "no counters", "help": null}])
    );
}

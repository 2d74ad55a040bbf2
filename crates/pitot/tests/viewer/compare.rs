//! With any filter, Compare is `pitot diff` with that filter.

use pitot_result::Rank;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

use crate::server::Served;

/// `before` has other paths, ids and pace. Only `solve` has changed, in the second worker of rank 1.
fn builds(old_name: &str) -> Sandbox {
    let sandbox = sandbox!();
    let sides = [
        ("before", old_name, 100, 1, 200),
        ("known", "sim", 700, 3, 300),
    ];
    for (result, name, pid, pace, solve) in sides {
        for index in 0..2 {
            let fill = |run: &mut NewRun| {
                let own = |function: &str| format!("/{result}/{name}!{function}");
                run.on((name, pid), (name, pid))
                    .add(&own("load"), 100 * pace)
                    .mark("loaded");
                for _ in 0..100 {
                    run.on((name, pid), ("worker", pid + 1))
                        .add(&own("solve"), 2);
                    run.add("/lib/libc.so!memcpy", 1)
                        .on((name, pid), ("worker", pid + 2));
                    run.add(&own("solve"), if index == 1 { solve / 100 } else { 2 });
                }
            };
            let rank = Some(Rank { index, of: Some(2) });
            NewPart::create(&sandbox.path(result), rank)
                .run(&["cycles"], fill)
                .finish();
        }
    }
    sandbox
}

fn answer(served: &Served, question: &str, argument: Value) -> Value {
    let (_, reply) = served.ask(question, argument.to_string().as_bytes());
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
}

/// In millions, before and after.
fn totals(compared: &Value) -> [u64; 2] {
    ["before", "after"].map(|side| compared["total"][side].as_u64().unwrap() / 1_000_000)
}

fn compare(served: &Served, mut scope: Value) -> [u64; 2] {
    (scope["event"], scope["kind"]) = (json!(0), json!("self"));
    totals(&answer(served, "comparison", scope))
}

fn diff(sandbox: &Sandbox, filter: &[&str]) -> [u64; 2] {
    totals(&sandbox.json(&[&["diff", "before", "known"], filter].concat()))
}

const BASELINE: [&str; 3] = ["--no-open", "--baseline", "before"];

#[test]
fn a_module_or_a_thread_stands_for_its_counterpart() {
    for old_name in ["sim", "renamed"] {
        let served = Served::of(builds(old_name), &BASELINE);
        let sandbox = &served.sandbox;
        assert_eq!(
            compare(&served, json!({"modules": ["/known/sim"]})),
            [1000, 1500]
        );
        for module in ["/known/sim", "sim", &format!("/before/{old_name}")] {
            assert_eq!(diff(sandbox, &["--module", module]), [1000, 1500]);
        }

        let threads = answer(&served, "threads", json!(null));
        let worker = (threads["threads"].as_array().unwrap().iter())
            .position(|thread| thread["rank"] == 1 && thread["tid"] == 702);
        assert_eq!(compare(&served, json!({"threads": [worker]})), [200, 300]);
        assert_eq!(diff(sandbox, &["--thread", "702"]), [400, 500]);
        assert_eq!(diff(sandbox, &["--thread", "101"]), [600, 600]);
        assert_eq!(diff(sandbox, &["--process", "sim"]), [1200, 1700]);
    }
}

#[test]
fn one_thread_of_a_pool_that_has_grown_is_not_compared_with_all() {
    let sandbox = sandbox!();
    for (name, tids) in [("before", 10..12), ("known", 20..23)] {
        NewPart::only_run(&sandbox.path(name), &["cycles"], |run| {
            tids.for_each(|tid| _ = run.on(("sim", 1), ("worker", tid)).add("f", 100));
        });
    }
    sandbox
        .pitot(&["diff", "before", "known", "--thread", "21"])
        .exits(1)
        .says("no counterpart");
    assert_eq!(diff(&sandbox, &["--thread", "worker"]), [200, 300]);
    assert_eq!(
        diff(&sandbox, &["--thread", "21", "--thread", "10"]),
        [100, 100]
    );
}

#[test]
fn each_result_has_its_own_steady_state() {
    let served = Served::of(builds("sim"), &BASELINE);
    let steady = diff(&served.sandbox, &["--steady"]);
    assert!(steady[0] > 900, "{steady:?}");
    assert_eq!(compare(&served, json!({"steady": true})), steady);
}

#[test]
fn a_window_lies_within_the_commands_own() {
    for (since, expected) in [("0.2", [400, 400]), ("loaded", [600, 200])] {
        let served = Served::of(
            builds("sim"),
            &[&BASELINE[..], &["--since", since]].concat(),
        );
        assert_eq!(
            diff(&served.sandbox, &["--since", since, "--until", "0.4"]),
            expected
        );
        assert_eq!(
            compare(&served, json!({"since": "0", "until": "0.4"})),
            expected
        );
    }
}

#[test]
fn every_row_is_that_of_diff_and_leads_to_the_results_own_function() {
    let served = Served::of(builds("renamed"), &BASELINE);
    let names = answer(&served, "names", json!(null));
    for (kind, flags) in [("self", &[][..]), ("total", &["--total"])] {
        let question = json!({"event": 0, "kind": kind, "since": "loaded"});
        let shown = answer(&served, "comparison", question);
        let command = [&["diff", "before", "known", "--since", "loaded"], flags].concat();
        let printed = served.sandbox.json(&command);
        let [shown, printed] = [&shown, &printed].map(|own| own["rows"].as_array().unwrap());
        assert_eq!([shown.len(), printed.len()], [2, 2]);
        for (shown, printed) in shown.iter().zip(printed) {
            let id = shown["ids"][0].as_u64().unwrap() as usize;
            assert_eq!(names["functions"][id], printed["function"]);
            for (own, field) in [
                ("before", "before"),
                ("after", "after"),
                ("isSignificant", "significant"),
            ] {
                assert_eq!(shown["change"][own], printed[field]);
            }
        }
    }
}

#[test]
fn the_flame_graph_sums_calls_that_are_too_small_to_draw() {
    let sandbox = sandbox!();
    for (name, callee) in [("before", "main;old"), ("known", "main;new")] {
        NewPart::only_run(&sandbox.path(name), &["cycles"], |run| {
            run.add("main;tiny;leaf", 1).add(callee, 20_000);
        });
    }
    let served = Served::of(sandbox, &BASELINE);
    let shown = answer(&served, "comparison", json!({"event": 0, "kind": "flame"}));
    let describe = |call: &Value| {
        let [before, after] = totals(&json!({"total": call["change"]}));
        let (name, ids) = (&call["function"], call["ids"].as_array().unwrap().len());
        format!("{name} in {}: {before} to {after}, {ids}", call["parent"])
    };
    assert_eq!(
        Vec::from_iter(shown["calls"].as_array().unwrap()[1..].iter().map(describe)),
        [
            r#""main" in 0: 20001 to 20001, 1"#,
            r#""[small calls]" in 1: 1 to 1, 0"#,
            r#""old" in 1: 20000 to 0, 0"#,
            r#""new" in 1: 0 to 20000, 1"#,
        ]
    );
}

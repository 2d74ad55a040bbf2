//! Node, which is named from its memory, and Python, which writes a map if pitot asks.

use std::fs;
use std::path::Path;

use pitot_testing::{Ran, Running, Sandbox, sandbox};

use crate::jdk::setting;
use crate::stacks::{Stacks, holds};

fn record(sandbox: &Sandbox, arguments: &[&str], script: &str) -> Ran {
    sandbox.record(&[arguments, &[sandbox.source(script).to_str().unwrap()]].concat())
}

fn assert_no_litter(sandbox: &Sandbox, ran: &Ran) {
    assert!(ran.stdout.starts_with("/tmp/perf-"));
    assert!(
        ran.stdout.lines().all(|map| !Path::new(map).exists()),
        "{}",
        ran.stdout
    );
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs Node"]
fn node_needs_no_flags() {
    assert_node_is_named("node");
}

#[test]
#[ignore = "needs Node 26"]
fn a_recent_node_needs_no_flags() {
    assert_node_is_named(&setting("PITOT_TEST_NODE"));
}

fn assert_node_is_named(node: &str) {
    let sandbox = sandbox!();
    let ran = record(
        &sandbox,
        &["--", "sh", "-c", r#""$0" "$1"; true"#, node],
        "chain.js",
    );
    assert_no_litter(&sandbox, &ran);
    // Node's own start is left out by keeping only the stacks that show any of the script.
    let is_script = |name: &String| {
        [
            "outer chain.js",
            "middle chain.js",
            "inner chain.js",
            "[unknown]",
        ]
        .contains(&name.as_str())
    };
    let stacks = Stacks(sandbox.stacks(&[])).only(|stack| stack.iter().any(is_script));
    assert!(stacks.count(|_| true) > 600);
    // V8 inlines `inner` in the end, and its map does not say where.
    stacks.assert_share(95.0, |stack| {
        holds(stack, &["outer chain.js", "middle chain.js"]) && stack[0] != "[truncated]"
    });
    assert!(stacks.holding(&["middle chain.js", "middle chain.js", "inner chain.js"]) > 0);
    sandbox.report(&[]).assert_complete(70.0);
}

#[test]
#[ignore = "needs Node"]
fn a_map_that_the_user_asked_for_stays() {
    let sandbox = sandbox!();
    let ran = record(
        &sandbox,
        &["--", "sh", "-c", r#"node --perf-basic"-prof" "$0""#],
        "chain.js",
    );
    fs::remove_file(ran.stdout.trim()).unwrap();
    assert!(sandbox.report(&[]).total_percent("outer chain.js") > 50.0);
}

#[test]
#[ignore = "needs Python 3.12 or later"]
fn pythons_trampolines_come_on_request() {
    let (sandbox, python) = (sandbox!(), setting("PITOT_TEST_PYTHON"));
    let ran = record(&sandbox, &["--python", "--", &python], "chain.py");
    assert_no_litter(&sandbox, &ran);
    Stacks(sandbox.stacks(&[])).assert_share(85.0, |stack| {
        let chain = [
            "<module> chain.py",
            "outer chain.py",
            "Worker.middle chain.py",
            "inner chain.py",
        ];
        stack[0] != "[truncated]"
            && stack
                .iter()
                .filter(|name| chain.contains(&name.as_str()))
                .eq(chain)
    });
}

#[test]
#[ignore = "needs Node"]
fn nodes_own_dump_gives_names_and_a_readable_file() {
    let sandbox = sandbox!();
    record(&sandbox, &["--", "node", "--perf-prof"], "chain.js");
    let report = sandbox.report(&["--by", "line"]);
    let script = sandbox.source("chain.js");
    assert!(report.percent(report.sum("file", script.to_str().unwrap(), "samples")) > 60.0);
}

fn both_nodes() -> [String; 2] {
    ["node".into(), setting("PITOT_TEST_NODE")]
}

#[test]
#[ignore = "needs Node and Node 26"]
fn each_tier_is_named_while_closures_die_young() {
    for node in both_nodes() {
        for tier in ["--max-opt=0", "--max-opt=1", "--opt"] {
            let sandbox = sandbox!();
            record(
                &sandbox,
                &[
                    "--",
                    &node,
                    tier,
                    "--no-turbo-inlining",
                    "--no-maglev-inlining",
                ],
                "closures.js",
            );
            assert!(
                sandbox.report(&[]).stack_percent("inferred") < 5.0,
                "{node} {tier}"
            );
            let (left, right) = ("left closures.js", "(anonymous) closures.js:14");
            let stacks = Stacks(sandbox.stacks(&[]));
            let under = |caller| stacks.holding(&[caller]);
            let pairs = [
                ("first closures.js", left, right),
                ("zweite_ü→ closures.js", right, left),
            ];
            for (caller, own, other) in pairs {
                assert!(
                    stacks.holding(&[caller, own]) > 40,
                    "{node} {tier} {}",
                    under(caller)
                );
                assert!(
                    3 * stacks.holding(&[caller, own]) > 2 * under(caller),
                    "{node} {tier}"
                );
                assert_eq!(stacks.holding(&[caller, other]), 0, "{node} {tier}");
            }
        }
    }
}

#[test]
#[ignore = "needs Node and Node 26"]
fn a_snapshot_starts_and_the_users_own_log_stays() {
    for node in both_nodes() {
        let sandbox = sandbox!();
        let script = format!(
            r#"set -e
            echo 'require("v8").startupSnapshot.setDeserializeMainFunction(() => console.log("started"))' > app.js
            {node} --snapshot-blob app.blob --build-snapshot app.js
            $PITOT record -q {node} --snapshot-blob app.blob
            $PITOT record -q {node} --log-deopt -e 'for (const end = Date.now() + 100; Date.now() < end;);'
            ls isolate-*-v8.log"#
        );
        sandbox.shell(&script).ok().prints("started\nisolate-");
    }
}

#[test]
#[ignore = "needs Node"]
fn a_running_node_is_named() {
    let sandbox = sandbox!();
    let script = "function spin() { console.log('ready'); for (;;); } spin()";
    let node = Running::start(sandbox.command("node").args(["-e", script]));
    node.wait_for("ready");
    sandbox.record(&["-p", &node.pid().to_string(), "--duration", "0.5"]);
    assert!(sandbox.report(&[]).total_percent("spin [eval]") > 90.0);
}

#[test]
#[ignore = "needs Python 3.12 or later"]
fn a_map_that_a_script_asks_python_for_stays() {
    let (sandbox, python) = (sandbox!(), setting("PITOT_TEST_PYTHON"));
    let program = "-c 'import os, time; print(os.getpid()); time.sleep(0.3)'";
    let script = format!("PYTHONPERFSUPPORT=1 {python} {program}; {python} -X pe\\rf {program}");
    let ran = sandbox.record(&["--python", "sh", "-c", &script]);
    let remove = |pid| fs::remove_file(format!("/tmp/perf-{pid}.map")).is_ok();
    assert_eq!(Vec::from_iter(ran.stdout.lines().map(remove)), [true, true]);
}

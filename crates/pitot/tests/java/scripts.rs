//! Node and Python, which write a map because pitot asks.

use std::fs;
use std::path::Path;

use pitot_testing::{Ran, Sandbox, sandbox};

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
#[ignore = "needs Node 26, which also writes a log"]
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
fn python_frames_come_on_request() {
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
    record(&sandbox, &["--", &python], "chain.py");
    assert_eq!(sandbox.report(&[]).total_percent("inner chain.py"), 0.0);
}

#[test]
#[ignore = "needs Node"]
fn nodes_own_dump_gives_names_and_a_readable_file() {
    let sandbox = sandbox!();
    record(
        &sandbox,
        &["--no-runtime-options", "--", "node", "--perf-prof"],
        "chain.js",
    );
    let report = sandbox.report(&["--by", "line"]);
    let script = sandbox.source("chain.js");
    assert!(report.percent(report.sum("file", script.to_str().unwrap(), "samples")) > 60.0);
}

#[test]
#[ignore = "needs Node 26, which writes its log to stdout if it cannot create it"]
fn nodes_output_is_its_own_in_a_directory_that_cannot_be_written() {
    let sandbox = sandbox!();
    let mut pitot = sandbox.pitot_command(&["record", "-e", "cpu-clock", "-o"]);
    pitot.arg(sandbox.path("r")).arg(setting("PITOT_TEST_NODE"));
    // Not even root can create a file there.
    let ran = Ran::of(pitot.arg(sandbox.source("chain.js")).current_dir("/proc")).ok();
    assert_eq!(ran.stdout.lines().count(), 1, "{}", ran.stdout);
    ran.says("from a directory that you can write to");
}

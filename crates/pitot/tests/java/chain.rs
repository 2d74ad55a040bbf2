//! `Chain.java`, whose stack and shares are known.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pitot_testing::{Running, wait_until};

use crate::jdk::Jdk;
use crate::stacks::{Stacks, holds};

const LEAF_PERCENT: f64 = 75.0;
const COARSE: &str = "an inlined method's time may stand at its caller";

pub fn is_the_chain(stack: &[String]) -> bool {
    let chain = [
        &["call_stub", "Chain.main"][..],
        &["Chain.recurse"; 21],
        &["Chain.loop"],
    ]
    .concat();
    stack[0] != "[truncated]" && holds(stack, &chain)
}

fn assert_leaf_share(stacks: &Stacks) {
    let percent = stacks.percent(stacks.holding(&["Chain.loop", "Chain.leaf"]));
    assert!(
        (percent - LEAF_PERCENT).abs() < 12.0,
        "the leaf has {percent:.1} %"
    );
}

fn kind_percent(jdk: &Jdk, kind: &str) -> f64 {
    let report = jdk.report(&["--by", "kind", "--thread", "main"]);
    report.percent(report.sum("kind", kind, "total_samples"))
}

on_each_jdk!(compiled);
fn compiled(jdk: &Jdk) {
    let ran = jdk.record_java(&["Chain", "1"]);
    assert!(!ran.stderr.contains("have no lines"), "{}", ran.stderr);
    let stacks = jdk.steady();
    stacks.assert_share(95.0, is_the_chain);
    assert_leaf_share(&stacks);
    assert!(kind_percent(jdk, "inlined") > 40.0);
    assert!(kind_percent(jdk, "c2") + kind_percent(jdk, "c2-osr") > 40.0);

    let report = jdk.report(&["--by", "line"]);
    let rows = report
        .rows()
        .iter()
        .filter(|row| row["file"] == "Chain.java");
    let in_leaf = rows.filter(|row| (9..=15).contains(&row["line"].as_u64().unwrap()));
    let samples = in_leaf.map(|row| report.figure(row, "samples")).sum();
    assert!(report.percent(samples) > 40.0, "{report:?}");
}

on_each_jdk!(interpreted);
fn interpreted(jdk: &Jdk) {
    // The loop's own bytecodes take some points from the leaf, which leaves less room for noise.
    let java = jdk.tool("java");
    jdk.record(&["-F", "4000", "--", &java, "-Xint", "Chain", "0.7"]);
    let stacks = jdk.steady();
    stacks.assert_share(95.0, is_the_chain);
    assert_leaf_share(&stacks);
    assert!(kind_percent(jdk, "interpreted") > 50.0);
    assert_eq!(kind_percent(jdk, "c1") + kind_percent(jdk, "c2"), 0.0);
}

on_each_jdk!(attached);
fn attached(jdk: &Jdk) {
    let java = Running::start(
        jdk.command(jdk.tool("java"))
            .args(["-Xbatch", "Chain", "600"]),
    );
    java.wait_for("started");
    let beside = [&jdk.tool("java"), "Chain", "0.7"];
    // A second JVM only sets the time, so that it is as much CPU time on a busy machine.
    let ran = jdk.record(&[&["-p", &java.pid().to_string(), "--"][..], &beside].concat());
    ran.says(COARSE);
    jdk.folded(&["--thread", "main"])
        .assert_share(95.0, is_the_chain);
}

on_each_jdk!(attaching_blames_no_method_for_the_one_before_it);
fn attaching_blames_no_method_for_the_one_before_it(jdk: &Jdk) {
    let mut java = jdk.command(jdk.tool("java"));
    // `main` would in time be compiled too, with `repeat` inside it.
    let java = Running::start(java.args(["-Xbatch", "-XX:-UseOnStackReplacement", "Wrapped"]));
    java.wait_for("compiled");
    let beside = [&jdk.tool("java"), "Chain", "0.4"];
    jdk.record(&[&["-p", &java.pid().to_string(), "--"][..], &beside].concat());
    let stacks = jdk.folded(&["--thread", "main"]);
    stacks.assert_share(85.0, |stack| {
        stack.ends_with(&["Wrapped.repeat".into(), "Wrapped.both".into()])
    });
}

#[test]
#[ignore = "needs JDK 21"]
fn a_killed_attach_still_doubts_inlined_leaves() {
    let jdk = Jdk::new(21);
    let java = Running::start(
        jdk.command(jdk.tool("java"))
            .args(["-Xbatch", "Chain", "600"]),
    );
    java.wait_for("started");
    let mut pitot = jdk.spawn(&["record", "-e", "cpu-clock", "-p", &java.pid().to_string()]);
    pitot_testing::wait_until("a compiled method is sampled", || {
        jdk.pitot(&["report", "--by", "kind"])
            .stdout
            .contains(" inlined")
    });
    pitot.signal(nix::sys::signal::Signal::SIGKILL);
    pitot.wait();
    jdk.pitot(&["report"]).says(COARSE);
}

#[test]
#[ignore = "needs JDK 21"]
fn the_first_compiler_has_its_own_kind() {
    let jdk = Jdk::new(21);
    jdk.record_java(&["-Xbatch", "-XX:TieredStopAtLevel=1", "Chain", "0.5"]);
    assert!(kind_percent(&jdk, "c1") > 40.0);
    assert_eq!(kind_percent(&jdk, "c2"), 0.0);
    jdk.steady().assert_share(90.0, is_the_chain);
}

#[test]
#[ignore = "needs JDK 21"]
fn code_entered_in_a_loop_has_its_own_kind_and_its_callers() {
    let jdk = Jdk::new(21);
    for (flag, kind) in [
        ("-XX:TieredStopAtLevel=1", "c1-osr"),
        ("-XX:-TieredCompilation", "c2-osr"),
    ] {
        jdk.record_java(&["-Xbatch", flag, "OneLoop", "1"]);
        let percent = kind_percent(&jdk, kind);
        assert!(percent > 40.0, "{kind} has {percent:.1} %");
        jdk.steady().assert_share(90.0, |stack| {
            stack[0] != "[truncated]" && holds(stack, &["call_stub", "OneLoop.main"])
        });
    }
}

/// Starts recording an endless chain, and gives pitot and the JVM's id once samples are stored.
fn record_in_background(jdk: &Jdk) -> (Running, Pid) {
    let script = format!("echo $$; exec {} Chain 600", jdk.tool("java"));
    let pitot = jdk.spawn(&["record", "-e", "cpu-clock", "--", "sh", "-c", &script]);
    pitot.wait_for("started");
    wait_until("samples in the loop", || {
        std::thread::sleep(Duration::from_millis(500));
        jdk.folded(&[]).holding(&["Chain.loop"]) > 400
    });
    let pid = pitot.stdout().lines().next().unwrap().parse().unwrap();
    (pitot, Pid::from_raw(pid))
}

#[test]
#[ignore = "needs JDK 17"]
fn a_killed_jvm_leaves_named_frames() {
    let jdk = Jdk::new(17);
    let (mut pitot, java) = record_in_background(&jdk);
    kill(java, Signal::SIGKILL).unwrap();
    pitot.wait().exits(137);
    jdk.steady().assert_share(90.0, is_the_chain);
}

#[test]
#[ignore = "needs JDK 25"]
fn a_killed_pitot_leaves_named_frames() {
    let jdk = Jdk::new(25);
    let (mut pitot, _) = record_in_background(&jdk);
    pitot.signal_group(Signal::SIGKILL);
    pitot.wait().exits(137);
    assert_eq!(jdk.report(&[]).status(), "partial");
    jdk.steady().assert_share(95.0, is_the_chain);
}

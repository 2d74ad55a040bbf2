//! What pitot adds to a program's environment, and what it leaves alone.

use std::time::Duration;

use pitot_testing::{Ran, sandbox, wait_until};

use crate::chain::is_the_chain;
use crate::jdk::Jdk;

#[test]
fn no_runtime_finds_options_in_the_environment() {
    let sandbox = sandbox!();
    let added = |options| {
        let script = format!(
            "export PYTHONPERFSUPPORT=0; comm -13 <(env | sort) <($PITOT {options} -q env | sort)"
        );
        let lines = sandbox.shell(&script).ok().stdout;
        let names = lines.lines().filter_map(|line| line.split('=').next());
        Vec::from_iter(names.filter(|name| *name != "_")).join(" ")
    };
    let always = "INTEL_LIBITTNOTIFY64 PITOT_CONTROL";
    assert_eq!(added("record"), always);
    assert_eq!(
        added("record --python"),
        format!("{always} PYTHONPERFSUPPORT")
    );
}

fn a_launcher_reads_the_version_as_it_does_without_pitot(jdk: &Jdk) {
    let java = jdk.tool("java");
    let own = Ran::of(jdk.command(&java).arg("-version")).ok();
    let profiled = jdk.record(&["-q", "--", &java, "-version"]);
    assert_eq!((profiled.stdout, profiled.stderr), (own.stdout, own.stderr));
}
on_each_jdk!(a_launcher_reads_the_version_as_it_does_without_pitot);

fn inlining_is_recorded_unless_the_user_declines(jdk: &Jdk) {
    // The JVM runs until pitot has seen its compiled code, however late that is.
    let is_exact = |pitot: &[&str], java: &[&str]| {
        let (record, tool) = (["record", "-e", "cpu-clock"], jdk.tool("java"));
        let words = [&record, pitot, &["--", &tool], java, &["Chain", "600"]];
        let running = jdk.spawn(&words.concat());
        running.wait_for("started");
        wait_until("compiled code is sampled", || {
            std::thread::sleep(Duration::from_millis(100));
            jdk.report(&["--by", "kind"])
                .sum("kind", "c2", "total_samples")
                > 20
        });
        jdk.pitot(&["control", "stop"]).ok();
        !jdk.report(&[]).warnings().contains("have no lines")
    };
    assert!(is_exact(&[], &[]));
    assert!(!is_exact(&["--no-runtime-options"], &[]));
    assert!(!is_exact(
        &[],
        &["-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"]
    ));
}

mod inlining_is_recorded_unless_the_user_declines {
    on_each_jdk!(inlining_is_recorded_unless_the_user_declines: jdk_8 8, jdk_25 25);
}

#[test]
#[ignore = "needs JDK 17"]
fn code_from_before_the_flag_was_set_is_not_called_exact() {
    let jdk = Jdk::new(17);
    // pitot stands still while the JVM starts and compiles its hot methods.
    let script = format!(
        "kill -STOP $PPID; {} Chain 1.5 & while [ $(cut -d' ' -f14 /proc/$!/stat) -lt 50 ]; do sleep 0.02; done; \
         kill -CONT $PPID; wait",
        jdk.tool("java")
    );
    jdk.record(&["sh", "-c", &script])
        .says("before pitot could ask");
}

#[test]
#[ignore = "needs JDKs 8 and 21"]
fn the_jvms_of_a_script_merge_by_method() {
    let (jdk, other) = (Jdk::new(8), Jdk::new(21));
    let script = format!(
        "{} Chain 0.5 && {} Chain 0.5",
        jdk.tool("java"),
        other.tool("java")
    );
    let mut pitot = jdk.pitot_command(&["record", "-e", "cpu-clock", "--", "sh", "-c", &script]);
    let ran = Ran::of(pitot.env("JAVA_TOOL_OPTIONS", "-Dmine=kept")).ok();
    assert_eq!(ran.stdout, "started with kept\n".repeat(2));
    assert!(jdk.folded(&[]).count(is_the_chain) > 800);
    let report = jdk.report(&[]);
    let rows: Vec<_> = report
        .rows()
        .iter()
        .filter(|row| row["function"] == "Chain.leaf")
        .collect();
    assert!(
        rows.len() == 1 && report.figure(rows[0], "samples") > 500,
        "{rows:?}"
    );
}

#[test]
#[ignore = "needs JDK 17"]
fn several_runs_merge_by_method() {
    let jdk = Jdk::new(17);
    let watched: Vec<String> = (0..5)
        .map(|cell| format!("mem:{:#x}/8:w:u", 0x1000 + 8 * cell))
        .collect();
    let events = format!(
        "{{cpu-clock,{}}},{{task-clock,{}}}",
        watched[..4].join(","),
        watched[4]
    );
    jdk.pitot(&[
        "record",
        "--multi-run",
        "-e",
        &events,
        "--",
        &jdk.tool("java"),
        "Chain",
        "0.5",
    ])
    .ok();
    assert_eq!(jdk.json(&["info"])["runs"].as_array().unwrap().len(), 2);
    let report = jdk.report(&[]);
    let row = report
        .rows()
        .iter()
        .find(|row| row["function"] == "Chain.leaf")
        .unwrap();
    for event in ["cpu-clock", "task-clock"] {
        assert!(
            row["events"][event]["samples"].as_u64().unwrap() > 200,
            "{row}"
        );
    }
}

#[test]
#[ignore = "needs JDK 17"]
fn leaves_have_names_without_stacks() {
    let jdk = Jdk::new(17);
    jdk.record(&["--stacks", "none", "--", &jdk.tool("java"), "Chain", "0.5"]);
    assert!(jdk.folded(&[]).holding(&["Chain.loop", "Chain.leaf"]) > 200);
}

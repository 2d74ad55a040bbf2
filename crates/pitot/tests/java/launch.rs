//! What pitot adds to a program's environment, and what it leaves alone.

use pitot_testing::{Ran, sandbox};

use crate::chain::is_the_chain;
use crate::jdk::Jdk;

fn environment(own: &[(&str, &str)], arguments: &[&str]) -> String {
    let show = r#"echo "$JAVA_TOOL_OPTIONS|$NODE_OPTIONS|$PYTHONPERFSUPPORT""#;
    let sandbox = sandbox!();
    let mut command =
        sandbox.pitot_command(&[arguments, &["-e", "cpu-clock", "--", "sh", "-c", show]].concat());
    for name in ["JAVA_TOOL_OPTIONS", "NODE_OPTIONS", "PYTHONPERFSUPPORT"] {
        command.env_remove(name);
    }
    Ran::of(command.envs(own.iter().copied())).ok().stdout
}

#[test]
fn options_follow_the_users_own() {
    assert_eq!(
        environment(
            &[
                ("JAVA_TOOL_OPTIONS", "-Xmx1g"),
                ("NODE_OPTIONS", "--no-warnings")
            ],
            &["record"]
        ),
        "-Xmx1g -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints|\
         --no-warnings --perf-basic-prof-only-functions --interpreted-frames-native-stack|\n"
    );
}

#[test]
fn a_users_own_choice_stands() {
    let own = [
        ("JAVA_TOOL_OPTIONS", "-XX:-DebugNonSafepoints"),
        ("NODE_OPTIONS", "--perf-basic-prof"),
    ];
    assert_eq!(
        environment(&own, &["record"]),
        "-XX:-DebugNonSafepoints|--perf-basic-prof|\n"
    );
}

#[test]
fn nothing_is_added_when_declined_or_only_counting() {
    assert_eq!(environment(&[], &["stat"]), "||\n");
    assert_eq!(
        environment(&[], &["record", "--no-runtime-options"]),
        "||\n"
    );
    assert_eq!(
        environment(&[], &["record", "--no-runtime-options", "--python"]),
        "||1\n"
    );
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

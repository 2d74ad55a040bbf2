//! Machines that have little to give.

use pitot_testing::{User, sandbox};

#[test]
#[ignore = "needs the user's allowance of locked memory to itself"]
fn without_locked_memory_the_rings_shrink() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("split", &[]);
    let ran = sandbox.shell(&format!("ulimit -l 0; for try in $(seq 200); do $PITOT record -o r {program} 0.5 && break; sleep 0.2; done"));
    ran.ok().says("sixty");
    assert!(sandbox.report(&["r"]).0["events"][0]["samples"].as_u64() > Some(100));
}

#[test]
fn few_descriptors_are_raised_or_named() {
    let sandbox = sandbox!(User::Unprivileged);
    sandbox.shell("ulimit -Sn 12; $PITOT record true").ok();
    sandbox
        .shell("ulimit -n 16; $PITOT record touch ran")
        .exits(125)
        .says("ulimit -Hn");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_filter_on_system_calls_is_told_from_a_setting() {
    let sandbox = sandbox!();
    let filter = sandbox.build("without_perf", &[]);
    sandbox
        .shell(&format!("{filter} $PITOT record true"))
        .exits(125)
        .says("seccomp");
}

#[test]
fn a_log_that_cannot_grow_leaves_the_program_running_and_the_result_readable() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let script = format!(
        "ulimit -f 7; $PITOT record -e cpu-clock -F 10000 -- sh -c '{program} 1.5; echo unharmed' 2>&1 | cat >&2; exit ${{PIPESTATUS[0]}}"
    );
    sandbox
        .shell(&script)
        .exits(125)
        .says("run-001")
        .says("File too large")
        .says("unharmed");
    assert_eq!(sandbox.report(&[]).status(), "partial");
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_is_named_and_what_was_written_opens() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let inside = format!(
        "mount -t tmpfs -o size=1m none disk; \
         $PITOT record -e cpu-clock -F 10000 -o disk/r -- sh -c \"{program} 0.5; cat /dev/zero > disk/fill; {program} 1.5; echo unharmed\"; \
         status=$?; cp -r disk/r .; exit $status"
    );
    let ran = sandbox.shell(&format!("mkdir disk; unshare -m sh -c '{inside}'"));
    ran.exits(125)
        .says("disk/r")
        .says("No space left")
        .prints("unharmed");
    let report = sandbox.report(&["r"]);
    assert!(report.status() == "partial" && report.total_percent("sixty") > 20.0);
    assert!(
        sandbox.json(&["info", "r"])["runs"][0]["error"]
            .as_str()
            .unwrap()
            .contains("No space left")
    );
}

//! Machines that have little to give.

use pitot_synthetic::NewPart;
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
    for limit in [4, 5, 6, 16] {
        sandbox
            .shell(&format!("ulimit -n {limit}; $PITOT record touch ran"))
            .exits(125)
            .says("ulimit -Hn");
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn descriptors_that_run_out_on_the_programs_files_are_named() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let refusal = sandbox
        .shell("ulimit -n 16; $PITOT record -e cpu-clock true")
        .stderr;
    let mut after = refusal
        .split("needs ")
        .skip(1)
        .flat_map(str::split_whitespace);
    let needed = after.next().unwrap();
    let script = format!(
        "for n in $(seq 40); do cp {program} copy$n; done; ulimit -n {needed}; \
         $PITOT record -e cpu-clock sh -c 'for copy in ./copy*; do $copy 0.01 & done; wait'"
    );
    let ran = sandbox
        .shell(&script)
        .ok()
        .says("has no names")
        .says("ulimit -Hn");
    assert!(
        !ran.stderr.contains("keep the file in place"),
        "{}",
        ran.stderr
    );
    assert_eq!(sandbox.report(&[]).status(), "complete");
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

#[test]
fn a_limit_on_address_space_is_lived_within() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    sandbox
        .shell(&format!(
            "ulimit -v 400000; $PITOT record -q {program} 0.3 && $PITOT report"
        ))
        .ok()
        .prints("sixty");
}

#[test]
fn running_out_of_address_space_names_the_limit() {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), &["cpu-clock"], |run| {
        for function in 0..100_000 {
            run.add(&format!("f{function:0200}"), 1);
        }
    });
    let loosen = "for limit in $(seq 20000 4000 200000); do \
        (ulimit -c 0 -v $limit; $PITOT report r) 2> said; status=$?; \
        grep 'ulimit -v' said && exit $status; done";
    sandbox.shell(loosen).exits(125).prints("raise `ulimit -v`");
}

#[test]
#[ignore = "needs prlimit"]
fn an_abort_is_put_down_to_memory_only_when_none_is_left() {
    let sandbox = sandbox!();
    let abort = |before: &str| {
        let program = format!("{before} kill -ABRT $PPID; sleep 0.1");
        sandbox.shell(&format!(
            "ulimit -c 0; $PITOT record -q sh -c '{program}'; exit $?"
        ))
    };
    abort("").exits(134);
    let exhaust = "while ! grep -q pitot-supervise /proc/$PPID/task/*/comm; do sleep 0.01; done; \
        prlimit --pid $PPID --as=1000000;";
    abort(exhaust).exits(125).says("raise `ulimit -v`");
}

#[test]
fn a_recording_under_any_limit_on_address_space_works_or_names_it() {
    let sandbox = sandbox!();
    let under = |kib: u32, arguments| {
        sandbox.shell(&format!("ulimit -c 0 -v {kib}; exec $PITOT {arguments}"))
    };
    // Below this the binary cannot be loaded.
    let mut limits = (8000..400_000).step_by(3000);
    limits.find(|&kib| under(kib, "--version").status == 0);
    let mut failures = 0;
    for kib in limits {
        let ran = under(kib, "record -q -- sh -c 'touch began; sleep 0.1; rm began'");
        assert!(!sandbox.path("began").exists(), "{ran:?}");
        if ran.status == 0 {
            break;
        }
        ran.exits(125).says("raise `ulimit -v`");
        failures += 1;
    }
    assert!((1..100).contains(&failures));
}

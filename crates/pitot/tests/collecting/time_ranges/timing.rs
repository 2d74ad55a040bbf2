//! `--delay`, `--duration` and `--kill`. The margins are wide; the benchmark measures the edges.

use pitot_testing::{Running, is_alive, sandbox, wait_until};

use super::{let_it_end, record_stubborn};

#[test]
fn a_window_holds_only_its_phase_and_is_named_from_the_first_sample() {
    let sandbox = sandbox!();
    let program = sandbox.build("timed_phases", &[]);
    sandbox.record(&[
        "--delay",
        "800ms",
        "--duration",
        "0.4",
        "--kill",
        &program,
        "0.3",
        "1.7",
        "100",
    ]);
    let report = sandbox.report(&[]);
    assert_eq!(
        (report.status(), report.total_percent("wanted")),
        ("complete", 100.0)
    );
    report.assert_complete(100.0);
}

#[test]
fn the_window_applies_to_calibration_and_to_every_run() {
    let sandbox = sandbox!();
    let (cells, events) = (
        sandbox.build("cells", &[]),
        Vec::from_iter((0..8).map(|cell| format!("mem:0x100000{:02x}/8:w:u", 8 * cell))).join(","),
    );
    let script = format!("{cells}; $PITOT control resume; {cells}; $PITOT control pause; {cells}");
    sandbox
        .pitot(&[
            "record",
            "--paused",
            "--calibrate",
            "--multi-run",
            "-e",
            &events,
            "sh",
            "-c",
            &script,
        ])
        .ok();
    let report = sandbox.report(&[]);
    for cell in 0..8 {
        assert_eq!(report.0["events"][cell]["counted"], 3 * (cell + 1));
    }
}

#[test]
fn a_program_that_ends_in_the_delay_ends_pitot_with_both_times_named() {
    let sandbox = sandbox!();
    for command in ["record", "stat"] {
        let ran = sandbox
            .spawn(&[command, "--delay", "1h", "sh", "-c", "exit 3"])
            .wait();
        ran.exits(3)
            .says("the program ended after")
            .says("delay of 3600 s");
    }
    sandbox
        .spawn(&["record", "--calibrate", "--delay", "1h", "true"])
        .wait()
        .exits(125)
        .says("delay of 3600 s");
}

#[test]
fn the_result_is_finished_at_the_end_of_the_duration_and_the_program_runs_on() {
    let sandbox = sandbox!();
    let (mut running, pid) = record_stubborn(&sandbox, &["--duration", "100ms"]);
    running.wait_for("waiting for the program");
    assert!(sandbox.report(&[]).status() == "complete" && is_alive(pid));
    let_it_end(&sandbox);
    assert!(!running.wait().exits(7).stdout.contains("got"));
}

#[test]
fn kill_ends_a_scripts_children_too_even_those_that_ignore_sigterm() {
    let sandbox = sandbox!();
    let program = sandbox.build("stubborn", &[]);
    let mut running = sandbox.spawn(&["record", "--kill", "sh", "-c", &format!("{program}; true")]);
    running.wait_for("pid ");
    sandbox.pitot(&["control", "stop"]).ok();
    let ran = running.wait().ok().prints("got 15").says("got SIGKILL");
    wait_until("the child to die", || {
        !is_alive(
            ran.stdout
                .split_whitespace()
                .nth(1)
                .unwrap()
                .parse()
                .unwrap(),
        )
    });
}

#[test]
fn kill_ends_orphans_and_what_a_handler_starts_but_no_bystander() {
    let sandbox = sandbox!();
    let program = "(sleep 100 & echo $! > orphan); trap 'sleep 100 & echo $! > late; exit' TERM; $PITOT control stop; while :; do sleep 0.05; done";
    std::fs::write(sandbox.path("program"), program).unwrap();
    let line = "sleep 100 & echo $! > bystander; exec $PITOT record --kill sh program";
    let mut running = Running::start(sandbox.command("sh").args(["-c", line]));
    running.wait().ok();
    let lives = |name| {
        is_alive(
            std::fs::read_to_string(sandbox.path(name))
                .unwrap()
                .trim()
                .parse()
                .unwrap(),
        )
    };
    wait_until("both to die", || !lives("orphan") && !lives("late"));
    assert!(lives("bystander"));
}

#[test]
fn an_orphan_that_ends_under_kill_leaves_no_zombie() {
    let script = "pid=$(sleep 0.1 & echo $!); while kill -0 $pid; do sleep 0.01; done; exit 3";
    sandbox!()
        .spawn(&["record", "--kill", "sh", "-c", script])
        .wait()
        .exits(3);
}

#[test]
fn a_program_that_is_being_killed_has_its_calls_answered() {
    let script = "trap '$PITOT control status; exit' TERM; $PITOT control stop; while :; do sleep 0.05; done";
    sandbox!()
        .spawn(&["stat", "-r", "2", "--kill", "sh", "-c", script])
        .wait()
        .ok()
        .prints("waiting (run 1 of 2");
}

#[test]
fn outlast_does_not_wait_for_a_resume_that_cannot_come() {
    sandbox!()
        .spawn(&[
            "record",
            "--paused",
            "--outlast",
            "--duration",
            "0.1",
            "false",
        ])
        .wait()
        .exits(1);
}

//! Signals, as terminals and batch schedulers send them.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pitot_testing::{Running, User, is_alive, sandbox, wait_until};

use super::{let_it_end, record_stubborn};

/// Longer than pitot waits to learn whether the program has had a signal too.
const SETTLE: Duration = Duration::from_millis(400);

fn check_once(signal: Signal, send: impl Fn(&Running, i32)) {
    let sandbox = sandbox!();
    let (mut running, pid) = record_stubborn(&sandbox, &[]);
    send(&running, pid);
    running.wait_for("waiting for the program");
    let report = sandbox.report(&[]);
    assert!(report.status() == "complete" && report.total_percent("work") > 50.0);
    running.wait_for("got");
    std::thread::sleep(SETTLE);
    let_it_end(&sandbox);
    let ran = running
        .wait()
        .exits(7)
        .prints(&format!("got {:02}", signal as i32));
    assert_eq!(ran.stdout.matches("got").count(), 1);
}

#[test]
fn a_terminals_signal_reaches_the_program_once() {
    for signal in [Signal::SIGINT, Signal::SIGHUP] {
        check_once(signal, |running, _| running.signal_group(signal));
    }
}

#[test]
fn a_signal_to_pitot_alone_is_passed_on_once() {
    check_once(Signal::SIGTERM, |running, _| {
        running.signal(Signal::SIGTERM)
    });
}

#[test]
fn a_scheduler_that_signals_each_process_reaches_the_program_once() {
    check_once(Signal::SIGTERM, |running, _| {
        let children =
            std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", running.pid())).unwrap();
        for pid in children
            .split_whitespace()
            .map(|pid| pid.parse().unwrap())
            .chain([running.pid()])
        {
            kill(Pid::from_raw(pid), Signal::SIGTERM).unwrap();
        }
    });
}

#[test]
fn a_second_signal_ends_pitot_and_not_the_program() {
    let sandbox = sandbox!();
    let (mut running, pid) = record_stubborn(&sandbox, &[]);
    running.signal(Signal::SIGTERM);
    running.wait_for("waiting for the program");
    running.signal(Signal::SIGTERM);
    running.wait().exits(143);
    assert!(is_alive(pid));
    assert_eq!(sandbox.report(&[]).status(), "complete");
}

#[test]
fn pitot_stays_with_a_program_that_lives_through_many_control_cs() {
    let sandbox = sandbox!();
    let (mut running, _) = record_stubborn(&sandbox, &[]);
    for count in 1..=3 {
        running.signal_group(Signal::SIGINT);
        // Two that are pending at once would be one.
        running.wait_for(&"got 02\n".repeat(count));
        std::thread::sleep(SETTLE);
        assert!(!running.has_ended(), "it left after {count}");
    }
    let_it_end(&sandbox);
    assert_eq!(running.wait().exits(7).stdout.matches("got 02").count(), 3);
    assert_eq!(sandbox.report(&[]).status(), "complete");
}

#[test]
#[ignore = "needs kernel.sched_autogroup_enabled"]
fn a_killed_reader_is_named_and_the_program_is_waited_for() {
    let sandbox = sandbox!(User::Unprivileged);
    let (mut running, pid) = record_stubborn(&sandbox, &[]);
    wait_until("samples", || sandbox.report(&[]).samples() > 0);
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    let threads = std::fs::read_dir(format!("/proc/{}/task", running.pid())).unwrap();
    let children: String = threads
        .map(|thread| read(format!("{}/children", thread.unwrap().path().display())))
        .collect();
    let is_reader = |pid: &&str| read(format!("/proc/{pid}/comm")) == "pitot-read\n";
    let reader = children.split_whitespace().find(is_reader).unwrap();
    kill(Pid::from_raw(reader.parse().unwrap()), Signal::SIGKILL).unwrap();
    wait_until("a word", || {
        running.has_ended() || running.stderr().contains("help:")
    });
    std::thread::sleep(SETTLE);
    assert!(is_alive(pid) && !running.has_ended());
    let_it_end(&sandbox);
    running
        .wait()
        .exits(125)
        .says("pitot-read")
        .says("killed by SIGKILL");
    let report = sandbox.report(&[]);
    assert!(report.status() == "partial" && report.samples() > 0);
}

#[test]
fn control_c_ends_an_ordinary_program_with_a_complete_result() {
    let sandbox = sandbox!();
    let mut running = sandbox.spawn(&["record", "sh", "-c", "echo ready; exec sleep 100"]);
    running.wait_for("ready\n");
    running.signal_group(Signal::SIGINT);
    running.wait().exits(130);
    assert_eq!(sandbox.report(&[]).status(), "complete");
}

#[test]
fn a_request_for_a_checkpoint_is_passed_on_and_collection_goes_on() {
    let sandbox = sandbox!();
    let (running, _) = record_stubborn(&sandbox, &[]);
    running.signal(Signal::SIGUSR1);
    running.wait_for("got 10");
    assert_eq!(sandbox.json(&["control", "status"])["state"], "sampling");
}

#[test]
fn kill_leaves_a_program_that_has_had_a_signal_to_its_checkpoint() {
    let sandbox = sandbox!();
    let (mut running, _) = record_stubborn(&sandbox, &["--kill"]);
    running.signal_group(Signal::SIGTERM);
    running.wait_for("waiting for the program");
    running.wait_for("got");
    let_it_end(&sandbox);
    assert_eq!(running.wait().exits(7).stdout.matches("got").count(), 1);
}

#[test]
fn a_signal_in_calibration_promises_no_result() {
    let sandbox = sandbox!();
    let (running, _) = record_stubborn(&sandbox, &["--calibrate"]);
    running.signal(Signal::SIGTERM);
    running.wait_for("note: waiting for the program");
}

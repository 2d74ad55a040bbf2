//! What was not seen is said.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pitot_testing::{User, is_alive, sandbox, wait_until};

/// Those that are processes of their own.
fn readers(pitot: i32) -> Vec<Pid> {
    let reader = |entry: fs::DirEntry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (pid, rest) = stat.split_once(" (pitot-read) ")?;
        (rest.split(' ').nth(1)?.parse() == Ok(pitot)).then(|| Pid::from_raw(pid.parse().unwrap()))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(reader)
        .collect()
}

#[test]
fn the_default_event_says_what_it_is() {
    let sandbox = sandbox!();
    let ran = sandbox
        .pitot(&["record", &sandbox.build("split", &[]), "0.1"])
        .ok();
    let has_pmu = sandbox
        .pitot(&["record", "-o", "other", "-e", "cycles", "true"])
        .status
        == 0;
    let event = &sandbox.report(&["pitot-000"]).0["events"][0];
    assert_eq!(event["name"], if has_pmu { "cycles" } else { "cpu-clock" });
    assert_eq!(ran.stderr.contains("samples time"), !has_pmu);
    assert_eq!(ran.stderr.contains("of CPU time"), !has_pmu);
}

#[test]
fn several_events_are_sampled_at_once_each_at_its_own_period() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    sandbox.record(&[
        "-e",
        "page-faults:sa=1,mem:0x10000178/8:w:u",
        "-c",
        "12",
        &program,
    ]);
    let events = &sandbox.report(&[]).0["events"];
    assert_eq!(events[1]["samples"], events[1]["counted"]);
    assert_eq!([&events[2]["samples"], &events[2]["count"]], [12, 144]);
}

#[test]
fn user_mode_alone_comes_with_a_note() {
    let sandbox = sandbox!(User::Unprivileged);
    let ran = sandbox.record(&[
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "bs=64k",
        "count=20000",
    ]);
    let sees_kernel = sandbox.report(&[]).sum("module", "[kernel]", "samples") > 0;
    assert_eq!(ran.stderr.contains("only user mode"), !sees_kernel);
}

#[test]
#[ignore = "needs root"]
fn kernel_frames_stand_under_the_call_that_led_there() {
    let sandbox = sandbox!();
    sandbox.record(&["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000"]);
    let report = sandbox.report(&[]);
    assert!(report.total_percent("read_zero") > 50.0 && report.total_percent("read") > 50.0);
    report.assert_complete(95.0);
}

#[test]
fn processes_too_short_for_a_software_events_period_get_a_note_with_the_remedy() {
    let script = "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done";
    sandbox!()
        .pitot(&[
            "record",
            "-e",
            "page-faults",
            "-c",
            "1000",
            "sh",
            "-c",
            script,
        ])
        .says("--interval");
}

#[test]
fn samples_lost_while_pitot_was_stopped_are_counted() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let script =
        format!("echo go; until [ -e stopped ]; do sleep 0.01; done; {program} 0.6; echo done");
    let mut running = sandbox.spawn(&["record", "-e", "cpu-clock:u", "sh", "-c", &script]);
    running.wait_for("go");
    let all = [readers(running.pid()), vec![Pid::from_raw(running.pid())]].concat();
    all.iter()
        .for_each(|&pid| kill(pid, Signal::SIGSTOP).unwrap());
    fs::write(sandbox.path("stopped"), "").unwrap();
    running.wait_for("done");
    all.iter()
        .for_each(|&pid| kill(pid, Signal::SIGCONT).unwrap());
    running.wait().ok().says("lost");
    let report = sandbox.report(&[]);
    let lost = report.0["events"][0]["lost"].as_u64().unwrap();
    assert!(
        lost > 300 && (550..900).contains(&(lost + report.samples())),
        "{}",
        report.0["events"]
    );
}

#[test]
#[ignore = "needs kernel.sched_autogroup_enabled, and no right to real time"]
fn a_reader_in_its_own_session_dies_with_pitot() {
    let sandbox = sandbox!(User::Unprivileged);
    let mut running = sandbox.spawn(&["record", "sh", "-c", "echo go; sleep 100"]);
    running.wait_for("go");
    let reader = readers(running.pid())[0];
    running.signal(Signal::SIGKILL);
    running.wait();
    wait_until("the reader has gone", || !is_alive(reader.as_raw()));
}

#[test]
fn a_burst_of_events_is_not_counted_higher_than_it_was() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    for _ in 0..5 {
        sandbox.record(&["-e", "mem:0x10000178/8:w:u", &program]);
        let event = &sandbox.report(&[]).0["events"][1];
        assert_eq!(event["counted"], 144);
        assert!(
            (1..=144).contains(&event["count"].as_u64().unwrap()),
            "{event}"
        );
    }
}

#[test]
fn a_precise_event_has_whole_stacks() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    sandbox
        .pitot(&["record", "-e", "cpu-clock:up", &program, "1"])
        .ok();
    sandbox.report(&[]).assert_complete(99.0);
}

#[test]
fn a_precise_event_has_room_for_a_full_copy_of_a_deep_stack() {
    let sandbox = sandbox!();
    let program = sandbox.build("two_callers", &[]);
    sandbox
        .pitot(&["record", "-e", "cpu-clock:up", "--no-infer", &program, "1"])
        .ok();
    // Each frame of `descend` takes a KiB.
    let is_deep = |stack: &[String]| stack.iter().filter(|name| *name == "descend").count() > 55;
    let stacks = sandbox.stacks(&[]);
    let deep = stacks.iter().filter(|(stack, _)| is_deep(stack));
    let percent = (sandbox.report(&[])).percent(deep.map(|(_, samples)| samples).sum());
    assert!(percent >= 99.0, "{percent}");
}

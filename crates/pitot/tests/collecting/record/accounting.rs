//! What was not seen is said.

use nix::sys::signal::Signal;
use pitot_testing::{User, sandbox};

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
fn processes_too_short_to_sample_get_a_note_with_the_remedy() {
    let script = "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done";
    sandbox!()
        .record(&["-F", "100", "sh", "-c", script])
        .says("-F");
}

#[test]
fn samples_lost_while_pitot_was_stopped_are_counted() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let script =
        format!("echo go; until [ -e stopped ]; do sleep 0.01; done; {program} 0.6; echo done");
    let mut running = sandbox.spawn(&["record", "-e", "cpu-clock:u", "sh", "-c", &script]);
    running.wait_for("go");
    running.signal(Signal::SIGSTOP);
    std::fs::write(sandbox.path("stopped"), "").unwrap();
    running.wait_for("done");
    running.signal(Signal::SIGCONT);
    running.wait().ok().says("lost");
    let report = sandbox.report(&[]);
    let lost = report.0["events"][0]["lost"].as_u64().unwrap();
    assert!(
        lost > 300 && (550..900).contains(&(lost + report.samples())),
        "{}",
        report.0["events"]
    );
}

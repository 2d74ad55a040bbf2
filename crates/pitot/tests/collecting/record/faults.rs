//! A fault at each write, and a kill at any moment. Once the program has run, the result opens.

use std::path::PathBuf;
use std::time::Duration;

use nix::sys::signal::Signal;
use pitot_testing::{Ran, Sandbox, sandbox};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Two runs, each long enough for the log to be written in the middle.
const RECORD: [&str; 9] = [
    "record",
    "-q",
    "--multi-run",
    "-e",
    "cpu-clock,mem:0x10/8:w:u,mem:0x18/8:w:u,mem:0x20/8:w:u,mem:0x28/8:w:u,mem:0x30/8:w:u",
    "sh",
    "-c",
    "touch began; i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done; sleep 0.22; touch ended",
    "sh",
];

/// Gives the result's status, or none if the program was never launched.
fn status(sandbox: &Sandbox) -> Option<String> {
    let ran = sandbox.pitot(&["report", "--format", "json"]);
    if ran.status == 1 && !sandbox.path("began").exists() {
        return None;
    }
    let report = pitot_testing::Report(ran.ok().json());
    let in_rows: u64 = report
        .rows()
        .iter()
        .map(|row| report.figure(row, "samples"))
        .sum();
    assert!(report.status() != "recording" && in_rows == report.samples());
    Some(report.status().into())
}

fn faulty_disk(sandbox: &Sandbox) -> PathBuf {
    let flags = ["-shared", "-fPIC", "-ldl", "-U_FORTIFY_SOURCE"];
    sandbox.path(sandbox.build("faulty_disk", &flags))
}

#[test]
#[ignore = "needs 8 MiB of locked memory for each CPU"]
fn while_the_disk_stalls_the_rate_falls_and_the_figures_hold() {
    let sandbox = sandbox!();
    // pitot allows a longer backlog for more CPUs.
    let truth = 1.4 + 0.05 * std::thread::available_parallelism().unwrap().get() as f64;
    let program = format!("{} {truth}; touch ended", sandbox.build("busy_stack", &[]));
    let arguments = [
        "record",
        "-e",
        "cpu-clock",
        "-F",
        "4000",
        "sh",
        "-c",
        &program,
    ];
    let mut record = sandbox.pitot_command(&arguments);
    record.env("LD_PRELOAD", faulty_disk(&sandbox));
    Ran::of(record.env("FAULT", "slow"))
        .ok()
        .says("lowered its rate");
    let report = sandbox.report(&[]);
    let figure = |name: &str| report.0["events"][0][name].as_f64().unwrap();
    let seconds = figure("count") / 1e9 + figure("lost") / 4000.0;
    assert!((seconds / truth - 1.0).abs() < 0.15, "{seconds}");
    assert!(figure("samples") < 0.7 * 4000.0 * truth);
    assert!(!report.warnings().contains("truncated because"));
}

fn inject(fault: &str) {
    let workshop = sandbox!();
    let library = faulty_disk(&workshop);
    for at in 1.. {
        let sandbox = sandbox!();
        let mut record = sandbox.pitot_command(&RECORD);
        let ran = pitot_testing::Ran::of(
            record
                .env("LD_PRELOAD", &library)
                .env("FAULT", fault)
                .env("FAULT_AT", at.to_string()),
        );
        let status = status(&sandbox);
        assert_eq!(
            sandbox.path("began").exists(),
            sandbox.path("ended").exists(),
            "change {at} harmed the program"
        );
        match ran.status {
            0 => assert_eq!(status.as_deref(), Some("complete"), "change {at}"),
            137 if fault == "fatal" => {}
            _ => drop(ran.exits(125).says("Input/output error")),
        }
        if !sandbox.path("hit").exists() {
            return assert!(at > 15, "only {at} changes were seen");
        }
    }
}

#[test]
fn each_write_may_fail_once() {
    inject("once");
}

#[test]
fn the_disk_may_fail_for_good_at_each_write() {
    inject("forever");
}

#[test]
fn pitot_may_die_in_the_middle_of_each_write() {
    inject("fatal");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(10), max_shrink_iters: 0, failure_persistence: None, ..Config::with_cases(pitot_testing::cases(20)) })]

    #[test]
    fn pitot_may_be_killed_at_any_moment(microseconds in prop_oneof![0..30_000u64, 0..600_000u64]) {
        let sandbox = sandbox!();
        let mut running = sandbox.spawn(&RECORD);
        std::thread::sleep(Duration::from_micros(microseconds));
        running.signal(Signal::SIGKILL);
        running.wait();
        drop(running);
        status(&sandbox);
    }
}

//! The samples, and the causes of their absence, add up to the program's CPU time.

use pitot_testing::{Ran, Report, User, sandbox};

fn cpu_seconds(report: &Report) -> f64 {
    let modes = ["user", "system"].map(|mode| report.0["time"][mode].as_f64().unwrap());
    modes.iter().sum()
}

/// The first figures that the programs printed, in nanoseconds. A task's clock has what a
/// hypervisor takes, as pitot's has.
fn printed_seconds<const N: usize>(ran: &Ran) -> [f64; N] {
    let mut figures = ran.stdout.split_whitespace();
    [(); N].map(|()| figures.next().unwrap().parse::<f64>().unwrap() / 1e9)
}

/// Of the CPU time, which all the causes and the samples must add up to.
#[track_caller]
fn share(report: &Report, cause: &str) -> f64 {
    let causes = || report.0["unsampled"].as_array().unwrap().iter();
    let seconds = |row: &serde_json::Value| row["seconds"].as_f64().unwrap();
    let sampled = report.0["events"][0]["count"].as_f64().unwrap() / 1e9;
    let sum = sampled + causes().map(seconds).sum::<f64>();
    assert!(
        (sum / cpu_seconds(report) - 1.0).abs() < 0.01,
        "{}",
        report.0
    );
    let own = causes().filter(|row| row["cause"] == cause);
    own.map(seconds).sum::<f64>() / cpu_seconds(report)
}

#[test]
fn time_in_the_kernel_has_a_row_in_any_window() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("unsampled", &[]);
    let record = "$PITOT record -e cpu-clock:u";
    let ran = sandbox
        .shell(&format!(
            "set -e; {record} -o whole {program} 0.5
             {record} -o window --delay 0.1 --duration 1 --kill {program} 100
             {program} 1 & {record} -o attached -p $!"
        ))
        .ok()
        .says("not sampled: in the kernel");
    for result in ["whole", "window", "attached"] {
        let report = sandbox.report(&[result]);
        // A window may cut one round of 50 ms, of which 10 ms are in user mode.
        let slack = 0.02 + 0.01 / cpu_seconds(&report);
        let kernel = share(&report, "kernel");
        assert!((kernel - 0.8).abs() < slack, "{result}: {}", report.0);
        assert!(report.0["time"]["system"].as_f64() > report.0["time"]["user"].as_f64());
    }
    // The report has the task's clock if that is far ahead.
    let (found, own) = (
        cpu_seconds(&sandbox.report(&["whole"])),
        printed_seconds::<2>(&ran),
    );
    assert!(
        own.iter().any(|own| (found - own).abs() < 0.035),
        "{found} for {own:?}"
    );
    assert!(sandbox.report(&["whole", "--since", "0.1"]).0["unsampled"].is_null());
}

#[test]
fn threads_that_end_within_a_period_have_a_row() {
    let sandbox = sandbox!();
    let program = sandbox.build("unsampled", &[]);
    // So long a period that even the extra samples of short tasks come too late for these.
    let ran = sandbox.record(&["--interval", "1s", &program, "0.1", "threads"]);
    ran.says("the last period of each thread");
    assert!(share(&sandbox.report(&[]), "short-lived") > 0.99);
}

#[test]
#[ignore = "needs root, to make a set-user-ID program"]
fn a_privileged_child_is_named_and_has_a_row() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("split", &[]);
    let install = format!("install -o 65533 -m 4755 {program} raised");
    let mut as_root = std::process::Command::new("sh");
    Ran::of(as_root.args(["-c", &install]).current_dir(sandbox.path(""))).ok();
    let timed = sandbox.build("timed", &[]);
    let ran = sandbox.record(&["sh", "-c", &format!("{timed} 0.3; ./raised 0.6; true")]);
    let [ordinary] = printed_seconds(&ran.says("set-user-ID or has capabilities: raised"));
    let report = sandbox.report(&[]);
    let (privileged, truth) = (
        share(&report, "privileged"),
        1.0 - ordinary / cpu_seconds(&report),
    );
    assert!(
        (privileged - truth).abs() < 0.03,
        "{privileged} for {truth}"
    );
}

#[test]
#[ignore = "needs two CPUs, and a user who may not profile the whole system"]
fn time_on_a_cpu_that_was_not_chosen_has_a_row() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("timed", &[]);
    let script = format!("taskset -c 0 {program} 0.2; taskset -c 1 {program} 0.4");
    let [chosen, other] = printed_seconds(&sandbox.record(&["-C", "0", "sh", "-c", &script]));
    let elsewhere = share(&sandbox.report(&[]), "other-cpus");
    let truth = other / (chosen + other);
    assert!((elsewhere - truth).abs() < 0.05, "{elsewhere} for {truth}");
}

//! Periods that would ruin a result.

use pitot_testing::{Report, sandbox};

#[test]
fn calibration_ends_near_a_thousand_samples_a_second() {
    let sandbox = sandbox!();
    let program = sandbox.build("timed", &[]);
    sandbox
        .pitot(&[
            "record",
            "-e",
            "cpu-clock:sa=1",
            "--calibrate",
            &program,
            "0.5",
        ])
        .ok()
        .says("calibration");
    let samples = sandbox.report(&[]).samples();
    assert!((450..600).contains(&samples), "{samples}");
}

#[test]
fn a_rarer_event_gets_a_period_from_its_count() {
    let sandbox = sandbox!();
    let script = "i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i + 1)); done";
    sandbox
        .pitot(&[
            "record",
            "-e",
            "page-faults:sa=1,task-clock",
            "--calibrate",
            "-F",
            "5000",
            "sh",
            "-c",
            script,
        ])
        .ok();
    let sampled = sandbox.report(&[]);
    // Samples slow such brief processes a good deal, so the ideal comes from a run without any.
    let stat = "$PITOT stat -o counts -e page-faults,task-clock sh -c";
    sandbox.shell(&format!("{stat} '{script}'")).ok();
    let counted = sandbox.report(&["counts"]);
    let count = |of: &Report, event: usize| of.0["events"][event]["count"].as_f64().unwrap();
    let (period, ideal) = (
        count(&sampled, 0) / sampled.samples() as f64,
        count(&counted, 0) / (5000.0 * count(&counted, 1) / 1e9),
    );
    assert!(
        (0.3..3.0).contains(&(period / ideal)),
        "{period} for {ideal}"
    );
}

#[test]
fn without_it_a_flood_is_raised_to_a_safe_period_and_the_result_says_so() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    sandbox
        .pitot(&["record", "-e", "cpu-clock:sa=1", &program, "0.1"])
        .ok()
        .says("raised");
    let report = sandbox.report(&[]);
    assert!(report.warnings().contains("a period of 1 was raised"));
    assert!(report.0["events"][0]["count"].as_u64().unwrap() >= 50_000 * report.samples());
}

#[test]
fn the_first_launch_has_the_environment_of_the_others() {
    let ran = sandbox!().record(&["--calibrate", "sh", "-c", "env | cksum"]);
    let sums: Vec<_> = ran.stdout.lines().collect();
    assert_eq!(sums, [sums[0]; 2]);
}

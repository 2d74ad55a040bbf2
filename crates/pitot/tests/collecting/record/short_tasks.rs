//! Threads and processes that live for less than a period get their share of the samples.

use std::fs;

use pitot_testing::{Report, Sandbox, User, sandbox, wait_until};

const KINDS: [&str; 3] = ["own_work", "job_start", "job_rest"];

/// Of each kind of work, in percent: by the samples, and by the program's own clock.
fn shares(report: &Report, printed: &str) -> [[f64; 3]; 2] {
    let own: serde_json::Value = serde_json::from_str(printed).unwrap();
    [
        KINDS.map(|kind| report.sum("function", kind, "total_samples") as f64),
        KINDS.map(|kind| own[kind].as_f64().unwrap()),
    ]
    .map(|parts| parts.map(|part| 100.0 * part / parts.iter().sum::<f64>()))
}

#[track_caller]
fn assert_jobs_have_their_share(sandbox: &Sandbox, arguments: &str) -> [[f64; 3]; 2] {
    let program = sandbox.build("short_tasks", &[]);
    let ran = sandbox.record(&Vec::from_iter(
        [&*program].into_iter().chain(arguments.split(' ')),
    ));
    let report = sandbox.report(&[]);
    let [sampled, own] = shares(&report, &ran.stdout);
    assert!(
        (sampled[0] - own[0]).abs() <= 3.0,
        "{sampled:?} for {own:?}"
    );
    assert!(
        !report.warnings().contains("cover only"),
        "{}",
        report.warnings()
    );
    [sampled, own]
}

#[test]
fn threads_within_a_period_have_their_share() {
    for user in [User::Current, User::Unprivileged] {
        assert_jobs_have_their_share(&sandbox!(user), "threads 300 600 1500");
    }
}

#[test]
fn processes_within_a_period_have_their_share_and_their_start_is_the_kernels() {
    let sandbox = sandbox!(User::Unprivileged);
    assert_jobs_have_their_share(&sandbox, "processes 500 800 1200");
    let report = sandbox.report(&[]);
    let causes = report.0["unsampled"].as_array().unwrap().iter();
    let short_lived = causes.filter(|row| row["cause"] == "short-lived");
    let seconds: f64 = short_lived
        .map(|row| row["seconds"].as_f64().unwrap())
        .sum();
    assert!(seconds < 1200.0 * 100e-6, "{}", report.0["unsampled"]);
}

#[test]
fn a_tables_share_is_of_all_the_cpu_time_though_the_kernels_has_no_samples() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("short_tasks", &[]);
    sandbox.record(&[&program, "processes", "500", "800", "300"]);
    let (report, table) = (sandbox.report(&[]), sandbox.pitot(&["report"]).ok().stdout);
    let cpu: f64 = ["user", "system"]
        .iter()
        .map(|mode| report.0["time"][mode].as_f64().unwrap())
        .sum();
    let share = 100.0 * report.sum("function", "own_work", "count") as f64 / 1e9 / cpu;
    let row = table
        .lines()
        .find(|line| line.ends_with(" own_work"))
        .unwrap();
    let shown: f64 = row.trim().split('%').next().unwrap().parse().unwrap();
    assert!((shown - share).abs() < 0.1, "{share} in {table}");
}

#[test]
fn threads_that_sleep_through_most_of_their_life_have_their_share() {
    assert_jobs_have_their_share(&sandbox!(User::Unprivileged), "sleepers 400 800 1200");
}

#[test]
fn a_thread_of_little_more_than_a_period_is_not_all_what_it_does_at_that_age() {
    let sandbox = sandbox!(User::Unprivileged);
    let [sampled, own] = assert_jobs_have_their_share(&sandbox, "threads 1400 1400 700");
    assert!(
        (sampled[1] - own[1]).abs() <= 3.0,
        "{sampled:?} for {own:?}"
    );
}

#[test]
fn an_attached_programs_short_threads_are_sampled_only_while_collection_is_on() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("short_tasks", &[]);
    let script = format!(
        "set -e; {program} threads 300 600 100000000 & target=$!; trap 'kill $target' EXIT
         $PITOT record -q -e cpu-clock -o r -p $target &
         until $PITOT control status r 2>/dev/null; do sleep 0.05; done
         sleep 0.5; $PITOT control pause r; $PITOT control mark r --label paused
         sleep 0.3; $PITOT control stop r"
    );
    sandbox.shell(&script).ok();
    let report = sandbox.report(&["r"]);
    assert!(report.total_percent("job_rest") > 10.0, "{}", report.0);
    assert_eq!(sandbox.report(&["r", "--since", "paused"]).samples(), 0);
}

#[test]
fn a_long_program_after_short_ones_is_left_with_the_usual_events() {
    let sandbox = sandbox!();
    let program = sandbox.build("short_tasks", &[]);
    let script = format!(
        "echo ready; read go <gate; until [ -e enough ]; do /bin/true; done; exec {program} threads 0 1e9 1"
    );
    sandbox.shell("mkfifo gate").ok();
    let running = sandbox.spawn(&["record", "-e", "cpu-clock", "sh", "-c", &script]);
    let events = || {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", running.pid())).unwrap();
        let targets = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        targets
            .filter(|target| target.as_os_str() == "anon_inode:[perf_event]")
            .count()
    };
    wait_until("the script starts", || running.stdout().contains("ready"));
    let usual = events();
    fs::write(sandbox.path("gate"), "\n").unwrap();
    wait_until("extra events are open", || events() > usual);
    fs::write(sandbox.path("enough"), "").unwrap();
    wait_until("they are closed", || events() == usual);
}

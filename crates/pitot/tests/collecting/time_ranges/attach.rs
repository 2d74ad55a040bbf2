//! Processes that are running already, and the whole system.

use std::fs;

use nix::sys::signal::Signal;
use pitot_testing::{Running, Sandbox, User, sandbox, wait_until};

fn start_workers(sandbox: &Sandbox, wrapper: &str) -> Running {
    let program = sandbox.build("workers", &[]);
    let workers = Running::start(
        sandbox
            .command("sh")
            .args(["-c", &format!("exec {wrapper} {program} 8")]),
    );
    workers.wait_for("ready");
    workers
}

#[test]
fn every_thread_and_later_child_is_sampled_and_the_process_is_left_as_it_was() {
    let sandbox = sandbox!(User::Unprivileged);
    let workers = start_workers(&sandbox, "");
    let pid = workers.pid().to_string();
    let surroundings = || {
        (
            fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
            fs::read(format!("/proc/{pid}/limits")).unwrap(),
        )
    };
    let before = surroundings();
    let mut recorder = sandbox.spawn(&["record", "-e", "cpu-clock", "-p", &pid]);
    recorder.wait_for("collecting");
    workers.signal(Signal::SIGUSR1);
    workers.wait_for("round 1");
    wait_until("all the threads", || {
        sandbox.report(&["--by", "thread"]).rows().len() >= 10
    });
    recorder.signal(Signal::SIGINT);
    recorder.wait().ok();

    let report = sandbox.report(&["--by", "thread,function"]);
    let threads_in = |function: &str| {
        report
            .rows()
            .iter()
            .filter(|row| row["function"] == function)
            .count()
    };
    assert_eq!(["early", "late", "in_child"].map(threads_in), [8, 1, 1]);
    let late = report.sum("function", "late", "total_samples");
    assert!((85..130).contains(&late), "{late}");
    report.assert_complete(99.0);
    workers.signal(Signal::SIGUSR1);
    workers.wait_for("round 2");
    assert_eq!(surroundings(), before);
}

#[test]
fn the_end_of_the_process_ends_the_collection() {
    let sandbox = sandbox!();
    let workers = start_workers(&sandbox, "");
    let mut recorder = sandbox.spawn(&["stat", "-p", &workers.pid().to_string()]);
    recorder.wait_for("collecting");
    workers.signal(Signal::SIGKILL);
    recorder.wait().ok().says("task-clock");
}

#[test]
fn a_process_that_is_not_there_is_named() {
    sandbox!()
        .pitot(&["record", "-p", "2000000000"])
        .exits(125)
        .says("no running process 2000000000");
}

#[test]
#[ignore = "needs root"]
fn anothers_process_and_the_whole_system_are_refused_with_the_reason() {
    let (roots, others) = (sandbox!(), sandbox!(User::Unprivileged));
    let workers = start_workers(&roots, "");
    others
        .pitot(&["record", "-p", &workers.pid().to_string()])
        .exits(125)
        .says("belongs to root");
    let ran = others.pitot(&["record", "-a", "--duration", "0.1"]);
    let is_open = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid")
        .unwrap()
        .trim()
        .parse::<i32>()
        .unwrap()
        <= 0;
    assert_eq!(
        ran.stderr.contains("may not profile the whole system"),
        !is_open
    );
}

#[test]
#[ignore = "needs root"]
fn the_whole_system_includes_a_container_whose_files_are_its_own() {
    let sandbox = sandbox!();
    let inside = "mount -t tmpfs none private; cp $0 private/contained; exec private/contained $1";
    fs::create_dir(sandbox.path("private")).unwrap();
    let _workers = start_workers(
        &sandbox,
        &format!("unshare -mpf --kill-child sh -c '{inside}'"),
    );
    sandbox.record(&["-a", "-F", "200", "--duration", "1"]);
    let report = sandbox.report(&["--process", "contained"]);
    assert!(report.total_percent("early") > 90.0);
    report.assert_complete(95.0);
}

#[test]
#[ignore = "needs root and two CPUs"]
fn only_the_chosen_cpus_are_sampled() {
    let sandbox = sandbox!();
    let program = sandbox.build("timed_phases", &[]);
    sandbox.record(&[
        "-C",
        "1",
        "sh",
        "-c",
        &format!("taskset -c 0 {program} 0.3 0 0; taskset -c 1 {program} 0 0.5 0"),
    ]);
    let report = sandbox.report(&["--by", "cpu"]);
    assert_eq!(report.sum("cpu", 1, "samples"), report.samples());
    assert!(sandbox.report(&[]).total_percent("wanted") > 0.0);
    sandbox
        .pitot(&["record", "-C", "60000", "true"])
        .exits(125)
        .says("no CPU 60000");
}

#[test]
fn the_child_that_a_wrapper_already_has_is_named() {
    let sandbox = sandbox!();
    let wrapper = Running::start(
        sandbox
            .command("sh")
            .args(["-c", "sleep 100 & echo $!; wait"]),
    );
    wrapper.wait_for("\n");
    let both = format!("{},{}", wrapper.pid(), wrapper.stdout().trim());
    let attach = |pids: &str| sandbox.record(&["--duration", "10ms", "-p", pids]);
    attach(&wrapper.pid().to_string()).says("add --children");
    assert!(!attach(&both).stderr.contains("already running"));
}

#[test]
fn children_that_already_run_are_taken_with_their_command_lines() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("moved_code", &[]);
    let script = format!(
        "export API_TOKEN=Zq81kfJw03; {program} stay 100 $API_TOKEN & sh -c '{program} move 100; :' & wait"
    );
    let family = Running::start(sandbox.command("sh").args(["-c", &script]));
    family.wait_for("ready\nready\n");
    let pid = family.pid().to_string();
    let ran = sandbox.record(&["--duration", "0.2", "--children", "-p", &pid]);
    assert!(!ran.stderr.contains("already running"), "{}", ran.stderr);
    let report = sandbox.report(&["--by", "command", "--function", "spin"]);
    let mut commands = Vec::from_iter(report.rows().iter().map(|row| row["command"].as_str()));
    commands.sort_unstable();
    assert_eq!(
        commands,
        [
            Some("./moved_code move 100"),
            Some("./moved_code stay 100 ***")
        ]
    );
    // One of them had moved its code before.
    sandbox.report(&[]).assert_complete(99.0);
}

//! `retry` does what the first launch would have done, and nothing that it should not.

use std::fs;

use nix::sys::signal::Signal;
use pitot_testing::{Sandbox, sandbox};

use super::{cells, launches, statuses};

fn with_second_run_failed() -> Sandbox {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    fs::write(sandbox.path("abort_at"), "2").unwrap();
    sandbox
        .pitot(&[
            "record",
            "--multi-run",
            "-c",
            "1",
            "-e",
            &cells(8),
            "env",
            &program,
        ])
        .exits(134);
    sandbox
}

#[test]
fn it_takes_up_where_a_killed_recorder_left_off_in_the_same_surroundings() {
    let sandbox = sandbox!();
    fs::write(sandbox.path("input"), "data").unwrap();
    let script = r#"echo "$SEED $(cat) $PWD" >> seen; if [ $(wc -l < seen) = 2 ]; then echo stuck; sleep 100; fi"#;
    let mut record = sandbox.pitot_command(&[
        "record",
        "--multi-run",
        "-e",
        &cells(12),
        "sh",
        "-c",
        script,
    ]);
    let mut running = pitot_testing::Running::start(
        record
            .env("SEED", "sesame")
            .stdin(fs::File::open(sandbox.path("input")).unwrap()),
    );
    running.wait_for("stuck\n");
    sandbox
        .pitot(&["retry"])
        .exits(125)
        .says("still being recorded");
    running.signal_group(Signal::SIGKILL);
    running.wait();
    assert_eq!(statuses(&sandbox), ["complete", "interrupted", "pending"]);
    sandbox.shell("grep -r sesame pitot-000").exits(1);

    sandbox
        .shell("mkdir elsewhere; cd elsewhere; SEED=other $PITOT retry ../pitot-000")
        .ok();
    assert_eq!(statuses(&sandbox), ["complete"; 3]);
    let seen = format!(
        "sesame data {}\n",
        sandbox.path("").canonicalize().unwrap().display()
    );
    assert_eq!(
        fs::read_to_string(sandbox.path("seen")).unwrap(),
        seen.repeat(4)
    );
}

#[test]
fn it_refuses_a_binary_that_has_changed_even_behind_a_wrapper() {
    let sandbox = with_second_run_failed();
    sandbox.build("cells", &["-O1"]);
    sandbox
        .pitot(&["retry"])
        .exits(125)
        .says("cells has changed");
    assert_eq!(launches(&sandbox), 2);
    sandbox.pitot(&["retry", "--force"]).ok();
    assert!(sandbox.report(&[]).warnings().contains("cells has changed"));
}

#[test]
#[ignore = "needs root, to take another host name"]
fn it_runs_no_command_from_elsewhere_unasked() {
    let sandbox = with_second_run_failed();
    let elsewhere = |flag| {
        sandbox.shell(&format!(
            "XDG_STATE_HOME=$PWD/none unshare -u sh -c 'hostname elsewhere; $PITOT retry {flag}'"
        ))
    };
    elsewhere("").exits(125).says("env ./cells").says("--yes");
    assert_eq!(launches(&sandbox), 2);
    elsewhere("--yes").ok();
    assert_eq!(launches(&sandbox), 3);
}

#[test]
fn it_mends_a_run_whose_log_is_damaged() {
    let sandbox = with_second_run_failed();
    let log = fs::File::options()
        .write(true)
        .open(sandbox.path("pitot-000/part-0/run-001.1.log"))
        .unwrap();
    log.set_len(log.metadata().unwrap().len() / 2).unwrap();
    sandbox.pitot(&["retry"]).ok();
    assert_eq!(
        (launches(&sandbox), sandbox.report(&[]).status()),
        (4, "complete")
    );
}

#[test]
fn it_refuses_a_changed_script_and_a_change_in_the_middle_of_the_input() {
    let sandbox = sandbox!();
    let first = "echo 'mkdir once' > job.sh; head -c 3000000 /dev/zero > input; touch -d yesterday input; $PITOT stat -o pitot-000 --repeat 2 sh job.sh < input";
    sandbox.shell(first).exits(1);
    let change = "echo true > job.sh; printf X | dd of=input bs=1 seek=1500000 conv=notrunc";
    sandbox.shell(change).ok();
    sandbox
        .pitot(&["retry"])
        .exits(125)
        .says("job.sh has changed")
        .says("input has changed");
}

#[test]
#[ignore = "needs Linux 6.12, for samples that carry counts"]
fn a_group_whose_leader_samples_is_opened_so_again() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    // By itself, the member would never reach its period.
    let events = format!("{{cpu-clock,task-clock:sa=100000000000}}:S,{}", cells(8));
    let script = format!("{program} 0.1; [ -e again ] || ! touch again");
    sandbox
        .pitot(&["record", "--multi-run", "-e", &events, "sh", "-c", &script])
        .exits(1);
    sandbox
        .pitot(&["retry"])
        .ok()
        .says("run 1 of 2 is complete");
    let events = &sandbox.report(&[]).0["events"];
    assert!(events[0]["samples"].as_u64() > Some(10));
    assert_eq!(events[0]["samples"], events[1]["samples"]);
}

#[test]
fn it_records_waits_again() {
    let sandbox = sandbox!();
    let script = "test -e seen || { touch seen; echo stuck; sleep 100; }; sleep 0.3";
    let mut running = sandbox.spawn(&["record", "--waits", "sh", "-c", script]);
    running.wait_for("stuck\n");
    running.signal_group(Signal::SIGKILL);
    running.wait();
    sandbox.pitot(&["retry"]).ok();
    let report = sandbox.report(&["--event", "wait-time", "--by", "wait"]);
    assert!(
        report.sum("wait", "sleep", "count") > 200_000_000,
        "{}",
        report.0
    );
}

//! Four slots and exact counts stand in for a PMU that has too few counters.

use std::fs;

use pitot_testing::{Sandbox, User, sandbox};

use super::{cell, cells, launches, statuses};

/// The cells whose count is exact, and all in the function that writes them.
fn exact_cells(sandbox: &Sandbox) -> Vec<usize> {
    let report = sandbox.report(&[]);
    let is_exact = |&index: &usize| {
        let (writes, event) = (3 * (index + 1), &report.0["events"][index]);
        assert_eq!(event["name"], cell(index));
        let row = report
            .rows()
            .iter()
            .find(|row| row["function"] == format!("write_{}", index % 3))
            .unwrap();
        [
            &event["count"],
            &event["counted"],
            &row["events"][cell(index)]["samples"],
        ] == [writes; 3]
    };
    (0..48).filter(is_exact).collect()
}

#[test]
fn forty_eight_events_take_twelve_launches_and_every_count_is_exact() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("cells", &[]);
    let ran = sandbox
        .pitot(&[
            "record",
            "--multi-run",
            "--stacks=none",
            "-c",
            "1",
            "-e",
            &cells(48),
            &program,
        ])
        .ok();
    assert!(
        !ran.says("run 12 of 12 is complete")
            .stderr
            .contains("different amounts")
    );
    assert_eq!((launches(&sandbox), exact_cells(&sandbox).len()), (12, 48));
}

/// With their stacks the samples can outrun a reader that has no privilege.
#[test]
fn with_stacks_each_of_their_writes_is_sampled_or_known_to_be_lost() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("cells", &[]);
    let record = ["record", "--multi-run", "-c1", "-e", &cells(48), &program];
    sandbox.pitot(&record).ok();
    let report = sandbox.report(&[]);
    for (index, event) in report.0["events"].as_array().unwrap().iter().enumerate() {
        let writer = format!("write_{}", index % 3);
        let row = report.rows().iter().find(|row| row["function"] == writer);
        let sampled = row.and_then(|row| row["events"][cell(index)]["samples"].as_u64());
        let known = sampled.unwrap_or(0) + event["lost"].as_u64().unwrap();
        assert_eq!(known, 3 * (index as u64 + 1), "{event}");
        assert_eq!(event["counted"], known);
    }
}

#[test]
fn a_launch_that_aborts_costs_its_own_run_and_retry_does_only_that() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    fs::write(sandbox.path("abort_at"), "7").unwrap();
    let mut record = sandbox.pitot_command(&[
        "record",
        "--multi-run",
        "-c",
        "1",
        "-e",
        &cells(48),
        &program,
        "--password=sesame",
    ]);
    pitot_testing::Ran::of(record.env("TOKEN", "sesame"))
        .exits(134)
        .says("run 7 of 12 failed")
        .says("pitot retry");
    assert_eq!((launches(&sandbox), exact_cells(&sandbox).len()), (12, 44));
    let info = sandbox.json(&["info"]);
    assert_eq!(
        [&info["status"], &info["runs"][6]["status"]],
        ["partial", "failed"]
    );
    assert!(
        info["runs"][6]["error"]
            .as_str()
            .unwrap()
            .contains("SIGABRT")
    );
    let doctor = sandbox
        .pitot(&["doctor", "pitot-000"])
        .ok()
        .prints("SIGABRT")
        .prints("available memory")
        .prints(&cell(24));
    assert!(!doctor.stdout.contains("sesame"));

    sandbox.pitot(&["retry"]).ok();
    assert_eq!((launches(&sandbox), exact_cells(&sandbox).len()), (13, 48));
    assert_eq!(statuses(&sandbox), ["complete"; 12]);
    sandbox.pitot(&["retry"]).ok().says("nothing to do");
    assert_eq!(launches(&sandbox), 13);
}

#[test]
fn what_cannot_take_turns_is_refused_before_the_launch() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    sandbox
        .pitot(&["record", "-e", &cells(20), &program])
        .exits(125)
        .says("--multi-run");
    assert_eq!(launches(&sandbox), 0);
}

#[test]
fn a_dry_run_shows_the_plan_for_any_cpu_and_launches_nothing() {
    let sandbox = sandbox!();
    let events = "L1D.REPL,L1D.M_EVICT,L1D.M_REPL,INST_RETIRED.ANY,BR_INST_RETIRED.ALL_BRANCHES";
    let plan = |more: &[&str]| {
        let arguments = [
            &[
                "record",
                "--dry-run",
                "--cpu-model",
                "GenuineIntel-6-1A",
                "-e",
                events,
            ],
            more,
        ]
        .concat();
        sandbox.json(&arguments)["runs"].as_array().unwrap().clone()
    };
    // Only two counters can count the L1D's events.
    assert_eq!((plan(&[]).len(), plan(&["--multi-run"]).len()), (1, 2));
    assert_eq!(plan(&[])[0]["groups"].as_array().unwrap().len(), 2);
    sandbox
        .pitot(&["record", "--dry-run", "touch", "ran"])
        .ok()
        .prints("1 event in 1 run");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[test]
fn a_program_that_always_ends_badly_has_not_failed() {
    let sandbox = sandbox!();
    sandbox
        .pitot(&[
            "record",
            "--multi-run",
            "-e",
            &cells(8),
            "sh",
            "-c",
            "exit 3",
        ])
        .exits(3);
    assert_eq!(statuses(&sandbox), ["complete"; 2]);
}

#[test]
fn runs_that_did_different_work_get_a_warning() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    let script = format!("[ -e again ] && {program} 0.3; touch again");
    sandbox
        .pitot(&[
            "record",
            "--multi-run",
            "-e",
            &cells(8),
            "sh",
            "-c",
            &script,
        ])
        .ok()
        .says("different amounts of work");
    assert!(
        sandbox
            .report(&[])
            .warnings()
            .contains("different amounts of work")
    );
}

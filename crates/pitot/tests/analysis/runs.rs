//! Results of several runs, of runs that failed, and of one that is still going.

use pitot_result::{Window, diagnostic};
use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox, wait_until};
use serde_json::json;

use crate::{assert_has_line, brief, csv, with_result};

fn second_of_three_failed() -> Sandbox {
    let sandbox = sandbox!();
    NewPart::create(&sandbox.path("r"), None)
        .run(&["cycles"], |run| _ = run.add("main;f", 30).mark("end"))
        .run(&["instructions"], |run| {
            run.add("main;f", 2)
                .fail("the program was killed by SIGABRT")
        })
        .run(&["branches"], |run| {
            run.add("main;f", 50).add("main;g", 7);
            run.run.notes.push(diagnostic!(
                UnequalWork,
                "the runs did different amounts of work"
            ));
        })
        .finish();
    sandbox
}

#[test]
fn events_of_several_runs_stand_side_by_side_and_a_failed_run_costs_only_its_own() {
    let sandbox = second_of_three_failed();
    let report = sandbox.report(&[]);
    assert_eq!(report.status(), "partial");
    let events = &report.rows()[0]["events"];
    assert_eq!(
        ["cycles", "instructions", "branches"].map(|name| &events[name]["samples"]),
        [30, 2, 50]
    );
    assert_eq!(
        [0, 1].map(|event| &report.0["events"][event]["complete"]),
        [true, false]
    );
    assert!(report.0["metrics"]["CPI"].is_null());
    sandbox.pitot(&["report"]).ok().prints("2 samples, incomplete")
        .says("run 2 failed, so the figures of instructions are incomplete: the program was killed by SIGABRT")
        .says("r` does it again")
        .says("different amounts of work")
        .says("left out where an event is incomplete: CPI");
    sandbox
        .pitot(&["report", "--until", "end"])
        .says("the mark end is not in runs 2-3");
}

#[test]
fn info_gives_each_runs_state_in_every_format() {
    let sandbox = second_of_three_failed();
    let run = &sandbox.json(&["info"])["runs"][1];
    assert_eq!(
        json!([run["id"], run["status"], run["events"], run["error"]]),
        json!([
            2,
            "failed",
            ["instructions"],
            "the program was killed by SIGABRT"
        ])
    );
    assert_eq!(csv(&sandbox, &["info"])[2]["samples"], "57");
    sandbox
        .pitot(&["info"])
        .ok()
        .prints("Run 2      failed after")
        .prints("marks: end at 30.0 ms");
}

#[test]
fn a_thread_is_one_row_although_each_launch_gives_it_another_id() {
    let sandbox = sandbox!();
    let launch = |part: NewPart, event, pid: u32| {
        part.run(&[event], |run| {
            run.on(("sim", pid), ("worker", pid + 2)).add("f", 1);
            run.on(("sim", pid), ("worker", pid + 1)).add("f", 2);
        })
    };
    launch(
        launch(NewPart::create(&sandbox.path("r"), None), "a", 100),
        "b",
        200,
    )
    .finish();
    let threads = sandbox.report(&["--by", "process,thread"]);
    assert_eq!(
        brief(&threads, &["pid", "tid"]),
        ["100 101 2/2", "100 102 1/1"]
    );
    assert_eq!(threads.rows()[0]["events"]["b"]["samples"], 2);
    assert_eq!(
        sandbox
            .report(&["--thread", "102", "--event", "b"])
            .samples(),
        1
    );
}

#[test]
fn an_event_that_two_runs_sampled_is_not_counted_twice() {
    let sandbox = sandbox!();
    let part = NewPart::create(&sandbox.path("r"), None);
    part.run(&["cycles"], |run| _ = run.add("f", 10))
        .run(&["cycles", "b"], |run| _ = run.add("f", 11))
        .finish();
    assert_eq!(sandbox.report(&[]).samples(), 10);
}

#[test]
fn a_run_that_was_never_switched_on_says_so_and_blames_nothing_else() {
    let sandbox = with_result(|run| {
        run.run.windows.push(Window {
            start_us: 0,
            end_us: Some(0),
        })
    });
    assert_eq!(
        sandbox
            .pitot(&["report"])
            .ok()
            .prints("never switched on")
            .stderr,
        ""
    );
    assert_has_line(&sandbox.pitot(&["info"]).stdout, "never switched on");
    assert_eq!(sandbox.json(&["info"])["runs"][0]["windows"], json!([]));
}

#[test]
fn forty_eight_events_fit_a_terminal_and_a_pipe_gets_them_all() {
    let names: Vec<String> = (1..=48)
        .map(|number| format!("OFFCORE_RESPONSE.DEMAND_DATA_RD.KIND_{number}"))
        .collect();
    let sandbox = crate::with_events(
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
        |run| {
            (0..48).for_each(|event| _ = run.of_event(event).add("main;solve", 20));
        },
    );
    let header = |table: &str| {
        table
            .lines()
            .find(|line| line.contains("Samples"))
            .unwrap()
            .to_owned()
    };
    assert!(header(&sandbox.pitot(&["report"]).stdout).contains("KIND_48"));

    let mut narrow = sandbox.pitot_command(&["report", "--sort", &names[47]]);
    let table = pitot_testing::Ran::of(narrow.env("COLUMNS", "100"))
        .prints(&format!("#48 is {}", names[47]))
        .prints("more columns")
        .stdout;
    assert!(
        header(&table).len() <= 100 && header(&table).contains("#1 "),
        "{table}"
    );
}

#[test]
fn a_result_reads_while_it_is_being_recorded() {
    let sandbox = sandbox!();
    let program = sandbox.build("two_loops", &[]);
    let _recording = sandbox.spawn(&["record", "-e", "cpu-clock", "-o", "r", &program, "600"]);
    wait_until("samples in the result", || {
        let ran = sandbox.pitot(&["report", "r", "--format", "json"]);
        ran.status == 0 && ran.json()["events"][0]["samples"].as_u64() > Some(50)
    });
    let report = sandbox.report(&["r"]);
    assert_eq!(report.status(), "recording");
    assert!(
        report.total_percent("both") > 80.0 && report.warnings().contains("still being recorded")
    );
    assert_eq!(
        sandbox.json(&["info", "r"])["runs"][0]["status"],
        "recording"
    );
    sandbox
        .pitot(&["annotate", "both", "r"])
        .ok()
        .prints("heavy loop");
    sandbox
        .pitot(&["diff", "r", "r", "--fail-above", "1000"])
        .exits(1)
        .says("not complete");
}

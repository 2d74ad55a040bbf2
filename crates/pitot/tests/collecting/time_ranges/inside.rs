//! Control by the program itself.

use pitot_testing::{Sandbox, User, ittnotify, sandbox};

fn build_with_ittnotify(sandbox: &Sandbox, name: &str) -> String {
    let library = ittnotify().display().to_string();
    let include = format!("-I{library}/include");
    let source = format!("{library}/src/ittnotify/ittnotify_static.c");
    sandbox.build(name, &[&include, &source, "-O1", "-ldl"])
}

#[test]
fn code_that_calls_the_itt_api_works_unchanged() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = build_with_ittnotify(&sandbox, "instrumented");
    sandbox.record(&["--paused", &program]);
    let report = sandbox.report(&[]);
    assert_eq!(
        [
            report.total_percent("set_up"),
            report.total_percent("write_out")
        ],
        [0.0; 2]
    );
    assert!(report.sum("function", "wanted", "total_samples") > 270);
}

#[test]
fn each_sample_has_the_itt_task_and_frame_that_it_was_taken_in() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = build_with_ittnotify(&sandbox, "tasks");
    // With so many empty tasks first, the short ones are stored only if they have a sample.
    let record = [
        "record",
        "-e",
        "cpu-clock",
        "-F",
        "5000",
        &program,
        "100000",
    ];
    sandbox.pitot(&record).exits(137).says("short ITT tasks");
    let report = sandbox.report(&["--by", "region,frame,function"]);
    for (function, region, frame) in [
        ("outside", None, None),
        ("in_inner", Some("inner"), Some("solver")),
        ("in_outer", Some("outer"), Some("solver")),
        ("in_worker", Some("worker"), Some("solver")),
        ("in_child", Some("child"), None),
        ("in_second", Some("second"), Some("submitted")),
        ("in_short", Some("short"), None),
        ("between_short", None, None),
        ("in_last", Some("last"), None),
    ] {
        let rows = report.rows().iter();
        let places = (rows.filter(|row| row["function"] == function))
            .map(|row| (row["region"].as_str(), row["frame"].as_str()));
        assert_eq!(Vec::from_iter(places), [(region, frame)], "{function}");
    }
    let kept = sandbox.report(&["--region", "inner", "--frame", "solver"]);
    assert_eq!(kept.samples(), report.sum("region", "inner", "samples"));
}

#[test]
fn a_script_steers_its_own_collection_from_any_directory() {
    let sandbox = sandbox!();
    let program = sandbox.build("timed_phases", &[]);
    let control = |action| format!("(cd /; $PITOT control {action})");
    let script = format!(
        "{program} 0.1 0 0; {}; {program} 0 0.3 0; {}; {program} 0 0 0.1; exit 5",
        control("resume"),
        control("stop")
    );
    sandbox
        .pitot(&["record", "--paused", "sh", "-c", &script])
        .exits(5);
    let report = sandbox.report(&["--process", "timed_phases"]);
    assert!(report.status() == "complete" && report.total_percent("wanted") > 90.0);
    assert_eq!(
        [
            report.total_percent("before"),
            report.total_percent("after")
        ],
        [0.0; 2]
    );
}

#[test]
fn a_rank_that_keeps_no_result_labels_its_counts() {
    let line = "for format in table csv json; do PMI_RANK=1 PMI_SIZE=2 $PITOT stat --format $format true; done";
    let ran = sandbox!()
        .shell(line)
        .ok()
        .says("rank 1: true")
        .says(",share,rank\n");
    assert!(ran.stderr.replace(' ', "").contains("\"rank\":1"));
}

//! Control by the program itself.

use pitot_testing::{User, ittnotify, sandbox};

#[test]
fn code_that_calls_the_itt_api_works_unchanged() {
    let (sandbox, library) = (
        sandbox!(User::Unprivileged),
        ittnotify().display().to_string(),
    );
    let program = sandbox.build(
        "instrumented",
        &[
            &format!("-I{library}/include"),
            &format!("{library}/src/ittnotify/ittnotify_static.c"),
            "-O1",
            "-ldl",
        ],
    );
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

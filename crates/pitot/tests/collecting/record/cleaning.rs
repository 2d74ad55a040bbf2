//! Programs that remove the result while it is being recorded.

use std::fs;

use pitot_testing::{Sandbox, sandbox, wait_until};

/// Records `before`, `middle` and `after`, of which the first and last are copies of one program.
fn record_around(middle: &str, options: &[&str]) -> (Sandbox, String) {
    let sandbox = sandbox!();
    sandbox.build("split", &[]);
    let script = format!("set -e; ./before 0.1; {middle}; ./after 0.1");
    sandbox
        .shell("cp split before; cp split after; mkdir build")
        .ok();
    let ran = sandbox.record(&[options, &["-q", "sh", "-c", &script]].concat());
    (sandbox, ran.stderr)
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox, result: &str) {
    let report = sandbox.report(&[result, "--by", "module"]);
    assert_eq!(report.status(), "complete");
    for module in ["before", "after"] {
        assert!(report.sum("module", module, "samples") > 50, "{}", report.0);
    }
    sandbox.pitot(&["verify", result]).ok();
}

#[test]
fn a_result_that_is_removed_or_moved_comes_back_whole() {
    for cleaning in [
        "rm -r build/r",
        "rm -r build; mkdir build",
        "rm -r build",
        "rm build/r/*/run-*",
        "mv build old",
    ] {
        let (sandbox, said) = record_around(cleaning, &["-o", "build/r"]);
        assert_whole(&sandbox, "build/r");
        assert_eq!(said, "");
    }
}

#[test]
fn what_has_taken_the_results_name_is_left_alone() {
    let (sandbox, said) = record_around("rm -r build; echo mine > build", &["-o", "build/r"]);
    assert_eq!(fs::read_to_string(sandbox.path("build")).unwrap(), "mine\n");
    assert!(said.ends_with("/r.1\n"), "{said}");
    assert_whole(&sandbox, "r.1");

    let inner = "rm -r r; $PITOT record -q -o r true; cp -r r copy";
    let (sandbox, _) = record_around(inner, &["-o", "r"]);
    sandbox.shell("diff -r r copy").ok();
    assert_whole(&sandbox, "r.1");
}

#[test]
fn every_run_of_a_series_survives_the_next_ones_cleaning() {
    let sandbox = sandbox!();
    sandbox
        .pitot(&["stat", "-r", "3", "-o", "r", "rm", "-r", "r"])
        .ok();
    assert_eq!(sandbox.json(&["info", "r"])["status"], "complete");
    assert_eq!(fs::read_dir(sandbox.path("r/part-0")).unwrap().count(), 4);
    sandbox.pitot(&["verify", "r"]).ok();
}

#[test]
fn a_working_directory_that_is_made_anew_gets_the_result() {
    let sandbox = sandbox!();
    let program = "sh -c 'cd ..; rm -r build; mkdir build'";
    sandbox
        .shell(&format!("mkdir build; cd build; $PITOT record {program}"))
        .ok();
    assert_eq!(sandbox.report(&["build/pitot-000"]).status(), "complete");
}

#[test]
fn a_result_is_back_before_the_end_but_makes_no_directory_of_the_programs() {
    let sandbox = sandbox!();
    let program = sandbox.build("stubborn", &[]);
    let script = format!("rm -r build; exec {program}");
    let running = sandbox.spawn(&["record", "-o", "build/r", "sh", "-c", &script]);
    running.wait_for("pid ");
    // Each of these has the recorder save its manifest, as its heartbeat would.
    let mark = || {
        sandbox
            .pitot(&["control", "mark", "--pid", &running.pid().to_string()])
            .ok()
    };
    mark();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    mark();
    fs::create_dir(sandbox.path("build")).unwrap();
    mark();
    let samples = || sandbox.report(&["build/r"]).samples();
    let at_first = samples();
    wait_until("more samples", || samples() > at_first);
}

/// Finishes the result `build/r` from inside the program, which then goes on to `rest`.
fn record_and_then(rest: &str) -> (Sandbox, String) {
    let sandbox = sandbox!();
    sandbox.build("split", &[]);
    let script = format!(
        "set -e; cp split before; cp split after; ./before 0.1; ./after 0.1
        $PITOT control stop; $PITOT verify build/r; {rest}"
    );
    fs::create_dir(sandbox.path("build")).unwrap();
    let ran = sandbox.record(&["-q", "-o", "build/r", "sh", "-c", &script]);
    (sandbox, ran.stderr)
}

#[test]
fn a_finished_result_comes_back_when_the_program_that_removed_it_ends() {
    for cleaning in ["rm -r build", "find . -name '*.log' -delete"] {
        let (sandbox, said) = record_and_then(cleaning);
        assert!(said.ends_with("is back as build/r\n"), "{said}");
        assert_whole(&sandbox, "build/r");
        let files = fs::read_dir(sandbox.path("build/r/part-0")).unwrap();
        assert_eq!(files.count(), 2);
    }
}

#[test]
fn a_finished_result_that_is_moved_or_deleted_on_purpose_stays_away() {
    for purpose in ["mv build/r kept", "$PITOT delete build/r"] {
        let (sandbox, _) = record_and_then(purpose);
        assert_eq!(sandbox.shell("ls build").ok().stdout, "");
    }
}

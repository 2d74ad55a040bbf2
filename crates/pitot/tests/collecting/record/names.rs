//! Each sample is named from what was mapped at its time, once and for all.

use pitot_testing::{Ran, Sandbox, sandbox};

fn build_plugin(sandbox: &Sandbox, name: &str) {
    let mut cc = sandbox.command("cc");
    cc.args([
        "-O2",
        "-shared",
        "-fPIC",
        &format!("-DNAME=in_{name}"),
        "-o",
        &format!("{name}.so"),
    ]);
    Ran::of(cc.arg(sandbox.source("plugin.c"))).ok();
}

#[test]
fn the_report_is_the_same_after_the_binary_is_rebuilt_or_deleted() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &[]);
    sandbox.record(&[&program, "0.3"]);
    let by_line = || sandbox.report(&["--by", "function,line,address"]);
    let first = by_line();
    assert!(
        first
            .rows()
            .iter()
            .any(|row| row["function"] == "sixty" && row["line"] == 7)
    );
    sandbox.build("split", &["-O0", "-Dsixty=renamed"]);
    assert_eq!(by_line(), first);
    std::fs::remove_file(sandbox.path("split")).unwrap();
    assert_eq!(by_line(), first);
}

#[test]
fn libraries_and_processes_come_and_go() {
    let sandbox = sandbox!();
    let program = sandbox.build("shapes", &["-ldl"]);
    ["first", "second"]
        .into_iter()
        .for_each(|name| build_plugin(&sandbox, name));
    sandbox.record(&[&program, "come-and-go"]);
    let report = sandbox.report(&[]);
    for (function, percent) in [
        ("in_first", 25.0),
        ("in_second", 25.0),
        ("recurse", 25.0),
        ("come_and_go", 75.0),
    ] {
        report.assert_total(function, percent, 4.0);
    }
}

#[test]
fn code_that_no_file_backs_has_a_row_and_the_totals_add_up() {
    let sandbox = sandbox!();
    let program = sandbox.build("shapes", &["-ldl"]);
    sandbox.record(&[&program, "generated"]);
    let report = sandbox.report(&[]);
    assert!(report.percent(report.figure(&report.rows()[0], "samples")) > 90.0);
    assert!(
        report.rows()[0]["function"]
            .as_str()
            .unwrap()
            .contains("unknown")
    );
    assert_eq!(
        report
            .rows()
            .iter()
            .map(|row| report.figure(row, "samples"))
            .sum::<u64>(),
        report.samples()
    );
}

#[test]
fn a_stripped_binary_is_still_split_by_function() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &["-s"]);
    sandbox.record(&[&program, "1"]);
    let report = sandbox.report(&[]);
    for (row, percent) in report.rows().iter().zip([60.0, 30.0, 10.0]) {
        assert!(
            (report.percent(report.figure(row, "samples")) - percent).abs() < 4.0,
            "{row}"
        );
    }
    report.assert_complete(99.0);
}

#[test]
#[ignore = "needs lld"]
fn a_pie_from_lld_has_the_same_names() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &["-fuse-ld=lld", "-fPIE", "-pie"]);
    sandbox.record(&[&program, "0.6"]);
    let report = sandbox.report(&[]);
    report.assert_total("sixty", 60.0, 4.0);
    report.assert_complete(99.0);
}

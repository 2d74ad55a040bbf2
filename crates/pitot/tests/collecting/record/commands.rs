//! Processes of one name, and their command lines.

use std::collections::BTreeSet;

use pitot_testing::{User, sandbox};

#[test]
fn twenty_of_one_name_are_told_apart_and_summed() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("moved_code", &["-ldl"]);
    // `env` has the same process before the program has.
    let script = format!(
        "for n in $(seq 20); do env {program} stay 0.02 job$n --password=hunter$n$n & done; wait"
    );
    sandbox.record(&["sh", "-c", &script]);
    let report = sandbox.report(&["--by", "process", "--program", "moved_code"]);
    let commands = BTreeSet::from_iter(report.rows().iter().map(|row| row["command"].to_string()));
    let expected = (1..=20).map(|n| format!("\"{program} stay 0.02 job{n} --password=***\""));
    assert_eq!(commands, expected.collect());

    let sum = sandbox.report(&["--by", "program"]);
    assert_eq!(sum.figure(&sum.rows()[0], "samples"), report.samples());
    let one = sandbox.report(&[
        "--by",
        "process",
        "--command",
        "job1",
        "--program",
        "moved_code",
    ]);
    assert_eq!(one.rows().len(), 1);
    let narrow = sandbox
        .shell("COLUMNS=70 $PITOT report --by process")
        .ok()
        .stdout;
    assert!(
        (1..=20).all(|n| narrow.contains(&format!("job{n} "))),
        "{narrow}"
    );
}

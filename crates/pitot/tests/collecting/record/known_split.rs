//! A program whose answer is known: 60, 30 and 10 % of its CPU time in three functions.

use pitot_testing::{Sandbox, User, sandbox};

fn check_split(sandbox: &Sandbox) {
    let program = sandbox.build("split", &[]);
    sandbox.record(&[&program]).says("sixty");
    let report = sandbox.report(&[]);
    assert_eq!(report.status(), "complete");
    report.assert_total("sixty", 60.0, 3.0);
    report.assert_total("thirty", 30.0, 3.0);
    report.assert_total("ten", 10.0, 3.0);
    report.assert_complete(99.0);

    for (stack, _) in sandbox.stacks(&[]) {
        let count = |wanted: &str| stack.iter().filter(|name| name.contains(wanted)).count();
        if count("sixty") > 0 {
            assert_eq!((count("descend"), &*stack[0]), (150, "_start"));
        } else if count("thirty") > 0 {
            assert!(
                count("qsort") > 0 && stack.contains(&"main".into()),
                "{stack:?}"
            );
        }
    }
    let threads = sandbox.report(&["--by", "thread"]);
    let second = threads.percent(threads.sum("thread", "second", "samples"));
    assert!((7.0..13.0).contains(&second), "{second}");
}

#[test]
fn the_split_reads_within_three_points() {
    check_split(&sandbox!());
}

#[test]
fn the_split_reads_the_same_without_privilege() {
    check_split(&sandbox!(User::Unprivileged));
}

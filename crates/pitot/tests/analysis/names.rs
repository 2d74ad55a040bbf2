//! Names from a profiled program stay text.

use crate::{csv, with_result};

const NAME: &str = "=cmd|\x1b[2J\u{202e}\"<img src=x onerror=alert(1)>\",\nend";

#[test]
fn no_output_obeys_a_name() {
    let sandbox = with_result(|run| {
        run.on((NAME, 1), (NAME, 1))
            .mark(NAME)
            .add(&format!("/{NAME}!{NAME}@{NAME}:1"), 100);
    });
    let views = [
        "report",
        "report --by thread,process,line",
        "report --tree",
        "report --callers cmd",
        "annotate cmd",
        "diff r r",
        "info",
    ];
    for view in views {
        for format in ["table", "csv"] {
            let ran = sandbox
                .pitot(
                    &view
                        .split(' ')
                        .chain(["--format", format])
                        .collect::<Vec<_>>(),
                )
                .ok();
            let printed = ran.stdout + &ran.stderr;
            assert!(
                !printed.contains(['\x1b', '\u{202e}']) && !printed.contains("\nend"),
                "{printed}"
            );
        }
    }
    assert!(csv(&sandbox, &["report"])[0]["function"].starts_with("'=cmd"));
    assert_eq!(sandbox.report(&[]).rows()[0]["function"], NAME);
}

#[test]
fn a_scripts_function_is_found_without_its_file() {
    let sandbox = with_result(|run| {
        run.add("run a.py;step a.py", 1)
            .add("run b.py;step_all b.py", 1);
    });
    sandbox
        .pitot(&["report", "--callers", "step"])
        .ok()
        .prints("run a.py");
    sandbox
        .pitot(&["report", "--callers", "run"])
        .says("2 functions match run");
}

#[test]
fn a_jvms_thread_is_found_with_or_without_its_role() {
    let sandbox = with_result(|run| {
        run.on(("java", 1), ("main", 1)).add("f", 1);
        run.on(("java", 1), ("VM Thread|jvm", 2)).add("f", 2);
        run.on(("java", 1), ("VM Thread [2]", 3)).add("f", 4);
    });
    for name in ["VM Thread", "VM Thread [jvm]"] {
        assert_eq!(sandbox.report(&["--thread", name]).samples(), 2);
    }
}

//! Names from a profiled program stay text.

use pitot_synthetic::NewPart;
use pitot_testing::sandbox;

use crate::{brief, csv, with_result};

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

#[test]
fn namesakes_stay_apart_in_every_view() {
    let sandbox = with_result(|run| {
        run.add("main;scan@/s/lexer.c:3 of /s/lexer.c", 16)
            .add("main > scan@/s/lexer.c:4 of /s/lexer.c", 16)
            .add("main;scan@/s/a/util.c:3 of /s/a/util.c", 8)
            .add("main;scan@/s/b/util.c:3 of /s/b/util.c", 4)
            .add("main;scan", 2)
            .add("main;alone of /s/lexer.c", 1);
    });
    assert_eq!(
        brief(&sandbox.report(&[]), &["function"]),
        [
            "scan [s/lexer.c] 32/32",
            "scan [a/util.c] 8/8",
            "scan [b/util.c] 4/4",
            "scan 2/2",
            "alone 1/1",
            "main 0/47"
        ]
    );
    for view in [
        "report --tree",
        "export --to folded",
        "export --to firefox",
        "diff r r",
        "annotate a/util",
    ] {
        (sandbox.pitot(&Vec::from_iter(view.split(' '))).ok()).prints("scan [a/util.c]");
    }
    for (wanted, samples) in [
        ("scan", 46),
        ("scan [lexer.c]", 32),
        ("scan [util.c]", 12),
        ("alone [lexer.c]", 1),
    ] {
        assert_eq!(sandbox.report(&["--function", wanted]).samples(), samples);
    }
}

#[test]
fn a_diff_finds_a_namesake_in_another_build() {
    let pairs = |sides: [&[&str]; 2]| {
        let sandbox = sandbox!();
        for (name, stacks) in ["a", "b"].into_iter().zip(sides) {
            let part = NewPart::create(&sandbox.path(name), None);
            let add = |run: &mut pitot_synthetic::NewRun| {
                (stacks.iter().zip(1..)).for_each(|(stack, samples)| _ = run.add(stack, samples))
            };
            part.run_of(vec![pitot_synthetic::event("cpu-clock")], add)
                .finish();
        }
        let diff = sandbox.json(&["diff", "a", "b"]);
        let row = |row: &serde_json::Value| {
            format!(
                "{} {} {}",
                row["function"], row["before_samples"], row["after_samples"]
            )
            .replace('"', "")
        };
        let mut rows = Vec::from_iter(diff["rows"].as_array().unwrap().iter().map(row));
        rows.sort();
        rows
    };
    let two = &["f of /old/x.c", "f of /old/y.c"][..];
    assert_eq!(
        pairs([two, &["f of /new/y.c", "f of /new/x.c"]]),
        ["f [x.c] 1 2", "f [y.c] 2 1"]
    );
    assert_eq!(pairs([two, &["f of y.c"]]), ["f [x.c] 1 0", "f [y.c] 2 1"]);
    assert_eq!(pairs([&["f"], two]), ["f 1 3"]);
    assert_eq!(pairs([&["f of x.c"], &["f of moved.c"]]), ["f 1 1"]);
    assert_eq!(
        pairs([
            &["f of x.c:8", "f of x.c:9"],
            &["f of x.c:9", "f of x.c:10"]
        ]),
        ["f [x.c:10] 2 2", "f [x.c:9] 1 1"]
    );
}

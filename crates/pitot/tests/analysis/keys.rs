//! Rows by each key, in each format.

use pitot_analysis::Key;
use pitot_result::{Event, Rank};
use pitot_synthetic::{NewPart, event, wait_columns};
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

use crate::{assert_has_line, brief, csv, text, with_result};

fn two_processes() -> Sandbox {
    with_result(|run| {
        run.on(("sim", 10), ("sim", 10))
            .add("main@/s/m.c:1;solve@/s/m.c:7", 40)
            .add("main@/s/m.c:1;solve@/s/m.c:8 > dot@/s/v.h:3", 30);
        run.cpu = 5;
        run.on(("sim", 10), ("io", 11))
            .add("main@/s/m.c:1;/lib/libc.so.6!memcpy", 20);
        run.cpu = 6;
        run.on(("gzip", 20), ("gzip", 20))
            .add("/bin/gzip!deflate;[kernel]!read", 10);
    })
}

#[test]
fn each_key_has_its_own_fields_and_sums() {
    let sandbox = two_processes();
    let by = |keys, fields: &[&str]| brief(&sandbox.report(&["--by", keys]), fields);
    assert_eq!(
        by("function", &["function", "module"]),
        [
            "solve sim 40/70",
            "dot sim 30/30",
            "memcpy libc.so.6 20/20",
            "read [kernel] 10/10",
            "main sim 0/90",
            "deflate gzip 0/10"
        ]
    );
    assert_eq!(
        by("line", &["file", "line"])[..3],
        ["/s/m.c 7 40/40", "/s/v.h 3 30/30", "null null 20/20"]
    );
    assert_eq!(
        by("module", &["module"]),
        [
            "sim 70/90",
            "libc.so.6 20/20",
            "[kernel] 10/10",
            "gzip 0/10"
        ]
    );
    assert_eq!(
        by("thread", &["thread", "tid"]),
        ["sim 10 70/70", "io 11 20/20", "gzip 20 10/10"]
    );
    assert_eq!(
        by("process", &["process", "pid"]),
        ["sim 10 90/90", "gzip 20 10/10"]
    );
    assert_eq!(by("cpu", &["cpu"]), ["0 70/70", "5 20/20", "6 10/10"]);
    assert_eq!(by("socket", &["socket"]), ["0 70/70", "1 30/30"]);
    assert_eq!(
        by("kind", &["kind"]),
        ["native 60/100", "inlined 30/30", "kernel 10/10"]
    );
    assert_eq!(
        by("file", &["file"]),
        ["/s/m.c 40/90", "null 30/30", "/s/v.h 30/30"]
    );
    assert_eq!(
        by("Socket,MODULE", &["socket", "module"])[..2],
        ["0 sim 70/70", "1 libc.so.6 20/20"]
    );
    assert_eq!(
        by("address", &["function"])[..2],
        ["solve 40/40", "dot 30/30"]
    );
}

#[test]
fn the_three_formats_agree_for_every_key() {
    let sandbox = two_processes();
    for key in Key::ALL.iter().map(|key| key.name) {
        let (report, lines) = (
            sandbox.report(&["--by", key]),
            csv(&sandbox, &["report", "--by", key]),
        );
        assert_eq!(
            report
                .rows()
                .iter()
                .map(|row| report.figure(row, "samples"))
                .sum::<u64>(),
            100,
            "{key}"
        );
        assert_eq!(lines.len(), report.rows().len(), "{key}");
        for (line, row) in lines.iter().zip(report.rows()) {
            for (name, cell) in line {
                let value = match name.split_once(':') {
                    Some((_, figure @ "truncated_count")) => &report.0["events"][0][figure],
                    Some((event, figure)) => &row["events"][event][figure],
                    None => &row[name],
                };
                assert_eq!(
                    *cell,
                    if value.is_null() {
                        String::new()
                    } else {
                        text(value)
                    },
                    "{name} by {key}"
                );
            }
        }
        let table = sandbox
            .pitot(&["report", "--by", key, "--limit=0"])
            .ok()
            .stdout;
        let rows = table
            .lines()
            .skip_while(|line| !line.contains("Samples"))
            .skip(1)
            .take_while(|line| !line.is_empty());
        assert_eq!(rows.count(), lines.len(), "{table}");
    }
    let table = sandbox.pitot(&["report", "--by", "line"]).ok().stdout;
    assert_has_line(&table, "30.0% 30.0% 30 30.0 ms sim v.h:3 dot");
}

/// The result has something of everything that a key can tell apart. `data.rs` and the
/// import's `loops.rs` have the others.
#[test]
fn every_key_is_a_filter_that_keeps_just_its_row() {
    let sandbox = sandbox!();
    for (index, thread) in [(0, ("sim", 10)), (1, ("io", 11))] {
        let part = NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(2) }));
        let event = Event {
            columns: wait_columns(),
            ..event("cpu-clock")
        };
        let part = part.run_of(vec![event], |run| {
            run.on((&format!("{0}|{0} -n {index}", thread.0), thread.1), thread)
                .waiting("lock", "table", "main;release;/lib/libc.so.6!unlock")
                .span("frame", "steps", |run| {
                    run.add("main@/s/m.c:1;solve@/s/m.c:7", 40 + u64::from(index));
                });
            run.cpu = 5;
            run.waiting("pipe", "pipe:[7]", "main;feed");
            run.add("[truncated];/lib/m.so!f@/s/am.c:7 > dot@/s/v.h:3", 9)
                .add("/lib/libgomp.so.1!GOMP_parallel;f._omp_fn.0@/s/am.c:8;/lib/libc.so.6!read@/s/r.c:1", 2);
            // A task comes before the region that it is in, and is not found by a word of its name.
            run.span("task", "f output", |run| {
                run.add("f@/s/am.c:8;/lib/libgomp.so.1!GOMP_parallel;f._omp_fn.0@/s/am.c:8", 3);
            });
            run.span("frame", "output", |run| {
                run.span("task", "output", |run| _ = run.add("main@/s/m.c:2", 1));
            });
        });
        part.finish();
    }
    for key in Key::ALL
        .iter()
        .filter(|key| !Key::OF_DATA.contains(key) && **key != Key::LOOP)
    {
        let report = sandbox.report(&["--by", key.name]);
        let rows = report
            .rows()
            .iter()
            .filter(|row| report.figure(row, "samples") > 0);
        assert!(rows.clone().count() > 1, "{}", key.name);
        // What is outside any region or frame has no name to ask for.
        for row in
            rows.filter(|row| ![Key::REGION, Key::FRAME].contains(key) || !row[key.name].is_null())
        {
            let mut value = text(&row[key.fields[0].name]);
            if *key == Key::LINE {
                value = format!("{}:{}", value.trim_start_matches("/s/"), row["line"]);
            }
            let option = format!("--{}={value}", key.name);
            // An address is within a module, and an inlined function shares it with its caller.
            let module = format!("--module={}", text(&row["module"]));
            let filter = [&*option, &*module];
            let filter = &filter[..if *key == Key::ADDRESS { 2 } else { 1 }];
            let samples = report.figure(row, "samples");
            assert_eq!(sandbox.report(filter).samples(), samples, "{option}");
            let streamed = sandbox
                .pitot(&[&["export", "--to=firefox"], filter].concat())
                .ok();
            let streamed: Value = serde_json::from_str(&streamed.stdout).unwrap();
            let tracks = streamed["threads"].as_array().unwrap().iter();
            let lengths = tracks.map(|track| track["samples"]["length"].as_u64().unwrap());
            assert_eq!(lengths.sum::<u64>(), samples, "{option}");
        }
    }
    assert_eq!(
        brief(
            &sandbox.report(&["--by=stack-end,thread"]),
            &["stack_end", "thread"]
        ),
        [
            "root io 47/47",
            "root sim 46/46",
            "copy_exhausted sim 9/9",
            "copy_exhausted io 9/9"
        ]
    );
    let by_waker = sandbox.report(&["--by=waker"]);
    assert_eq!(
        brief(&by_waker, &["waker"]),
        ["release 81/81", "feed 30/30"]
    );
    let by_region = brief(&sandbox.report(&["--by=region"]), &["region"]);
    assert_eq!(
        by_region[1..],
        ["f output 6/6", "f am.c:8 4/4", "output 2/2"]
    );
    let one_rank = sandbox.pitot(&["report", "--rank=1"]).ok().stdout;
    assert!(!one_rank.contains("Max/mean"), "{one_rank}");
    for wrong in ["--cpu=first", "--line=m.c", "--address=main"] {
        sandbox.pitot(&["report", wrong]).exits(2);
    }
}

#[test]
fn the_json_has_the_documented_shape() {
    let report = two_processes().report(&[]).0;
    assert_eq!(
        (&report["schema"], &report["status"], &report["warnings"]),
        (&json!(1), &json!("complete"), &json!([]))
    );
    assert_eq!(
        report["stacks"],
        json!({"complete": 100, "inferred": 0, "truncated": 0})
    );
    let figures =
        json!({"samples": 40, "count": 40_000_000, "total_samples": 70, "total_count": 70_000_000});
    assert_eq!(
        report["rows"][0],
        json!({"function": "solve", "module": "sim", "events": {"cpu-clock": figures}, "metrics": {}})
    );
}

#[test]
fn only_a_table_is_cut_unless_a_limit_is_given() {
    let sandbox = with_result(|run| {
        (0..50).for_each(|number| _ = run.add(&format!("f{number}"), 1 + number))
    });
    sandbox.pitot(&["report"]).prints("... and 20 more rows");
    sandbox.pitot(&["report", "--limit", "0"]).prints("  f0\n");
    assert_eq!(sandbox.report(&[]).rows().len(), 50);
    assert_eq!(
        brief(&sandbox.report(&["--limit", "1"]), &["function"]),
        ["f49 50/50"]
    );
    assert_eq!(csv(&sandbox, &["report", "--limit", "2"]).len(), 2);
}

#[test]
fn recursion_counts_once_in_a_total() {
    let sandbox = with_result(|run| _ = run.add("main;f;g;f;g;f", 10).add("main;other", 90));
    assert_eq!(
        brief(&sandbox.report(&["--sort", "total"]), &["function"]),
        ["main 0/100", "other 90/90", "f 10/10", "g 0/10"]
    );
}

#[test]
fn a_result_without_samples_reads_in_every_way() {
    let sandbox = with_result(|_| {});
    for view in [
        &["report"][..],
        &["report", "--tree"],
        &["report", "--steady"],
        &["info"],
        &["diff", "r", "r"],
    ] {
        for format in ["table", "csv", "json"] {
            let ran = sandbox
                .pitot(&[view, &["--format", format]].concat())
                .ok()
                .says("no samples");
            assert!(!ran.stdout.contains("NaN"), "{}", ran.stdout);
        }
    }
    sandbox
        .pitot(&["annotate", "main"])
        .exits(1)
        .says("no sample is in a function named main");
}

#[test]
fn a_table_leaves_out_mere_callers_unless_they_are_asked_for() {
    let sandbox = two_processes();
    let table = |options: &[&str]| sandbox.pitot(&[&["report"], options].concat()).ok().stdout;
    assert!(!table(&[]).contains("deflate"));
    assert_has_line(&table(&[]), "... and 2 more rows; --limit 0 shows all");
    for options in [["--limit", "0"], ["--sort", "total"], ["--format", "csv"]] {
        assert!(table(&options).contains("deflate"), "{options:?}");
    }
}

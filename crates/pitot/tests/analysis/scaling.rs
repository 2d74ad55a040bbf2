//! `diff` of runs with different numbers of threads or ranks.

use pitot_result::Rank;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

use crate::{assert_has_line, csv, number};

/// Each thread starts with the run.
fn threads(sandbox: &Sandbox, name: &str, count: u32, fill: impl Fn(u32, &mut NewRun)) {
    NewPart::only_run(&sandbox.path(name), &["cpu-clock"], |run| {
        for thread in (0..count).rev() {
            run.time_us = 0;
            fill(thread, run.on(("sim", 100), ("sim", 100 + thread)));
        }
    });
}

fn job(sandbox: &Sandbox, name: &str, ranks: u32, fill: impl Fn(u32, &mut NewRun)) {
    for index in 0..ranks {
        let of = Some(ranks);
        let part = NewPart::create(&sandbox.path(name), Some(Rank { index, of }));
        part.run(&["cpu-clock"], |run| fill(index, run)).finish();
    }
}

/// Each row that loses or gains a millisecond, as `NAME MILLISECONDS CAUSE`.
fn losses(scaling: &Value, key: &str) -> Vec<String> {
    let rows = scaling[format!("{key}s")].as_array().unwrap();
    let sum: f64 = rows.iter().map(|row| number(&row["lost"])).sum();
    assert!((sum - number(&scaling["lost"])).abs() < 1e-6, "{scaling}");
    let text = |row: &Value| {
        let (name, cause) = (row[key].as_str().unwrap(), row["cause"].as_str());
        let lost_ms = 1e3 * number(&row["lost"]);
        format!("{name} {lost_ms:.0} {}", cause.unwrap_or("-"))
    };
    let large = rows.iter().filter(|row| number(&row["lost"]).abs() > 1e-3);
    large.map(text).collect()
}

#[test]
fn the_lost_time_goes_to_serial_uneven_and_repeated_work() {
    let sandbox = sandbox!();
    for (name, count) in [("one", 1), ("four", 4)] {
        threads(&sandbox, name, count, |thread, run| {
            let phase = |run: &mut NewRun, name: &str, own: u64, longest: u64| {
                run.span("task", name, |run| {
                    _ = run.add(&format!("main;{name}"), own)
                });
                run.time_us += 1000 * (longest - own);
            };
            let part = 800 / u64::from(count);
            phase(run, "read", if thread == 0 { 400 } else { 0 }, 400);
            phase(run, "even", part, part);
            match (count, thread) {
                (1, _) => phase(run, "uneven", 800, 800),
                (_, 2) => phase(run, "uneven", 410, 410),
                _ => phase(run, "uneven", 130, 410),
            }
            phase(run, "repeated", 200, 200);
        });
    }
    let scaling = &sandbox.json(&["diff", "one", "four"])["scaling"];
    assert_eq!(
        ["kind", "assumed", "workers", "elapsed"].map(|name| &scaling[name]),
        [
            &json!("strong"),
            &json!(true),
            &json!([1, 4]),
            &json!([2.2, 1.21])
        ]
    );
    let expected = [
        "read 300 serial",
        "uneven 210 uneven",
        "repeated 150 more work",
    ];
    assert_eq!(losses(scaling, "function"), expected);
    assert_eq!(losses(scaling, "region"), expected);

    let table = sandbox
        .pitot(&["diff", "one", "four", "--scaling=strong"])
        .ok()
        .stdout;
    assert_has_line(&table, "speed-up 1.82 of 4.00, efficiency 45.5%");
    assert_has_line(
        &table,
        "400.0 ms 100.0 ms 400.0 ms 300.0 ms ±40.4 ms 24.8% serial read",
    );
    assert!(!table.contains("Change"), "{table}");
    let rows = csv(&sandbox, &["diff", "one", "four", "--scaling=strong"]);
    assert_eq!(
        [&rows[0]["function"], &rows[0]["cause"]],
        ["read", "serial"]
    );
    // Unasked, it only adds to the usual comparison.
    sandbox
        .pitot(&["diff", "one", "four", "--fail-above=5"])
        .exits(1)
        .prints("Change")
        .prints("From 1 thread to 4 threads: strong scaling, if both did the same work");
    assert!(csv(&sandbox, &["diff", "one", "four"])[0].contains_key("p_value"));
}

#[test]
fn weak_scaling_of_ranks_keeps_communication_apart_from_waiting_for_a_slow_rank() {
    let sandbox = sandbox!();
    let reduce = "main;/lib/libmpi.so.40!MPI_Allreduce;/lib/libopen-pal.so.40!opal_progress";
    for (name, ranks, slowest, exchange) in [("two", 2, 800, 200), ("eight", 8, 1100, 400)] {
        job(&sandbox, name, ranks, |rank, run| {
            let solve = if rank == 1 { slowest } else { 800 };
            run.add("main;start", 100 * u64::from(ranks))
                .mark("go")
                .add("main;solve", solve)
                .add(reduce, slowest - solve + exchange);
        });
    }
    let arguments = ["diff", "two", "eight", "--scaling=weak", "--since=go"];
    let scaling = &sandbox.json(&arguments)["scaling"];
    assert_eq!(
        losses(scaling, "function"),
        ["solve 300 uneven", "[mpi] 200 -"]
    );
    assert_eq!(scaling["regions"], json!([]));
    assert!(!sandbox.pitot(&arguments).stderr.contains("sums over"));
    sandbox
        .pitot(&arguments)
        .prints("From 2 ranks to 8 ranks: weak scaling")
        .prints("speed-up 2.67 of 4.00, efficiency 66.7%");
}

#[test]
fn workers_that_run_different_code_side_by_side_lose_nothing() {
    let sandbox = sandbox!();
    threads(&sandbox, "one", 1, |_, run| {
        _ = run.add("decode", 500).add("encode", 500)
    });
    threads(&sandbox, "two", 2, |thread, run| {
        _ = run.add(["decode", "encode"][thread as usize], 500)
    });
    let scaling = &sandbox.json(&["diff", "one", "two"])["scaling"];
    assert_eq!(
        (number(&scaling["efficiency"]), losses(scaling, "function")),
        (1.0, vec![])
    );
}

#[test]
fn only_threads_that_are_busy_at_once_are_workers() {
    let sandbox = sandbox!();
    threads(&sandbox, "one", 1, |_, run| _ = run.add("solve", 1000));
    NewPart::only_run(&sandbox.path("many"), &["cpu-clock"], |run| {
        run.on(("sim", 100), ("sim", 100)).add("start", 50);
        for thread in 0..6 {
            run.time_us = 50_000 + 200_000 * u64::from(thread / 2);
            run.on(("sim", 100), ("pool", 101 + thread))
                .add("solve", 200);
        }
        run.time_us = 0;
        run.on(("sim", 100), ("compiler|compiler", 110))
            .add("compile", 50);
        for tick in 0..12 {
            run.time_us = 50_000 * tick;
            run.on(("sim", 100), ("progress", 111)).add("poll", 1);
        }
        run.time_us = 650_000;
        run.on(("sim", 100), ("sim", 100)).add("finish", 50);
    });
    assert_eq!(
        sandbox.json(&["diff", "one", "many"])["scaling"]["workers"],
        json!([1, 2])
    );
    let given = sandbox.json(&["diff", "one", "many", "--workers=2,1"]);
    assert_eq!(given["scaling"]["functions"], json!([]));
    assert!(
        given["warnings"]
            .to_string()
            .contains("more CPU time than its workers")
    );
}

#[test]
fn it_claims_nothing_about_what_has_no_elapsed_time_or_did_other_work() {
    let sandbox = sandbox!();
    job(&sandbox, "one", 1, |_, run| _ = run.add("solve", 400));
    job(&sandbox, "two", 2, |_, run| _ = run.add("solve", 200));
    job(&sandbox, "crashed", 2, |rank, run| {
        run.add("solve", 10).exit(rank as i32)
    });
    job(&sandbox, "crowded", 9, |_, run| _ = run.add("solve", 50));
    for (arguments, cause) in [
        (&["one"][..], "seems to be 1 in both"),
        (&["crashed"], "exited with status 1 after"),
        (&["two", "--function=solve"], "no elapsed time of its own"),
        (&["two", "--until=100ms"], "no elapsed time of its own"),
    ] {
        let arguments = [&["diff", "one"], arguments].concat();
        assert_eq!(sandbox.json(&arguments)["scaling"], Value::Null);
        let asked = [&arguments[..], &["--scaling=strong"]].concat();
        sandbox.pitot(&asked).exits(1).says(cause);
    }
    sandbox
        .pitot(&["diff", "one", "crowded"])
        .says("than its 8 CPUs");
    for wrong in [
        "--workers=4",
        "--workers=0,2",
        "--workers=1,2,3",
        "--scaling=yes",
    ] {
        sandbox.pitot(&["diff", "one", "two", wrong]).exits(2);
    }
}

#[test]
#[ignore = "needs a C compiler with OpenMP"]
fn a_real_openmp_program_loses_what_it_is_built_to_lose() {
    let sandbox = sandbox!();
    // Without debug information, the inlined loop counts as its caller.
    let program = sandbox.build(
        "scaling",
        &["-fopenmp", "-g0", "-fno-optimize-sibling-calls"],
    );
    let record = |threads: u32, policy: &str| {
        let variables = format!("OMP_NUM_THREADS={threads} OMP_WAIT_POLICY={policy}");
        // The program counts on this rate, and small copies keep a busy machine from losing any.
        let options = "-e cpu-clock -F 1000 --stack-size 4096";
        let record = format!("$PITOT record -q {options} -o {policy}{threads}");
        let ran = sandbox.shell(&format!("{variables} {record} {program}"));
        ran.ok().stdout.parse::<f64>().unwrap()
    };
    let before = record(1, "active");
    for policy in ["active", "passive"] {
        let after = record(2, policy);
        let scaling = &sandbox.json(&["diff", "active1", &format!("{policy}2")])["scaling"];
        assert_eq!(scaling["workers"], json!([1, 2]));
        // The program cannot time its own start and end.
        for (side, own) in [before, after].into_iter().enumerate() {
            assert!(number(&scaling["elapsed"][side]) >= own, "{scaling}");
        }
        for (key, name, truth, cause) in [
            ("function", "serial", 0.03, Some("serial")),
            ("function", "even", 0.0, None),
            ("function", "uneven", 0.05, Some("uneven")),
            ("function", "repeated", 0.02, Some("more work")),
            ("region", "main._omp_fn.1", 0.05, Some("uneven")),
        ] {
            let rows = scaling[format!("{key}s")].as_array().unwrap();
            let row = rows.iter().find(|row| row[key] == name).unwrap();
            let error = number(&row["lost"]) - truth;
            assert!(error.abs() < number(&row["margin"]), "{truth} in {row}");
            assert_eq!(row["cause"].as_str(), cause, "{row}");
        }
    }
}

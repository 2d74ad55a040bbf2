//! `pitot summary`, on results whose figures are exact.

use pitot_result::Rank;
use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};
use serde_json::json;

use crate::summary::follow;
use crate::{assert_has_line, number, with_events, with_result};

/// Each rank of `of` computes for its milliseconds, and blocks in MPI for the rest of a second.
fn job(of: u32, work: &[u64], caller: &str) -> Sandbox {
    let sandbox = sandbox!();
    for (index, &work) in (0..).zip(work) {
        let rank = Rank {
            index,
            of: Some(of),
        };
        let part = NewPart::create(&sandbox.path("r"), Some(rank));
        let part = part.run(&["cpu-clock", "wait-time"], |run| {
            run.add("main;solve@sim.c:10", work);
            let wait = format!("main;{caller}@sim.c:20;libmpi.so.40!MPI_Barrier;libc.so.6!poll");
            run.of_event(1).add(&wait, 1000 - work);
        });
        part.finish();
    }
    sandbox
}

#[test]
fn the_measures_multiply_and_the_late_rank_is_named() {
    let sandbox = job(4, &[400, 400, 800, 400], "exchange");
    let summary = sandbox.json(&["summary"]);
    let measures = ["efficiency", "load_balance", "communication"];
    let measures = measures.map(|name| (1000.0 * number(&summary["parallel"][name])).round());
    assert_eq!(measures, [500.0, 625.0, 800.0]);
    assert_eq!(summary["parallel"], sandbox.report(&[]).0["parallel"]);

    // Rank 2 waits for a third as long as the others, which is too long to blame it.
    assert_eq!(
        (&summary["bound"], &summary["mpi_calls"][0]["waits_for"]),
        (&json!("mpi"), &json!([]))
    );
    let sandbox = job(4, &[400, 400, 980, 400], "exchange");
    let page = sandbox.pitot(&["summary"]).ok().stdout;
    assert!(page.contains("bound by uneven work"), "{page}");
    assert_has_line(&page, "455 ms 600 ms rank 2 MPI_Barrier exchange sim.c:20");
    assert_eq!(
        follow(&sandbox, &page),
        ["report r --by rank,function", "annotate solve r"]
    );
}

#[test]
fn a_missing_rank_is_named_and_is_no_idle_worker() {
    let sandbox = job(3, &[900, 900], "exchange");
    (sandbox.pitot(&["summary"]).ok())
        .says("rank 2 is missing")
        .prints("2 workers for 1.00 s");
    let efficiency = number(&sandbox.json(&["summary"])["parallel"]["efficiency"]);
    assert!((efficiency - 0.9).abs() < 1e-6, "{efficiency}");
}

#[test]
fn without_waits_the_rank_with_more_work_still_shows() {
    let sandbox = sandbox!();
    for (index, work) in (0..).zip([200, 800, 200]) {
        let part = NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(3) }));
        let spin = "main;libmpi.so.40!MPI_Barrier";
        (part.run(&["cpu-clock"], |run| {
            _ = run.add("main;solve", work).add(spin, 800 - work)
        }))
        .finish();
    }
    (sandbox.pitot(&["summary"]).ok()).prints("1. Up to 400 ms: solve is out of balance: rank 1");
}

#[test]
fn a_rank_that_sleeps_or_ends_late_is_the_cause_with_all_its_time() {
    for (call, cause) in [
        ("MPI_Barrier", "waits for rank 1"),
        ("MPI_Finalize", "MPI_Finalize for rank 1"),
    ] {
        let sandbox = sandbox!();
        for (index, wait) in (0..).zip([&format!("libmpi.so.40!{call}"), "libc.so.6!nanosleep"]) {
            let part = NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(2) }));
            let part = part.run(&["cpu-clock", "wait-time"], |run| {
                run.add("main;libmpi.so.40!MPI_Init", 1)
                    .of_event(1)
                    .add(&format!("main;{wait}"), 900);
            });
            part.finish();
        }
        (sandbox.pitot(&["summary"]).ok())
            .prints("1. Up to 900 ms: main waits outside MPI")
            .prints(cause);
    }
}

#[test]
fn a_build_has_as_many_workers_as_jobs() {
    let sandbox = with_events(&["cpu-clock", "wait-time"], |run| {
        for pid in 1..=4 {
            (run.on(("cc", pid), ("cc", pid)).of_event(0)).time_us = 0;
            match pid % 2 {
                0 => run.add("main;compile", 500),
                _ => run
                    .add("main", 20)
                    .of_event(1)
                    .add("main;libc.so.6!wait4", 480),
            };
        }
    });
    assert_eq!(sandbox.json(&["summary"])["parallel"]["workers"], 2);
}

#[test]
fn an_interpreters_work_is_that_of_its_script() {
    let sandbox = with_result(|run| _ = run.add("solve@sim.py:3;python3.11!PyLong_Add", 100));
    (sandbox.pitot(&["summary"]).ok()).prints("1. solve has 100.0 %");
}

#[test]
fn names_stay_text() {
    let sandbox = job(2, &[400, 990], "<img src=x>\x1b[2J");
    let page = sandbox.pitot(&["summary", "--format", "html"]).ok().stdout;
    assert!(
        page.contains("&lt;img src=x&gt;") && !page.contains("<img"),
        "{page}"
    );
    let text = sandbox
        .pitot(&["summary"])
        .ok()
        .prints("<img src=x>")
        .stdout;
    assert!(!text.contains('\x1b') && !page.contains('\x1b'));
}

#[test]
fn without_times_it_claims_no_bound_and_no_seconds() {
    let sandbox = with_result(|run| _ = run.add("main;solve@sim.c:10", 90).add("main", 10));
    let summary = sandbox.json(&["summary"]);
    let first = &summary["findings"][0];
    assert_eq!(
        json!([
            summary["bound"],
            summary["parallel"],
            first["source"],
            first["seconds"]
        ]),
        json!(["unknown", null, "sim.c:10", null])
    );

    let counts = NewPart::create(&sandbox.path("counts"), None).counts(&[("page-faults", 7)]);
    counts.finish();
    let summary = sandbox.json(&["summary", "counts"]);
    assert_eq!(
        json!([summary["bound"], summary["findings"]]),
        json!(["unknown", []])
    );
}

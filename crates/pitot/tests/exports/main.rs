//! Each export, read back by the tool that it is for.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod command;
mod differential;
mod firefox;
mod flame_graph;
mod parquet;
mod pprof;
mod script;
mod weights;

use std::collections::BTreeMap;

use pitot_result::Rank;
use pitot_synthetic::NewPart;
use pitot_testing::{Report, Sandbox, sandbox};

const AWKWARD: &str = "größe<'a, \"b\">&</title><script>alert(1)</script>";

/// Two ranks and two events, with threads, recursion, inlining, a cut stack and multiplexing.
fn varied() -> Sandbox {
    let sandbox = sandbox!();
    for index in 0..2 {
        let part = NewPart::create(&sandbox.path("r"), Some(Rank { index, of: Some(2) }));
        let part = part.run(&["cycles", "instructions"], |run| {
            run.on(("sim", 10), ("sim", 10));
            run.add(
                "main@sim.c:9;solve@sim.c:4 > dot@dot.h:2",
                50 + u64::from(index),
            );
            run.mark("halfway").add("main@sim.c:9;walk;walk;walk", 20);
            run.add("main@sim.c:9;/lib/libc.so.6!read;[kernel]!vfs_read", 5);
            run.on(("sim", 10), ("helper", 11))
                .add("[truncated];walk", 7);
            run.period = 3_000_000;
            run.add(&format!("start;{AWKWARD}"), 3).period = 3000;
            run.of_event(1).add("start;walk", 11);
            run.totals(1).share = Some(0.5);
        });
        part.finish();
    }
    sandbox
}

fn recorded() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.record(&["-o", "r", &sandbox.build("split", &[]), "0.2"]);
    sandbox
}

const WAIT_EVENTS: [&str; 3] = ["elapsed-time", "wait-time", "queue-time"];

/// Its samples stand for anything from microseconds to 10 ms.
fn with_waits() -> Sandbox {
    let sandbox = sandbox!();
    let program = sandbox.build("waits", &[]);
    sandbox.record(&["--waits", "-o", "r", &program, "locks", "0.5"]);
    sandbox
}

/// One wait with all that can be known of it, in a run that has lost samples.
fn woken() -> Sandbox {
    let sandbox = sandbox!();
    let events = pitot_ingest::WaitEvents::definitions(pitot_result::Rate::Period(1));
    let part = NewPart::create(&sandbox.path("r"), None).run_of(events[1..2].into(), |run| {
        run.waiting("lock", "table_lock", "main;release")
            .add("main;take", 3);
        run.waiting("pipe", "fifo", "main;send").add("main;take", 2);
        run.totals(0).loss.lost = 9;
    });
    part.finish();
    sandbox
}

/// The codes of the report's diagnostics.
fn codes(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.report(&["r"]);
    let all = report.0["diagnostics"].as_array().unwrap().iter();
    let codes = Vec::from_iter(all.map(|own| own["code"].as_str().unwrap().to_owned()));
    assert!(!codes.is_empty());
    codes
}

/// A function's own and total figure.
type Figures = BTreeMap<String, (u64, u64)>;

/// What `pitot report` gives. `figure` is `samples` or `count`.
fn reported(sandbox: &Sandbox, event: &str, figure: &str) -> Figures {
    let report: Report = sandbox.report(&["r", "--event", event]);
    let mut figures = Figures::new();
    for row in report.rows() {
        let own_and_total =
            [figure, &format!("total_{figure}")].map(|figure| report.figure(row, figure));
        add(
            &mut figures,
            row["function"].as_str().unwrap(),
            own_and_total,
        );
    }
    assert!(figures.len() >= 2);
    figures
}

#[track_caller]
fn expect_reported(found: Figures, sandbox: &Sandbox, event: &str, figure: &str) {
    let [found, wanted] = beside_reported(found, sandbox, event, figure);
    assert_eq!(found, wanted);
}

/// Tools know a function by its name alone, so where two modules have one name (libc and the vDSO
/// do), only its own figure must be the sum of the report's.
fn beside_reported(
    mut found: Figures,
    sandbox: &Sandbox,
    event: &str,
    figure: &str,
) -> [Figures; 2] {
    let (mut wanted, report) = (reported(sandbox, event, figure), sandbox.report(&["r"]));
    for (name, (_, total)) in found.iter_mut().chain(&mut wanted) {
        if report
            .rows()
            .iter()
            .filter(|row| row["function"] == **name)
            .count()
            > 1
        {
            *total = 0;
        }
    }
    [found, wanted]
}

/// `[truncated]` is a frame in the exports, and no row of a report.
fn add(figures: &mut Figures, function: &str, [own, total]: [u64; 2]) {
    if total > 0 && function != "[truncated]" {
        let sum = figures.entry(function.into()).or_default();
        *sum = (sum.0 + own, sum.1 + total);
    }
}

fn export(sandbox: &Sandbox, format: &str, file: &str) {
    sandbox
        .pitot(&["export", "r", "--to", format, "-o", file])
        .ok();
}

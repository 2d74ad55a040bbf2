//! The table of a result that an analysis made.

use pitot_result::Metric;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Ran, Sandbox, sandbox};

use crate::{assert_has_line, row};

const SHARES: [&str; 4] = [
    "Front-end bound",
    "Bad speculation",
    "Back-end bound",
    "Retiring",
];
const EVENTS: [&str; 5] = ["cycles", "STARVED", "WASTED", "BLOCKED", "USEFUL"];

fn analysis(
    metrics: Vec<(String, String)>,
    events: &[&str],
    fill: impl FnOnce(&mut NewRun),
) -> Sandbox {
    let sandbox = sandbox!();
    let metric = |(name, formula): (String, _)| Metric {
        unit: if name.starts_with("PAPI") {
            "events"
        } else {
            "%"
        }
        .into(),
        name,
        formula,
        description: String::new(),
        advice: None,
    };
    NewPart::create(&sandbox.path("r"), None)
        .with(|manifest| manifest.metrics.extend(metrics.into_iter().map(metric)))
        .run(events, fill)
        .finish();
    sandbox
}

fn shares() -> Vec<(String, String)> {
    let metric = |(name, event): (&str, _)| (name.into(), format!("100 * {event} / cycles"));
    SHARES.into_iter().zip(&EVENTS[1..]).map(metric).collect()
}

fn add(run: &mut NewRun, stack: &str, samples: &[u64]) {
    for (event, &samples) in (0..).zip(samples) {
        run.of_event(event).add(stack, samples);
    }
}

fn topdown() -> Sandbox {
    analysis(shares(), &EVENTS, |run| {
        add(run, "main;stream", &[3000, 300, 150, 1950, 600]);
        add(run, "main;decide", &[1000, 300, 400, 100, 200]);
        add(run, "main;stray", &[0, 1]);
    })
}

fn report(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox
        .pitot(&[&["report"], arguments].concat())
        .ok()
        .stdout
}

#[track_caller]
fn assert_fits(table: &str, width: usize) {
    assert!(
        table.lines().all(|line| line.chars().count() <= width),
        "{table}"
    );
}

#[test]
fn the_function_comes_first_and_then_each_metric_under_its_name() {
    let sandbox = topdown();
    let table = report(&sandbox, &[]);
    assert_has_line(
        &table,
        &format!("Function Self Samples {}", SHARES.join(" ")),
    );
    assert_has_line(
        &table,
        "stream 75.0% 3,000 10.0 ±1.3 5.0 ±0.9 65.0 ±3.8 20.0 ±1.8",
    );
    for hidden in ["STARVED", "main", "stray", "more row"] {
        assert!(!table.contains(hidden), "{table}");
    }
    assert_has_line(
        &report(&sandbox, &["--limit", "1"]),
        "... and 1 more row; --limit 0 shows all",
    );
    assert_eq!(
        row(&sandbox.report(&[]).0, "stray")["events"]["STARVED"]["samples"],
        1
    );
}

#[test]
fn raw_events_come_on_request() {
    let sandbox = topdown();
    for request in [
        &["--raw-events"][..],
        &["--sort", "WASTED"],
        &["--event", "cycles,WASTED"],
    ] {
        let table = report(&sandbox, request);
        let header = table.lines().find(|line| line.contains("Samples")).unwrap();
        assert!(header.contains("WASTED"), "{table}");
    }
    let annotated = |flags: &[&str]| sandbox.pitot(&[&["annotate", "stream"], flags].concat());
    assert!(!annotated(&[]).ok().stdout.contains("WASTED"));
    annotated(&["--raw-events"]).prints("WASTED");
}

#[test]
fn sorting_by_a_metric_keeps_the_shares_of_the_first_event() {
    let sandbox = topdown();
    let table = report(&sandbox, &["--sort", "bad speculation"]);
    let mut rows = table
        .lines()
        .skip_while(|line| !line.starts_with("Function"));
    assert!(
        rows.nth(1).unwrap().starts_with("decide    25.0%"),
        "{table}"
    );
    let tree = report(&sandbox, &["--tree"]);
    assert!(
        tree.contains("\nmain       100.0%") && tree.contains("\n├─ stream   75.0%"),
        "{tree}"
    );
}

#[test]
fn no_metric_is_lost_however_many_there_are_and_however_narrow_the_terminal() {
    let names = Vec::from_iter((0..20).map(|number| format!("Info_Memory_Metric{number:02}")));
    let metric = |name: &String| (name.clone(), "100 * USEFUL / cycles".into());
    let sandbox = analysis(
        names.iter().map(metric).collect(),
        &["cycles", "USEFUL"],
        |run| {
            add(run, &"long::name::".repeat(7), &[300, 100]);
        },
    );
    assert_fits(&report(&sandbox, &[]), 120);
    for width in [1, 80, 300] {
        let mut command = sandbox.pitot_command(&["report", "--sort", "self"]);
        let table = Ran::of(command.env("COLUMNS", width.to_string()))
            .ok()
            .stdout;
        assert_fits(&table, width.max(80));
        assert_eq!(table.matches("33.3 ±").count(), 20, "{table}");
        assert!(!table.contains('#'), "{table}");
    }
}

#[test]
fn each_core_type_has_a_table_of_its_own() {
    let metric = |pmu| {
        (
            format!("Retiring ({pmu})"),
            format!("100 * '{pmu}/USEFUL/' / '{pmu}/cycles/'"),
        )
    };
    let events = [
        "cpu_core/cycles/",
        "cpu_core/USEFUL/",
        "cpu_atom/cycles/",
        "cpu_atom/USEFUL/",
    ];
    let sandbox = analysis(
        ["cpu_core", "cpu_atom"].map(metric).into(),
        &events,
        |run| {
            add(run, "on_big", &[100, 50]);
            add(run, "on_small", &[0, 0, 400, 100]);
        },
    );
    let table = report(&sandbox, &[]);
    let (small, big) = table.split_once("On cpu_core").unwrap();
    assert_has_line(small, "Function Self Samples Retiring");
    assert_has_line(small, "on_small 100.0% 400 25.0 ±6.1");
    assert!(
        big.contains("\non_big ") && !small.contains("on_big"),
        "{table}"
    );
    assert!(
        big.contains("on_small has 100.0 % of cpu_atom/cycles/"),
        "{table}"
    );
}

#[test]
fn an_event_too_rare_to_be_sampled_puts_no_row_in_doubt() {
    let metric = ("Net".into(), "100 * (USEFUL - RARE) / cycles".into());
    let sandbox = analysis(vec![metric], &["cycles", "USEFUL", "RARE"], |run| {
        add(run, "f", &[400, 100]);
        run.totals(2).counted = Some(5000);
    });
    assert_has_line(&report(&sandbox, &[]), "f 100.0% 400 25.0 ±6.0");
}

#[test]
fn shares_that_do_not_make_a_whole_say_so() {
    assert!(!topdown().report(&[]).warnings().contains("add up"));
    let sandbox = analysis(shares(), &EVENTS, |run| {
        add(run, "f", &[1000, 100, 100, 100, 200])
    });
    sandbox
        .pitot(&["report"])
        .says("top-down shares add up to 50.0 %");
}

#[test]
fn a_sum_of_events_orders_the_rows_and_gives_the_shares() {
    let sum = ("PAPI_DP_OPS".into(), "SCALAR + 4 * PACKED".into());
    let sandbox = analysis(vec![sum], &["SCALAR", "PACKED"], |run| {
        add(run, "scalar", &[200]);
        add(run, "vector", &[0, 150]);
    });
    let table = report(&sandbox, &[]);
    let (_, rows) = table.split_once("\nvector    75.0%").expect(&table);
    assert!(rows.contains("\nscalar    25.0%"), "{table}");
    assert_has_line(&table, "vector has 75.0 % of PAPI_DP_OPS.");
    assert_has_line(&table, "PAPI_DP_OPS 800,000,000 events");
}

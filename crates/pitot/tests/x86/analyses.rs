//! The built-in analyses on each CPU. A boot is slow, so a CPU's checks share one.

mod matrix;

use std::collections::BTreeMap;

use self::matrix::{Code, Matrix};
use crate::guest::{Guest, assert_near};

const FUNCTIONS: [&str; 2] = ["stream", "decide"];
const NAMES: [&str; 4] = [
    "Front-end bound",
    "Bad speculation",
    "Back-end bound",
    "Retiring",
];

/// An event's `config`, and the share of the slots that it counts in each function.
type Share = (u64, [f64; 2]);
/// A metric, and its value in each function.
type Truth = (&'static str, [f64; 2]);

/// The front end's count includes the dropped uops, which come second.
const GOLDEN_COVE: [Share; 5] = [
    (0x19c, [12.0, 29.0]),
    (0x10ad, [4.0, 4.0]),
    (0x2a4, [70.0, 15.0]),
    (0x10a4, [55.0, 10.0]),
    (0x2c2, [20.0, 25.0]),
];
const ON_GOLDEN_COVE: [Truth; 6] = [
    (NAMES[0], [8.0, 25.0]),
    (NAMES[1], [2.0, 35.0]),
    (NAMES[2], [70.0, 15.0]),
    (NAMES[3], [20.0, 25.0]),
    ("Memory bound", [55.0, 10.0]),
    ("Core bound", [15.0, 5.0]),
];

/// With the watchdog, Zen 4's top-down events take turns, and each function needs many.
fn guest(cpu: &str) -> Guest {
    let millions = if cpu == "zen4" { 800 } else { 400 };
    Guest::new(cpu).build(
        "two_phases",
        &["-static", &format!("-DMILLIONS={millions}")],
    )
}

/// Cycles for each instruction in `stream` and in `decide`. On the bed that changes the clock's
/// rate too, and so what samples cost. Groups that take turns need it steady, as a real one is.
fn cpis(cpu: &str) -> [f64; 2] {
    [3.0, if cpu == "zen4" { 3.0 } else { 6.0 }]
}

/// Runs the matrix in phase 0, and then `script`. Each of `shares` comes with the
/// slots that its core has in a cycle.
fn boot(guest: Guest, matrix: &Matrix, shares: &[(f64, &[Share])], script: &str) -> Guest {
    let cpis = cpis(matrix.cpu);
    let phases = |(code, rate): (&Code, &f64)| (*code, rate.to_string());
    let mut rates: BTreeMap<Code, String> = matrix.rates.iter().map(phases).collect();
    for (width, shares) in shares {
        for (config, shares) in *shares {
            let [stream, decide] = [0, 1].map(|at| shares[at] / 100.0 * width * cpis[at]);
            *rates.entry((*config, 0)).or_insert("1".into()) += &format!("/{stream}/{decide}");
        }
    }
    // The bed derives these two from the CPI.
    rates.retain(|code, _| ![0x3c, 0x400].contains(&code.0));
    let rate =
        |((config, config1), rate): (&Code, &String)| format!("{config:#x}:{config1:#x}={rate} ");
    let guest = guest
        .with("GUEST_RATES", &rates.iter().map(rate).collect::<String>())
        .with(
            "GUEST_CPI",
            &format!("{}/{}/{}", matrix::CPI, cpis[0], cpis[1]),
        )
        .with("GUEST_SECONDS", "3600");
    guest.run(&format!("mv two_phases sim\n{}{script}", matrix.script()));
    guest
}

fn only_the_matrix(cpu: &'static str, model: &str) {
    let matrix = Matrix::new(cpu, model);
    matrix.check(&boot(guest(cpu), &matrix, &[], ""), 1, 1);
}

/// `tables` has each core type's suffix and metrics.
fn with_the_manuals_topdown(
    (cpu, model): (&'static str, &str),
    shares: &[(f64, &[Share])],
    tables: &[(&str, &[Truth])],
) {
    let manual = include_str!("../../../../docs/metrics.md");
    let mut commands = manual.lines().filter_map(|line| line.strip_prefix("$ "));
    let (record, report) = (commands.next().unwrap(), commands.next().unwrap());
    assert_eq!(record, "pitot record --analysis topdown -- ./sim");

    let matrix = Matrix::new(cpu, model);
    let script = format!("unprivileged {record} 2>summary");
    let guest = boot(guest(cpu), &matrix, shares, &script);
    let table = guest
        .host()
        .pitot(&Vec::from_iter(report.split(' ').skip(1)))
        .ok();
    println!("{}{}", table.stdout, table.stderr);
    assert!(!table.stderr.contains("add up") && !table.stderr.contains("throttled"));
    for text in [&table.stdout, &guest.read("summary")] {
        let (shown, _) = text.split_once("--raw-events").unwrap();
        assert!(
            shown.lines().all(|line| line.chars().count() <= 120),
            "{text}"
        );
        for (core_type, truths) in tables {
            assert_shows(&shown[shown.find(core_type).unwrap()..], cpis(cpu), truths);
        }
    }
    matrix.check(&guest, tables.len() as u64, tables.len() as u64);
}

/// Reads the first table as a user does.
#[track_caller]
fn assert_shows(text: &str, cpis: [f64; 2], truths: &[Truth]) {
    let cycles = [3.0 * cpis[0], cpis[1]];
    let mut lines = text
        .lines()
        .skip_while(|line| !line.starts_with("Function"));
    let titles = lines.next().unwrap().split("  ").map(str::trim);
    let titles = Vec::from_iter(titles.filter(|title| !title.is_empty()));
    for (at, function) in FUNCTIONS.into_iter().enumerate() {
        let cells = lines.next().unwrap().split_whitespace();
        let cells = Vec::from_iter(cells.filter(|cell| !cell.starts_with('±')));
        assert_eq!((cells[0], cells.len()), (function, titles.len()), "{text}");
        let off = |title: &str, truth: f64| {
            let cell = cells[titles.iter().position(|own| *own == title).expect(text)];
            (cell.trim_end_matches('%').parse::<f64>().expect(text) - truth).abs()
        };
        assert!(
            off("Self", 100.0 * cycles[at] / (cycles[0] + cycles[1])) <= 2.0,
            "{text}"
        );
        for (name, truth) in truths {
            assert!(off(name, truth[at]) <= 1.0, "{name} of {function}:\n{text}");
        }
    }
}

#[test]
fn nehalem() {
    only_the_matrix("nhm-ep", "Nehalem-EP");
}

#[test]
fn sandy_bridge() {
    only_the_matrix("snb-ep", "Sandy Bridge-EP");
}

#[test]
fn zen_3() {
    only_the_matrix("zen3", "Zen 3");
}

#[test]
fn skylake_with_smt_gives_a_lone_thread_the_whole_core() {
    // The reference clock runs as fast alone as in all, so the sibling is halted.
    let shares = [(0x2c2, [25.0; 2]), (0x13c, [1.0; 2]), (0x23c, [1.0; 2])];
    let for_a_core = "100 * UOPS_RETIRED.RETIRE_SLOTS / (4 * (CPU_CLK_UNHALTED.THREAD_ANY / 2 if #SMT_on else CPU_CLK_UNHALTED.THREAD))";
    let script = format!(
        r#"echo '[{{"MetricName": "Retiring", "MetricExpr": "{for_a_core}"}}]' >vendor.json
        unprivileged pitot stat --analysis vendor.json -o vendors -- ./sim 50
        watchdog 0
        pitot stat --analysis topdown -o own -- ./sim 50"#
    );
    let matrix = Matrix::new("skx", "Skylake-SP");
    let guest = guest("skx").with("GUEST_CPUS", "cores=1,threads=2");
    let guest = boot(guest, &matrix, &[(4.0, &shares)], &script);
    for result in ["vendors", "own"] {
        let retiring = &guest.report(result).0["metrics"]["Retiring"]["value"];
        assert_near(result, retiring.as_f64().unwrap(), 25.0, 1.0);
    }
    matrix.check(&guest, 2, 1);
}

#[test]
fn sapphire_rapids_with_topdown_for_each_function() {
    let cpu = ("spr", "Sapphire Rapids");
    with_the_manuals_topdown(cpu, &[(6.0, &GOLDEN_COVE)], &[("", &ON_GOLDEN_COVE)]);
}

#[test]
fn alder_lake_with_topdown_for_each_function_and_core_type() {
    let gracemont = [
        (0x71, [15.0, 40.0]),
        (0x74, [50.0, 10.0]),
        (0xc2, [30.0, 20.0]),
    ];
    let on_gracemont = [
        (NAMES[0], [15.0, 40.0]),
        (NAMES[1], [5.0, 30.0]),
        (NAMES[2], [50.0, 10.0]),
        (NAMES[3], [30.0, 20.0]),
    ];
    with_the_manuals_topdown(
        ("adl", "Alder Lake"),
        &[(6.0, &GOLDEN_COVE), (5.0, &gracemont)],
        &[
            ("On cpu_core", &ON_GOLDEN_COVE),
            ("On cpu_atom", &on_gracemont),
        ],
    );
}

#[test]
fn zen_4_with_topdown_for_each_function() {
    // Front end, back end, the other thread, dispatched, retired.
    let shares = [
        (0x1_0000_01a0, [8.0, 25.0]),
        (0x1_0000_1ea0, [60.0, 10.0]),
        (0x1_0000_60a0, [10.0, 5.0]),
        (0x7aa, [22.0, 60.0]),
        (0xc1, [20.0, 25.0]),
    ];
    let truths = [
        (NAMES[0], [8.0, 25.0]),
        (NAMES[1], [2.0, 35.0]),
        (NAMES[2], [60.0, 10.0]),
        (NAMES[3], [20.0, 25.0]),
        ("SMT contention", [10.0, 5.0]),
    ];
    with_the_manuals_topdown(("zen4", "Zen 4"), &[(6.0, &shares)], &[("", &truths)]);
}

//! Metrics and their intervals, for rows and for the whole, and sorting by them.

use pitot_result::Metric;
use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};

use crate::{assert_has_line, csv, number, poisson, row, text, with_events};

fn cpi() -> Sandbox {
    with_events(&["cycles", "instructions"], |run| {
        run.add("main;fast", 3000)
            .add("main;slow", 2000)
            .add("main;rare", 9);
        run.of_event(1)
            .add("main;fast", 6000)
            .add("main;slow", 500)
            .add("main;rare", 1);
        run.totals(1).counted = Some(5_009_000_000);
    })
}

#[test]
fn a_row_has_an_interval_and_the_whole_has_the_counters_answer() {
    let sandbox = cpi();
    let report = sandbox.report(&[]).0;
    let slow = &row(&report, "slow")["metrics"]["CPI"];
    assert_eq!(
        (number(&slow["value"]), &slow["too_few_samples"]),
        (4.0, &false.into())
    );
    assert!(
        (3.55..3.7).contains(&number(&slow["low"])) && (4.3..4.5).contains(&number(&slow["high"])),
        "{slow}"
    );
    assert_eq!(
        row(&report, "rare")["metrics"]["CPI"]["too_few_samples"],
        true
    );
    assert!(row(&report, "main")["metrics"]["CPI"].is_null());
    assert_eq!(
        number(&row(&report, "main")["total_metrics"]["CPI"]["value"]),
        5009.0 / 6501.0
    );
    assert_eq!(
        ["value", "low", "high"].map(|name| number(&report["metrics"]["CPI"][name])),
        [1.0; 3]
    );

    assert!(csv(&sandbox, &["report"])[1]["CPI:low"].starts_with("3.62"));
    let table = sandbox
        .pitot(&["report"])
        .ok()
        .prints("? marks a metric")
        .prints("4.00 ±0.4")
        .prints("9.00?")
        .stdout;
    assert_has_line(&table, "CPI 1.00");
}

#[test]
fn under_a_filter_the_whole_comes_from_the_samples() {
    let whole = &cpi().report(&["--module", "sim"]).0["metrics"]["CPI"];
    assert_eq!(number(&whole["value"]), 5009.0 / 6501.0);
    assert!(number(&whole["low"]) < number(&whole["value"]));
}

#[test]
fn rows_sort_by_any_event_or_metric_with_the_doubtful_last() {
    let sandbox = cpi();
    let order = |by| {
        sandbox
            .report(&["--sort", by])
            .rows()
            .iter()
            .map(|row| text(&row["function"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(order("cpi"), ["slow", "fast", "rare", "main"]);
    assert_eq!(order("total:CPI"), ["slow", "main", "fast", "rare"]);
    assert_eq!(
        order("total:instructions"),
        ["main", "fast", "slow", "rare"]
    );
    sandbox
        .pitot(&["report", "--sort", "instructions"])
        .prints("92.3%")
        .prints("those of instructions");
    sandbox
        .pitot(&["report", "--sort", "ipc2"])
        .exits(1)
        .says("cycles, instructions, CPI");
}

#[test]
fn about_95_of_100_intervals_hold_the_truth() {
    let mut random = fastrand::Rng::with_seed(4);
    let sandbox = with_events(&["cycles", "instructions"], |run| {
        for function in (0..1000).map(|number| format!("f{number}")) {
            let instructions = 25.0 + 200.0 * random.f64();
            run.of_event(0)
                .add(&function, poisson(1.5 * instructions, &mut random));
            run.of_event(1)
                .add(&function, poisson(instructions, &mut random));
        }
    });
    let holds =
        |cpi: &serde_json::Value| (number(&cpi["low"])..=number(&cpi["high"])).contains(&1.5);
    let held = sandbox
        .report(&[])
        .rows()
        .iter()
        .filter(|row| holds(&row["metrics"]["CPI"]))
        .count();
    assert!((930..=975).contains(&held), "{held}");
}

#[test]
fn a_results_own_metric_joins_events_from_two_runs_and_gives_its_advice() {
    let sandbox = sandbox!();
    let metric = Metric {
        name: "Miss rate".into(),
        formula: "100 * misses / loads".into(),
        description: String::new(),
        unit: "%".into(),
        advice: Some(pitot_result::Advice {
            above: 10.0,
            text: "Block the loops.".into(),
            ..Default::default()
        }),
    };
    NewPart::create(&sandbox.path("r"), None)
        .with(|manifest| manifest.metrics.push(metric))
        .run(&["loads"], |run| _ = run.add("walk", 400))
        .run(&["misses"], |run| _ = run.add("walk", 100))
        .finish();
    assert_eq!(
        sandbox.report(&[]).rows()[0]["metrics"]["Miss rate"]["value"],
        25.0
    );
    sandbox
        .pitot(&["report"])
        .prints("Miss rate is 25.00 %: Block the loops.\n    pitot report r --sort 'Miss rate'");
}

#[test]
fn a_multiplexed_event_is_scaled_and_says_so() {
    let sandbox = with_events(&["cycles", "instructions"], |run| {
        run.add("f", 100).of_event(1).add("f", 100);
        run.totals(0).share = Some(0.25);
    });
    let report = sandbox.report(&[]);
    assert_eq!(report.sum("function", "f", "count"), 400_000_000);
    assert_eq!(report.0["events"][0]["counted"], 400_000_000);
    assert!(number(&report.0["metrics"]["CPI"]["low"]) < 4.0);
    sandbox
        .pitot(&["report"])
        .prints("about 400,000,000")
        .says("scaled estimates");
}

#[test]
fn events_that_took_their_turns_together_give_a_narrow_interval() {
    let interval = |groups: &[&[usize]]| {
        let sandbox = with_events(&["cycles", "instructions"], |run| {
            run.add("f", 200).of_event(1).add("f", 100);
            run.time_us = 200_000;
            (0..2).for_each(|event| run.totals(event).share = Some(0.25));
            run.run.setup.groups = groups.iter().map(|group| group.to_vec()).collect();
        });
        let cpi = &sandbox.report(&[]).0["metrics"]["CPI"];
        [number(&cpi["low"]), number(&cpi["high"])]
    };
    let [together, apart] = [interval(&[&[0, 1]]), interval(&[&[0], &[1]])];
    assert!(together[0] > 1.85 && together[1] < 2.15, "{together:?}");
    assert!(apart[0] < 1.2 && apart[1] > 3.3, "{apart:?}");
}

#[test]
fn repeated_counts_give_a_mean_with_its_interval() {
    let sandbox = sandbox!();
    let part = NewPart::create(&sandbox.path("r"), None);
    [190, 200, 210]
        .into_iter()
        .fold(part, |part, cycles| {
            part.counts(&[("cycles", cycles), ("instructions", 100)])
        })
        .finish();
    let report = sandbox.report(&[]).0;
    let cycles = &report["events"][0];
    assert_eq!(
        (&cycles["count"], &cycles["samples"]),
        (&200.into(), &0.into())
    );
    assert_eq!(number(&cycles["high"]).round(), 225.0);
    assert_has_line(
        &sandbox.pitot(&["report"]).stdout,
        "cycles 200 ±12.4%, the mean of 3 runs",
    );
    assert_has_line(
        &sandbox.pitot(&["report"]).stdout,
        "CPI 2.00 (1.75 to 2.25)",
    );
    let lines = csv(&sandbox, &["report"]);
    assert_eq!(
        ["kind", "name", "value"].map(|name| &*lines[2][name]),
        ["metric", "CPI", "2.0"]
    );
}

#[test]
fn top_down_advises_on_the_deepest_share_of_each_path_past_the_thresholds() {
    let sandbox = sandbox!();
    let share = |(name, value, parent, next): (&str, u32, &str, &str)| Metric {
        name: name.into(),
        formula: format!("{value} * cycles / cycles"),
        description: String::new(),
        unit: "%".into(),
        advice: Some(pitot_result::Advice {
            above: 20.0,
            text: name.into(),
            parent: Some(parent.into()),
            deeper: next.strip_prefix("--analysis ").map(String::from),
            locate: Some(next.strip_prefix("-e ").unwrap_or("other").into()),
        }),
    };
    let shares = [
        ("Back", 60, "absent", "--analysis back"),
        ("Memory", 50, "Back", "--analysis topdown:memory"),
        ("Core", 10, "Back", "-e idle"),
        ("Divider", 30, "Core", "-e divisions"),
        ("Stores", 30, "", "-e stores:pp"),
        ("Odd", 30, "", "-e $(reboot)"),
    ];
    NewPart::create(&sandbox.path("r"), None)
        .with(|manifest| manifest.metrics.extend(shares.map(share)))
        .run(&["cycles"], |run| _ = run.add("walk", 400))
        .finish();
    let summary = sandbox.json(&["summary"]);
    let advice = summary["advice"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(advice.map(|own| own["command"].as_str().unwrap())),
        [
            "pitot record --analysis topdown:memory -- ./sim",
            "pitot record -e stores:pp -- ./sim",
            "pitot report r --sort Odd"
        ]
    );
}

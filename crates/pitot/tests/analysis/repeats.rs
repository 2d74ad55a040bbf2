//! Results of `record --repeat`, and what `diff` makes of them and of totals.

use fastrand::Rng;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

use crate::{assert_has_line, poisson, row};

fn repeated<T>(sandbox: &Sandbox, name: &str, runs: &[T], mut fill: impl FnMut(&mut NewRun, &T)) {
    let add = |part: NewPart, each: &T| part.run(&["cpu-clock"], |run| fill(run, each));
    (runs
        .iter()
        .fold(NewPart::create(&sandbox.path(name), None), add))
    .finish();
}

/// Each run has the samples of `noisy` and of `steady`.
fn with(results: &[(&str, &[[u64; 2]])]) -> Sandbox {
    let sandbox = sandbox!();
    for (name, runs) in results {
        repeated(&sandbox, name, runs, |run, &[noisy, steady]| {
            run.add("main;noisy", noisy).add("main;steady", steady);
        });
    }
    sandbox
}

const BEFORE: &[[u64; 2]] = &[[700, 1000], [1000, 1010], [1300, 990]];
const AFTER: &[[u64; 2]] = &[[900, 1200], [1200, 1190], [1500, 1210]];

#[test]
fn a_report_has_the_mean_of_the_complete_runs_and_all_their_samples() {
    let sandbox = sandbox!();
    repeated(
        &sandbox,
        "r",
        &[10, 20, 0, 60],
        |run, &samples| match samples {
            0 => run.add("f", 500).fail("the disk was full"),
            _ => _ = run.add("f", samples),
        },
    );
    let report = sandbox.report(&[]);
    let figures = ["count", "samples"].map(|figure| report.sum("function", "f", figure));
    assert_eq!(figures, [30_000_000, 90]);
    assert_eq!(report.0["events"][0]["counted"], 30_000_000);
    let whole = sandbox
        .pitot(&["report"])
        .says("run 3 failed, and is left out");
    whole.prints("%, the mean of 3 runs");
    sandbox
        .pitot(&["report", "--function", "f"])
        .prints("90 samples, the mean of 3 runs");
}

#[test]
fn short_periods_are_not_rounded_in_favour_of_one_stack() {
    let sandbox = sandbox!();
    repeated(&sandbox, "r", &[(); 2], |run, ()| {
        run.period = 1;
        (0..51).for_each(|_| _ = run.add("f", 1).add("g", 1));
    });
    let report = sandbox.report(&[]);
    assert_eq!(
        ["f", "g"].map(|name| report.sum("function", name, "count")),
        [51, 51]
    );
}

#[test]
fn one_change_is_significant_or_not_by_how_much_its_runs_differ() {
    let sandbox = with(&[
        ("a", BEFORE),
        ("b", AFTER),
        ("one", &BEFORE[1..2]),
        ("two", &AFTER[1..2]),
    ]);
    let verdicts = |before, after| {
        let diff = sandbox.json(&["diff", before, after]);
        ["noisy", "steady"].map(|name| row(&diff, name)["significant"].clone())
    };
    assert_eq!(verdicts("one", "two"), [true, true]);
    assert_eq!(verdicts("a", "b"), [false, true]);
    // A single run is taken to vary as the repeats do.
    assert_eq!(verdicts("a", "two"), [false, true]);

    let diff = sandbox.json(&["diff", "a", "b"]);
    assert_eq!(
        (&diff["runs"], &diff["warnings"]),
        (&json!([3, 3]), &json!([]))
    );
    // Both sides have a standard deviation of 300 ms, and t is 2.776.
    let table = sandbox.pitot(&["diff", "a", "b"]).stdout;
    assert_has_line(&table, "1.00 s 1.20 s +200.0 ms ±680.0 ms +20.0% sim noisy");
    assert_has_line(
        &table,
        "* 1 of 2 functions changed by more than the noise between runs.",
    );
}

#[test]
fn the_gate_allows_for_the_spread_of_what_a_filter_keeps() {
    let wobbly = |mean: u64| [mean - 100, mean, mean + 100].map(|noisy| [noisy, mean]);
    let sandbox = with(&[("a", &wobbly(1000)), ("b", &wobbly(1200))]);
    let gate = |name| sandbox.pitot(&["diff", "a", "b", "--fail-above", "5", "--function", name]);
    gate("steady")
        .exits(1)
        .says("+20.0 %, which is above the limit");
    gate("noisy").ok().says("no more than noise");
}

#[test]
fn runs_that_drift_raise_false_alarms_alone_and_seldom_when_repeated() {
    let (sandbox, mut random) = (sandbox!(), Rng::with_seed(1));
    let mut has_alarm = |pair: u32, runs: usize| {
        let names = ["a", "b"].map(|side| format!("{side}-{pair}-{runs}"));
        for name in &names {
            repeated(&sandbox, name, &vec![(); runs], |run, ()| {
                for function in ["f", "g", "h"] {
                    let mean = 500.0 * (0.7 + 0.6 * random.f64());
                    run.add(function, poisson(mean, &mut random));
                }
            });
        }
        let diff = sandbox.json(&["diff", &names[0], &names[1]]);
        (diff["rows"].as_array().unwrap().iter()).any(|row| row["significant"] == true)
    };
    let [alone, repeated] =
        [1, 4].map(|runs| (0..12).filter(|&pair| has_alarm(pair, runs)).count());
    assert!(alone >= 8 && repeated <= 2, "{alone} and {repeated}");
}

#[test]
fn totals_show_a_caller_that_has_grown_and_count_each_sample_once() {
    let sandbox = sandbox!();
    for (name, [load, save]) in [("a", [500, 500]), ("b", [900, 100])] {
        NewPart::only_run(&sandbox.path(name), &["cpu-clock"], |run| {
            run.add("main;load;load.part.0;load;copy", load)
                .add("main;save;copy", save);
        });
        // The two newest are told by the millisecond.
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert_eq!(sandbox.json(&["diff"])["rows"].as_array().unwrap().len(), 1);
    let diff = sandbox.json(&["diff", "--total"]);
    let figures = |name| -> Value {
        let row = row(&diff, name);
        json!([
            row["before_samples"],
            row["after_samples"],
            row["significant"]
        ])
    };
    assert_eq!(
        json!(["load", "save", "main", "copy"].map(figures)),
        json!([
            [500, 900, true],
            [500, 100, true],
            [1000, 1000, false],
            [1000, 1000, false]
        ])
    );
    assert_eq!(diff["inclusive"], true);
    sandbox
        .shell("rm -r a; $PITOT diff")
        .exits(2)
        .says("not two results here");
}

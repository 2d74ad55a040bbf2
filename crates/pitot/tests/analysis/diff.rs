//! `pitot diff`

use fastrand::Rng;
use pitot_synthetic::{NewPart, NewRun};
use pitot_testing::{Sandbox, sandbox};
use serde_json::{Value, json};

use crate::{assert_has_line, csv, poisson, row, text};

fn pair(before: impl FnOnce(&mut NewRun), after: impl FnOnce(&mut NewRun)) -> Sandbox {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("a"), &["cpu-clock"], before);
    NewPart::only_run(&sandbox.path("b"), &["cpu-clock"], after);
    sandbox
}

fn significant(diff: &Value) -> Vec<String> {
    let rows = diff["rows"].as_array().unwrap().iter();
    rows.filter(|row| row["significant"] == true)
        .map(|row| text(&row["function"]))
        .collect()
}

/// Two hundred functions, the nth with 2,000/n samples as chance gives them.
fn noisy_diff(seed: u64, slowdown_of_first: f64) -> Value {
    let fill = |seed: u64, slowdown: f64| {
        move |run: &mut NewRun| {
            let mut random = Rng::with_seed(seed);
            for place in 1..=200 {
                let mean = 2000.0 / f64::from(place) * if place == 1 { slowdown } else { 1.0 };
                run.add(&format!("f{place}"), poisson(mean, &mut random));
            }
        }
    };
    pair(fill(2 * seed, 1.0), fill(2 * seed + 1, slowdown_of_first)).json(&["diff", "a", "b"])
}

#[test]
fn at_most_ten_of_a_hundred_equal_pairs_show_a_significant_row() {
    let alarms = (0..100)
        .filter(|&seed| !significant(&noisy_diff(seed, 1.0)).is_empty())
        .count();
    assert!(alarms <= 10, "{alarms}");
}

#[test]
fn two_thousand_samples_made_a_fifth_slower_are_caught_nine_times_in_ten() {
    let caught = (100..150)
        .filter(|&seed| significant(&noisy_diff(seed, 1.2)).contains(&"f1".into()))
        .count();
    assert!(caught >= 45, "{caught}");
}

#[test]
fn a_process_stands_for_the_one_with_its_command_line() {
    let jobs = |pids: [u32; 2]| {
        move |run: &mut NewRun| {
            for (pid, (job, samples)) in pids.into_iter().zip([("one", 1), ("two", 20)]) {
                run.on((&format!("sim|sim {job}"), pid), ("sim", pid))
                    .add("f", samples);
            }
        }
    };
    let sandbox = pair(jobs([10, 11]), jobs([21, 20]));
    for filter in [["--command", "one"], ["--process", "10"]] {
        let total = &sandbox.json(&["diff", "a", "b", filter[0], filter[1]])["total"];
        assert_eq!([&total["before_samples"], &total["after_samples"]], [1, 1]);
    }
}

#[test]
fn the_formats_give_both_counts_and_the_verdict() {
    let sandbox = pair(
        |run| {
            _ = run
                .add("main;slower", 1000)
                .add("main;same", 500)
                .add("main;gone", 100)
        },
        |run| {
            _ = run
                .add("main;slower", 1500)
                .add("main;same", 510)
                .add("main;fresh", 90)
        },
    );
    let diff = sandbox.json(&["diff", "a", "b"]);
    assert_eq!(significant(&diff), ["slower", "gone", "fresh"]);
    let slower = row(&diff, "slower");
    assert_eq!(
        json!([
            diff["schema"],
            slower["module"],
            slower["before"],
            slower["after"],
            slower["percent"]
        ]),
        json!([1, "sim", 1_000_000_000, 1_500_000_000, 50.0])
    );
    assert!(row(&diff, "fresh")["percent"].is_null());
    assert_eq!(
        csv(&sandbox, &["diff", "a", "b"])[3]["significant"],
        "false"
    );
    let table = sandbox
        .pitot(&["diff", "a", "b"])
        .ok()
        .says("one run of each cannot show the noise between runs")
        .stdout;
    assert_has_line(
        &table,
        "1.00 s 1.50 s +500.0 ms ±98.0 ms +50.0% * sim slower",
    );
    assert_has_line(
        &table,
        "* 3 of 4 functions changed by more than sampling noise.",
    );
    sandbox.shell("mv a before").ok();
    let table = sandbox.pitot(&["diff", "before", "b"]).ok();
    table.prints("Before: ./sim").prints("After  b: ./sim");
}

#[test]
fn functions_match_across_builds_and_rates() {
    let sandbox = pair(
        |run| {
            _ = run
                .add("/v1/old-name!solve.constprop.0@a.c:1", 1000)
                .add("/l/libz.so.1.2!deflate", 800)
        },
        |run| {
            run.period /= 2;
            run.add("/v2/new-name!solve@a.c:9", 2000)
                .add("/l/libz.so.1.3!deflate", 1600);
        },
    );
    let diff = sandbox.json(&["diff", "a", "b"]);
    let percents: Vec<_> = diff["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["percent"])
        .collect();
    assert_eq!(percents, [0.0, 0.0]);
}

#[test]
fn a_change_that_is_the_same_everywhere_is_put_in_doubt() {
    let with = |sizes: [u64; 3]| {
        move |run: &mut NewRun| _ = run.add("f", sizes[0]).add("g", sizes[1]).add("h", sizes[2])
    };
    let doubted = |after| {
        pair(with([3000, 2000, 1000]), with(after))
            .pitot(&["diff", "a", "b"])
            .stderr
            .contains("same factor")
    };
    assert_eq!(
        [[3620, 2390, 1210], [4200, 2000, 1000], [3000, 2000, 1000]].map(doubted),
        [true, false, false]
    );
}

#[test]
fn fail_above_is_a_gate_on_the_total() {
    let sandbox = pair(|run| _ = run.add("f", 1000), |run| _ = run.add("f", 1100));
    let gate = |arguments: &str| {
        sandbox.pitot(&[&["diff"], &arguments.split(' ').collect::<Vec<_>>()[..]].concat())
    };
    gate("a b").ok();
    gate("a b --fail-above 10").ok();
    gate("b a --fail-above 0").ok();
    gate("b a --fail-above -5").ok();
    gate("b a --fail-above -20").exits(1);
    gate("a b --fail-above 9.9%")
        .exits(1)
        .says("+10.0 %, which is above the limit of 9.9 %");
    assert_eq!(
        gate("a b --fail-above 5 --format json").exits(1).json()["total"]["percent"],
        10.0
    );
    gate("a b --fail-above nan").exits(2);
    gate("a b --fail-above 50 --thread misspelt")
        .exits(1)
        .says("cannot judge");
    sandbox
        .shell("set -o pipefail; $PITOT diff a b --fail-above 5 | true")
        .exits(1);
}

#[test]
fn a_run_that_died_early_does_not_pass_for_a_faster_one() {
    let failed = pair(
        |run| _ = run.add("f", 1000),
        |run| run.add("f", 10).fail("the disk was full"),
    );
    failed
        .pitot(&["diff", "a", "b", "--fail-above", "5"])
        .exits(1)
        .says("cannot judge")
        .says("b: run 1 failed");
    let crashed = pair(
        |run| _ = run.add("f", 1000),
        |run| {
            run.add("f", 10).run.outcome.as_mut().unwrap().exit = Some(pitot_result::Exit::Code(3))
        },
    );
    crashed
        .pitot(&["diff", "a", "b"])
        .ok()
        .says("exited with status 0 before, and exited with status 3 after");
    crashed
        .pitot(&["diff", "a", "b", "--fail-above", "5"])
        .exits(1)
        .says("cannot judge");
}

#[test]
fn repeated_counts_show_the_noise_between_runs() {
    let sandbox = sandbox!();
    for (name, counts) in [
        ("a", [990, 1000, 1010]),
        ("b", [1090, 1100, 1110]),
        ("c", [800, 1100, 1400]),
    ] {
        let part = NewPart::create(&sandbox.path(name), None);
        counts
            .into_iter()
            .fold(part, |part, count| part.counts(&[("cycles", count)]))
            .finish();
    }
    let diff = |after| sandbox.json(&["diff", "a", after]);
    assert_eq!(
        [diff("b"), diff("c")].map(|diff| diff["total"]["significant"].clone()),
        [true, false]
    );
    assert_eq!(diff("b")["warnings"], json!([]));

    NewPart::only_run(&sandbox.path("other"), &["branches"], |_| {});
    sandbox
        .pitot(&["diff", "a", "other"])
        .exits(1)
        .says("no event in common");
    sandbox
        .pitot(&["diff", "a", "other", "-e", "cycles"])
        .exits(1)
        .says("other: the result has no event cycles");
}

#[test]
fn a_real_program_made_slower_is_caught_after_a_rebuild() {
    let sandbox = sandbox!();
    sandbox.record(&["-o", "a", &sandbox.build("phases", &[]), "0.3", "0", "0.3"]);
    sandbox.record(&[
        "-o",
        "b",
        &sandbox.build("phases", &["-O1"]),
        "0.3",
        "0",
        "0.9",
    ]);
    let changed = significant(&sandbox.json(&["diff", "a", "b"]));
    assert!(
        changed.contains(&"save".into()) && !changed.contains(&"load".into()),
        "{changed:?}"
    );
}

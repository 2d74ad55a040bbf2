//! The intervals hold the truth as often as they claim. `--nocapture` prints how often.
#![expect(clippy::print_stdout, reason = "the manual quotes these figures")]

use fastrand::Rng;
use pitot_metrics::{Estimate, Evaluator, Input, mean_of};

const EVENTS: [&str; 3] = ["a", "b", "c"];
const TRIALS: u32 = 4000;
const PERIOD: f64 = 100_003.0;

fn exponential(random: &mut Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}

fn poisson(random: &mut Rng, mean: f64) -> u64 {
    let (mut draws, mut time) = (0, exponential(random));
    while time < mean {
        (draws, time) = (draws + 1, time + exponential(random));
    }
    draws
}

fn normal(random: &mut Rng) -> f64 {
    (2.0 * exponential(random)).sqrt() * (random.f64() * std::f64::consts::TAU).cos()
}

fn sampled(formula: &str, samples: &[u64]) -> Option<Estimate> {
    let input = |at: usize| Input::sampled(samples[at] as f64 * PERIOD, samples[at], PERIOD);
    Evaluator::new(formula, &EVENTS)
        .unwrap()
        .estimate(input, 1.0)
}

fn check_coverage(case: &str, truth: f64, mut trial: impl FnMut(&mut Rng) -> Option<Estimate>) {
    let mut random = Rng::with_seed(95);
    let estimates: Vec<_> = (0..TRIALS).filter_map(|_| trial(&mut random)).collect();
    let covering = estimates
        .iter()
        .filter(|own| (own.low..=own.high).contains(&truth));
    let percent = 100.0 * covering.count() as f64 / estimates.len() as f64;
    println!("{percent:.1} %  {case}");
    assert!((93.0..=98.0).contains(&percent), "{case}: {percent} %");
}

#[test]
fn sampled_counts() {
    for (formula, means, truth) in [
        ("a / b", &[600.0, 300.0][..], 2.0),
        ("a / b", &[40.0, 20.0], 2.0),
        ("a / b", &[6.0, 8.0], 0.75),
        ("100 * a / b", &[3.0, 300.0], 1.0),
        ("a / b", &[300.0, 5.0], 60.0),
        ("a / (a + b)", &[30.0, 70.0], 0.3),
        ("(a - b) / (4 * c)", &[240.0, 200.0, 100.0], 0.1),
        ("max(1 - (a + b) / c, 0)", &[50.0, 90.0, 200.0], 0.3),
    ] {
        check_coverage(
            &format!("{formula} at {means:?} samples"),
            truth,
            |random| {
                sampled(
                    formula,
                    &means
                        .iter()
                        .map(|mean| poisson(random, *mean))
                        .collect::<Vec<_>>(),
                )
            },
        );
    }
}

#[test]
fn a_multiplexed_count_whose_rate_varies_as_assumed() {
    let evaluator = Evaluator::new("a", &EVENTS).unwrap();
    check_coverage("a quarter of 250 turns", 1.0, |random| {
        let turns: Vec<f64> = (0..248).map(|_| exponential(random)).collect();
        let scaled = 4.0 * turns.iter().step_by(4).sum::<f64>() / turns.iter().sum::<f64>();
        evaluator.estimate(|_| Input::multiplexed(scaled, 0.25, 0.992), 0.992)
    });
}

#[test]
fn a_ratio_in_one_group_loses_the_doubt_that_its_inputs_share() {
    let ratio = Evaluator::new("a / b", &EVENTS).unwrap();
    let input = |count: f64, group| Input::multiplexed(count, 0.25, 0.992).in_group(group);
    check_coverage("two events in a quarter of 250 turns", 1.0, |random| {
        let turn = |_| {
            let (work, mut own) = (1.0 + 0.3 * normal(random), || 1.0 + 0.1 * normal(random));
            [work * own(), work * own()]
        };
        let turns: Vec<[f64; 2]> = (0..248).map(turn).collect();
        let sum = |at: usize, step| turns.iter().step_by(step).map(|own| own[at]).sum::<f64>();
        ratio.estimate(|at| input(4.0 * sum(at, 4) / sum(at, 1), 0), 0.992)
    });
    let width = |formula, groups: [usize; 2]| {
        let evaluator = Evaluator::new(formula, &EVENTS).unwrap();
        let estimate = evaluator
            .estimate(|at| input(1.0, groups[at]), 1.0)
            .unwrap();
        (estimate.high - estimate.low) / estimate.value
    };
    assert!(width("a / b", [0, 0]) < 0.07);
    assert!(width("a / b", [0, 1]) > 0.5 && width("a + b", [0, 0]) > 0.4);
}

#[test]
fn repeated_runs_whose_events_rise_and_fall_together() {
    let evaluator = Evaluator::new("a / b", &EVENTS).unwrap();
    for runs in [2, 5, 9, 30] {
        check_coverage(&format!("{runs} runs"), 2.0, |random| {
            let run = |_| {
                let work = 1e9 * (1.0 + random.f64());
                (vec![work * (2.0 + 0.05 * normal(random)), work], 1.0)
            };
            evaluator.estimate_repeated(&(0..runs).map(run).collect::<Vec<_>>())
        });
    }
    assert_eq!(mean_of(&[]), None);
    assert!(mean_of(&[3.0]).unwrap().too_few_samples);
}

#[test]
fn few_samples_are_marked_where_they_matter() {
    let is_marked = |formula, samples| sampled(formula, samples).unwrap().too_few_samples;
    assert!(is_marked("a / b", &[1000, 19]));
    assert!(!is_marked("a / b", &[20, 20]));
    assert!(!is_marked("(a + c) / b", &[1000, 1000, 2]));
    let none = sampled("a / b", &[0, 1000]).unwrap();
    assert!(none.too_few_samples && none.value == 0.0 && (0.003..0.004).contains(&none.high));
    assert_eq!(sampled("a / b", &[5, 0]), None);
    assert!(!sampled("a / b", &[19, 1]).unwrap().exceeds(1.0));
    assert!(sampled("a / b", &[200, 100]).unwrap().exceeds(1.0));
    assert!(!sampled("a / b", &[105, 100]).unwrap().exceeds(1.0));
}

#[test]
fn counters_and_a_period_of_one_are_exact() {
    let evaluator = Evaluator::new("a / b", &EVENTS).unwrap();
    let inputs = [Input::exact(6.0), Input::sampled(3.0, 3, 1.0)];
    let exact = Estimate {
        value: 2.0,
        low: 2.0,
        high: 2.0,
        too_few_samples: false,
    };
    assert_eq!(evaluator.estimate(|at| inputs[at], 1.0), Some(exact));
}

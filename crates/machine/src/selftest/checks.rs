//! The questions, and their right answers.

use std::ops::RangeInclusive;

use pitot_analysis::Profile;
use pitot_collect::workloads::{COIN_FLIPS, LONG_LOOP_TURNS, LOOP_TURNS, PAGES, SPLIT_SECONDS};

use super::figures::{
    complete_percent, count, light_caller_percent, metric, percent, tiny_calls_percent,
    worst_estimate,
};
use super::runner::{Missing, Runner};

/// Each vendor's own name for instructions, on a general counter.
const VENDORS_INSTRUCTIONS: [&str; 3] =
    ["INST_RETIRED.ANY_P:u", "ex_ret_instr:u", "INST_RETIRED:u"];
/// More than any CPU has counters for.
const TAKING_TURNS: usize = 16;
const TOP_DOWN_SHARES: [&str; 4] = [
    "Front-end bound",
    "Bad speculation",
    "Back-end bound",
    "Retiring",
];

pub struct Check {
    /// The kind of figure that it vouches for.
    pub kind: &'static str,
    pub name: String,
    pub measured: Result<f64, Missing>,
    pub right: RangeInclusive<f64>,
}

impl Check {
    pub fn verdict(&self) -> &'static str {
        match &self.measured {
            Ok(figure) if self.right.contains(figure) => "ok",
            Err(missing) if !missing.is_fault => "skipped",
            _ => "wrong",
        }
    }
}

type Question = (String, RangeInclusive<f64>, Result<f64, Missing>);

pub fn all(runner: &Runner) -> Vec<Check> {
    let kinds = [
        ("CPU time", time(runner)),
        ("page faults", faults(runner)),
        ("hardware counts", counts(runner)),
        ("multiplexed counts", multiplexing(runner)),
        ("hardware samples", samples(runner)),
        ("bursts", bursts(runner)),
        ("precise stacks", precise_stacks(runner)),
        ("top-down", top_down(runner)),
    ];
    let checks = |(kind, questions): (_, Vec<Question>)| {
        questions
            .into_iter()
            .map(move |(name, right, measured)| Check {
                kind,
                name,
                measured,
                right,
            })
    };
    kinds.into_iter().flat_map(checks).collect()
}

fn ask(
    name: &str,
    right: RangeInclusive<f64>,
    profile: &Result<Profile, Missing>,
    figure: impl Fn(&Profile) -> f64,
) -> Question {
    let measured = profile.as_ref().map(figure).map_err(Missing::clone);
    (name.into(), right, measured)
}

fn count_over(runner: &Runner, event: &str, workload: &str, truth: u64) -> Result<f64, Missing> {
    Ok(runner.count(event, workload)?[0] / truth as f64)
}

fn time(runner: &Runner) -> Vec<Question> {
    let time = runner.collect(&["record"], "cpu-clock:u", "split-time");
    vec![
        ask(
            "cpu-clock: % in a function under 100 frames",
            57.0..=63.0,
            &time,
            |it| percent(it, "known_sixty"),
        ),
        ask("cpu-clock: % on a second thread", 7.0..=13.0, &time, |it| {
            percent(it, "known_ten")
        }),
        ask(
            "cpu-clock: sampled time over true time",
            0.9..=1.1,
            &time,
            |it| count(it) / 1e9 / SPLIT_SECONDS,
        ),
        ask(
            "cpu-clock: % of stacks complete",
            99.0..=100.0,
            &time,
            complete_percent,
        ),
    ]
}

fn faults(runner: &Runner) -> Vec<Question> {
    let faults = count_over(runner, "page-faults:u", "pages", PAGES);
    vec![(
        "page-faults: count for each page".into(),
        0.98..=1.02,
        faults,
    )]
}

fn counts(runner: &Runner) -> Vec<Question> {
    let instructions = |event| count_over(runner, event, "loops", 2 * LOOP_TURNS);
    let vendors = VENDORS_INSTRUCTIONS
        .into_iter()
        .find(|name| runner.opens(name).is_ok())
        .ok_or_else(|| Missing::lacking("no table's name for it opens here"));
    vec![
        (
            "instructions: count over the truth".into(),
            0.99..=1.01,
            instructions("instructions:u"),
        ),
        (
            "instructions, by the vendor's name: count over the truth".into(),
            0.99..=1.01,
            vendors.and_then(instructions),
        ),
        (
            "branches: count over the truth".into(),
            0.99..=1.01,
            count_over(runner, "branches:u", "loops", LOOP_TURNS),
        ),
        (
            "branch-misses: count for each flip of a coin".into(),
            0.4..=0.6,
            count_over(runner, "branch-misses:u", "coin-flips", COIN_FLIPS),
        ),
    ]
}

fn multiplexing(runner: &Runner) -> Vec<Question> {
    let copy = |copy| format!("instructions:u:name=copy{copy}");
    let copies = Vec::from_iter((0..TAKING_TURNS).map(copy)).join(",");
    let turns = runner
        .opens("instructions:u")
        .and_then(|()| runner.collect(&["stat"], &copies, "long-loops"));
    let name = "instructions, taking turns: the worst estimate over the truth";
    vec![ask(name, 0.85..=1.15, &turns, |it| {
        worst_estimate(it, 2 * LONG_LOOP_TURNS)
    })]
}

fn samples(runner: &Runner) -> Vec<Question> {
    let cycles = runner.collect(&["record"], "cycles:u", "split-work");
    let mut questions = vec![
        ask(
            "cycles: % in a function under 100 frames",
            54.0..=66.0,
            &cycles,
            |it| percent(it, "known_sixty"),
        ),
        ask(
            "cycles: % of stacks complete",
            97.0..=100.0,
            &cycles,
            complete_percent,
        ),
    ];
    for (event, label) in [
        ("instructions:u", "instructions"),
        ("instructions:uP", "instructions, as precise as may be"),
    ] {
        let sampled = runner.collect(&["record", "-c", "1000003"], event, "loops");
        questions.extend([
            ask(
                &format!("{label}: % in the longer loop"),
                72.0..=78.0,
                &sampled,
                |it| percent(it, "known_long_loop"),
            ),
            ask(
                &format!("{label}: sampled over the truth"),
                0.95..=1.05,
                &sampled,
                |it| count(it) / (2 * LOOP_TURNS) as f64,
            ),
        ]);
    }
    questions
}

fn bursts(runner: &Runner) -> Vec<Question> {
    let bursts = runner.collect(&["record"], "instructions:u", "bursts");
    let name = "instructions: % in a function that runs in bursts";
    vec![ask(name, 47.0..=53.0, &bursts, |it| {
        percent(it, "known_burst")
    })]
}

fn precise_stacks(runner: &Runner) -> Vec<Question> {
    // Without a mode, since AMD's CPUs may not be able to keep to one.
    let calls = match cfg!(target_arch = "x86_64") {
        true => runner.collect(&["record", "-c", "300007"], "cycles:pp", "tiny-calls"),
        false => Err(Missing::lacking("this CPU cannot sample precisely")),
    };
    // A real interrupt comes late, and the stacks that it leaves in doubt are truncated.
    vec![
        ask(
            "cycles:pp: % of stacks wrong in a loop of tiny calls",
            0.0..=1.0,
            &calls,
            |it| tiny_calls_percent(it, false),
        ),
        ask(
            "cycles:pp: % of stacks whole in that loop",
            50.0..=100.0,
            &calls,
            |it| tiny_calls_percent(it, true),
        ),
        ask(
            "cycles:pp: % of a function under its lighter caller",
            0.0..=10.0,
            &calls,
            light_caller_percent,
        ),
    ]
}

fn top_down(runner: &Runner) -> Vec<Question> {
    let core_types = runner.core_types();
    if core_types.is_empty() {
        return top_down_on(runner, "", None);
    }
    let on_each = |(name, cpu): &(String, u32)| top_down_on(runner, name, Some(*cpu));
    core_types.iter().flat_map(on_each).collect()
}

/// The ranges hold for any core that issues four to ten instructions in a cycle.
fn top_down_on(runner: &Runner, core_type: &str, cpu: Option<u32>) -> Vec<Question> {
    let [chain, flips] = ["chain", "coin-flips"].map(|workload| runner.top_down(workload, cpu));
    let share = |profile: &Result<Profile, Missing>, name: &str| {
        let share = metric(profile.as_ref().map_err(Missing::clone)?, name, core_type);
        share.ok_or_else(|| Missing::lacking(format!("this CPU gives no {name}")))
    };
    let with_smt = share(&chain, "SMT contention").unwrap_or(0.0);
    let sum = TOP_DOWN_SHARES.iter().map(|name| share(&chain, name)).sum();
    let on = cpu.map_or(String::new(), |_| format!(" on {core_type}"));
    vec![
        (
            format!("top-down{on}: the sum of the shares"),
            95.0..=105.0,
            Result::map(sum, |sum: f64| sum + with_smt),
        ),
        (
            format!("top-down{on}: % retiring in a chain of additions"),
            9.0..=30.0,
            share(&chain, "Retiring"),
        ),
        (
            format!("top-down{on}: % back-end bound in that chain"),
            45.0..=92.0,
            share(&chain, "Back-end bound"),
        ),
        (
            format!("top-down{on}: % bad speculation in flips of a coin"),
            15.0..=95.0,
            share(&flips, "Bad speculation"),
        ),
    ]
}

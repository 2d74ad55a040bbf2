//! The questions, and their right answers.

use std::ops::RangeInclusive;

use pitot_analysis::{Key, Profile};
use pitot_collect::workloads::{COIN_FLIPS, LOOP_TURNS, PAGES, SPLIT_SECONDS};

use super::bench::{Bench, Missing};

/// Each vendor's own name for instructions, on a general counter.
const VENDORS_INSTRUCTIONS: [&str; 3] =
    ["INST_RETIRED.ANY_P:u", "ex_ret_instr:u", "INST_RETIRED:u"];
/// More than any CPU has counters for.
const TAKING_TURNS: usize = 16;

pub struct Check {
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

pub fn all(bench: &Bench) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut check = |name: &str, right, measured| {
        checks.push(Check {
            name: name.into(),
            measured,
            right,
        })
    };
    let of = |profile: &Result<Profile, Missing>, figure: &dyn Fn(&Profile) -> f64| {
        profile.as_ref().map(figure).map_err(Missing::clone)
    };
    let per = |events: &str, workload, whole: u64| {
        bench
            .count(events, workload)
            .map(|counts| counts[0] / whole as f64)
    };

    let time = bench.collect(&["record"], "cpu-clock:u", "split");
    check(
        "cpu-clock: % in a function under 100 frames",
        57.0..=63.0,
        of(&time, &|profile| percent(profile, "known_sixty")),
    );
    check(
        "cpu-clock: % on a second thread",
        7.0..=13.0,
        of(&time, &|profile| percent(profile, "known_ten")),
    );
    check(
        "cpu-clock: sampled time over true time",
        0.9..=1.1,
        of(&time, &|profile| {
            profile.overview.events[0].weight.count as f64 / 1e9 / SPLIT_SECONDS
        }),
    );
    check(
        "cpu-clock: % of stacks complete",
        99.0..=100.0,
        of(&time, &complete_percent),
    );
    check(
        "page-faults: count for each page",
        0.98..=1.02,
        per("page-faults:u", "pages", PAGES),
    );

    let cycles = bench.collect(&["record"], "cycles:u", "split");
    check(
        "cycles: % in a function under 100 frames",
        54.0..=66.0,
        of(&cycles, &|profile| percent(profile, "known_sixty")),
    );
    check(
        "cycles: % of stacks complete",
        97.0..=100.0,
        of(&cycles, &complete_percent),
    );

    check(
        "instructions: count over the truth",
        0.99..=1.01,
        per("instructions:u", "loops", 2 * LOOP_TURNS),
    );
    let vendors = VENDORS_INSTRUCTIONS
        .into_iter()
        .find(|name| bench.opens(name).is_ok());
    let unknown = Missing {
        reason: "no table's name for it opens here".into(),
        is_fault: false,
    };
    check(
        "instructions, by the vendor's name: count over the truth",
        0.99..=1.01,
        vendors
            .ok_or(unknown)
            .and_then(|name| per(name, "loops", 2 * LOOP_TURNS)),
    );
    let copies =
        Vec::from_iter((0..TAKING_TURNS).map(|copy| format!("instructions:u:name=copy{copy}")))
            .join(",");
    let turns = bench
        .opens("instructions:u")
        .and_then(|()| bench.collect(&["stat"], &copies, "loops"));
    check(
        "instructions, taking turns: the worst estimate over the truth",
        0.85..=1.15,
        of(&turns, &worst_estimate),
    );
    for (event, manner) in [
        ("instructions:u", "instructions"),
        ("instructions:uP", "instructions, as precise as may be"),
    ] {
        let sampled = bench.collect(&["record", "-c", "1000003"], event, "loops");
        check(
            &format!("{manner}: % in the longer loop"),
            72.0..=78.0,
            of(&sampled, &|profile| percent(profile, "known_long_loop")),
        );
        check(
            &format!("{manner}: sampled over the truth"),
            0.95..=1.05,
            of(&sampled, &|profile| {
                profile.overview.events[0].weight.count as f64 / (2 * LOOP_TURNS) as f64
            }),
        );
    }
    check(
        "branches: count over the truth",
        0.99..=1.01,
        per("branches:u", "loops", LOOP_TURNS),
    );
    check(
        "branch-misses: count for each flip of a coin",
        0.4..=0.6,
        per("branch-misses:u", "coin-flips", COIN_FLIPS),
    );
    checks
}

fn percent(profile: &Profile, function: &str) -> f64 {
    let rows = profile.rows(&[Key::Function]);
    let is_it = |row: &&pitot_analysis::Row| {
        row.site.is_some_and(|site| {
            profile
                .tree
                .function(site.function)
                .name
                .ends_with(function)
        })
    };
    let count = rows
        .iter()
        .find(is_it)
        .map_or(0, |row| row.figures[0].total.count);
    100.0 * count as f64 / profile.overview.events[0].weight.count.max(1) as f64
}

fn complete_percent(profile: &Profile) -> f64 {
    100.0 * profile.overview.stacks.complete() as f64
        / profile.overview.stacks.total().max(1) as f64
}

fn worst_estimate(profile: &Profile) -> f64 {
    let ratios = profile
        .overview
        .events
        .iter()
        .map(|event| event.weight.count as f64 / (2 * LOOP_TURNS) as f64);
    ratios
        .max_by(|a, b| (a - 1.0).abs().total_cmp(&(b - 1.0).abs()))
        .unwrap_or(0.0)
}

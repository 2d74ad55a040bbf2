//! Reads the checks' figures out of a profile.

use pitot_analysis::{Cell, Profile};
use pitot_collect::workloads::TINY_CALLS;
use pitot_result::Caller;

/// Of the first event.
pub fn count(profile: &Profile) -> f64 {
    profile.overview.events[0].weight.count as f64
}

/// The functions on a cell's stack that were really called, from the leaf.
fn calls<'p>(profile: &'p Profile, cell: &Cell) -> impl Iterator<Item = &'p str> {
    let sites = (profile.tree.walk(cell.node)).map(|node| profile.tree.site(node.site));
    sites
        .filter(|site| !site.is_inlined)
        .map(|site| &*profile.tree.function(site.function).name)
}

fn count_where(profile: &Profile, holds: impl Fn(&Cell) -> bool) -> f64 {
    let cells = profile.cells.iter().filter(|cell| holds(cell));
    cells.map(|cell| cell.weight.count).sum::<u64>() as f64
}

/// In the function and what it calls.
pub fn percent(profile: &Profile, function: &str) -> f64 {
    let is_under = |cell: &Cell| calls(profile, cell).any(|name| name.ends_with(function));
    100.0 * count_where(profile, is_under) / count(profile).max(1.0)
}

pub fn complete_percent(profile: &Profile) -> f64 {
    let stacks = &profile.overview.stacks;
    100.0 * stacks.complete() as f64 / stacks.total().max(1) as f64
}

/// Of the samples in the loop of tiny calls, those whose stack reaches a root, and is the one that
/// the loop runs under or another.
pub fn tiny_calls_percent(profile: &Profile, is_right: bool) -> f64 {
    let truth = |cell: &Cell| {
        let leaf = calls(profile, cell).next()?;
        let depth = TINY_CALLS[..2]
            .iter()
            .position(|name| leaf.ends_with(name))?;
        Some(&TINY_CALLS[depth..])
    };
    let is_one = |cell: &Cell| {
        let end = profile.tree.walk(cell.node).last().map(|root| root.caller);
        let mut found = calls(profile, cell);
        let mut is_next = |name: &&str| found.next().is_some_and(|found| found.ends_with(name));
        matches!(end, Some(Caller::End(end)) if !end.is_truncated())
            && truth(cell).is_some_and(|truth| truth.iter().all(&mut is_next) == is_right)
    };
    let all = count_where(profile, |cell| truth(cell).is_some());
    100.0 * count_where(profile, is_one) / all.max(1.0)
}

/// Of the samples in the function that two callers share.
pub fn light_caller_percent(profile: &Profile) -> f64 {
    let under = |caller: &str| {
        count_where(profile, |cell| {
            let mut calls = calls(profile, cell);
            let mut is_next = |name| calls.next().is_some_and(|found| found.ends_with(name));
            is_next("known_shared") && is_next(caller)
        })
    };
    100.0 * under("known_light") / under("").max(1.0)
}

/// The count that is furthest from the truth, over the truth.
pub fn worst_estimate(profile: &Profile, truth: u64) -> f64 {
    let events = profile.overview.events.iter();
    events
        .map(|event| event.weight.count as f64 / truth as f64)
        .max_by(|a, b| (a - 1.0).abs().total_cmp(&(b - 1.0).abs()))
        .unwrap_or(0.0)
}

/// Where the kinds of core have metrics of their own, that of `core_type`.
pub fn metric(profile: &Profile, name: &str, core_type: &str) -> Option<f64> {
    let named = |name: &str| (profile.metrics.iter()).find(|metric| metric.definition.name == name);
    let metric = named(&format!("{name} ({core_type})")).or_else(|| named(name))?;
    Some(metric.of_whole(&profile.overview)?.value)
}

//! A whole result's times and counts, which need no samples, for each of its launches.

use std::collections::BTreeMap;

use pitot_result::Outcome;

use crate::{Overview, RunOverview};

/// One figure for each launch. Its ranks are summed, or else the largest stands.
fn by_launch(
    overview: &Overview,
    is_summed: bool,
    figure: impl Fn(&RunOverview, &Outcome) -> Option<u64>,
) -> Option<Vec<f64>> {
    let mut launches = BTreeMap::<u32, f64>::new();
    for run in overview.runs.iter().filter(|run| run.is_complete()) {
        let own = figure(run, run.run.outcome.as_ref()?)? as f64;
        let all = launches.entry(run.run.id).or_default();
        *all = if is_summed { *all + own } else { all.max(own) };
    }
    (!launches.is_empty() && !overview.is_filtered).then(|| launches.into_values().collect())
}

/// The program's own times are of its whole life, and so only fit events that were on throughout.
fn own_cpu_ns(run: &RunOverview, outcome: &Outcome) -> Option<u64> {
    let cpu_ns = outcome.user_ns.saturating_add(outcome.system_ns);
    (cpu_ns > 0 && run.run.windows.is_empty()).then_some(cpu_ns)
}

/// The clock misses a child that gains privilege, and the program's own times an orphan.
pub(super) fn cpu_ns_of(run: &RunOverview, outcome: &Outcome) -> Option<u64> {
    (own_cpu_ns(run, outcome).max(outcome.task_ns)).filter(|_| !run.is_system_wide)
}

pub(super) fn cpu_ns(overview: &Overview) -> Option<Vec<f64>> {
    by_launch(overview, true, cpu_ns_of)
}

pub(super) fn kernel_ns(overview: &Overview) -> Option<Vec<f64>> {
    by_launch(overview, true, |run, outcome| {
        own_cpu_ns(run, outcome).map(|_| outcome.system_ns)
    })
}

/// The most and the least that it would have taken on an idle machine. Absent if collection did
/// not last until the program ended.
pub(super) fn elapsed_ns(overview: &Overview) -> Option<[Vec<f64>; 2]> {
    let less = |takes_most: bool| {
        by_launch(overview, false, |run, outcome| {
            outcome.exit.as_ref()?;
            let measured_ns = run.measured_us().saturating_mul(1000);
            let queued = outcome.queued.unwrap_or_default();
            Some(measured_ns.saturating_sub(match takes_most {
                true => queued.max_ns,
                // It may have waited while the events were off.
                false => {
                    (queued.min_ns).saturating_sub(outcome.duration_ns.saturating_sub(measured_ns))
                }
            }))
        })
    };
    Some([less(false)?, less(true)?])
}

/// The part of its runs, from 0 to 1, for which a busy machine may have kept it waiting.
pub(super) fn queued_share(overview: &Overview) -> f64 {
    let outcomes = overview
        .runs
        .iter()
        .filter_map(|run| run.run.outcome.as_ref());
    let (queued, all) = outcomes.fold((0.0, 1.0), |(queued, all), outcome| {
        let own = outcome
            .queued
            .unwrap_or_default()
            .max_ns
            .min(outcome.duration_ns);
        (queued + own as f64, all + outcome.duration_ns as f64)
    });
    queued / all
}

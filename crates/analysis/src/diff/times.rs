//! A whole result's times and counts, which need no samples, for each of its launches.

use std::collections::BTreeMap;

use pitot_result::{Measure, Outcome};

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

pub(super) fn cpu_ns_of(run: &RunOverview) -> Option<u64> {
    let time = run.cpu_time()?;
    Some(time.user_ns.saturating_add(time.system_ns))
}

pub(super) fn cpu_ns(overview: &Overview) -> Option<Vec<f64>> {
    by_launch(overview, true, |run, _| cpu_ns_of(run))
}

pub(super) fn kernel_ns(overview: &Overview) -> Option<Vec<f64>> {
    by_launch(overview, true, |run, _| Some(run.cpu_time()?.system_ns))
}

/// With waits, the threads' own time in the queue bounds it. A rank may also wait for another's.
fn max_queued_ns(run: &RunOverview, outcome: &Outcome) -> u64 {
    let queued = outcome.queued.unwrap_or_default();
    let event = run
        .position_of(Measure::QueueTime)
        .filter(|_| run.rank.is_none());
    let own = event.map_or(u64::MAX, |event| run.sampled[event].count);
    own.max(queued.min_ns).min(queued.max_ns)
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
                true => max_queued_ns(run, outcome),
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
    let outcomes = (overview.runs.iter()).filter_map(|run| Some((run, run.run.outcome.as_ref()?)));
    let (queued, all) = outcomes.fold((0.0, 1.0), |(queued, all), (run, outcome)| {
        let own = max_queued_ns(run, outcome).min(outcome.duration_ns);
        (queued + own as f64, all + outcome.duration_ns as f64)
    });
    queued / all
}

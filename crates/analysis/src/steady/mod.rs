//! Finds where warm-up ends and wind-down begins, from the profile's shape over time.
//!
//! The call tree is cut into a few dozen regions, and each slice of time gets its samples by
//! region. A stretch is steady when every region's samples are spread through it as all are.

mod edges;
mod histogram;
mod periodic;
mod regions;
mod search;
mod state;

use pitot_result::{Measure, Rate, RunStatus, StoredResult};

use self::histogram::Histogram;
pub use self::state::SteadyState;
use crate::{Filter, Query, QueryError, Samples, Source, Subset};

/// Slices of time: the edges are placed to one of these.
const SLICES: usize = 2000;

/// Absent unless the filter asks for it. The window is the same whichever events and code the
/// query shows.
pub(crate) fn find(
    result: &StoredResult,
    query: &Query,
) -> Result<Option<SteadyState>, QueryError> {
    let Some(event) = telling_event(result).filter(|_| query.filter.steady) else {
        return Ok(None);
    };
    let filter = Filter {
        events: vec![event.clone()],
        conditions: query
            .filter
            .conditions_where(|key| matches!(key.source, Source::Sample { .. })),
        steady: false,
        subset: Subset {
            threads: query.filter.subset.threads.clone(),
            ..Subset::default()
        },
        ..query.filter.clone()
    };
    let samples = Samples::within(
        result,
        &Query {
            filter: &filter,
            keys: &[],
            ..*query
        },
        None,
    )?;
    let runs = &samples.profile.overview.runs;
    let has_samples = |run: &&crate::RunOverview| {
        (run.run.events.iter().zip(&run.sampled))
            .any(|(own, sampled)| own.name == event && sampled.samples > 0)
    };
    let Some(first) = runs
        .iter()
        .filter(has_samples)
        .min_by_key(|run| !run.is_complete())
    else {
        return Ok(None);
    };
    let (mut start_us, mut end_us, mut duration_us) = (u64::MAX, 0, 1);
    for run in runs.iter().filter(|run| run.run.id == first.run.id) {
        let bounds = filter.time_us(&run.run);
        let first_window = run.run.windows.first().map_or(0, |window| window.start_us);
        start_us = start_us.min(bounds.start.max(first_window));
        end_us = end_us.max(bounds.end.min(run.duration_us));
        duration_us = duration_us.max(run.duration_us);
    }
    let slice_us = end_us
        .saturating_sub(start_us)
        .div_ceil(SLICES as u64)
        .max(1);

    let (region_of_node, regions) = regions::of_nodes(&samples.profile);
    let mut histogram = Histogram::new(SLICES, regions);
    let is_compiler: Vec<bool> = (samples.threads.iter())
        .map(|known| known.stored.role.as_deref() == Some(pitot_result::Thread::COMPILER))
        .collect();
    samples.for_each(|sample| {
        let slice = (sample.time_us.saturating_sub(start_us) / slice_us).min(SLICES as u64 - 1);
        histogram.add(
            slice as usize,
            region_of_node[sample.node as usize] as usize,
            is_compiler[sample.thread as usize],
        );
    });
    let histogram = histogram.summed();
    let time_us = |slice: usize| {
        start_us
            .saturating_add(slice_us.saturating_mul(slice as u64))
            .min(end_us)
    };
    let found = periodic::with_recurring_phases(&histogram, search::steady_slices(&histogram));
    Ok(found.map(|slices| SteadyState {
        window_us: time_us(slices.start)..time_us(slices.end),
        compiling: histogram.compiling_share(slices.clone()),
        share: histogram.total(slices) / histogram.total(0..SLICES),
        event,
        run: first.run.id,
        duration_us,
    }))
}

/// The first event that a complete run sampled plentifully, or else the one with most samples.
fn telling_event(result: &StoredResult) -> Option<String> {
    const PLENTY: u64 = 500;
    let runs = result.parts[0].manifest.runs.iter();
    let sampled = runs.flat_map(|run| {
        let events = run
            .events
            .iter()
            .enumerate()
            .filter(|(_, event)| event.rate != Rate::Counted)
            // Idle threads would make any run look steady.
            .filter(|(_, event)| !matches!(event.measures, Measure::WaitTime | Measure::QueueTime))
            .filter(|(_, event)| !event.is_of_allocations());
        events.map(move |(index, event)| {
            (
                run.status == RunStatus::Complete,
                run.totals(index).samples.min(PLENTY),
                event,
            )
        })
    });
    let (_, _, event) = sampled
        .min_by_key(|&(is_complete, samples, _)| std::cmp::Reverse((is_complete, samples)))?;
    Some(event.name.clone())
}

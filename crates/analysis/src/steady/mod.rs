//! Finds where warm-up ends and wind-down begins, from the profile's shape over time.
//!
//! The call tree is cut into a few dozen regions, and each slice of time gets its samples by
//! region. A stretch is steady when every region's samples are spread through it as all are.

mod edges;
mod regions;
mod rhythm;
mod search;
mod shape;

use std::ops::Range;

use pitot_result::{Diagnostic, Rate, Run, RunStatus, StoredResult, diagnostic};

use self::shape::Shape;
use crate::{Filter, Query, QueryError, Samples, Subset, prose};

/// Slices of time: the edges are placed to one of these.
const SLICES: usize = 2000;
/// A JVM whose compiler threads have more of the samples is still warming up.
const MOST_COMPILING: f64 = 0.1;

#[derive(Debug, Clone, PartialEq)]
pub struct SteadyState {
    /// From the start of the run. Every rank has the same, so that their figures compare.
    pub window_us: Range<u64>,
    /// Of the samples that were searched.
    pub share: f64,
    /// The share of the window's samples that a JVM's compiler threads have.
    compiling: f64,
    /// The event whose samples were searched, with its run's id and length.
    pub event: String,
    pub run: u32,
    pub duration_us: u64,
}

impl SteadyState {
    pub(crate) fn doubt(&self) -> Option<Diagnostic> {
        (self.compiling > MOST_COMPILING).then(|| {
            diagnostic!(
                WarmingUp,
                "the JVM may still be warming up: its compilers have {share} of the steady state's samples",
                share = prose::percent(self.compiling)
            )
            .with_help("let the program run longer")
        })
    }

    /// Other launches go at their own pace, and get the same part of their own length.
    pub(crate) fn window_in(&self, run: &Run) -> Range<u64> {
        let is_scalable = run.id != self.run && run.status == RunStatus::Complete;
        let pace = (run.outcome.as_ref())
            .filter(|_| is_scalable)
            .map_or(1.0, |outcome| {
                outcome.duration_ns as f64 / 1e3 / self.duration_us as f64
            });
        let scaled = |time_us: u64| (time_us as f64 * pace) as u64;
        scaled(self.window_us.start)..scaled(self.window_us.end)
    }
}

/// The window is the same whichever events and code the query shows.
pub(crate) fn find(
    result: &StoredResult,
    query: &Query,
) -> Result<Option<SteadyState>, QueryError> {
    let Some(event) = telling_event(result) else {
        return Ok(None);
    };
    let filter = Filter {
        events: vec![event.clone()],
        conditions: query.filter.conditions_where(|key| key.column().is_some()),
        steady: false,
        subset: Subset {
            threads: query.filter.subset.threads.clone(),
            ..Subset::default()
        },
        ..query.filter.clone()
    };
    let samples = Samples::open(
        result,
        &Query {
            filter: &filter,
            keys: &[],
            ..*query
        },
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
    let mut shape = Shape::new(SLICES, regions);
    let is_compiler: Vec<bool> = (samples.threads.iter())
        .map(|known| known.stored.role.as_deref() == Some(pitot_result::Thread::COMPILER))
        .collect();
    samples.for_each(|sample| {
        let slice = (sample.time_us.saturating_sub(start_us) / slice_us).min(SLICES as u64 - 1);
        shape.add(
            slice as usize,
            region_of_node[sample.node as usize] as usize,
            is_compiler[sample.thread as usize],
        );
    });
    let shape = shape.summed();
    let time_us = |slice: usize| {
        start_us
            .saturating_add(slice_us.saturating_mul(slice as u64))
            .min(end_us)
    };
    let found = rhythm::with_recurring_phases(&shape, search::steady_slices(&shape));
    Ok(found.map(|slices| SteadyState {
        window_us: time_us(slices.start)..time_us(slices.end),
        compiling: shape.compiling_share(slices.clone()),
        share: shape.total(slices) / shape.total(0..SLICES),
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
            .filter(|(_, event)| event.rate != Rate::Counted);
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

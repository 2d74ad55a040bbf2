//! The program's time and memory. None of the page's filters applies to them.

use std::ops::Range;

use pitot_analysis::{Filter, Overview, RunOverview, TimeAccount};
use pitot_result::Series;
use serde_json::{Value, json};

const RESIDENT_BINS: usize = 240;

/// All the time in which events were on and that the filter keeps, since a program may begin or
/// end asleep. A wait that is `sampled` may reach beyond that.
pub(crate) fn span_us(
    filter: &Filter,
    overview: &Overview,
    sampled: Option<Range<u64>>,
) -> Range<u64> {
    let of_run = |run: &RunOverview| {
        let (kept, windows) = (
            filter.kept_time_us(&run.run, overview.steady.as_ref()),
            run.windows(),
        );
        let end = windows
            .last()?
            .end_us
            .unwrap_or(u64::MAX)
            .min(run.duration_us);
        Some(windows.first()?.start_us.max(kept.start)..end.min(kept.end))
    };
    let all = overview.runs.iter().filter_map(of_run).chain(sampled);
    let joined = |all: Range<u64>, own: Range<u64>| all.start.min(own.start)..all.end.max(own.end);
    (all.filter(|own| !own.is_empty()).reduce(joined)).unwrap_or(0..1)
}

/// In seconds.
pub(crate) fn account(overview: &Overview) -> Option<Value> {
    let describe =
        |it: TimeAccount| json!({"user": it.user, "system": it.system, "cpusUsed": it.cpus_used()});
    overview.time_account().map(describe)
}

/// The most bytes in each equal part of the run. Ranks add up, each with its first whole run.
pub(crate) fn resident(overview: &Overview) -> Option<Value> {
    let parts = overview.runs.chunk_by(|one, next| one.part == next.part);
    let runs = Vec::from_iter(parts.filter_map(|runs| {
        let with_points = |run| Some((run, points(run)?));
        (runs.iter().filter_map(with_points)).min_by_key(|(run, _)| !run.is_complete())
    }));
    let end_us = runs.iter().map(|(run, _)| run.duration_us).max()?.max(1);
    let bin = |time_us: u64| {
        let bin = time_us as f64 / end_us as f64 * RESIDENT_BINS as f64;
        (bin as usize).min(RESIDENT_BINS - 1)
    };
    let mut sums = [0u64; RESIDENT_BINS];
    for (run, points) in runs {
        let mut most = [0; RESIDENT_BINS];
        // A reading stands until the next, since only changes are stored.
        let ends = points.iter().skip(1).map(|point| point.time_us);
        for (point, until_us) in points.iter().zip(ends.chain([run.duration_us])) {
            for own in &mut most[bin(point.time_us)..=bin(until_us.max(point.time_us))] {
                *own = point.value.max(*own);
            }
        }
        (sums.iter_mut().zip(most)).for_each(|(sum, own)| *sum = sum.saturating_add(own));
    }
    Some(json!({"endUs": end_us, "bytes": sums[..]}))
}

fn points(run: &RunOverview) -> Option<&[pitot_result::Point]> {
    run.series.get(&Series::RESIDENT).map(Vec::as_slice)
}

//! The elapsed time of the work that scaling is about.

use std::collections::BTreeMap;

use pitot_result::StoredResult;

use crate::{Filter, Overview, QueryError, RunOverview, TimePoint};

/// The mean of the launches, each by its longest rank.
pub(super) fn seconds(
    result: &StoredResult,
    overview: &Overview,
    filter: &Filter,
) -> Result<f64, QueryError> {
    let is_mark = |point: &&TimePoint| matches!(point, TimePoint::Mark(_));
    let marks_alone = Filter {
        events: filter.events.clone(),
        since: filter.since.as_ref().filter(is_mark).cloned(),
        until: filter.until.as_ref().filter(is_mark).cloned(),
        ..Filter::default()
    };
    if *filter != marks_alone {
        return Err(QueryError::new(
            "cannot tell how it scales: what these filters keep has no elapsed time of its own",
            "leave them out; --since and --until may name marks around the work",
        ));
    }
    let unknown = |cause: &str| {
        QueryError::new(
            format!(
                "cannot tell how it scales: {} {cause}",
                result.path.display()
            ),
            "record until the program ends, or set marks around the work and give --since and --until",
        )
    };
    let mut launches = BTreeMap::<u32, u64>::new();
    for run in overview.runs.iter().filter(|run| run.is_complete()) {
        let has_exit = (run.run.outcome.as_ref()).is_some_and(|own| own.exit.is_some());
        if !has_exit && filter.time_us(&run.run).end == u64::MAX {
            return Err(unknown("does not hold the end of the work"));
        }
        let longest = launches.entry(run.run.id).or_default();
        *longest = measured_us(run, filter).max(*longest);
    }
    let sum: f64 = launches.values().map(|&us| us as f64 / 1e6).sum();
    (sum > 0.0)
        .then(|| sum / launches.len() as f64)
        .ok_or_else(|| unknown("has measured no time"))
}

fn measured_us(run: &RunOverview, filter: &Filter) -> u64 {
    let wanted = filter.time_us(&run.run);
    run.windows().iter().fold(0, |sum, window| {
        let end_us = window.end_us.unwrap_or(run.duration_us).min(wanted.end);
        sum.saturating_add(end_us.saturating_sub(window.start_us.max(wanted.start)))
    })
}

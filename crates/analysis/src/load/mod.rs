//! Streams a result's samples into a [`Profile`]. Memory follows the number of distinct stacks,
//! not of samples.

mod buckets;
mod classifier;
mod details;
mod event_totals;
mod merge;
mod parallel;
mod repeats;
mod run_reader;
mod selection;
mod task_ids;
mod workers;

use pitot_result::StoredResult;

pub(crate) use self::details::CellRows;
pub(crate) use self::merge::MergedRun;
use self::merge::Merger;
pub(crate) use self::repeats::has_repeats;
use self::run_reader::Job;
pub(crate) use self::selection::Selection;
pub(crate) use self::workers::time_events;
use crate::call_tree::Set;
use crate::{Key, Profile, Query, QueryError, SteadyState};

impl Query<'_> {
    /// Fails if loading would, and reads no log.
    pub fn check(&self, result: &StoredResult) -> Result<(), QueryError> {
        self.filter.check_time_range(result)?;
        Ok(self.filter.choose_events(event_names(result)).map(drop)?)
    }
}

pub(crate) fn load(
    result: &StoredResult,
    query: &Query,
    steady: Option<SteadyState>,
    on_run: &mut dyn FnMut(MergedRun),
) -> Result<Profile, QueryError> {
    query.filter.check_time_range(result)?;
    let filter = query.filter.for_result(result);
    let query = &Query {
        filter: &filter,
        ..*query
    };
    let shown: Set<String> = query
        .filter
        .choose_events(event_names(result))?
        .into_iter()
        .collect();
    let mut jobs = Vec::new();
    for (position, part) in result.parts.iter().enumerate() {
        let repeats = repeats::of(part);
        for ((run, sources), &repeat) in part
            .manifest
            .runs
            .iter()
            .zip(selection::sources(part, &repeats, &shown))
            .zip(&repeats)
        {
            jobs.push(Job {
                position,
                part,
                run,
                sources,
                repeat,
                time_us: query.filter.kept_time_us(run, steady.as_ref()),
            });
        }
    }
    let mut merger = Merger::new(result, query, shown, steady);
    // A frame's loop must not depend on which run is the first to keep its code.
    if jobs.len() > 1
        && (query.keys.iter().copied().chain(filter.keys())).any(|key| key == Key::LOOP)
    {
        let tables = |job: &Job| job.part.read_run(job.run, &mut |_| {}).tables;
        parallel::in_order(&jobs, tables, |_, tables| merger.add_code(&tables));
    }
    parallel::in_order(
        &jobs,
        |job| job.read(query),
        |job, summed| merger.add_run(job, summed, on_run),
    );
    Ok(merger.finish())
}

/// Those that were asked for, then those that pitot counted beside them.
fn event_names(result: &StoredResult) -> Vec<String> {
    let manifests = || result.parts.iter().map(|part| &part.manifest);
    let requested = manifests().flat_map(|manifest| &manifest.events);
    let held = manifests()
        .flat_map(|manifest| &manifest.runs)
        .flat_map(|run| &run.events);
    let names: Set<&String> = requested.chain(held.map(|event| &event.name)).collect();
    names.into_iter().cloned().collect()
}

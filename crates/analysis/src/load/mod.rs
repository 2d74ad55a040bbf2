//! Streams a result's samples into a [`Profile`]. Memory follows the number of distinct stacks,
//! not of samples.

mod classifier;
mod counterparts;
mod event_totals;
mod merge;
mod parallel;
mod run_reader;
mod selection;

use pitot_result::{Manifest, StoredResult, Tables};

use self::merge::Merger;
use self::run_reader::Job;
pub(crate) use self::selection::Selection;
use crate::call_tree::Set;
use crate::{Filter, Key, Profile, QueryError, RunOverview, steady};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub filter: &'a Filter,
    /// What rows will be grouped by. Contexts keep apart only what these need.
    pub keys: &'a [Key],
    /// Fills in names that a log lacks because its recorder was killed or is still at work.
    pub recover_names: &'a (dyn Fn(&mut Tables) + Sync),
}

/// A run that has just been merged, for whoever means to read its samples again.
pub(crate) struct MergedRun<'a> {
    pub overview: &'a RunOverview,
    pub manifest: &'a Manifest,
    pub tables: &'a Tables,
    /// The node of each of the run's stacks, unless the filter drops it.
    pub leaves: Vec<Option<u32>>,
    pub selection: Selection,
}

impl Profile {
    pub fn load(result: &StoredResult, query: &Query) -> Result<Self, QueryError> {
        load(result, query, &mut |_| {})
    }
}

pub(crate) fn load(
    result: &StoredResult,
    query: &Query,
    on_run: &mut dyn FnMut(MergedRun),
) -> Result<Profile, QueryError> {
    query.filter.check_moments(result)?;
    let shown: Set<String> = query
        .filter
        .choose_events(event_names(result))?
        .into_iter()
        .collect();
    let steady = if query.filter.steady {
        steady::find(result, query)?
    } else {
        None
    };
    let mut jobs = Vec::new();
    for (position, part) in result.parts.iter().enumerate() {
        for (run, sources) in part
            .manifest
            .runs
            .iter()
            .zip(selection::sources(part, &shown))
        {
            let mut time_us = query.filter.time_us(run);
            let steady = steady.as_ref().map(|steady| steady.window_in(run));
            for window in steady.iter().chain(&query.filter.subset.time_us) {
                time_us = time_us.start.max(window.start)..time_us.end.min(window.end);
            }
            jobs.push(Job {
                position,
                part,
                run,
                sources,
                time_us,
            });
        }
    }
    let mut merger = Merger::new(result, query, shown, steady);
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

//! Every sample that passes a filter, one at a time. Names follow the samples in a log, so a
//! first pass builds the [`Profile`] and each further pass streams.

use std::sync::Arc;

use pitot_result::{Batch, Part, StoredResult, Thread};

use crate::dimensions::Details;
use crate::load::{self, CellRows, MergedRun, Selection};
use crate::{
    Condition, Field, FieldReader, Filter, NamedSpan, Origin, Profile, Query, QueryError,
    SteadyState, Task,
};

pub struct Samples<'a> {
    /// Of the very samples that are streamed, even while the result is still growing.
    pub profile: Profile,
    /// Each run's threads that pass the filter. Some may have no samples.
    pub threads: Vec<RunThread>,
    parts: &'a [Part],
    runs: Vec<RunIndex>,
    /// Those that neither a sample's thread nor its stack settles.
    conditions: Vec<Condition>,
    reader: FieldReader,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunThread {
    /// A position in the overview's runs.
    pub run: u32,
    pub process: Task,
    pub command: Option<Arc<str>>,
    /// With its role in its name, as reports show it.
    pub thread: Task,
    pub stored: Thread,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    /// A position in the overview's runs, which has the part, the rank and the run's id.
    pub run: u32,
    /// A position in the overview's events.
    pub event: u32,
    /// From the start of the run.
    pub time_us: u64,
    pub cpu: u32,
    /// A position in [`Samples::threads`].
    pub thread: u32,
    /// Scaled where the event was multiplexed or repeated, so that periods add up to the report's counts.
    pub period: u64,
    /// The leaf in the profile's tree.
    pub node: u32,
    /// Equal within a run for samples whose further columns are.
    pub details: u32,
    pub data_address: Option<u64>,
}

/// From a run's own ids to the merged ones. What the filter drops has none.
struct RunIndex {
    leaves: Vec<Option<u32>>,
    threads: Vec<Option<u32>>,
    selection: Selection,
    samples_in_log: u64,
    cell_rows: CellRows,
    details: Vec<Details>,
    /// Empty unless it has spans, whose names these are.
    strings: Vec<Arc<str>>,
}

impl<'a> Samples<'a> {
    pub(crate) fn within(
        result: &'a StoredResult,
        query: &Query,
        steady: Option<SteadyState>,
    ) -> Result<Self, QueryError> {
        let (mut threads, mut runs) = (Vec::new(), Vec::new());
        let filter = query.filter.for_result(result);
        let profile = load::load(result, query, steady, &mut |run| {
            runs.push(RunIndex::new(runs.len() as u32, run, &filter, &mut threads));
        })?;
        let mut conditions = query.filter.conditions_where(|key| key.column().is_some());
        conditions.retain(|condition| !condition.key.is_of_threads());
        let keys = Vec::from_iter(conditions.iter().map(|condition| condition.key));
        Ok(Self {
            reader: FieldReader::new(&Field::of(&keys), &profile.tree),
            conditions,
            profile,
            threads,
            parts: &result.parts,
            runs,
        })
    }

    /// `thread` is a position in [`Samples::threads`].
    pub fn origin(&self, thread: u32, cpu: u32, details: u32) -> Origin<'_> {
        let RunThread {
            run,
            process,
            command,
            stored,
            ..
        } = &self.threads[thread as usize];
        let overview = &self.profile.overview.runs[*run as usize];
        Origin {
            manifest: &self.parts[overview.part].manifest,
            run: overview.run.id,
            pid: process.id,
            process: &process.name,
            command: command.as_deref(),
            thread: stored,
            cpu,
            data_address: None,
            details: &self.runs[*run as usize].details[details as usize],
        }
    }

    pub fn origin_of(&self, sample: &Sample) -> Origin<'_> {
        Origin {
            data_address: sample.data_address,
            ..self.origin(sample.thread, sample.cpu, sample.details)
        }
    }

    /// The tasks and frames of the threads that pass the filter, each with its name and its
    /// position in [`Samples::threads`]. Those of one thread or process come together, by start.
    pub fn spans(&self) -> impl Iterator<Item = (&NamedSpan, &str, u32)> {
        self.runs.iter().flat_map(|run| {
            let spans = run.cell_rows.spans.iter().flat_map(|index| &index.spans);
            spans.filter_map(|own| {
                let thread = (*run.threads.get(own.span.thread as usize)?)?;
                Some((own, &**run.strings.get(own.name as usize)?, thread))
            })
        })
    }

    #[inline]
    fn keeps(&self, sample: &Sample) -> bool {
        let origin = || self.origin_of(sample);
        (self.conditions.iter())
            .all(|condition| condition.keeps_sample(&self.reader, sample.node, &origin()))
    }

    /// Run by run. Within a run, only the samples of one thread and event are in order of time.
    pub fn try_for_each<E>(&self, mut visit: impl FnMut(Sample) -> Result<(), E>) -> Result<(), E> {
        for (run, (index, overview)) in (0..).zip(self.runs.iter().zip(&self.profile.overview.runs))
        {
            let (mut selection, mut left) = (index.selection.clone(), index.samples_in_log);
            let mut outcome = Ok(());
            if left == 0 {
                continue;
            }
            let mut cell_rows = index.cell_rows.clone();
            self.parts[overview.part].read_batches(&overview.run, &mut |batch| {
                let Batch::Samples(batch, cells) = batch else {
                    return;
                };
                let batch = &batch[..left.min(batch.len() as u64) as usize];
                left -= batch.len() as u64;
                if outcome.is_ok() {
                    // In a loop of its own, the CPU waits for many cache misses at once.
                    let leaf =
                        |own: &pitot_result::Sample| *index.leaves.get(own.stack as usize)?;
                    let leaves = Vec::from_iter(batch.iter().map(leaf));
                    let translate = |(row, stored): (usize, &pitot_result::Sample)| {
                        let sample = index.translate(run, stored, leaves[row], &mut selection)?;
                        let details = cell_rows.id(&overview.run.events, stored, cells, row);
                        // A log that was replaced since the first pass may have others.
                        ((details as usize) < index.details.len()).then_some(Sample {
                            details,
                            data_address: cell_rows.data_address(stored, cells, row),
                            ..sample
                        })
                    };
                    outcome = (batch.iter().enumerate())
                        .filter_map(translate)
                        .filter(|sample| self.keeps(sample))
                        .try_for_each(&mut visit);
                }
            });
            outcome?;
        }
        Ok(())
    }

    pub fn for_each(&self, mut visit: impl FnMut(Sample)) {
        let Ok(()) = self.try_for_each(|sample| {
            visit(sample);
            Ok::<(), std::convert::Infallible>(())
        });
    }
}

impl RunIndex {
    fn new(run: u32, merged: MergedRun, filter: &Filter, all: &mut Vec<RunThread>) -> Self {
        let tables = merged.tables;
        let add = |(position, thread): (u32, &Thread)| {
            let process = &tables.processes[thread.process as usize];
            filter
                .keeps_thread(&Origin::new(merged.manifest, tables, position, 0))
                .then(|| {
                    all.push(RunThread {
                        run,
                        process: Task {
                            id: process.pid,
                            name: process.name.as_str().into(),
                        },
                        command: process.command.clone(),
                        thread: Task {
                            id: thread.tid,
                            name: thread.label().into(),
                        },
                        stored: thread.clone(),
                    });
                    all.len() as u32 - 1
                })
        };
        Self {
            threads: (0..).zip(&tables.threads).map(add).collect(),
            leaves: merged.leaves,
            selection: merged.selection,
            strings: (merged.cell_rows.spans.as_ref())
                .map_or(Vec::new(), |_| tables.strings.clone()),
            cell_rows: merged.cell_rows,
            details: merged.details,
            samples_in_log: merged
                .overview
                .sampled
                .iter()
                .map(|weight| weight.samples)
                .sum(),
        }
    }

    #[inline]
    fn translate(
        &self,
        run: u32,
        stored: &pitot_result::Sample,
        leaf: Option<u32>,
        selection: &mut Selection,
    ) -> Option<Sample> {
        let (event, period) = selection.admit(stored)?;
        Some(Sample {
            run,
            event,
            time_us: stored.time_us,
            cpu: stored.cpu,
            thread: (*self.threads.get(stored.thread as usize)?)?,
            period,
            details: CellRows::NONE,
            data_address: None,
            node: leaf?,
        })
    }
}

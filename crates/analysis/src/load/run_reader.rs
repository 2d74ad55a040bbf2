//! Sums one run's samples in the run's own ids. This is the part of loading that runs in parallel.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use pitot_result::{Batch, DAMAGED, Measure, Part, Run, RunContents, Tables};
use rustc_hash::FxHashMap;

use super::details::CellRows;
use super::repeats::Repeat;
use super::selection::Selection;
use super::workers::BusyThreads;
use crate::data::DataIndex;
use crate::dimensions::Details;
use crate::spans::SpanIndex;
use crate::{Filter, NamedSpan, Origin, Query, SampleColumn, Weight};

pub(super) struct Job<'a> {
    /// A position in the result's parts.
    pub position: usize,
    pub part: &'a Part,
    pub run: &'a Run,
    /// For each of the run's events, the shown event that it adds to.
    pub sources: Vec<Option<u32>>,
    pub repeat: Repeat,
    pub time_us: Range<u64>,
}

/// What tells samples apart. The event is a shown one.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Bucket {
    pub event: u32,
    pub stack: u32,
    pub thread: u32,
    pub cpu: u32,
    pub cells: u32,
    pub data_address: Option<NonZeroU64>,
}

impl Bucket {
    pub fn origin<'a>(
        &self,
        job: &Job<'a>,
        tables: &'a Tables,
        details: &'a [Details],
    ) -> Origin<'a> {
        Origin {
            run: job.run.id,
            details: &details[self.cells as usize],
            data_address: self.data_address.map(u64::from),
            ..Origin::new(&job.part.manifest, tables, self.thread, self.cpu)
        }
    }
}

pub(super) struct Sum {
    pub weight: Weight,
    /// From its first sample to its last.
    pub time_us: Range<u64>,
}

pub(super) struct SummedRun {
    pub contents: RunContents,
    pub buckets: FxHashMap<Bucket, Sum>,
    pub cell_rows: CellRows,
    /// These two are for each of the run's events, whatever the filter.
    pub sampled: Vec<Weight>,
    /// The sum of the periods that chance has a part in, and of their squares.
    pub random_periods: Vec<[f64; 2]>,
    pub last_sample_us: u64,
    pub workers: Option<u32>,
    /// Left empty once `cell_rows` has them.
    spans: Vec<NamedSpan>,
}

impl Job<'_> {
    pub fn read(&self, query: &Query) -> SummedRun {
        let data = DataIndex::read(self.part, self.run, &self.time_us).map(Arc::new);
        let mut summed = self.sum(self.run, query, None, data.clone());
        let ended = &summed.contents.run;
        // A span is written when it ends, and so after its samples.
        let spans = std::mem::take(&mut summed.spans);
        let spans = (!spans.is_empty()).then(|| SpanIndex::new(spans, &summed.contents.tables));
        // Only the log may have lived to tell by how much to scale.
        let has_new_share = (0..ended.events.len())
            .any(|event| ended.totals(event).share != self.run.totals(event).share);
        if has_new_share || spans.is_some() {
            summed = self.sum(&ended.clone(), query, spans.map(Arc::new), data);
        }
        (query.recover_names)(&mut summed.contents.tables);
        summed
    }

    /// Whether its threads' times go into the measures of a parallel program.
    pub fn is_tallied(&self, filter: &Filter) -> bool {
        self.run.has_waits() && *filter == Filter::default()
    }

    pub fn selection(&self, run: &Run) -> Selection {
        Selection::new(run, &self.sources, self.repeat, self.time_us.clone())
    }

    fn sum(
        &self,
        run: &Run,
        Query { filter, keys, .. }: &Query,
        index: Option<Arc<SpanIndex>>,
        data: Option<Arc<DataIndex>>,
    ) -> SummedRun {
        let (mut spans, wants_spans) = (Vec::new(), index.is_none());
        let needs =
            |column| filter.needs(column) || keys.iter().any(|key| key.column() == Some(column));
        let (needs_thread, needs_cpu) = (needs(SampleColumn::Thread), needs(SampleColumn::Cpu));
        let needs_thread = needs_thread || self.is_tallied(filter);
        let (mut selection, mut busy) = (self.selection(run), BusyThreads::new(run));
        let mut sampled = vec![Weight::default(); run.events.len()];
        let mut random_periods = vec![[0.0; 2]; run.events.len()];
        let (mut buckets, mut last_sample_us) = (FxHashMap::<Bucket, Sum>::default(), 0);
        let needs_address = needs(SampleColumn::DataAddress);
        let has_branches = (run.events.iter()).any(|it| it.measures == Measure::BranchRecords);
        let needs_cells = has_branches || needs(SampleColumn::Further);
        let mut cell_rows = CellRows::within(index, data);
        let contents = self.part.read_batches(run, &mut |batch| {
            let (samples, cells) = match batch {
                Batch::Samples(samples, cells) => (samples, cells),
                Batch::Spans(kind, rows, cells) if wants_spans => {
                    return spans.extend(NamedSpan::of_batch(kind, rows, cells));
                }
                Batch::Spans(..) => return,
            };
            for (index, sample) in samples.iter().enumerate() {
                sampled[sample.event as usize] += Weight {
                    count: sample.period,
                    samples: 1,
                };
                let is_exact = run.events[sample.event as usize].is_of_allocations()
                    && cells.get(0, index).is_some();
                if !is_exact {
                    let [sum, squares] = &mut random_periods[sample.event as usize];
                    *sum += sample.period as f64;
                    *squares += (sample.period as f64).powi(2);
                }
                last_sample_us = sample.time_us.max(last_sample_us);
                if self.time_us.contains(&sample.time_us) {
                    busy.add(sample);
                }
                if let Some((event, count)) = selection.admit(sample) {
                    let address = cell_rows.data_address(sample, cells, index);
                    // Every row is kept, for those who go on to read each sample.
                    let cells = cell_rows.id(&run.events, sample, cells, index);
                    let bucket = Bucket {
                        cells: if needs_cells { cells } else { CellRows::NONE },
                        data_address: address.filter(|_| needs_address).and_then(NonZeroU64::new),
                        event,
                        stack: sample.stack,
                        thread: if needs_thread { sample.thread } else { DAMAGED },
                        cpu: if needs_cpu { sample.cpu } else { 0 },
                    };
                    let time = sample.time_us;
                    let Sum { weight, time_us } = buckets.entry(bucket).or_insert(Sum {
                        weight: Weight::default(),
                        time_us: time..time,
                    });
                    *weight += Weight { count, samples: 1 };
                    *time_us = time_us.start.min(time)..time_us.end.max(time);
                }
            }
        });
        SummedRun {
            workers: busy.count(&contents.tables),
            contents,
            buckets,
            cell_rows,
            sampled,
            random_periods,
            last_sample_us,
            spans,
        }
    }
}

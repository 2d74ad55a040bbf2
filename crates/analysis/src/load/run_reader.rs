//! Sums one run's samples in the run's own ids. This is the part of loading that runs in parallel.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use pitot_result::{Batch, DAMAGED, Measure, Part, Run, RunContents, Sample, Tables};

use super::buckets::{Buckets, Case};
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

impl Case {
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

pub(super) struct SummedRun {
    pub contents: RunContents,
    pub buckets: Buckets,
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
        let (mut buckets, mut last_sample_us) = (Buckets::new(self.is_tallied(filter)), 0);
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
            let mut rows = 0..0;
            for stretch in samples.chunk_by(|a, b| (a.event, a.thread) == (b.event, b.thread)) {
                rows = rows.end..rows.end + stretch.len();
                let own = stretch[0].event as usize;
                let is_of_allocations = run.events[own].is_of_allocations();
                let is_random =
                    |row| !is_of_allocations || cells.get(0, rows.start + row).is_none();
                add_periods(
                    stretch,
                    is_random,
                    &mut sampled[own],
                    &mut random_periods[own],
                );
                last_sample_us =
                    (stretch.iter()).fold(last_sample_us, |last, it| last.max(it.time_us));
                busy.add(stretch, &self.time_us);
                let is_plain = cell_rows.is_plain(&run.events[own]);
                for (index, sample) in rows.clone().zip(stretch) {
                    let Some((event, count)) = selection.admit(sample) else {
                        continue;
                    };
                    let mut case = Case {
                        event,
                        thread: if needs_thread { sample.thread } else { DAMAGED },
                        cpu: if needs_cpu { sample.cpu } else { 0 },
                        cells: CellRows::NONE,
                        data_address: None,
                    };
                    if !is_plain {
                        let address = cell_rows.data_address(sample, cells, index);
                        case.data_address =
                            address.filter(|_| needs_address).and_then(NonZeroU64::new);
                        // Every row is kept, for those who go on to read each sample.
                        let id = cell_rows.id(&run.events, sample, cells, index);
                        case.cells = if needs_cells { id } else { CellRows::NONE };
                    }
                    buckets.add(case, sample.stack, count, sample.time_us);
                }
            }
        });
        buckets.flush();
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

/// `is_random` takes a position in `samples`.
fn add_periods(
    samples: &[Sample],
    is_random: impl Fn(usize) -> bool,
    sampled: &mut Weight,
    random_periods: &mut [f64; 2],
) {
    let (mut count, [mut sum, mut squares]) = (0u64, *random_periods);
    for (position, &Sample { period, .. }) in samples.iter().enumerate() {
        count = count.saturating_add(period);
        if is_random(position) {
            sum += period as f64;
            squares += (period as f64).powi(2);
        }
    }
    let samples = samples.len() as u64;
    *sampled += Weight { count, samples };
    *random_periods = [sum, squares];
}

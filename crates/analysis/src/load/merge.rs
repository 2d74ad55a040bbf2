//! Merges summed runs, one at a time and in order, into one profile.

use pitot_result::{Manifest, Measure, RunContents, Scope, StoredResult, Tables};

use super::buckets::{Bucket, Buckets, Case};
use super::classifier::Classifier;
use super::details::CellRows;
use super::event_totals::EventTotals;
use super::run_reader::{Job, SummedRun};
use super::selection::Selection;
use super::task_ids::TaskIds;
use crate::call_tree::Set;
use crate::dimensions::Details;
use crate::inclusive::InclusiveTotals;
use crate::parallel::Tally;
use crate::warnings::{self, RankDiagnostic};
use crate::{
    BoundMetric, CallTree, Cell, EventOverview, Filter, Imbalances, Overview, Profile, Query,
    RankTotals, Ranks, RunOverview, StackCounts, Status, SteadyState,
};

/// A run that has just been merged, for whoever means to read its samples again.
pub(crate) struct MergedRun<'a> {
    pub overview: &'a RunOverview,
    pub manifest: &'a Manifest,
    pub tables: &'a Tables,
    /// The node of each of the run's stacks, unless the filter drops it.
    pub leaves: Vec<Option<u32>>,
    pub selection: Selection,
    pub cell_rows: CellRows,
    /// By the ids that `cell_rows` gives.
    pub details: Vec<Details>,
}

pub(super) struct Merger<'a> {
    result: &'a StoredResult,
    query: &'a Query<'a>,
    overview: Overview,
    totals: Vec<EventTotals>,
    damage: Vec<RankDiagnostic>,
    task_ids: TaskIds,
    tree: CallTree,
    classifier: Classifier<'a>,
    /// Those before `merged_cells` are sorted and distinct.
    cells: Vec<Cell>,
    merged_cells: usize,
    /// Where the cells of the part that is being read begin.
    part_start: usize,
    /// For each part, or empty if there are not two to compare.
    is_compared: Vec<bool>,
    imbalances: Option<(Imbalances, InclusiveTotals)>,
    rank_totals: Vec<RankTotals>,
    tally: Tally,
}

impl<'a> Merger<'a> {
    pub fn new(
        result: &'a StoredResult,
        query: &'a Query,
        events: Set<String>,
        steady: Option<SteadyState>,
    ) -> Self {
        let ranks = Ranks::of(result);
        let is_compared = (ranks.as_ref())
            .map(|ranks| ranks.compared(result, query.filter))
            .filter(|parts| parts.iter().filter(|&&is_compared| is_compared).count() > 1);
        Self {
            result,
            query,
            totals: vec![EventTotals::default(); events.len()],
            overview: Overview {
                status: Status::Complete,
                events: events.into_iter().map(EventOverview::new).collect(),
                stacks: StackCounts::default(),
                runs: Vec::new(),
                is_filtered: Filter {
                    steady: steady.is_some(),
                    ..query.filter.clone()
                }
                .drops_samples(),
                is_damaged: false,
                has_tasks: false,
                has_frames: false,
                is_imported: result.parts[0].manifest.recipe.is_none(),
                ranks,
                steady,
                warnings: Vec::new(),
                recording_warnings: Vec::new(),
            },
            damage: result
                .damage
                .iter()
                .map(|note| (None, note.clone()))
                .collect(),
            task_ids: TaskIds::default(),
            tree: CallTree::new(result, query.keys),
            classifier: Classifier::new(query.filter, query.keys),
            cells: Vec::new(),
            merged_cells: 0,
            part_start: 0,
            is_compared: is_compared.unwrap_or_default(),
            imbalances: Imbalances::by(query.keys).map(|own| (own, InclusiveTotals::default())),
            rank_totals: Vec::new(),
            tally: Tally::default(),
        }
    }

    pub fn add_code(&mut self, tables: &Tables) {
        self.tree.add_code(tables);
    }

    pub fn add_run(&mut self, job: &Job, summed: SummedRun, on_run: &mut dyn FnMut(MergedRun)) {
        if self
            .overview
            .runs
            .last()
            .is_some_and(|last| last.part != job.position)
        {
            self.end_part();
        }
        for (index, shown) in job.sources.iter().enumerate() {
            if let Some(shown) = shown.map(|shown| shown as usize) {
                self.totals[shown].add(&mut self.overview.events[shown], job, &summed, index);
            }
        }
        let RunContents {
            mut run,
            mut tables,
            losses,
            series,
            damage,
            late_notes,
            log_size,
        } = summed.contents;
        late_notes.update(&mut run.notes);
        if job.part.manifest.runs.len() > 1 {
            self.task_ids.renumber(&mut tables);
        }
        for span in summed.cell_rows.spans.iter().flat_map(|index| &index.spans) {
            self.overview.has_tasks |= !span.is_frame;
            self.overview.has_frames |= span.is_frame;
        }
        let mut leaves = self.tree.add_run(&tables);
        self.find_allocation_sites(&mut leaves, &summed.buckets);
        let details = (summed.cell_rows).details(&job.run.events, &tables, &self.tree, &leaves);
        let data = (summed.cell_rows).data_names(&tables, &self.tree, &leaves);
        let data = data.map(|names| names.of_run()).unwrap_or_default();
        let all_leaves = leaves;
        let leaves = self.classifier.begin_run(&self.tree, &all_leaves);
        self.add_branches(job, &tables, &all_leaves, &details, &summed.buckets);
        self.add_buckets(job, &tables, &leaves, &details, &summed.buckets);
        let rank = job.part.manifest.rank.map(|rank| rank.index);
        self.damage
            .extend(damage.into_iter().map(|note| (rank, note)));
        let overview = RunOverview {
            part: job.position,
            is_system_wide: job
                .part
                .manifest
                .recipe
                .as_ref()
                .is_some_and(|recipe| recipe.scope == Scope::System),
            rank,
            duration_us: (run.outcome.as_ref())
                .map_or(0, |outcome| outcome.duration_ns / 1000)
                .max(summed.last_sample_us.saturating_add(1)),
            run,
            sampled: summed.sampled,
            workers: summed.workers,
            losses,
            series,
            data,
            log_size,
        };
        if job.is_tallied(self.query.filter) {
            (self.tally).end_run(&self.tree, &tables, &overview);
        }
        let selection = job.selection(&overview.run);
        on_run(MergedRun {
            overview: &overview,
            manifest: &job.part.manifest,
            tables: &tables,
            leaves,
            selection,
            cell_rows: summed.cell_rows,
            details,
        });
        self.overview.runs.push(overview);
    }

    /// A filter by place does not apply, since a loop's trips need all of its branches.
    fn add_branches(
        &mut self,
        job: &Job,
        tables: &Tables,
        leaves: &[u32],
        details: &[Details],
        buckets: &Buckets,
    ) {
        let is_it = |event: &EventOverview| event.measure == Measure::BranchRecords;
        let Some(event) = self.overview.events.iter().position(is_it) else {
            return;
        };
        for bucket in buckets.iter().filter(|it| it.case.event as usize == event) {
            let (node, origin) = (
                leaves[bucket.stack as usize],
                bucket.case.origin(job, tables, details),
            );
            let ids = [bucket.case.thread, bucket.case.cells];
            if (self.classifier.context(&self.tree, node, ids, &origin)).is_some() {
                let site = self.tree.site(self.tree.node(node).site);
                let branch = (self.tree.module_of(site), site.address);
                (self.tree.code.branches).add(branch, &origin, bucket.weight.count);
            }
        }
    }

    /// An allocation's stack ends within a call, so no other kind of sample has the same.
    fn find_allocation_sites(&self, leaves: &mut [u32], buckets: &Buckets) {
        let mut known = Vec::new();
        for bucket in buckets.iter() {
            if self.overview.events[bucket.case.event as usize].is_of_allocations() {
                let leaf = &mut leaves[bucket.stack as usize];
                *leaf = self.tree.allocation_site(*leaf, &mut known);
            }
        }
    }

    fn add_buckets(
        &mut self,
        job: &Job,
        tables: &Tables,
        leaves: &[Option<u32>],
        details: &[Details],
        buckets: &Buckets,
    ) {
        let is_tallied = job.is_tallied(self.query.filter);
        for Bucket {
            case,
            stack,
            weight,
            time_us,
        } in buckets.iter()
        {
            let Case {
                event,
                thread,
                cells,
                ..
            } = case;
            let Some(node) = leaves[stack as usize] else {
                continue;
            };
            let origin = case.origin(job, tables, details);
            let ids = [thread, cells];
            if let Some(context) = self.classifier.context(&self.tree, node, ids, &origin) {
                self.cells.push(Cell {
                    context,
                    node,
                    event,
                    weight,
                });
                let event = &mut self.overview.events[event as usize];
                let end = tables.stacks[stack as usize].end;
                event.weight += weight;
                if is_tallied {
                    // It takes one run whole, and not its part of a mean.
                    let count = weight.count.saturating_mul(job.repeat.count);
                    self.tally.add(thread, node, event.measure, count, time_us);
                }
                event.by_end[end as usize] += weight;
                if end.is_truncated() {
                    event.truncated += weight;
                }
                if !event.measure.is_from_branch_stacks() {
                    self.overview.stacks.add(end, weight.samples);
                }
            }
        }
    }

    fn end_part(&mut self) {
        self.task_ids = TaskIds::default();
        let events = self.totals.iter_mut().zip(&mut self.overview.events);
        let counts = Vec::from_iter(events.map(|(totals, event)| {
            let counted = totals.end_part(event)?;
            if event.is_sampled { Some(0) } else { counted }
        }));
        self.compare_part(counts);
        // Only when they have doubled, so that each cell is sorted a few times at most.
        if self.cells.len() > 2 * self.merged_cells {
            self.merge_cells();
        }
        self.part_start = self.cells.len();
    }

    /// `counts` lack the part's samples.
    fn compare_part(&mut self, mut counts: Vec<Option<u64>>) {
        let is_compared = |run: &&RunOverview| self.is_compared.get(run.part) == Some(&true);
        let Some(run) = self.overview.runs.last().filter(is_compared) else {
            return;
        };
        let rank = run.rank.unwrap_or(run.part as u32);
        let cells = &mut self.cells[self.part_start..];
        for cell in &*cells {
            let count = counts[cell.event as usize].get_or_insert(0);
            *count = count.saturating_add(cell.weight.count);
        }
        let host = self.result.parts[run.part].manifest.machine.host.clone();
        self.rank_totals.push(RankTotals { rank, host, counts });
        if let Some((imbalances, inclusive)) = &mut self.imbalances {
            imbalances.add_rank(rank, &self.tree, cells, inclusive);
        }
    }

    fn merge_cells(&mut self) {
        let key = |cell: &Cell| (cell.context, cell.event, cell.node);
        self.cells.sort_unstable_by_key(key);
        self.cells.dedup_by(|next, kept| {
            let is_same = key(next) == key(kept);
            if is_same {
                kept.weight += next.weight;
            }
            is_same
        });
        self.merged_cells = self.cells.len();
    }

    pub fn finish(mut self) -> Profile {
        self.end_part();
        if self.cells.len() > self.merged_cells {
            self.merge_cells();
        }
        let Self {
            result,
            query,
            mut overview,
            totals,
            damage,
            mut tree,
            classifier,
            cells,
            imbalances,
            rank_totals,
            tally,
            ..
        } = self;
        tree.name_modules();
        for (totals, event) in totals.iter().zip(&mut overview.events) {
            totals.finish(event);
        }
        overview.is_damaged = !damage.is_empty()
            || overview
                .ranks
                .as_ref()
                .is_some_and(|ranks| !ranks.missing.is_empty());
        let is_unfinished = |run: &RunOverview| !run.is_complete();
        if overview
            .runs
            .iter()
            .any(|run| is_unfinished(run) && result.parts[run.part].recorder_is_alive)
        {
            overview.status = Status::Recording;
        } else if overview.is_damaged || overview.runs.iter().any(is_unfinished) {
            overview.status = Status::Partial;
        }
        let (metrics, metric_notes) = BoundMetric::all(result, &overview, query.filter);
        let mut profile = Profile {
            parallel: tally.finish(&tree),
            metrics,
            overview,
            tree,
            context_fields: classifier.context_fields,
            contexts: classifier.contexts.into_iter().collect(),
            cells,
            imbalances: imbalances
                .map(|(imbalances, _)| imbalances)
                .unwrap_or_default(),
            rank_totals,
        };
        (
            profile.overview.recording_warnings,
            profile.overview.warnings,
        ) = warnings::all(result, &profile, query.filter, damage, metric_notes);
        profile
    }
}

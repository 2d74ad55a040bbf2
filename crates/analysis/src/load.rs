//! Streams a result's samples into a [`Profile`]. Memory follows the number of distinct stacks,
//! not of samples.

use pitot_result::{
    DAMAGED, Loss, Note, Part, Run, RunContents, RunStatus, Sample, StoredResult, Tables, Unit,
};
use rustc_hash::FxHashMap;

use crate::call_tree::{Set, intern};
use crate::{CallTree, Cell, Context, EventOverview, Filter, Key, Overview, Profile, RunOverview};
use crate::{StackCounts, Status, UnknownEvent, Weight, caveats};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub filter: &'a Filter,
    /// What rows will be grouped by. Contexts keep apart only what these need.
    pub keys: &'a [Key],
    /// Fills in names that a log lacks because its recorder was killed or is still at work.
    pub recover_names: &'a dyn Fn(&mut Tables),
}

/// What tells samples apart, in a run's own ids.
#[derive(PartialEq, Eq, Hash)]
struct Bucket {
    event: u32,
    stack: u32,
    thread: u32,
    cpu: u32,
}

struct Loader<'a> {
    query: &'a Query<'a>,
    overview: Overview,
    damage: Vec<Note>,
    tree: CallTree,
    contexts: Set<Context>,
    /// By context, node and event.
    cells: FxHashMap<(u32, u32, u32), Weight>,
}

impl Profile {
    pub fn load(result: &StoredResult, query: &Query) -> Result<Self, UnknownEvent> {
        let names: Set<&String> = result
            .parts
            .iter()
            .flat_map(|part| &part.manifest.events)
            .collect();
        let names = query
            .filter
            .choose_events(names.into_iter().cloned().collect())?;
        let event = |name| EventOverview {
            name,
            unit: Unit::Events,
            weight: Weight::default(),
            counted: Some(0),
            share: None,
            loss: Loss::default(),
        };
        let overview = Overview {
            status: Status::Complete,
            events: names.into_iter().map(event).collect(),
            stacks: StackCounts::default(),
            runs: Vec::new(),
            warnings: Vec::new(),
        };
        let (tree, contexts, cells) = Default::default();
        let mut loader = Loader {
            query,
            overview,
            damage: result.damage.clone(),
            tree,
            contexts,
            cells,
        };
        for (position, part) in result.parts.iter().enumerate() {
            for run in &part.manifest.runs {
                loader.add_run(position, part, run);
            }
        }
        Ok(loader.finish(result))
    }
}

impl Loader<'_> {
    fn add_run(&mut self, position: usize, part: &Part, planned: &Run) {
        let Query {
            filter,
            keys,
            recover_names,
        } = *self.query;
        let shown = |event: &pitot_result::Event| {
            self.overview
                .events
                .iter()
                .position(|shown| shown.name == event.name)
        };
        let shown: Vec<Option<usize>> = planned.events.iter().map(shown).collect();
        let needs_thread =
            filter.needs_threads() || keys.contains(&Key::Thread) || keys.contains(&Key::Process);
        let needs_cpu = keys.contains(&Key::Cpu) || keys.contains(&Key::Socket);
        let time_us = filter.time_us();

        let mut sampled = vec![Weight::default(); planned.events.len()];
        let mut buckets = FxHashMap::<Bucket, Weight>::default();
        let mut contents = part.read_run(planned, &mut |samples: &[Sample]| {
            for &Sample {
                event,
                thread,
                time_us: time,
                cpu,
                period,
                stack,
            } in samples
            {
                let weight = Weight {
                    count: period,
                    samples: 1,
                };
                sampled[event as usize] += weight;
                if time_us.contains(&time) && shown[event as usize].is_some() {
                    let (thread, cpu) = (
                        if needs_thread { thread } else { DAMAGED },
                        if needs_cpu { cpu } else { 0 },
                    );
                    *buckets
                        .entry(Bucket {
                            event,
                            stack,
                            thread,
                            cpu,
                        })
                        .or_default() += weight;
                }
            }
        });
        recover_names(&mut contents.tables);
        self.add_totals(&contents, &shown);
        self.add_buckets(part, &contents, buckets, &shown);
        let RunContents {
            run,
            losses,
            damage,
            log_size,
            ..
        } = contents;
        self.damage.extend(damage);
        self.overview.runs.push(RunOverview {
            part: position,
            run,
            sampled,
            losses,
            log_size,
        });
    }

    fn add_totals(&mut self, contents: &RunContents, shown: &[Option<usize>]) {
        for (index, event) in contents.run.events.iter().enumerate() {
            let Some(overview) = shown[index].map(|shown| &mut self.overview.events[shown]) else {
                continue;
            };
            let (totals, loss) = (contents.run.totals(index), contents.losses[index]);
            overview.unit = event.unit;
            let counted = totals.counted.map(|counted| scaled(counted, totals.share));
            overview.counted = overview
                .counted
                .zip(counted)
                .map(|(sum, counted)| sum.saturating_add(counted));
            overview.share = overview
                .share
                .into_iter()
                .chain(totals.share)
                .reduce(f64::min);
            overview.loss.lost = overview.loss.lost.saturating_add(loss.lost);
            overview.loss.throttled = overview.loss.throttled.saturating_add(loss.throttled);
        }
    }

    fn add_buckets(
        &mut self,
        part: &Part,
        contents: &RunContents,
        buckets: FxHashMap<Bucket, Weight>,
        shown: &[Option<usize>],
    ) {
        let (Query { filter, keys, .. }, tables) = (*self.query, &contents.tables);
        let leaves = self.tree.add_run(tables);
        let keeps_module: Vec<bool> = tables
            .modules
            .iter()
            .map(|module| filter.keeps_module(module))
            .collect();
        let mut contexts = FxHashMap::default();
        for (
            Bucket {
                event,
                stack,
                thread,
                cpu,
            },
            weight,
        ) in buckets
        {
            let context = *contexts.entry((thread, cpu)).or_insert_with(|| {
                let context = || {
                    intern(
                        &mut self.contexts,
                        Context::new(keys, &part.manifest, tables, thread, cpu),
                    )
                };
                filter.keeps_thread(tables, thread).then(context)
            });
            let stored = tables.stacks[stack as usize];
            let is_kept = keeps_module[tables.frames[stored.frame as usize].module as usize];
            let (Some(context), Some(shown), true) = (context, shown[event as usize], is_kept)
            else {
                continue;
            };
            let weight = Weight {
                count: scaled(weight.count, contents.run.totals(event as usize).share),
                ..weight
            };
            *self
                .cells
                .entry((context, leaves[stack as usize], shown as u32))
                .or_default() += weight;
            self.overview.events[shown].weight += weight;
            self.overview.stacks.add(stored.end, weight.samples);
        }
    }

    fn finish(self, result: &StoredResult) -> Profile {
        let Self {
            query,
            mut overview,
            damage,
            mut tree,
            contexts,
            cells,
        } = self;
        tree.name_modules();
        let mut cells: Vec<_> = cells
            .into_iter()
            .map(|((context, node, event), weight)| Cell {
                context,
                node,
                event,
                weight,
            })
            .collect();
        cells.sort_unstable_by_key(|cell| (cell.context, cell.node, cell.event));
        let is_unfinished = |run: &RunOverview| run.run.status != RunStatus::Complete;
        if overview
            .runs
            .iter()
            .any(|run| is_unfinished(run) && result.parts[run.part].recorder_is_alive)
        {
            overview.status = Status::Recording;
        } else if !damage.is_empty() || overview.runs.iter().any(is_unfinished) {
            overview.status = Status::Partial;
        }
        let mut profile = Profile {
            overview,
            tree,
            contexts: contexts.into_iter().collect(),
            cells,
        };
        let warnings = damage
            .into_iter()
            .chain(caveats::all(&profile, query.filter));
        for warning in warnings.collect::<Vec<_>>() {
            // Every run and every rank tends to say the same.
            if !profile.overview.warnings.contains(&warning) {
                profile.overview.warnings.push(warning);
            }
        }
        profile
    }
}

fn scaled(count: u64, share: Option<f64>) -> u64 {
    share
        .filter(|&share| share > 0.0)
        .map_or(count, |share| (count as f64 / share).round() as u64)
}

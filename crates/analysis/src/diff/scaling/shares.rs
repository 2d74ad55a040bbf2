//! Divides a run's elapsed time among its functions, and among its regions.
//!
//! A row takes the time that the mean worker spent in it. The rest of the run is waiting. A row
//! that one worker had more of kept the others waiting, so it takes that excess too, as far as
//! there was so much waiting. What no row explains stays with the kind of waiting.

use indexmap::IndexMap;
use pitot_result::{Measure, ModuleKind, SpanKind, StoredResult};
use rustc_hash::FxHashMap;

use super::ScalingSide;
use crate::call_tree::{Set, intern};
use crate::diff::names::{stable_function, stable_module};
use crate::load::time_events;
use crate::outliers::{max_deviations, sampling_deviations};
use crate::{Activity, CallTree, Filter, Overview, Query, QueryError, Sample, Samples, Value};

/// The activities in which a thread has a CPU and does none of the program's work.
const WAITING: [Activity; 4] = [
    Activity::OpenMp,
    Activity::Mpi,
    Activity::Lock,
    Activity::Idle,
];
const OUTSIDE_REGIONS: &str = "[outside regions]";
/// Helper threads and sampling noise may add this much to the workers' time.
const MAX_FULLNESS: f64 = 1.1;
/// A row is serial if one thread has this much of it.
const SERIAL_SHARE: f64 = 0.95;

/// In seconds.
#[derive(Debug, Clone, Default)]
pub(super) struct Share {
    pub module: Option<String>,
    pub mean: f64,
    /// What the busiest worker's excess made the others wait.
    pub uneven: f64,
    /// Absent for what is not made of samples of work.
    pub variance: Option<f64>,
    pub is_serial: bool,
}

/// By name.
pub(super) type Table = IndexMap<String, Share>;

pub(super) struct Shares {
    pub functions: Table,
    pub regions: Table,
    pub has_regions: bool,
    /// True if the workers cannot have had so much CPU time.
    pub is_overfull: bool,
}

/// Sums by row, and the most that one thread has of each.
#[derive(Default)]
struct Tally {
    names: Set<String>,
    modules: FxHashMap<u32, String>,
    /// By thread and row, in the run that is being read.
    in_run: FxHashMap<(u32, u32), f64>,
    sums: Vec<(f64, f64)>,
}

impl Tally {
    /// A repeat has a part of the mean run's most, where a rank has a whole of its own.
    fn end_run(&mut self, is_repeat: bool) {
        self.sums.resize(self.names.len(), (0.0, 0.0));
        let earlier = Vec::from_iter(self.sums.iter().map(|own| f64::from(is_repeat) * own.1));
        for ((_, row), count) in self.in_run.drain() {
            let (sum, max) = &mut self.sums[row as usize];
            (*sum, *max) = (*sum + count, max.max(earlier[row as usize] + count));
        }
    }

    fn function_row(&mut self, tree: &CallTree, leaf: u32) -> u32 {
        let site = tree.site(tree.node(leaf).site);
        let function = tree.function(site.function);
        let is_native = matches!(site.module_kind, ModuleKind::Binary | ModuleKind::Kernel);
        let name = match function.has_name {
            true => stable_function(&function.name, is_native),
            false => format!(
                "[unnamed in {}]",
                stable_module(tree.module_path(function.module))
            ),
        };
        let row = intern(&mut self.names, name);
        (self.modules.entry(row)).or_insert_with(|| tree.module_name(function.module).into());
        row
    }

    /// A count stands for `unit` seconds, and a sample for a count of `step`.
    fn into_table(mut self, workers: u32, unit: f64, step: f64) -> Table {
        let (limit, workers) = (max_deviations(workers as usize), f64::from(workers));
        let mut share = |row: u32, (sum, max): (f64, f64)| {
            let mean = sum / workers;
            let is_uneven = sampling_deviations(max, mean, step) > limit;
            Share {
                module: self.modules.remove(&row),
                mean: unit * mean,
                uneven: if is_uneven { unit * (max - mean) } else { 0.0 },
                variance: Some(unit * unit * step * if is_uneven { max } else { mean / workers }),
                is_serial: max >= SERIAL_SHARE * sum,
            }
        };
        let rows = (0..).zip(self.names).zip(self.sums);
        rows.map(|((row, name), sums)| (name, share(row, sums)))
            .collect()
    }
}

#[derive(Clone, Copy)]
enum Use {
    /// A position in [`WAITING`].
    Waiting(usize),
    /// Its rows by function and by region.
    Work([u32; 2]),
}

impl Shares {
    /// Absent without samples that follow CPU time.
    pub fn load(
        result: &StoredResult,
        query: &Query,
        side: ScalingSide,
    ) -> Result<Option<Self>, QueryError> {
        let mut runs = result.parts.iter().flat_map(|part| &part.manifest.runs);
        let Some(run) = runs.find(|run| !time_events(run).is_empty()) else {
            return Ok(None);
        };
        let events = time_events(run).into_iter();
        let filter = &Filter {
            events: events.map(|event| run.events[event].name.clone()).collect(),
            ..query.filter.clone()
        };
        let keys = &[];
        let samples = Samples::open(
            result,
            &Query {
                filter,
                keys,
                ..*query
            },
        )?;
        let overview = &samples.profile.overview;
        let unsampled = (overview
            .time_account()
            .and_then(|account| account.unsampled))
        .map(|causes| causes.iter().map(|(_, seconds)| seconds).sum::<f64>());
        let step = (overview.events.iter().filter_map(|event| event.step())).reduce(f64::max);
        let Some((unit, step)) = seconds_for_each(overview, unsampled).zip(step) else {
            return Ok(None);
        };
        let (tallies, spinning) = tally(&samples);
        let has_regions = tallies[1].names.iter().any(|name| name != OUTSIDE_REGIONS);
        let for_each = |seconds: f64| seconds / f64::from(side.workers);
        let spinning = spinning.map(|count| for_each(unit * count));
        let [functions, regions] = tallies.map(|own| own.into_table(side.workers, unit, step));
        let unsampled = unsampled.map(for_each);
        let work = functions.values().map(|own| own.mean).sum::<f64>() + unsampled.unwrap_or(0.0);
        let idle = side.elapsed - work - spinning.iter().sum::<f64>();
        let idle_name = unsampled.map_or("off CPU or unsampled", |_| "off CPU");
        let waits = Vec::from_iter(
            WAITING
                .map(Activity::as_str)
                .into_iter()
                .zip(spinning)
                .chain([(idle_name, idle)]),
        );
        Ok(Some(Self {
            functions: with_waits(functions, &waits, unsampled),
            regions: with_waits(regions, &waits, unsampled),
            has_regions,
            is_overfull: side.elapsed - idle > MAX_FULLNESS * side.elapsed,
        }))
    }
}

/// For a count of the overview's events.
fn seconds_for_each(overview: &Overview, unsampled: Option<f64>) -> Option<f64> {
    if overview.events.first()?.measure == Measure::CpuTime {
        return Some(1e-9);
    }
    let counts = overview
        .events
        .iter()
        .map(|event| Some(event.counted? as f64));
    let cycles = counts.sum::<Option<f64>>().filter(|&sum| sum > 0.0)?;
    Some((overview.time_account()?.cpu() - unsampled.unwrap_or(0.0)) / cycles)
}

/// The work by function and by region, and the count of each kind of waiting.
fn tally(samples: &Samples) -> ([Tally; 2], [f64; WAITING.len()]) {
    let tree = &samples.profile.tree;
    let (mut tallies, mut spinning) = ([Tally::default(), Tally::default()], [0.0; WAITING.len()]);
    let is_repeat = (samples.profile.overview.events.iter()).any(|own| own.sampled_runs.len() > 1);
    let (mut known, mut run) = (FxHashMap::default(), 0);
    let classify = |[functions, regions]: &mut [Tally; 2], sample: &Sample| {
        let activity = tree.activity(sample.node);
        if let Some(kind) = WAITING.iter().position(|&own| activity == Some(own)) {
            return Use::Waiting(kind);
        }
        let origin = samples.origin(sample.thread, sample.cpu, sample.details);
        // A task around an OpenMP region holds only the first thread, and would seem serial.
        let region = match (tree.region(sample.node), origin.detail(SpanKind::TASK)) {
            (Some(region), _) => region.to_string(),
            (None, Value::Null) => OUTSIDE_REGIONS.into(),
            (None, task) => task.to_string(),
        };
        let function = functions.function_row(tree, sample.node);
        Use::Work([function, intern(&mut regions.names, region)])
    };
    samples.for_each(|sample| {
        if std::mem::replace(&mut run, sample.run) != sample.run {
            tallies.iter_mut().for_each(|own| own.end_run(is_repeat));
            known.clear();
        }
        let case = known.entry((sample.node, sample.details));
        match *case.or_insert_with(|| classify(&mut tallies, &sample)) {
            Use::Waiting(kind) => spinning[kind] += sample.period as f64,
            Use::Work(rows) => {
                for (tally, row) in tallies.iter_mut().zip(rows) {
                    *tally.in_run.entry((sample.thread, row)).or_default() += sample.period as f64;
                }
            }
        }
    });
    tallies.iter_mut().for_each(|own| own.end_run(is_repeat));
    (tallies, spinning)
}

/// Afterwards the rows add up to the elapsed time.
fn with_waits(mut table: Table, waits: &[(&str, f64)], unsampled: Option<f64>) -> Table {
    let waiting: f64 = waits.iter().map(|(_, seconds)| seconds.max(0.0)).sum();
    let excess: f64 = table.values().map(|own| own.uneven).sum();
    // Workers that run different code side by side all have an excess, and none waits.
    let explained = excess.min(waiting);
    for share in table.values_mut().filter(|own| own.uneven > 0.0) {
        share.uneven *= explained / excess;
    }
    let left = waits.iter().map(|&(kind, seconds)| match seconds > 0.0 {
        true => (kind, seconds * (1.0 - explained / waiting)),
        false => (kind, seconds),
    });
    let rest = left.chain(unsampled.map(|seconds| ("unsampled", seconds)));
    for (kind, seconds) in rest.filter(|&(_, seconds)| seconds != 0.0) {
        table.entry(format!("[{kind}]")).or_default().mean += seconds;
    }
    table
}

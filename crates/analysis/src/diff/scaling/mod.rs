//! Compares runs with different numbers of workers: the speed-up, and where the ideal was lost.

mod elapsed;
mod losses;
mod shares;

use pitot_result::{Diagnostic, StoredResult, diagnostic};
use rustc_hash::FxHashMap;

pub use self::losses::{LossCause, LostTime};
use self::shares::Shares;
use super::{Diff, times};
use crate::{Overview, Query, QueryError, text};

/// With more of a run in the queue for a CPU, its elapsed time is partly the machine's.
const MAX_QUEUED_SHARE: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScalingKind {
    /// Both runs did the same work.
    Strong,
    /// Each worker did the same work in both.
    Weak,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScalingSide {
    pub workers: u32,
    /// Absent outside a job.
    pub ranks: Option<u64>,
    /// In seconds. For a job, its longest rank's.
    pub elapsed: f64,
}

#[derive(Debug)]
pub struct Scaling {
    pub kind: ScalingKind,
    /// True if the user has not said which kind it is.
    pub is_assumed: bool,
    pub sides: [ScalingSide; 2],
    /// Each list adds up to the time that was lost, the largest part first. Both are empty
    /// without samples of CPU time, and the second without regions.
    pub functions: Vec<LostTime>,
    pub regions: Vec<LostTime>,
    pub warnings: Vec<Diagnostic>,
}

/// A rank without samples counts as one.
fn workers_by_part(overview: &Overview) -> impl Iterator<Item = (usize, u32)> {
    let parts = overview.runs.chunk_by(|a, b| a.part == b.part);
    parts.map(|runs| {
        let workers = runs.iter().filter_map(|run| run.workers).max();
        (runs[0].part, workers.unwrap_or(1))
    })
}

impl Scaling {
    /// Without a `kind` or `workers`, it is absent where it does not apply.
    pub fn of(
        diff: &Diff,
        sides: [(&StoredResult, &Overview); 2],
        query: &Query,
        (kind, workers): (Option<ScalingKind>, Option<[u32; 2]>),
    ) -> Result<Option<Self>, QueryError> {
        let found = Self::measure(diff, sides, query, (kind, workers));
        match kind.is_some() || workers.is_some() {
            true => found.map(Some),
            false => Ok(found.ok()),
        }
    }

    fn measure(
        diff: &Diff,
        results: [(&StoredResult, &Overview); 2],
        query: &Query,
        (kind, workers): (Option<ScalingKind>, Option<[u32; 2]>),
    ) -> Result<Self, QueryError> {
        if let Some(obstacle) = &diff.obstacle {
            return Err(QueryError::new(
                format!("cannot tell how it scales: {}", obstacle.message),
                obstacle.help.clone().unwrap_or_default(),
            ));
        }
        let side = |side: usize| {
            let overview = results[side].1;
            let seen =
                workers_by_part(overview).fold(0u32, |sum, (_, own)| sum.saturating_add(own));
            Ok::<_, QueryError>(ScalingSide {
                workers: workers.map_or(seen, |given| given[side]),
                ranks: overview.ranks.as_ref().map(|ranks| ranks.present),
                elapsed: elapsed::seconds(results[side].0, overview, query.filter)?,
            })
        };
        let sides = [side(0)?, side(1)?];
        if sides[0].workers == sides[1].workers {
            return Err(QueryError::new(
                format!(
                    "cannot tell how it scales: the number of workers seems to be {} in both results",
                    sides[0].workers
                ),
                "if it differs, give both, as in --workers 4,8; without samples, only ranks are counted",
            ));
        }
        let mut scaling = Self {
            kind: kind.unwrap_or(ScalingKind::Strong),
            is_assumed: kind.is_none(),
            sides,
            functions: Vec::new(),
            regions: Vec::new(),
            warnings: Vec::from_iter(results.into_iter().filter_map(crowding)),
        };
        let shares = |side: usize| Shares::load(results[side].0, query, sides[side]);
        if let Some((before, after)) = shares(0)?.zip(shares(1)?) {
            scaling.explain([before, after]);
        }
        Ok(scaling)
    }

    fn explain(&mut self, shares: [Shares; 2]) {
        if shares.iter().any(|own| own.is_overfull) {
            let warning = diagnostic!(
                CannotCompare,
                "a result has more CPU time than its workers can have had, so no function is blamed"
            );
            let help = "give the right numbers, as in --workers 4,8";
            return self.warnings.push(warning.with_help(help));
        }
        let [before, after] = &shares;
        self.functions = losses::of([&before.functions, &after.functions], self.ideal_ratio());
        if before.has_regions || after.has_regions {
            self.regions = losses::of([&before.regions, &after.regions], self.ideal_ratio());
        }
    }

    pub fn ideal_speedup(&self) -> f64 {
        f64::from(self.sides[1].workers) / f64::from(self.sides[0].workers)
    }

    /// Of the later elapsed time to the earlier.
    fn ideal_ratio(&self) -> f64 {
        match self.kind {
            ScalingKind::Strong => 1.0 / self.ideal_speedup(),
            ScalingKind::Weak => 1.0,
        }
    }

    pub fn ideal_elapsed(&self) -> f64 {
        self.ideal_ratio() * self.sides[0].elapsed
    }

    /// Against the earlier run, which need not have had one worker.
    pub fn efficiency(&self) -> f64 {
        self.ideal_elapsed() / self.sides[1].elapsed
    }

    /// In work for each second, so under weak scaling it allows for the larger problem.
    pub fn speedup(&self) -> f64 {
        self.efficiency() * self.ideal_speedup()
    }
}

/// Why a result's workers may not have had a CPU each.
fn crowding((result, overview): (&StoredResult, &Overview)) -> Option<Diagnostic> {
    let (mut by_host, name) = (FxHashMap::<&str, usize>::default(), result.path.display());
    for (part, workers) in workers_by_part(overview) {
        let machine = &result.parts[part].manifest.machine;
        let sum = by_host.entry(&machine.host).or_default();
        *sum += workers as usize;
        if *sum > machine.cpus.len() && !machine.cpus.is_empty() {
            let warning = diagnostic!(
                UnequalConditions,
                "{name} has more workers on {host} than its {cpus} CPUs, so they had to take turns",
                name,
                host = machine.host,
                cpus = machine.cpus.len()
            );
            return Some(warning.with_help("give each worker a CPU"));
        }
    }
    let share = times::queued_share(overview);
    (share > MAX_QUEUED_SHARE).then(|| {
        diagnostic!(
            UnequalConditions,
            "{name} may have spent {share} of its time waiting for a CPU, which counts against its speed",
            name,
            share = text::percent(share)
        )
        .with_help("record it again on an idle machine, with a CPU for each worker")
    })
}

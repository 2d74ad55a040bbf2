//! From the threads' sums to the figures of the whole job.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::tally::{TalliedRun, Tally};
use super::thread::{Kind, Thread};
use super::{MpiCall, Parallel, Place, Region, lanes};
use crate::{Activity, CallTree, text};

/// Of its life. A thread that computes less, such as a logger or a shell, is no worker.
const MIN_WORKER_SHARE: f64 = 0.02;
/// Of another worker's useful time. A first thread that waits for so long only hands out work.
const MIN_WAITING_SHARE: f64 = 0.9;
/// A rank is waited for if it spends less than this share of the longest time in a call.
const MAX_AWAITED_SHARE: f64 = 0.2;

/// In seconds. A first thread whose samples end this near the others' has lived to the end.
const MAX_END_GAP: f64 = 0.1;

/// The threads that work together in one rank, or on one machine without MPI.
struct Team {
    /// Absent without MPI.
    rank: Option<u32>,
    elapsed: f64,
    setup: f64,
    threads: Vec<Thread>,
    /// Each worker's useful time.
    useful: Vec<f64>,
    serial: Option<f64>,
}

impl Tally {
    /// Absent unless some run has waits and work.
    pub fn finish(mut self, tree: &CallTree) -> Option<Parallel> {
        // A rank that was cut short would seem to have little work.
        if self.runs.iter().any(|run| run.is_complete) {
            self.runs.retain(|run| run.is_complete);
        }
        let mut teams = Vec::from_iter(self.runs.into_iter().flat_map(teams));
        teams.retain(|team| !team.useful.is_empty());
        let useful = Vec::from_iter(teams.iter().flat_map(|team| team.useful.iter().copied()));
        let (workers, greatest) = (useful.len() as f64, greatest_of(useful.iter().copied()));
        let elapsed = greatest_of(teams.iter().map(|team| team.elapsed)).max(greatest);
        let threads = || teams.iter().flat_map(|team| &team.threads);
        let mean = |part: &dyn Fn(&Thread) -> f64| threads().map(part).sum::<f64>() / workers;
        let mut activities = Activity::ALL.map(|activity| mean(&|thread| thread.of(activity)));
        // Whatever a worker does not do, also before its start and after its end.
        activities[Activity::Idle as usize] = 0.0;
        let left = (elapsed - activities.iter().sum::<f64>()).max(0.0);
        let unknown = mean(&|thread| thread.unknown).max(0.0).min(left);
        activities[Activity::Idle as usize] = left - unknown;
        let serial = Vec::from_iter(teams.iter().filter_map(|team| team.serial));
        let firsts = threads().filter(|thread| thread.is_first);
        let stalls =
            [(Activity::Lock, Kind::Lock), (Activity::Io, Kind::Io)].map(|(activity, kind)| {
                let places = places(tree, threads(), kind, workers).into_iter();
                places.map(move |place| (activity, place))
            });
        let mut stalls = Vec::from_iter(stalls.into_iter().flatten());
        stalls.sort_by(|a, b| b.1.max_seconds.total_cmp(&a.1.max_seconds));
        let has_regions = threads().any(|thread| thread.in_parallel > 0.0);
        let last = teams
            .iter()
            .max_by(|a, b| a.elapsed.total_cmp(&b.elapsed))?;
        let mean_end = teams.iter().map(|team| team.elapsed).sum::<f64>() / teams.len() as f64;
        let mut longest_work = FxHashMap::<u32, f64>::default();
        for (&function, &seconds) in threads().flat_map(|thread| &thread.work) {
            let longest = longest_work.entry(function).or_default();
            *longest = longest.max(seconds);
        }
        let callers = threads().filter(|thread| thread.calls_mpi);
        (elapsed > 0.0).then(|| Parallel {
            workers: useful.len(),
            ranks: teams.iter().filter(|team| team.rank.is_some()).count(),
            elapsed,
            setup: last.setup,
            load_balance: match greatest > 0.0 {
                true => useful.iter().sum::<f64>() / workers / greatest,
                false => 1.0,
            },
            communication: greatest / elapsed,
            serial: (!serial.is_empty()).then(|| serial.iter().sum::<f64>() / serial.len() as f64),
            activities,
            unknown,
            estimated: mean(&|thread| thread.estimated),
            queued: mean(&|thread| thread.queued),
            regions: regions(&teams),
            // Without regions, stacks do not tell which of the first thread's work is serial.
            serial_code: match has_regions || teams.iter().all(|team| team.only_hands_out()) {
                true => places(tree, firsts, Kind::Serial, teams.len() as f64),
                false => Vec::new(),
            },
            mpi_calls: mpi_calls(tree, &teams),
            stalls,
            sleeps: places(tree, callers, Kind::Idle, teams.len() as f64),
            last_rank: last.rank.map(|rank| (rank, last.elapsed - mean_end)),
            longest_work,
        })
    }
}

fn greatest_of(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

/// Beside a rank or a process that has regions, the others are launchers and scripts.
fn teams(run: TalliedRun) -> Vec<Team> {
    let any = |threads: &[Thread], has: fn(&Thread) -> bool| threads.iter().any(has);
    let is_one_process = run.processes.len() == 1;
    let (ranks, mut others): (Vec<_>, Vec<_>) =
        (run.processes.into_iter()).partition(|threads| any(threads, |it| it.calls_mpi));
    if ranks.is_empty() {
        if others
            .iter()
            .any(|threads| any(threads, |it| it.is_in_pool))
        {
            others.retain(|threads| any(threads, |it| it.is_in_pool));
        }
        let mut threads = Vec::from_iter(others.into_iter().flatten());
        for thread in &mut threads {
            thread.activities[Activity::Idle as usize] += thread.blocked_in_setup;
            thread.activities[Activity::Compute as usize] +=
                std::mem::take(&mut thread.setup) - thread.blocked_in_setup;
        }
        // The run also has the moments until pitot learns of the program's end.
        let first = threads.iter().find(|it| it.is_first && is_one_process);
        let end = greatest_of(threads.iter().map(|it| it.life.end));
        let elapsed = match first.filter(|first| first.life.end >= end - MAX_END_GAP) {
            Some(first) => first.total().min(run.elapsed),
            None => run.elapsed,
        };
        return vec![Team::new(run.rank, elapsed, 0.0, threads)];
    }
    // Recorded from outside the launcher, ranks are known only by the order of their start.
    let team = |(position, threads): (u32, Vec<Thread>)| {
        let caller = threads.iter().filter(|thread| thread.calls_mpi);
        let caller = caller.max_by(|a, b| a.setup.total_cmp(&b.setup));
        let (elapsed, setup) = caller.map_or((0.0, 0.0), |it| (it.total(), it.setup));
        Team::new(
            Some(run.rank.unwrap_or(position)),
            elapsed.min(run.elapsed),
            setup,
            threads,
        )
    };
    (0..).zip(ranks).map(team).collect()
}

impl Team {
    fn new(rank: Option<u32>, elapsed: f64, setup: f64, mut threads: Vec<Thread>) -> Self {
        let useful = |thread: &Thread| thread.of(Activity::Compute);
        let has_children = threads.iter().filter(|it| it.is_first).count() > 1;
        let is_worker = |it: &Thread| {
            // As `make` and a compiler's driver do.
            let waits_for_children =
                has_children && it.is_alone && it.of(Activity::Idle) + it.unknown > useful(it);
            it.is_in_pool
                || it.calls_mpi
                || it.in_parallel > 0.0
                || (useful(it) > MIN_WORKER_SHARE * it.total() && !waits_for_children)
        };
        // Of a program that only waits, the thread with the most input and output stands for all.
        if threads.iter().any(is_worker) {
            threads.retain(is_worker);
        } else {
            threads.sort_by(|a, b| b.of(Activity::Io).total_cmp(&a.of(Activity::Io)));
            threads.truncate(1);
        }
        let firsts = || threads.iter().filter(|thread| thread.is_first);
        let in_openmp: f64 = firsts().map(|thread| thread.in_openmp).sum();
        let unknown: f64 = firsts().map(|thread| thread.unknown).sum();
        let in_parallel: f64 = firsts().map(|thread| thread.in_parallel).sum();
        if firsts().count() == 1 && in_openmp > 0.0 {
            // A worker's stack need not tell a region's end from the wait for the next.
            for thread in threads
                .iter_mut()
                .filter(|it| it.is_in_pool && !it.is_first)
            {
                let others = [
                    Activity::Compute,
                    Activity::Mpi,
                    Activity::Io,
                    Activity::Lock,
                ];
                let busy: f64 = others.into_iter().map(|it| thread.of(it)).sum();
                thread.activities[Activity::OpenMp as usize] =
                    (in_openmp.min(thread.total()) - busy).max(0.0);
                thread.unknown = 0.0;
            }
        }
        // A pool's threads are there throughout, however seldom they run.
        let is_one_process = threads.iter().filter(|it| it.is_first).count() == 1;
        for thread in threads
            .iter_mut()
            .filter(|it| it.is_in_pool && is_one_process)
        {
            thread.life = 0.0..elapsed + setup;
        }
        let mut team = Self {
            rank,
            elapsed,
            setup,
            threads,
            useful: Vec::new(),
            serial: None,
        };
        let only_hands_out = team.only_hands_out();
        let (bosses, workers): (Vec<_>, Vec<_>) =
            (team.threads.iter()).partition(|it| it.is_first && only_hands_out);
        let mut sums = useful_by_worker(&workers);
        // What it computes itself lies on the longest path.
        let alone: f64 = bosses.into_iter().map(useful).sum();
        (sums.iter_mut().max_by(|a, b| a.total_cmp(b)).into_iter()).for_each(|most| *most += alone);
        let others = workers
            .iter()
            .filter(|it| !it.is_first)
            .map(|it| it.life.clone());
        let others = Vec::from_iter(others);
        let serial = match in_parallel > 0.0 {
            // What is unknown of the first thread may be on either side.
            true => Some(elapsed * (1.0 - in_parallel / (elapsed - unknown).max(in_parallel))),
            false if others.is_empty() => None,
            false => Some(alone.max(elapsed - lanes::covered(others))),
        };
        team.serial =
            serial.map(|seconds| (seconds / elapsed.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0));
        team.useful = sums;
        team
    }

    /// Whether its one first thread waits while the others work.
    fn only_hands_out(&self) -> bool {
        let (firsts, others): (Vec<_>, Vec<_>) = self.threads.iter().partition(|it| it.is_first);
        let longest = greatest_of(useful_by_worker(&others).into_iter());
        let waits = |first: &Thread| {
            first.of(Activity::Idle) + first.unknown >= MIN_WAITING_SHARE * longest
        };
        matches!(firsts[..], [first] if longest > 0.0 && first.in_parallel == 0.0 && waits(first))
    }
}

fn useful_by_worker(threads: &[&Thread]) -> Vec<f64> {
    let lanes = lanes::assign(&Vec::from_iter(threads.iter().map(|it| it.life.clone())));
    let mut sums = vec![0.0; lanes.iter().max().map_or(0, |last| last + 1)];
    for (thread, lane) in threads.iter().zip(lanes) {
        sums[lane] += thread.of(Activity::Compute);
    }
    sums
}

fn regions(teams: &[Team]) -> Vec<Region> {
    // The elapsed time, and the threads' mean and greatest work.
    let mut sums = BTreeMap::<&Arc<str>, [f64; 3]>::new();
    for team in teams {
        let size = team
            .threads
            .iter()
            .filter(|it| it.is_in_pool || it.in_openmp > 0.0);
        let size = size.count().min(team.useful.len()) as f64;
        let mut own = BTreeMap::<&Arc<str>, [f64; 3]>::new();
        for (name, &[all, work]) in team.threads.iter().flat_map(|thread| &thread.regions) {
            let [elapsed, mean, most] = own.entry(name).or_default();
            (*elapsed, *mean, *most) = (elapsed.max(all), *mean + work / size, most.max(work));
        }
        for (name, figures) in own {
            (sums.entry(name).or_default().iter_mut().zip(figures))
                .for_each(|(sum, own)| *sum += own);
        }
    }
    let count = teams.len() as f64;
    let region = |(name, [elapsed, mean, most]): (&Arc<str>, [f64; 3])| Region {
        name: name.clone(),
        elapsed: elapsed / count,
        imbalance: if most > 0.0 {
            (1.0 - mean / most).max(0.0)
        } else {
            0.0
        },
        gain: (elapsed - mean).max(0.0) / count,
    };
    let mut regions = Vec::from_iter(sums.into_iter().map(region));
    regions.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    regions
}

/// By function, with the seconds over `count`.
fn places<'a>(
    tree: &CallTree,
    threads: impl Iterator<Item = &'a Thread>,
    kind: Kind,
    count: f64,
) -> Vec<Place> {
    let (mut all, mut longest) = (Vec::new(), FxHashMap::<u32, f64>::default());
    for thread in threads {
        let mut own = FxHashMap::<u32, f64>::default();
        for (&(_, site), seconds) in thread.places.iter().filter(|(place, _)| place.0 == kind) {
            let site = tree.site(site);
            all.push((site, seconds / count));
            let (own, most) = (
                own.entry(site.function).or_default(),
                longest.entry(site.function).or_default(),
            );
            *own += seconds;
            *most = most.max(*own);
        }
    }
    let with_longest = |(function, place): (u32, Place)| Place {
        max_seconds: place.seconds.max(longest[&function]),
        ..place
    };
    Place::by_function(tree, all).map(with_longest).collect()
}

impl Place {
    /// Each function with the sum of its figures and its line of the greatest, the greatest first.
    pub(crate) fn by_function(
        tree: &CallTree,
        figures: impl IntoIterator<Item = (crate::Site, f64)>,
    ) -> impl Iterator<Item = (u32, Self)> {
        let mut all = BTreeMap::<u32, BTreeMap<_, f64>>::new();
        for (site, figure) in figures {
            *(all.entry(site.function).or_default().entry(site.line)).or_default() += figure;
        }
        let sum = |(function, lines): (u32, BTreeMap<_, f64>)| {
            let greatest = lines.iter().max_by(|a, b| a.1.total_cmp(b.1));
            (
                function,
                greatest.and_then(|(line, _)| *line),
                lines.values().sum::<f64>(),
            )
        };
        let mut all = Vec::from_iter(all.into_iter().map(sum));
        all.sort_by(|a, b| b.2.total_cmp(&a.2));
        all.into_iter()
            .map(|(function, line, sum)| (function, Self::new(tree, function, line, sum)))
    }

    fn new(tree: &CallTree, function: u32, line: Option<(u32, u32)>, seconds: f64) -> Self {
        Self {
            function: tree.function(function).name.clone(),
            function_id: function,
            source: line.map(|line| tree.source(line)),
            seconds,
            max_seconds: seconds,
        }
    }
}

fn mpi_calls(tree: &CallTree, teams: &[Team]) -> Vec<MpiCall> {
    let mut by_site = BTreeMap::<_, BTreeMap<usize, f64>>::new();
    for (position, team) in teams.iter().enumerate() {
        for (&(kind, site), seconds) in team.threads.iter().flat_map(|it| &it.places) {
            if let (Kind::Mpi { call }, site) = (kind, tree.site(site)) {
                let by_team = by_site.entry((call, site.function, site.line)).or_default();
                *by_team.entry(position).or_default() += seconds;
            }
        }
    }
    let in_mpi = |team: &Team| greatest_of(team.threads.iter().map(|it| it.of(Activity::Mpi)));
    let busy = Vec::from_iter(teams.iter().map(|team| team.elapsed - in_mpi(team)));
    let call = |((call, function, line), by_team): ((u32, u32, _), BTreeMap<usize, f64>)| {
        let longest = by_team.iter().max_by(|a, b| a.1.total_cmp(b.1));
        let (&waiter, &max_seconds) = longest?;
        // A rank may not make this call at all, so it must also have been busy for long enough.
        let is_awaited = |&position: &usize| {
            by_team
                .get(&position)
                .is_none_or(|&own| own < MAX_AWAITED_SHARE * max_seconds)
                && busy[position] - busy[waiter] > max_seconds / 2.0
        };
        let mut awaited = Vec::from_iter(
            (0..teams.len())
                .filter(is_awaited)
                .filter_map(|at| teams[at].rank),
        );
        awaited.sort_unstable();
        let seconds = by_team.values().sum::<f64>() / teams.len() as f64;
        Some(MpiCall {
            call: tree.function(call).name.clone(),
            call_id: call,
            caller: Place::new(tree, function, line, seconds),
            max_seconds,
            awaited: text::ranges(awaited),
        })
    };
    let mut calls = Vec::from_iter(by_site.into_iter().filter_map(call));
    calls.sort_by(|a, b| b.caller.seconds.total_cmp(&a.caller.seconds));
    calls
}

//! Reduces each run to its processes' threads, while a profile is loaded.

use std::collections::BTreeMap;
use std::ops::Range;

use pitot_result::{Measure, Tables};
use rustc_hash::FxHashMap;

use super::thread::{Thread, Time, extent};
use crate::{CallTree, RunOverview};

#[derive(Default)]
pub(crate) struct Tally {
    pub(super) runs: Vec<TalliedRun>,
    last_part: Option<usize>,
    /// By thread, in the run that is being read.
    times: FxHashMap<u32, Vec<Time>>,
}

pub(super) struct TalliedRun {
    pub rank: Option<u32>,
    pub is_complete: bool,
    pub elapsed: f64,
    /// The threads of each.
    pub processes: Vec<Vec<Thread>>,
}

impl Tally {
    pub fn add(
        &mut self,
        thread: u32,
        node: u32,
        measure: Measure,
        nanoseconds: u64,
        time_us: Range<u64>,
    ) {
        let seconds = nanoseconds as f64 / 1e9;
        let time = Time {
            node,
            measure,
            seconds,
            first: time_us.start as f64 / 1e6,
            last: time_us.end as f64 / 1e6,
        };
        if nanoseconds > 0 && (measure == Measure::CpuTime || measure.is_wall_clock_time()) {
            self.times.entry(thread).or_default().push(time);
        }
    }

    /// Only a part's first run with waits counts.
    pub fn end_run(&mut self, tree: &CallTree, tables: &Tables, run: &RunOverview) {
        let mut times = Vec::from_iter(self.times.drain());
        if !run.run.has_waits() || self.last_part.replace(run.part) == Some(run.part) {
            return;
        }
        times.sort_by_key(|(thread, _)| *thread);
        let sum = |times: &[Time], is_wanted: &dyn Fn(&Time) -> bool| -> f64 {
            times
                .iter()
                .filter(|it| is_wanted(it))
                .map(|it| it.seconds)
                .sum()
        };
        // A thread's elapsed time has a row for the running that has no samples.
        let unsampled = |times: &[Time]| {
            let is_unsampled =
                |it: &Time| &*tree.function(tree.function_at(it.node)).name == "[unsampled]";
            sum(times, &|it| {
                it.measure == Measure::ElapsedTime && is_unsampled(it)
            })
        };
        let all_unsampled: f64 = times.iter().map(|(_, times)| unsampled(times)).sum();
        let sampled: f64 = (times
            .iter()
            .map(|(_, times)| sum(times, &|it| it.measure == Measure::CpuTime)))
        .sum();
        let most_running = run.series.keys().filter_map(|it| it.cpu_count()).max();
        let most_running = f64::from(most_running.unwrap_or(1).max(1));
        let was_paused = run.measured_us() < run.duration_us / 100 * 99;
        // That row also has moments when nothing ran, so the kernel's sums set its scale.
        let factor = run.cpu_time().map_or(1.0, |it| {
            let missing = (it.user_ns as f64 + it.system_ns as f64) / 1e9 - sampled;
            (missing / all_unsampled.max(f64::MIN_POSITIVE)).clamp(0.0, most_running)
        });

        // A launcher starts its ranks in the order of their numbers.
        let mut processes = BTreeMap::<_, Vec<Thread>>::new();
        for (id, mut times) in times {
            let (stored, unsampled) = (&tables.threads[id as usize], unsampled(&times));
            let mut life = extent(&times);
            times.retain(|time| time.measure != Measure::ElapsedTime);
            // Interrupts and a hypervisor take time that is in neither its samples nor its CPU time.
            let seen = sum(&times, &|_| true);
            let gap = if was_paused {
                0.0
            } else {
                life.end - life.start - seen
            };
            let in_kernel = gap.min(most_running * unsampled).max(factor * unsampled);
            // Its first sample also stands for its first time in the queue.
            life.start = life.start.min(life.end - seen - in_kernel).max(0.0);
            let mut thread = Thread::new(tree, &times, in_kernel);
            let pid = tables.processes[stored.process as usize].pid;
            thread.is_first = stored.tid == pid;
            thread.life = life;
            // A runtime's own threads, such as a collector of garbage, are not the program's workers.
            if stored.role.is_none() {
                processes
                    .entry((pid, stored.process))
                    .or_default()
                    .push(thread);
            }
        }
        let mut processes = Vec::from_iter(processes.into_values());
        for threads in processes.iter_mut().filter(|threads| threads.len() == 1) {
            threads[0].is_alone = true;
        }
        self.runs.push(TalliedRun {
            rank: run.rank,
            is_complete: run.is_complete(),
            elapsed: run.measured_us() as f64 / 1e6,
            processes,
        });
    }
}

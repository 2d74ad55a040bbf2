//! Each launch gives a program's processes and threads new ids. Here they get back those of the
//! first launch, so that a thread's events from several runs stand in one row.

use std::hash::Hash;
use std::sync::Arc;

use pitot_result::Tables;
use rustc_hash::FxHashMap;

/// A task's id, and a process's command line.
type Task = (u32, Option<Arc<str>>);

/// Tasks of one name pair up, if two launches have equally many: those with equal command lines,
/// and then the others in the order of their ids.
#[derive(Default)]
pub(super) struct TaskIds {
    pids: FxHashMap<(String, usize), Vec<Task>>,
    /// Within the process of that id.
    tids: FxHashMap<((u32, String), usize), Vec<Task>>,
}

impl TaskIds {
    pub fn renumber(
        &mut self,
        Tables {
            processes, threads, ..
        }: &mut Tables,
    ) {
        let tasks = processes
            .iter()
            .map(|it| (it.name.clone(), (it.pid, it.command.clone())));
        for (task, process) in pair_up(&mut self.pids, tasks)
            .into_iter()
            .zip(processes.iter_mut())
        {
            (process.pid, process.command) = task;
        }
        let tasks = (threads.iter()).map(|it| {
            (
                (processes[it.process as usize].pid, it.name.clone()),
                (it.tid, None),
            )
        });
        for ((tid, _), thread) in pair_up(&mut self.tids, tasks).into_iter().zip(threads) {
            thread.tid = tid;
        }
    }
}

/// Gives each task's counterpart in the first launch.
fn pair_up<Name: Hash + Eq>(
    first: &mut FxHashMap<(Name, usize), Vec<Task>>,
    tasks: impl Iterator<Item = (Name, Task)>,
) -> Vec<Task> {
    let (mut by_name, mut all) = (FxHashMap::<Name, Vec<usize>>::default(), Vec::new());
    for (name, task) in tasks {
        by_name.entry(name).or_default().push(all.len());
        all.push(task);
    }
    for (name, positions) in by_name {
        let mut own = Vec::from_iter(positions.iter().map(|&at| all[at].clone()));
        own.sort_by_key(|task| task.0);
        own.dedup_by_key(|task| task.0);
        let first = (first.entry((name, own.len()))).or_insert_with(|| own.clone());
        let counterparts = counterparts(&own, first);
        for at in positions {
            let index = own.partition_point(|other| other.0 < all[at].0);
            let (id, command) = first[counterparts[index]].clone();
            // A program that runs itself again has a second command line.
            let is_first = all[at] == own[index];
            all[at] = (id, if is_first { command } else { all[at].1.take() });
        }
    }
    all
}

/// For each of `own`, a position in `first`, which has equally many.
fn counterparts(own: &[Task], first: &[Task]) -> Vec<usize> {
    let mut by_command = FxHashMap::<&Option<Arc<str>>, Vec<usize>>::default();
    for (at, (_, command)) in first.iter().enumerate().rev() {
        by_command.entry(command).or_default().push(at);
    }
    let equal = Vec::from_iter(
        own.iter()
            .map(|(_, command)| by_command.get_mut(command)?.pop()),
    );
    let mut left = Vec::from_iter(by_command.into_values().flatten());
    left.sort_unstable_by(|a, b| b.cmp(a));
    equal
        .into_iter()
        .filter_map(|at| at.or_else(|| left.pop()))
        .collect()
}

//! Reads several runs at once, and hands them on in order.

use std::sync::mpsc::sync_channel;
use std::thread;

/// Each holds one run in memory, and more would only wait for the merge.
const MAX_WORKERS: usize = 8;

pub(super) fn in_order<Job: Sync, Done: Send>(
    jobs: &[Job],
    work: impl Fn(&Job) -> Done + Sync,
    mut merge: impl FnMut(&Job, Done),
) {
    let cpus = thread::available_parallelism().map_or(1, usize::from);
    let workers = cpus.min(MAX_WORKERS).min(jobs.len());
    thread::scope(|scope| {
        let start = |first: usize| {
            let (sender, receiver) = sync_channel(0);
            let (work, mut own) = (&work, jobs[first..].iter().step_by(workers));
            let run = move || own.all(|job| sender.send(work(job)).is_ok());
            (workers > 1 && thread::Builder::new().spawn_scoped(scope, run).is_ok())
                .then_some(receiver)
        };
        let receivers: Vec<_> = (0..workers).map(start).collect();
        for (job, receiver) in jobs.iter().zip(receivers.iter().cycle()) {
            // A login node may allow no more threads.
            let done = receiver.as_ref().and_then(|receiver| receiver.recv().ok());
            merge(job, done.unwrap_or_else(|| work(job)));
        }
    });
}

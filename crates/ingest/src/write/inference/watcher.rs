//! A thread that looks at the outer stacks of the program's threads, at random moments.
//!
//! The moments must not depend on what the program does. Those at which samples arrive do: a
//! reader wakes when its ring fills, or gets its CPU when the program sleeps.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread;
use std::time::Duration;

use pitot_process::procfs;
use pitot_runtimes::Clock;
use rustc_hash::FxHashMap;

use super::snapshot::{MS, Snapshot};
use super::thread::Thread;

/// The mean time between snapshots, while samples wait for more of them and while none do.
const SHORT_GAP_NS: u64 = MS;
const LONG_GAP_NS: u64 = 4 * MS;
/// A page takes about 2 µs to read, so this keeps to 5 % of a CPU for each share.
const GAP_PER_PAGE_NS: u64 = 40_000;
const CPUS_PER_SHARE: usize = 4;
const MAX_SHARES: usize = 6;
const MAX_WAITING_ROUNDS: usize = 512;

/// A snapshot of each thread, by its id in the log.
type Round = Vec<(u32, Snapshot)>;

#[derive(Default)]
struct Plan {
    targets: Vec<Target>,
    gap_ns: u64,
}

struct Target {
    thread: u32,
    memory: Arc<File>,
    pages: Vec<u64>,
}

pub(super) struct Watcher {
    clock: Clock,
    /// `None` until there is something to watch. The thread ends when this is dropped.
    running: Option<Running>,
    /// The last plan's gap, and its count of threads and of pages.
    outline: (u64, usize, usize),
}

struct Running {
    plans: Sender<Plan>,
    rounds: Receiver<Round>,
    shares: u64,
}

impl Watcher {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            running: None,
            outline: (LONG_GAP_NS, 0, 0),
        }
    }

    pub fn snapshots(&self) -> impl Iterator<Item = (u32, Snapshot)> {
        (self.running.iter()).flat_map(|running| running.rounds.try_iter().flatten())
    }

    pub fn plan(&mut self, threads: &mut FxHashMap<u32, Thread>) {
        let is_new = open_memories(threads);
        let watched = || {
            (threads.iter()).filter_map(|(&id, thread)| Some((id, thread, thread.memory.as_ref()?)))
        };
        let gap_ns = match watched().any(|(_, thread, _)| thread.is_short_of_snapshots) {
            true => SHORT_GAP_NS,
            false => LONG_GAP_NS,
        };
        let pages = watched().map(|(_, thread, _)| thread.pages.len()).sum();
        let outline = (gap_ns, watched().count(), pages);
        if !is_new && (outline == self.outline || self.running.is_none()) {
            return;
        }
        self.outline = outline;
        let running = self.running.get_or_insert_with(|| start(&self.clock));
        let target = |(thread, state, memory): (u32, &Thread, &Arc<File>)| Target {
            thread,
            memory: memory.clone(),
            pages: state.pages.iter().copied().collect(),
        };
        // Without the watcher there are no snapshots, and the stacks stay truncated.
        let _ = running.plans.send(Plan {
            targets: watched().map(target).collect(),
            gap_ns: gap_ns.max(pages as u64 * GAP_PER_PAGE_NS / running.shares),
        });
    }
}

/// Says whether any thread is new to the watcher. Those of one process share a descriptor.
fn open_memories(threads: &mut FxHashMap<u32, Thread>) -> bool {
    let (mut opened, mut is_new) = (FxHashMap::default(), false);
    for thread in threads.values_mut() {
        if thread.needs_snapshots && thread.memory.is_none() {
            let open = || procfs::memory(thread.task.tid).ok().map(Arc::new);
            let shared: &mut Option<_> = opened.entry(thread.task.pid).or_default();
            *shared = shared.take().or_else(open);
            thread.memory = shared.clone();
            is_new |= thread.memory.is_some();
        }
    }
    is_new
}

fn start(clock: &Clock) -> Running {
    let (plans, new_plans) = channel();
    let (new_rounds, rounds) = sync_channel(MAX_WAITING_ROUNDS);
    let clock = clock.clone();
    let builder = thread::Builder::new().name("pitot-watch".into());
    let _ = builder.spawn(move || watch(&clock, &new_plans, &new_rounds));
    let cpus = thread::available_parallelism().map_or(1, usize::from);
    Running {
        plans,
        rounds,
        shares: (cpus / CPUS_PER_SHARE).clamp(1, MAX_SHARES) as u64,
    }
}

fn watch(clock: &Clock, plans: &Receiver<Plan>, rounds: &SyncSender<Round>) -> Option<()> {
    let (mut plan, mut last) = (Plan::default(), Round::new());
    let (random, mut due, mut undelivered) = (RandomState::new(), 0, None);
    loop {
        if plan.targets.is_empty() {
            plan = plans.recv().ok()?;
            due = clock();
        }
        match plans.recv_timeout(Duration::from_nanos(due.saturating_sub(clock()))) {
            Ok(new) => plan = new,
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {
                let meant = undelivered.unwrap_or(due);
                last = take_round(clock, &plan, meant, &last);
                undelivered = rounds.try_send(last.clone()).err().map(|_| meant);
                // An even beat could keep in step with the program's own.
                due = clock() + plan.gap_ns / 2 + random.hash_one(due) % plan.gap_ns;
            }
        }
    }
}

fn take_round(clock: &Clock, plan: &Plan, due: u64, last: &Round) -> Round {
    let (start, none) = (clock(), Snapshot::default());
    let take = |(index, target): (usize, &Target)| {
        let now = clock();
        // Its wait for the threads before it is no doing of its own.
        let mut snapshot = Snapshot::at(due + now.saturating_sub(start), now);
        let before = last.get(index).map_or(&none, |(_, snapshot)| snapshot);
        for &number in &target.pages {
            snapshot.read(&target.memory, number, before);
        }
        (target.thread, snapshot)
    };
    plan.targets.iter().enumerate().map(take).collect()
}

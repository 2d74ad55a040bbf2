//! Each thread's own counts. A thread that pitot attached to has counters of its own, which also
//! count the threads that it starts. A launched program's threads report theirs as they end.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use super::Owner;
use super::endings::{Endings, News};
use super::tally::Tally;
use crate::measure::counter_set::CounterSet;
use crate::sys::perf::Reading;
use crate::{Failure, host};

const MAX_THREADS: usize = 10_000;
/// A thread has one for each event on each CPU.
const MAX_READINGS: usize = 2_000_000;
const DRAIN_INTERVAL: Duration = Duration::from_millis(10);
/// Looks at `/proc` are this far apart, and at least so many times their own length.
const MIN_LOOK_INTERVAL: Duration = Duration::from_millis(20);
const REST_FACTOR: u32 = 50;

#[derive(Default)]
struct Thread {
    pid: u32,
    name: String,
    /// Its ticks in user mode and in the kernel: when pitot came, and at the latest look.
    first_ticks: [u64; 2],
    ticks: [u64; 2],
    /// For each of the rings of counts, once it has ended.
    reported: Vec<Option<Reading>>,
}

impl Thread {
    /// Its accounts go with it, so the latest look must do for one that has ended.
    fn look(&mut self, tid: u32) -> Option<()> {
        let stat = fs::read(format!("/proc/{}/task/{tid}/stat", self.pid)).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let mut ticks = rest.split_whitespace().skip(11).map(str::parse);
        self.ticks = [ticks.next()?.ok()?, ticks.next()?.ok()?];
        self.name = name.into();
        Some(())
    }

    fn row(&self, tid: u32, mut tally: Tally) -> (Owner, Tally) {
        let (pid, name) = (self.pid, self.name.clone());
        tally.modes = [0, 1].map(|mode| self.ticks[mode].saturating_sub(self.first_ticks[mode]));
        (Owner::Thread { pid, tid, name }, tally)
    }
}

pub(super) struct Threads {
    all: BTreeMap<u32, Thread>,
    /// With the program's id.
    launched: Option<(u32, Endings)>,
    has_missed_some: bool,
    next_look: Duration,
}

impl Threads {
    pub fn new(sets: &[CounterSet], launched: Option<u32>) -> Result<Self, Failure> {
        let mut all = BTreeMap::new();
        for tid in sets.iter().filter_map(|set| set.tid) {
            all.entry(tid).or_insert_with(|| {
                let pid = host::field(&format!("/proc/{tid}/status"), "Tgid");
                let mut thread = Thread {
                    pid: pid.and_then(|pid| pid.parse().ok()).unwrap_or(tid),
                    ..Thread::default()
                };
                thread.look(tid);
                thread.first_ticks = thread.ticks;
                thread
            });
        }
        let endings = launched.map(|pid| Endings::open(pid, sets));
        Ok(Self {
            all,
            launched: launched.zip(endings.transpose()?),
            has_missed_some: false,
            next_look: MIN_LOOK_INTERVAL,
        })
    }

    /// Gives the time at which to call it again.
    pub fn follow(&mut self, now: Duration) -> Duration {
        self.drain();
        if now >= self.next_look {
            let started = Instant::now();
            self.look();
            self.next_look = now + (REST_FACTOR * started.elapsed()).max(MIN_LOOK_INTERVAL);
        }
        match self.launched {
            Some(_) => now + DRAIN_INTERVAL,
            None => self.next_look,
        }
    }

    fn look(&mut self) {
        for (&tid, thread) in self.all.iter_mut().filter(|(_, it)| it.reported.is_empty()) {
            thread.look(tid);
        }
    }

    fn drain(&mut self) {
        let Some((_, endings)) = &mut self.launched else {
            return;
        };
        let (all, ring_count, mut is_full) = (&mut self.all, endings.ring_count(), false);
        let max_threads = MAX_THREADS.min(MAX_READINGS / ring_count.max(1));
        let has_overflowed = endings.drain(|pid, tid, news| {
            if all.len() >= max_threads && !all.contains_key(&tid) {
                is_full = true;
                return;
            }
            let name = match &news {
                News::Born { parent } => all.get(parent).map(|parent| parent.name.clone()),
                News::Named(name) => Some(name.clone()),
                News::Counted(..) => None,
            };
            let thread = all.entry(tid).or_default();
            thread.pid = pid;
            if let Some(name) = name {
                thread.name = name;
            }
            if let News::Counted(ring, reading) = news {
                thread.reported.resize(ring_count, None);
                // An id may come round again.
                thread.reported[ring] = Some(thread.reported[ring].unwrap_or_default() + reading);
            }
        });
        self.has_missed_some |= has_overflowed || is_full;
    }

    pub fn read(&mut self, sets: &[CounterSet], event_count: usize) -> Vec<(Owner, Tally)> {
        self.drain();
        self.look();
        let mut by_thread = BTreeMap::<u32, Vec<&CounterSet>>::new();
        for (tid, set) in sets.iter().filter_map(|set| Some((set.tid?, set))) {
            by_thread.entry(tid).or_default().push(set);
        }
        let Some((first, _)) = self.launched else {
            let row = |(tid, sets)| self.all[&tid].row(tid, Tally::of(sets, event_count));
            return by_thread.into_iter().map(row).collect();
        };
        let sets = by_thread.remove(&first).unwrap_or_default();
        let mut rest = Tally::of(sets.iter().copied(), event_count);
        let (mut rows, mut is_alone) = (Vec::new(), !self.has_missed_some);
        for (&tid, thread) in self.all.iter().filter(|(tid, _)| **tid != first) {
            if thread.reported.is_empty() || thread.reported.iter().any(Option::is_none) {
                is_alone = false;
                continue;
            }
            let (mut tally, mut readings) = (Tally::default(), thread.reported.iter().copied());
            for set in &sets {
                let clock = set.task_clock.as_ref().and_then(|_| readings.next()?);
                tally.add(set, event_count, clock, readings.by_ref());
            }
            rest = rest.less(&tally);
            rows.push(thread.row(tid, tally));
        }
        rows.push(match self.all.get(&first).filter(|_| is_alone) {
            Some(thread) => thread.row(first, rest),
            None => (Owner::Rest, rest),
        });
        rows
    }
}

//! Finishes stacks that are deeper than their copy, where their outer frames are beyond doubt.
//!
//! By the time that a sample arrives its thread has moved on, so what the live stack holds is
//! only a candidate for the sample's callers. A candidate is accepted in one of two ways:
//!
//! - The code allows no other chain of calls from the thread's root to the cut.
//! - A [`watcher`] looks at the stack at random moments, and the sample lies within a long run
//!   of snapshots of which none shows another caller. See [`candidate`].
//!
//! A sample waits here until that is decided, and otherwise stays truncated.

mod candidate;
mod check;
mod history;
mod snapshot;
mod thread;
mod watcher;

use std::borrow::Cow;
use std::sync::Arc;

use pitot_runtimes::Clock;
use pitot_unwind::{AddressSpace as _, Arch, Cut, OuterWalker};
use rustc_hash::FxHashMap;

pub(crate) use self::check::Check;
use self::history::Depth;
use self::snapshot::MS;
use self::thread::Thread;
pub(crate) use self::thread::Walked;
use self::watcher::Watcher;
use crate::order::sequencer::PlacedSample;

/// When no samples come, those from this long ago are taken to have all arrived.
const MAX_LAG_NS: u64 = 500 * MS;
const MAX_THREADS: usize = 512;
const MAX_HELD_FRAMES: usize = 1 << 20;
/// What a held sample takes beside its frames, in frames.
const HELD_OVERHEAD: usize = 40;
/// Deciding takes at most one part in this many of the writer's time, and this much at once.
const TIME_SHARE: u64 = 4;
const MAX_TIME_NS: u64 = 100 * MS;

pub(crate) struct Inference {
    arch: Arch,
    clock: Clock,
    walker: OuterWalker,
    /// `None` where only proofs count.
    watcher: Option<Watcher>,
    /// By their ids in the log.
    threads: FxHashMap<u32, Thread>,
    pub check: Check,
    held_frames: usize,
    /// Every sample from before this has been noted.
    horizon: u64,
    /// The time that deciding may take has been used up to this moment.
    spent_until: u64,
}

impl Inference {
    pub fn new(arch: Arch, clock: Clock, watches: bool) -> Self {
        Self {
            arch,
            walker: OuterWalker::new(arch),
            watcher: watches.then(|| Watcher::new(clock.clone())),
            clock,
            threads: FxHashMap::default(),
            check: Check::default(),
            held_frames: 0,
            horizon: 0,
            spent_until: 0,
        }
    }

    /// For every sample, in the order of time. Says whether it took this one, whose frames began
    /// at `first_frame` of its walk's vector.
    pub fn offer(
        &mut self,
        placed: &PlacedSample,
        walked: &Walked,
        cut: Option<Box<Cut>>,
        first_frame: usize,
    ) -> bool {
        let cut_sp = cut.as_ref().map(|cut| cut.sp());
        self.check.cut += u64::from(cut.is_some() && !walked.end.is_truncated());
        let is_held = cut.is_some_and(|cut| self.hold(placed, walked, cut, first_frame));
        self.note(placed, cut_sp);
        is_held
    }

    fn hold(
        &mut self,
        placed: &PlacedSample,
        walked: &Walked,
        cut: Box<Cut>,
        first_frame: usize,
    ) -> bool {
        // Generated code moves and is replaced, so its return addresses tell nothing later.
        let region = walked.space.region(cut.pc());
        let is_native = region.is_some_and(|region| region.module.binary.is_some());
        let has_room = self.held_frames < MAX_HELD_FRAMES
            && (self.threads.len() < MAX_THREADS || self.threads.contains_key(&walked.thread));
        if !is_native || !has_room {
            return false;
        }
        let space = Arc::clone(&walked.space);
        let thread = (self.threads.entry(walked.thread))
            .or_insert_with(|| Thread::new(placed.sample.task, space.clone()));
        self.held_frames += walked.frames.len() + HELD_OVERHEAD;
        let walked = Walked {
            charges: Cow::Owned(walked.charges.to_vec()),
            space: Cow::Owned(space),
            frames: Cow::Owned(walked.frames.to_vec()),
            ..*walked
        };
        thread.hold(walked, cut, first_frame, (self.clock)());
        true
    }

    fn note(&mut self, placed: &PlacedSample, cut: Option<u64>) {
        self.horizon = self.horizon.max(placed.time);
        let sample = &placed.sample;
        if let Some(thread) = self.threads.get_mut(&placed.context.thread)
            && let registers = sample.registers.of(placed.sample.bytes())
            && let Some(sp) = self.arch.sp_from_perf(sample.register_mask, registers)
        {
            thread.note(placed.time, Depth { sp, cut }, &placed.context.space);
        }
    }

    /// Gives back the samples that have been finished, or never will be.
    pub fn decide(&mut self) -> Vec<Walked<'static>> {
        if self.threads.is_empty() {
            return Vec::new();
        }
        let now = (self.clock)();
        self.horizon = self.horizon.max(now.saturating_sub(MAX_LAG_NS));
        let decided = self.decide_by(now);
        self.threads.retain(|_, thread| !thread.is_idle(now));
        if let Some(watcher) = &mut self.watcher {
            watcher.plan(&mut self.threads);
        }
        decided
    }

    /// Gives back all the samples.
    pub fn finish(&mut self) -> Vec<Walked<'static>> {
        (self.horizon, self.spent_until) = (u64::MAX, 0);
        let decided = self.decide_by(u64::MAX);
        self.threads.clear();
        self.watcher = None;
        decided
    }

    /// The samples' wait is counted up to `now`.
    fn decide_by(&mut self, now: u64) -> Vec<Walked<'static>> {
        for (id, snapshot) in self.watcher.iter().flat_map(Watcher::snapshots) {
            if let Some(thread) = self.threads.get_mut(&id) {
                thread.history.add_snapshot(snapshot);
            }
        }
        let start = (self.clock)();
        let earned = (start.saturating_sub(self.spent_until) / TIME_SHARE).min(MAX_TIME_NS);
        let mut round = thread::Round {
            walker: &mut self.walker,
            check: &mut self.check,
            has_time: &|| (self.clock)() < start + earned,
            horizon: self.horizon,
            now,
            watches: self.watcher.is_some(),
            thread_count: self.threads.len(),
            decided: Vec::new(),
            released_frames: 0,
        };
        for thread in self.threads.values_mut() {
            thread.decide(&mut round);
        }
        let spent = (self.clock)().saturating_sub(start);
        self.spent_until = start.saturating_sub(earned * TIME_SHARE) + spent * TIME_SHARE;
        self.held_frames -= round.released_frames + HELD_OVERHEAD * round.decided.len();
        round.decided
    }
}

//! One thread's samples that wait for their outer frames, and the candidates for those.

use std::borrow::Cow;
use std::cell::{LazyCell, RefCell};
use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem;
use std::sync::Arc;

use pitot_process::procfs;
use pitot_result::{DataCells, StackEnd};
use pitot_unwind::{Beyond, Cut, Frame, OuterWalker, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::{Candidate, Match, Verdict};
use super::check::Check;
use super::history::{Depth, History};
use super::snapshot::{MAX_PAGES, MS, Snapshot, page_of};
use crate::decode::record::Task;
use crate::order::address_space::AddressSpace;
use crate::order::periods::Charge;

/// A sample waits this long, and longer if its thread has had little CPU since. A recorder that is
/// killed loses the samples that wait.
const WAIT_NS: u64 = 1000 * MS;
const WAIT_SAMPLES: u64 = 1500;
const MAX_WAIT_NS: u64 = 5000 * MS;
/// These two are shared out among the threads.
const MAX_KEPT_PAGES: usize = 4096;
const MAX_CANDIDATE_FRAMES: usize = 1 << 18;
const MAX_PLACES: usize = 4096;
/// A brief frame is in few snapshots, so a sample tries this many on each side of it.
const SEARCHED_SNAPSHOTS: usize = 8;

struct Held {
    walked: Walked<'static>,
    cut: Box<Cut>,
    /// How many of its frames are from the copy. The rest are from the kernel's chain.
    copied: usize,
    since: u64,
    /// Among its thread's samples.
    number: u64,
    candidate: Option<CandidateId>,
    /// Known once there is a snapshot after it.
    moment: Option<Moment>,
}

#[derive(Clone, Copy)]
struct Moment {
    was_watched: bool,
    neighbours: Option<Depth>,
}

/// A digest of the outer frames.
type CandidateId = u64;

/// What the threads share while they decide.
pub(super) struct Round<'a> {
    pub walker: &'a mut OuterWalker,
    pub check: &'a mut Check,
    pub has_time: &'a dyn Fn() -> bool,
    pub horizon: u64,
    pub now: u64,
    pub watches: bool,
    pub thread_count: usize,
    pub decided: Vec<Walked<'static>>,
    pub released_frames: usize,
}

pub(super) struct Thread {
    pub task: Task,
    pub history: History,
    /// Those that walks have asked for.
    pub pages: BTreeSet<u64>,
    /// Some sample of it has no proof.
    pub needs_snapshots: bool,
    pub is_short_of_snapshots: bool,
    /// Open while it is watched.
    pub memory: Option<Arc<File>>,
    space: Arc<AddressSpace>,
    held: Vec<Held>,
    last_cut: u64,
    sample_count: u64,
    candidates: Candidates,
}

#[derive(Default)]
struct Candidates {
    by_id: FxHashMap<CandidateId, Candidate>,
    /// The last that a walk from each place gave.
    by_place: FxHashMap<Place, CandidateId>,
    frame_count: usize,
}

impl Held {
    fn has_waited_enough(&self, now: u64, sample_count: u64) -> bool {
        let waited = now.saturating_sub(self.since);
        waited > MAX_WAIT_NS || (waited > WAIT_NS && sample_count - self.number > WAIT_SAMPLES)
    }

    fn finish(&mut self, candidate: &Candidate, round: &mut Round) {
        let (walked, outer) = (&mut self.walked, &candidate.outer);
        let chained = walked.frames.get(self.copied..).unwrap_or_default();
        if !round.walker.is_mapped(outer, &**walked.space) {
            return;
        }
        if !walked.end.is_truncated() {
            round.check.finished += 1;
            round.check.wrong += u64::from(outer.frames != chained);
        } else if let Some(rest) = outer.frames.strip_prefix(chained) {
            walked.frames.to_mut().extend(rest);
            walked.end = StackEnd::RootByInference;
        }
    }
}

impl Candidates {
    fn walk(
        &mut self,
        held: &Held,
        memory: Beyond,
        walker: &mut OuterWalker,
    ) -> Option<CandidateId> {
        let outer = walker.walk(&held.cut, memory, &**held.walked.space)?;
        let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(&outer);
        self.by_place.insert(held.cut.place(), id);
        self.by_id.entry(id).or_insert_with(|| {
            self.frame_count += outer.frames.len();
            Candidate::new(outer, held.cut.sp())
        });
        Some(id)
    }

    fn at(&self, place: Place) -> Option<(CandidateId, &Candidate)> {
        let id = *self.by_place.get(&place)?;
        Some((id, self.by_id.get(&id)?))
    }
}

impl Thread {
    pub fn new(task: Task, space: Arc<AddressSpace>) -> Self {
        Self {
            task,
            history: History::default(),
            pages: BTreeSet::new(),
            needs_snapshots: false,
            is_short_of_snapshots: false,
            memory: None,
            space,
            held: Vec::new(),
            last_cut: 0,
            sample_count: 0,
            candidates: Candidates::default(),
        }
    }

    pub fn hold(&mut self, walked: Walked<'static>, cut: Box<Cut>, first_frame: usize, now: u64) {
        self.last_cut = walked.time;
        self.held.push(Held {
            walked,
            copied: cut.frame_count - first_frame,
            cut,
            since: now,
            number: self.sample_count,
            candidate: None,
            moment: None,
        });
    }

    pub fn note(&mut self, time: u64, depth: Depth, space: &Arc<AddressSpace>) {
        self.history.add_sample(time, depth);
        self.sample_count += 1;
        self.space.clone_from(space);
    }

    pub fn is_idle(&self, now: u64) -> bool {
        self.held.is_empty() && now.saturating_sub(self.last_cut) > FORGOTTEN_AFTER_NS
    }

    pub fn decide(&mut self, round: &mut Round) {
        (self.history).settle(round.horizon, MAX_KEPT_PAGES / round.thread_count);
        if self.candidates.frame_count > MAX_CANDIDATE_FRAMES / round.thread_count
            || self.candidates.by_place.len() > MAX_PLACES
        {
            self.candidates = Candidates::default();
        }
        self.probe(round);
        self.is_short_of_snapshots = false;
        for mut held in mem::take(&mut self.held) {
            let frame_count = held.walked.frames.len();
            let verdict = match (round.has_time)() {
                true => self.judge(&mut held, round),
                false => Verdict::Open,
            };
            let candidate = held.candidate.and_then(|id| self.candidates.by_id.get(&id));
            match (verdict, candidate) {
                (Verdict::Open, _) if !held.has_waited_enough(round.now, self.sample_count) => {
                    self.is_short_of_snapshots |=
                        candidate.is_some_and(|candidate| !candidate.is_established());
                    self.held.push(held);
                    continue;
                }
                (Verdict::Accepted, Some(candidate)) => held.finish(candidate, round),
                _ => {}
            }
            round.released_frames += frame_count;
            round.decided.push(held.walked);
        }
        self.is_short_of_snapshots |= self.history.get(self.history.first).is_none();
    }

    /// Walks the live stack from each new place, for a proof or for the pages to watch.
    fn probe(&mut self, round: &mut Round) {
        let open = || procfs::memory(self.task.tid).ok().map(Arc::new);
        let memory = LazyCell::new(|| self.memory.clone().or_else(open));
        let (snapshot, pages) = (
            RefCell::new(Snapshot::default()),
            RefCell::new(&mut self.pages),
        );
        let live = |address| {
            let mut snapshot = snapshot.borrow_mut();
            if snapshot.word(address).is_none() {
                snapshot.read(memory.as_ref()?, page_of(address), &Snapshot::default());
            }
            snapshot
                .word(address)
                .inspect(|_| want(&mut pages.borrow_mut(), address))
        };
        let mut tried = FxHashSet::default();
        for held in &self.held {
            let place = held.cut.place();
            if self.candidates.at(place).is_none() && tried.insert(place) && (round.has_time)() {
                self.candidates.walk(held, &live, round.walker);
            }
        }
    }

    fn judge(&mut self, held: &mut Held, round: &mut Round) -> Verdict {
        let known = self.candidates.at(held.cut.place());
        if let Some((id, _)) = known.filter(|(_, candidate)| candidate.outer.is_proven) {
            held.candidate = Some(id);
            return Verdict::Accepted;
        }
        // With no candidate yet, a later walk from the same place may still bring a proof.
        let without_snapshots = known.map_or(Verdict::Open, |_| Verdict::Refused);
        if !round.watches {
            return without_snapshots;
        }
        self.needs_snapshots |= !self.pages.is_empty();
        let time = held.walked.time;
        if held.moment.is_none()
            && let Some(after) = self.history.snapshot_after(time)
        {
            held.candidate = self.search(held, after, round.walker);
            held.moment = Some(Moment {
                was_watched: self.history.was_watched_until(after),
                neighbours: self.history.around_sample(time),
            });
        }
        let Some(moment) = held.moment else {
            return Verdict::Open;
        };
        let id = (held.candidate).or_else(|| Some(self.candidates.at(held.cut.place())?.0));
        let Some(candidate) = id.and_then(|id| self.candidates.by_id.get_mut(&id)) else {
            return without_snapshots;
        };
        held.candidate = id;
        if candidate.outer.is_proven {
            return Verdict::Accepted;
        }
        if !moment.was_watched {
            return Verdict::Refused;
        }
        candidate.catch_up(&self.history, round.walker, &self.space);
        candidate.verdict(time, moment.neighbours)
    }

    /// The candidate of the nearest snapshot that has the sample's frame in it.
    fn search(
        &mut self,
        held: &Held,
        after: usize,
        walker: &mut OuterWalker,
    ) -> Option<CandidateId> {
        let numbers = (0..SEARCHED_SNAPSHOTS)
            .flat_map(|distance| [Some(after + distance), after.checked_sub(distance + 1)]);
        let pages = RefCell::new(&mut self.pages);
        let mut snapshots = numbers.filter_map(|number| self.history.get(number?));
        snapshots.find_map(|(snapshot, _)| {
            if let Some((id, candidate)) = self.candidates.at(held.cut.place()) {
                match candidate.compare(snapshot, walker, &self.space) {
                    Match::Same => return Some(id),
                    Match::Absent => return None,
                    Match::Other | Match::Unread => {}
                }
            }
            let memory = |address| {
                want(&mut pages.borrow_mut(), address);
                snapshot.word(address)
            };
            self.candidates.walk(held, &memory, walker)
        })
    }
}

fn want(pages: &mut BTreeSet<u64>, address: u64) {
    if pages.len() < MAX_PAGES {
        pages.insert(page_of(address));
    }
}

/// A thread whose stacks have been whole for this long is no longer watched.
const FORGOTTEN_AFTER_NS: u64 = 2000 * MS;

/// A sample with its frames, leaf first.
pub(crate) struct Walked<'a> {
    pub thread: u32,
    pub time: u64,
    pub cpu: u32,
    pub charges: Cow<'a, [Charge]>,
    pub space: Cow<'a, Arc<AddressSpace>>,
    pub frames: Cow<'a, [Frame]>,
    pub end: StackEnd,
    pub data: Option<DataCells>,
}

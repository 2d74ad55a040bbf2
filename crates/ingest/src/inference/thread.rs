//! One thread's samples that wait for their outer frames, and the claims about those.

use std::cell::{LazyCell, RefCell};
use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem;
use std::sync::Arc;

use pitot_process::procfs;
use pitot_result::StackEnd;
use pitot_unwind::{Beyond, Cut, OuterWalker, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::check::Check;
use super::claim::{Claim, Sight, Verdict};
use super::history::{Depth, History};
use super::look::{Look, MAX_PAGES, page_of};
use super::{FORGOTTEN_AFTER_NS, MS, Walked};
use crate::address_space::AddressSpace;
use crate::record::Task;

/// A sample waits this long, and longer if its thread has had little CPU since. A recorder that is
/// killed loses the samples that wait.
const WAIT_NS: u64 = 1000 * MS;
const WAIT_SAMPLES: u64 = 1500;
const MAX_WAIT_NS: u64 = 5000 * MS;
/// These two are shared out among the threads.
const MAX_KEPT_PAGES: usize = 4096;
const MAX_CLAIMED_FRAMES: usize = 1 << 18;
const MAX_PLACES: usize = 4096;
/// A brief frame is in few looks, so a sample tries this many on each side of it.
const SEARCHED_LOOKS: usize = 8;

struct Held {
    walked: Walked<'static>,
    cut: Box<Cut>,
    /// How many of its frames are from the copy. The rest are from the kernel's chain.
    copied: usize,
    since: u64,
    /// Among its thread's samples.
    number: u64,
    claim: Option<ClaimId>,
    /// Known once there is a look after it.
    moment: Option<Moment>,
}

#[derive(Clone, Copy)]
struct Moment {
    was_watched: bool,
    neighbours: Option<Depth>,
}

/// A digest of the outer frames.
type ClaimId = u64;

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
    pub needs_looks: bool,
    pub is_short_of_looks: bool,
    /// Open while it is watched.
    pub memory: Option<Arc<File>>,
    space: Arc<AddressSpace>,
    held: Vec<Held>,
    last_cut: u64,
    sample_count: u64,
    claims: Claims,
}

#[derive(Default)]
struct Claims {
    by_id: FxHashMap<ClaimId, Claim>,
    /// The last that a walk from each place gave.
    by_place: FxHashMap<Place, ClaimId>,
    frame_count: usize,
}

impl Held {
    fn has_waited_enough(&self, now: u64, sample_count: u64) -> bool {
        let waited = now.saturating_sub(self.since);
        waited > MAX_WAIT_NS || (waited > WAIT_NS && sample_count - self.number > WAIT_SAMPLES)
    }

    fn finish(&mut self, claim: &Claim, round: &mut Round) {
        let (walked, outer) = (&mut self.walked, &claim.outer);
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

impl Claims {
    fn walk(&mut self, held: &Held, memory: Beyond, walker: &mut OuterWalker) -> Option<ClaimId> {
        let outer = walker.walk(&held.cut, memory, &**held.walked.space)?;
        let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(&outer);
        self.by_place.insert(held.cut.place(), id);
        self.by_id.entry(id).or_insert_with(|| {
            self.frame_count += outer.frames.len();
            Claim::new(outer, held.cut.sp())
        });
        Some(id)
    }

    fn at(&self, place: Place) -> Option<(ClaimId, &Claim)> {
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
            needs_looks: false,
            is_short_of_looks: false,
            memory: None,
            space,
            held: Vec::new(),
            last_cut: 0,
            sample_count: 0,
            claims: Claims::default(),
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
            claim: None,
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
        if self.claims.frame_count > MAX_CLAIMED_FRAMES / round.thread_count
            || self.claims.by_place.len() > MAX_PLACES
        {
            self.claims = Claims::default();
        }
        self.probe(round);
        self.is_short_of_looks = false;
        for mut held in mem::take(&mut self.held) {
            let frame_count = held.walked.frames.len();
            let verdict = match (round.has_time)() {
                true => self.judge(&mut held, round),
                false => Verdict::Open,
            };
            let claim = held.claim.and_then(|id| self.claims.by_id.get(&id));
            match (verdict, claim) {
                (Verdict::Open, _) if !held.has_waited_enough(round.now, self.sample_count) => {
                    self.is_short_of_looks |= claim.is_some_and(|claim| !claim.is_established());
                    self.held.push(held);
                    continue;
                }
                (Verdict::Accepted, Some(claim)) => held.finish(claim, round),
                _ => {}
            }
            round.released_frames += frame_count;
            round.decided.push(held.walked);
        }
        self.is_short_of_looks |= self.history.get(self.history.first).is_none();
    }

    /// Walks the live stack from each new place, for a proof or for the pages to watch.
    fn probe(&mut self, round: &mut Round) {
        let memory = LazyCell::new(|| procfs::memory(self.task.tid).ok());
        let (look, pages) = (RefCell::new(Look::default()), RefCell::new(&mut self.pages));
        let live = |address| {
            let mut look = look.borrow_mut();
            if look.word(address).is_none() {
                look.read(memory.as_ref()?, page_of(address), &Look::default());
            }
            look.word(address)
                .inspect(|_| want(&mut pages.borrow_mut(), address))
        };
        let mut tried = FxHashSet::default();
        for held in &self.held {
            let place = held.cut.place();
            if self.claims.at(place).is_none() && tried.insert(place) && (round.has_time)() {
                self.claims.walk(held, &live, round.walker);
            }
        }
    }

    fn judge(&mut self, held: &mut Held, round: &mut Round) -> Verdict {
        let known = self.claims.at(held.cut.place());
        if let Some((id, _)) = known.filter(|(_, claim)| claim.outer.is_proven) {
            held.claim = Some(id);
            return Verdict::Accepted;
        }
        // With no claim yet, a later walk from the same place may still bring a proof.
        let without_looks = known.map_or(Verdict::Open, |_| Verdict::Refused);
        if !round.watches {
            return without_looks;
        }
        self.needs_looks |= !self.pages.is_empty();
        let time = held.walked.time;
        if held.moment.is_none()
            && let Some(after) = self.history.look_after(time)
        {
            held.claim = self.search(held, after, round.walker);
            held.moment = Some(Moment {
                was_watched: self.history.was_watched_until(after),
                neighbours: self.history.around_sample(time),
            });
        }
        let Some(moment) = held.moment else {
            return Verdict::Open;
        };
        let id = (held.claim).or_else(|| Some(self.claims.at(held.cut.place())?.0));
        let Some(claim) = id.and_then(|id| self.claims.by_id.get_mut(&id)) else {
            return without_looks;
        };
        held.claim = id;
        if claim.outer.is_proven {
            return Verdict::Accepted;
        }
        if !moment.was_watched {
            return Verdict::Refused;
        }
        claim.catch_up(&self.history, round.walker, &self.space);
        claim.verdict(time, moment.neighbours)
    }

    /// The claim of the nearest look that has the sample's frame in it.
    fn search(&mut self, held: &Held, after: usize, walker: &mut OuterWalker) -> Option<ClaimId> {
        let numbers = (0..SEARCHED_LOOKS)
            .flat_map(|distance| [Some(after + distance), after.checked_sub(distance + 1)]);
        let pages = RefCell::new(&mut self.pages);
        let mut looks = numbers.filter_map(|number| self.history.get(number?));
        looks.find_map(|(look, _)| {
            if let Some((id, claim)) = self.claims.at(held.cut.place()) {
                match claim.sight(look, walker, &self.space) {
                    Sight::Same => return Some(id),
                    Sight::Absent => return None,
                    Sight::Other | Sight::Unread => {}
                }
            }
            let memory = |address| {
                want(&mut pages.borrow_mut(), address);
                look.word(address)
            };
            self.claims.walk(held, &memory, walker)
        })
    }
}

fn want(pages: &mut BTreeSet<u64>, address: u64) {
    if pages.len() < MAX_PAGES {
        pages.insert(page_of(address));
    }
}

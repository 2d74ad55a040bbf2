//! The calls that snapshots have shown, indexed by what a sample can tell.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::objects::Code;
use super::snapshot::SeenRun;

/// For each key. A sample may be unwound many snapshots after its time.
pub(super) const MAX_WITNESSES: usize = 1024;
const MAX_STORED: usize = 1 << 18;
const CHUNK_BYTES: u64 = 16 << 10;
/// Of one function, and that end at one address.
const MAX_CALLERS: usize = 256;

/// A frame in a snapshot.
pub(super) struct Link {
    pub code: Arc<Code>,
    /// A generator's frame is elsewhere, so it counts as an empty one at the end of its caller's.
    pub address: u64,
    pub line: Option<u32>,
    /// A hash of its function and those of its callers.
    pub path: u64,
}

/// A snapshot's frames in one C frame, innermost first, from `start` on.
pub(super) struct Witness {
    pub time: u64,
    /// What its addresses count from. Threads never share one.
    pub base: u64,
    run: Arc<[Link]>,
    start: usize,
}

/// Tells one C frame's run of Python frames from others, in samples and snapshots alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// The Python function that called into C. Addresses count from the end of its frame, so that
    /// what is learnt holds at any depth and in any thread.
    Caller(u64),
    /// Where there is none, or it is a generator: an address in the C frame.
    Entry(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// The callers of a function, at an address or at any.
    Callers(Origin, u64, Option<u64>),
    /// Any function at an address, and its callers.
    Place(Origin, u64),
    /// All the frames, with one base.
    Run(Origin, u64),
    /// All the frames of a thread's innermost C frame, by as much as a blocked thread shows.
    Top(Origin, Clue),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Clue {
    Code(u64),
    Address(u64),
    None,
}

/// What was seen of a function, wherever it ran.
#[derive(Default)]
pub(super) struct Function {
    pub frames: f64,
    pub callers: Vec<Caller>,
}

pub(super) struct Caller {
    pub code: Arc<Code>,
    pub calls: f64,
    /// If all its calls were from one.
    pub line: Option<u32>,
}

/// What was seen just before an address.
#[derive(Default)]
pub(super) struct Boundary {
    /// The functions whose frames ended there.
    pub codes: Vec<Arc<Code>>,
    /// Whether the first frame of the C frame started there.
    pub is_start: bool,
}

impl Function {
    /// Of its frames, those that were the first of a C frame.
    pub fn share_from_c(&self) -> f64 {
        let from_python: f64 = self.callers.iter().map(|it| it.calls).sum();
        (self.frames - from_python + 0.1) / (self.frames + 1.0)
    }
}

impl Link {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.code.stack_bytes())
    }
}

impl Witness {
    pub fn links(&self) -> &[Link] {
        &self.run[self.start..]
    }

    pub fn path(&self) -> u64 {
        self.links().first().map_or(0, |link| link.path)
    }
}

impl Origin {
    /// With the address that others count from. `caller` has the address of its frame.
    pub fn of(entry: u64, caller: Option<(&Code, u64)>) -> (Self, u64) {
        let stacked = caller.and_then(|(code, address)| {
            let end = address.wrapping_add(code.identity.frame_bytes?);
            Some((Self::Caller(code.id), end))
        });
        stacked.unwrap_or((Self::Entry(entry), 0))
    }
}

#[derive(Default)]
pub(super) struct History {
    /// Oldest first.
    witnesses: FxHashMap<Key, VecDeque<Witness>>,
    stored: usize,
    /// By the id of the code.
    functions: FxHashMap<u64, Function>,
    boundaries: FxHashMap<(Origin, u64), Boundary>,
    /// The codes in all boundaries.
    placed: usize,
}

impl History {
    /// A thread that has not run since its last snapshot gives no new witness of what it does when
    /// it runs. Many of one moment would make callers that alternate seem to take long turns.
    pub fn add(&mut self, time: u64, runs: &[SeenRun], stands_still: bool) {
        for (index, run) in runs.iter().enumerate() {
            let caller = runs.get(index + 1).and_then(|outer| outer.frames.first());
            let (origin, base) = Origin::of(run.entry, caller.map(|it| (&*it.code, it.address)));
            let run = links(run, base);
            // A frame that its chunk has no room for starts the next, at any distance. Any other
            // room before the first frame shows a torn snapshot.
            let room = (run.last()).map_or(0, |first| (first.address as i64).unsigned_abs());
            if (1..CHUNK_BYTES).contains(&room) {
                continue;
            }
            let mut keys = Vec::new();
            if let Some(top) = run.first().filter(|_| index == 0) {
                let address = (!top.code.is_generator()).then_some(top.address);
                let clues = [Clue::Code(top.code.id), Clue::None].into_iter();
                let clues = clues.chain(address.map(Clue::Address));
                keys.extend(clues.map(|clue| (Key::Top(origin, clue), 0)));
            }
            if !stands_still {
                keys.push((Key::Run(origin, base), 0));
                for (index, Link { code, address, .. }) in run.iter().enumerate() {
                    let callers = |address| (Key::Callers(origin, code.id, address), index + 1);
                    keys.extend([callers(Some(*address)), callers(None)]);
                    let place = (Key::Place(origin, *address), index);
                    keys.extend((!code.is_generator()).then_some(place));
                }
                self.count(origin, &run);
            }
            for (key, start) in keys {
                let run = run.clone();
                self.push(
                    key,
                    Witness {
                        time,
                        base,
                        run,
                        start,
                    },
                );
            }
            if stands_still {
                break;
            }
        }
        if self.stored > MAX_STORED {
            self.forget_older_half();
        }
    }

    /// Samples show where a function ran too, even one that is too short for any snapshot.
    pub fn place(&mut self, origin: Origin, code: &Arc<Code>, address: u64) {
        if self.placed >= MAX_STORED {
            self.placed = 0;
            self.boundaries.clear();
        }
        let end = (origin, address.wrapping_add(code.stack_bytes()));
        let codes = &mut self.boundaries.entry(end).or_default().codes;
        if codes.len() < MAX_CALLERS && codes.iter().all(|known| known.id != code.id) {
            codes.push(code.clone());
            self.placed += 1;
        }
    }

    pub fn of(&self, key: Key) -> Option<&VecDeque<Witness>> {
        self.witnesses.get(&key)
    }

    pub fn function(&self, code: &Code) -> &Function {
        static UNSEEN: Function = Function {
            frames: 0.0,
            callers: Vec::new(),
        };
        self.functions.get(&code.id).unwrap_or(&UNSEEN)
    }

    pub fn boundary(&self, origin: Origin, address: u64) -> Option<&Boundary> {
        self.boundaries.get(&(origin, address))
    }

    fn push(&mut self, key: Key, witness: Witness) {
        let witnesses = self.witnesses.entry(key).or_default();
        // A recursion is one witness, not many.
        if witnesses.back().is_some_and(|it| it.time >= witness.time) {
            return;
        }
        match witnesses.len() {
            MAX_WITNESSES => drop(witnesses.pop_front()),
            _ => self.stored += 1,
        }
        witnesses.push_back(witness);
    }

    fn count(&mut self, origin: Origin, run: &[Link]) {
        for (index, link) in run.iter().enumerate() {
            self.place(origin, &link.code, link.address);
            let Function { frames, callers } = self.functions.entry(link.code.id).or_default();
            *frames += 1.0;
            let Some(Link { code, line, .. }) = run.get(index + 1) else {
                let start = (origin, link.address);
                self.boundaries.entry(start).or_default().is_start = true;
                return;
            };
            if let Some(known) = callers.iter_mut().find(|it| it.code.id == code.id) {
                known.calls += 1.0;
                known.line.take_if(|known| Some(*known) != *line);
            } else if callers.len() < MAX_CALLERS {
                callers.push(Caller {
                    code: code.clone(),
                    calls: 1.0,
                    line: *line,
                });
            }
        }
    }

    fn forget_older_half(&mut self) {
        let mut times = Vec::from_iter(self.witnesses.values().flatten().map(|it| it.time));
        let half = times.len() / 2;
        let median = *times.select_nth_unstable(half).1;
        self.witnesses.retain(|_, witnesses| {
            witnesses.retain(|witness| witness.time > median);
            witnesses.shrink_to_fit();
            !witnesses.is_empty()
        });
        self.stored = self.witnesses.values().map(VecDeque::len).sum();
        self.functions.clear();
        let runs = self.witnesses.iter().filter_map(|(key, all)| match *key {
            Key::Run(origin, _) => Some(all.iter().map(move |it| (origin, it.run.clone()))),
            _ => None,
        });
        for (origin, run) in Vec::from_iter(runs.flatten()) {
            self.count(origin, &run);
        }
    }
}

fn links(run: &SeenRun, base: u64) -> Arc<[Link]> {
    let first = run.frames.iter().rfind(|frame| !frame.code.is_generator());
    let (mut path, mut end) = (0, first.map_or(base, |frame| frame.address));
    let outer_first = run.frames.iter().rev().map(|frame| {
        path = FxBuildHasher.hash_one((path, frame.code.id, 1u8));
        let start = if frame.code.is_generator() {
            end
        } else {
            frame.address
        };
        end = start.wrapping_add(frame.code.stack_bytes());
        Link {
            code: frame.code.clone(),
            address: start.wrapping_sub(base),
            line: frame.code.line(frame.instruction),
            path,
        }
    });
    Vec::from_iter(outer_first).into_iter().rev().collect()
}

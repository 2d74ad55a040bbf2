//! The calls that snapshots have shown, indexed by what a sample can tell.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::objects::Code;
use super::snapshot::SeenRun;

/// For each key. A caller with a share p escapes n snapshots with a chance of (1 − p)ⁿ.
pub(super) const MAX_WITNESSES: usize = 256;
const MAX_STORED: usize = 1 << 18;

/// A frame in a snapshot.
pub(super) struct Link {
    pub code: Arc<Code>,
    /// A generator's address tells nothing.
    pub address: Option<u64>,
    pub line: Option<u32>,
    /// A hash of its function and those of its callers.
    pub path: u64,
}

/// A snapshot's frames in one C frame, innermost first, and the one among them that has a key.
pub(super) struct Witness {
    pub time: u64,
    pub run: Arc<[Link]>,
    pub index: usize,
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
    /// A function at an address.
    Frame(Origin, Option<u64>, u64),
    /// The same, in one thread and at one depth: by the address that the others count from.
    Local(u64, Option<u64>, u64),
    /// Any function at an address.
    Place(Origin, u64),
    /// A function anywhere.
    Code(u64),
    Innermost(Origin),
    /// A thread's innermost frame, by as much of it as a blocked thread shows.
    Top(Origin, Clue),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Clue {
    Code(u64),
    Address(u64),
    None,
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
}

impl History {
    /// A thread that has not run since its last snapshot gives no new witness of what it does when
    /// it runs. Many of one moment would make callers that alternate seem to take long turns.
    pub fn add(&mut self, time: u64, runs: &[SeenRun], stands_still: bool) {
        for (index, run) in runs.iter().enumerate() {
            let caller = runs.get(index + 1).and_then(|outer| outer.frames.first());
            let (origin, base) = Origin::of(run.entry, caller.map(|it| (&*it.code, it.address)));
            let run = links(run, base);
            if let Some(top) = run.first().filter(|_| index == 0) {
                let clues = [Clue::Code(top.code.id), Clue::None].into_iter();
                for clue in clues.chain(top.address.map(Clue::Address)) {
                    let (run, index) = (run.clone(), 0);
                    self.push(Key::Top(origin, clue), Witness { time, run, index });
                }
            }
            if stands_still {
                break;
            }
            self.add_run(time, origin, base, run);
        }
        if self.stored > MAX_STORED {
            self.forget_older_half();
        }
    }

    fn add_run(&mut self, time: u64, origin: Origin, base: u64, run: Arc<[Link]>) {
        for (index, link) in run.iter().enumerate() {
            let keys = [
                Some(Key::Frame(origin, link.address, link.code.id)),
                (base != 0).then_some(Key::Local(base, link.address, link.code.id)),
                link.address.map(|address| Key::Place(origin, address)),
                Some(Key::Code(link.code.id)),
                (index == 0).then_some(Key::Innermost(origin)),
            ];
            for key in keys.into_iter().flatten() {
                let run = run.clone();
                self.push(key, Witness { time, run, index });
            }
        }
    }

    pub fn of(&self, key: Key) -> Option<&VecDeque<Witness>> {
        self.witnesses.get(&key)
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
    }
}

fn links(run: &SeenRun, base: u64) -> Arc<[Link]> {
    let mut path = 0;
    let outer_first = run.frames.iter().rev().map(|frame| {
        path = FxBuildHasher.hash_one((path, frame.code.id, 1u8));
        Link {
            code: frame.code.clone(),
            address: (frame.code.identity.frame_bytes).map(|_| frame.address.wrapping_sub(base)),
            line: frame.code.line(frame.instruction),
            path,
        }
    });
    Vec::from_iter(outer_first).into_iter().rev().collect()
}

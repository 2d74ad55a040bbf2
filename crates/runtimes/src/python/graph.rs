//! The possible callers of a function at an address, with or without a snapshot of it there.
//!
//! A caller's frame must end where the function's starts, its own caller's where it starts, and so
//! on to a frame that a snapshot has shown. Most of the known calls fail that test.
//!
//! Weights are numbers of snapshots, seen or to be expected.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evidence::MAX_WEIGHED;
use super::history::{Caller, History, Key, Origin};
use super::objects::Code;

// The weights of what was never seen. `benchmarks/python.py shares callers` shows their effect.
/// What a function does elsewhere, beside what it was seen to do at this address.
const ELSEWHERE: f64 = 2.0;
/// A call by code that names the function, and by other code.
const NAMED: f64 = 0.3;
const UNNAMED: f64 = 0.003;
/// Calls by known callers that are of one size with a caller that was seen here.
const TWIN: f64 = 0.5;
/// A call by the C frame itself.
const START: f64 = 0.5;
/// A call by a function that was never seen here.
const UNKNOWN: f64 = 0.003;
const MIN_RARITY: f64 = 0.01;

const MIN_REACH: f64 = 0.001;
/// A node is searched again, and deeper, if it is reached with this many times the chance.
const MIN_REACH_GROWTH: f64 = 8.0;
const MAX_SEARCHES: usize = 400;

/// A function at an address, or at any.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub code: &'a Arc<Code>,
    pub address: Option<u64>,
}

#[derive(Clone, Copy)]
pub(super) enum Outer<'a> {
    /// With its line.
    Caller(Node<'a>, Option<u32>),
    /// The C frame.
    Start,
    Unknown,
}

type Choices<'a> = Rc<[(Outer<'a>, f64)]>;

/// What is known of a C frame's first Python frame.
#[derive(Clone, Copy)]
pub(super) struct First {
    pub is_generator: Option<bool>,
    /// Before 3.12, a generator never runs in the C frame of its caller.
    pub is_any_generator: bool,
}

/// Of one C frame of one sample.
pub(super) struct Graph<'a> {
    history: &'a History,
    origin: Origin,
    first: First,
    /// With the reach that they were searched for.
    known: FxHashMap<Key, (f64, Choices<'a>)>,
    searches: usize,
}

impl Node<'_> {
    pub fn key(self, origin: Origin) -> Key {
        Key::Callers(origin, self.code.id, self.address)
    }
}

impl First {
    /// Whether nothing can lie between a frame and its C frame.
    pub fn is(self, node: Node) -> bool {
        match node.code.is_generator() {
            true => self.is_any_generator,
            false => node.address == Some(0) && self.is_generator == Some(false),
        }
    }

    pub fn may_be(self, code: &Code) -> bool {
        self.is_generator != Some(!code.is_generator())
    }
}

impl<'a> Graph<'a> {
    pub fn new(history: &'a History, origin: Origin, first: First) -> Self {
        Self {
            history,
            origin,
            first,
            known: FxHashMap::default(),
            searches: 0,
        }
    }

    /// `reach` is about the chance that the sample has this frame. It bounds the search.
    pub fn choices(&mut self, node: Node<'a>, reach: f64) -> Choices<'a> {
        let key = node.key(self.origin);
        match self.known.get(&key) {
            Some((before, choices)) if reach < MIN_REACH_GROWTH * before => return choices.clone(),
            // Generators take no room, so they can lead back here.
            _ => self.known.insert(key, (reach, Rc::new([]))),
        };
        self.searches += 1;
        let choices = Choices::from(self.search(node, reach));
        self.known.insert(key, (reach, choices.clone()));
        choices
    }

    fn search(&mut self, node: Node<'a>, reach: f64) -> Vec<(Outer<'a>, f64)> {
        let (history, function) = (self.history, self.history.function(node.code));
        let boundary = (node.address).and_then(|address| history.boundary(self.origin, address));
        let mut seen = FxHashMap::<Option<u64>, f64>::default();
        let witnesses = history.of(node.key(self.origin)).into_iter().flatten();
        for witness in witnesses.rev().take(MAX_WEIGHED) {
            let caller = witness.links().first().map(|link| link.code.id);
            *seen.entry(caller).or_default() += 1.0;
        }
        let seen = |caller| seen.get(&caller).copied().unwrap_or(0.0);

        let seen_here = function
            .callers
            .iter()
            .filter(|it| seen(Some(it.code.id)) > 0.0);
        let seen_sizes = Vec::from_iter(seen_here.map(|it| it.code.stack_bytes()));
        let mut choices = Vec::new();
        let is_at_start = node.address == Some(0) || boundary.is_some_and(|it| it.is_start);
        if self.first.may_be(node.code) && (is_at_start || node.address.is_none()) {
            let share = match is_at_start && self.first.is_generator.is_some() {
                true => 1.0,
                false => function.share_from_c(),
            };
            choices.push((Outer::Start, seen(None) + START * share));
        }
        if self.first.is(node) {
            return choices;
        }
        let is_new = |code: &&Arc<Code>| function.callers.iter().all(|it| it.code.id != code.id);
        let new = boundary.iter().flat_map(|it| &it.codes).filter(is_new);
        let new = new.map(|code| match code.mentions(node.code) {
            true => (code, NAMED, None),
            false => (code, UNNAMED, None),
        });
        let known =
            (function.callers.iter()).map(|Caller { code, calls, line }| (code, *calls, *line));
        for (code, calls, line) in known.chain(new) {
            let address = match node.address.map(|end| end.checked_sub(code.stack_bytes())) {
                Some(None) => continue,
                address => address.flatten(),
            };
            let caller = Node { code, address };
            let expected = self.weight(caller, reach * calls / (function.frames + 1.0));
            let rate = calls / (history.function(code).frames + 1.0);
            let is_twin = calls >= 1.0 && seen_sizes.contains(&code.stack_bytes());
            let least = if is_twin {
                TWIN * calls / function.frames
            } else {
                0.0
            };
            let weight = seen(Some(code.id)) + (expected * rate).max(least);
            choices.extend((weight > 0.0).then_some((Outer::Caller(caller, line), weight)));
        }
        // New callers come to functions that have many, or that were seldom seen. Where known
        // calls seldom lead, so do new ones.
        let novelty = (1.0 + function.callers.len() as f64 / 2.0) / (function.frames + 1.0).sqrt();
        let rarity = known_weight(&choices).sqrt().clamp(MIN_RARITY, 1.0);
        choices.push((Outer::Unknown, UNKNOWN * novelty * rarity));
        choices
    }

    /// Of a frame, for a call that it may not have been seen to make at this address.
    fn weight(&mut self, node: Node<'a>, reach: f64) -> f64 {
        match self.history.of(node.key(self.origin)) {
            Some(witnesses) => {
                let count = witnesses.len() as f64;
                ELSEWHERE * count / (ELSEWHERE + count)
            }
            None if reach < MIN_REACH || self.searches >= MAX_SEARCHES => 0.0,
            None => known_weight(&self.choices(node, reach)),
        }
    }
}

fn known_weight(choices: &[(Outer, f64)]) -> f64 {
    let known = choices.iter().filter(|it| !matches!(it.0, Outer::Unknown));
    known.map(|(_, weight)| weight).sum()
}

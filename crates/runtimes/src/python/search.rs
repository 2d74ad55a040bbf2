//! Lists the call paths that one C frame of a sample may have run, with their chances.
//!
//! At each frame, from the innermost outward, the witnesses of that function at that address take
//! most of the chance. The rest goes to its possible callers, where the same is done again.

use std::rc::Rc;
use std::sync::Arc;

use super::callers::{Call, Calls, Inquiry};
use super::consensus::{self, MAX_RISK, Path};
use super::evidence::Evidence;
use super::graph::{First, Graph, Node, Outer};
use super::history::{Key, Link, Witness};
use super::objects::Code;

/// The witnesses that a frame's other possible paths count as.
const DOUBT_OF_FRAME: f64 = 1.0;
/// The same, where nothing is known of the other paths. So it takes eight witnesses.
pub(super) const DOUBT_OF_PLACE: f64 = 8.0 * MAX_RISK;
/// The same, for the outer frames of those that go as deep as a sample.
const DOUBT_OF_DEPTH: f64 = 0.3;
/// About three frames. Those next to an unknown one say little about it.
const NEAR_BYTES: u64 = 384;
/// The chance of other callers, where a frame's witnesses are of a phase that has ended.
const NEW_PHASE: f64 = 0.2;
/// Smaller chances are pooled, which bounds the number of paths.
const MIN_CHANCE: f64 = MAX_RISK / 5.0;
const MAX_STEPS: usize = 64;
/// Beyond a gap are the frames that this many snapshots on each side of the sample share. Each
/// count is wrong for a part of the cases that the one before it is wrong for.
const STEADY_COUNTS: [usize; 4] = [1, 2, 4, 8];
const UNSTEADY_PART: f64 = 0.25;

/// A function and its line.
type Step<'a> = (&'a Arc<Code>, Option<u32>);

struct Candidate<'a> {
    inner: Vec<Step<'a>>,
    end: End<'a>,
    chance: f64,
}

enum End<'a> {
    Start,
    Seen(&'a Witness, Rc<Evidence<'a>>),
    /// With the frames beyond it.
    Gap(&'a [Link]),
}

/// All that the sample's C frame was seen to run.
struct Runs<'a> {
    evidence: Option<Evidence<'a>>,
    steady: [&'a [Link]; STEADY_COUNTS.len()],
}

pub(super) struct Search<'a> {
    inquiry: &'a Inquiry<'a>,
    first: First,
    graph: Graph<'a>,
    runs: Option<Runs<'a>>,
    /// The path so far.
    inner: Vec<Step<'a>>,
    candidates: Vec<Candidate<'a>>,
    pooled: f64,
}

impl<'a> Search<'a> {
    pub fn new(inquiry: &'a Inquiry, first: First) -> Self {
        Self {
            inquiry,
            first,
            graph: Graph::new(inquiry.history, inquiry.origin, first),
            runs: None,
            inner: Vec::new(),
            candidates: Vec::new(),
            pooled: 0.0,
        }
    }

    /// `address` is that of the innermost frame, which is all that some samples show.
    pub fn run(mut self, innermost: Option<&'a Call>, address: Option<u64>) -> Calls {
        if let Some(Call { code, line }) = innermost {
            let address = address.filter(|_| !code.is_generator());
            self.follow(Node { code, address }, *line, 1.0);
        } else {
            let key = address.map(|address| Key::Place(self.inquiry.origin, address));
            let rest = key.map_or(1.0, |key| self.hear(key, address, 1.0, DOUBT_OF_PLACE));
            self.give_up(address, rest);
        }
        self.settle()
            .unwrap_or_else(|| vec![innermost.cloned(), None])
    }

    fn follow(&mut self, node: Node<'a>, line: Option<u32>, chance: f64) {
        self.inner.push((node.code, line));
        if self.first.is(node) {
            self.add(End::Start, chance);
        } else {
            let key = node.key(self.inquiry.origin);
            let rest = self.hear(key, node.address, chance, DOUBT_OF_FRAME);
            match self.round(rest) {
                Some(rest) if self.inner.len() < MAX_STEPS => self.choose(node, rest),
                Some(rest) => self.give_up(node.address, rest),
                None => {}
            }
        }
        self.inner.pop();
    }

    fn choose(&mut self, node: Node<'a>, chance: f64) {
        let choices = self.graph.choices(node, chance);
        let total: f64 = choices.iter().map(|(_, weight)| weight).sum();
        for &(outer, weight) in choices.iter() {
            match (outer, self.round(chance * (weight / total))) {
                (_, None) => {}
                (Outer::Start, Some(chance)) => self.add(End::Start, chance),
                (Outer::Unknown, Some(chance)) => self.give_up(node.address, chance),
                (Outer::Caller(caller, line), Some(chance)) => self.follow(caller, line, chance),
            }
        }
    }

    /// Shares out a chance among a key's witnesses, and gives what is left for other paths.
    fn hear(&mut self, key: Key, address: Option<u64>, mut chance: f64, doubt: f64) -> f64 {
        let Some(evidence) = self.inquiry.evidence(key).map(Rc::new) else {
            return chance;
        };
        if evidence.has_ceased(self.inquiry.time) {
            self.give_up(address, chance * NEW_PHASE);
            chance *= 1.0 - NEW_PHASE;
        }
        let mut rest = chance;
        for (witness, share) in evidence.paths(doubt) {
            self.add(End::Seen(witness, evidence.clone()), chance * share);
            rest -= chance * share;
        }
        rest
    }

    /// The outermost frames change least, so they are often certain when those within are not.
    /// They must stop short of `end`.
    fn give_up(&mut self, end: Option<u64>, mut chance: f64) {
        let inquiry = self.inquiry;
        let runs = self.runs.get_or_insert_with(|| Runs::of(inquiry));
        let steady = runs.steady;
        // What leads this deep at other times likely does so now, if it starts as the sample does.
        let reaching = runs
            .evidence
            .as_ref()
            .zip(end)
            .filter(|_| chance > 2.0 * MIN_CHANCE);
        let reaching = reaching.map(|(runs, end)| runs.reaching(end.saturating_sub(NEAR_BYTES)));
        let start = steady[steady.len() - 1].first();
        let starts_alike = |links: &&[Link]| {
            start.is_none_or(|start| links.iter().any(|it| it.path == start.path))
        };
        let deep = Vec::from_iter(reaching.into_iter().flatten().filter(starts_alike));
        let each = chance / (deep.len() as f64 + DOUBT_OF_DEPTH);
        for links in deep {
            self.add(End::Gap(links), each);
            chance -= each;
        }
        for links in steady {
            let is_outside = |link: &&Link| {
                !end.is_some_and(|end| (link.address..link.end()).contains(&end))
                    && self.inner.iter().all(|(inner, _)| inner.id != link.code.id)
            };
            let outside = links.iter().rev().take_while(is_outside).count();
            let outer = &links[links.len() - outside..];
            self.add(End::Gap(outer), chance * (1.0 - UNSTEADY_PART));
            chance *= UNSTEADY_PART;
        }
        self.add(End::Gap(&[]), chance);
    }

    fn add(&mut self, end: End<'a>, chance: f64) {
        if let Some(chance) = self.round(chance) {
            let inner = self.inner.clone();
            self.candidates.push(Candidate { inner, end, chance });
        }
    }

    /// Of many small chances, one now and then stands for them all.
    fn round(&mut self, chance: f64) -> Option<f64> {
        if chance >= MIN_CHANCE {
            return Some(chance);
        }
        self.pooled += chance;
        (self.pooled >= MIN_CHANCE / 2.0).then(|| {
            self.pooled -= MIN_CHANCE;
            MIN_CHANCE
        })
    }

    fn settle(mut self) -> Option<Calls> {
        for candidate in &mut self.candidates {
            let first = candidate.steps().last().flatten();
            if first.is_some_and(|(code, _)| !self.first.may_be(code)) {
                candidate.chance *= MIN_CHANCE;
            }
        }
        let all = self.candidates.iter();
        let total: f64 = all.clone().map(|it| it.chance).sum();
        let paths = Vec::from_iter(all.clone().map(|it| (it.path(), it.chance / total)));
        let best = all.max_by(|a, b| a.chance.total_cmp(&b.chance))?;
        let mut steps = Vec::from_iter(best.steps());
        if let End::Seen(witness, evidence) = &best.end {
            let seen = steps.iter_mut().flatten().skip(best.inner.len());
            (seen.zip(evidence.lines(witness))).for_each(|(step, line)| step.1 = line);
        }
        let kept = consensus::of(&best.path(), &paths).into_iter();
        Some(kept.map(|index| steps[index?].map(Call::from)).collect())
    }
}

impl<'a> Runs<'a> {
    fn of(inquiry: &Inquiry<'a>) -> Self {
        let evidence = inquiry.evidence(Key::Run(inquiry.origin, inquiry.base));
        let steady = |count| evidence.as_ref().map_or(&[][..], |it| it.steady(count));
        Self {
            steady: STEADY_COUNTS.map(steady),
            evidence,
        }
    }
}

impl<'a> Candidate<'a> {
    fn steps(&self) -> impl Iterator<Item = Option<Step<'a>>> {
        let (gap, outer) = match self.end {
            End::Start => (None, &[][..]),
            End::Seen(witness, _) => (None, witness.links()),
            End::Gap(outer) => (Some(None), outer),
        };
        let outer = outer.iter().map(|link| Some((&link.code, link.line)));
        self.inner.iter().copied().map(Some).chain(gap).chain(outer)
    }

    fn path(&self) -> Path {
        self.steps().map(|step| Some(step?.0.id)).collect()
    }
}

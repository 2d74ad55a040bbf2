//! Cuts a stack where a function may have returned and been called again before the interrupt.
//!
//! One sample mostly cannot show that: the later call looks like the first. But where it happens,
//! some samples have their interrupt at a place that only a new call leads to. After one of
//! those, the function keeps its caller only if no other is known: none in a stack, and no
//! second sampled function whose code calls it.

use std::collections::BTreeMap;

use super::{Function, MOST_CHANGED_FRAMES};
use crate::space::Site;
use crate::walk::Walk;
use crate::{AddressSpace, Frame};

/// A function is doubted until so many of its samples have shown no new call.
const DOUBTED_SAMPLES: u32 = 2000;
const MAX_FUNCTIONS: usize = 1 << 16;

/// What a precise sample's walk keeps for [`Walk::cut_at_reentry`].
pub(crate) struct Sampled<'a, M> {
    /// Where the sampled instruction's frame is among the walk's.
    pub index: usize,
    pub leaf: Site<'a, M>,
    pub interrupt: Option<u64>,
}

#[derive(Default)]
struct History {
    /// 0 until it has a sample of its own.
    end: u64,
    caller: Option<Frame>,
    /// Stacks have shown different callers.
    is_shared: bool,
    /// How many sampled functions have a direct call of it.
    callers_in_code: u32,
    doubts_left: u32,
}

impl History {
    fn doubts_caller(&self, is_unsure: bool) -> bool {
        let is_reentered = self.doubts_left > 0;
        (self.is_shared && (is_unsure || is_reentered))
            || (is_reentered && self.callers_in_code > 1)
    }
}

/// The functions that precise samples were in, by module and first address.
#[derive(Default)]
pub(crate) struct Histories(BTreeMap<(u32, u64), History>);

impl Histories {
    fn note_sample(&mut self, module: u32, function: &Function, was_reentered: bool) {
        if self.0.len() >= MAX_FUNCTIONS {
            self.0.clear();
        }
        let history = self.0.entry((module, function.range.start)).or_default();
        let is_new = std::mem::replace(&mut history.end, function.range.end) == 0;
        history.doubts_left = match was_reentered {
            true => DOUBTED_SAMPLES,
            false => history.doubts_left.saturating_sub(1),
        };
        if is_new {
            for callee in function.callees() {
                self.0.entry((module, callee)).or_default().callers_in_code += 1;
            }
        }
    }

    /// The key of the function around a frame, or of the frame itself if none is known.
    fn key(&self, frame: Frame) -> (u32, u64) {
        let own = (frame.module, frame.address);
        match self.0.range((frame.module, 0)..=own).next_back() {
            Some((&key, history)) if frame.address < history.end => key,
            _ => own,
        }
    }

    fn note_call(&mut self, caller: Frame, callee: Frame) -> Option<&History> {
        let (from, to) = (self.key(caller), self.key(callee));
        let earlier = self.0.get(&to)?.caller.map(|earlier| self.key(earlier));
        let history = self.0.get_mut(&to).filter(|_| from != to)?;
        history.is_shared |= earlier.is_some_and(|earlier| earlier != from);
        history.caller = Some(caller);
        Some(history)
    }
}

impl<S: AddressSpace> Walk<'_, S> {
    /// Drops the callers of a precise sample that may be a later call's, and says whether it did.
    pub fn cut_at_reentry(&mut self) -> bool {
        let Some(Sampled {
            index,
            leaf,
            interrupt,
        }) = self.sampled.take()
        else {
            return false;
        };
        let Some(function) = self.unwinder.cache.function(leaf) else {
            return false;
        };
        let later = interrupt.map(|pc| pc.wrapping_sub(leaf.bias));
        let was_reentered = later.is_some_and(|later| function.needs_new_call(leaf.pc(), later));
        let returned_to = interrupt.and_then(|pc| self.locator.site(pc, false));
        let histories = &mut self.unwinder.histories;
        histories.note_sample(leaf.frame.module, &function, was_reentered);
        let calls = self.frames.windows(2).enumerate().skip(index);
        let mut kept = None;
        for (callee, pair) in calls.take(MOST_CHANGED_FRAMES) {
            let is_seen = returned_to.is_some_and(|site| site.frame == pair[1]);
            let is_unsure = self.is_unsure && callee == index && !is_seen;
            if let Some(history) = histories.note_call(pair[1], pair[0])
                && history.doubts_caller(is_unsure)
            {
                kept.get_or_insert(callee + 1);
            }
        }
        kept.map(|count| self.frames.truncate(count)).is_some()
    }
}

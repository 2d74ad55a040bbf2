//! What earlier precise samples have shown of each function and its callers.

use std::collections::BTreeMap;

use crate::Frame;
use crate::code::flow::Function;
use crate::space::Site;

/// A function is doubted until so many of its samples have shown no new call.
const DOUBTED_SAMPLES: u32 = 2000;

const MAX_FUNCTIONS: usize = 1 << 16;

/// What a precise sample's walk keeps for `Walk::cut_at_reentry`.
pub(crate) struct Sampled<'a, M> {
    /// Where the sampled instruction's frame is among the walk's.
    pub index: usize,
    pub leaf: Site<'a, M>,
    pub interrupt: Option<u64>,
}

#[derive(Default)]
pub(super) struct History {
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
    pub(super) fn doubts_caller(&self, is_unsure: bool) -> bool {
        let is_reentered = self.doubts_left > 0;
        (self.is_shared && (is_unsure || is_reentered))
            || (is_reentered && self.callers_in_code > 1)
    }
}

/// The functions that precise samples were in, by module and first address.
#[derive(Default)]
pub(crate) struct Histories(BTreeMap<(u32, u64), History>);

impl Histories {
    pub(super) fn note_sample(&mut self, module: u32, function: &Function, was_reentered: bool) {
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

    pub(super) fn note_call(&mut self, caller: Frame, callee: Frame) -> Option<&History> {
        let (from, to) = (self.key(caller), self.key(callee));
        let earlier = self.0.get(&to)?.caller.map(|earlier| self.key(earlier));
        let history = self.0.get_mut(&to).filter(|_| from != to)?;
        history.is_shared |= earlier.is_some_and(|earlier| earlier != from);
        history.caller = Some(caller);
        Some(history)
    }
}

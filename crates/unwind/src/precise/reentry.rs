//! Cuts a stack where a function may have returned and been called again before the interrupt.
//!
//! One sample mostly cannot show that: the later call looks like the first. But where it happens,
//! some samples have their interrupt at a place that only a new call leads to. After one of
//! those, the function keeps its caller only if no other is known: none in a stack, and no
//! second sampled function whose code calls it.

use super::MAX_CHANGED_FRAMES;
use super::history::Sampled;
use crate::AddressSpace;
use crate::walk::Walk;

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
        let Some(function) = self.state.cache.function(leaf) else {
            return false;
        };
        let later = interrupt.map(|pc| pc.wrapping_sub(leaf.bias));
        let was_reentered = later.is_some_and(|later| function.needs_new_call(leaf.pc(), later));
        let returned_to = interrupt.and_then(|pc| self.locator.site(pc, false));
        let histories = &mut self.state.histories;
        histories.note_sample(leaf.frame.module, &function, was_reentered);
        let calls = self.frames.windows(2).enumerate().skip(index);
        let mut kept = None;
        for (callee, pair) in calls.take(MAX_CHANGED_FRAMES) {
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

//! All but the sampled address is of the interrupt. That gives a sound stack, though a later one,
//! in which the sampled function's frame must be found, or else the call that it returned from.

use super::links::{Later, Returned};
use super::{MAX_CHANGED_FRAMES, Rewind};
use crate::calls::Evidence;
use crate::code::flow::Flow;
use crate::cursor::Cursor;
use crate::space::Site;
use crate::stack::Stack;
use crate::{AddressSpace, End};

impl<'a, S: AddressSpace> Rewind<'_, 'a, S> {
    pub(super) fn with_interrupts_registers(
        &mut self,
        pc: u64,
        cursor: &mut Cursor,
        stack: &Stack,
    ) -> Result<(), End> {
        let first = self.walk.locator.site(pc, true).ok_or(End::Overtaken)?;
        // Where there are no rules to step by, the return address still shows a fresh call.
        if self.walk.state.cache.function(first).is_none() && self.has_just_called(cursor, stack) {
            self.undo(cursor);
            return Ok(());
        }
        cursor.pc = pc;
        let (mut sites, mut cursors) = (vec![first], vec![cursor.clone()]);
        self.walk.site = Some(first);
        while sites.len() < MAX_CHANGED_FRAMES
            && let Some(last) = cursors.last().filter(|last| !self.is_owned(last.pc))
            && let Ok(caller) = self.walk.peek_caller(last, stack)
            && !caller.site.exact
        {
            self.walk.site = Some(caller.site);
            sites.push(caller.site);
            cursors.push(caller.cursor);
        }
        let depth = self.join(&sites, false)?;
        *cursor = cursors.swap_remove(depth);
        Ok(())
    }

    /// Gives how many of the chain's entries are used up.
    pub(super) fn with_chain(&mut self, chain: &[u64]) -> Result<usize, End> {
        let entries = chain.iter().take(MAX_CHANGED_FRAMES).enumerate();
        let sites: Vec<_> = entries
            .map_while(|(depth, &pc)| self.walk.locator.site(pc, depth == 0))
            .collect();
        let first = *sites.first().ok_or(End::Overtaken)?;
        // Neither a call nor a jump moves the frame pointer.
        if let Some(step) = self.step
            && (step.leads_to(chain[0].wrapping_sub(self.leaf.bias))
                || self.went_straight_to(first))
        {
            if step.flow == Flow::Straight {
                self.walk.site = Some(first);
            }
            return Ok(1);
        }
        let skips_a_caller = !self.walk.keeps_record(first);
        Ok(self.join(&sites, skips_a_caller)? + 1)
    }

    /// Finds the frame among `sites`, leaf first, that is the sampled function's own or its
    /// caller's. The walk goes on from that frame, whose depth it gives.
    fn join(&mut self, sites: &[Site<'a, S::Module>], skips_a_caller: bool) -> Result<usize, End> {
        let is_return = self.flow() == Some(Flow::Return);
        if is_return && let Some((caller, evidence)) = self.return_at_interrupt() {
            self.rest_on(evidence);
            self.walk.enter(caller);
            return Ok(0);
        }
        self.walk.is_unsure |= !self.went_straight_to(sites[0]) && self.is_recursive(sites);
        // An inner frame has made calls of its own, under which the sample may have been.
        let mut is_obscured = false;
        for (depth, &site) in sites.iter().enumerate() {
            self.walk.site = Some(site);
            if !is_return && let Later::SameFrame(evidence) = self.compare(self.leaf, site) {
                self.rest_on(evidence);
                self.walk.is_unsure |= is_obscured;
                return Ok(depth);
            }
            if !is_return
                && let Some(&inner) = sites[..depth].last()
                && let Some(evidence) = self.handed_over(site, inner, skips_a_caller && depth == 1)
            {
                self.rest_on(evidence);
                self.walk.enter(site);
                return Ok(depth);
            }
            match self.last_call(site, self.leaf, false) {
                Returned::To(caller, evidence) if !is_obscured => {
                    self.rest_on(evidence);
                    self.walk.is_unsure |= skips_a_caller && depth > 0;
                    self.walk.enter(caller);
                    // The frame has the shape of where it is now.
                    self.walk.site = Some(site);
                    return Ok(depth);
                }
                Returned::AskCaller => {}
                Returned::To(..) | Returned::Unknown => is_obscured = true,
            }
        }
        Err(End::Overtaken)
    }

    /// Whether the call at `caller` entered the sampled function, which left no frame on its way
    /// to `inner`: it jumped there, or the chain skips it.
    fn handed_over(
        &mut self,
        caller: Site<'a, S::Module>,
        inner: Site<'a, S::Module>,
        may_be_skipped: bool,
    ) -> Option<Evidence> {
        if self.compare(self.leaf, inner) != Later::Elsewhere {
            return None;
        }
        match self.link(caller, self.leaf) {
            Evidence::Proven => return Some(Evidence::Proven),
            Evidence::Refuted => return None,
            Evidence::Possible => {}
        }
        let went_anywhere = match self.flow() {
            Some(Flow::Call(None)) => may_be_skipped,
            flow => flow == Some(Flow::Jump(None)),
        };
        let led_there = (went_anywhere && self.is_entry(inner))
            || (may_be_skipped && self.calls(inner))
            || self.walk.state.cache.jumps_lead(self.leaf, inner) == Evidence::Proven;
        led_there.then_some(Evidence::Proven)
    }

    /// In a recursion, one of the function's frames looks like the next.
    pub(super) fn is_recursive(&mut self, sites: &[Site<'a, S::Module>]) -> bool {
        let Some(own) = self.walk.state.cache.function(self.leaf) else {
            return false;
        };
        let is_own = |site: &&Site<_>| {
            site.frame.module == self.leaf.frame.module && own.range.contains(&site.frame.address)
        };
        own.calls(&own.range).next().is_some() || sites.iter().filter(is_own).count() > 1
    }
}

//! The registers are from just after the sampled instruction, and the stack bytes from later.
//! Each frame's place is known, but a later call may have written over its return address.

use super::links::{Later, Returned};
use super::{MAX_CHANGED_FRAMES, Rewind};
use crate::cache::Rule;
use crate::calls::Evidence;
use crate::code::flow::Flow;
use crate::cursor::Cursor;
use crate::snapshot::RegistersOf;
use crate::space::Site;
use crate::stack::Stack;
use crate::{AddressSpace, End};

const MAX_SEARCHED_WORDS: u64 = 128;
const MAX_SEARCHED_CALLS: usize = 8;

impl<'a, S: AddressSpace> Rewind<'_, 'a, S> {
    /// Where the registers may be later still, they are taken to be these and checked all the more.
    pub(super) fn with_instructions_registers(
        &mut self,
        registers: RegistersOf,
        cursor: &mut Cursor,
        stack: &Stack,
    ) -> Result<(), End> {
        let is_sure = registers == RegistersOf::Instruction;
        let is_call = matches!(self.flow(), Some(Flow::Call(_)));
        if !is_sure && is_call && !self.has_just_called(cursor, stack) {
            return Err(End::Overtaken);
        }
        let interrupt =
            (self.interrupt.filter(|_| is_sure)).and_then(|pc| self.walk.locator.site(pc, true));
        self.walk.is_unsure |= !is_sure && self.is_recursive(&[]);
        let mut callee = self.leaf;
        let has_returned = self.flow() == Some(Flow::Return);
        self.walk.is_chain_late = true;
        if has_returned {
            callee = self.return_site(cursor, stack).ok_or(End::Overtaken)?;
            cursor.pc = callee.address().wrapping_add(1);
            self.walk.enter(callee);
        } else {
            self.undo(cursor);
        }
        for depth in usize::from(has_returned)..MAX_CHANGED_FRAMES {
            let later = interrupt.map_or(Later::Elsewhere, |later| self.compare(callee, later));
            let caller = match self.is_owned(cursor.pc) {
                true => Err(End::NoUnwindInfo),
                false => self.walk.peek_caller(cursor, stack),
            };
            let link = caller
                .as_ref()
                .ok()
                .map(|caller| self.link(caller.site, callee));
            if let (0, Ok(caller), Some(Evidence::Proven | Evidence::Possible)) =
                (depth, &caller, link)
            {
                self.walk.state.cache.note_caller(callee, caller.site);
            }
            if let (Later::SameFrame(evidence), Some(interrupt)) = (later, interrupt) {
                // The frame still stands, and so do all its callers.
                self.rest_on(evidence);
                let mut both = self.walk.site.into_iter().chain([interrupt]);
                self.walk.is_chain_late = !both.all(|site| self.walk.keeps_record(site));
                return Ok(());
            }
            let mut caller = match caller {
                Ok(caller) => caller,
                Err(End::Root) if self.is_root(callee) => return Ok(()),
                // Any data may have taken the return address's place, zero included.
                Err(End::Root | End::BadFrame) => return Err(End::Overtaken),
                Err(_) => {
                    self.walk.is_unsure |= depth == 0;
                    return Ok(());
                }
            };
            if link == Some(Evidence::Refuted) || later == Later::CalledAgain {
                // The slot holds a later call's address, most likely from the same caller.
                let Returned::To(site, evidence) = self.last_call(caller.site, callee, false)
                else {
                    return Err(End::Overtaken);
                };
                (caller.site, caller.cursor.pc) = (site, site.address().wrapping_add(1));
                self.rest_on(evidence);
            } else if depth == 0 && link != Some(Evidence::Proven) {
                self.walk.is_unsure |= !interrupt.is_some_and(|later| self.has_just_entered(later));
            }
            if caller.site.exact {
                // A signal's frame is the usual walk's to cross.
                return Ok(());
            }
            (*cursor, callee) = (caller.cursor, caller.site);
            self.walk.enter(callee);
        }
        Ok(())
    }

    fn is_root(&mut self, site: Site<'a, S::Module>) -> bool {
        matches!(self.walk.state.cache.rule(site), Rule::Root | Rule::Missing)
    }

    /// Whether the sampled function has gone on into that of `later`, and so has not returned.
    fn has_just_entered(&mut self, later: Site<'a, S::Module>) -> bool {
        self.went_straight_to(later)
            || self.calls(later)
            || self.walk.state.cache.jumps_lead(self.leaf, later) == Evidence::Proven
    }

    /// Where a sampled `ret` went. Its return address lies below the copy.
    fn return_site(&mut self, cursor: &Cursor, stack: &Stack) -> Option<Site<'a, S::Module>> {
        let by_interrupt = self.return_at_interrupt().or_else(|| {
            let place = self.walk.locator.site(self.interrupt?, true)?;
            match self.last_call(place, self.leaf, true) {
                Returned::To(site, evidence) => Some((site, evidence)),
                Returned::AskCaller | Returned::Unknown => None,
            }
        });
        if let Some((site, evidence)) = by_interrupt
            && self.fits(site, cursor, stack) != Evidence::Refuted
        {
            self.rest_on(evidence);
            return Some(site);
        }
        // One of the function's known callers must fit the stack.
        let noted = self.walk.state.cache.noted_callers(self.leaf);
        let mut callers: Vec<_> = (noted.into_iter())
            .filter_map(|(pc, frame)| {
                self.walk
                    .locator
                    .site(pc, false)
                    .filter(|site| site.frame == frame)
            })
            .collect();
        callers.extend(
            self.callers_named_on(stack, cursor.sp)
                .into_iter()
                .flatten(),
        );
        callers.retain(|site| !self.is_owned(site.address()));
        let with_fit = |site| (site, self.fits(site, cursor, stack));
        let mut fitting: Vec<_> = callers.into_iter().map(with_fit).collect();
        let has_proof = fitting.iter().any(|&(_, fit)| fit == Evidence::Proven);
        fitting
            .retain(|&(_, fit)| fit == Evidence::Proven || !has_proof && fit == Evidence::Possible);
        let (site, _) = *fitting.first()?;
        self.walk.is_unsure = true;
        let mut is_alike = |&(other, _): &_| self.compare(site, other) != Later::Elsewhere;
        fitting[1..].iter().all(&mut is_alike).then_some(site)
    }

    /// The calls of the sampled function in the first function that has any, among those whose own
    /// calls have return addresses near the top of the stack.
    fn callers_named_on(&mut self, stack: &Stack, sp: u64) -> Option<Vec<Site<'a, S::Module>>> {
        let (leaf, cache) = (self.leaf, &mut self.walk.state.cache);
        let own = cache.function(leaf)?;
        let words = (0..MAX_SEARCHED_WORDS).map(|index| stack.read(sp.wrapping_add(8 * index)));
        words.map_while(Result::ok).find_map(|word| {
            let site = self.walk.locator.site(word, false);
            let site = site.filter(|site| site.frame.module == leaf.frame.module)?;
            let Flow::Call(Some(target)) = cache.function(site)?.transfer_before(site.pc())?.flow
            else {
                return None;
            };
            let caller = cache.function(site.at(target))?;
            let calls = caller.calls(&own.range).take(MAX_SEARCHED_CALLS);
            let sites: Vec<_> = calls.map(|call| site.returning_to(call.next)).collect();
            (!sites.is_empty()).then_some(sites)
        })
    }

    /// Whether a frame that is at `site`, with these registers, has a caller of its function.
    fn fits(&mut self, site: Site<'a, S::Module>, cursor: &Cursor, stack: &Stack) -> Evidence {
        let mut cursor = cursor.clone();
        cursor.pc = site.address().wrapping_add(1);
        if self.is_owned(cursor.pc) {
            return Evidence::Possible;
        }
        let own = self.walk.site.replace(site);
        let caller = self.walk.peek_caller(&cursor, stack);
        self.walk.site = own;
        match caller {
            Ok(caller) => self.link(caller.site, site),
            Err(End::Root) if self.is_root(site) => Evidence::Possible,
            Err(End::CopyExhausted) => Evidence::Possible,
            Err(_) => Evidence::Refuted,
        }
    }
}

//! What the code shows of how a precise sample's frames came and went.

use std::ops::Range;

use super::Rewind;
use crate::calls::Evidence;
use crate::code::flow::{Flow, MAX_INSTRUCTION_BYTES, Step};
use crate::space::Site;
use crate::{AddressSpace, code};

/// Code without unwind tables has no known bounds. This near, it is taken for one function.
const NEAR: u64 = 512;

/// How a later place stands to the frame that an earlier one was in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Later {
    SameFrame(Evidence),
    /// In the same function, but only a new call of it leads there.
    CalledAgain,
    Elsewhere,
}

/// What is known of a call that has returned.
pub(super) enum Returned<'a, M> {
    To(Site<'a, M>, Evidence),
    /// The function that was asked may have made no call yet, so its own caller may know.
    AskCaller,
    Unknown,
}

impl<'a, S: AddressSpace> Rewind<'_, 'a, S> {
    /// The instruction at the sampled address.
    pub(super) fn sampled_step(&mut self) -> Option<Step> {
        let pc = self.leaf.address();
        match self.walk.locator.space.owner(pc) {
            Some(owner) => {
                let code = owner.read_code(pc, MAX_INSTRUCTION_BYTES as u64)?;
                Step::decode(&code, self.leaf.pc())
            }
            None => self.walk.state.cache.step(self.leaf),
        }
    }

    /// Whether the call that returns to `caller` can have led to the function of `callee`.
    pub(super) fn link(
        &mut self,
        caller: Site<'a, S::Module>,
        callee: Site<'a, S::Module>,
    ) -> Evidence {
        if caller.exact {
            // A signal interrupted it.
            return Evidence::Possible;
        }
        if let Some(owner) = self.walk.locator.space.owner(caller.address()) {
            let before = owner.read_code(caller.address().wrapping_sub(7), 8);
            return match before.is_none_or(|before| code::ends_with_call(&before)) {
                true => Evidence::Possible,
                false => Evidence::Refuted,
            };
        }
        self.walk.state.cache.link(caller, callee)
    }

    pub(super) fn compare(
        &mut self,
        earlier: Site<'a, S::Module>,
        later: Site<'a, S::Module>,
    ) -> Later {
        if earlier.frame.module != later.frame.module {
            return Later::Elsewhere;
        }
        let (from, to) = (earlier.pc(), later.frame.address);
        let within = |range: Range<u64>, address, evidence| match range.contains(&address) {
            true => Later::SameFrame(evidence),
            false => Later::Elsewhere,
        };
        if let Some(owner) = self.walk.locator.space.owner(earlier.address()) {
            let extent = owner.function(earlier.address());
            return within(
                extent.unwrap_or_default(),
                later.address(),
                Evidence::Proven,
            );
        }
        match self.walk.state.cache.function(earlier) {
            Some(function) if !function.range.contains(&to) => Later::Elsewhere,
            Some(function) if function.reaches(from, to) => Later::SameFrame(Evidence::Proven),
            Some(_) => Later::CalledAgain,
            None => within(
                from.saturating_sub(NEAR)..from.saturating_add(NEAR),
                to,
                Evidence::Possible,
            ),
        }
    }

    /// The call of `callee` that the function of `place` made last before it came there. An
    /// indirect one will do only if `is_direct_caller` is known by other means.
    pub(super) fn last_call(
        &mut self,
        place: Site<'a, S::Module>,
        callee: Site<'a, S::Module>,
        is_direct_caller: bool,
    ) -> Returned<'a, S::Module> {
        let Some(function) = self.walk.state.cache.function(place) else {
            return Returned::Unknown;
        };
        let past = function.past(place.frame.address);
        let sites = past.calls.iter().map(|call| place.returning_to(call.next));
        let links: Vec<_> = sites.map(|site| (site, self.link(site, callee))).collect();
        let with = |wanted| links.iter().find(|&&(_, link)| link == wanted);
        match (with(Evidence::Proven), with(Evidence::Possible)) {
            (Some(&(site, _)), _) if links.len() == 1 => Returned::To(site, Evidence::Proven),
            (Some(&(site, _)), _) => Returned::To(site, Evidence::Possible),
            (None, Some(&(site, _))) if is_direct_caller => Returned::To(site, Evidence::Possible),
            _ if past.may_be_fresh => Returned::AskCaller,
            _ => Returned::Unknown,
        }
    }

    /// Whether a function starts at `site`, and has yet to run.
    pub(super) fn is_entry(&mut self, site: Site<'a, S::Module>) -> bool {
        let function = self.walk.state.cache.function(site);
        site.exact && function.is_some_and(|function| function.range.start == site.frame.address)
    }

    /// Whether the sampled instruction is an indirect call or jump, and `site` a likely target.
    pub(super) fn went_straight_to(&mut self, site: Site<'a, S::Module>) -> bool {
        matches!(self.flow(), Some(Flow::Call(None) | Flow::Jump(None))) && self.is_entry(site)
    }

    /// Whether the sampled function has a direct call of the one around `site`.
    pub(super) fn calls(&mut self, site: Site<'a, S::Module>) -> bool {
        let cache = &mut self.walk.state.cache;
        let both = cache.function(self.leaf).zip(cache.function(site));
        self.leaf.frame.module == site.frame.module
            && both.is_some_and(|(own, other)| own.calls(&other.range).next().is_some())
    }

    /// For a sampled `ret`, if the interrupt came just after a call that it may have ended.
    pub(super) fn return_at_interrupt(&mut self) -> Option<(Site<'a, S::Module>, Evidence)> {
        let site = self.walk.locator.site(self.interrupt?, false)?;
        let is_known = self.walk.state.cache.function(site).is_some();
        match self.link(site, self.leaf) {
            Evidence::Refuted => None,
            Evidence::Possible if !is_known => Some((site, Evidence::Possible)),
            _ => Some((site, Evidence::Proven)),
        }
    }
}

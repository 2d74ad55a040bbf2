//! The caller of a leaf that has no frame record, which the kernel's chain skips.
//!
//! The chain goes on with the return address of that caller, so the call before it names it.

use crate::space::Site;
use crate::walk::Walk;
use crate::{AddressSpace, Arch, Frame};

pub(crate) enum Skipped<'a, M> {
    /// The only call of the leaf in the function that was called.
    Call(Site<'a, M>),
    /// The start of that function, which reached the leaf in some other way.
    Function(Site<'a, M>),
    Unknown,
}

impl<'a, S: AddressSpace> Walk<'a, S> {
    /// Appends what lies between the leaf and `next`, the chain's first caller.
    pub fn enter_skipped(&mut self, next: Site<'a, S::Module>) {
        match self.skipped(next) {
            Skipped::Call(site) | Skipped::Function(site) => self.enter(site),
            Skipped::Unknown => self.frames.push(Frame::UNKNOWN_CALLER),
        }
    }

    pub fn skipped(&mut self, next: Site<'a, S::Module>) -> Skipped<'a, S::Module> {
        match self.state.arch {
            Arch::X86_64 => self.find_skipped(next).unwrap_or(Skipped::Unknown),
            Arch::Aarch64 => Skipped::Unknown,
        }
    }

    pub fn find_skipped(&mut self, next: Site<'a, S::Module>) -> Option<Skipped<'a, S::Module>> {
        let leaf = self.site?;
        let cache = &mut self.state.cache;
        let entry = next.at(cache.function(next)?.called_before(next.pc())?);
        let called = cache
            .function(entry)
            .filter(|called| called.range.start == entry.pc())?;
        let own = cache
            .function(leaf)
            .filter(|_| leaf.frame.module == next.frame.module);
        if own.as_ref().is_some_and(|own| own.range == called.range) {
            return None;
        }
        let calls: Vec<_> = (own.iter().flat_map(|own| called.calls(&own.range)))
            .map(|call| next.returning_to(call.next))
            .collect();
        match calls[..] {
            [call] if self.keeps_record(call) => Some(Skipped::Call(call)),
            // After a tail call, the record would be another function's.
            _ => (!called.may_hand_over()).then_some(Skipped::Function(entry)),
        }
    }
}

//! Checks a caller against the call that it made.

use crate::Module;
use crate::cache::Cache;
use crate::code::flow::Flow;
use crate::space::Site;

/// A chain of tail calls is followed through this many functions.
pub(crate) const MAX_TAIL_CALLS: usize = 16;

/// What the code shows of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Proven,
    Possible,
    Refuted,
}

impl Cache {
    /// Whether the call that returns to `caller` can have led to the function of `callee`.
    pub fn link<M: Module>(&mut self, caller: Site<M>, callee: Site<M>) -> Evidence {
        match self.direct_call(caller) {
            Some(target) => self.jumps_lead(caller.at(target), callee),
            None if self.is_return_site(caller) => Evidence::Possible,
            None => Evidence::Refuted,
        }
    }

    /// The target of the call that returns to `caller`, if the instruction holds it.
    pub fn direct_call(&mut self, caller: Site<impl Module>) -> Option<u64> {
        match self.function(caller)?.transfer_before(caller.pc())?.flow {
            Flow::Call(target) => target,
            _ => None,
        }
    }

    /// Whether `to` is in the function of `from`, or in one that this hands over to.
    pub fn jumps_lead<M: Module>(&mut self, from: Site<M>, to: Site<M>) -> Evidence {
        let (mut entries, mut evidence) = (vec![from.frame.address], Evidence::Refuted);
        for index in 0..MAX_TAIL_CALLS {
            let Some(&entry) = entries.get(index) else {
                return evidence;
            };
            let Some(function) = self.function(from.at(entry)) else {
                return Evidence::Possible;
            };
            let stub = function.stub_at(entry);
            let code = stub.as_ref().unwrap_or(&function.range);
            if from.frame.module == to.frame.module && code.contains(&to.frame.address) {
                return Evidence::Proven;
            }
            if stub.is_some() {
                evidence = Evidence::Possible;
                continue;
            }
            if function.jumps_indirectly() {
                evidence = Evidence::Possible;
            }
            for exit in function.exits() {
                let is_new = |entries: &[u64]| !entries.contains(&exit);
                if entries.len() <= MAX_TAIL_CALLS && is_new(&entries) {
                    entries.push(exit);
                }
            }
        }
        Evidence::Possible
    }
}

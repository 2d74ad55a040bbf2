//! The user-mode frames of a sample that has no registers: at most, the kernel's chain.

use pitot_result::StackEnd;
use pitot_unwind::{AddressSpace, End, Frame, Unwinder};

use crate::feed::Span;
use crate::module::Module;
use crate::record::Sample;

pub(crate) struct RecordedChain<'a> {
    /// The user-mode part, starting with the pc.
    pub addresses: &'a [u64],
    pub was_full: bool,
}

impl RecordedChain<'_> {
    /// `frames` ends with the sample's leaf and its callers in the kernel.
    pub fn walk(
        &self,
        sample: &Sample<Span>,
        unwinder: &mut Unwinder,
        space: &impl AddressSpace<Module = Module>,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        if !sample.wants_callers {
            return StackEnd::NotRequested;
        }
        if self.addresses.is_empty() {
            return match (self.was_full, sample.in_user_mode) {
                (true, _) => StackEnd::ChainLimit,
                (false, true) => StackEnd::StackUnreadable,
                // A kernel thread, or a task that has given up its memory, has no more frames.
                (false, false) => StackEnd::Root,
            };
        }
        // A precise event's address is the one to charge; the chain starts just after it.
        let sampled = frames.pop_if(|_| sample.in_user_mode);
        let first = frames.len();
        let walked = (!sample.is_32_bit)
            .then(|| unwinder.walk_chain(self.addresses, self.was_full, space, frames));
        let end = match walked {
            Some(End::Root) => StackEnd::Root,
            Some(End::RootByGuess) => StackEnd::RootByGuess,
            _ => {
                frames.truncate(first);
                self.unproven(space, frames)
            }
        };
        if let (Some(sampled), Some(leaf)) = (sampled, frames.get_mut(first)) {
            *leaf = sampled;
        }
        end
    }

    /// The chain is all there will ever be, so it is kept as far as it stays in mapped code.
    fn unproven(
        &self,
        space: &impl AddressSpace<Module = Module>,
        frames: &mut Vec<Frame>,
    ) -> StackEnd {
        for (depth, &address) in self.addresses.iter().enumerate() {
            let address = address.wrapping_sub((depth > 0).into());
            frames.push(match space.region(address) {
                Some(region) => Frame {
                    module: region.module.id,
                    address: address.wrapping_sub(region.bias),
                },
                None if depth == 0 => Frame {
                    module: Frame::UNMAPPED,
                    address,
                },
                None => return StackEnd::NoFramePointer,
            });
        }
        match self.was_full {
            true => StackEnd::ChainLimit,
            false => StackEnd::NoFramePointer,
        }
    }
}

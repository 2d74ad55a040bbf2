//! The user-mode frames of a sample that has no registers: at most, the kernel's chain.

use pitot_process::Module;
use pitot_result::StackEnd;
use pitot_unwind::{AddressSpace, End, Frame, Precise, Unwinder};

use crate::decode::record::Sample;
use crate::read::span::Span;

pub(crate) struct RecordedChain<'a> {
    /// The user-mode part, starting with the pc.
    pub addresses: &'a [u64],
    pub was_full: bool,
    /// Only for a sample in user mode.
    pub precise: Option<Precise>,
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
        let sampled = frames.pop_if(|_| sample.in_user_mode);
        let first = frames.len();
        let (chain, was_full) = (self.addresses, self.was_full);
        let walked = match self.precise {
            _ if sample.is_32_bit => None,
            Some(precise) if precise.is_exact || chain[0] != sample.ip => {
                let sampled = (sample.ip, precise);
                Some(unwinder.walk_precise_chain(sampled, chain, was_full, space, frames))
            }
            _ => Some(unwinder.walk_chain(chain, was_full, space, frames)),
        };
        // Without the code, nothing shows what happened before the interrupt.
        let has_code = |address| {
            space
                .region(address)
                .is_some_and(|region| region.module.binary.is_some())
        };
        let end = match walked {
            Some(End::Root) => StackEnd::Root,
            // The kernel withholds the registers while it enters or leaves a system call. Unlike
            // the other samples' stacks, this one would lack a caller.
            Some(End::RootByGuess) if sample.register_mask != 0 => {
                frames.truncate(first + 1);
                StackEnd::StackUnreadable
            }
            Some(End::RootByGuess) => StackEnd::RootByGuess,
            Some(End::RootByTiming) => StackEnd::RootByTiming,
            Some(End::Overtaken) if has_code(sample.ip) => StackEnd::Overtaken,
            Some(End::ChainLimit) => StackEnd::ChainLimit,
            // Past a function without a frame pointer, the chain would skip its caller.
            Some(end) if end != End::Overtaken => StackEnd::NoFramePointer,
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

    /// Nothing can check this chain, so it is kept as far as it stays in mapped code.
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

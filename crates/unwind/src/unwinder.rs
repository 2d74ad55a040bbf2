//! The entry points.

use std::ops::Range;

use crate::Registers;
use crate::cursor::Cursor;
use crate::snapshot::Snapshot;
use crate::space::Locator;
use crate::stack::Stack;
use crate::state::{Method, State};
use crate::walk::Walk;
use crate::{AddressSpace, Arch, Cut, End, Frame, Precise};

/// Walks stacks. It owns a bounded cache of rules, so keep one for each worker thread.
pub struct Unwinder {
    state: State,
    cut: Option<Cut>,
    walked: Range<u64>,
}

impl Unwinder {
    pub fn new(arch: Arch, method: Method) -> Unwinder {
        Unwinder {
            state: State::new(arch, method),
            cut: None,
            walked: 0..0,
        }
    }

    /// For a blocked thread: sets the frame pointer, if a walk will need it. Says whether it is a guess.
    pub fn recover_frame_pointer<S: AddressSpace>(
        &mut self,
        registers: &mut Registers,
        stack: &[u8],
        space: &S,
    ) -> bool {
        self.state.recover_frame_pointer(registers, stack, space)
    }

    /// Appends the sample's frames, leaf first. There is always a leaf.
    pub fn walk<S: AddressSpace>(
        &mut self,
        snapshot: &Snapshot,
        space: &S,
        frames: &mut Vec<Frame>,
    ) -> End {
        self.cut = None;
        let registers = snapshot.registers;
        let mut cursor = Cursor::new(self.state.arch, registers);
        let mut stack = Stack::new(registers.sp, snapshot.stack, snapshot.copy_was_full);
        let mut walk = Walk::start(&mut self.state, Locator::new(space), frames, registers.pc);
        let mut end = walk.through_sample(snapshot, &mut cursor, &mut stack);
        // A walk that ends outside the copy may have come onto another stack.
        let is_in_copy = cursor.sp.wrapping_sub(registers.sp) <= snapshot.stack.len() as u64;
        self.walked = registers.sp..if is_in_copy { cursor.sp } else { registers.sp };
        if matches!(end, End::CopyExhausted | End::StackUnreadable) && !walk.is_in_runtime {
            self.cut = Cut::at(&walk, &cursor, &stack);
            end = walk.past_copy(snapshot, &cursor, &stack, end);
        }
        walk.finish(end)
    }

    /// The addresses of the frames that the last [`Unwinder::walk`] went through.
    pub fn take_walked(&mut self) -> Range<u64> {
        std::mem::take(&mut self.walked)
    }

    /// Where the last [`Unwinder::walk`] came to the end of its copy, in native code.
    pub fn take_cut(&mut self) -> Option<Cut> {
        self.cut.take()
    }

    /// Appends the frames of a sample that has only the kernel's chain, whatever the method.
    /// An empty chain has no leaf, and appends nothing.
    ///
    /// The chain omits the caller of a leaf that has no frame record. That frame is found from
    /// the code or else is an unmapped one, and the stack is a guess.
    pub fn walk_chain<S: AddressSpace>(
        &mut self,
        chain: &[u64],
        chain_was_full: bool,
        space: &S,
        frames: &mut Vec<Frame>,
    ) -> End {
        let Some((&pc, callers)) = chain.split_first() else {
            return End::NoUnwindInfo;
        };
        let mut walk = Walk::start(&mut self.state, Locator::new(space), frames, pc);
        let end = walk.through_chain(callers, chain_was_full);
        walk.finish_chain(end)
    }

    /// Like [`Unwinder::walk_chain`], for a precise sample at `pc`.
    pub fn walk_precise_chain<S: AddressSpace>(
        &mut self,
        (pc, precise): (u64, Precise),
        chain: &[u64],
        chain_was_full: bool,
        space: &S,
        frames: &mut Vec<Frame>,
    ) -> End {
        let mut walk = Walk::start(&mut self.state, Locator::new(space), frames, pc);
        let end = match walk.rewind_chain(chain, precise.is_exact) {
            Ok(callers) => walk.through_chain(callers, chain_was_full),
            Err(end) => end,
        };
        walk.finish_chain(end)
    }
}

//! The entry points.

use crate::cache::Cache;
use crate::cursor::Cursor;
use crate::precise::Histories;
use crate::rule::GeneralRule;
use crate::space::Locator;
use crate::stack::Stack;
use crate::walk::Walk;
use crate::{AddressSpace, Arch, Cut, End, Frame, Precise, Registers};

/// What the kernel recorded of a thread's user mode in one sample.
pub struct Snapshot<'a> {
    pub registers: &'a Registers,
    /// The valid bytes from the stack pointer up.
    pub stack: &'a [u8],
    /// The kernel gave all the bytes that were asked for.
    pub copy_was_full: bool,
    /// The kernel's frame-pointer chain, starting with the pc; empty if it was not sampled.
    pub chain: &'a [u64],
    /// The chain reached `perf_event_max_stack`.
    pub chain_was_full: bool,
    /// `None` if all of this is from one moment.
    pub precise: Option<Precise>,
}

/// How far a walk trusts frame pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Where nothing better is known, and the stack then says so.
    Auto,
    /// Fully. A small stack copy still finds the callers of frameless leaves.
    FramePointers,
    /// Never.
    Dwarf,
}

/// Walks stacks. It owns a bounded cache of rules, so keep one for each worker thread.
pub struct Unwinder {
    pub(crate) arch: Arch,
    pub(crate) method: Method,
    pub(crate) cache: Cache,
    pub(crate) frame_record: GeneralRule,
    pub(crate) histories: Histories,
    cut: Option<Cut>,
}

impl Unwinder {
    pub fn new(arch: Arch, method: Method) -> Unwinder {
        Unwinder {
            arch,
            method,
            cache: Cache::new(arch),
            frame_record: GeneralRule::frame_record(arch),
            histories: Histories::default(),
            cut: None,
        }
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
        let mut cursor = Cursor::new(self.arch, registers);
        let mut stack = Stack::new(registers.sp, snapshot.stack, snapshot.copy_was_full);
        let mut walk = Walk::start(self, Locator::new(space), frames, registers.pc);
        let mut end = walk.through_sample(snapshot, &mut cursor, &mut stack);
        if matches!(end, End::CopyExhausted | End::StackUnreadable) && !walk.is_in_runtime {
            walk.unwinder.cut = Cut::at(&walk, &cursor, &stack);
            end = walk.past_copy(snapshot, &cursor, &stack, end);
        }
        walk.finish(end)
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
        let mut walk = Walk::start(self, Locator::new(space), frames, pc);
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
        let mut walk = Walk::start(self, Locator::new(space), frames, pc);
        let end = match walk.rewind_chain(chain, precise.is_exact) {
            Ok(callers) => walk.through_chain(callers, chain_was_full),
            Err(end) => end,
        };
        walk.finish_chain(end)
    }
}

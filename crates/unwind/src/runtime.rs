//! What a language's runtime tells the unwinder.

use std::ops::Range;

use crate::calls::Evidence;
use crate::cursor::{Cursor, Position};
use crate::frame::{End, Frame};
use crate::stack::Stack;

/// A runtime's knowledge of its code, at the time of one sample. `M` is the space's module.
///
/// Code that it [owns](Walker::owns) has frames that only it understands, as HotSpot's has. Other
/// generated code is unwound as native code is, and the methods from [`Walker::module`] on help.
pub trait Walker<M> {
    fn owns(&self, _pc: u64) -> bool {
        false
    }

    /// Whether it must be shown a frame to tell that it is its own. It is then asked to walk every
    /// frame that has no owner and no plain rule.
    fn looks_at_generated_code(&self) -> bool {
        false
    }

    /// Replaces the last of `frames`, which is in code that it owns, with one or more.
    fn walk(&self, _start: &Start, _frames: &mut Vec<Frame>) -> Result<Exit, End> {
        Ok(Exit::Native)
    }

    /// The leaf at an owned pc that came without its registers. `walked` is what the registers
    /// of a moment later gave.
    fn leaf(&self, _pc: u64, walked: Option<Frame>) -> Option<Frame> {
        walked
    }

    /// Up to `len` bytes of owned code. A precise sample needs them.
    fn read_code(&self, _pc: u64, _len: u64) -> Option<Vec<u8>> {
        None
    }

    /// The addresses of the function around an owned pc, for the same purpose.
    fn function(&self, _pc: u64) -> Option<Range<u64>> {
        None
    }

    /// The generated code around an address, whose instructions show its frame.
    fn module(&self, _address: u64) -> Option<&M> {
        None
    }

    /// If the runtime loaded this file, which is not ELF, its code counts as generated. This is the
    /// frame for what gets no name.
    fn loaded(&self, _module: &M) -> Option<Frame> {
        None
    }

    /// Whether code without unwind tables is known to have a frame record whenever it calls.
    fn callers_keep_frame_pointers(&self) -> bool {
        false
    }

    /// Whether a leaf without unwind tables is known to have its frame record at this address.
    fn leaf_has_frame_record(&self, _leaf: Frame) -> bool {
        false
    }

    /// What an interpreter's frame stands for. It is asked of code without unwind tables that has
    /// a frame record. `slot` gives the word so many bytes below that record.
    fn interpreted(&self, _frame: Frame, _slot: &dyn Fn(u64) -> Option<u64>) -> Option<Frame> {
        None
    }

    /// Whether the pc is in an interpreter's native function, whose frames it must be shown.
    fn interprets(&self, _pc: u64) -> bool {
        false
    }

    /// Is shown each such frame, innermost first.
    fn inspect(&self, _frame: &NativeFrame) {}

    /// After the walk, puts what those frames were running in their places. The sample's frames
    /// start at `first`. Those beyond the last that it was shown stay as they are.
    fn finish(&self, _frames: &mut Vec<Frame>, _first: usize) {}

    /// The frame of generated code that still has no name after the walk.
    fn name(&self, _address: u64) -> Option<Frame> {
        None
    }
}

/// The innermost of a run of frames that a runtime owns.
pub struct Start<'a> {
    pub cursor: &'a Cursor,
    pub stack: &'a Stack<'a>,
    /// Execution stopped at the pc, rather than in a call that returns there.
    pub is_exact: bool,
    /// Whether an address is in code that has unwind tables.
    pub is_native: &'a dyn Fn(u64) -> bool,
    /// The return addresses in the kernel's chain, from the record at the frame pointer on. There
    /// are none if the chain broke before it.
    pub chain: &'a dyn Fn() -> &'a [u64],
    /// Whether a call of the function at an address can have led to the frame before this one.
    pub leads_to_callee: &'a dyn Fn(u64) -> Evidence,
}

/// A frame of an interpreter's native function.
pub struct NativeFrame<'a> {
    pub cursor: &'a Cursor,
    pub stack: &'a Stack<'a>,
    /// Execution stopped at the pc, rather than in a call that returns there.
    pub is_exact: bool,
    /// Its caller's stack pointer.
    pub end: u64,
    /// Its place among the frames.
    pub index: usize,
}

/// How the walk goes on after a runtime's frames.
pub enum Exit {
    To(Position),
    /// The same, by a way that nothing proves.
    Guess(Position),
    /// Their callers are on another stack, and are those of [`Start::chain`].
    Chain,
    /// They were all in one native frame, such as an interpreter's, which is left as usual.
    Native,
}

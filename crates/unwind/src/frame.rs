//! What a walk gives: frames, and the reason that there are no more.

/// One function on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The [`Module::id`](crate::Module::id) of the code, or [`Frame::UNMAPPED`].
    pub module: u32,
    /// The module address to look up. It is exact for the leaf, for a signal trampoline and for
    /// a frame that a signal interrupted, and one before the return address for a caller.
    pub address: u64,
}

impl Frame {
    /// The module of a leaf outside every region. Its address is the run-time address.
    pub const UNMAPPED: u32 = u32::MAX;

    /// Stands for one or more callers of which nothing is known.
    pub const UNKNOWN_CALLER: Frame = Frame {
        module: Frame::UNMAPPED,
        address: 0,
    };
}

/// Why a walk stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// The stack is complete.
    Root,
    /// The walk reached a root through an unproven frame pointer, so frames may be missing.
    RootByGuess,
    /// The walk reached a root, but a precise sample's interrupt came too late to prove its caller.
    RootByTiming,
    /// The outer callers are those that a runtime saw in the live process, at other moments.
    RootByInference,
    /// The next frame lies past a copy that was as large as requested.
    CopyExhausted,
    /// The next frame lies in memory that the kernel did not copy, such as another stack.
    StackUnreadable,
    /// Nothing tells how to leave the last frame.
    NoUnwindInfo,
    /// The last frame's rule led outside mapped code, or did not move up the stack.
    BadFrame,
    /// The kernel's chain reached `perf_event_max_stack`.
    ChainLimit,
    /// The kernel's chain reached a function that keeps no frame pointer.
    NoFramePointer,
    /// By a precise sample's interrupt, the next frame had gone.
    Overtaken,
}

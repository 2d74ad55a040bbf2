//! Turns a sample's registers and stack bytes into frames.
//!
//! The crate makes no system calls: a process's code and unwind tables come in through
//! [`AddressSpace`] and [`Module`], and the architecture is chosen at run time.
//!
//! For each frame, [`Unwinder::walk`] tries in order:
//!
//! 1. the module's call frame information (CFI), from `.eh_frame`, `.debug_frame` or Go's table;
//! 2. a rule derived from the machine code, where CFI is missing or evidently wrong;
//! 3. a plausible frame pointer, which makes the stack a guess.
//!
//! A language's runtime adds what it knows of its own code through a [`Walker`].
//!
//! A [`Precise`] sample is first taken back to the moment of its instruction.
//!
//! Where the stack copy ends, the walk goes on in the kernel's frame-pointer chain for as long
//! as every function keeps a frame pointer. Every walk says why it stopped, with an [`End`].
//! One that lacked only more of the stack leaves a [`Cut`], from which an [`OuterWalker`] goes on.

mod arch;
mod blocked;
mod cache;
mod calls;
mod cfi;
mod chain;
mod code;
mod cursor;
mod cut;
mod expression;
mod fast_path;
mod frame;
mod lost_link;
mod outer;
mod precise;
mod registers;
mod rule;
mod runtime;
mod skipped;
mod snapshot;
mod sole_caller;
mod space;
mod stack;
mod state;
mod tables;
mod unwinder;
mod walk;

pub use arch::Arch;
pub use calls::Evidence;
pub use code::{CodeRules, dwarf_number, is_return_site};
pub use cursor::{Cursor, Position};
pub use cut::{Cut, Place};
pub use frame::{End, Frame};
pub use outer::{Outer, OuterWalker, Word};
pub use registers::Registers;
pub use runtime::{Exit, NativeFrame, Start, Walker};
pub use snapshot::{Precise, RegistersOf, Snapshot};
pub use space::{AddressSpace, GoFrame, Module, Region, Segment};
pub use stack::{Beyond, Stack};
pub use state::Method;
pub use tables::{Section, SectionBytes, Tables};
pub use unwinder::Unwinder;

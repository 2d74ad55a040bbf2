//! What the kernel recorded of a thread's user mode in one sample.

use crate::Registers;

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

/// How a precise sample was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precise {
    /// The pc is the sampled instruction's own, and not the next one's.
    pub is_exact: bool,
    pub registers: RegistersOf,
}

/// The moment of a precise sample's registers, other than its pc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegistersOf {
    /// Just after the sampled instruction.
    Instruction,
    /// The later interrupt.
    Interrupt,
    Either,
}

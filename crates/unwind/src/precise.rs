//! Samples whose address the hardware noted before it interrupted.

/// The moment of a precise sample's registers, other than its pc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegistersOf {
    /// Just after the sampled instruction.
    Instruction,
    /// The later interrupt.
    Interrupt,
    Either,
}

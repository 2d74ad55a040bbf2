//! What an instruction does, in terms that are the same for each architecture.

mod aarch64;
mod x86_64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

#[derive(Debug, Clone, Copy)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    pub flow: Flow,
    pub(crate) work: Work,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump(u64),
    /// A conditional jump.
    Branch(u64),
    IndirectJump,
    Call(Callee),
    /// A return, a jump through the GOT, or bytes that are no instruction.
    Leave,
    Trap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    At(u64),
    /// Whatever the pointer at this address is.
    Through(u64),
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Bits(u16),
    /// SVE's, which is the CPU's choice.
    Scalable,
}

/// What an instruction does for the program's data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// Control, spills, constants, and the integer arithmetic that may be an address's.
    Other,
    Padding,
    /// From one register to another.
    Copy,
    /// One element's load or store, or an integer's multiplication or division.
    Scalar,
    ScalarFloat,
    Packed(Width),
    /// A whole vector's load or store.
    Transfer(Width),
    /// Bitwise logic and shuffles, which scalar code uses too, as for `fabs`.
    Either(Width),
}

/// What an instruction does with the general registers, and its part in working out where an
/// indirect jump goes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Effect {
    /// These have a bit for each register. The last are those of a load's address.
    pub writes: u32,
    pub reads: u32,
    pub loads_by: u32,
    pub step: Option<Step>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Step {
    Set(Register, Expression),
    JumpTo(Expression),
    /// With a constant. Without a register, it is memory that is compared.
    Compare(Option<Register>, u64),
    /// A conditional jump that parts the unsigned values up to the constant from the rest.
    Guard {
        includes_limit: bool,
    },
}

pub(crate) type Register = u8;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Expression {
    Constant(u64),
    Offset(Register, u64),
    SignExtended(Register),
    /// A multiple of the register.
    Scaled(Register),
    Masked(u64),
    Sum {
        base: Register,
        addend: Register,
        shift: u8,
        extends_sign: bool,
    },
    Load {
        base: Option<Register>,
        index: Option<Register>,
        displacement: u64,
        size: u8,
        is_signed: bool,
    },
}

impl Arch {
    /// `name` is as `uname -m` has it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "x86_64" => Some(Self::X86_64),
            "aarch64" | "arm64" => Some(Self::Aarch64),
            _ => None,
        }
    }

    pub(crate) fn decode(
        self,
        address: u64,
        bytes: &[u8],
    ) -> Box<dyn Iterator<Item = Instruction> + '_> {
        match self {
            Self::X86_64 => Box::new(x86_64::instructions(address, bytes)),
            Self::Aarch64 => Box::new(aarch64::instructions(address, bytes)),
        }
    }

    /// One for each instruction.
    pub(crate) fn effects(self, address: u64, bytes: &[u8]) -> Vec<Effect> {
        match self {
            Self::X86_64 => x86_64::effects(address, bytes),
            Self::Aarch64 => aarch64::effects(address, bytes),
        }
    }
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }

    /// Padding, and copies between registers. Compilers give these any line.
    pub fn is_filler(&self) -> bool {
        matches!(self.work, Work::Padding | Work::Copy)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.flow, Flow::Call(_))
    }

    /// Of a direct jump.
    pub(crate) fn target(&self) -> Option<u64> {
        match self.flow {
            Flow::Jump(target) | Flow::Branch(target) => Some(target),
            _ => None,
        }
    }
}

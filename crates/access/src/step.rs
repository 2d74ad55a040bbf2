//! What matters of one instruction, on any architecture. Registers go by their DWARF numbers.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    /// Both.
    Update,
}

/// An access without its address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub kind: Kind,
    /// In bytes, and at least 1.
    pub size: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    Next,
    /// To there, or on to the next instruction.
    Branch(u64),
    Jump(u64),
    /// To an address that is computed, and may be in the same function.
    Indirect,
    /// A call, a return or a trap.
    Away,
}

/// A register and its new value.
pub(crate) type Assignment = (u8, Formula);

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub flow: Flow,
    /// `None` beside a shape if the registers of a sample cannot give the address.
    pub operand: Option<(Shape, Option<Formula>)>,
    /// It can be interrupted half way, and then has some of this register's count left.
    pub repeats_by: Option<u8>,
    /// A bit for each register that it may change.
    pub written: u32,
    /// For one of those.
    pub result: Option<Assignment>,
}

impl Step {
    pub const UNKNOWN: Self = Self {
        flow: Flow::Next,
        operand: None,
        repeats_by: None,
        written: u32::MAX,
        result: None,
    };
}

/// `((constant + terms) & mask) >> shift`, of the registers before an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Formula {
    pub constant: u64,
    /// The constant is an address in the module, which moves with it.
    pub is_relative: bool,
    /// It counts from the thread pointer, which no sample has.
    pub is_of_thread: bool,
    pub terms: [Option<Term>; 2],
    pub mask: u64,
    pub shift: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Term {
    pub register: u8,
    pub part: Part,
    pub scale: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Whole,
    Unsigned32,
    Signed32,
}

pub(crate) type Values = [Option<u64>; 32];

impl Term {
    pub fn of(register: u8) -> Self {
        Self {
            register,
            part: Part::Whole,
            scale: 1,
        }
    }

    fn value(self, values: &Values) -> Option<u64> {
        let whole = (*values.get(usize::from(self.register))?)?;
        let part = match self.part {
            Part::Whole => whole,
            Part::Unsigned32 => u64::from(whole as u32),
            Part::Signed32 => i64::from(whole as i32) as u64,
        };
        Some(part.wrapping_mul(self.scale))
    }
}

impl Formula {
    pub fn sum(terms: [Option<Term>; 2], constant: u64) -> Self {
        Self {
            constant,
            is_relative: false,
            is_of_thread: false,
            terms,
            mask: u64::MAX,
            shift: 0,
        }
    }

    pub fn offset(register: u8, constant: u64) -> Self {
        Self::sum([Some(Term::of(register)), None], constant)
    }

    pub fn relative(address: u64) -> Self {
        Self {
            is_relative: true,
            ..Self::sum([None; 2], address)
        }
    }

    pub fn masked(self, mask: u64) -> Self {
        Self {
            mask: self.mask & mask,
            ..self
        }
    }

    /// A bit for each.
    pub fn registers(&self) -> u32 {
        (self.terms.iter().flatten()).fold(0, |all, term| all | 1 << term.register)
    }

    pub fn value(&self, values: &Values, bias: u64) -> Option<u64> {
        let start = (self.constant).wrapping_add(if self.is_relative { bias } else { 0 });
        let sum = (self.terms.iter().flatten()).try_fold(start, |sum, term| {
            Some(sum.wrapping_add(term.value(values)?))
        })?;
        (sum & self.mask).checked_shr(self.shift)
    }

    /// The register, if the formula only adds a constant to one and so can be undone.
    pub fn sole_register(&self) -> Option<u8> {
        let register = self.terms[0]?.register;
        (*self == Self::offset(register, self.constant)).then_some(register)
    }
}

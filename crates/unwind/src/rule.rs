//! How to get from a frame's registers to its caller's.
//!
//! The canonical frame address (CFA) is the stack pointer that the caller had before its call.

use crate::arch::{Arch, PRESERVED};

/// A register plus an offset, then any loads, each followed by another offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub register: u8,
    loads: u8,
    offsets: [i32; 3],
}

impl Value {
    pub fn new(register: u8, offset: i32) -> Value {
        Value {
            register,
            loads: 0,
            offsets: [offset, 0, 0],
        }
    }

    pub fn plus(mut self, amount: i64) -> Option<Value> {
        let last = &mut self.offsets[usize::from(self.loads)];
        *last = last.checked_add(i32::try_from(amount).ok()?)?;
        Some(self)
    }

    /// The word at this address.
    pub fn load(mut self) -> Option<Value> {
        self.loads += 1;
        (usize::from(self.loads) < self.offsets.len()).then_some(self)
    }

    /// Where this was loaded from, if it is just a loaded word.
    pub fn address(mut self) -> Option<Value> {
        let offset = self.offsets[usize::from(self.loads)];
        self.loads = self.loads.checked_sub(1)?;
        (offset == 0).then_some(self)
    }

    /// The offset from the register, and the offset after each load.
    pub fn offsets(&self) -> (i32, &[i32]) {
        (self.offsets[0], &self.offsets[1..=usize::from(self.loads)])
    }

    /// How far this lies above `other`, if the two differ by a constant.
    pub fn above(self, other: Value) -> Option<i64> {
        let last = usize::from(self.loads);
        let distance = i64::from(self.offsets[last]) - i64::from(other.offsets[last]);
        (other.plus(distance)? == self).then_some(distance)
    }
}

/// Where one of the caller's registers comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Unknown,
    Value(Value),
    CfaPlus(i64),
    AtCfaPlus(i64),
    Expression(Box<[u8]>),
    AtExpression(Box<[u8]>),
}

/// A rule that can say anything. Callee-saved registers that it omits keep their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GeneralRule {
    pub cfa: Source,
    pub return_address: Source,
    pub registers: Vec<(u8, Source)>,
    /// The frame is a signal trampoline's, so its "return address" is an exact pc.
    pub is_signal: bool,
}

impl GeneralRule {
    /// The rule of a function whose frame pointer points at a record of the caller's frame
    /// pointer and the return address. Nothing is known of its other registers.
    pub fn frame_record(arch: Arch) -> GeneralRule {
        let others = arch.preserved()[1..].iter();
        GeneralRule {
            cfa: Source::Value(Value::new(arch.fp(), 16)),
            return_address: Source::AtCfaPlus(-8),
            registers: others
                .map(|&register| (register, Source::Unknown))
                .chain([(arch.fp(), Source::AtCfaPlus(-16))])
                .collect(),
            is_signal: false,
        }
    }

    /// Whether the frame pointer points at this frame's record.
    pub fn has_frame_record(&self, arch: Arch) -> bool {
        let word = |offset| Value::new(arch.fp(), offset).load().map(Source::Value);
        word(8).as_ref() == Some(&self.return_address)
            && word(0).is_some_and(|saved| self.registers.contains(&(arch.fp(), saved)))
    }
}

/// The rule of nearly every frame: the CFA is a register plus an offset, and whatever is saved
/// lies a few words below it.
///
/// ```text
///           | caller's frame |
///   CFA ->  +----------------+
///           | return address |  slot 1
///           | saved rbp      |  slot 2
///           | saved rbx      |  slot 3
///           | locals         |
///   sp  ->  +----------------+
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CompactRule {
    pub cfa_offset: i32,
    pub cfa_register: u8,
    /// 0 if the return address is still in the link register.
    pub return_slot: u8,
    /// The slot of each of [`Arch::preserved`], or 0 if it is unchanged.
    pub slots: [u8; PRESERVED],
    /// The CFI claims that the function never moves the stack pointer. Hand-written assembly
    /// often says so wrongly.
    pub is_blank: bool,
    /// The code points the frame pointer at the record, though the CFI goes by sp.
    pub is_record_implied: bool,
}

impl CompactRule {
    /// Whether the frame pointer points at this frame's record.
    pub fn has_frame_record(&self, arch: Arch) -> bool {
        let is_record = self.return_slot != 0 && self.slots[0].wrapping_sub(1) == self.return_slot;
        let at_record =
            self.cfa_register == arch.fp() && self.cfa_offset == 8 * i32::from(self.slots[0]);
        // gcc on aarch64 sets the frame pointer but goes on describing the CFA by sp.
        is_record && (at_record || self.is_record_implied || arch == Arch::Aarch64)
    }
}

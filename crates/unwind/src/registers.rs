//! The registers of a sampled thread.

use crate::arch::{Arch, REGISTERS};

/// A thread's user-mode registers at the moment of a sample.
#[derive(Clone, Debug)]
pub struct Registers {
    pub(crate) pc: u64,
    pub(crate) sp: u64,
    pub(crate) values: [u64; REGISTERS],
    /// One bit for each of `values` that was sampled.
    pub(crate) known: u32,
}

impl Registers {
    /// Reads a sample's registers: a little-endian `u64` for each bit of `mask`, lowest first.
    ///
    /// Returns `None` if the pc or the stack pointer is not among them.
    pub fn from_perf(arch: Arch, mask: u64, values: &[u8]) -> Option<Registers> {
        let mut pc = None;
        let mut general = [0; REGISTERS];
        let mut known = 0;
        let mut left = mask;
        for bytes in values.as_chunks().0.iter().take(mask.count_ones() as usize) {
            let (bit, value) = (left.trailing_zeros() as u8, u64::from_le_bytes(*bytes));
            left &= left - 1;
            if bit == arch.perf_pc() {
                pc = Some(value);
            } else if let Some(register) = arch.register_from_perf(bit) {
                general[usize::from(register)] = value;
                known |= 1 << register;
            }
        }
        (known >> arch.sp() & 1 == 1).then_some(Registers {
            pc: pc?,
            sp: general[usize::from(arch.sp())],
            values: general,
            known,
        })
    }

    pub(crate) fn set(&mut self, register: u8, value: u64) {
        self.values[usize::from(register)] = value;
        self.known |= 1 << register;
    }

    pub fn sp(&self) -> u64 {
        self.sp
    }

    pub fn pc(&self) -> u64 {
        self.pc
    }

    /// By its DWARF number.
    pub fn get(&self, register: u8) -> Option<u64> {
        let value = *self.values.get(usize::from(register))?;
        (self.known >> register & 1 == 1).then_some(value)
    }
}

//! What differs between architectures. Registers go by their DWARF numbers throughout.

/// The architecture of the sampled code, which need not be the one that runs the unwinder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

/// The most general registers that any architecture has.
pub(crate) const REGISTERS: usize = 32;
/// The most registers that any architecture preserves across a call.
pub(crate) const PRESERVED: usize = 11;

impl Arch {
    /// The `sample_regs_user` mask for all general registers and the pc.
    pub fn perf_register_mask(self) -> u64 {
        match self {
            // The gap holds the flags and segment registers, some of which the kernel refuses.
            Arch::X86_64 => 0xff_01ff,
            Arch::Aarch64 => (1 << 33) - 1,
        }
    }

    /// A system call's first argument, if it is known, then sp and the pc.
    pub fn perf_mask_of_blocked(self, has_argument: bool) -> u64 {
        let argument = match self {
            Arch::X86_64 => 5,
            Arch::Aarch64 => 0,
        };
        u64::from(has_argument) << argument | 0b11 << (self.perf_pc() - 1)
    }

    /// The bit of the pc in a perf register mask.
    pub(crate) fn perf_pc(self) -> u8 {
        match self {
            Arch::X86_64 => 8,
            Arch::Aarch64 => 32,
        }
    }

    /// The stack pointer alone, of the registers that [`crate::Registers::from_perf`] reads.
    pub fn sp_from_perf(self, mask: u64, values: &[u8]) -> Option<u64> {
        let bit = 1 << (self.perf_pc() - 1);
        let value = values
            .as_chunks()
            .0
            .get((mask & (bit - 1)).count_ones() as usize)?;
        (mask & bit != 0).then_some(u64::from_le_bytes(*value))
    }

    /// The general register at a bit of a perf register mask.
    pub(crate) fn register_from_perf(self, bit: u8) -> Option<u8> {
        match (self, bit) {
            (Arch::X86_64, 0..8) => Some([0, 3, 2, 1, 4, 5, 6, 7][usize::from(bit)]),
            (Arch::X86_64, 16..24) => Some(bit - 8),
            (Arch::Aarch64, 0..32) => Some(bit),
            _ => None,
        }
    }

    pub(crate) fn register_count(self) -> u8 {
        match self {
            Arch::X86_64 => 16,
            Arch::Aarch64 => 32,
        }
    }

    #[inline]
    pub fn sp(self) -> u8 {
        match self {
            Arch::X86_64 => 7,
            Arch::Aarch64 => 31,
        }
    }

    #[inline]
    pub(crate) fn fp(self) -> u8 {
        self.preserved()[0]
    }

    /// The register in which a call leaves the return address.
    #[inline]
    pub fn link(self) -> Option<u8> {
        match self {
            Arch::X86_64 => None,
            Arch::Aarch64 => Some(30),
        }
    }

    /// The callee-saved registers, the frame pointer first.
    #[inline]
    pub(crate) fn preserved(self) -> &'static [u8] {
        match self {
            Arch::X86_64 => &[6, 3, 12, 13, 14, 15],
            Arch::Aarch64 => &[29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28],
        }
    }

    /// A register's place in [`Arch::preserved`].
    #[inline]
    pub(crate) fn preserved_index(self, register: u8) -> Option<usize> {
        self.preserved().iter().position(|&each| each == register)
    }

    /// A data address without the tag that its top byte may hold.
    pub fn untagged(self, address: u64) -> u64 {
        match self {
            Arch::X86_64 => address,
            Arch::Aarch64 => ((address << 8) as i64 >> 8) as u64,
        }
    }

    /// A return address without its pointer-authentication code.
    #[inline]
    pub fn strip(self, address: u64) -> u64 {
        match self {
            Arch::X86_64 => address,
            // Linux maps nothing above 48 bits unless the program asks for such an address.
            Arch::Aarch64 => address & ((1 << 48) - 1),
        }
    }
}

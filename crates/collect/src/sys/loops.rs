//! Loops whose instructions are known to the last one.

use std::arch::asm;

/// Two instructions for each turn, one of them a branch. `turns` must not be 0.
#[inline(always)]
pub fn count_down(turns: u64) {
    // SAFETY: it changes only its own register and the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("2:", "sub {0}, 1", "jnz 2b", inout(reg) turns => _, options(nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("2:", "subs {0}, {0}, 1", "b.ne 2b", inout(reg) turns => _, options(nomem, nostack));
    }
}

/// A real branch on the lowest bit, which a compiler would turn into a conditional move.
#[inline(always)]
pub fn branch_on(bits: u64) {
    // SAFETY: it changes only the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("test {0}, 1", "jz 2f", "nop", "2:", in(reg) bits, options(nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("tbz {0}, 0, 2f", "nop", "2:", in(reg) bits, options(nomem, nostack));
    }
}

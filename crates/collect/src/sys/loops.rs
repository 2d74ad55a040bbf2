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

/// 1005 instructions for each round, one of them a system call. `rounds` must not be 0.
#[inline(always)]
pub fn count_down_between_system_calls(rounds: u64) {
    const GETPPID: i64 = libc::SYS_getppid;
    // SAFETY: `getppid` has no effect, and the registers that it changes are named.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "3:", "mov ecx, 500", "2:", "sub ecx, 1", "jnz 2b",
            "mov eax, {call}", "syscall", "sub {0}, 1", "jnz 3b",
            inout(reg) rounds => _, call = const GETPPID,
            out("rax") _, out("rcx") _, out("r11") _, options(nomem, nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "3:", "mov x0, 500", "2:", "subs x0, x0, 1", "b.ne 2b",
            "mov x8, {call}", "svc 0", "subs {0}, {0}, 1", "b.ne 3b",
            inout(reg) rounds => _, call = const GETPPID,
            out("x0") _, out("x8") _, options(nomem, nostack),
        );
    }
}

/// Each flip is a real branch on a random bit, and takes 5.5 instructions on x86. `flips` must not be 0.
#[inline(always)]
pub fn flip_coins(flips: u64) {
    const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
    // SAFETY: it changes only its own registers and the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "2:", "imul {1}, {2}", "add {1}, 1", "js 3f", "nop", "3:", "sub {0}, 1", "jnz 2b",
            inout(reg) flips => _, inout(reg) 1u64 => _, in(reg) MULTIPLIER, options(nomem, nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "2:", "mul {1}, {1}, {2}", "adds {1}, {1}, 1", "b.mi 3f", "nop", "3:", "subs {0}, {0}, 1", "b.ne 2b",
            inout(reg) flips => _, inout(reg) 1u64 => _, in(reg) MULTIPLIER, options(nomem, nostack),
        );
    }
}

/// Each turn is 32 additions, of which each waits for the one before. `turns` must not be 0.
#[inline(always)]
pub fn add_in_a_chain(turns: u64) {
    // SAFETY: it changes only its own registers and the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "2:", ".rept 32", "add {1}, {0}", ".endr", "sub {0}, 1", "jnz 2b",
            inout(reg) turns => _, inout(reg) 0u64 => _, options(nomem, nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "2:", ".rept 32", "add {1}, {1}, {0}", ".endr", "subs {0}, {0}, 1", "b.ne 2b",
            inout(reg) turns => _, inout(reg) 0u64 => _, options(nomem, nostack),
        );
    }
}

/// Makes the function that it is in save a register on the stack, and take it back.
#[inline(always)]
pub fn use_a_saved_register() {
    // SAFETY: it changes nothing.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("nop", out("r12") _, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("nop", out("x20") _, options(nomem, nostack, preserves_flags));
    }
}

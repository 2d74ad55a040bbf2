//! Recognises the aarch64 code that commonly lacks CFI: the signal trampoline, entry points, PLT
//! stubs and other leaves that never touch the stack.

use std::ops::Range;

use super::derived::Derived;
use super::surroundings::Surroundings;
use crate::Module;
use crate::rule::{GeneralRule, Source, Value};

const FP: u32 = 29;
const LINK: u8 = 30;
const SP: u8 = 31;
/// `mov x8, #139; svc #0`, which calls `rt_sigreturn`.
const SIGRETURN: &[u8] = b"\x68\x11\x80\xd2\x01\x00\x00\xd4";
const MAX_ENTRY_CODE_BYTES: usize = 256;
const MAX_LEAF_BYTES: usize = 1024;
/// A prologue need not come first, but it comes early.
const MAX_PROLOGUE_OFFSET: u64 = 16 << 10;

pub(super) fn derive(module: &dyn Module, pc: u64, exact: bool) -> Derived {
    if Surroundings::read(module, pc).is_some_and(|near| near.has(SIGRETURN, [0, 4])) {
        Derived::Signal(signal_rule())
    } else if is_entry_code(module, pc) {
        Derived::Root
    } else if exact && leaves_untouched(&module.read_code(pc, MAX_LEAF_BYTES)) {
        Derived::Returns(vec![GeneralRule {
            cfa: Source::Value(Value::new(SP, 0)),
            return_address: Source::Value(Value::new(LINK, 0)),
            registers: Vec::new(),
            is_signal: false,
        }])
    } else {
        Derived::Returns(Vec::new())
    }
}

pub(super) fn is_return_site(module: &dyn Module, pc: u64) -> bool {
    let follows_call = |near: &Surroundings| {
        let word = near.before().last_chunk();
        word.is_some_and(|word| is_call(u32::from_le_bytes(*word)))
    };
    pc.is_multiple_of(4)
        && Surroundings::read(module, pc)
            .is_none_or(|near| follows_call(&near) || near.has(SIGRETURN, [0]))
}

/// glibc's `__startcontext`: `mov x0, x19`, then `cbnz x0` and a jump to `exit`.
pub(super) fn is_fiber_root(near: &Surroundings) -> bool {
    // `nop`, or a landing pad.
    let is_hint = |word: &u32| word & 0xffff_f01f == 0xd503_201f;
    let mut words = instructions(near.after()).skip_while(is_hint);
    words.next() == Some(0xaa13_03e0)
        && words.next().is_some_and(|word| word & 0xff00_001f == 0xb500_0000)
        && words.next().is_some_and(is_jump)
        // Ordinary code may go on like that after a call.
        && !instructions(near.before()).last().is_some_and(is_call)
}

/// Without frame pointers, compilers still save x29 beside the link register when they use it.
pub(crate) fn sets_frame_pointer(module: &dyn Module, function: Range<u64>) -> bool {
    let length = function
        .end
        .saturating_sub(function.start)
        .min(MAX_PROLOGUE_OFFSET);
    let code = module.read_code(function.start, length as usize);
    // `add x29, sp, #n`, of which `mov x29, sp` is a case.
    code.is_empty() || instructions(&code).any(|word| word & 0xff80_03ff == 0x9100_03fd)
}

/// The PLT pushes 16 bytes before it enters glibc's resolver, whose CFI leaves them out of the
/// frame. No other code has its return address above its CFA.
pub(crate) fn mend_lazy_binding(rule: &mut GeneralRule) {
    if rule.return_address == Source::AtCfaPlus(8) {
        rule.registers.push((SP, Source::CfaPlus(16)));
    }
}

pub(crate) fn instructions(code: &[u8]) -> impl Iterator<Item = u32> {
    let words = code.as_chunks().0.iter();
    words.map(|word| u32::from_le_bytes(*word))
}

/// `bl`, or `blr` with or without authentication.
fn is_call(word: u32) -> bool {
    word >> 26 == 0b10_0101 || word & 0xfeff_f000 == 0xd63f_0000
}

/// `br` or `ret`, with or without authentication.
fn is_exit(word: u32) -> bool {
    word & 0xfebf_f000 == 0xd61f_0000
}

/// `b`.
fn is_jump(word: u32) -> bool {
    word >> 26 == 0b00_0101
}

/// Whether `pc` is in the run of code at the module's entry point, which calls before it leaves.
fn is_entry_code(module: &dyn Module, pc: u64) -> bool {
    let near = |entry: &u64| pc.wrapping_sub(*entry) < MAX_ENTRY_CODE_BYTES as u64;
    let Some(entry) = module.entry_point().filter(near) else {
        return false;
    };
    let code = module.read_code(entry, MAX_ENTRY_CODE_BYTES);
    let run = || instructions(&code).take_while(|&word| !is_exit(word) && !is_jump(word));
    run().any(is_call) && pc.wrapping_sub(entry) <= 4 * run().count() as u64
}

/// Whether the code runs on to a return or tail call with sp, fp and the link register as they are.
fn leaves_untouched(code: &[u8]) -> bool {
    for word in instructions(code) {
        let (target, base) = (word & 31, word >> 5 & 31);
        let is_branch_or_system = word >> 26 & 0b111 == 0b101;
        let is_memory = word & 0x0a00_0000 == 0x0800_0000;
        // `add` or `sub` without flags, of an immediate or an extended register.
        let can_set_sp = word & 0x3f80_0000 == 0x1100_0000 || word & 0x3fe0_0000 == 0x0b20_0000;
        let touches_frame = (!is_branch_or_system && (FP..=u32::from(LINK)).contains(&target))
            || (is_memory && base == u32::from(SP))
            || (can_set_sp && target == u32::from(SP));
        if is_exit(word) {
            return true;
        }
        if touches_frame || is_call(word) || is_jump(word) {
            break;
        }
    }
    false
}

/// In the trampoline, sp points at a `siginfo_t` and then the `ucontext_t` that the kernel saved.
fn signal_rule() -> GeneralRule {
    const X0: i64 = 128 + 176 + 8;
    let word = |index: u8| Source::AtCfaPlus(X0 + 8 * i64::from(index));
    GeneralRule {
        cfa: Source::Value(Value::new(SP, 0)),
        return_address: word(32),
        registers: (0..=SP).map(|number| (number, word(number))).collect(),
        is_signal: true,
    }
}

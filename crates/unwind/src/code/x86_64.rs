//! Recognises the x86-64 code that does not simply return: entry points, trampolines and `clone`.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};

use super::derived::Derived;
use super::search;
use super::surroundings::Surroundings;
use crate::Module;
use crate::rule::{GeneralRule, Source, Value};

/// `mov $15, %rax; syscall` and `mov $15, %eax; syscall`, which call `rt_sigreturn`.
const SIGRETURNS: [&[u8]; 2] = [
    b"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05",
    b"\xb8\x0f\x00\x00\x00\x0f\x05",
];
/// `syscall; test %rax, %rax; jl`, where glibc's `clone` and `clone3` have no CFI.
const CLONE: &[u8] = b"\x0f\x05\x48\x85\xc0\x7c";
/// `mov %eax, %edi; xor %eax, %eax; mov $60, %al; syscall`, where musl's threads end.
const THREAD_EXIT: &[u8] = b"\x89\xc7\x31\xc0\xb0\x3c\x0f\x05";
/// glibc's `__start_context`: `mov %rbx, %rsp`, then the next context to `rdi`, and a test of it.
const START_CONTEXTS: [&[u8]; 2] = [
    b"\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff",
    b"\x48\x89\xdc\x5f\x48\x85\xff",
];
const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
const MAX_ENTRY_CODE_BYTES: usize = 128;

pub(super) fn derive(module: &dyn Module, pc: u64, exact: bool) -> Derived {
    let Some(near) = Surroundings::read(module, pc) else {
        return Derived::Returns(Vec::new());
    };
    if (SIGRETURNS.iter()).any(|code| near.has(code, [0, code.len() - 2])) {
        return Derived::Signal(signal_rule());
    }
    if near.has(THREAD_EXIT, [0, 2, 4, 6]) || is_entry_code(module, pc, exact) {
        return Derived::Root;
    }
    let rules = search::rules(module, pc, exact, &near);
    if exact && near.has(CLONE, [2, 5, 7]) {
        Derived::AfterClone(rules)
    } else {
        Derived::Returns(rules)
    }
}

pub(super) fn is_return_site(module: &dyn Module, pc: u64) -> bool {
    let Some(near) = Surroundings::read(module, pc) else {
        return true;
    };
    SIGRETURNS.iter().any(|code| near.has(code, [0])) || ends_with_call(near.before())
}

pub(super) fn is_fiber_root(near: &Surroundings) -> bool {
    let code = near.after().strip_prefix(ENDBR64).unwrap_or(near.after());
    // Go's `runtime.goexit` is one call between two `nop`s, amid padding.
    let is_goexit =
        near.before().ends_with(b"\xcc\x90") && matches!(code, [0xe8, _, _, _, _, 0x90, 0xcc, ..]);
    is_goexit || START_CONTEXTS.iter().any(|start| code.starts_with(start))
}

pub(crate) fn ends_with_call(before: &[u8]) -> bool {
    let is_call = |start: usize| {
        let code = &before[start..];
        let instruction = Decoder::new(64, code, DecoderOptions::NONE).decode();
        instruction.mnemonic() == Mnemonic::Call && instruction.len() == code.len()
    };
    // Most calls are direct, and knowing that one saves building the decoder's tables.
    matches!(before, [.., 0xe8, _, _, _, _])
        || (before.len().saturating_sub(8)..before.len()).any(is_call)
}

/// Whether `pc` is in the straight run of code at the module's entry point.
fn is_entry_code(module: &dyn Module, pc: u64, exact: bool) -> bool {
    let near = |entry: &u64| pc.wrapping_sub(*entry) < MAX_ENTRY_CODE_BYTES as u64;
    let Some(entry) = module.entry_point().filter(near) else {
        return false;
    };
    let code = module.read_code(entry, MAX_ENTRY_CODE_BYTES);
    let address = pc.wrapping_sub(u64::from(!exact));
    let covers = |each: &Instruction| (each.ip()..each.next_ip()).contains(&address);
    let (mut calls, mut found) = (false, false);
    for instruction in Decoder::with_ip(64, &code, entry, DecoderOptions::NONE) {
        found |= covers(&instruction);
        match instruction.flow_control() {
            FlowControl::Call | FlowControl::IndirectCall => calls = true,
            FlowControl::Next if instruction.mnemonic() != Mnemonic::Hlt => {}
            // Old linkers give a library's first function as its entry point. A real one calls
            // before it branches, and does not return.
            FlowControl::Return => return false,
            _ => break,
        }
    }
    calls && found
}

/// In the trampoline, sp points at the `ucontext_t` that the kernel saved.
fn signal_rule() -> GeneralRule {
    const FIRST_REGISTER: i64 = 40;
    const ORDER: [u8; 16] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7];
    let word = |index: i64| Source::AtCfaPlus(FIRST_REGISTER + 8 * index);
    GeneralRule {
        cfa: Source::Value(Value::new(7, 0)),
        return_address: word(16),
        registers: ORDER.into_iter().zip((0..).map(word)).collect(),
        is_signal: true,
    }
}

//! Finds the frame of an x86-64 function that never returns, from the code that built it.
//!
//! Such functions lie under every stack of a C library without unwind tables. Where one starts is
//! unknown, so each place that nothing falls into is tried. From the true start, the stack is
//! aligned at the call. From a place in the body it has not moved, and from the function before
//! it has moved twice, and neither leaves it aligned.

use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};
use rustc_hash::FxHashSet;

use super::machine::number;
use crate::rule::{GeneralRule, Source, Value};
use crate::{Arch, Module};

/// How far before the call its function may start, and how far after it the function may reach.
const REACHES: [u64; 5] = [2048, 1024, 256, 64, 16];
const MAX_INSTRUCTIONS: u32 = 20_000;
const MAX_FUNCTION_BYTES: u64 = 256 << 10;
const MAX_RULES: usize = 2;

/// The rules for a frame whose call returns to `pc`, the nearest start first.
pub(crate) fn rules(module: &dyn Module, pc: u64) -> Vec<GeneralRule> {
    // The call may be too near the start of its segment to reach all the way back.
    let window = REACHES.into_iter().find_map(|reach| {
        let code = module.read_code(pc.checked_sub(reach)?, (reach + REACHES[0]) as usize);
        (code.len() as u64 >= reach).then_some((code, reach as usize))
    });
    let Some((code, call_end)) = window else {
        return Vec::new();
    };
    let (mut rules, mut budget) = (Vec::new(), MAX_INSTRUCTIONS);
    for start in (0..call_end).rev().filter(|&at| ends_flow(&code[..at])) {
        let frame = frame_at(&code, start, call_end, &mut budget);
        let rule = frame
            .filter(|frame| frame.depth % 16 == 8)
            .and_then(Frame::rule);
        rules.extend(rule.filter(|rule| !rules.contains(rule)));
        if rules.len() == MAX_RULES {
            break;
        }
    }
    rules
}

/// From sp to the return address, at the end of the call or the system call that returns to `pc`.
pub(crate) fn depth_at(module: &dyn Module, function: Range<u64>, pc: u64) -> Option<u64> {
    let length = (function.end - function.start).min(MAX_FUNCTION_BYTES);
    let code = module.read_code(function.start, length as usize);
    let call_end = pc.checked_sub(function.start)? as usize;
    let frame = frame_at(&code, 0, call_end, &mut { MAX_INSTRUCTIONS })?;
    frame.depth.try_into().ok()
}

/// Whether these bytes may end in padding, a return, a jump or a call that does not return.
fn ends_flow(before: &[u8]) -> bool {
    matches!(
        before,
        [.., 0xc3 | 0xcc | 0x90 | 0xf4]
            | [.., 0x0f, 0x1f, 0]
            | [.., 0x1f, 0x40, 0]
            | [.., 0x1f, 0x44, 0, 0]
            | [.., 0x80 | 0, 0, 0, 0, 0]
            | [.., 0x0f, 0x0b]
            | [.., 0xeb, _]
            | [.., 0xff, 0xe0..=0xe7]
            | [.., 0xe8 | 0xe9, _, _, _, _]
    )
}

#[derive(Clone, Default)]
struct Frame {
    /// From sp to the return address.
    depth: i32,
    /// Each register's depth just after it was first pushed.
    pushed: Vec<(u8, i32)>,
}

impl Frame {
    /// `None` if sp moves by an unknown amount, or above the return address.
    fn run(&mut self, op: &Instruction) -> Option<()> {
        let moved = match (op.op0_register(), op.mnemonic()) {
            (Register::RSP, Mnemonic::Sub) => op.try_immediate(1).ok()? as i32,
            (Register::RSP, Mnemonic::Add) => (op.try_immediate(1).ok()? as i32).checked_neg()?,
            (Register::RSP, _) | (_, Mnemonic::Leave) => return None,
            (_, Mnemonic::Call) => 0,
            _ => -op.stack_pointer_increment(),
        };
        self.depth = self.depth.checked_add(moved).filter(|&depth| depth >= 0)?;
        if op.code() == Code::Push_r64
            && let Some(register) = number(op.op0_register()).map(|number| number as u8)
            && self.slot(register).is_none()
        {
            self.pushed.push((register, self.depth));
        }
        Some(())
    }

    fn slot(&self, register: u8) -> Option<i32> {
        let found = self.pushed.iter().find(|(each, _)| *each == register);
        found.map(|&(_, depth)| depth)
    }

    fn rule(self) -> Option<GeneralRule> {
        let arch = Arch::X86_64;
        // A function that never returns may use a register without saving it.
        let source = |register| match self.slot(register) {
            Some(depth) => Source::AtCfaPlus(-8 - i64::from(depth)),
            None => Source::Unknown,
        };
        Some(GeneralRule {
            cfa: Source::Value(Value::new(arch.sp(), self.depth.checked_add(8)?)),
            return_address: Source::AtCfaPlus(-8),
            registers: arch
                .preserved()
                .iter()
                .map(|&each| (each, source(each)))
                .collect(),
            is_signal: false,
        })
    }
}

/// The frame that a function from `start` has in the call that ends at `call_end`.
fn frame_at(code: &[u8], start: usize, call_end: usize, budget: &mut u32) -> Option<Frame> {
    let mut paths = vec![(start as u64, Frame::default())];
    let mut visited = FxHashSet::default();
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    while let Some((at, mut frame)) = paths.pop() {
        if at < start as u64 || !visited.insert(at) || decoder.set_position(at as usize).is_err() {
            continue;
        }
        *budget = budget.checked_sub(1)?;
        decoder.set_ip(at);
        let op = decoder.decode();
        if op.is_invalid() || op.mnemonic() == Mnemonic::Hlt || frame.run(&op).is_none() {
            continue;
        }
        let is_call = matches!(op.mnemonic(), Mnemonic::Call | Mnemonic::Syscall);
        match op.flow_control() {
            _ if is_call && op.next_ip() == call_end as u64 => {
                return Some(frame);
            }
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => {
                paths.push((op.next_ip(), frame));
            }
            FlowControl::ConditionalBranch => {
                paths.push((op.next_ip(), frame.clone()));
                paths.push((op.near_branch_target(), frame));
            }
            FlowControl::UnconditionalBranch => paths.push((op.near_branch_target(), frame)),
            _ => {}
        }
    }
    None
}

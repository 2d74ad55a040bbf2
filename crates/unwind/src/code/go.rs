//! Go's frames. Its tables give only their sizes, and say nothing of the frame record in each.

use iced_x86::{Code, Decoder, DecoderOptions, Register};

use crate::cfi::Cfi;
use crate::rule::{CompactRule, GeneralRule, Source, Value};
use crate::{Arch, GoFrame, Module};

/// With the check for room on the stack.
const MAX_PROLOGUE_BYTES: u64 = 96;

pub(crate) fn rule(arch: Arch, module: &dyn Module, frame: &GoFrame, address: u64) -> Option<Cfi> {
    if frame.is_root {
        return Some(Cfi::Root);
    }
    let size = i32::try_from(frame.size).ok()?;
    let mut rule = CompactRule {
        cfa_register: arch.sp(),
        ..CompactRule::default()
    };
    match arch {
        Arch::X86_64 => {
            (rule.cfa_offset, rule.return_slot) = (size.checked_add(8)?, 1);
            add_frame_record(&mut rule, module, frame.function.start, address);
        }
        Arch::Aarch64 if size == 0 => {}
        // The link register is saved at the bottom of the frame.
        Arch::Aarch64 => {
            return Some(Cfi::General(GeneralRule {
                cfa: Source::Value(Value::new(arch.sp(), size)),
                return_address: Source::AtCfaPlus(-i64::from(size)),
                registers: Vec::new(),
                is_signal: false,
            }));
        }
    }
    Some(Cfi::Compact(rule))
}

/// Adds the x86-64 frame record to the rule at `address`, if the function at `start` has made one by then.
pub(crate) fn add_frame_record(
    rule: &mut CompactRule,
    module: &dyn Module,
    start: u64,
    address: u64,
) {
    let is_bare = rule.slots == CompactRule::default().slots;
    if !is_bare || rule.cfa_register != Arch::X86_64.sp() || rule.cfa_offset < 16 {
        return;
    }
    let length = address.saturating_sub(start).min(MAX_PROLOGUE_BYTES);
    let prologue = module.read_code(start, length as usize);
    let sets_record = Decoder::new(64, &prologue, DecoderOptions::NONE)
        .into_iter()
        .any(|op| {
            op.op0_register() == Register::RBP
                && match op.code() {
                    // From Go 1.21, just after `push rbp`.
                    Code::Mov_rm64_r64 => {
                        op.op1_register() == Register::RSP
                            && prologue[..op.ip() as usize].ends_with(b"\x55")
                    }
                    Code::Lea_r64_m => {
                        op.memory_base() == Register::RSP
                            && op.memory_displacement64() == rule.cfa_offset as u64 - 16
                    }
                    _ => false,
                }
        });
    if sets_record && !has_restored(module, address) {
        rule.slots[0] = 2;
        rule.is_record_implied = true;
    }
}

/// Before Go 1.21, an epilogue starts with `mov rbp, [rsp+N]`.
fn has_restored(module: &dyn Module, address: u64) -> bool {
    matches!(
        module.read_code(address.wrapping_sub(8), 8)[..],
        [_, _, _, 0x48, 0x8b, 0x6c, 0x24, _] | [0x48, 0x8b, 0xac, 0x24, _, _, _, _]
    )
}

//! A compiled method's prologue and epilogue on x86-64:
//!
//! ```text
//! mov [rsp-0x14000], eax        add rsp, N
//! push rbp                      pop rbp
//! sub rsp, N                    cmp rsp, [r15+poll]; ja slow
//! ...                           ret
//! ```

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use super::Shape;
use crate::hotspot::memory::Memory;

const MAX_PROLOGUE_BYTES: u64 = 128;
const MAX_EPILOGUE_BYTES: u64 = 32;
const JUMP: u8 = 0xe9;

pub(super) fn shape(memory: &Memory, entry: u64, frame_bytes: u64, pc: u64) -> Shape {
    let whole = Shape::whole(frame_bytes);
    let in_prologue = || {
        let length = pc.checked_sub(entry).filter(|&n| n <= MAX_PROLOGUE_BYTES)?;
        let done = memory.bytes(entry, length)?;
        // Since the sample, the JVM may have put a jump there, so that nothing calls this again.
        match done.first() {
            Some(&JUMP) => before_prologue_part(&memory.some_bytes(pc, MAX_PROLOGUE_BYTES)?, whole),
            _ => after_prologue_part(&done, whole),
        }
    };
    in_prologue()
        .or_else(|| before_epilogue_part(&memory.some_bytes(pc, MAX_EPILOGUE_BYTES)?))
        .unwrap_or(whole)
}

fn is_on(op: &Instruction, mnemonic: Mnemonic, register: Register) -> bool {
    op.mnemonic() == mnemonic && op.op0_register() == register
}

fn saves_fp(op: &Instruction) -> bool {
    op.code() == Code::Mov_rm64_r64
        && op.memory_base() == Register::RSP
        && op.op1_register() == Register::RBP
}

/// `None` if `code` completes the frame.
fn after_prologue_part(code: &[u8], whole: Shape) -> Option<Shape> {
    let mut shape = Shape::on_stack(0, false);
    for op in Decoder::new(64, code, DecoderOptions::NONE) {
        if is_on(&op, Mnemonic::Push, Register::RBP) {
            shape.depth += 8;
            shape.has_saved_fp = true;
        } else if is_on(&op, Mnemonic::Sub, Register::RSP) {
            shape.depth += u64::from(u32::try_from(op.try_immediate(1).ok()?).ok()?);
        } else if saves_fp(&op) {
            shape.has_saved_fp = true;
        } else if op.is_invalid() {
            return None;
        }
        if shape == whole {
            return None;
        }
    }
    Some(shape)
}

/// `None` unless `code` goes on to build some of the frame.
fn before_prologue_part(code: &[u8], whole: Shape) -> Option<Shape> {
    let mut ops = Decoder::new(64, code, DecoderOptions::NONE).into_iter();
    let op = ops.find(|op| {
        op.is_stack_instruction()
            || op.op0_register() == Register::RSP
            || saves_fp(op)
            || !matches!(
                op.flow_control(),
                FlowControl::Next | FlowControl::ConditionalBranch
            )
    })?;
    if is_on(&op, Mnemonic::Sub, Register::RSP) {
        let depth = whole.depth.checked_sub(op.try_immediate(1).ok()?)?;
        return (depth <= 8).then_some(Shape::whole(depth + 8));
    }
    if saves_fp(&op) && op.memory_displacement64() == whole.depth.wrapping_sub(8) {
        return Some(Shape {
            has_saved_fp: false,
            ..whole
        });
    }
    is_on(&op, Mnemonic::Push, Register::RBP).then_some(Shape::on_stack(0, false))
}

/// `None` unless `code` leaves the method with its locals already released.
fn before_epilogue_part(code: &[u8]) -> Option<Shape> {
    let mut shape = Shape::on_stack(0, false);
    for op in Decoder::new(64, code, DecoderOptions::NONE) {
        match op.flow_control() {
            FlowControl::Return => return Some(shape),
            // An exception leaves by a jump.
            FlowControl::UnconditionalBranch => return shape.has_saved_fp.then_some(shape),
            _ if is_on(&op, Mnemonic::Pop, Register::RBP) => {
                shape = Shape::whole(16);
            }
            _ if op.is_stack_instruction() || op.mnemonic() == Mnemonic::Leave => return None,
            _ if is_on(&op, Mnemonic::Add, Register::RSP) => return None,
            FlowControl::Next | FlowControl::ConditionalBranch => {}
            _ => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use pitot_result::SourceFrame;
    use pitot_unwind::Frame;

    use super::*;
    use crate::hotspot::kind::Kind;
    use crate::hotspot::memory::Process;

    fn partial(depth: u64, has_saved_fp: bool) -> Option<Shape> {
        Some(Shape::on_stack(depth, has_saved_fp))
    }

    #[test]
    fn a_frame_grows_through_either_prologue() {
        let with_bang = b"\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x30";
        let shape = |code: &[u8]| after_prologue_part(code, Shape::whole(0x40));
        assert_eq!(shape(&with_bang[..7]), partial(0, false));
        assert_eq!(shape(&with_bang[..8]), partial(8, true));
        assert_eq!(shape(with_bang), None);
        let without = b"\x48\x83\xec\x38\x48\x89\x6c\x24\x30";
        assert_eq!(shape(&without[..4]), partial(0x38, false));
        assert_eq!(shape(without), None);
    }

    const ENTRY: u64 = 0x10000;

    /// A method's code, followed by `hlt`.
    struct Method(Vec<u8>);

    impl Process for Method {
        fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
            for (byte, offset) in bytes.iter_mut().zip((address - ENTRY) as usize..) {
                *byte = self.0.get(offset).copied().unwrap_or(0xf4);
            }
            true
        }

        fn now(&self) -> u64 {
            0
        }

        fn frame(&self, _: Kind, _: Vec<SourceFrame>) -> Frame {
            unreachable!()
        }
    }

    #[test]
    fn a_jump_that_was_put_at_the_entry_since_changes_no_shape() {
        let with_bang = b"\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x30";
        let without = b"\x48\x81\xec\x38\x00\x00\x00\x48\x89\x6c\x24\x30";
        // nop; add rsp, 0x30; pop rbp; ret
        let rest = b"\x90\x48\x83\xc4\x30\x5d\xc3";
        for (prologue, offsets) in [(with_bang, &[0, 7, 8][..]), (without, &[0, 7])] {
            let code = [&prologue[..], rest].concat();
            let patched = [b"\xe9\x00\x00\x00\x00", &code[5..]].concat();
            let both = [code, patched].map(|code| Memory(Rc::new(Method(code))));
            for offset in offsets.iter().chain(&[12, 13, 17, 18]) {
                let at = |memory| shape(memory, ENTRY, 0x40, ENTRY + offset);
                assert_eq!(at(&both[1]), at(&both[0]), "{offset}");
            }
        }
    }

    #[test]
    fn a_frame_shrinks_through_the_epilogue() {
        let code = b"\x48\x83\xc4\x30\x5d\x49\x3b\x67\x28\x0f\x87\x01\x00\x00\x00\xc3";
        assert_eq!(before_epilogue_part(code), None);
        assert_eq!(before_epilogue_part(&code[4..]), partial(8, true));
        for start in [5, 9, 15] {
            assert_eq!(before_epilogue_part(&code[start..]), partial(0, false));
        }
    }
}

//! Frames on aarch64 end in a record of x29 and x30, which small and large ones save differently:
//!
//! ```text
//! sub sp, sp, #N                 stp x29, x30, [sp, #-16]!
//! stp x29, x30, [sp, #N-16]      sub sp, sp, #N-16
//! ...                            ...
//! ldp x29, x30, [sp, #N-16]      add sp, sp, #N-16
//! add sp, sp, #N                 ldp x29, x30, [sp], #16
//! ...poll; ret                   ...poll; ret
//! ```
//!
//! Around a call of the JVM's own code, they push 16 bytes more.

use super::Shape;
use crate::hotspot::aarch64::{Op, decode};
use crate::hotspot::memory::Memory;

const MAX_PROLOGUE_BYTES: u64 = 256;
const MAX_EXIT_BYTES: u64 = 128;

pub(super) fn at_leaf(memory: &Memory, entry: u64, frame_bytes: u64, pc: u64) -> Shape {
    let length = pc.checked_sub(entry).filter(|&n| n <= MAX_PROLOGUE_BYTES);
    let done = length.and_then(|length| memory.bytes(entry, length));
    (done.and_then(|done| after_prologue_part(&done, frame_bytes)))
        .unwrap_or_else(|| before(&ahead(memory, pc), frame_bytes))
}

pub(super) fn at_return(memory: &Memory, frame_bytes: u64, pc: u64) -> Shape {
    // Other code may follow a call that never returns.
    Some(before(&ahead(memory, pc), frame_bytes))
        .filter(|shape| shape.is_in_body(frame_bytes))
        .unwrap_or(Shape::whole(frame_bytes))
}

/// For a stub, if it runs straight on to its end.
pub(in crate::hotspot) fn by_exit(memory: &Memory, pc: u64) -> Option<Shape> {
    follow(&ahead(memory, pc)).ok()
}

fn ahead(memory: &Memory, pc: u64) -> Vec<u8> {
    memory.some_bytes(pc, MAX_EXIT_BYTES).unwrap_or_default()
}

/// `None` if `code` completes the frame.
fn after_prologue_part(code: &[u8], frame_bytes: u64) -> Option<Shape> {
    let (mut taken, mut has_record) = (0u64, false);
    for op in decode(code) {
        match op {
            Op::MoveSp(moved) | Op::SaveRecord(moved) => {
                taken = taken.checked_add_signed(-moved)?
            }
            Op::SetSp(_) => return None,
            _ => {}
        }
        has_record |= matches!(op, Op::SaveRecord(_));
        if has_record && taken >= frame_bytes {
            return None;
        }
    }
    Some(match has_record {
        true => Shape::whole(taken),
        false => Shape::linked(taken),
    })
}

fn before(code: &[u8], frame_bytes: u64) -> Shape {
    follow(code).unwrap_or_else(|released| match released == frame_bytes {
        // An exception leaves by a jump.
        true => Shape::whole(frame_bytes),
        false => Shape::whole(frame_bytes + released),
    })
}

/// The shape, if the code goes on to load its record or to return. Else the stack that it releases
/// first.
fn follow(code: &[u8]) -> Result<Shape, u64> {
    let (mut released, mut was_release) = (0, false);
    for op in decode(code) {
        was_release = matches!(op, Op::MoveSp(0..));
        match op {
            Op::MoveSp(moved @ 0..) => released += moved as u64,
            Op::LoadRecord(offset @ 0..) => return Ok(Shape::whole(released + offset as u64 + 16)),
            Op::Return => return Ok(Shape::linked(released)),
            Op::SetSp(_) => return Err(0),
            Op::Other | Op::SetFp | Op::SaveAfterZero(_) | Op::Branch(_) => {}
            _ => return Err(released),
        }
    }
    // The last may be the start of the epilogue.
    Err(if was_release { 0 } else { released })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hotspot::aarch64::assemble;

    const NOP: u32 = 0xd503_201f;
    const RET: u32 = 0xd65f_03c0;

    /// At each instruction of a method.
    fn shapes(words: &[u32], frame_bytes: u64) -> Vec<Shape> {
        let code = assemble(words);
        let shape = |offset| {
            let (done, rest) = code.split_at(offset);
            after_prologue_part(done, frame_bytes).unwrap_or_else(|| before(rest, frame_bytes))
        };
        (0..code.len()).step_by(4).map(shape).collect()
    }

    #[test]
    fn a_small_frame_is_known_at_each_instruction() {
        // sub sp; stp; nop; ldp; add sp; b.hi; ret
        let code = [
            0xd101_03ff,
            0xa903_7bfd,
            NOP,
            0xa943_7bfd,
            0x9101_03ff,
            0x5400_0048,
            RET,
        ];
        let (none, bare, whole) = (Shape::linked(0), Shape::linked(64), Shape::whole(64));
        assert_eq!(
            shapes(&code, 64),
            [none, bare, whole, whole, bare, none, none]
        );
    }

    #[test]
    fn a_large_frame_is_known_at_each_instruction() {
        // stp; sub sp; nop; add sp; ldp; ret
        let code = [0xa9bf_7bfd, 0xd110_03ff, NOP, 0x9110_03ff, 0xa8c1_7bfd, RET];
        let (none, record, whole) = (Shape::linked(0), Shape::whole(16), Shape::whole(1040));
        assert_eq!(
            shapes(&code, 1040),
            [none, record, whole, whole, record, none]
        );
    }

    #[test]
    fn what_a_call_pushed_counts_until_it_is_released() {
        // sub sp; stp; stp xzr, x9, [sp, #-16]!; blr x8; add sp, sp, #16; b
        let code = [
            0xd101_03ff,
            0xa903_7bfd,
            0xa9bf_27ff,
            0xd63f_0100,
            0x9100_43ff,
            0x1400_0004,
        ];
        let found = shapes(&code, 64);
        assert_eq!(
            [found[2], found[4], found[5]],
            [64, 80, 64].map(Shape::whole)
        );
    }
}

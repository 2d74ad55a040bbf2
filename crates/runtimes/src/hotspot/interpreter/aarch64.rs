//! How the interpreter builds and drops a frame on aarch64.
//!
//! ```text
//! entry:  ...locals, the method...          exit:  mov sp, x29
//!         stp x29, x30, [sp, #80]                  ldp x29, x30, [sp], #16
//!         add x29, sp, #80                         and sp, x20, #-16
//!         stp xzr, x13, [sp, #64]                  ret
//!             the caller's sp; x19 from Java 20
//! ```

use super::{Held, Interpreter, Phase, Registers};
use crate::hotspot::aarch64::{OP_BYTES, Op, decode};

pub(super) const REGISTERS: Registers = Registers {
    method: 12,
    caller_sp: 13,
    bytecode: 22,
};
const IN_LINK: Held = Held::In(30);
const HEADER_BYTES: usize = 16;
const MAX_ENTRY_OPS: usize = 24;
const MAX_EXIT_OPS: usize = 24;

impl Interpreter {
    pub(super) fn study_aarch64(&mut self, codelet: &[u8], address: u64, is_entry: bool) {
        let ops: Vec<Op> = decode(codelet.get(HEADER_BYTES..).unwrap_or_default()).collect();
        let at = |index: usize| address + HEADER_BYTES as u64 + OP_BYTES * index as u64;
        let mut built = 0;
        if is_entry {
            // Intrinsics such as Math.sqrt never build a frame.
            let found =
                (0..ops.len()).find_map(|index| Some((index, builds_frame(&ops[index..])?)));
            let entered = found.map_or(ops.len(), |(index, _)| index + 1);
            let return_address = IN_LINK;
            self.add(at(0)..at(entered), Phase::Entering { return_address });
            built = entered;
            if let Some((index, (length, caller_sp))) = found {
                (built, self.registers.caller_sp) = (index + length, caller_sp);
                let has_caller_sp = false;
                self.add(at(entered)..at(built), Phase::Building { has_caller_sp });
            }
        }
        for index in built..ops.len() {
            if let Some((length, caller_sp)) = drops_frame(&ops[index..]) {
                let (rest, return_address) = (at(index + 1)..at(index + length), IN_LINK);
                self.add(at(index)..rest.start, Phase::Unlinking { caller_sp });
                self.add(
                    rest,
                    Phase::Leaving {
                        return_address,
                        caller_sp,
                    },
                );
            }
        }
    }
}

/// If `ops` start by setting the frame pointer of a method: how many it takes to store the
/// caller's sp, and its register.
fn builds_frame(ops: &[Op]) -> Option<(usize, u8)> {
    let (Op::SetFp, rest) = ops.split_first()? else {
        return None;
    };
    let mut rest = rest.iter().take(MAX_ENTRY_OPS).enumerate();
    match rest.find(|(_, op)| **op != Op::Other)? {
        (index, Op::SaveAfterZero(register)) => Some((index + 2, *register)),
        _ => None,
    }
}

/// If `ops` start by popping the record of a method: how many it takes to be gone, and the
/// register that has the caller's sp.
fn drops_frame(ops: &[Op]) -> Option<(usize, u8)> {
    let (Op::LoadRecord(0), rest) = ops.split_first()? else {
        return None;
    };
    let mut rest = rest.iter().take(MAX_EXIT_OPS).enumerate();
    let (_, Op::SetSp(register)) = rest.find(|(_, op)| **op != Op::Other)? else {
        return None;
    };
    let goes_on = |op: &Op| matches!(op, Op::Other | Op::Branch(_) | Op::MoveSp(_));
    let (last, _) = rest.find(|(_, op)| !goes_on(op))?;
    Some((last + 2, *register))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hotspot::aarch64::assemble;

    #[test]
    fn each_instruction_of_an_entry_and_an_exit_has_its_phase() {
        const NOP: u32 = 0xd503_201f;
        // stp x29, x30; add x29; nop; stp xzr, x19; nop; mov sp, x29; ldp; and sp, x20; ret; nop
        let entry = [0xa905_7bfd, 0x9101_43fd, NOP, 0xa904_4fff, NOP];
        let exit = [0x9100_03bf, 0xa8c1_7bfd, 0x927c_ee9f, 0xd65f_03c0, NOP];
        let mut interpreter = Interpreter::new(0..56, pitot_unwind::Arch::Aarch64);
        interpreter.study_aarch64(&assemble(&[&[0; 4][..], &entry, &exit].concat()), 0, true);
        let (return_address, caller_sp) = (IN_LINK, 20);
        let [entering, building, unlinking, leaving] = [
            Phase::Entering { return_address },
            Phase::Building {
                has_caller_sp: false,
            },
            Phase::Unlinking { caller_sp },
            Phase::Leaving {
                return_address,
                caller_sp,
            },
        ]
        .map(Some);
        let phases = Vec::from_iter((16..56).step_by(4).map(|pc| interpreter.phase(pc)));
        assert_eq!(phases[..5], [entering, entering, building, building, None]);
        assert_eq!(phases[5..], [None, unlinking, leaving, leaving, None]);
        assert_eq!(interpreter.registers.caller_sp, 19);
    }
}

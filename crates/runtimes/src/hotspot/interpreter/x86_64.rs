//! How the interpreter builds and drops a frame on x86-64.
//!
//! ```text
//! entry:  pop rax          exit:  leave
//!         ...locals...            pop r13
//!         push rax                mov rsp, rbx
//!         push rbp                jmp r13
//!         mov rbp, rsp
//!         push r13    the caller's sp
//!         push 0
//!         push rbx    the method
//! ```

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};
use pitot_unwind::dwarf_number;

use super::{Held, Interpreter, Phase, Registers};

/// rbx, r13 and r13.
pub(super) const REGISTERS: Registers = Registers {
    method: 3,
    caller_sp: 13,
    bytecode: 13,
};
const MAX_ENTRY_OPS: usize = 24;
const MAX_EXIT_OPS: usize = 24;

/// No sample has the register that this gives for any but a general one.
fn number(register: Register) -> u8 {
    dwarf_number(register).map_or(u8::MAX, |number| number as u8)
}

impl Interpreter {
    pub(super) fn study_x86_64(&mut self, codelet: &[u8], address: u64, is_entry: bool) {
        const LEAVE: u8 = 0xc9;
        if !is_entry && !codelet.contains(&LEAVE) {
            return;
        }
        // The code is aligned, past a header whose size and alignment vary with the release.
        let header = (address + 16).next_multiple_of(16) - address;
        let is_padding = |chunk: &&[u8; 16]| chunk[8..].iter().all(|&b| b == 0 || b == 0xcc);
        let chunks = codelet
            .get(header as usize..)
            .unwrap_or_default()
            .as_chunks()
            .0;
        let skipped = header + 16 * chunks.iter().take_while(is_padding).count() as u64;
        let code = codelet.get(skipped as usize..).unwrap_or_default();
        let ops: Vec<Instruction> =
            Decoder::with_ip(64, code, address + skipped, DecoderOptions::NONE)
                .into_iter()
                .collect();
        if is_entry {
            self.study_entry(&ops);
        }
        for (index, op) in ops.iter().enumerate() {
            if op.code() == Code::Leaveq {
                self.study_exit(&ops[index + 1..]);
            }
        }
    }

    fn study_entry(&mut self, ops: &[Instruction]) {
        let is_push = |op: &Instruction, register| {
            op.code() == Code::Push_r64 && op.op0_register() == register
        };
        let builds_frame = |ops: &[Instruction]| {
            is_push(&ops[0], Register::RBP) && is_push(&ops[2], Register::R13)
        };
        // Intrinsics such as Math.sqrt never build a frame.
        let enter = ops.windows(3).position(builds_frame).unwrap_or(ops.len());
        let mut return_address = Held::OnStack(0);
        for op in ops.iter().take(enter + 2) {
            self.add(op.ip()..op.next_ip(), Phase::Entering { return_address });
            return_address = match (op.code(), op.op0_register()) {
                (Code::Pop_r64, register) => Held::In(number(register)),
                (Code::Push_r64, Register::RBP) => Held::OnStack(8),
                (Code::Push_r64, register) if return_address == Held::In(number(register)) => {
                    Held::OnStack(0)
                }
                (Code::Jmp_rm64, _) => Held::OnStack(0),
                _ => return_address,
            };
        }
        for (index, op) in ops.iter().skip(enter + 2).take(MAX_ENTRY_OPS).enumerate() {
            let has_caller_sp = index > 0;
            self.add(op.ip()..op.next_ip(), Phase::Building { has_caller_sp });
            if is_push(op, Register::RBX) {
                break;
            }
        }
    }

    /// `ops` follow a `leave`.
    fn study_exit(&mut self, ops: &[Instruction]) {
        let sets_sp = |op: &&Instruction| {
            op.mnemonic() == Mnemonic::Mov && op.op0_register() == Register::RSP
        };
        let pop = ops.first().filter(|op| op.code() == Code::Pop_r64);
        let (Some(pop), Some(set_sp)) = (pop, ops.iter().take(MAX_EXIT_OPS).find(sets_sp)) else {
            return;
        };
        for op in ops.iter().take(MAX_EXIT_OPS) {
            let phase = Phase::Leaving {
                return_address: match op.ip() == pop.ip() {
                    true => Held::OnStack(0),
                    false => Held::In(number(pop.op0_register())),
                },
                caller_sp: number(set_sp.op1_register()),
            };
            self.add(op.ip()..op.next_ip(), phase);
            if !matches!(
                op.flow_control(),
                FlowControl::Next | FlowControl::ConditionalBranch
            ) {
                break;
            }
        }
    }
}

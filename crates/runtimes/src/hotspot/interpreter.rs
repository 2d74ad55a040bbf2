//! Where the interpreter is, and the few stretches of it in which rbp is not the running method's.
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

use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use super::layout::Layout;
use super::memory::Memory;

/// The last codelet that the JVM generates: in Java 8, and since.
const LAST_CODELETS: [&str; 2] = ["_shouldnotreachhere", "deoptimization entry points"];
const MAX_ENTRY_OPS: usize = 24;
const MAX_EXIT_OPS: usize = 24;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    In(Register),
    /// This many bytes above sp.
    OnStack(u64),
}

/// What the interpreter is doing at a pc, other than running in a whole frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The method is in rbx, the caller's sp in r13, and rbp is the caller's.
    Entering { return_address: Held },
    /// rbp is the new frame's, which lacks its method, and perhaps the caller's sp.
    Building { has_caller_sp: bool },
    /// rbp is the caller's again.
    Leaving {
        return_address: Held,
        caller_sp: Register,
    },
}

pub(super) struct Interpreter {
    pub code: Range<u64>,
    /// Sorted.
    phases: Vec<(Range<u64>, Phase)>,
}

impl Interpreter {
    /// `None` until the JVM has generated all of it.
    pub fn read(memory: &Memory, layout: &Layout) -> Option<Interpreter> {
        let layout = &layout.interpreter;
        let queue = memory.word(layout.queue)?;
        let start = memory.field(queue, layout.buffer)?;
        let bytes = memory.bytes(start, memory.field(queue, layout.used)?)?;
        let mut interpreter = Interpreter {
            code: start..start + bytes.len() as u64,
            phases: Vec::new(),
        };
        let (mut rest, mut awaited) = (&bytes[..], Vec::from(LAST_CODELETS));
        while !rest.is_empty() {
            let address = interpreter.code.end - rest.len() as u64;
            let size = layout.codelet_size.of(rest).filter(|&size| size > 0)?;
            let codelet = rest.split_off(..size as usize)?;
            let name = memory
                .text(layout.codelet_name.of(codelet)?)
                .unwrap_or_default();
            awaited.retain(|last| name != *last);
            interpreter.study(codelet, address, name.starts_with("method entry"));
        }
        interpreter.phases.sort_by_key(|(range, _)| range.start);
        awaited.is_empty().then_some(interpreter)
    }

    pub fn phase(&self, pc: u64) -> Option<Phase> {
        let index = self.phases.partition_point(|(range, _)| range.start <= pc);
        let (range, phase) = self.phases[..index].last()?;
        range.contains(&pc).then_some(*phase)
    }

    fn study(&mut self, codelet: &[u8], address: u64, is_entry: bool) {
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
            self.add(op, Phase::Entering { return_address });
            return_address = match (op.code(), op.op0_register()) {
                (Code::Pop_r64, register) => Held::In(register),
                (Code::Push_r64, Register::RBP) => Held::OnStack(8),
                (Code::Push_r64, register) if return_address == Held::In(register) => {
                    Held::OnStack(0)
                }
                (Code::Jmp_rm64, _) => Held::OnStack(0),
                _ => return_address,
            };
        }
        for (index, op) in ops.iter().skip(enter + 2).take(MAX_ENTRY_OPS).enumerate() {
            let has_caller_sp = index > 0;
            self.add(op, Phase::Building { has_caller_sp });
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
                    false => Held::In(pop.op0_register()),
                },
                caller_sp: set_sp.op1_register(),
            };
            self.add(op, phase);
            if !matches!(
                op.flow_control(),
                FlowControl::Next | FlowControl::ConditionalBranch
            ) {
                break;
            }
        }
    }

    fn add(&mut self, op: &Instruction, phase: Phase) {
        match self.phases.last_mut() {
            Some((range, last)) if range.end == op.ip() && *last == phase => {
                range.end = op.next_ip()
            }
            _ => self.phases.push((op.ip()..op.next_ip(), phase)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs JDKs 8, 17, 21 and 25"]
    fn no_jvm_generates_a_codelet_after_the_awaited_ones() {
        for version in [8, 17, 21, 25] {
            let jdk = std::env::var(format!("PITOT_TEST_JDK_{version}")).unwrap();
            let listing = Command::new(format!("{jdk}/bin/java"))
                .args(["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInterpreter"])
                .arg("-version")
                .output()
                .unwrap();
            let listing = String::from_utf8_lossy(&listing.stdout);
            let codelets: Vec<&str> = (listing.lines())
                .filter(|line| line.contains("  [0x") && line.ends_with(" bytes"))
                .collect();
            let place = |name| codelets.iter().position(|line| line.starts_with(name));
            let places = LAST_CODELETS.map(|name| place(name).unwrap());
            assert_eq!(
                places.into_iter().max(),
                Some(codelets.len() - 1),
                "{version}"
            );
        }
    }
}

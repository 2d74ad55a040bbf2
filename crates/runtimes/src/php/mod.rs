//! PHP's JIT on x86-64. Its code is jumped to, and runs in the frame of the interpreter's function.

mod names;

use std::sync::Arc;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Register};
use pitot_process::{Mapping, Module};
use pitot_unwind::{Arch, End, Exit, Frame, Module as _, Position, Start, is_return_site};

pub(crate) use self::names::function;
use crate::context::Context;
use crate::runtime::{Runtime, Sample, View, Walker};

const MAX_PROLOGUE_BYTES: usize = 128;
/// The code takes this much more stack, unless the interpreter's frame has room for it.
const EXTRA_BYTES: [u64; 2] = [0, 16];

pub(crate) struct Php {
    mapping: Mapping,
    /// `execute_ex`, in the module.
    interpreter: u64,
    /// From its stack pointer up to its return address.
    frame_size: u64,
    /// How far below the return address it saves rbp.
    saved_fp: u64,
}

impl Runtime for Php {
    fn detect(_: u32, mapping: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let module = &mapping.module;
        let is_likely = context.arch == Arch::X86_64 && module.stored.name().contains("php");
        let [function] = (module.binary.as_ref().filter(|_| is_likely)?).exported(["execute_ex"]);
        let interpreter = function?.start;
        let prologue = module.read_code(interpreter, MAX_PROLOGUE_BYTES);
        let (mut frame_size, mut saved_fp) = (0u64, None);
        let ops = Decoder::new(64, &prologue, DecoderOptions::NONE).into_iter();
        for op in ops.take_while(|op| op.flow_control() == FlowControl::Next) {
            match (op.code(), op.op0_register()) {
                (Code::Push_r64, register) => {
                    frame_size += 8;
                    saved_fp = saved_fp.or((register == Register::RBP).then_some(frame_size));
                }
                (Code::Sub_rm64_imm8 | Code::Sub_rm64_imm32, Register::RSP) => {
                    frame_size += u64::from(op.immediate(1) as u32);
                }
                _ => {}
            }
        }
        Some(Self {
            mapping: mapping.clone(),
            interpreter,
            frame_size,
            saved_fp: saved_fp?,
        })
    }

    fn fork(self: Arc<Self>, _: u32) -> Arc<dyn Runtime> {
        self
    }

    fn walker<'a>(&'a self, _: &'a Sample, _: &'a mut View) -> Option<Walker<'a>> {
        Some(Box::new(self))
    }
}

impl Php {
    /// The interpreter is called through a pointer, since extensions may replace it.
    fn may_call_interpreter(&self, pc: u64) -> bool {
        let (module, own) = (&*self.mapping.module, pc.wrapping_sub(self.mapping.bias));
        (self.mapping.start..self.mapping.end).contains(&pc)
            && match module.read_code(own.wrapping_sub(5), 5)[..] {
                [0xe8, a, b, c, d] => {
                    let offset = i32::from_le_bytes([a, b, c, d]);
                    own.wrapping_add_signed(offset.into()) == self.interpreter
                }
                _ => is_return_site(Arch::X86_64, module, own),
            }
    }
}

impl pitot_unwind::Walker<Module> for &Php {
    fn looks_at_generated_code(&self) -> bool {
        true
    }

    /// Other generated code, such as that of regular expressions, is called as any function is.
    fn walk(&self, start: &Start, frames: &mut Vec<Frame>) -> Result<Exit, End> {
        let caller = |extra| {
            let slot = start.cursor.sp.checked_add(self.frame_size + extra)?;
            let pc = (start.stack.read(slot).ok()).filter(|&pc| self.may_call_interpreter(pc))?;
            let fp = start.stack.read(slot - self.saved_fp).ok()?;
            let sp = slot.checked_add(8)?;
            Some(Position { pc, sp, fp })
        };
        let is_generated = (frames.last()).is_some_and(|it| Module::is_generated(it.module));
        let mut candidates = EXTRA_BYTES.into_iter().filter(|_| is_generated);
        let Some(caller) = candidates.find_map(caller) else {
            return Ok(Exit::Native);
        };
        frames.push(Frame {
            module: self.mapping.module.id,
            address: self.interpreter,
        });
        Ok(Exit::To(caller))
    }
}

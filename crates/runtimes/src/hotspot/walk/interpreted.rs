//! Frames of the interpreter.

use pitot_unwind::{Arch, Cursor, End, Frame, Position};

use super::state::{Step, Walk, is_past_copy};
use crate::hotspot::interpreter::{Held, Phase};
use crate::hotspot::methods::Missing;

pub(super) const INTERPRETER: &str = "Interpreter";

impl Walk<'_> {
    pub(super) fn step_interpreted(&mut self, at: Position, registers: Option<&Cursor>) -> Step {
        let stepped = match (registers, self.jvm.interpreter.phase(at.pc)) {
            (Some(registers), Some(phase)) => self.step_partial(at, phase, registers),
            // An intrinsic without a frame has called a stub. On aarch64 its return address is
            // then in some register, but the frame pointer is still its caller's.
            (None, Some(Phase::Entering { .. })) if self.arch() == Arch::X86_64 => {
                let caller = self.choose([self.by_call(at)]);
                caller.map(|caller| Step {
                    frame: None,
                    caller: Ok(caller),
                })
            }
            _ => self.step_whole(at, registers),
        };
        stepped.unwrap_or_else(|end| Step {
            frame: Some(self.jvm.label(INTERPRETER)),
            caller: if is_past_copy(end) {
                Err(end)
            } else {
                self.search(at)
            },
        })
    }

    fn step_whole(&mut self, at: Position, registers: Option<&Cursor>) -> Result<Step, End> {
        let method = self.method_slot(at)?;
        let saved = self
            .stack
            .read(at.fp.wrapping_sub(self.jvm.vm.layout.interpreter.bcp_slot));
        let bytecode = self.jvm.interpreter.registers.bytecode;
        let live = registers.and_then(|registers| self.register(registers, bytecode).ok());
        Ok(Step {
            frame: Some(self.method_frame_at(method, [live, saved.ok()])?),
            caller: self.caller_of_whole(at),
        })
    }

    fn step_partial(
        &mut self,
        at: Position,
        phase: Phase,
        registers: &Cursor,
    ) -> Result<Step, End> {
        let named = self.jvm.interpreter.registers;
        let register = |register| self.register(registers, register);
        let value = |held| match held {
            Held::In(name) => register(name).map(|pc| self.arch().strip(pc)),
            Held::OnStack(offset) => self.stack.read(at.sp.wrapping_add(offset)),
        };
        let (caller, has_method) = match phase {
            Phase::Entering { return_address } => {
                let (pc, sp) = (value(return_address)?, register(named.caller_sp)?);
                (Position { pc, sp, ..at }, true)
            }
            Phase::Building {
                has_caller_sp: true,
            } => (self.caller_of_whole(at)?, true),
            Phase::Building {
                has_caller_sp: false,
            } => {
                let sp = register(named.caller_sp)?;
                (
                    Position {
                        sp,
                        ..self.by_frame_pointer(at)?
                    },
                    true,
                )
            }
            Phase::Unlinking { caller_sp } => {
                let (sp, caller) = (register(caller_sp)?, self.by_frame_pointer(at)?);
                (Position { sp, ..caller }, false)
            }
            Phase::Leaving {
                return_address,
                caller_sp,
            } => {
                let (pc, sp) = (value(return_address)?, register(caller_sp)?);
                (Position { pc, sp, ..at }, false)
            }
        };
        let method = register(named.method).ok().filter(|_| has_method);
        // An intrinsic pushes and pops as it likes, below a return address that stays in place.
        let below_caller = register(named.caller_sp).and_then(|sp| {
            let pc = self.stack.read(sp.wrapping_sub(8))?;
            Ok(Position { pc, sp, ..at })
        });
        let is_entering = matches!(phase, Phase::Entering { .. }) && self.arch() == Arch::X86_64;
        Ok(Step {
            caller: Ok(self.choose(
                [Ok(caller)]
                    .into_iter()
                    .chain(is_entering.then_some(below_caller)),
            )?),
            // An intrinsic uses that register for its work, and its time then goes to the caller.
            frame: method.and_then(|method| self.method_frame_at(method, [None; 2]).ok()),
        })
    }

    /// The first of `bcps` that lies in the method gives the line.
    fn method_frame_at(&mut self, method: u64, bcps: [Option<u64>; 2]) -> Result<Frame, End> {
        let jvm = &mut *self.jvm;
        match jvm
            .methods
            .get(&jvm.vm, &mut jvm.changes, method, self.time)
        {
            Ok(known) => {
                let bcp = bcps
                    .into_iter()
                    .flatten()
                    .find(|bcp| known.method.code.contains(bcp));
                Ok(known.interpreted_frame(&jvm.vm, bcp))
            }
            Err(Missing::Invalid) => Err(End::BadFrame),
            Err(missing) => Ok(self.unnamed(missing)),
        }
    }
}

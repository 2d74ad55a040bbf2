//! Frames of the interpreter.

use iced_x86::Register;
use pitot_unwind::{Cursor, End, Frame, Position};

use super::state::{Step, Walk, is_past_copy};
use crate::hotspot::interpreter::{Held, Phase};
use crate::hotspot::methods::Missing;
use crate::hotspot::prologue::Shape;

pub(super) const INTERPRETER: &str = "Interpreter";

impl Walk<'_> {
    pub(super) fn step_interpreted(&mut self, at: Position, registers: Option<&Cursor>) -> Step {
        let stepped = match (registers, self.jvm.interpreter.phase(at.pc)) {
            (Some(registers), Some(phase)) => self.step_partial(at, phase, registers),
            // An intrinsic without a frame has called a stub.
            (None, Some(Phase::Entering { .. })) => {
                let caller = self.choose([self.by_shape(at, Shape::FRAMELESS)]);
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
        let live = registers.and_then(|registers| self.register(registers, Register::R13).ok());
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
        let register = |register| self.register(registers, register);
        let value = |held| match held {
            Held::In(name) => register(name),
            Held::OnStack(offset) => self.stack.read(at.sp.wrapping_add(offset)),
        };
        let (caller, has_method) = match phase {
            Phase::Entering { return_address } => {
                let (pc, sp) = (value(return_address)?, register(Register::R13)?);
                (Position { pc, sp, ..at }, true)
            }
            Phase::Building {
                has_caller_sp: true,
            } => (self.caller_of_whole(at)?, true),
            Phase::Building {
                has_caller_sp: false,
            } => {
                let sp = register(Register::R13)?;
                (
                    Position {
                        sp,
                        ..self.by_frame_pointer(at)?
                    },
                    true,
                )
            }
            Phase::Leaving {
                return_address,
                caller_sp,
            } => {
                let (pc, sp) = (value(return_address)?, register(caller_sp)?);
                (Position { pc, sp, ..at }, false)
            }
        };
        let method = register(Register::RBX).ok().filter(|_| has_method);
        // An intrinsic pushes and pops as it likes, below a return address that stays in place.
        let below_caller = register(Register::R13).and_then(|sp| {
            let pc = self.stack.read(sp.wrapping_sub(8))?;
            Ok(Position { pc, sp, ..at })
        });
        let is_entering = matches!(phase, Phase::Entering { .. });
        Ok(Step {
            caller: Ok(self.choose(
                [Ok(caller)]
                    .into_iter()
                    .chain(is_entering.then_some(below_caller)),
            )?),
            // An intrinsic uses rbx for its work, and its time then goes to the caller.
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

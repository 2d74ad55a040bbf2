//! Samples whose address the hardware noted before it interrupted: Intel's PEBS and AMD's IBS.
//!
//! The parts of such a sample are from up to three moments:
//!
//! ```text
//!          before the instruction   just after it   at the interrupt, a little later
//!   PEBS   pc                       registers       stack bytes, chain
//!   IBS    pc                                       registers, stack bytes, chain
//! ```
//!
//! The stack that is wanted is that of the first. The chain starts with the interrupt's pc, which
//! shows how far the program has gone on. If that is one instruction, it is undone. If it is more,
//! the code must bear out each caller, and the stack ends where it does not. That the function has
//! returned and been called again from elsewhere shows only over many samples: see [`reentry`].

mod from_instruction;
mod from_interrupt;
mod history;
mod links;
mod reentry;

pub(crate) use self::history::{Histories, Sampled};
use crate::calls::Evidence;
use crate::code::flow::{Flow, Step};
use crate::cursor::Cursor;
use crate::snapshot::{Precise, RegistersOf};
use crate::space::Site;
use crate::stack::Stack;
use crate::walk::Walk;
use crate::{AddressSpace, Arch, End};

/// More frames than this do not come or go before the interrupt.
const MAX_CHANGED_FRAMES: usize = 6;

/// Finds the frames that a walk must start with.
struct Rewind<'w, 'a, S: AddressSpace> {
    walk: &'w mut Walk<'a, S>,
    leaf: Site<'a, S::Module>,
    /// The sampled instruction, if the pc is exact and its code can be read.
    step: Option<Step>,
    /// The pc at the interrupt.
    interrupt: Option<u64>,
}

impl<'a, S: AddressSpace> Walk<'a, S> {
    /// Appends the callers that may have changed, and leaves `cursor` where the walk can go on.
    pub fn rewind(
        &mut self,
        precise: Precise,
        chain: &[u64],
        cursor: &mut Cursor,
        stack: &Stack,
    ) -> Result<(), End> {
        let interrupt = chain.first().copied();
        let Some(mut rewind) = self.start_rewind(precise.is_exact, interrupt) else {
            return Ok(());
        };
        let is_prompt = interrupt.is_some_and(|pc| match rewind.step {
            Some(step) => step.leads_to(pc.wrapping_sub(rewind.leaf.bias)),
            None => !precise.is_exact && pc == cursor.pc,
        });
        match (precise.registers, interrupt) {
            _ if is_prompt => {
                rewind.undo(cursor);
                Ok(())
            }
            (RegistersOf::Interrupt, Some(pc)) => {
                rewind.with_interrupts_registers(pc, cursor, stack)
            }
            (registers, _) => rewind.with_instructions_registers(registers, cursor, stack),
        }
    }

    /// The same for a sample that has only a chain, which starts at the interrupt. Gives the rest.
    pub fn rewind_chain<'c>(&mut self, chain: &'c [u64], is_exact: bool) -> Result<&'c [u64], End> {
        let used = match self.start_rewind(is_exact, chain.first().copied()) {
            Some(mut rewind) => rewind.with_chain(chain)?,
            None => 1,
        };
        Ok(chain.get(used..).unwrap_or_default())
    }

    fn start_rewind(
        &mut self,
        is_exact: bool,
        interrupt: Option<u64>,
    ) -> Option<Rewind<'_, 'a, S>> {
        let leaf = self.site.filter(|_| self.state.arch == Arch::X86_64)?;
        self.sampled = Some(Sampled {
            index: self.frames.len().saturating_sub(1),
            leaf,
            interrupt,
        });
        let mut rewind = Rewind {
            walk: self,
            leaf,
            step: None,
            interrupt,
        };
        rewind.step = is_exact.then(|| rewind.sampled_step()).flatten();
        Some(rewind)
    }
}

impl<S: AddressSpace> Rewind<'_, '_, S> {
    fn flow(&self) -> Option<Flow> {
        self.step.map(|step| step.flow)
    }

    fn is_owned(&self, pc: u64) -> bool {
        self.walk.locator.space.owner(pc).is_some()
    }

    fn rest_on(&mut self, evidence: Evidence) {
        self.walk.is_unsure |= evidence != Evidence::Proven;
    }

    /// Makes the registers from just after any instruction but a `ret` fit the leaf's rule.
    fn undo(&mut self, cursor: &mut Cursor) {
        match self.step {
            // Whatever it did to the frame, the next instruction's rule knows.
            Some(step) if step.flow == Flow::Straight => {
                let next = self.leaf.at(step.next);
                (cursor.pc, self.walk.site) = (next.address(), Some(next));
            }
            Some(step) if matches!(step.flow, Flow::Call(_)) => {
                cursor.sp = cursor.sp.wrapping_add(8);
            }
            _ => {}
        }
    }

    /// Whether the sampled instruction is a call whose return address is on top of the stack.
    fn has_just_called(&self, cursor: &Cursor, stack: &Stack) -> bool {
        let is_on_top = |step: Step| stack.read(cursor.sp) == Ok(self.leaf.at(step.next).address());
        matches!(self.flow(), Some(Flow::Call(_))) && self.step.is_some_and(is_on_top)
    }
}

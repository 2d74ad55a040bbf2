//! The registers of the frame that a walk has reached, and how rules change them.

use crate::arch::{PRESERVED, REGISTERS};
use crate::rule::{CompactRule, GeneralRule, Source, Value};
use crate::stack::Stack;
use crate::{Arch, End, Registers, expression};

/// The registers that identify a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
}

#[derive(Clone)]
pub struct Cursor {
    pub arch: Arch,
    pub pc: u64,
    pub sp: u64,
    /// A guess gave `sp`, so it is only a lower bound.
    pub sp_is_vague: bool,
    values: [u64; REGISTERS],
    /// One bit for each of `values` that holds in this frame.
    known: u32,
    preserved_mask: u32,
    /// Where each of [`Arch::preserved`] was last saved, or 0. Few are ever needed, so they are
    /// read on demand.
    saved_at: [u64; PRESERVED],
    /// How the walk ends if it needs a register that is not known.
    when_unknown: End,
}

/// Where a compact rule leads.
#[derive(Clone, Copy)]
pub(crate) struct Return {
    pub pc: u64,
    pub sp: u64,
}

impl Cursor {
    pub fn new(arch: Arch, registers: &Registers) -> Cursor {
        Cursor {
            arch,
            pc: registers.pc,
            sp: registers.sp,
            sp_is_vague: false,
            values: registers.values,
            known: registers.known,
            preserved_mask: arch.preserved().iter().map(|register| 1 << register).sum(),
            saved_at: [0; PRESERVED],
            when_unknown: End::NoUnwindInfo,
        }
    }

    /// A frame of which no other register is known.
    pub fn at(arch: Arch, Position { pc, sp, fp }: Position) -> Cursor {
        let mut values = [0; REGISTERS];
        values[usize::from(arch.fp())] = fp;
        let known = 1 << arch.fp();
        Cursor::new(
            arch,
            &Registers {
                pc,
                sp,
                values,
                known,
            },
        )
    }

    /// `fp` stands in for a frame pointer that is not known.
    pub fn position(&self, stack: &Stack, fp: u64) -> Position {
        Position {
            pc: self.pc,
            sp: self.sp,
            fp: self.get(self.arch.fp(), stack).unwrap_or(fp),
        }
    }

    /// A register, by its number in DWARF.
    #[inline(always)]
    pub fn get(&self, register: u8, stack: &Stack) -> Result<u64, End> {
        if register == self.arch.sp() {
            return Ok(self.sp);
        }
        if let Some(index) = self.arch.preserved_index(register) {
            // In an epilogue, gcc's CFI still names the slot of a register that has been popped.
            // That slot is below the copy, and the register has its value back.
            let address = self.saved_at[index];
            if address != 0 && address >= stack.start() {
                return stack.read(address);
            }
        }
        match self.values.get(usize::from(register)) {
            Some(&value) if self.known >> register & 1 == 1 => Ok(value),
            _ => Err(self.when_unknown),
        }
    }

    /// The same frame, with the registers that were saved in `stack` read out of it.
    pub fn detached(&self, stack: &Stack) -> Cursor {
        let mut detached = self.clone();
        for &register in self.arch.preserved() {
            if let Ok(value) = self.get(register, stack) {
                detached.set(register, Ok(value));
            }
        }
        detached
    }

    /// Where `rule` leads. The cursor stays, so that another rule can be tried.
    #[inline(always)]
    pub(crate) fn peek(&self, rule: &CompactRule, stack: &Stack) -> Result<Return, End> {
        let sp = if self.sp_is_vague && rule.has_frame_record(self.arch) {
            let record = self.get(self.arch.fp(), stack)?;
            record.wrapping_add(8 * u64::from(rule.slots[0]))
        } else {
            let base = self.get(rule.cfa_register, stack)?;
            base.wrapping_add_signed(rule.cfa_offset.into())
        };
        let slot = sp.wrapping_sub(8 * u64::from(rule.return_slot));
        let pc = match self.arch.link() {
            Some(link) if rule.return_slot == 0 => self.get(link, stack)?,
            _ => stack.read(slot)?,
        };
        let pc = self.arch.strip(pc);
        Ok(Return { pc, sp })
    }

    /// Moves to the caller that [`Cursor::peek`] found.
    #[inline(always)]
    pub(crate) fn advance(&mut self, rule: &CompactRule, to: Return) {
        self.note_saved(self.arch, rule, to.sp);
        self.pc = to.pc;
        self.sp = to.sp;
        self.sp_is_vague = false;
        self.known &= self.preserved_mask;
    }

    /// Notes where the frame that ends at `cfa` keeps its caller's registers.
    #[inline(always)]
    pub(crate) fn note_saved(&mut self, arch: Arch, rule: &CompactRule, cfa: u64) {
        let slots = &rule.slots[..arch.preserved().len()];
        if slots.iter().fold(0, |any, slot| any | slot) == 0 {
            return;
        }
        for (address, &slot) in self.saved_at.iter_mut().zip(slots) {
            let new = cfa.wrapping_sub(8 * u64::from(slot));
            *address = std::hint::select_unpredictable(slot == 0, *address, new);
        }
    }

    /// The caller's cursor under `rule`.
    pub(crate) fn follow(&self, rule: &GeneralRule, stack: &Stack) -> Result<Cursor, End> {
        let cfa = self.evaluate(&rule.cfa, None, stack)?;
        let pc = match (self.arch.link(), &rule.return_address) {
            // At its last instruction, the CFI of glibc's resolver names a slot that was popped.
            (Some(link), Source::AtCfaPlus(offset))
                if cfa.wrapping_add_signed(*offset) < self.sp =>
            {
                self.get(link, stack)?
            }
            (_, source) => self.evaluate(source, Some(cfa), stack)?,
        };
        let mut caller = Cursor {
            pc: self.arch.strip(pc),
            sp: cfa,
            sp_is_vague: false,
            known: self.known & self.preserved_mask,
            ..*self
        };
        for (register, source) in &rule.registers {
            if *register == self.arch.sp() {
                caller.sp = self.evaluate(source, Some(cfa), stack)?;
            } else if let Some(index) = self.arch.preserved_index(*register)
                && let Some(Ok(slot)) = self.slot(source, Some(cfa), stack)
            {
                // After realigning the stack, gcc's CFI finds slots through rbp, and goes on
                // doing so once rbp has been popped. Those are no longer in the frame.
                let is_stale = matches!(source, Source::AtExpression(_))
                    && !rule.is_signal
                    && !(self.sp..cfa).contains(&slot);
                if !is_stale {
                    caller.saved_at[index] = slot;
                }
            } else {
                caller.set(*register, self.evaluate(source, Some(cfa), stack));
            }
        }
        Ok(caller)
    }

    fn set(&mut self, register: u8, value: Result<u64, End>) {
        if let Some(index) = self.arch.preserved_index(register) {
            self.saved_at[index] = 0;
        }
        match value {
            Ok(value) => {
                self.values[usize::from(register)] = value;
                self.known |= 1 << register;
            }
            Err(end) => {
                self.known &= !(1 << register);
                self.when_unknown = end;
            }
        }
    }

    fn evaluate(&self, source: &Source, cfa: Option<u64>, stack: &Stack) -> Result<u64, End> {
        match source {
            Source::Value(value) => self.resolve(value, stack),
            Source::CfaPlus(offset) => cfa_plus(cfa, *offset),
            Source::Expression(code) => self.run(code, cfa, stack),
            _ => stack.read(self.slot(source, cfa, stack).ok_or(End::NoUnwindInfo)??),
        }
    }

    /// The address of a source that lies in memory.
    fn slot(&self, source: &Source, cfa: Option<u64>, stack: &Stack) -> Option<Result<u64, End>> {
        match source {
            Source::Value(value) => Some(self.resolve(&value.address()?, stack)),
            Source::AtCfaPlus(offset) => Some(cfa_plus(cfa, *offset)),
            Source::AtExpression(code) => Some(self.run(code, cfa, stack)),
            Source::Unknown | Source::CfaPlus(_) | Source::Expression(_) => None,
        }
    }

    fn run(&self, code: &[u8], cfa: Option<u64>, stack: &Stack) -> Result<u64, End> {
        expression::evaluate(code, cfa, stack, |register| match u8::try_from(register) {
            // The CFI of a PLT reads rip.
            Ok(number) if number == self.arch.register_count() => Ok(self.pc),
            Ok(number) => self.get(number, stack),
            Err(_) => Err(End::BadFrame),
        })
    }

    fn resolve(&self, value: &Value, stack: &Stack) -> Result<u64, End> {
        let (first, after_loads) = value.offsets();
        let base = self.get(value.register, stack)?;
        let mut result = base.wrapping_add_signed(first.into());
        for &offset in after_loads {
            result = stack.read(result)?.wrapping_add_signed(offset.into());
        }
        Ok(result)
    }
}

fn cfa_plus(cfa: Option<u64>, offset: i64) -> Result<u64, End> {
    Ok(cfa.ok_or(End::BadFrame)?.wrapping_add_signed(offset))
}

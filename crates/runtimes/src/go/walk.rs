//! The way out of each function that switches stacks.

use pitot_process::Module;
use pitot_unwind::{Arch, End, Exit, Frame, Position, Start, Walker};

use super::Go;
use super::code::{Call, Code, Switch};
use super::goroutine::Goroutine;
use super::sightings::{GAP, Place, Sighting};
use crate::state::lock;

const RBP: u8 = 6;
/// Every goroutine's stack ends at a multiple of this, so the rest of an address tells its depth.
const STACK_ALIGNMENT: u64 = 2048;
/// `newstack` calls these to give the thread to other goroutines.
const PREEMPTION: [&[u8]; 3] = [
    b"runtime.gopreempt_m",
    b"runtime.goschedImpl",
    b"runtime.preemptPark",
];

pub(super) struct GoWalker<'a> {
    pub go: &'a Go,
    pub code: Code<'a>,
    pub time: u64,
}

impl Walker<Module> for GoWalker<'_> {
    fn owns(&self, pc: u64) -> bool {
        self.code.switch_at(pc).is_some()
    }

    fn walk(&self, start: &Start, frames: &mut Vec<Frame>) -> Result<Exit, End> {
        let address = start.cursor.pc.wrapping_sub(u64::from(!start.is_exact));
        let (Some((function, switch)), Some(size)) =
            (self.code.switch_at(address), self.code.frame_size(address))
        else {
            return Ok(Exit::Native);
        };
        // Where its return address is, unless it has switched.
        let slot = start.cursor.sp.wrapping_add(size);
        match switch {
            _ if start.cursor.arch != Arch::X86_64 => Err(End::StackUnreadable),
            Switch::OutOfC => self.out_of_callback(start, slot, frames),
            _ if self.is_on_callers_stack(start, slot) => Ok(Exit::Native),
            Switch::Resumption => Err(End::Root),
            Switch::Growth => self.out_of_growth(start, frames),
            Switch::IntoC | Switch::Other => {
                let exit = self.by_frame_pointer(start, function, size > 0, frames);
                match exit {
                    Err(_) if switch == Switch::IntoC => {
                        self.out_of_c(start, function, size > 0, frames)
                    }
                    exit => exit,
                }
            }
        }
    }
}

impl GoWalker<'_> {
    /// Whether the frame pointer is at this frame's record or its caller's, as they lie by sp.
    fn is_on_callers_stack(&self, start: &Start, slot: u64) -> bool {
        let caller = (start.stack.read(slot).ok()).and_then(|pc| self.code.call(pc));
        let fp = start.cursor.get(RBP, start.stack).ok();
        caller.zip(fp).is_some_and(|(caller, fp)| {
            fp == slot.wrapping_sub(8) || fp == caller.record(slot.wrapping_add(8))
        })
    }

    /// The address of the frame that is so many calls inside the last.
    fn callee(&self, start: &Start, frames: &[Frame], depth: usize) -> Option<u64> {
        let frame = frames.iter().rev().nth(depth).filter(|_| !start.is_exact)?;
        self.code.address_of(*frame)
    }

    /// Before Go 1.21 these functions had no frame record, so the frame pointer skips their caller.
    fn by_frame_pointer(
        &self,
        start: &Start,
        function: u64,
        has_record: bool,
        frames: &mut Vec<Frame>,
    ) -> Result<Exit, End> {
        let (pc, exit) = past_record(start).ok_or(End::StackUnreadable)?;
        if !has_record {
            let called = self.code.call(pc).and_then(|call| call.target);
            let maker = || self.code.closure_maker(self.callee(start, frames, 1)?);
            let skipped = called.or_else(maker).and_then(|caller| {
                match self.code.calls_between(caller, function)[..] {
                    [] => None,
                    [only] => Some(self.code.frame_at(only - 1)),
                    _ => Some(self.code.frame_at(caller)),
                }
            });
            frames.push(skipped.unwrap_or(Frame::UNKNOWN_CALLER));
        }
        Ok(exit)
    }

    /// C code has broken the kernel's chain, but has saved the frame pointer.
    fn out_of_c(
        &self,
        start: &Start,
        function: u64,
        has_record: bool,
        frames: &mut Vec<Frame>,
    ) -> Result<Exit, End> {
        let fp = start.cursor.get(RBP, start.stack)?;
        let sight = |goroutine: &mut Goroutine| {
            let mut call = self.code.call(goroutine.word(fp.checked_add(8)?)?)?;
            let mut sp = fp.checked_add(16)?;
            if !has_record {
                let calls = self.code.calls_between(call.target?, function);
                call = self.code.call(*calls.first()?)?;
                sp = sp.checked_sub(call.frame_size + 8)?;
            }
            // The C function is the first argument.
            let entry = goroutine.word(sp).filter(|_| call.target == Some(function));
            Some(Sighting {
                entry: Some(entry?),
                callers: goroutine.callers(call, sp)?,
            })
        };
        let end = self.infer(start, (function, fp % STACK_ALIGNMENT), sight, frames);
        Err(end.unwrap_or(End::StackUnreadable))
    }

    /// A function found no room for its frame, or was told so in order to preempt it.
    fn out_of_growth(&self, start: &Start, frames: &mut Vec<Frame>) -> Result<Exit, End> {
        let inner = self.callee(start, frames, 2);
        if inner.is_some_and(|inner| PREEMPTION.contains(&self.code.name_at(inner))) {
            return Err(End::Root);
        }
        let (call, sp) = (self.call_in_need(start, frames)).ok_or(End::StackUnreadable)?;
        let needy = call.target.map(|start| self.code.frame_at(start));
        let caller = self.code.frame_at(call.pc - 1);
        // Since Go 1.21, the frame pointer is cleared.
        let fp = start.cursor.get(RBP, start.stack);
        let exit = past_record(start).filter(|_| fp == Ok(call.record(sp)));
        let sight = |goroutine: &mut Goroutine| {
            let below = (goroutine.word(sp.checked_sub(16)?)).and_then(|pc| self.code.call(pc));
            let is_needy = |below: &Call| {
                let target = below.target.map(|target| self.code.name_at(target));
                target.is_some_and(|name| name.starts_with(b"runtime.morestack"))
            };
            // As a return address, this stands for the function's start.
            let needy = (call.target.map(|start| start + 1))
                .or(below.filter(is_needy).map(|below| below.pc));
            Some(Sighting {
                entry: None,
                callers: [vec![needy.unwrap_or(GAP)], goroutine.callers(call, sp)?].concat(),
            })
        };
        if (needy.is_none() || exit.is_none())
            && let Some(end) = self.infer(start, (call.pc, sp), sight, frames)
        {
            return Err(end);
        }
        frames.extend([needy.unwrap_or(Frame::UNKNOWN_CALLER), caller]);
        match exit {
            _ if call.is_root => Err(End::Root),
            Some((_, exit)) => Ok(exit),
            None => Err(End::StackUnreadable),
        }
    }

    /// The call of the function that needs room, and its caller's stack pointer. `newstack` keeps
    /// them in its copy of `m.morebuf`, followed by the goroutine and by zeros.
    fn call_in_need(&self, start: &Start, frames: &[Frame]) -> Option<(Call, u64)> {
        let size = self.code.frame_size(self.callee(start, frames, 1)?)?;
        let first = start.cursor.sp.checked_sub(size + 8)?;
        let slots = (first..start.cursor.sp).step_by(8);
        let words: Vec<u64> = slots.map_while(|at| start.stack.read(at).ok()).collect();
        words.windows(6).find_map(|words| match *words {
            [sp, pc, g, 0, 0, 0] if sp.min(g) > 0 && (sp | g) % 8 == 0 => {
                Some((self.code.call(pc)?, sp))
            }
            _ => None,
        })
    }

    /// The goroutine's stack goes on as if `asmcgocall` had called back itself. The C frames are
    /// on the thread's stack, of which the sample has nothing.
    fn out_of_callback(
        &self,
        start: &Start,
        slot: u64,
        frames: &mut Vec<Frame>,
    ) -> Result<Exit, End> {
        let made_up = start.stack.read(slot)?;
        let size = match self.code.frame_size(made_up) {
            Some(size) if self.code.name_at(made_up) == b"runtime.systemstack_switch" => size,
            _ => return Ok(Exit::Native),
        };
        frames.push(Frame::UNKNOWN_CALLER);
        let sp = slot.wrapping_add(size + 16);
        let pc = start.stack.read(sp.wrapping_sub(8))?;
        let fp = self.code.call(pc).ok_or(End::BadFrame)?.record(sp);
        Ok(Exit::To(Position { pc, sp, fp }))
    }

    /// Appends the callers that have been sighted at `place`, after one more look.
    fn infer(
        &self,
        start: &Start,
        place: Place,
        sight: impl FnOnce(&mut Goroutine) -> Option<Sighting>,
        frames: &mut Vec<Frame>,
    ) -> Option<End> {
        let new = sight(&mut Goroutine::new(&self.code, self.go.memory.as_ref()?));
        let mut sightings = lock(&self.go.sightings);
        if let Some(new) = new {
            sightings.note(place, new, self.time);
        }
        let callers = sightings.callers(place, self.time, start.leads_to_callee)?;
        frames.extend(callers.into_iter().map(|pc| match pc {
            GAP => Frame::UNKNOWN_CALLER,
            pc => self.code.frame_at(pc - 1),
        }));
        Some(End::RootByInference)
    }
}

/// The return address in the frame pointer's record, and the way on from there.
fn past_record(start: &Start) -> Option<(u64, Exit)> {
    let record = start.cursor.get(RBP, start.stack).ok()?;
    let word = |offset| start.stack.read(record.checked_add(offset)?).ok();
    match word(0).zip(word(8)).filter(|_| record >= start.cursor.sp) {
        Some((fp, pc)) => {
            let sp = record.checked_add(16)?;
            Some((pc, Exit::To(Position { pc, sp, fp })))
        }
        None => Some((*(start.chain)().first()?, Exit::Chain)),
    }
}

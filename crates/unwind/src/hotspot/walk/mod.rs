//! The walk through a run of frames in the JVM's code cache, up to the native code that called it.
//!
//! The frame of a caller is always whole, and has one way out. A leaf may be anywhere in building
//! or dropping its frame, so each way out that its code suggests is tried until one leads to a
//! caller that makes sense: see [`Walk::is_plausible`].

mod compiled;
mod interpreted;
mod site;
mod stubs;

use super::methods::Missing;
use super::prologue::Shape;
use super::{Jvm, STALE, UNREAD};
use crate::cursor::Cursor;
use crate::stack::Stack;
use crate::{End, Frame};

pub(super) use self::site::Site;

/// The registers that identify a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub pc: u64,
    /// For a compiled frame, as it was before any adapter extended it.
    pub sp: u64,
    pub fp: u64,
}

/// What one frame gives. One that is all but dropped has no name.
struct Step {
    frame: Option<Frame>,
    caller: Result<Position, End>,
}

pub(crate) struct Walk<'a> {
    jvm: &'a mut Jvm,
    time: u64,
    stack: &'a Stack<'a>,
    /// Whether an address is in the code of a file.
    is_native: &'a dyn Fn(u64) -> bool,
    /// Some caller was found by searching the stack.
    pub guessed: bool,
    missing: Option<Missing>,
}

impl Jvm {
    /// Whether the JVM generated the code at `pc`.
    pub fn owns(&self, pc: u64) -> bool {
        self.code.contains(pc)
    }

    pub fn interprets_at(&self, pc: u64) -> bool {
        self.interpreter.code.contains(&pc)
    }

    pub(crate) fn code_at(&self, pc: u64, length: u64) -> Option<Vec<u8>> {
        self.vm.memory.some_bytes(pc, length)
    }

    /// The addresses of the method, the stub or the interpreter that holds `pc`.
    pub(crate) fn extent(&mut self, pc: u64, time: u64) -> Option<std::ops::Range<u64>> {
        if self.interprets_at(pc) {
            return Some(self.interpreter.code.clone());
        }
        self.changes.catch_up(&self.vm, time);
        let blob = self.code.find(&self.vm, &mut self.changes, pc, time);
        blob.ok().map(|blob| blob.extent.clone())
    }

    /// Names the compiled code or stub at `pc`, for a sample that has no stack.
    pub fn frame_at(&mut self, pc: u64, time: u64) -> Frame {
        let stack = Stack::new(0, &[], false);
        let mut walk = Walk::new(self, time, &stack, &|_| false);
        if walk.jvm.interpreter.code.contains(&pc) {
            return walk.jvm.label(interpreted::INTERPRETER);
        }
        match walk.site(pc, true) {
            Ok(site) => walk.site_frame(&site),
            Err(missing) => walk.unnamed(missing),
        }
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        jvm: &'a mut Jvm,
        time: u64,
        stack: &'a Stack<'a>,
        is_native: &'a dyn Fn(u64) -> bool,
    ) -> Self {
        jvm.changes.catch_up(&jvm.vm, time);
        jvm.code.limit_size();
        Walk {
            jvm,
            time,
            stack,
            is_native,
            guessed: false,
            missing: None,
        }
    }

    /// Appends at least one frame, from the cursor's on. Execution stopped there if `exact`.
    pub fn run(
        &mut self,
        cursor: &Cursor,
        exact: bool,
        frames: &mut Vec<Frame>,
    ) -> Result<Position, End> {
        let first = frames.len();
        let outcome = self.walk(cursor, exact, frames);
        if frames.len() == first {
            frames.push(self.unnamed(Missing::Invalid));
        }
        let tally = &mut self.jvm.tally;
        tally.samples += 1;
        let is_stale = self.missing == Some(Missing::Stale);
        tally.stale += u64::from(is_stale);
        tally.unloading += u64::from(is_stale && self.jvm.changes.has_unloaded_since(self.time));
        tally.unread += u64::from(self.missing == Some(Missing::Unread));
        outcome
    }

    fn walk(
        &mut self,
        cursor: &Cursor,
        exact: bool,
        frames: &mut Vec<Frame>,
    ) -> Result<Position, End> {
        let mut at = Position {
            pc: cursor.pc,
            sp: cursor.sp,
            fp: cursor.get(cursor.arch.fp(), self.stack).unwrap_or(0),
        };
        let mut registers = exact.then_some(cursor);
        loop {
            let Step { frame, caller } = match self.jvm.interpreter.code.contains(&at.pc) {
                true => self.step_interpreted(at, registers),
                false => self.step_blob(at, registers),
            };
            frames.extend(frame);
            let caller = caller?;
            // Moving up the stack bounds the walk by the size of the copy.
            if registers.take().is_none() && caller.sp <= at.sp {
                return Err(End::BadFrame);
            }
            if !self.jvm.owns(caller.pc) {
                return (self.is_native)(caller.pc)
                    .then_some(caller)
                    .ok_or(End::BadFrame);
            }
            at = caller;
        }
    }

    fn unnamed(&mut self, missing: Missing) -> Frame {
        self.missing = Some(missing);
        self.jvm.label(match missing {
            Missing::Unread => UNREAD,
            Missing::Stale | Missing::Invalid => STALE,
        })
    }

    /// The caller of a frame with this shape.
    fn by_shape(&self, at: Position, shape: Shape) -> Result<Position, End> {
        let slot = at.sp.wrapping_add(shape.depth);
        Ok(Position {
            pc: self.stack.read(slot)?,
            sp: slot.wrapping_add(8),
            fp: match shape.has_saved_fp {
                true => self.stack.read(slot.wrapping_sub(8))?,
                false => at.fp,
            },
        })
    }

    /// The caller of a frame that starts with `push rbp; mov rbp, rsp`.
    fn by_frame_pointer(&self, at: Position) -> Result<Position, End> {
        const LARGEST_FRAME: u64 = 1 << 20;
        let depth = at.fp.wrapping_sub(at.sp);
        match depth < LARGEST_FRAME && depth.is_multiple_of(8) {
            true => self.by_shape(at, Shape::whole(depth + 16)),
            false => Err(End::BadFrame),
        }
    }

    /// The first of the candidates that is plausible. If none is, the first one's failure.
    fn choose(
        &mut self,
        candidates: impl IntoIterator<Item = Result<Position, End>>,
    ) -> Result<Position, End> {
        let mut failure = None;
        for candidate in candidates {
            match candidate {
                Ok(caller) if self.is_plausible(caller, LOOKAHEAD) => return Ok(caller),
                other => failure.get_or_insert(other.err().unwrap_or(End::BadFrame)),
            };
        }
        Err(failure.unwrap_or(End::BadFrame))
    }

    /// Whether a call could return here, and so on for `lookahead` further frames. What lies past
    /// the copy, or in code that can no longer be read, is given the benefit of the doubt.
    fn is_plausible(&mut self, at: Position, lookahead: u32) -> bool {
        if !self.jvm.owns(at.pc) {
            return (self.is_native)(at.pc);
        }
        let next = if self.jvm.interpreter.code.contains(&at.pc) {
            return self.is_interpreted_frame(at);
        } else if at.pc == self.jvm.vm.call_stub_return {
            let caller = self.by_frame_pointer(at);
            return caller.map_or_else(is_past_copy, |caller| (self.is_native)(caller.pc));
        } else {
            match self.return_site(at) {
                Ok(site) if !site.is_return => return false,
                Ok(site) if site.blob.frame_bytes == 0 || lookahead == 0 => return true,
                Ok(site) => self.by_shape(at, site.shape),
                Err(missing) => return missing != Missing::Invalid,
            }
        };
        next.map_or_else(is_past_copy, |next| {
            self.jvm.owns(next.pc) && self.is_plausible(next, lookahead - 1)
        })
    }
}

const LOOKAHEAD: u32 = 1;

fn is_past_copy(end: End) -> bool {
    matches!(end, End::CopyExhausted | End::StackUnreadable)
}

//! The walk through a run of frames in the JVM's code cache, up to the native code that called it.
//!
//! The frame of a caller is always whole, and has one way out. A leaf may be anywhere in building
//! or dropping its frame, so each way out that its code suggests is tried until one leads to a
//! caller that makes sense: see [`callers`].

mod callers;
mod compiled;
mod interpreted;
mod site;
mod state;
mod stubs;

use std::cell::RefCell;
use std::ops::Range;

use pitot_unwind::{End, Exit, Frame, Position, Stack, Start, Walker};

use self::state::Step;
pub(super) use self::state::Walk;
use super::jvm::Jvm;
use super::methods::Missing;
use super::waits::Entry;

/// A JVM at the time of a sample.
pub struct JvmWalker<'a> {
    jvm: RefCell<&'a mut Jvm>,
    time: u64,
}

impl<'a> JvmWalker<'a> {
    pub fn new(jvm: &'a mut Jvm, time: u64) -> Self {
        jvm.entry = None;
        let jvm = RefCell::new(jvm);
        Self { jvm, time }
    }
}

impl<M> Walker<M> for JvmWalker<'_> {
    fn owns(&self, pc: u64) -> bool {
        self.jvm.borrow().owns(pc)
    }

    fn walk(&self, start: &Start, frames: &mut Vec<Frame>) -> Result<Exit, End> {
        let mut jvm = self.jvm.borrow_mut();
        jvm.entry.get_or_insert_with(|| Entry {
            start: start.stack.start(),
            at: start.cursor.position(start.stack, 0),
        });
        let mut walk = Walk::new(&mut jvm, self.time, start.stack, start.is_native);
        frames.pop();
        let first = frames.len();
        let caller = walk.walk(start, frames);
        if frames.len() == first {
            frames.push(walk.unnamed(Missing::Invalid));
        }
        let tally = &mut walk.jvm.tally;
        tally.samples += 1;
        let is_stale = walk.missing == Some(Missing::Stale);
        tally.stale += u64::from(is_stale);
        tally.unloading += u64::from(is_stale && walk.jvm.changes.has_unloaded_since(self.time));
        tally.unread += u64::from(walk.missing == Some(Missing::Unread));
        caller.map(if walk.guessed { Exit::Guess } else { Exit::To })
    }

    fn leaf(&self, pc: u64, walked: Option<Frame>) -> Option<Frame> {
        let mut jvm = self.jvm.borrow_mut();
        // In the interpreter, the pc does not tell the method.
        if jvm.interpreter.code.contains(&pc) {
            return walked.or_else(|| Some(jvm.label(interpreted::INTERPRETER)));
        }
        let stack = Stack::new(0, &[], false);
        let mut walk = Walk::new(&mut jvm, self.time, &stack, &|_| false);
        Some(match walk.site(pc, true) {
            Ok(site) => walk.site_frame(&site),
            Err(missing) => walk.unnamed(missing),
        })
    }

    fn read_code(&self, pc: u64, len: u64) -> Option<Vec<u8>> {
        self.jvm.borrow().vm.memory.some_bytes(pc, len)
    }

    fn function(&self, pc: u64) -> Option<Range<u64>> {
        self.jvm.borrow_mut().extent(pc, self.time)
    }
}

impl Walk<'_> {
    /// Appends frames, and gives the native code that called them.
    fn walk(&mut self, start: &Start, frames: &mut Vec<Frame>) -> Result<Position, End> {
        let mut at = start.cursor.position(self.stack, 0);
        let mut registers = start.is_exact.then_some(start.cursor);
        loop {
            let link = |registers| self.register(registers, self.arch().link()?).ok();
            self.link = registers.and_then(link).map(|link| self.arch().strip(link));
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
}

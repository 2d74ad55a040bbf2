//! Tells whether a caller makes sense. The interpreter's frames are as `frame_x86.hpp` and
//! `frame_aarch64.hpp` have them:
//!
//! ```text
//!          | locals          |
//!          | return address  |
//!   fp  -> | caller's fp     |
//!          | caller's sp     |  -1
//!          | last sp         |  -2
//!          | Method*         |  -3
//!          | ...             |
//!          | bytecode pointer|  -7 in 8, later -8, or -9 on aarch64
//! ```

use pitot_unwind::{Arch, End, Position};

use super::state::{Walk, is_past_copy};
use crate::hotspot::methods::Missing;
use crate::hotspot::prologue::Shape;

pub(super) const LOOKAHEAD: u32 = 1;
/// Enough for a stub that has saved every vector register.
pub(super) const MAX_SEARCHED_WORDS: u64 = 400;

const CALLER_SP_SLOT: u64 = 8;
const METHOD_SLOT: u64 = 3 * 8;
/// A method has at most 65,535 locals, and as many words of operands.
const MAX_PART_BYTES: u64 = 1 << 20;

impl Walk<'_> {
    /// The first of the candidates that is plausible. If none is, the first one's failure.
    pub fn choose(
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
    pub fn is_plausible(&mut self, at: Position, lookahead: u32) -> bool {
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

    pub fn method_slot(&self, at: Position) -> Result<u64, End> {
        let depth = at.fp.wrapping_sub(at.sp);
        match (METHOD_SLOT..MAX_PART_BYTES).contains(&depth) && at.fp.is_multiple_of(8) {
            true => self.stack.read(at.fp.wrapping_sub(METHOD_SLOT)),
            false => Err(End::BadFrame),
        }
    }

    pub fn caller_of_whole(&self, at: Position) -> Result<Position, End> {
        let sp = self.stack.read(at.fp.wrapping_sub(CALLER_SP_SLOT))?;
        let caller = self.by_frame_pointer(at)?;
        // On aarch64 a frame may take the room that an interpreted caller's operands do not need.
        let sp = match self.arch() {
            Arch::Aarch64 if caller.sp.wrapping_sub(sp) < MAX_PART_BYTES => caller.sp,
            _ => sp,
        };
        // A method handle's linker drops its last argument after the caller has noted its sp.
        match sp.wrapping_add(8).wrapping_sub(caller.sp) < MAX_PART_BYTES {
            true => Ok(Position { sp, ..caller }),
            false => Err(End::BadFrame),
        }
    }

    pub fn is_interpreted_frame(&mut self, at: Position) -> bool {
        if self.jvm.interpreter.phase(at.pc).is_some() {
            return true;
        }
        let method = self
            .method_slot(at)
            .and_then(|method| self.caller_of_whole(at).and(Ok(method)));
        method.map_or_else(is_past_copy, |method| {
            let jvm = &*self.jvm;
            jvm.methods
                .could_be(&jvm.vm, &jvm.changes, method, self.time)
        })
    }

    /// The last resort: the nearest word that is a return address into Java and leads on.
    pub fn search(&mut self, at: Position) -> Result<Position, End> {
        for depth in (0..MAX_SEARCHED_WORDS).map(|words| 8 * words) {
            for has_saved_fp in [false, true] {
                let Ok(caller) = self.by_shape(at, Shape::on_stack(depth, has_saved_fp)) else {
                    continue;
                };
                if self.is_in_known_method(caller) && self.is_plausible(caller, 2 * LOOKAHEAD) {
                    self.guessed = true;
                    return Ok(caller);
                }
            }
        }
        Err(End::BadFrame)
    }

    fn is_in_known_method(&mut self, at: Position) -> bool {
        let interpreter = &self.jvm.interpreter;
        match interpreter.code.contains(&at.pc) {
            true => interpreter.phase(at.pc).is_none(),
            false => {
                self.jvm.owns(at.pc)
                    && self
                        .return_site(at)
                        .is_ok_and(|site| site.blob.nmethod().is_some())
            }
        }
    }
}

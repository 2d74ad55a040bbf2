//! Frames of stubs: adapters, barriers, intrinsics and the doors into the JVM's own code.

use std::ops::Range;

use iced_x86::Register;

use super::{LOOKAHEAD, Position, Site, Walk};
use crate::code::{self, Derived};
use crate::cursor::Cursor;
use crate::hotspot::Jvm;
use crate::hotspot::blob::{Blob, Content};
use crate::hotspot::memory::Memory;
use crate::hotspot::prologue::Shape;
use crate::{Arch, End, Module, Tables};

/// Enough for a stub that has saved every vector register.
const MOST_SEARCHED_WORDS: u64 = 400;

pub(super) fn name<'a>(jvm: &Jvm, site: &Site, blob_name: &'a str) -> &'a str {
    match blob_name {
        _ if site.pc == jvm.vm.call_stub_return => "call_stub",
        _ if is_barrier(&site.blob) && !site.exact => "[frozen frames]",
        // Each release numbers or describes these in its own way.
        _ if blob_name.starts_with("StubRoutines") => "StubRoutines",
        name => name,
    }
}

/// A virtual thread that resumes gets back only its newest frames. The oldest of those returns,
/// without a call, to a stub that fetches more from the heap.
pub(super) fn is_barrier(blob: &Blob) -> bool {
    matches!(&blob.content, Content::Stub(name) if name.contains("ontinuation"))
}

impl Walk<'_> {
    pub(super) fn leave_stub(
        &mut self,
        at: Position,
        site: &Site,
        registers: Option<&Cursor>,
    ) -> Result<Position, End> {
        let by_frame_pointer = self.by_frame_pointer(at);
        if at.pc == self.jvm.vm.call_stub_return {
            return by_frame_pointer;
        }
        let by_size = (site.blob.frame_bytes > 0).then(|| self.by_shape(at, site.shape));
        if registers.is_none()
            && let Ok(caller) = self.choose(by_size)
        {
            return Ok(caller);
        }
        let mut candidates = match &site.blob.content {
            _ if is_barrier(&site.blob) => vec![by_frame_pointer],
            Content::Stub(name) if name.contains("adapters") => self.adapter_callers(at, registers),
            _ => self.by_code(at, site, registers),
        };
        candidates.extend(registers.map(|_| self.by_shape(at, Shape::FRAMELESS)));
        candidates.extend(by_size);
        // Compiled code uses rbp freely, and may have left an older frame's value in it.
        let is_near = at.fp.wrapping_sub(at.sp) < 8 * MOST_SEARCHED_WORDS;
        let is_own = is_near && !self.is_interpreted_frame(at);
        candidates.extend(is_own.then_some(by_frame_pointer));
        self.choose(candidates)
            .or_else(|end| self.search(at).or(Err(end)))
    }

    /// An adapter moves arguments between the interpreter's convention and the compilers'. It
    /// holds the return address in rax meanwhile, and the caller's sp in r13.
    fn adapter_callers(
        &self,
        at: Position,
        registers: Option<&Cursor>,
    ) -> Vec<Result<Position, End>> {
        let Some(registers) = registers else {
            return Vec::new();
        };
        let register = |name| self.register(registers, name);
        let (on_stack, in_rax) = (self.stack.read(at.sp), register(Register::RAX));
        let (above, in_r13) = (Ok(at.sp.wrapping_add(8)), register(Register::R13));
        let position = |(pc, sp): (Result<u64, End>, Result<u64, End>)| {
            Ok(Position {
                pc: pc?,
                sp: sp?,
                ..at
            })
        };
        [
            (on_stack, above),
            (on_stack, in_r13),
            (in_rax, in_r13),
            (in_rax, Ok(at.sp)),
        ]
        .map(position)
        .into()
    }

    /// Follows the stub's machine code to its return.
    fn by_code(
        &self,
        at: Position,
        site: &Site,
        registers: Option<&Cursor>,
    ) -> Vec<Result<Position, End>> {
        let derive = || code::derive(Arch::X86_64, &self.jvm.vm.memory, site.pc, site.exact);
        let Derived::Returns(rules) = site.derived.get_or_init(derive) else {
            return Vec::new();
        };
        let cursor = registers.cloned().unwrap_or_else(|| Cursor::at(at));
        let follow = |rule| {
            let caller = cursor.follow(rule, self.stack)?;
            Ok(Position {
                pc: caller.pc,
                sp: caller.sp,
                fp: caller.get(Arch::X86_64.fp(), self.stack).unwrap_or(at.fp),
            })
        };
        // C1 pushes the two arguments of its check for a subtype.
        let above_arguments = |caller: Position| Position {
            sp: caller.sp.wrapping_add(16),
            ..caller
        };
        let callers = rules.iter().map(follow);
        match &site.blob.content {
            Content::Stub(name) if name.contains("slow_subtype_check") => {
                callers.map(|caller| caller.map(above_arguments)).collect()
            }
            _ => callers.collect(),
        }
    }

    /// The last resort: the nearest word that is a return address into Java and leads on.
    pub(super) fn search(&mut self, at: Position) -> Result<Position, End> {
        for depth in (0..MOST_SEARCHED_WORDS).map(|words| 8 * words) {
            for has_saved_fp in [false, true] {
                let Ok(caller) = self.by_shape(
                    at,
                    Shape {
                        depth,
                        has_saved_fp,
                    },
                ) else {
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

/// Lets the analysis of machine code read the JVM's.
impl Module for Memory {
    fn id(&self) -> u32 {
        u32::MAX
    }

    fn eh_frame(&self) -> Option<&Tables> {
        None
    }

    fn debug_frame(&self) -> Option<&Tables> {
        None
    }

    fn read_code(&self, address: u64, len: usize) -> Vec<u8> {
        self.some_bytes(address, len as u64).unwrap_or_default()
    }

    fn entry_point(&self) -> Option<u64> {
        None
    }

    fn is_thread_base(&self, _: Range<u64>) -> bool {
        false
    }
}

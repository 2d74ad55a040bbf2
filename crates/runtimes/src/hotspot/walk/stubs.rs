//! Frames of stubs: adapters, barriers, intrinsics and the doors into the JVM's own code.

use pitot_unwind::{Arch, CodeRules, Cursor, End, Position};

use super::callers::MAX_SEARCHED_WORDS;
use super::state::Walk;
use crate::hotspot::blob::Content;
use crate::hotspot::code_cache::Site;
use crate::hotspot::prologue::{Shape, aarch64};

const RAX: u8 = 0;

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
            _ if site.blob.is_barrier() => vec![by_frame_pointer],
            Content::Stub(name) if name.contains("adapters") => self.adapter_callers(at, registers),
            _ if self.arch() == Arch::Aarch64 => self.by_link(at, site),
            _ => self.by_code(at, site, registers),
        };
        // After a call of its own, a stub's link register leads back into it.
        let is_link_spent = self
            .link
            .is_some_and(|link| site.blob.extent.contains(&link));
        candidates.extend((site.exact && !is_link_spent).then(|| self.by_call(at)));
        candidates.extend(by_size);
        // Compiled code uses fp freely, and may have left an older frame's value in it.
        let is_near = at.fp.wrapping_sub(at.sp) < 8 * MAX_SEARCHED_WORDS;
        let is_own = is_near && !self.is_interpreted_frame(at);
        candidates.extend(is_own.then_some(by_frame_pointer));
        self.choose(candidates)
            .or_else(|end| self.search(at).or(Err(end)))
    }

    /// An adapter moves arguments between the interpreter's convention and the compilers'. It
    /// holds the return address in rax or the link register meanwhile, and the caller's sp where
    /// the interpreter expects it.
    fn adapter_callers(
        &self,
        at: Position,
        registers: Option<&Cursor>,
    ) -> Vec<Result<Position, End>> {
        let Some(registers) = registers else {
            return Vec::new();
        };
        let register = |name| self.register(registers, name);
        let noted_sp = register(self.jvm.interpreter.registers.caller_sp);
        let position = |(pc, sp): (Result<u64, End>, Result<u64, End>)| {
            Ok(Position {
                pc: pc?,
                sp: sp?,
                ..at
            })
        };
        if let Some(link) = self.link {
            return [(Ok(link), Ok(at.sp)), (Ok(link), noted_sp)]
                .map(position)
                .into();
        }
        let (on_stack, in_rax) = (self.stack.read(at.sp), register(RAX));
        [
            (on_stack, Ok(at.sp.wrapping_add(8))),
            (on_stack, noted_sp),
            (in_rax, noted_sp),
            (in_rax, Ok(at.sp)),
        ]
        .map(position)
        .into()
    }

    /// A stub that has a frame record may still have the same address in its link register.
    fn by_link(&self, at: Position, site: &Site) -> Vec<Result<Position, End>> {
        let Some(link) = self.link else {
            return Vec::new();
        };
        let by_exit = || aarch64::by_exit(&self.jvm.vm.memory, site.pc);
        let shape = *site.shape_by_exit.get_or_init(by_exit);
        let records = [
            self.by_frame_pointer(at),
            self.by_shape(at, Shape::whole(16)),
        ];
        let own = (records.into_iter()).filter(|caller| caller.is_ok_and(|it| it.pc == link));
        let by_exit = shape.map(|shape| self.by_shape(at, shape));
        by_exit.into_iter().chain(own).collect()
    }

    /// Follows the stub's machine code to its return.
    fn by_code(
        &self,
        at: Position,
        site: &Site,
        registers: Option<&Cursor>,
    ) -> Vec<Result<Position, End>> {
        let derive = || CodeRules::derive(Arch::X86_64, &self.jvm.vm.memory, site.pc, site.exact);
        let cursor = (registers.cloned()).unwrap_or_else(|| Cursor::at(Arch::X86_64, at));
        let callers = site.rules.get_or_init(derive).callers(&cursor, self.stack);
        let callers = (callers.into_iter()).map(|caller| Ok(caller?.position(self.stack, at.fp)));
        // C1 pushes the two arguments of its check for a subtype.
        let above_arguments = |caller: Position| Position {
            sp: caller.sp.wrapping_add(16),
            ..caller
        };
        match &site.blob.content {
            Content::Stub(name) if name.contains("slow_subtype_check") => {
                callers.map(|caller| caller.map(above_arguments)).collect()
            }
            _ => callers.collect(),
        }
    }
}

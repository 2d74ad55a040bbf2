//! The loops that take nearly every step of a walk.

use std::ops::Range;

use crate::cache::{Cache, Rule};
use crate::cursor::{Cursor, Return};
use crate::space::{Locator, Site};
use crate::stack::Stack;
use crate::{AddressSpace, Arch, Frame};

/// Steps by compact rules, and stops at the first frame that is in any way unusual.
pub(crate) struct FastPath<'a> {
    pub cursor: &'a mut Cursor,
    pub stack: &'a Stack<'a>,
    pub cache: &'a mut Cache,
    pub frames: &'a mut Vec<Frame>,
    /// Of the number of frames.
    pub limit: usize,
    /// The pc before the cursor's.
    pub callee_pc: u64,
}

impl FastPath<'_> {
    /// Appends the callers of `site`.
    pub fn walk<'s, S: AddressSpace>(
        &mut self,
        mut site: Site<'s, S::Module>,
        locator: &mut Locator<'s, S>,
    ) {
        let walkers = locator.space.walkers();
        while self.frames.len() < self.limit
            && let pc = self.cursor.pc
            && !(walkers.iter()).any(|walker| walker.owns(pc) || walker.interprets(pc))
            && let Rule::Compact(rule) = self.cache.rule(site)
            && let Ok(to) = self.cursor.peek(rule, self.stack)
            && to.sp > self.cursor.sp
            && let Some(caller) = locator.site(to.pc, false)
            && !rule.is_blank
        {
            (self.callee_pc, site) = (pc, caller);
            self.cursor.advance(rule, to);
            self.frames.push(site.frame);
            if walkers.is_empty() && self.cursor.arch == Arch::X86_64 {
                site.frame = self.as_predicted(site.frame, locator.last_range(), site.bias);
            }
        }
    }

    /// Goes on within one region of x86-64 code while the cache foresees each frame, so that the
    /// loop has no look-up and stays in registers. Gives the last frame.
    #[inline(never)]
    fn as_predicted(&mut self, first: Frame, region: Range<u64>, bias: u64) -> Frame {
        const ARCH: Arch = Arch::X86_64;
        let Self {
            cursor,
            stack,
            frames,
            ..
        } = self;
        let (mut at, mut callee_pc) = (
            Return {
                pc: cursor.pc,
                sp: cursor.sp,
            },
            self.callee_pc,
        );
        let (module, limit) = (first.module, self.limit);
        let last = self.cache.follow_predictions(first, |rule| {
            let base = match rule.cfa_register {
                register if register == ARCH.sp() => at.sp,
                register => cursor.get(register, stack).ok()?,
            };
            let sp = base.wrapping_add_signed(rule.cfa_offset.into());
            let pc = stack.word(sp.wrapping_sub(8 * u64::from(rule.return_slot)))?;
            let call = pc.wrapping_sub(1);
            if sp <= at.sp || rule.is_blank || !region.contains(&call) || frames.len() >= limit {
                return None;
            }
            cursor.note_saved(ARCH, rule, sp);
            (callee_pc, at) = (at.pc, Return { pc, sp });
            let address = call.wrapping_sub(bias);
            frames.push(Frame { module, address });
            Some(address)
        });
        (cursor.pc, cursor.sp, self.callee_pc) = (at.pc, at.sp, callee_pc);
        last
    }
}

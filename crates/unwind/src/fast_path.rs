//! The loop that takes nearly every step of a walk. It holds little enough to stay in registers.

use crate::cache::{Cache, Rule};
use crate::cursor::Cursor;
use crate::space::{Locator, Site};
use crate::stack::Stack;
use crate::{AddressSpace, Arch, Frame};

pub(crate) struct Run<'r, 'a, S: AddressSpace> {
    pub locator: &'r mut Locator<'a, S>,
    pub stack: &'r Stack<'r>,
    /// Of the number of frames.
    pub limit: usize,
}

impl<'a, S: AddressSpace> Run<'_, 'a, S> {
    /// Appends the callers of `site` while compact rules give them. Gives the pc before the last.
    #[inline(never)]
    pub fn walk(
        self,
        site: Site<'a, S::Module>,
        cursor: &mut Cursor,
        cache: &mut Cache,
        frames: &mut Vec<Frame>,
    ) -> u64 {
        // Each arm gets its own copy of the loop, with the register numbers folded in.
        match cursor.arch {
            Arch::X86_64 => self.steps(site, cursor, cache, frames),
            Arch::Aarch64 => self.steps(site, cursor, cache, frames),
        }
    }

    #[inline(always)]
    fn steps(
        self,
        site: Site<'a, S::Module>,
        cursor: &mut Cursor,
        cache: &mut Cache,
        frames: &mut Vec<Frame>,
    ) -> u64 {
        let walkers = self.locator.space.walkers();
        let (mut module, mut frame, mut callee_pc) = (site.module, site.frame, 0);
        let (mut start, mut size, mut bias) = (0, 0, 0);
        for _ in frames.len()..self.limit {
            if (walkers.iter()).any(|walker| walker.owns(cursor.pc) || walker.interprets(cursor.pc))
            {
                break;
            }
            let Rule::Compact(rule) = cache.rule_of(module, frame) else {
                break;
            };
            let to = match cursor.peek(rule, self.stack) {
                Ok(to) if to.sp > cursor.sp && to.pc != 0 && !rule.is_blank => to,
                _ => break,
            };
            let call = to.pc - 1;
            if call.wrapping_sub(start) >= size {
                let Some((region, id)) = self.locator.region(call) else {
                    break;
                };
                (start, size, bias) = (region.start, region.end - region.start, region.bias);
                (module, frame.module) = (region.module, *id);
            }
            (callee_pc, frame.address) = (cursor.pc, call.wrapping_sub(bias));
            cursor.advance(rule, to);
            frames.push(frame);
        }
        callee_pc
    }
}

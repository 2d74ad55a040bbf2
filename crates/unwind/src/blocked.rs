//! Finds the frame pointer of a blocked thread, of which the kernel tells only sp and pc.
//!
//! Once any function has saved the register, the stack has it. So it is missed only by the first
//! function that keeps its frame in it, and only if none of its callees saved it.

use crate::cache::Rule;
use crate::calls::Evidence;
use crate::cursor::Cursor;
use crate::space::{Locator, Site};
use crate::stack::Stack;
use crate::state::State;
use crate::{AddressSpace, Arch, Registers};

/// Those below the function that needs the register are a few wrappers of the system call.
const MAX_FRAMES: usize = 64;

impl State {
    pub fn recover_frame_pointer<S: AddressSpace>(
        &mut self,
        registers: &mut Registers,
        stack: &[u8],
        space: &S,
    ) -> bool {
        let (stack, locator) = (
            Stack::new(registers.sp, stack, false),
            &mut Locator::new(space),
        );
        let found = (self.first_in_need(registers, &stack, locator))
            .and_then(|(site, sp)| self.find_record(site, sp, &stack, locator));
        found.is_some_and(|(record, is_guess)| {
            registers.set(self.arch.fp(), record);
            is_guess
        })
    }

    /// With its stack pointer.
    fn first_in_need<'a, S: AddressSpace>(
        &mut self,
        registers: &Registers,
        stack: &Stack,
        locator: &mut Locator<'a, S>,
    ) -> Option<(Site<'a, S::Module>, u64)> {
        let (mut cursor, fp) = (Cursor::new(self.arch, registers), self.arch.fp());
        let mut site = locator.site(cursor.pc, true)?;
        for _ in 0..MAX_FRAMES {
            if self.arch != Arch::X86_64 || cursor.get(fp, stack).is_ok() {
                return None;
            }
            match *self.cache.rule(site) {
                Rule::Compact(rule) if rule.cfa_register == fp => {
                    return rule
                        .has_frame_record(self.arch)
                        .then_some((site, cursor.sp));
                }
                Rule::Compact(rule) => cursor.advance(&rule, cursor.peek(&rule, stack).ok()?),
                // As in a function that realigns its stack, which also starts with a record.
                Rule::General(index) => match cursor.follow(self.cache.general(index), stack) {
                    Ok(caller) => cursor = caller,
                    Err(_) => return Some((site, cursor.sp)),
                },
                Rule::Root | Rule::Missing => return None,
            }
            site = locator.site(cursor.pc, false)?;
        }
        None
    }

    /// The code tells where the record is, unless the frame has a size that varies. Then it is
    /// the nearest that a call to this function left, which an earlier call may have.
    fn find_record<S: AddressSpace>(
        &mut self,
        site: Site<S::Module>,
        sp: u64,
        stack: &Stack,
        locator: &mut Locator<S>,
    ) -> Option<(u64, bool)> {
        let depth = self.cache.depth_at(site);
        let mut evidence = |slot: u64| {
            let caller = locator.site(stack.read(slot).ok()?, false)?;
            let is_call = self.cache.is_return_site(caller);
            is_call.then(|| self.cache.link(caller, site))
        };
        let first = sp.checked_add(depth.unwrap_or(8))?;
        if depth.is_some() && evidence(first).is_some_and(|it| it != Evidence::Refuted) {
            return Some((first - 8, false));
        }
        // A call leaves its return address just below a multiple of 16.
        let slots = (first | 8..).step_by(16);
        let mut slots = slots.take_while(|&slot| stack.read(slot).is_ok());
        let found = slots.find(|&slot| evidence(slot).is_some_and(|it| it != Evidence::Refuted))?;
        Some((found - 8, true))
    }
}

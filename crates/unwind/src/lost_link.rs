//! Leaves the leaf of a blocked aarch64 thread, whose return address is in a register that the
//! kernel does not tell. Its caller's frame record is the nearest that the code bears out.
//!
//! ```text
//!           | outer's record  |  returns to a call that can lead to the outer function
//!           | caller's record |  returns into the outer function, whose call names the caller
//!           | caller's locals |  may hold records that earlier calls left
//!   sp  ->  +-----------------+  the leaf has no frame
//! ```

use crate::cache::Rule;
use crate::calls::Evidence;
use crate::cursor::{Cursor, Position};
use crate::skipped::Skipped;
use crate::stack::Stack;
use crate::walk::{Caller, Walk};
use crate::{AddressSpace, Frame};

/// Of a function that calls `syscall`, or waits for a lock.
const MAX_LOCALS_BYTES: u64 = 4096;

impl<'a, S: AddressSpace> Walk<'a, S> {
    /// Appends the leaf's caller and the next, unless the registers lead there or nothing does.
    pub fn pass_lost_link(&mut self, cursor: &mut Cursor, stack: &Stack) -> Option<()> {
        let link = cursor.arch.link()?;
        let leaf = self.site.filter(|_| cursor.get(link, stack).is_err())?;
        let Rule::Compact(rule) = *self.state.cache.rule(leaf) else {
            return None;
        };
        if rule.return_slot != 0 || rule.cfa_register != cursor.arch.sp() {
            return None;
        }
        let sp = cursor.sp.checked_add_signed(rule.cfa_offset.into())?;
        let mut records = (sp..sp.saturating_add(MAX_LOCALS_BYTES)).step_by(8);
        let outer = records.find_map(|record| self.live_record(record, stack))?;
        match self.find_skipped(outer.site) {
            Some(Skipped::Call(site) | Skipped::Function(site)) => self.enter(site),
            _ => self.frames.push(Frame::UNKNOWN_CALLER),
        }
        self.enter(outer.site);
        (*cursor, self.guessed) = (outer.cursor, true);
        Some(())
    }

    /// Where the record at this address leads, if it can be that of the leaf's caller.
    fn live_record(&mut self, record: u64, stack: &Stack) -> Option<Caller<'a, S::Module>> {
        let outer = self.follow_record(record, stack)?;
        let next_record = stack.read(record).ok().filter(|&next| next > record)?;
        let next = self.follow_record(next_record, stack)?;
        (self.state.cache.link(next.site, outer.site) != Evidence::Refuted).then_some(outer)
    }

    fn follow_record(&mut self, record: u64, stack: &Stack) -> Option<Caller<'a, S::Module>> {
        let arch = self.state.arch;
        let position = Position {
            fp: stack.read(record).ok()?,
            pc: arch.strip(stack.read(record.checked_add(8)?).ok()?),
            sp: record.checked_add(16)?,
        };
        let site = self.locator.site(position.pc, false)?;
        let mut cursor = Cursor::at(arch, position);
        // A record may lie anywhere in its frame.
        cursor.sp_is_vague = true;
        (self.state.cache.is_return_site(site)).then_some(Caller { cursor, site })
    }
}

//! The walk through the kernel's frame-pointer chain.
//!
//! The kernel follows the frame pointer blindly. An entry is the caller of the one before it only
//! if that function keeps a frame record, so each function's rule is checked first.

use crate::cache::Rule;
use crate::code::Derived;
use crate::cursor::Cursor;
use crate::skipped::Skipped;
use crate::space::Site;
use crate::stack::Stack;
use crate::walk::Walk;
use crate::{AddressSpace, Arch, End, Method, Snapshot};

/// How many frames a precise sample's chain may have gained or lost by its interrupt.
const MAX_SHIFT: usize = 4;

/// Whether a function's frame pointer points at its own frame record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Record {
    Kept,
    NotKept,
    Unknown,
    /// The function has no caller.
    Root,
}

impl<'a, S: AddressSpace> Walk<'a, S> {
    /// Goes on in the chain where the copy ran out with `end`, at the frame of `cursor`.
    pub fn past_copy(
        &mut self,
        snapshot: &Snapshot,
        cursor: &Cursor,
        stack: &Stack,
        end: End,
    ) -> End {
        let (arch, method) = (self.state.arch, self.state.method);
        if method == Method::Dwarf || snapshot.chain.is_empty() {
            return end;
        }
        let count = self.frames.len();
        let callers = match (self.record(), cursor.get(arch.fp(), stack)) {
            (Record::Kept | Record::Unknown, Ok(record)) if record >= cursor.sp => {
                chain_at(arch, record, self.is_chain_late, snapshot, stack)
            }
            (Record::NotKept, Ok(record)) if self.has_proven_caller(record, snapshot) => {
                snapshot.chain.get(1..)
            }
            _ => None,
        };
        let chain_end = match callers {
            Some(callers) => self.through_chain(callers, snapshot.chain_was_full),
            None => self.root_or(End::NoFramePointer),
        };
        let started = self.frames.len() > count || chain_end == End::Root;
        if started || method == Method::FramePointers {
            chain_end
        } else {
            end
        }
    }

    /// Whether the walk is still at the leaf, and the code shows the caller that the chain skips.
    fn has_proven_caller(&mut self, record: u64, snapshot: &Snapshot) -> bool {
        let (registers, arch) = (snapshot.registers, self.state.arch);
        let is_at_leaf = self.callee.is_none()
            && snapshot.precise.is_none()
            && registers.get(arch.fp()) == Some(record)
            && snapshot.chain.first() == Some(&registers.pc);
        let next = snapshot
            .chain
            .get(1)
            .and_then(|&pc| self.locator.site(pc, false));
        is_at_leaf && next.is_some_and(|next| matches!(self.skipped(next), Skipped::Call(_)))
    }

    /// Appends the chain from the frame pointer's record on, which a runtime has vouched for.
    pub fn onto_other_stack(&mut self, snapshot: &Snapshot, cursor: &Cursor, stack: &Stack) -> End {
        self.is_in_runtime = true;
        let callers = callers_in_chain(cursor, self.is_chain_late, snapshot, stack);
        let Some(site) = (callers.first()).and_then(|&pc| self.locator.site(pc, false)) else {
            return End::StackUnreadable;
        };
        self.enter(site);
        self.through_chain(&callers[1..], snapshot.chain_was_full)
    }

    /// Appends `callers`, the return addresses from the last frame's record onward.
    pub fn through_chain(&mut self, callers: &[u64], chain_was_full: bool) -> End {
        let mut callers = callers.iter();
        loop {
            let record = self.record();
            let is_leaf = self.site.is_none_or(|site| site.exact);
            match record {
                Record::Root => return End::Root,
                Record::NotKept if !is_leaf => return self.root_or(End::NoFramePointer),
                _ => {}
            }
            let is_proven = record == Record::Kept;
            let Some(&pc) = callers.next() else {
                return self.root_or(match (chain_was_full, is_proven) {
                    (true, _) => End::ChainLimit,
                    (false, true) => End::StackUnreadable,
                    (false, false) => End::NoFramePointer,
                });
            };
            match self.locator.site(self.state.arch.strip(pc), false) {
                Some(site) if is_proven || self.state.cache.is_return_site(site) => {
                    self.guessed |= !is_proven;
                    match record {
                        Record::NotKept => self.enter_skipped(site),
                        Record::Unknown => self.may_skip_caller |= is_leaf,
                        Record::Kept | Record::Root => {}
                    }
                    self.enter(site);
                }
                None if is_proven && pc == 0 => return End::Root,
                None if is_proven => return self.root_or(End::BadFrame),
                _ => return self.root_or(End::NoFramePointer),
            }
        }
    }

    /// A stack that stops in libc's caller of `main` or of a thread, or one frame past it, lacks
    /// nothing of interest.
    fn root_or(&mut self, end: End) -> End {
        let mut last = [self.site, self.callee].into_iter().flatten();
        let at_base = last.any(|site| self.state.cache.is_thread_base(site));
        if at_base { End::Root } else { end }
    }

    fn record(&mut self) -> Record {
        self.site
            .map_or(Record::Unknown, |site| self.record_of(site))
    }

    pub fn keeps_record(&mut self, site: Site<'a, S::Module>) -> bool {
        self.record_of(site) == Record::Kept
    }

    fn record_of(&mut self, site: Site<'a, S::Module>) -> Record {
        let (arch, cache) = (self.state.arch, &mut self.state.cache);
        let rule = *cache.rule(site);
        match rule {
            Rule::Root => Record::Root,
            Rule::Compact(rule)
                if rule.has_frame_record(arch) && cache.sets_frame_pointer(site) =>
            {
                Record::Kept
            }
            Rule::Compact(_) | Rule::General(_) => Record::NotKept,
            Rule::Missing => match &*cache.derived(site) {
                Derived::Root | Derived::FiberRoot => Record::Root,
                Derived::Returns(rules) => match rules.first() {
                    Some(rule) if rule.has_frame_record(arch) => Record::Kept,
                    Some(_) => Record::NotKept,
                    None => Record::Unknown,
                },
                Derived::Signal(_) | Derived::AfterClone(_) => Record::NotKept,
            },
        }
    }
}

/// The return addresses from the record at the cursor's frame pointer onward, if there are any.
pub(crate) fn callers_in_chain<'a>(
    cursor: &Cursor,
    is_late: bool,
    snapshot: &Snapshot<'a>,
    stack: &Stack,
) -> &'a [u64] {
    let record = cursor.get(cursor.arch.fp(), stack).ok();
    let callers = record.and_then(|record| chain_at(cursor.arch, record, is_late, snapshot, stack));
    callers.unwrap_or_default()
}

fn chain_at<'a>(
    arch: Arch,
    record: u64,
    is_late: bool,
    snapshot: &Snapshot<'a>,
    stack: &Stack,
) -> Option<&'a [u64]> {
    match is_late {
        false => chain_from(arch, record, snapshot, stack),
        true => late_chain_from(arch, record, snapshot, stack),
    }
}

/// The part of the chain that the kernel read from `record` onward, found by repeating its walk
/// inside the copy. `None` if it never came to that record.
fn chain_from<'a>(
    arch: Arch,
    record: u64,
    snapshot: &Snapshot<'a>,
    stack: &Stack,
) -> Option<&'a [u64]> {
    let (&pc, callers) = snapshot.chain.split_first()?;
    let fp = snapshot.registers.get(arch.fp())?;
    if fp == record && pc != snapshot.registers.pc && snapshot.precise.is_none() {
        return None;
    }
    follow(arch, fp..record, callers, snapshot, stack)
}

/// The same for a chain from a moment later, which must share a record in the copy.
fn late_chain_from<'a>(
    arch: Arch,
    record: u64,
    snapshot: &Snapshot<'a>,
    stack: &Stack,
) -> Option<&'a [u64]> {
    let first = snapshot.registers.get(arch.fp());
    let records = std::iter::successors(first, |&fp| stack.read(fp).ok());
    let mut starts = records.take_while(|&fp| fp != record).take(MAX_SHIFT);
    starts.find_map(|fp| {
        let mut rests = (1..=MAX_SHIFT).filter_map(|gained| snapshot.chain.get(gained..));
        rests.find_map(|callers| follow(arch, fp..record, callers, snapshot, stack))
    })
}

/// What is left of `callers` after those of the records from `records.start` up to its end.
fn follow<'a>(
    arch: Arch,
    records: std::ops::Range<u64>,
    mut callers: &'a [u64],
    snapshot: &Snapshot,
    stack: &Stack,
) -> Option<&'a [u64]> {
    let mut fp = records.start;
    while fp != records.end {
        let Some((&expected, rest)) = callers.split_first() else {
            return snapshot.chain_was_full.then_some(callers);
        };
        if arch.strip(stack.read(fp.wrapping_add(8)).ok()?) != arch.strip(expected) {
            return None;
        }
        fp = stack.read(fp).ok()?;
        callers = rest;
    }
    Some(callers)
}

//! The walk through a sample's copy of the stack.

use std::cell::RefCell;

use crate::cache::Rule;
use crate::calls::Evidence;
use crate::chain::callers_in_chain;
use crate::code::Derived;
use crate::cursor::Cursor;
use crate::fast_path::FastPath;
use crate::precise::Sampled;
use crate::rule::CompactRule;
use crate::space::{Locator, Site};
use crate::stack::Stack;
use crate::state::State;
use crate::{AddressSpace, Arch, End, Exit, Frame, Method, NativeFrame, Snapshot, Start, Walker};

/// Frames that take no stack: a leaf, and those that signals interrupted.
const SPARE_FRAMES: usize = 8;
/// A frame pointer further than this above the stack pointer is taken for something else.
const MAX_GUESSED_FRAME_BYTES: u64 = 1 << 20;

/// One walk in progress.
pub(crate) struct Walk<'a, S: AddressSpace> {
    pub state: &'a mut State,
    pub locator: Locator<'a, S>,
    pub frames: &'a mut Vec<Frame>,
    /// The last frame; `None` for a leaf outside mapped code.
    pub site: Option<Site<'a, S::Module>>,
    /// The frame before it.
    pub callee: Option<Site<'a, S::Module>>,
    /// Some frame was left through a frame pointer that nothing proved.
    pub guessed: bool,
    /// The walk ended among a runtime's own frames, which the kernel's chain cannot continue.
    pub is_in_runtime: bool,
    /// A precise sample's caller is likely, and not proven.
    pub is_unsure: bool,
    /// The kernel's chain may start some frames away from the registers' frame pointer.
    pub is_chain_late: bool,
    /// A leaf was left through a frame pointer that may still be its caller's.
    pub may_skip_caller: bool,
    /// Only for a precise sample.
    pub sampled: Option<Sampled<'a, S::Module>>,
}

/// A caller in mapped code, which the walk has yet to accept.
pub(crate) struct Caller<'a, M> {
    pub cursor: Cursor,
    pub site: Site<'a, M>,
}

impl<'a, S: AddressSpace> Walk<'a, S> {
    /// Appends the leaf.
    pub fn start(
        state: &'a mut State,
        mut locator: Locator<'a, S>,
        frames: &'a mut Vec<Frame>,
        pc: u64,
    ) -> Self {
        let site = locator.site(pc, true);
        let unmapped = Frame {
            module: Frame::UNMAPPED,
            address: pc,
        };
        frames.push(site.map_or(unmapped, |site| site.frame));
        Walk {
            state,
            locator,
            frames,
            site,
            callee: None,
            guessed: false,
            is_in_runtime: false,
            is_unsure: false,
            is_chain_late: false,
            may_skip_caller: false,
            sampled: None,
        }
    }

    pub fn finish(mut self, end: End) -> End {
        let end = self.at_root(end);
        if self.cut_at_reentry() {
            return End::Overtaken;
        }
        match (end, self.state.method) {
            (End::Root, _) if self.may_skip_caller => End::RootByGuess,
            (End::NoUnwindInfo, Method::FramePointers) => End::NoFramePointer,
            (End::Root, Method::Auto | Method::Dwarf) if self.guessed => End::RootByGuess,
            (End::Root, _) if self.is_unsure => End::RootByTiming,
            _ => end,
        }
    }

    /// With no copy, nothing checks a frame pointer.
    pub fn finish_chain(mut self, end: End) -> End {
        self.may_skip_caller |= self.guessed;
        self.finish(end)
    }

    /// Recognises the roots that no unwind table marks, where a walk stopped with `end`.
    fn at_root(&mut self, end: End) -> End {
        let cache = &mut self.state.cache;
        let (Some(site), Some(last)) = (self.site, self.frames.last_mut()) else {
            return end;
        };
        if site.exact || *last != site.frame || !matches!(cache.rule(site), Rule::Missing) {
            return end;
        }
        match end {
            End::Root => {
                if matches!(*cache.derived(site), Derived::FiberRoot) {
                    // No call precedes it.
                    last.address = site.pc();
                }
                end
            }
            End::Overtaken => end,
            _ if cache.is_thread_base(site) => End::Root,
            _ => end,
        }
    }

    /// Appends every caller that the copy shows, and leaves `cursor` at the last.
    pub fn through_sample(
        &mut self,
        snapshot: &Snapshot,
        cursor: &mut Cursor,
        stack: &mut Stack,
    ) -> End {
        if let Some(precise) = snapshot.precise
            && let Err(end) = self.rewind(precise, snapshot.chain, cursor, stack)
        {
            return end;
        }
        self.pass_lost_link(cursor, stack);
        // Rules that keep the return address in a register could otherwise go on for ever.
        let limit = self.frames.len() + stack.max_frames() + SPARE_FRAMES;
        loop {
            self.run_compact_rules(cursor, stack, limit);
            if self.frames.len() >= limit {
                return End::BadFrame;
            }
            let space = self.locator.space;
            let looking = || (space.walkers().iter()).find(|it| it.looks_at_generated_code());
            let caller = match space.owner(cursor.pc).or_else(|| Some(&**looking()?)) {
                Some(owner) => self.through_runtime(owner, snapshot, cursor, stack),
                None => self.find_caller(cursor, stack),
            };
            match caller {
                Ok(caller) => {
                    self.name_if_interpreted(cursor, &caller.cursor, stack);
                    self.show_to_interpreter(cursor, &caller.cursor, stack);
                    if caller.site.exact {
                        stack.resume_at(caller.cursor.sp);
                    }
                    *cursor = caller.cursor;
                    self.enter(caller.site);
                }
                Err(end) => return end,
            }
        }
    }

    fn name_if_interpreted(&mut self, cursor: &Cursor, caller: &Cursor, stack: &Stack) {
        if let (Some(site), Some(last)) = (self.site, self.frames.last_mut())
            && *last == site.frame
            && let Ok(record) = cursor.get(cursor.arch.fp(), stack)
            && record.wrapping_add(16) == caller.sp
        {
            let slot = |below| stack.read(record.wrapping_sub(below)).ok();
            let mut walkers = self.locator.space.walkers().iter();
            let interpreted = walkers.find_map(|walker| walker.interpreted(*last, &slot));
            *last = interpreted.unwrap_or(*last);
        }
    }

    fn show_to_interpreter(&self, cursor: &Cursor, caller: &Cursor, stack: &Stack) {
        let mut walkers = self.locator.space.walkers().iter();
        if let Some(walker) = walkers.find(|walker| walker.interprets(cursor.pc)) {
            walker.inspect(&NativeFrame {
                cursor,
                stack,
                is_exact: self.site.is_none_or(|site| site.exact),
                end: caller.sp,
                index: self.frames.len() - 1,
            });
        }
    }

    /// Replaces the last frame with those that its runtime finds.
    fn through_runtime(
        &mut self,
        owner: &dyn Walker<S::Module>,
        snapshot: &Snapshot,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Result<Caller<'a, S::Module>, End> {
        let cache = RefCell::new(&mut self.state.cache);
        let leads_to_callee = |function| {
            let entry = Locator::new(self.locator.space).site(function, true);
            match (entry, self.callee) {
                (Some(entry), Some(callee)) => cache.borrow_mut().jumps_lead(entry, callee),
                (Some(_), None) => Evidence::Possible,
                (None, _) => Evidence::Refuted,
            }
        };
        let start = Start {
            cursor,
            stack,
            is_exact: self.site.is_none_or(|site| site.exact),
            is_native: &|address| self.locator.has_tables(address),
            chain: &|| callers_in_chain(cursor, self.is_chain_late, snapshot, stack),
            leads_to_callee: &leads_to_callee,
        };
        let exit = owner.walk(&start, self.frames);
        self.is_in_runtime = exit.is_err();
        self.guessed |= matches!(exit, Ok(Exit::Guess(_)));
        match exit? {
            Exit::To(caller) | Exit::Guess(caller) => {
                self.check(cursor, Ok(Cursor::at(cursor.arch, caller)), false)
            }
            Exit::Chain => Err(self.onto_other_stack(snapshot, cursor, stack)),
            Exit::Native => self.find_caller(cursor, stack),
        }
    }

    pub fn enter(&mut self, site: Site<'a, S::Module>) {
        self.frames.push(site.frame);
        self.callee = self.site.replace(site);
    }

    fn run_compact_rules(&mut self, cursor: &mut Cursor, stack: &Stack, limit: usize) {
        let Some(site) = self.site else { return };
        let first = self.frames.len();
        let mut path = FastPath {
            cursor,
            stack,
            cache: &mut self.state.cache,
            frames: self.frames,
            limit,
            callee_pc: 0,
        };
        path.walk(site, &mut self.locator);
        let callee_pc = path.callee_pc;
        match self.frames.len() - first {
            0 => return,
            1 => self.callee = Some(site),
            _ => self.callee = self.locator.site(callee_pc, false),
        }
        self.site = self.locator.site(cursor.pc, false);
    }

    /// The next step, without taking it.
    pub fn peek_caller(
        &mut self,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Result<Caller<'a, S::Module>, End> {
        let last = self.frames.last().copied();
        let caller = self.find_caller(cursor, stack);
        // Crossing a signal's frame amends it.
        self.frames.pop();
        self.frames.extend(last);
        caller
    }

    fn find_caller(
        &mut self,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Result<Caller<'a, S::Module>, End> {
        let Some(site) = self.site else {
            return self.by_frame_pointer(cursor, stack);
        };
        let is_sure_of_frame_pointer = self.is_sure_of_frame_pointer();
        match *self.state.cache.rule(site) {
            Rule::Root => Err(End::Root),
            Rule::Compact(rule) => self.by_compact_rule(&rule, site, cursor, stack),
            Rule::General(index) => {
                let rule = self.state.cache.general(index);
                let (is_signal, next) = (rule.is_signal, cursor.follow(rule, stack));
                match self.check(cursor, next, is_signal) {
                    Err(End::BadFrame) if !is_signal => {
                        self.by_code(site, cursor, stack).or(Err(End::BadFrame))
                    }
                    caller => caller,
                }
            }
            Rule::Missing if is_sure_of_frame_pointer => self.by_frame_pointer(cursor, stack),
            Rule::Missing => match self.by_code(site, cursor, stack) {
                Err(End::NoUnwindInfo) => match self.by_prologue(site, cursor, stack) {
                    Some(caller) => Ok(caller),
                    None => self.by_frame_pointer(cursor, stack),
                },
                caller => caller,
            },
        }
    }

    /// Follows a compact rule that the fast path doubted, and asks the code for a second opinion.
    fn by_compact_rule(
        &mut self,
        rule: &CompactRule,
        site: Site<'a, S::Module>,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Result<Caller<'a, S::Module>, End> {
        let to = cursor.peek(rule, stack)?;
        let mut next = cursor.clone();
        next.advance(rule, to);
        let by_cfi = self.check(cursor, Ok(next), false);
        if let Ok(caller) = &by_cfi
            && (!rule.is_blank || self.state.cache.is_return_site(caller.site))
        {
            return by_cfi;
        }
        match (self.by_code(site, cursor, stack), by_cfi) {
            // A zero where blank CFI points may be any pushed register.
            (Err(End::NoUnwindInfo), Err(End::Root)) if rule.is_blank => Err(End::BadFrame),
            (Err(End::NoUnwindInfo), by_cfi) => by_cfi,
            (by_code, _) => by_code,
        }
    }

    /// Tries the rules that the machine code suggests. `NoUnwindInfo` if none holds.
    fn by_code(
        &mut self,
        site: Site<'a, S::Module>,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Result<Caller<'a, S::Module>, End> {
        let derived = self.state.cache.derived(site);
        let rules = match &*derived {
            Derived::Root | Derived::FiberRoot => return Err(End::Root),
            // The system call gives 0, in rax, to the new thread.
            Derived::AfterClone(_) if cursor.get(0, stack) == Ok(0) => return Err(End::Root),
            Derived::Signal(rule) => return self.check(cursor, cursor.follow(rule, stack), true),
            Derived::AfterClone(rules) | Derived::Returns(rules) => rules,
        };
        for rule in rules {
            match self.check(cursor, cursor.follow(rule, stack), false) {
                Ok(caller) if self.state.cache.is_return_site(caller.site) => return Ok(caller),
                Err(end @ (End::CopyExhausted | End::StackUnreadable)) => return Err(end),
                _ => {}
            }
        }
        Err(End::NoUnwindInfo)
    }

    /// For a function that never returns, which leaves [`Walk::by_code`] no path to follow.
    fn by_prologue(
        &mut self,
        site: Site<'a, S::Module>,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Option<Caller<'a, S::Module>> {
        if site.exact || cursor.arch != Arch::X86_64 {
            return None;
        }
        let rules = self.state.cache.by_prologue(site);
        rules.iter().find_map(|rule| {
            let caller = self.check(cursor, cursor.follow(rule, stack), false).ok()?;
            self.state
                .cache
                .is_return_site(caller.site)
                .then_some(caller)
        })
    }

    fn is_sure_of_frame_pointer(&self) -> bool {
        let mut walkers = self.locator.space.walkers().iter();
        self.state.method != Method::Dwarf
            && self.site.is_some_and(|site| match site.exact {
                true => walkers.any(|walker| walker.leaf_has_frame_record(site.frame)),
                false => walkers.any(|walker| walker.callers_keep_frame_pointers()),
            })
    }

    /// The last resort: takes the frame pointer to point at this frame's record.
    fn by_frame_pointer(
        &mut self,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Result<Caller<'a, S::Module>, End> {
        let arch = self.state.arch;
        if self.state.method == Method::Dwarf {
            return Err(End::NoUnwindInfo);
        }
        let record = cursor.get(arch.fp(), stack)?;
        if record % 8 != 0 || record.wrapping_sub(cursor.sp) > MAX_GUESSED_FRAME_BYTES {
            return Err(End::NoUnwindInfo);
        }
        let next = cursor.follow(&self.state.frame_record, stack);
        match self.check(cursor, next, false) {
            Ok(mut caller) if self.state.cache.is_return_site(caller.site) => {
                // On aarch64 a record may lie anywhere in its frame.
                caller.cursor.sp_is_vague = arch == Arch::Aarch64;
                let is_guess = !self.is_sure_of_frame_pointer();
                self.guessed |= is_guess;
                self.may_skip_caller |= is_guess && self.site.is_none_or(|site| site.exact);
                Ok(caller)
            }
            Err(End::CopyExhausted) => Err(End::CopyExhausted),
            _ => Err(End::NoUnwindInfo),
        }
    }

    /// Requires a step to move up the stack and to land in mapped code.
    fn check(
        &mut self,
        from: &Cursor,
        next: Result<Cursor, End>,
        from_signal: bool,
    ) -> Result<Caller<'a, S::Module>, End> {
        if from_signal && let (Some(site), Some(frame)) = (self.site, self.frames.last_mut()) {
            // No call precedes a trampoline: the kernel made up its return address.
            frame.address = site.pc();
        }
        let cursor = next?;
        let was_interrupted = self.site.is_none_or(|site| site.exact);
        let moved = cursor.sp > from.sp
            || (was_interrupted && cursor.sp == from.sp)
            || (from_signal && cursor.sp != from.sp);
        if !moved {
            return Err(End::BadFrame);
        }
        if cursor.pc == 0 && !from_signal {
            return Err(End::Root);
        }
        let site = self.locator.site(cursor.pc, from_signal);
        let site = site.ok_or(End::BadFrame)?;
        Ok(Caller { cursor, site })
    }
}

//! Takes a walk up again where its copy ran out, in the stack as it was at another moment.

use std::cell::RefCell;

use crate::cache::Cache;
use crate::calls::Evidence;
use crate::cut::Cut;
use crate::sole_caller::SoleCallers;
use crate::space::{Locator, Site};
use crate::stack::{Beyond, Stack};
use crate::state::State;
use crate::walk::Walk;
use crate::{AddressSpace, Arch, End, Frame, Method, Module};

const MAX_OUTER_FRAMES: usize = 8192;

/// The callers of a cut's frame, as far as a root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outer {
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// All that the walk read, in its order.
    pub words: Vec<Word>,
    /// The code has no other way to the cut's function.
    pub is_proven: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub address: u64,
    pub value: u64,
    /// For a return address, a run-time address in the function that returns there.
    pub callee: Option<u64>,
}

/// Walks on from cuts. Such memory may be stale, so the code must bear out every caller.
pub struct OuterWalker {
    state: State,
    sole_callers: SoleCallers,
}

impl OuterWalker {
    pub fn new(arch: Arch) -> Self {
        Self {
            state: State::new(arch, Method::Dwarf),
            sole_callers: SoleCallers::new(arch),
        }
    }

    /// `None` unless `memory` leads to a root, without a guess and without crossing a signal.
    pub fn walk<S: AddressSpace>(&mut self, cut: &Cut, memory: Beyond, space: &S) -> Option<Outer> {
        let arch = self.state.arch;
        let reads = RefCell::new(Vec::new());
        let read = |address: u64| {
            let value = (address >= cut.sp()).then(|| memory(address))??;
            reads.borrow_mut().push((address, value));
            Some(value)
        };
        let stack = Stack::new(cut.sp(), &[], true).extended(&read);
        let mut locator = Locator::new(space);
        let mut callee = locator.site(cut.pc(), cut.is_exact)?;
        let (mut cursor, mut sites) = (cut.cursor.clone(), vec![callee]);
        let (mut frames, mut words) = (Vec::new(), Vec::new());
        let mut walk = Walk::start(&mut self.state, locator, &mut frames, cut.pc());
        walk.site = Some(callee);
        loop {
            let step = walk.peek_caller(&cursor, &stack);
            let (cache, reads) = (&mut walk.state.cache, reads.take());
            let caller = match step {
                Ok(caller) if !caller.site.exact && sites.len() <= MAX_OUTER_FRAMES => caller,
                // Any zeroed buffer would otherwise pass for the end of a stack.
                Err(End::Root) if reads.is_empty() || cache.is_thread_base(callee) => break,
                _ => return None,
            };
            if cache.link(caller.site, callee) == Evidence::Refuted {
                return None;
            }
            words.extend(reads.into_iter().map(|(address, value)| Word {
                address,
                value,
                callee: (arch.strip(value) == caller.cursor.pc).then(|| callee.address()),
            }));
            (cursor, callee) = (caller.cursor, caller.site);
            sites.push(callee);
            walk.enter(callee);
        }
        (!words.is_empty()).then(|| Outer {
            frames: sites[1..].iter().map(|site| site.frame).collect(),
            words,
            is_proven: is_only_way(&mut walk.state.cache, &mut self.sole_callers, &sites),
        })
    }

    /// Whether the function around `callee` could have been left with this return address.
    pub fn may_return<S: AddressSpace>(&mut self, callee: u64, to: u64, space: &S) -> bool {
        let mut locator = Locator::new(space);
        let caller = locator.site(self.state.arch.strip(to), false);
        (caller.zip(locator.site(callee, true))).is_some_and(|(caller, callee)| {
            self.state.cache.link(caller, callee) != Evidence::Refuted
        })
    }

    /// Whether the same modules lie at the addresses of `outer`, as when it was walked.
    pub fn is_mapped<S: AddressSpace>(&self, outer: &Outer, space: &S) -> bool {
        let mut locator = Locator::new(space);
        let returns = outer.words.iter().filter(|word| word.callee.is_some());
        let mut frames = outer.frames.iter();
        returns
            .map(|word| locator.site(self.state.arch.strip(word.value), false))
            .all(|site| site.is_some_and(|site| frames.any(|frame| *frame == site.frame)))
    }
}

/// `sites` runs from a cut to a root.
fn is_only_way<M: Module>(
    cache: &mut Cache,
    sole_callers: &mut SoleCallers,
    sites: &[Site<M>],
) -> bool {
    // Nothing else fits between libc's start of a thread and the function that it calls. One
    // stray word can look like a root, but not like a root and the frame that it called.
    let below_root = &sites[..sites.len() - 1];
    let base = (below_root.iter()).position(|&site| cache.is_thread_base(site));
    let own = &sites[..base.unwrap_or(sites.len())];
    // Looking through a module costs far more than looking at a call.
    let links = || own.windows(2).rev().map(|pair| (pair[1], pair[0]));
    links().all(|(caller, callee)| cache.link(caller, callee) == Evidence::Proven)
        && links().all(|(caller, callee)| sole_callers.is_sole(cache, caller, callee))
}

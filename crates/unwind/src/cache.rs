//! Remembers what has been worked out about each address.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cfi::{self, Cfi};
use crate::code::flow::{Function, MAX_INSTRUCTION_BYTES, Step};
use crate::code::{self, Derived};
use crate::rule::{CompactRule, GeneralRule};
use crate::space::Site;
use crate::tables::Context;
use crate::{Arch, Frame, Module};

/// What a table of 2^17 buckets holds: about 7 MiB with their rules.
const MAX_RULES: usize = 114_688;
/// The bound on each of the rarer kinds of entry.
const MAX_RARE: usize = 14_336;
const MAX_NOTED_CALLERS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Compact(CompactRule),
    /// An index for [`Cache::general`], good until the next look-up.
    General(u32),
    Root,
    Missing,
}

/// A [`Frame`] in 12 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
struct Key(u64, u32);

struct Entry {
    key: Key,
    rule: Rule,
    /// The entry that was wanted after this one last time. Stacks repeat, so it is mostly right,
    /// and the processor can fetch it before it has read the return address.
    next: u32,
}

/// A map that starts afresh when it is full.
struct Memo<T>(FxHashMap<Key, T>);

impl<T: Clone> Memo<T> {
    fn get(&mut self, module: u32, address: u64, compute: impl FnOnce() -> T) -> T {
        if self.0.len() >= MAX_RARE {
            self.0.clear();
        }
        let entry = self.0.entry(Key(address, module));
        entry.or_insert_with(compute).clone()
    }
}

pub(crate) struct Cache {
    arch: Arch,
    context: Context,
    entries: Vec<Entry>,
    index: FxHashMap<Key, u32>,
    /// The entry that was wanted last.
    last: u32,
    general: Vec<GeneralRule>,
    derived: Memo<Arc<Derived>>,
    prologues: Memo<Arc<[GeneralRule]>>,
    depths: Memo<Option<u64>>,
    return_sites: Memo<bool>,
    thread_bases: Memo<bool>,
    frame_pointers: Memo<bool>,
    steps: Memo<Option<Step>>,
    /// By any of their addresses, and by their first.
    functions: Memo<Option<Arc<Function>>>,
    functions_by_start: Memo<Option<Arc<Function>>>,
    /// By a function's first address: return addresses into its latest callers.
    callers: FxHashMap<Key, Vec<(u64, Frame)>>,
}

impl Cache {
    pub fn new(arch: Arch) -> Cache {
        Cache {
            arch,
            context: Context::new(),
            entries: Vec::new(),
            index: FxHashMap::default(),
            last: 0,
            general: Vec::new(),
            derived: Memo(FxHashMap::default()),
            prologues: Memo(FxHashMap::default()),
            depths: Memo(FxHashMap::default()),
            return_sites: Memo(FxHashMap::default()),
            thread_bases: Memo(FxHashMap::default()),
            frame_pointers: Memo(FxHashMap::default()),
            steps: Memo(FxHashMap::default()),
            functions: Memo(FxHashMap::default()),
            functions_by_start: Memo(FxHashMap::default()),
            callers: FxHashMap::default(),
        }
    }

    /// What the CFI says of a site.
    #[inline(always)]
    pub fn rule(&mut self, site: Site<impl Module>) -> &Rule {
        let key = Key(site.frame.address, site.frame.module);
        let last = self.entries.get(self.last as usize);
        let next = last.map_or(0, |last| last.next);
        self.last = match self.entries.get(next as usize) {
            Some(entry) if entry.key == key => next,
            _ => self.find(site.module, key),
        };
        &self.entries[self.last as usize].rule
    }

    /// While `frame` is the one that came next last time, gives its compact rule to `step`, which
    /// gives the address of its caller in the same module. Ends with the frame that was not left.
    #[inline(always)]
    pub fn follow_predictions(
        &mut self,
        mut frame: Frame,
        mut step: impl FnMut(&CompactRule) -> Option<u64>,
    ) -> Frame {
        let (entries, mut last) = (&self.entries[..], self.last);
        let mut next = entries.get(last as usize).map_or(0, |last| last.next);
        while let Some(entry) = entries.get(next as usize)
            && entry.key == Key(frame.address, frame.module)
            && let Rule::Compact(rule) = &entry.rule
            && let Some(address) = step(rule)
        {
            (last, next, frame.address) = (next, entry.next, address);
        }
        self.last = last;
        frame
    }

    fn find(&mut self, module: &dyn Module, key: Key) -> u32 {
        let found = match self.index.get(&key) {
            Some(&found) => found,
            None => self.load(module, key),
        };
        if let Some(last) = self.entries.get_mut(self.last as usize) {
            last.next = found;
        }
        found
    }

    pub fn general(&self, index: u32) -> &GeneralRule {
        &self.general[index as usize]
    }

    #[cold]
    fn load(&mut self, module: &dyn Module, key: Key) -> u32 {
        if self.entries.len() >= MAX_RULES || self.general.len() >= MAX_RARE {
            self.entries.clear();
            self.index.clear();
            self.general.clear();
        }
        let rule = match cfi::look_up(self.arch, module, key.0, &mut self.context) {
            Some(Cfi::Compact(rule)) => Rule::Compact(rule),
            Some(Cfi::Root) => Rule::Root,
            // Where the aarch64 trampoline has CFI, it omits the interrupted pc and registers.
            Some(Cfi::General(rule)) if rule.is_signal && self.arch == Arch::Aarch64 => {
                Rule::Missing
            }
            Some(Cfi::General(mut rule)) => {
                if self.arch == Arch::Aarch64 {
                    code::aarch64::mend_lazy_binding(&mut rule);
                }
                self.general.push(rule);
                Rule::General(self.general.len() as u32 - 1)
            }
            None => Rule::Missing,
        };
        let next = self.entries.len() as u32;
        self.entries.push(Entry { key, rule, next });
        self.index.insert(key, next);
        next
    }

    /// What the machine code says of a site.
    pub fn derived(&mut self, site: Site<impl Module>) -> Arc<Derived> {
        self.derived.get(site.frame.module, site.pc(), || {
            Arc::new(code::derive(self.arch, site.module, site.pc(), site.exact))
        })
    }

    /// What the x86-64 code that leads up to a call says of its frame.
    pub fn by_prologue(&mut self, site: Site<impl Module>) -> Arc<[GeneralRule]> {
        self.prologues.get(site.frame.module, site.pc(), || {
            code::prologue::rules(site.module, site.pc()).into()
        })
    }

    /// From sp to the return address in an x86-64 call, if the code from its function's start tells.
    pub fn depth_at(&mut self, site: Site<impl Module>) -> Option<u64> {
        self.depths.get(site.frame.module, site.pc(), || {
            let function = cfi::function(site.module, site.frame.address)?;
            code::prologue::depth_at(site.module, function, site.pc())
        })
    }

    /// Whether a function could return to this site, for all that its code shows.
    pub fn is_return_site(&mut self, site: Site<impl Module>) -> bool {
        self.return_sites.get(site.frame.module, site.pc(), || {
            code::is_return_site(self.arch, site.module, site.pc())
        })
    }

    /// Whether a function that saves the frame pointer goes on to set it. On aarch64 its CFI
    /// does not tell.
    pub fn sets_frame_pointer(&mut self, site: Site<impl Module>) -> bool {
        let Frame { module, address } = site.frame;
        self.arch != Arch::Aarch64
            || self.frame_pointers.get(module, address, || {
                cfi::function(site.module, address)
                    .is_none_or(|function| code::aarch64::sets_frame_pointer(site.module, function))
            })
    }

    /// The x86-64 instruction at a site.
    pub fn step(&mut self, site: Site<impl Module>) -> Option<Step> {
        let Frame { module, address } = site.frame;
        self.steps.get(module, address, || {
            Step::decode(
                &site.module.read_code(address, MAX_INSTRUCTION_BYTES),
                address,
            )
        })
    }

    /// The function around a site, if unwind tables give its bounds.
    pub fn function(&mut self, site: Site<impl Module>) -> Option<Arc<Function>> {
        let Frame { module, address } = site.frame;
        self.functions.get(module, address, || {
            let range = cfi::function(site.module, address)?;
            self.functions_by_start.get(module, range.start, || {
                Function::read(self.arch, site.module, range).map(Arc::new)
            })
        })
    }

    pub fn note_caller<M: Module>(&mut self, callee: Site<M>, caller: Site<M>) {
        let Some(function) = self.function(callee).filter(|_| !caller.exact) else {
            return;
        };
        if self.callers.len() >= MAX_RARE {
            self.callers.clear();
        }
        let key = Key(function.range.start, callee.frame.module);
        let noted = self.callers.entry(key).or_default();
        let new = (caller.address().wrapping_add(1), caller.frame);
        noted.retain(|&old| old != new);
        noted.insert(0, new);
        noted.truncate(MAX_NOTED_CALLERS);
    }

    /// Each one's run-time return address, which may be another process's, and its frame.
    pub fn noted_callers(&mut self, callee: Site<impl Module>) -> Vec<(u64, Frame)> {
        let function = self.function(callee);
        let key = function.map(|function| Key(function.range.start, callee.frame.module));
        let noted = key.and_then(|key| self.callers.get(&key));
        noted.cloned().unwrap_or_default()
    }

    pub fn is_thread_base(&mut self, site: Site<impl Module>) -> bool {
        let Frame { module, address } = site.frame;
        self.thread_bases.get(module, address, || {
            let function = cfi::function(site.module, address);
            (site.module).is_thread_base(function.unwrap_or(address..address.saturating_add(1)))
        })
    }
}

//! Remembers what has been worked out about each address.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cfi::{self, Cfi};
use crate::code::{self, Derived};
use crate::rule::{CompactRule, GeneralRule};
use crate::space::Site;
use crate::tables::Context;
use crate::{Arch, Frame, Module};

/// What a table of 2^17 buckets holds: about 4 MiB of rules.
const MAX_RULES: usize = 114_688;
/// The bound on each of the rarer kinds of entry.
const MAX_RARE: usize = 14_336;

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Compact(CompactRule),
    /// An index for [`Cache::general`], good until the next look-up.
    General(u32),
    Root,
    Missing,
}

/// A [`Frame`] in 12 bytes, so that a key and its rule take half a cache line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
struct Key(u64, u32);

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
    rules: FxHashMap<Key, Rule>,
    general: Vec<GeneralRule>,
    derived: Memo<Arc<Derived>>,
    return_sites: Memo<bool>,
    thread_bases: Memo<bool>,
}

impl Cache {
    pub fn new(arch: Arch) -> Cache {
        Cache {
            arch,
            context: Context::new(),
            rules: FxHashMap::default(),
            general: Vec::new(),
            derived: Memo(FxHashMap::default()),
            return_sites: Memo(FxHashMap::default()),
            thread_bases: Memo(FxHashMap::default()),
        }
    }

    /// What the CFI says of a site.
    #[inline(always)]
    pub fn rule(&mut self, site: Site<impl Module>) -> Rule {
        match self.rules.get(&Key(site.frame.address, site.frame.module)) {
            Some(rule) => *rule,
            None => self.load(site.module, site.frame),
        }
    }

    pub fn general(&self, index: u32) -> &GeneralRule {
        &self.general[index as usize]
    }

    #[cold]
    fn load(&mut self, module: &dyn Module, frame: Frame) -> Rule {
        if self.rules.len() >= MAX_RULES || self.general.len() >= MAX_RARE {
            self.rules.clear();
            self.general.clear();
        }
        let rule = match cfi::look_up(self.arch, module, frame.address, &mut self.context) {
            Some(Cfi::Compact(rule)) => Rule::Compact(rule),
            Some(Cfi::Root) => Rule::Root,
            // Where the aarch64 trampoline has CFI, it omits the interrupted pc and registers.
            Some(Cfi::General(rule)) if rule.is_signal && self.arch == Arch::Aarch64 => {
                Rule::Missing
            }
            Some(Cfi::General(rule)) => {
                self.general.push(rule);
                Rule::General(self.general.len() as u32 - 1)
            }
            None => Rule::Missing,
        };
        self.rules.insert(Key(frame.address, frame.module), rule);
        rule
    }

    /// What the machine code says of a site.
    pub fn derived(&mut self, site: Site<impl Module>) -> Arc<Derived> {
        self.derived.get(site.frame.module, site.pc(), || {
            Arc::new(code::derive(self.arch, site.module, site.pc(), site.exact))
        })
    }

    /// Whether a function could return to this site, for all that its code shows.
    pub fn is_return_site(&mut self, site: Site<impl Module>) -> bool {
        self.return_sites.get(site.frame.module, site.pc(), || {
            code::is_return_site(self.arch, site.module, site.pc())
        })
    }

    pub fn is_thread_base(&mut self, site: Site<impl Module>) -> bool {
        let Frame { module, address } = site.frame;
        self.thread_bases.get(module, address, || {
            cfi::function(site.module, address).is_some_and(|f| site.module.is_thread_base(f))
        })
    }
}

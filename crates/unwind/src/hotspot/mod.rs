//! Walks the frames of a HotSpot JVM on x86-64, from outside it.
//!
//! The frames are in the sample's stack copy. What they mean is in the JVM's memory, which is read
//! a little later, may have changed by then, and is never trusted: every read is bounded, and
//! [`changes`] decides whether what was read can speak for the moment of the sample.

mod blob;
mod bytecodes;
mod changes;
mod code_cache;
mod flags;
mod inlining;
mod interpreter;
mod layout;
mod loops;
mod memory;
mod method;
mod methods;
mod objects;
mod prologue;
mod scopes;
mod stream;
mod threads;
mod walk;

use std::ops::AddAssign;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::blob::Blob;
use self::changes::Changes;
use self::code_cache::CodeCache;
use self::interpreter::Interpreter;
use self::layout::{Layout, Tables};
use self::memory::Memory;
use self::methods::Methods;
use self::threads::Threads;
use crate::Frame;

pub use self::flags::unset_debug_flag;
pub use self::threads::ThreadRole;
pub(crate) use self::walk::{Position, Walk};

/// The process that holds a JVM.
pub trait Process {
    /// Fills `bytes` from its memory, or says that it could not.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;
    /// The time on the samples' clock, in nanoseconds.
    fn now(&self) -> u64;
    /// The frame that stands for this code; equal arguments should give equal frames.
    fn frame(&self, kind: Kind, scopes: Vec<Scope>) -> Frame;
}

/// What sort of code a frame runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Interpreted,
    C1,
    C2,
    C1Osr,
    C2Osr,
    Jvmci,
    /// A native method's own frame.
    Native,
    Stub,
    /// The code could not be identified, and the one scope says why.
    Unknown,
}

/// A method's part in a frame. A frame has those that were inlined first, then their holder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub function: Arc<str>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
}

/// The last release whose frames have been checked.
pub const NEWEST_VERSION: u32 = 25;

/// The name of code whose memory may have been reused between the sample and its reading.
pub const STALE: &str = "[stale Java code]";
/// The name of code that could not be read, or read again, because the JVM had ended.
pub const UNREAD: &str = "[unread Java code]";

/// Why a JVM's frames cannot be walked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsupported {
    Unreadable,
    /// It has yet to generate its interpreter; try again later.
    Starting,
    /// Its tables lack this entry.
    Lacks(String),
}

/// What the user may need to be told about the walks so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub samples: u64,
    /// Samples with a frame named [`STALE`], and with one named [`UNREAD`].
    pub stale: u64,
    pub unread: u64,
    /// The stale ones between whose taking and reading a class was unloaded.
    pub unloading: u64,
    /// Samples in compiled code that records its inlining at safepoints only.
    pub approximate: u64,
    /// Those of them in code from before `DebugNonSafepoints` was turned on.
    pub early: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.samples += other.samples;
        self.stale += other.stale;
        self.unloading += other.unloading;
        self.unread += other.unread;
        self.approximate += other.approximate;
        self.early += other.early;
    }
}

/// What has been learnt of one JVM. Give it samples in order of time.
pub struct Jvm {
    vm: Vm,
    changes: Changes,
    code: CodeCache,
    methods: Methods,
    interpreter: Interpreter,
    threads: Threads,
    labels: FxHashMap<&'static str, Frame>,
    records_all_inlining: bool,
    /// The compile ids of the methods from before it did.
    early_methods: FxHashSet<u64>,
    tally: Tally,
}

/// The parts that never change.
struct Vm {
    memory: Memory,
    layout: Layout,
    call_stub_return: u64,
    top_tier_is_jvmci: bool,
}

impl Jvm {
    /// `base` is where `libjvm.so` is loaded.
    pub fn open(process: Rc<dyn Process>, base: u64) -> Result<Jvm, Unsupported> {
        let memory = Memory(process);
        let tables = Tables::read(&memory, base)?;
        let layout = Layout::new(&tables, &memory)?;
        let interpreter = Interpreter::read(&memory, &layout).ok_or(Unsupported::Starting)?;
        let code = CodeCache::open(&memory, &layout).ok_or(Unsupported::Starting)?;
        let flags = flags::read(&tables, &memory);
        Ok(Jvm {
            changes: Changes::new(code.heap_addresses()),
            code,
            methods: Methods::default(),
            interpreter,
            threads: Threads::new(&tables, flags),
            labels: FxHashMap::default(),
            records_all_inlining: flags.debug_non_safepoints,
            early_methods: FxHashSet::default(),
            tally: Tally::default(),
            vm: Vm {
                call_stub_return: memory.word(layout.call_stub_return).unwrap_or(0),
                top_tier_is_jvmci: flags.jvmci_compiler,
                memory,
                layout,
            },
        })
    }

    /// The Java release, such as 21.
    pub fn version(&self) -> u32 {
        self.vm.layout.version
    }

    /// The methods that are compiled by now, to be given to [`Jvm::set_early_methods`].
    pub fn compiled_methods(&self) -> Vec<u64> {
        self.code.compile_ids(&self.vm)
    }

    /// Names the methods that were compiled before `DebugNonSafepoints` was turned on.
    pub fn set_early_methods(&mut self, methods: &[u64]) {
        self.early_methods = methods.iter().copied().collect();
    }

    /// Whether the method's inlining is recorded between its safepoints too.
    fn has_exact_leaves(&self, method: &Blob) -> bool {
        let is_early = |id| self.early_methods.contains(&id);
        self.records_all_inlining
            && !method.compile_id().is_some_and(is_early)
            // A compilation that had begun by then goes on as it began.
            && (method.debug_info(&self.vm)).is_none_or(|info| info.has_more_than_safepoints)
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// `tid` is the thread's id as the JVM knows it, in its own namespace. `stack` is a copy of
    /// the thread's stack, in which the JVM's own threads can be recognised.
    pub fn thread_name(&mut self, tid: u32, stack: &[u8]) -> Option<String> {
        self.threads.name(&self.vm, tid, stack)
    }

    /// Whether the collector leaves references to moved objects, by which a thread may seem to
    /// have any string as its name.
    pub fn has_stale_references(&self) -> bool {
        self.threads.flags.z_collector || self.threads.flags.shenandoah
    }

    fn label(&mut self, name: &'static str) -> Frame {
        let kind = match name {
            STALE | UNREAD => Kind::Unknown,
            _ => Kind::Stub,
        };
        *(self.labels.entry(name)).or_insert_with(|| self.vm.label(kind, name))
    }
}

impl Vm {
    fn is_alive(&self) -> bool {
        self.memory.word(self.layout.call_stub_return).is_some()
    }

    fn label(&self, kind: Kind, name: &str) -> Frame {
        let scope = Scope {
            function: name.into(),
            file: None,
            line: None,
        };
        self.memory.0.frame(kind, vec![scope])
    }
}

//! What has been learnt of one JVM.

use std::ops::{AddAssign, Range};
use std::rc::Rc;

use pitot_unwind::Frame;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blob::Blob;
use super::changes::Changes;
use super::code_cache::CodeCache;
use super::flags;
use super::interpreter::Interpreter;
use super::kind::Kind;
use super::layout::{Layout, Tables, Unsupported};
use super::memory::{Memory, Process};
use super::methods::Methods;
use super::threads::Threads;
use super::vm::Vm;
use super::waits::Entry;

/// The last release whose frames have been checked.
pub const NEWEST_VERSION: u32 = 25;

/// The name of code whose memory may have been reused between the sample and its reading.
pub const STALE: &str = "[stale Java code]";
/// The name of code that could not be read, or read again, because the JVM had ended.
pub const UNREAD: &str = "[unread Java code]";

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

/// Give it samples in order of time.
pub struct Jvm {
    pub(super) vm: Vm,
    pub(super) changes: Changes,
    pub(super) code: CodeCache,
    pub(super) methods: Methods,
    pub(super) interpreter: Interpreter,
    pub(super) threads: Threads,
    /// Of the sample in hand.
    pub(super) entry: Option<Entry>,
    labels: FxHashMap<&'static str, Frame>,
    pub(super) records_all_inlining: bool,
    /// The compile ids of the methods from before it did.
    early_methods: FxHashSet<u64>,
    pub(super) tally: Tally,
}

impl Jvm {
    /// `base` is where `libjvm.so` is loaded.
    pub fn open(process: Rc<dyn Process>, base: u64) -> Result<Jvm, Unsupported> {
        let memory = Memory(process);
        let tables = Tables::read(&memory, base)?;
        let layout = Layout::new(&tables, &memory, base)?;
        let interpreter = Interpreter::read(&memory, &layout).ok_or(Unsupported::Starting)?;
        let code = CodeCache::open(&memory, &layout).ok_or(Unsupported::Starting)?;
        let flags = flags::read(&tables, &memory);
        Ok(Jvm {
            changes: Changes::new(code.heap_addresses()),
            code,
            methods: Methods::default(),
            interpreter,
            threads: Threads::new(&tables, flags),
            entry: None,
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
    pub(super) fn has_exact_leaves(&self, method: &Blob) -> bool {
        let is_early = |id| self.early_methods.contains(&id);
        self.records_all_inlining
            && !method.compile_id().is_some_and(is_early)
            // A compilation that had begun by then goes on as it began.
            && (method.debug_info(&self.vm)).is_none_or(|info| info.has_more_than_safepoints)
    }

    /// Whether the JVM generated the code at `pc`.
    pub fn owns(&self, pc: u64) -> bool {
        self.code.contains(pc)
    }

    /// The addresses of the method, the stub or the interpreter that holds `pc`.
    pub(super) fn extent(&mut self, pc: u64, time: u64) -> Option<Range<u64>> {
        if self.interpreter.code.contains(&pc) {
            return Some(self.interpreter.code.clone());
        }
        self.changes.catch_up(&self.vm, time);
        let blob = self.code.find(&self.vm, &mut self.changes, pc, time);
        blob.ok().map(|blob| blob.extent.clone())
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

    pub(super) fn label(&mut self, name: &'static str) -> Frame {
        let kind = match name {
            STALE | UNREAD => Kind::Unknown,
            _ => Kind::Stub,
        };
        *(self.labels.entry(name)).or_insert_with(|| self.vm.label(kind, name))
    }
}

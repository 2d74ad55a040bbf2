//! Code that a language's runtime generates: HotSpot's and V8's, which are read from memory,
//! and any that a JIT announces in a file.

mod generated;
mod java;
mod java_notes;
mod jit;
mod thread_names;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use pitot_result::{Diagnostic, ModuleKind};
use pitot_unwind::Arch;
use pitot_unwind::hotspot::Tally;
use rustc_hash::FxHashMap;

use self::jit::V8Layout;
use crate::address_space::Mapping;

pub(crate) use self::generated::Generated;
pub(crate) use self::java::{JvmProcess, Jvms};
pub(crate) use self::jit::Jit;
pub(crate) use self::thread_names::ThreadNames;

const MOST_NOTES: usize = 8;
/// `[vsyscall]` lies up here in every process.
const KERNEL_HALF: u64 = 1 << 63;
/// V8 goes by many names, but no smaller code can hold it.
const SMALLEST_V8: u64 = 8 << 20;

/// Gives the present time on the records' clock, in nanoseconds.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// What the runtimes of one run share.
pub(crate) struct Runtimes {
    pub generated: Generated,
    arch: Arch,
    /// `None` if the records are of processes that have gone.
    clock: Option<Clock>,
    clock_origin: SystemTime,
    on_jit: Box<dyn Fn(u32) + Send + Sync>,
    sets_jvm_flag: bool,
    /// By module id.
    v8_layouts: Mutex<FxHashMap<u32, Option<Arc<V8Layout>>>>,
    notes: Mutex<Vec<Diagnostic>>,
    java_tally: Mutex<Tally>,
}

/// The runtimes in one process.
#[derive(Clone, Default)]
pub(crate) struct Hosted {
    pub jvm: Option<Arc<JvmProcess>>,
    pub jit: Option<Arc<Jit>>,
}

impl Runtimes {
    pub fn new(
        arch: Arch,
        clock: Option<Clock>,
        clock_origin: SystemTime,
        on_jit: Box<dyn Fn(u32) + Send + Sync>,
        sets_jvm_flag: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            generated: Generated::default(),
            arch,
            clock,
            clock_origin,
            on_jit,
            sets_jvm_flag,
            v8_layouts: Mutex::default(),
            notes: Mutex::default(),
            java_tally: Mutex::default(),
        })
    }

    /// Call it once the workers have ended.
    pub fn notes(&self) -> Vec<Diagnostic> {
        let mut notes = java_notes::of_tally(*lock(&self.java_tally));
        notes.append(&mut lock(&self.notes));
        notes
    }

    fn note(&self, note: Diagnostic) {
        let mut notes = lock(&self.notes);
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    fn v8_in(&self, mapping: &Mapping) -> Option<Arc<V8Layout>> {
        let is_candidate = self.is_live() && mapping.end.wrapping_sub(mapping.start) >= SMALLEST_V8;
        let binary = mapping.module.binary.as_ref().filter(|_| is_candidate)?;
        let mut known = lock(&self.v8_layouts);
        let layout = known.entry(mapping.module.id);
        layout
            .or_insert_with(|| V8Layout::of(binary).map(Arc::new))
            .clone()
    }

    fn is_live(&self) -> bool {
        self.clock.is_some()
    }

    fn now(&self) -> u64 {
        self.clock.as_ref().map_or(u64::MAX, |clock| clock())
    }
}

impl Hosted {
    /// Looks in a new mapping for signs of a runtime.
    pub fn notice(&mut self, pid: u32, mapping: &Mapping, runtimes: &Arc<Runtimes>) {
        let module = &mapping.module.stored;
        let is_jvm = module.path.ends_with(b"/libjvm.so");
        let is_dump = jit::is_dump(&module.name());
        let is_generated = module.kind == ModuleKind::Anonymous && mapping.start < KERNEL_HALF;
        let v8 = runtimes.v8_in(mapping);
        if !is_jvm && !is_dump && !is_generated && v8.is_none() {
            return;
        }
        let jit = self
            .jit
            .get_or_insert_with(|| Jit::new(pid, None, runtimes));
        if is_dump {
            jit.set_dump(&module.path);
        }
        if let Some(layout) = v8 {
            jit.set_v8(layout);
        }
        if is_jvm && self.jvm.as_ref().is_none_or(|jvm| jvm.base != mapping.bias) {
            self.jvm = Some(JvmProcess::new(pid, mapping, runtimes));
        }
        // A JVM that was not ready when it was loaded is by the time that it maps its code cache.
        self.jvm.iter().for_each(|jvm| jvm.ask_for_exact_leaves());
    }

    /// A child has its parent's code, and announces its own in its own files.
    pub fn forked(&self, pid: u32, runtimes: &Arc<Runtimes>) -> Hosted {
        Hosted {
            jvm: self.jvm.clone(),
            jit: (self.jit.as_ref()).map(|parent| Jit::new(pid, Some(parent), runtimes)),
        }
    }
}

/// A thread that died of a bug is reported when the pipeline is finished.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

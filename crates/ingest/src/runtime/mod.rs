//! Code that a language's runtime generates: HotSpot's, which is read from the JVM's memory,
//! and any that a JIT announces in a file.

mod generated;
mod java;
mod java_notes;
mod jit;
mod thread_names;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use pitot_result::{ModuleKind, Note};
use pitot_unwind::Arch;
use pitot_unwind::hotspot::Tally;

use crate::address_space::Mapping;

pub(crate) use self::generated::Generated;
pub(crate) use self::java::{JvmProcess, Jvms};
pub(crate) use self::jit::Jit;
pub(crate) use self::thread_names::ThreadNames;

const MOST_NOTES: usize = 8;
/// `[vsyscall]` lies up here in every process.
const KERNEL_HALF: u64 = 1 << 63;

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
    notes: Mutex<Vec<Note>>,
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
    ) -> Arc<Self> {
        Arc::new(Self {
            generated: Generated::default(),
            arch,
            clock,
            clock_origin,
            on_jit,
            notes: Mutex::default(),
            java_tally: Mutex::default(),
        })
    }

    /// Call it once the workers have ended.
    pub fn notes(&self) -> Vec<Note> {
        let mut notes = java_notes::of_tally(*lock(&self.java_tally));
        notes.append(&mut lock(&self.notes));
        notes
    }

    fn note(&self, note: Note) {
        let mut notes = lock(&self.notes);
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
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
        if !is_jvm && !is_dump && !is_generated {
            return;
        }
        let jit = self
            .jit
            .get_or_insert_with(|| Jit::new(pid, None, runtimes));
        if is_dump {
            jit.set_dump(&module.path);
        }
        if is_jvm && self.jvm.as_ref().is_none_or(|jvm| jvm.base != mapping.bias) {
            self.jvm = Some(JvmProcess::new(pid, mapping, runtimes));
        }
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

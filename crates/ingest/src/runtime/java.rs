//! Finds JVMs, and gives each worker its own view of them, so that workers share no lock.

use std::fs::File;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use pitot_result::ModuleKind;
use pitot_unwind::hotspot::{self, Jvm, Kind, NEWEST_VERSION, Process, Scope, Unsupported};
use pitot_unwind::{Arch, Frame};
use rustc_hash::FxHashMap;

use super::java_notes::{self, Obstacle};
use super::thread_names::{Schedule, kernel_agrees};
use super::{Runtimes, lock};
use crate::address_space::Mapping;
use crate::record::Task;
use crate::{process_files, procfs};

/// The first wait for a JVM that is still starting. Each is half as long again as the last.
const FIRST_RETRY_NS: u64 = 2_000_000;
const MOST_TRIES_AT_FLAG: u8 = 8;

pub(crate) struct JvmProcess {
    pid: u32,
    /// Where `libjvm.so` is loaded.
    pub base: u64,
    path: String,
    memory: Result<Arc<File>, Obstacle>,
    runtimes: Arc<Runtimes>,
    tries_left_at_flag: Mutex<u8>,
    /// What it had compiled when the flag was set.
    early_methods: OnceLock<Vec<u64>>,
}

impl JvmProcess {
    /// Opens its memory at once: the descriptor then stays with this process, whatever becomes
    /// of its parent and its id.
    pub(super) fn new(pid: u32, library: &Mapping, runtimes: &Arc<Runtimes>) -> Arc<Self> {
        let memory = match runtimes.arch {
            _ if !runtimes.is_live() => Err(Obstacle::Imported),
            Arch::X86_64 if library.end > u32::MAX.into() => procfs::memory(pid)
                .map(Arc::new)
                .map_err(|error| match error.kind() {
                    io::ErrorKind::PermissionDenied => Obstacle::Forbidden,
                    _ => Obstacle::Jvm(Unsupported::Unreadable),
                }),
            _ => Err(Obstacle::Architecture),
        };
        Arc::new(Self {
            pid,
            base: library.bias,
            path: library.module.stored.path_text().into_owned(),
            tries_left_at_flag: Mutex::new(match runtimes.sets_jvm_flag && memory.is_ok() {
                true => MOST_TRIES_AT_FLAG,
                false => 0,
            }),
            early_methods: OnceLock::new(),
            memory,
            runtimes: runtimes.clone(),
        })
    }

    /// Turns `DebugNonSafepoints` on in the JVM's memory. Through the environment, the JVM would
    /// say so on stderr, where launchers look for its version.
    pub(super) fn ask_for_exact_leaves(&self) {
        let mut tries_left = lock(&self.tries_left_at_flag);
        let Some(fewer) = tries_left.checked_sub(1) else {
            return;
        };
        // The address is found and written through one descriptor, which an `exec` would void.
        let memory = procfs::writable_memory(self.pid).ok().map(Arc::new);
        let is_settled = memory.is_none_or(|memory| {
            let reader = Rc::new(Reader {
                memory: memory.clone(),
                runtimes: self.runtimes.clone(),
            });
            let address = hotspot::unset_debug_flag(reader.clone(), self.base);
            if let Ok(Some(address)) = address
                && process_files::write_at(&memory, address, &[1])
                && let Ok(jvm) = Jvm::open(reader, self.base)
            {
                self.early_methods.get_or_init(|| jvm.compiled_methods());
            }
            address.is_ok()
        });
        *tries_left = if is_settled { 0 } else { fewer };
    }

    fn open(&self) -> Result<Jvm, Obstacle> {
        self.ask_for_exact_leaves();
        let reader = Reader {
            memory: self.memory.clone()?,
            runtimes: self.runtimes.clone(),
        };
        let mut jvm = Jvm::open(Rc::new(reader), self.base).map_err(Obstacle::Jvm)?;
        jvm.set_early_methods(self.early_methods.get().map_or(&[], Vec::as_slice));
        if jvm.version() > NEWEST_VERSION {
            self.runtimes.note(java_notes::too_new(jvm.version()));
        }
        Ok(jvm)
    }
}

struct Reader {
    memory: Arc<File>,
    runtimes: Arc<Runtimes>,
}

impl Process for Reader {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        process_files::read_at(&self.memory, address, bytes)
    }

    fn now(&self) -> u64 {
        self.runtimes.now()
    }

    fn frame(&self, kind: Kind, scopes: Vec<Scope>) -> Frame {
        let kind = match kind {
            Kind::Interpreted => ModuleKind::JavaInterpreted,
            Kind::C1 => ModuleKind::JavaC1,
            Kind::C2 => ModuleKind::JavaC2,
            Kind::C1Osr => ModuleKind::JavaC1Osr,
            Kind::C2Osr => ModuleKind::JavaC2Osr,
            Kind::Jvmci => ModuleKind::JavaJvmci,
            Kind::Native => ModuleKind::JavaNative,
            Kind::Stub => ModuleKind::JavaStub,
            Kind::Unknown => ModuleKind::Anonymous,
        };
        self.runtimes.generated.frame(kind, scopes)
    }
}

/// One worker's view of one JVM.
pub(crate) struct JvmView {
    process: Weak<JvmProcess>,
    runtimes: Arc<Runtimes>,
    path: String,
    jvm: Result<Jvm, Obstacle>,
    next_try: u64,
    wait: u64,
    /// Some sample ran generated code while the JVM could not be walked.
    was_missed: bool,
    threads: Schedule,
}

/// By the address of the [`JvmProcess`], which the view's weak pointer keeps from being reused.
#[derive(Default)]
pub(crate) struct Jvms(FxHashMap<usize, JvmView>);

impl Jvms {
    pub fn view(&mut self, process: &Arc<JvmProcess>, time: u64) -> &mut JvmView {
        let view = (self.0.entry(Arc::as_ptr(process).addr())).or_insert_with(|| JvmView {
            process: Arc::downgrade(process),
            runtimes: process.runtimes.clone(),
            path: process.path.clone(),
            jvm: Err(Obstacle::Jvm(Unsupported::Starting)),
            next_try: 0,
            wait: FIRST_RETRY_NS,
            was_missed: false,
            threads: Schedule::default(),
        });
        if matches!(view.jvm, Err(Obstacle::Jvm(Unsupported::Starting))) && time >= view.next_try {
            view.jvm = process.open();
            view.next_try = time.saturating_add(view.wait).max(view.runtimes.now());
            view.wait = view.wait.saturating_add(view.wait / 2);
        }
        view
    }

    pub fn forget_ended(&mut self) {
        self.0.retain(|_, view| view.process.strong_count() > 0);
    }
}

impl JvmView {
    pub fn jvm(&mut self) -> Option<&mut Jvm> {
        self.jvm.as_mut().ok()
    }

    pub fn note_missed_code(&mut self) {
        self.was_missed = true;
    }

    /// The thread's Java name, if it is time to look and there is a new one.
    pub fn thread_name(&mut self, task: Task, time: u64, stack: &[u8]) -> Option<String> {
        let jvm = self.jvm.as_mut().ok()?;
        if !self.threads.is_due(task.tid, time) || self.process.upgrade()?.pid != task.pid {
            return None;
        }
        let name = jvm.thread_name(self.threads.own_id(task), stack);
        let name = name.filter(|name| !jvm.has_stale_references() || kernel_agrees(task, name));
        self.threads.record(task.tid, time, name)
    }
}

impl Drop for JvmView {
    fn drop(&mut self) {
        match &self.jvm {
            Ok(jvm) => *lock(&self.runtimes.java_tally) += jvm.tally(),
            Err(obstacle) if self.was_missed => self.runtimes.note(obstacle.note(&self.path)),
            Err(_) => {}
        }
    }
}

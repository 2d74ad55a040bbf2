//! Finds JVMs, and gives each worker its own view of them.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use pitot_process::{Mapping, Module, files, procfs};
use pitot_result::{Diagnostic, SourceFrame};
use pitot_unwind::Frame;

use super::diagnostics::{self, Obstacle};
use super::flags::unset_debug_flag;
use super::jvm::{Jvm, NEWEST_VERSION, Tally};
use super::kind::Kind;
use super::layout::Unsupported;
use super::memory::Process;
use super::schedule::{Schedule, kernel_agrees};
use super::threads::role_of;
use super::waits::{Cause, Causes, Look, Waits};
use super::walk::JvmWalker;
use crate::context::Context;
use crate::runtime::{PerfMapUse, Runtime, Sample, ThreadInfo, View, Wait, Walker};
use crate::state::lock;

/// The first wait for a JVM that is still starting. Each is half as long again as the last.
const FIRST_RETRY_NS: u64 = 2_000_000;
/// While generated code is running, the wait is at most this long.
const MAX_RETRY_IN_CODE_NS: u64 = 100_000_000;
/// With those waits, enough for a library that takes minutes to load.
const MAX_TRIES_AT_FLAG: u8 = 32;

pub(crate) struct HotSpot {
    pid: u32,
    /// Where `libjvm.so` is loaded.
    base: u64,
    library: Arc<Module>,
    memory: Result<Arc<File>, Obstacle>,
    context: Arc<Context>,
    tries_left_at_flag: Mutex<u8>,
    /// What it had compiled when the flag was set.
    early_methods: OnceLock<Vec<u64>>,
    waits: Mutex<Waits>,
}

fn is_libjvm(mapping: &Mapping) -> bool {
    mapping.module.stored.path.ends_with(b"/libjvm.so")
}

impl Runtime for HotSpot {
    /// Opens its memory at once: the descriptor then stays with this process, whatever becomes
    /// of its parent and its id.
    fn detect(pid: u32, library: &Mapping, context: &Arc<Context>) -> Option<Self> {
        let memory = match () {
            _ if !is_libjvm(library) => return None,
            _ if !context.is_live() => Err(Obstacle::Imported),
            _ if library.end > u32::MAX.into() => {
                procfs::memory(pid)
                    .map(Arc::new)
                    .map_err(|error| match error.kind() {
                        io::ErrorKind::PermissionDenied => Obstacle::Forbidden,
                        _ => Obstacle::Jvm(Unsupported::Unreadable),
                    })
            }
            _ => Err(Obstacle::Architecture),
        };
        let sets_flag = context.setup.may_set_options() && memory.is_ok();
        let new = Self {
            pid,
            base: library.bias,
            library: library.module.clone(),
            waits: Mutex::default(),
            tries_left_at_flag: Mutex::new(if sets_flag { MAX_TRIES_AT_FLAG } else { 0 }),
            early_methods: OnceLock::new(),
            memory,
            context: context.clone(),
        };
        new.ask_for_exact_leaves();
        Some(new)
    }

    fn survives(&self, mapping: &Mapping) -> bool {
        // A JVM that was not ready when it was loaded is by the time that it maps its code cache.
        if mapping.module.id == Module::ANONYMOUS {
            self.ask_for_exact_leaves();
        }
        !is_libjvm(mapping) || mapping.bias == self.base
    }

    /// A child runs no Java before its `exec`, so its frames are the parent's.
    fn fork(self: Arc<Self>, _: u32) -> Arc<dyn Runtime> {
        self
    }

    fn walker<'a>(&'a self, sample: &'a Sample, view: &'a mut View) -> Option<Walker<'a>> {
        sample.has_own_frames.set(true);
        let view = self.view(view, sample.time)?;
        let (walker, usage): (Walker, _) = match &mut view.jvm {
            Ok(jvm) => (
                Box::new(JvmWalker::new(jvm, sample.time)),
                PerfMapUse::Unneeded,
            ),
            Err(_) => (Box::new(Unwalked(&view.missed)), PerfMapUse::Awaited),
        };
        sample.perf_map.set(usage);
        Some(walker)
    }

    fn thread(&self, sample: &Sample, view: &mut View) -> Option<ThreadInfo> {
        let view = self.view(view, sample.time)?;
        let name = (self.pid == sample.task.pid).then(|| view.new_thread_name(sample));
        Some(ThreadInfo {
            name: name.flatten(),
            role_of,
        })
    }

    fn role_of(&self, thread_name: &str) -> Option<&'static str> {
        role_of(thread_name)
    }

    fn describe_wait(
        &self,
        sample: &Sample,
        _: u64,
        frames: &[Frame],
        view: &mut View,
    ) -> Option<Wait> {
        let view = self.view(view, sample.time)?;
        let is_native = |frame: &&Frame| {
            !Module::is_generated(frame.module) && self.context.generated.module(**frame).is_none()
        };
        let own = (frames.iter().take_while(is_native)).filter(|it| it.module == self.library.id);
        // Without a stack, it is far likelier to be the JVM's wait than a native library's.
        let unknown = (frames.len() <= 1).then_some(Cause::Other);
        let cause = view.causes.of(own.map(|it| it.address)).or(unknown)?;
        let look = Look {
            tid: view.threads.own_id(sample.task),
            time: sample.time,
            stack: sample.stack,
        };
        Some(lock(&self.waits).describe(cause, &look, view.jvm.as_mut().ok()))
    }

    fn diagnostics(context: &Context) -> Vec<Diagnostic> {
        diagnostics::of_tally(*lock(&context.state.get::<Mutex<Tally>>()))
    }
}

impl HotSpot {
    /// Turns `DebugNonSafepoints` on in the JVM's memory. Through the environment, the JVM would
    /// say so on stderr, where launchers look for its version.
    fn ask_for_exact_leaves(&self) {
        let mut tries_left = lock(&self.tries_left_at_flag);
        let Some(fewer) = tries_left.checked_sub(1) else {
            return;
        };
        // The address is found and written through one descriptor, which an `exec` would void.
        let memory = procfs::writable_memory(self.pid).ok().map(Arc::new);
        let is_settled = memory.is_none_or(|memory| {
            let reader = self.reader(memory.clone());
            let address = unset_debug_flag(reader.clone(), self.base);
            if let Ok(Some(address)) = address
                && files::write_at(&memory, address, &[1])
                && let Ok(jvm) = Jvm::open(reader, self.base)
            {
                self.early_methods.get_or_init(|| jvm.compiled_methods());
            }
            address.is_ok()
        });
        *tries_left = if is_settled { 0 } else { fewer };
    }

    fn reader(&self, memory: Arc<File>) -> Rc<Reader> {
        let context = self.context.clone();
        Rc::new(Reader { memory, context })
    }

    fn open(&self) -> Result<Jvm, Obstacle> {
        self.ask_for_exact_leaves();
        let reader = self.reader(self.memory.clone()?);
        let opened = Jvm::open(reader.clone(), self.base).map_err(|cause| match cause {
            // The loader may have mapped only a part of the library so far.
            Unsupported::Unreadable if reader.read(self.base, &mut [0]) => Unsupported::Starting,
            cause => cause,
        });
        let mut jvm = opened.map_err(Obstacle::Jvm)?;
        jvm.set_early_methods(self.early_methods.get().map_or(&[], Vec::as_slice));
        if jvm.version() > NEWEST_VERSION {
            self.context.warn(diagnostics::too_new(jvm.version()));
        }
        Ok(jvm)
    }

    fn view<'a>(&self, view: &'a mut View, time: u64) -> Option<&'a mut JvmView> {
        let new = || JvmView {
            context: self.context.clone(),
            path: self.library.stored.path_text().into_owned(),
            causes: Causes::new(self.library.binary.clone()),
            jvm: Err(Obstacle::Jvm(Unsupported::Starting)),
            retry: Retry::default(),
            retry_in_code: Retry::default(),
            missed: Cell::new(0),
            missed_by_last_try: 0,
            threads: Schedule::default(),
        };
        let view: &mut JvmView = view.get_or_insert_with(|| Box::new(new())).downcast_mut()?;
        if matches!(view.jvm, Err(Obstacle::Jvm(Unsupported::Starting))) {
            // However long it took to start, generated code shows that it may be ready.
            let (retry, max_wait) = match view.missed.get() > view.missed_by_last_try {
                true => (&mut view.retry_in_code, MAX_RETRY_IN_CODE_NS),
                false => (&mut view.retry, u64::MAX),
            };
            if time >= retry.due {
                view.jvm = self.open();
                view.missed_by_last_try = view.missed.get();
                retry.wait =
                    (retry.wait.saturating_add(retry.wait / 2)).clamp(FIRST_RETRY_NS, max_wait);
                retry.due = time.saturating_add(retry.wait).max(self.context.now());
            }
        }
        Some(view)
    }
}

struct Reader {
    memory: Arc<File>,
    context: Arc<Context>,
}

impl Process for Reader {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        files::read_at(&self.memory, address, bytes)
    }

    fn now(&self) -> u64 {
        self.context.now()
    }

    fn frame(&self, kind: Kind, scopes: Vec<SourceFrame>) -> Frame {
        self.context.generated.frame(&kind.module(), scopes)
    }
}

#[derive(Default)]
struct Retry {
    due: u64,
    wait: u64,
}

/// Counts the frames of generated code while the JVM cannot be walked.
struct Unwalked<'a>(&'a Cell<u64>);

impl pitot_unwind::Walker<Module> for Unwalked<'_> {
    fn name(&self, _: u64) -> Option<Frame> {
        self.0.set(self.0.get() + 1);
        None
    }
}

struct JvmView {
    context: Arc<Context>,
    path: String,
    jvm: Result<Jvm, Obstacle>,
    retry: Retry,
    retry_in_code: Retry,
    missed: Cell<u64>,
    missed_by_last_try: u64,
    threads: Schedule,
    causes: Causes,
}

impl JvmView {
    /// The thread's Java name, if it is time to look and there is a new one.
    fn new_thread_name(&mut self, sample: &Sample) -> Option<String> {
        let (task, time) = (sample.task, sample.time);
        let jvm = (self.jvm.as_mut().ok()).filter(|_| self.threads.is_due(task.tid, time))?;
        let name = jvm.thread_name(self.threads.own_id(task), sample.stack);
        let name = name.filter(|name| !jvm.has_stale_references() || kernel_agrees(task, name));
        self.threads.record(task.tid, time, name)
    }
}

impl Drop for JvmView {
    fn drop(&mut self) {
        match &self.jvm {
            Ok(jvm) => *lock(&self.context.state.get::<Mutex<Tally>>()) += jvm.tally,
            Err(obstacle) if self.missed.get() > 0 => {
                self.context.warn(obstacle.diagnostic(&self.path))
            }
            Err(_) => {}
        }
    }
}

//! Gives a thread the name that Java knows it by. The kernel keeps only 15 bytes of it, and
//! nothing of the main thread's.

use rustc_hash::FxHashMap;

use super::flags::Flags;
use super::layout::Tables;
use super::memory::{Field, Memory, fixed, words};
use super::objects::{Objects, Statics};
use super::vm::Vm;

const MAX_THREADS: u64 = 1 << 16;
/// How many pointers in a stack are tried for being its thread.
const MAX_CANDIDATES: usize = 512;

/// Tells the JVM's own threads by the names that it gives, even as the kernel has shortened them.
pub(super) fn role_of(name: &str) -> Option<&'static str> {
    const COMPILER: [&str; 5] = [
        "C1 CompilerThre",
        "C2 CompilerThre",
        "JVMCI CompilerT",
        "JVMCI-native Co",
        "Sweeper thread",
    ];
    const COLLECTOR: [&str; 28] = [
        "GC Thread#",
        "ParGC Thread#",
        "GC task thread#",
        "Gang worker#",
        "G1 Main ",
        "G1 Marker#",
        "G1 StrDedup",
        "G1 Conc",
        "G1 Refine#",
        "G1 Service",
        "G1 Young RemSet",
        "Concurrent Mark",
        "CMS Main Thread",
        "Surrogate Locke",
        "StringDedup",
        "ZWorker",
        "ZDriver",
        "ZDirector",
        "ZUncommitter",
        "ZUnmapper",
        "ZStat",
        "XWorker",
        "XDriver",
        "XDirector",
        "XUncommitter",
        "XUnmapper",
        "XStat",
        "Shenandoah ",
    ];
    const RUNTIME: [&str; 15] = [
        "VM Thread",
        "VM Periodic Tas",
        "Service Thread",
        "Monitor Deflati",
        "RuntimeWorker#",
        "ArchiveWorkerTh",
        "AsyncLog Thread",
        "Native Heap Tri",
        "Common-Cleaner",
        "JFR Periodic Ta",
        "JFR Recorder Th",
        "JFR Sampler Thr",
        "JFR Thread Samp",
        "JFR CPU Sampler",
        // Java 8 has no name for some, such as G1's timers.
        "Unknown Thread",
    ];
    let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let roles = [
        (&COMPILER[..], "compiler"),
        (&COLLECTOR, "gc"),
        (&RUNTIME, "jvm"),
    ];
    Some(roles.iter().find(|(starts, _)| is_among(starts))?.1)
}

enum List {
    /// In 8: the address of the head, and each thread's link.
    Linked(u64, Field),
    /// The address of a pointer to a list, and the list's length and array.
    Array(u64, Field, Field),
}

struct ThreadLayout {
    list: List,
    os_thread: Field,
    id: Field,
    /// The object itself in 8, and later a handle to it.
    object: u16,
    /// Of the JVM's own threads, which have no object.
    native_name: Field,
    statics: Statics,
}

pub(super) struct Threads {
    layout: Option<ThreadLayout>,
    pub flags: Flags,
    objects: Option<Objects>,
    /// Each `JavaThread` by its id, as last seen.
    known: FxHashMap<u32, u64>,
}

impl ThreadLayout {
    fn new(tables: &Tables) -> Option<ThreadLayout> {
        let field = |names| tables.field(names).ok();
        let list = match tables.address("ThreadsSMRSupport::_java_thread_list") {
            Ok(list) => List::Array(
                list,
                field("ThreadsList::_length")?,
                field("ThreadsList::_threads")?,
            ),
            Err(_) => List::Linked(
                tables.address("Threads::_thread_list").ok()?,
                field("JavaThread::_next")?,
            ),
        };
        Some(ThreadLayout {
            list,
            os_thread: field("JavaThread::_osthread or Thread::_osthread")?,
            id: field("OSThread::_thread_id")?,
            object: tables.offset("JavaThread::_threadObj").ok()?,
            native_name: field("NamedThread::_name")?,
            statics: Statics::new(tables)?,
        })
    }

    fn id(&self, memory: &Memory, thread: u64) -> Option<u32> {
        Some(memory.field(memory.field(thread, self.os_thread)?, self.id)? as u32)
    }

    /// The newest first.
    fn java_threads<'a>(&self, memory: &'a Memory) -> Option<Box<dyn Iterator<Item = u64> + 'a>> {
        Some(match self.list {
            List::Linked(head, next) => {
                let threads =
                    std::iter::successors(memory.word(head), move |&at| memory.field(at, next));
                Box::new(threads.take(MAX_THREADS as usize))
            }
            List::Array(list, length, array) => {
                let list = memory.word(list)?;
                let length = memory.field(list, length)?.min(MAX_THREADS);
                let array = memory.bytes(memory.field(list, array)?, 8 * length)?;
                Box::new(words(&array).rev().collect::<Vec<_>>().into_iter())
            }
        })
    }

    /// The JVM lists its own threads nowhere in its tables, but each has itself on its stack.
    fn native_name(&self, memory: &Memory, tid: u32, stack: &[u8]) -> Option<String> {
        let mut candidates: Vec<u64> = words(stack)
            .filter(|&word| word.is_multiple_of(8) && (1 << 20..1 << 47).contains(&word))
            .take(MAX_CANDIDATES)
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        let name = |thread| {
            (self.id(memory, thread)? == tid).then_some(())?;
            let name = memory.text(memory.field(thread, self.native_name)?)?;
            role_of(&name).map(|_| name)
        };
        candidates.into_iter().find_map(name)
    }
}

impl Threads {
    pub fn new(tables: &Tables, flags: Flags) -> Threads {
        Threads {
            layout: ThreadLayout::new(tables),
            flags,
            objects: None,
            known: FxHashMap::default(),
        }
    }

    pub fn name(&mut self, vm: &Vm, tid: u32, stack: &[u8]) -> Option<String> {
        match self.java_thread(&vm.memory, tid) {
            Some(thread) => {
                let name = self.java_name(vm, thread)?;
                (self.layout.as_ref()?.id(&vm.memory, thread)? == tid).then_some(name)
            }
            None => self.layout.as_ref()?.native_name(&vm.memory, tid, stack),
        }
    }

    fn java_thread(&mut self, memory: &Memory, tid: u32) -> Option<u64> {
        let layout = self.layout.as_ref()?;
        let known = self.known.get(&tid).copied();
        if known.is_some_and(|thread| layout.id(memory, thread) == Some(tid)) {
            return known;
        }
        if self.known.len() > MAX_THREADS as usize {
            self.known.clear();
        }
        layout.java_threads(memory)?.find(|&thread| {
            let id = layout.id(memory, thread);
            self.known.extend(id.map(|id| (id, thread)));
            id == Some(tid)
        })
    }

    pub fn objects(&mut self, vm: &Vm) -> Option<&Objects> {
        if self.objects.is_none() {
            let statics = &self.layout.as_ref()?.statics;
            self.objects = Objects::new(statics, &vm.memory, &vm.layout, self.flags);
        }
        self.objects.as_ref()
    }

    /// The address of what the thread is parked for now.
    pub fn blocker(&mut self, vm: &Vm, tid: u32) -> Option<u64> {
        let thread = self.java_thread(&vm.memory, tid)?;
        let slot = self.object_slot(vm, thread)?;
        self.objects(vm)?.blocker(&vm.memory, thread, slot)
    }

    fn object_slot(&self, vm: &Vm, thread: u64) -> Option<u64> {
        let offset = self.layout.as_ref()?.object;
        match vm.layout.version {
            ..16 => thread.checked_add(offset.into()),
            _ => vm.memory.field(thread, fixed(offset, 8)),
        }
    }

    fn java_name(&mut self, vm: &Vm, thread: u64) -> Option<String> {
        let slot = self.object_slot(vm, thread)?;
        let name = self.objects(vm)?.thread_name(&vm.memory, thread, slot);
        name.filter(|name| !name.is_empty())
    }
}

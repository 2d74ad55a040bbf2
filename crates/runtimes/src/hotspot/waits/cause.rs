//! Tells why a thread is blocked from the functions of `libjvm.so` that it is in.

use std::sync::Arc;

use pitot_symbols::{Binary, Symbolizer};
use rustc_hash::FxHashMap;

/// Where a stack shows several, the first counts: a thread may be stopped on its way out of a sleep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::hotspot) enum Cause {
    Collection,
    Safepoint,
    /// The heap's lock, which a thread holds while it has the collector run.
    Allocation,
    Monitor,
    /// `Object.wait`.
    Notification,
    Park,
    Sleep,
    Other,
}

/// By the start of a function's name.
const CAUSES: [(&str, Cause); 23] = [
    ("JVM_GC", Cause::Collection),
    ("GCLocker::", Cause::Collection),
    ("GC_locker::", Cause::Collection),
    ("ZPageAllocator::alloc_page_stall", Cause::Collection),
    ("XPageAllocator::alloc_page_stall", Cause::Collection),
    (
        "ShenandoahControlThread::handle_alloc_failure",
        Cause::Collection,
    ),
    (
        "ShenandoahController::handle_alloc_failure",
        Cause::Collection,
    ),
    ("SafepointSynchronize::block", Cause::Safepoint),
    ("LinuxWaitBarrier::wait", Cause::Safepoint),
    ("VMThread::execute(", Cause::Safepoint),
    ("VMThread::wait_until_executed", Cause::Safepoint),
    ("MemAllocator::", Cause::Allocation),
    ("CollectedHeap::allocate_from_tlab_slow", Cause::Allocation),
    ("InterpreterRuntime::monitorenter", Cause::Monitor),
    ("Runtime1::monitorenter", Cause::Monitor),
    ("JVMCIRuntime::monitorenter", Cause::Monitor),
    ("SharedRuntime::complete_monitor_locking_C", Cause::Monitor),
    ("SharedRuntime::monitor_enter_helper", Cause::Monitor),
    ("JVM_MonitorWait", Cause::Notification),
    ("Unsafe_Park", Cause::Park),
    ("Parker::park", Cause::Park),
    ("JVM_Sleep", Cause::Sleep),
    ("JavaThread::sleep", Cause::Sleep),
];

pub(in crate::hotspot) struct Causes {
    library: Option<Symbolizer>,
    by_address: FxHashMap<u64, Cause>,
}

impl Causes {
    pub fn new(library: Option<Arc<Binary>>) -> Self {
        Self {
            library: library.map(Symbolizer::new),
            by_address: FxHashMap::default(),
        }
    }

    /// `addresses` are the library's own. `None` if there are none.
    pub fn of(&mut self, addresses: impl Iterator<Item = u64>) -> Option<Cause> {
        let of_address = |address| {
            *self.by_address.entry(address).or_insert_with(|| {
                let name = (self.library.as_ref()).and_then(|it| it.symbol_at(address));
                name.map_or(Cause::Other, |name| of_function(&name))
            })
        };
        let causes = Vec::from_iter(addresses.map(of_address));
        match causes.iter().min()? {
            Cause::Safepoint if causes.contains(&Cause::Allocation) => Some(Cause::Collection),
            &first => Some(first),
        }
    }
}

fn of_function(name: &str) -> Cause {
    match CAUSES.iter().find(|(start, _)| name.starts_with(start)) {
        Some(&(_, cause)) => cause,
        None if name.contains("Heap::mem_allocate") => Cause::Allocation,
        None => Cause::Other,
    }
}

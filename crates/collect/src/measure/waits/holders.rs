//! Catches the holder of a contended mutex as it unlocks, which needs no privilege.
//!
//! glibc's mutex names its holder, whose next write to the lock word releases it. A watchpoint on
//! that one thread stops after one hit, so a hot lock costs no more than a cold one.

use std::collections::{HashMap, HashSet};

use perf_event_open_sys::bindings as perf;
use pitot_ingest::record::Task;
use pitot_ingest::{Decoder, Feed};

use super::budget::{Budget, own_cpu_ns};
use super::waking::{layout, with_stack};
use super::{memory, namespace};
use crate::attr;
use crate::host::{self, RecordClock};
use crate::sys::perf::PerfEvent;
use crate::sys::ring::Ring;

/// The watch on each takes two pages of locked memory.
const MAX_LOCKS: usize = 32;
const MAX_WATCH_NS: u64 = 10_000_000_000;
/// Setting watchpoints may take one part in this many of the time, after a start.
const COST_FACTOR: u64 = 100;
const SPARE_NS: u64 = 20_000_000;
/// Of the lock word, when some thread may be waiting.
pub(super) const CONTENDED: u32 = 2;
/// The type, and whether it is shared or elided. Other kinds of mutex lock in other ways.
const PLAIN_KINDS: u32 = 0x383;

pub(super) struct Holders {
    clock: RecordClock,
    /// By process and address, those that were seen with a waiter.
    locks: HashSet<(u32, u64)>,
    /// By the holder's tid.
    watches: HashMap<u32, Watch>,
    budget: Budget,
}

struct Watch {
    pid: u32,
    address: u64,
    ring: Ring,
    decoder: Decoder,
    /// A time at which it was armed and its thread had the lock. An earlier hit may be any write.
    held_at: u64,
}

impl Holders {
    pub fn new(clock: RecordClock) -> Self {
        Self {
            clock,
            locks: HashSet::new(),
            watches: HashMap::new(),
            budget: Budget::new(COST_FACTOR, SPARE_NS),
        }
    }

    /// Says whether the futex that `waiter` is blocked on is a mutex with a holder.
    pub fn add(&mut self, waiter: Task, address: u64) -> bool {
        let is_held = holder(waiter, address).is_some();
        if is_held && self.locks.len() < MAX_LOCKS {
            self.locks.insert((waiter.pid, address));
        }
        is_held
    }

    /// Watches each lock's present holder, and forgets the locks that nobody waits for.
    pub fn arm(&mut self) {
        // One may be of a thread that has ended.
        let now = self.clock.now_ns();
        (self.watches).retain(|_, watch| now - watch.held_at < MAX_WATCH_NS);
        for (pid, address) in std::mem::take(&mut self.locks) {
            let is_watched =
                (self.watches.values()).any(|it| (it.pid, it.address) == (pid, address));
            if !is_watched && self.budget.allows(now) {
                let cpu_before = own_cpu_ns();
                let is_contended = self.watch(pid, address).is_some();
                self.budget.spend(now, own_cpu_ns() - cpu_before);
                if !is_contended {
                    continue;
                }
            }
            self.locks.insert((pid, address));
        }
    }

    fn watch(&mut self, pid: u32, address: u64) -> Option<()> {
        let process = Task { pid, tid: pid };
        let own_id = holder(process, address)?;
        let tid = namespace::thread_known_as(pid, own_id)?;
        // A thread's other watchpoints are left to the user and to debuggers.
        if !self.watches.contains_key(&tid) {
            let (ring, decoder) = open(tid, address)?;
            if holder(process, address) == Some(own_id) {
                let held_at = self.clock.now_ns();
                let watch = Watch {
                    pid,
                    address,
                    ring,
                    decoder,
                    held_at,
                };
                self.watches.insert(tid, watch);
            }
        }
        Some(())
    }

    pub fn drain(&mut self, feed: &mut Feed) {
        self.watches.retain(|_, watch| {
            let mut is_spent = false;
            watch.ring.drain(|record| {
                is_spent = true;
                let hit = watch.decoder.decode(record);
                if let Some(hit) = hit.filter(|hit| hit.time >= Some(watch.held_at)) {
                    feed.push_unlock(hit, watch.address);
                }
            });
            !is_spent
        });
    }
}

/// Each is used once, since some kernels never start a watchpoint again.
fn open(tid: u32, address: u64) -> Option<(Ring, Decoder)> {
    let mut attr = with_stack(attr::dummy());
    (attr.type_, attr.config) = (perf::PERF_TYPE_BREAKPOINT, 0);
    attr.bp_type = perf::HW_BREAKPOINT_W;
    attr.__bindgen_anon_3.bp_addr = address;
    attr.__bindgen_anon_4.bp_len = perf::HW_BREAKPOINT_LEN_4.into();
    let event = PerfEvent::open(&attr, tid as i32, None, None).ok()?;
    let mut decoder = Decoder::default();
    decoder.add(event.id().ok()?, layout(&attr));
    let ring = Ring::map(event, host::page_size(), host::page_size()).ok()?;
    ring.owner.enable_once().ok()?;
    Some((ring, decoder))
}

/// By the id that it has in its own namespace. glibc clears it before it releases the lock.
fn holder(task: Task, address: u64) -> Option<u32> {
    let mut bytes = [0; 20];
    let words = memory::read(task, address, &mut bytes).ok()?.as_chunks().0;
    let [lock, _, owner, users, kind] = <[_; 5]>::try_from(words).ok()?.map(u32::from_ne_bytes);
    (lock == CONTENDED && owner > 0 && users > 0 && kind & !PLAIN_KINDS == 0).then_some(owner)
}

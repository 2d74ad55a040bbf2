//! Finds the blob that held an address at the time of a sample.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use pitot_unwind::{CodeRules, Frame};
use rustc_hash::FxHashMap;

use super::blob::Blob;
use super::changes::{Changes, MILLISECOND};
use super::layout::{Heaps, Layout};
use super::memory::{Memory, words};
use super::methods::Missing;
use super::prologue::Shape;
use super::vm::Vm;

const MAX_HEAPS: u64 = 8;
const MAX_BLOBS: usize = 1 << 16;
const MAX_SITES: usize = 1 << 19;

/// In a segment map, each byte says how many segments to go back towards the block's start.
const FREE_SEGMENT: u8 = 0xff;
const SEGMENTS_PER_READ: u64 = 1024;
const MAX_SEGMENT_READS: usize = 1024;
const MAX_FIRST_SEGMENTS: u64 = 1 << 18;

/// The newest code is the likeliest to die, so it shows soonest that the JVM is freeing code.
const WATCHED_BLOBS: usize = 48;
/// How long one round of freeing may go on.
const SWEEP: u64 = 20 * MILLISECOND;
/// Code that is freed this soon after it ran shows a cache that turns over quickly,
const SOON: u64 = 250 * MILLISECOND;
/// and then new code is doubted for this long.
const CHURN: u64 = 500 * MILLISECOND;
/// A look that is older says too little about code that is read now.
const FRESH: u64 = 2 * MILLISECOND;

struct Heap {
    address: u64,
    memory: Range<u64>,
    segment_map: u64,
    log2_segment_size: u32,
}

/// What has been worked out about one pc in a blob.
pub(super) struct Site {
    pub blob: Rc<Blob>,
    pub pc: u64,
    /// Execution stopped at `pc`, rather than in a call that returns there.
    pub exact: bool,
    pub is_return: bool,
    pub shape: Shape,
    /// For a stub: what its machine code says of its frame.
    pub rules: OnceCell<CodeRules>,
    /// The same on aarch64.
    pub shape_by_exit: OnceCell<Option<Shape>>,
    pub frame: Cell<Option<Frame>>,
}

pub(super) struct CodeCache {
    heaps: Vec<Heap>,
    /// By start, and without overlaps.
    blobs: BTreeMap<u64, Rc<Blob>>,
    newest: VecDeque<Rc<Blob>>,
    /// By pc, and whether execution stopped there rather than in a call. Its blob may be gone.
    pub sites: FxHashMap<(u64, bool), Rc<Site>>,
}

impl Heap {
    fn read(memory: &Memory, layout: &Layout, address: u64) -> Option<Heap> {
        let layout = &layout.heap;
        let bytes = memory.bytes(address, layout.size)?;
        let log2_segment_size = layout.log2_segment_size.of(&bytes)?;
        (3..16).contains(&log2_segment_size).then_some(Heap {
            address,
            memory: layout.low.of(&bytes)?..layout.high.of(&bytes)?,
            segment_map: layout.segment_map.of(&bytes)?,
            log2_segment_size: log2_segment_size as u32,
        })
    }

    fn block(&self, memory: &Memory, pc: u64) -> Option<u64> {
        let mut segment = (pc - self.memory.start) >> self.log2_segment_size;
        for _ in 0..MAX_SEGMENT_READS {
            let first = segment.saturating_sub(SEGMENTS_PER_READ);
            let map = memory.bytes(self.segment_map.checked_add(first)?, segment - first + 1)?;
            while let Some(index) = segment.checked_sub(first) {
                match map[index as usize] {
                    0 => return Some(self.memory.start + (segment << self.log2_segment_size)),
                    FREE_SEGMENT => return None,
                    back => segment = segment.checked_sub(back.into())?,
                }
            }
        }
        None
    }
}

impl CodeCache {
    pub fn open(memory: &Memory, layout: &Layout) -> Option<CodeCache> {
        let pointers = match layout.heap.heaps {
            Heaps::One(address) => memory.bytes(address, 8)?,
            Heaps::Several(address, length, data) => {
                let array = memory.word(address)?;
                let length = memory.field(array, length)?.min(MAX_HEAPS);
                memory.bytes(memory.field(array, data)?, 8 * length)?
            }
        };
        let heaps = words(&pointers).map(|address| Heap::read(memory, layout, address));
        Some(CodeCache {
            heaps: heaps.collect::<Option<_>>()?,
            blobs: BTreeMap::new(),
            newest: VecDeque::new(),
            sites: FxHashMap::default(),
        })
    }

    pub fn heap_addresses(&self) -> Vec<u64> {
        self.heaps.iter().map(|heap| heap.address).collect()
    }

    /// The compile ids of all the methods in it. For a JVM that has only just started.
    pub fn compile_ids(&self, vm: &Vm) -> Vec<u64> {
        let mut ids = Vec::new();
        for heap in &self.heaps {
            let count =
                (heap.memory.end.saturating_sub(heap.memory.start)) >> heap.log2_segment_size;
            let map = vm
                .memory
                .bytes(heap.segment_map, count.min(MAX_FIRST_SEGMENTS));
            for (segment, _) in (0..)
                .zip(map.unwrap_or_default())
                .filter(|&(_, back)| back == 0)
            {
                let block = heap.memory.start + (segment << heap.log2_segment_size);
                ids.extend(Blob::read(vm, block, 0).and_then(|blob| blob.compile_id()));
            }
        }
        ids
    }

    pub fn contains(&self, pc: u64) -> bool {
        self.heaps.iter().any(|heap| heap.memory.contains(&pc))
    }

    /// The blob that holds `pc` now, or did when the JVM ended.
    pub fn find(
        &mut self,
        vm: &Vm,
        changes: &mut Changes,
        pc: u64,
        time: u64,
    ) -> Result<Rc<Blob>, Missing> {
        let known = self
            .blobs
            .range(..=pc)
            .next_back()
            .map(|(_, blob)| blob.clone());
        if let Some(blob) = known.filter(|blob| pc < blob.extent.end)
            && self.confirm(vm, changes, &blob, time)
        {
            return Ok(blob);
        }
        let heap = (self.heaps.iter()).find(|heap| heap.memory.contains(&pc));
        let blob = (heap.and_then(|heap| heap.block(&vm.memory, pc)))
            .and_then(|block| Blob::read(vm, block, changes.code_epoch))
            .filter(|blob| pc < blob.extent.end);
        changes.catch_up(vm, vm.memory.now().saturating_sub(FRESH));
        for watched in self.newest.clone() {
            if !self.confirm(vm, changes, &watched, time) {
                changes.note_freed_code(vm.memory.now(), SWEEP);
            }
        }
        match blob {
            Some(blob) => Ok(self.insert(vm, changes, blob, time)),
            None if changes.has_ended || !vm.is_alive() => Err(Missing::Unread),
            None if changes.doubts_new_code(time) => Err(Missing::Stale),
            None => Err(Missing::Invalid),
        }
    }

    /// Whether the blob was still in its place at the last look. If not, it is forgotten.
    #[inline]
    pub fn confirm(&mut self, vm: &Vm, changes: &mut Changes, blob: &Rc<Blob>, time: u64) -> bool {
        blob.checked_epoch.get() == changes.code_epoch || self.check(vm, changes, blob, time)
    }

    fn check(&mut self, vm: &Vm, changes: &mut Changes, blob: &Rc<Blob>, time: u64) -> bool {
        let is_known = (self.blobs.get(&blob.extent.start)).is_some_and(|b| Rc::ptr_eq(b, blob));
        if !is_known {
            return false;
        }
        let may_be_replaced =
            changes.doubts_new_code(time) || (changes.has_unloaded() && blob.nmethod().is_some());
        if blob.is_still_there(vm) || (!vm.is_alive() && !may_be_replaced) {
            blob.checked_epoch.set(changes.code_epoch);
            return true;
        }
        self.forget(vm, changes, blob, time);
        false
    }

    fn forget(&mut self, vm: &Vm, changes: &mut Changes, blob: &Rc<Blob>, time: u64) {
        // Epochs start at 1, so its sites will find that it is gone.
        blob.checked_epoch.set(0);
        self.blobs.remove(&blob.extent.start);
        self.newest.retain(|other| !Rc::ptr_eq(other, blob));
        if blob.last_used.get() > time.saturating_sub(SOON) {
            changes.note_freed_code(vm.memory.now(), CHURN);
        }
    }

    fn insert(&mut self, vm: &Vm, changes: &mut Changes, blob: Blob, time: u64) -> Rc<Blob> {
        let covered: Vec<Rc<Blob>> = (self.blobs.range(..blob.extent.end).rev())
            .map(|(_, old)| old.clone())
            .take_while(|old| old.extent.end > blob.extent.start)
            .collect();
        for old in covered {
            self.forget(vm, changes, &old, time);
        }
        let blob = Rc::new(blob);
        if blob.nmethod().is_some() {
            self.newest.truncate(WATCHED_BLOBS - 1);
            self.newest.push_front(blob.clone());
        }
        self.blobs.insert(blob.extent.start, blob.clone());
        blob
    }

    /// Starts afresh if too much is remembered.
    pub fn limit_size(&mut self) {
        if self.blobs.len() >= MAX_BLOBS || self.sites.len() >= MAX_SITES {
            self.blobs.clear();
            self.newest.clear();
            self.sites.clear();
        }
    }
}

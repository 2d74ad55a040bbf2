//! The sampled blocks that each process holds, at the moment up to which the writer has come.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::peak::{Held, Peak};
use crate::decode::heap::{Allocation, HeapRecord};
use crate::order::heap::HeapChange;

/// From this size on, the library reports a block whenever it can.
pub(super) const LARGE_BYTES: u64 = 64 << 10;
/// For all processes together. One for each 64 KiB of 256 GiB.
const MAX_BLOCKS: usize = 1 << 22;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Block {
    pub start: u64,
    pub size: u64,
    /// The log's id of the stack that allocated it.
    pub stack: u32,
}

/// The small and the large, by their starts. None overlap.
type Blocks = [BTreeMap<u64, Held>; 2];

#[derive(Default)]
pub(crate) struct Heap {
    by_pid: FxHashMap<u32, Blocks>,
    count: usize,
    pub peak: Peak,
}

fn last_in(blocks: &Blocks, range: &Range<u64>) -> Option<Held> {
    blocks.iter().find_map(|own| {
        let (_, last) = own.range(..range.end).next_back()?;
        (last.block.start + last.block.size > range.start).then_some(*last)
    })
}

impl Heap {
    /// `None` unless the block was sampled, and its release cannot have been missed.
    pub fn block_at(&self, pid: u32, address: u64) -> Option<Block> {
        let held = last_in(self.by_pid.get(&pid)?, &(address..address.checked_add(1)?))?;
        Some(held.block)
    }

    /// Whether collection is on. Blocks are followed in any case.
    pub fn is_on(&self) -> bool {
        self.peak.is_on
    }

    /// `thread` and `stack` are ids in the log.
    pub fn allocate(&mut self, time: u64, pid: u32, new: &Allocation, thread: u32, stack: u32) {
        let &Allocation { start, size, .. } = new;
        // They were released by a call that the library does not see.
        while self.take_last_in(pid, &(start..start + size)).is_some() {}
        self.insert(pid, Block { start, size, stack }, new.held, thread);
        self.peak.consider(time);
    }

    pub fn apply(&mut self, time: u64, change: HeapChange) {
        match change {
            HeapChange::Record(HeapRecord::Freed { pid, start }) => {
                self.take_last_in(pid, &(start..start + 1));
            }
            HeapChange::Record(HeapRecord::Unmapped { pid, start, size }) if size > 0 => {
                self.unmap(pid, start..start + size);
            }
            HeapChange::Record(HeapRecord::Window { is_on }) => {
                self.peak.is_on = is_on;
                self.peak.consider(time);
            }
            HeapChange::Record(HeapRecord::ReleasesLost) => self.end_all(),
            HeapChange::Record(_) => {}
            HeapChange::Fork { parent, child } => {
                self.end(child);
                // They have no weight in the child, as the two share their pages.
                let large = self.by_pid.get(&parent).map(|[_, large]| large.clone());
                for held in large.into_iter().flat_map(BTreeMap::into_values) {
                    self.insert(child, held.block, 0, held.thread);
                }
            }
            HeapChange::End { pid } => self.end(pid),
        }
    }

    /// The blocks of the peak so far.
    pub fn at_peak(&self) -> impl Iterator<Item = &Held> {
        let live = self.by_pid.values().flatten().flat_map(BTreeMap::values);
        (live.filter(|held| self.peak.has(held))).chain(&self.peak.blocks)
    }

    pub fn finish(&mut self) -> Peak {
        self.end_all();
        mem::take(&mut self.peak)
    }

    fn insert(&mut self, pid: u32, block: Block, weight: u64, thread: u32) {
        if self.count == MAX_BLOCKS {
            self.peak.has_overflowed |= weight > 0;
            return;
        }
        let blocks = &mut self.by_pid.entry(pid).or_default();
        let held = self.peak.hold(block, weight, thread);
        blocks[usize::from(block.size >= LARGE_BYTES)].insert(block.start, held);
        self.count += 1;
    }

    fn take_last_in(&mut self, pid: u32, range: &Range<u64>) -> Option<Held> {
        let blocks = self.by_pid.get_mut(&pid)?;
        let held = last_in(blocks, range)?;
        blocks[usize::from(held.block.size >= LARGE_BYTES)].remove(&held.block.start);
        self.release(held);
        Some(held)
    }

    fn release(&mut self, held: Held) {
        self.count -= 1;
        self.peak.release(held);
    }

    fn unmap(&mut self, pid: u32, range: Range<u64>) {
        while let Some(held) = self.take_last_in(pid, &range) {
            let Block { start, size, stack } = held.block;
            for left in [start..range.start, range.end..start + size] {
                if !left.is_empty() {
                    let (start, part) = (left.start, left.end - left.start);
                    let weight = u128::from(held.weight) * u128::from(part) / u128::from(size);
                    let block = Block {
                        start,
                        size: part,
                        stack,
                    };
                    self.insert(pid, block, weight as u64, held.thread);
                }
            }
        }
    }

    fn end(&mut self, pid: u32) {
        let blocks = self.by_pid.remove(&pid).into_iter().flatten();
        (blocks.flat_map(BTreeMap::into_values)).for_each(|held| self.release(held));
    }

    fn end_all(&mut self) {
        Vec::from_iter(self.by_pid.keys().copied())
            .into_iter()
            .for_each(|pid| self.end(pid));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn heap() -> Heap {
        let mut heap = Heap::default();
        heap.apply(0, HeapChange::Record(HeapRecord::Window { is_on: true }));
        heap
    }

    fn allocate(heap: &mut Heap, pid: u32, [start, size, weight]: [u64; 3], stack: u32) {
        let caller = 0;
        heap.allocate(
            0,
            pid,
            &Allocation {
                start,
                size,
                weight,
                held: weight,
                caller,
            },
            0,
            stack,
        );
    }

    fn at_peak(mut heap: Heap) -> Vec<(u32, u64)> {
        let so_far = heap.at_peak().count();
        let blocks = heap.finish().blocks;
        assert_eq!(so_far, blocks.len());
        let mut all = Vec::from_iter(blocks.iter().map(|held| (held.block.stack, held.weight)));
        all.sort_unstable();
        all
    }

    #[test]
    fn a_child_knows_the_large_blocks_until_its_exec_and_adds_nothing_to_the_peak() {
        let mut heap = heap();
        allocate(&mut heap, 1, [0, LARGE_BYTES, LARGE_BYTES], 5);
        heap.apply(
            0,
            HeapChange::Fork {
                parent: 1,
                child: 2,
            },
        );
        allocate(&mut heap, 2, [1 << 20, 8, 8], 6);
        let stacks = |heap: &Heap| [1, 2].map(|pid| Some(heap.block_at(pid, 100)?.stack));
        assert_eq!(stacks(&heap), [Some(5); 2]);
        heap.apply(0, HeapChange::End { pid: 2 });
        assert_eq!(stacks(&heap), [Some(5), None]);
        heap.apply(0, HeapChange::Record(HeapRecord::ReleasesLost));
        assert_eq!(stacks(&heap), [None; 2]);
        assert_eq!(at_peak(heap), [(5, LARGE_BYTES), (6, 8)]);
    }

    #[test]
    fn a_brief_block_that_stands_for_many_is_no_peak() {
        let mut heap = heap();
        allocate(&mut heap, 1, [0, 1000, 1000], 5);
        allocate(&mut heap, 1, [2000, 32, 1 << 20], 6);
        assert_eq!(at_peak(heap), [(5, 1000)]);
    }

    #[test]
    fn the_peak_is_uncertain_once_a_block_that_matters_stood_for_others() {
        for (size, is_uncertain) in [(LARGE_BYTES, false), (LARGE_BYTES << 8, true)] {
            let mut heap = heap();
            allocate(&mut heap, 1, [0, size, 2 * size], 5);
            allocate(&mut heap, 1, [0, 1 << 28, 1 << 28], 6);
            assert_eq!(heap.finish().note().is_some(), is_uncertain);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        /// The model has the owner of each 16 KiB.
        #[test]
        fn blocks_and_the_peak_are_those_of_a_plain_model(
            steps in prop::collection::vec((any::<bool>(), 0..24usize, 1..8usize), 0..40)
        ) {
            const UNIT: u64 = LARGE_BYTES / 4;
            let (mut heap, mut owners, mut fullest) = (heap(), [None; 32], Vec::new());
            for (stack, &(maps, first, count)) in (0..).zip(&steps) {
                let (start, size) = (first as u64 * UNIT, count as u64 * UNIT);
                heap.apply(0, HeapChange::Record(HeapRecord::Unmapped { pid: 1, start, size }));
                if maps {
                    allocate(&mut heap, 1, [start, size, size], stack);
                }
                owners[first..first + count].fill(maps.then_some(stack));
                if owners.iter().flatten().count() > fullest.len() {
                    fullest = owners.iter().flatten().copied().collect();
                }
                for (unit, &owner) in (0..).zip(&owners) {
                    for address in [unit * UNIT, unit * UNIT + UNIT - 1] {
                        prop_assert_eq!(heap.block_at(1, address).map(|block| block.stack), owner);
                    }
                }
            }
            fullest.sort_unstable();
            let units = |(stack, weight)| std::iter::repeat_n(stack, (weight / UNIT) as usize);
            prop_assert_eq!(Vec::from_iter(at_peak(heap).into_iter().flat_map(units)), fullest);
        }
    }
}

//! The sampled blocks that seem to be held, as soon as the ring tells of them. It knows of no
//! exits, so it only guides the sampling. The writer has the real account.

use rustc_hash::FxHashMap;

use super::event::{Event, GROUPS, Sampled};
use crate::decode::heap::{Estimate, HeapRecord};

/// At this many, all are forgotten.
const MAX_BLOCKS: usize = 1 << 18;

struct Block {
    size: u64,
    weight: u64,
    group: usize,
    /// Counts the events before it.
    number: u64,
}

pub(super) struct LiveBlocks {
    /// By process and start.
    blocks: FxHashMap<(u32, u64), Block>,
    all: Estimate,
    by_pid: FxHashMap<u32, Estimate>,
    by_group: Vec<Estimate>,
    event_count: u64,
}

/// What happened in one batch of events.
pub(super) struct Changes {
    /// The positions of each allocation and its release, but for the blocks of the fullest moment.
    pub brief: Vec<[usize; 2]>,
    /// For each group: the least that it held, and the bytes that it allocated.
    pub floors: Vec<Estimate>,
    pub allocated: Vec<f64>,
    /// The most that one process held, beyond doubt.
    pub peak: f64,
}

impl LiveBlocks {
    pub fn new() -> Self {
        Self {
            blocks: FxHashMap::default(),
            all: Estimate::default(),
            by_pid: FxHashMap::default(),
            by_group: vec![Estimate::default(); GROUPS],
            event_count: 0,
        }
    }

    pub fn follow(&mut self, events: &[Event]) -> Changes {
        if self.blocks.len().max(self.by_pid.len()) >= MAX_BLOCKS {
            *self = Self::new();
        }
        let mut changes = Changes {
            brief: Vec::new(),
            floors: self.by_group.clone(),
            allocated: vec![0.0; GROUPS],
            peak: 0.0,
        };
        let (first, mut fullest) = (self.event_count, (f64::MIN, 0));
        for (position, event) in events.iter().enumerate() {
            let (pid, start, most) = match *event {
                Event::Allocated(new) => {
                    self.hold(&new, first + position as u64, &mut changes);
                    if self.all.least() > fullest.0 {
                        fullest = (self.all.least(), position);
                    }
                    continue;
                }
                Event::Other(HeapRecord::Freed { pid, start }) => (pid, start, u64::MAX),
                Event::Other(HeapRecord::Unmapped { pid, start, size }) => (pid, start, size),
                _ => continue,
            };
            let released = self.release(pid, start, &mut changes);
            let whole = released.filter(|block| block.size <= most);
            let allocation = whole.and_then(|block| block.number.checked_sub(first));
            (changes.brief).extend(allocation.map(|at| [at as usize, position]));
        }
        self.event_count += events.len() as u64;
        (changes.brief).retain(|&[from, to]| !(from..to).contains(&fullest.1));
        changes
    }

    fn hold(&mut self, new: &Sampled, number: u64, changes: &mut Changes) {
        let (pid, group, size, weight) =
            (new.task.pid, new.group, new.block.size, new.block.weight);
        self.release(pid, new.block.start, changes);
        let block = Block {
            size,
            weight,
            group,
            number,
        };
        self.blocks.insert((pid, new.block.start), block);
        let own = self.by_pid.entry(pid).or_default();
        for estimate in [&mut self.all, &mut *own, &mut self.by_group[group]] {
            estimate.add(size, weight);
        }
        changes.allocated[group] += weight as f64;
        changes.peak = changes.peak.max(own.least());
    }

    fn release(&mut self, pid: u32, start: u64, changes: &mut Changes) -> Option<Block> {
        let block = self.blocks.remove(&(pid, start))?;
        let (own, group) = (self.by_pid.get_mut(&pid)?, &mut self.by_group[block.group]);
        for estimate in [&mut self.all, own, &mut *group] {
            estimate.remove(block.size, block.weight);
        }
        if group.bytes < changes.floors[block.group].bytes {
            changes.floors[block.group] = *group;
        }
        Some(block)
    }
}

//! One event of the ring. The program may have written anything there.

use crate::decode::heap::{Allocation, HeapRecord};
use crate::decode::record::Task;

/// Those of small blocks, and then as many of large ones.
pub(super) const GROUPS: usize = 256;
/// No block is as large.
pub(super) const MAX_BYTES: u64 = 1 << 48;
/// An allocator may keep a tag in a pointer's highest byte.
const ADDRESS_MASK: u64 = (1 << 56) - 1;

#[derive(Debug, Clone, Copy)]
pub(super) enum Event {
    Allocated(Sampled),
    Other(HeapRecord),
    /// It makes no sense, or has been thinned out.
    Nothing,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sampled {
    pub task: Task,
    pub block: Allocation,
    pub group: usize,
    /// The period that the allocated bytes need.
    pub usual_period: u64,
    pub copy: StackPlace,
}

/// In words.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct StackPlace {
    pub position: u64,
    pub length: u64,
    pub is_cut: bool,
}

impl Event {
    pub fn decode([_, ids, what, start, size, choice, caller, _]: [u64; 8]) -> Self {
        let (pid, tid, start) = ((ids >> 32) as u32, ids as u32, start & ADDRESS_MASK);
        let weight = choice % MAX_BYTES;
        match what & 7 {
            _ if size > MAX_BYTES => Self::Nothing,
            kind @ (0 | 1) => Self::Other(HeapRecord::Started {
                pid,
                is_bypassed: kind == 1,
            }),
            2 if size > 0 => Self::Allocated(Sampled {
                task: Task { pid, tid },
                block: Allocation {
                    start,
                    size,
                    weight,
                    held: weight,
                    caller,
                },
                group: (choice >> 48) as usize % GROUPS,
                usual_period: 1 << (choice >> 56).min(MAX_BYTES.ilog2().into()),
                copy: StackPlace {
                    position: what >> 20,
                    length: what >> 4 & 0xffff,
                    is_cut: what & 8 != 0,
                },
            }),
            3 => Self::Other(HeapRecord::Freed { pid, start }),
            4 => Self::Other(HeapRecord::Unmapped { pid, start, size }),
            _ => Self::Nothing,
        }
    }
}

impl Sampled {
    /// Whether it was reported only for the peak's sake.
    pub fn is_extra(&self) -> bool {
        self.block.weight < self.usual_period
    }
}

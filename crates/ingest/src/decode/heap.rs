//! What the library that `--allocations` preloads tells of a program's heap.

/// A sampled block. Its stack comes in the sample that holds this.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allocation {
    pub start: u64,
    pub size: u64,
    /// The bytes that it stands for. They equal its size if it was sure to be reported.
    pub weight: u64,
    /// The allocating function's return address.
    pub caller: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HeapRecord {
    /// The library has started in a new program, whose own `malloc` may come before it.
    Started {
        pid: u32,
        is_bypassed: bool,
    },
    Freed {
        pid: u32,
        start: u64,
    },
    Unmapped {
        pid: u32,
        start: u64,
        size: u64,
    },
    /// Collection was resumed or paused.
    Window {
        is_on: bool,
    },
    AllocationsLost(u64),
    /// Any known block may have been released.
    ReleasesLost,
}

//! What the library that `--allocations` preloads tells of a program's heap.

/// What is beyond doubt lies within so many standard errors of an estimate.
const DOUBT: f64 = 3.0;

/// A sampled block. Its stack comes in the sample that holds this.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allocation {
    pub start: u64,
    pub size: u64,
    /// The bytes that it stands for. They equal its size if it was sure to be reported.
    pub weight: u64,
    /// The part of those that it stands for while it is held.
    pub held: u64,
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

/// The bytes that some sampled blocks stand for.
#[derive(Default, Clone, Copy)]
pub(crate) struct Estimate {
    pub bytes: u128,
    variance: u128,
}

impl Estimate {
    fn variance_of(size: u64, weight: u64) -> u128 {
        u128::from(weight) * u128::from(weight.saturating_sub(size))
    }

    pub fn add(&mut self, size: u64, weight: u64) {
        self.bytes += u128::from(weight);
        self.variance += Self::variance_of(size, weight);
    }

    pub fn remove(&mut self, size: u64, weight: u64) {
        self.bytes -= u128::from(weight);
        self.variance -= Self::variance_of(size, weight);
    }

    pub fn error(self) -> f64 {
        (self.variance as f64).sqrt()
    }

    pub fn least(self) -> f64 {
        self.bytes as f64 - DOUBT * self.error()
    }

    pub fn most(self) -> f64 {
        self.bytes as f64 + DOUBT * self.error()
    }
}

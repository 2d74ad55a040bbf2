//! Samples, and the events that they stand for.

use std::ops::AddAssign;

/// The samples that share a stack, a context and an event.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub context: u32,
    pub node: u32,
    /// A position in the overview's events.
    pub event: u32,
    pub weight: Weight,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weight {
    /// The sum of the samples' periods, scaled where the event was multiplexed.
    pub count: u64,
    pub samples: u64,
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.samples = self.samples.saturating_add(other.samples);
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Figures {
    pub own: Weight,
    /// Of the samples that have the row anywhere in their stack, each counted once.
    pub total: Weight,
}

impl Figures {
    pub fn part(self, is_total: bool) -> Weight {
        if is_total { self.total } else { self.own }
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        self.own += other.own;
        self.total += other.total;
    }
}

//! Time that is ready to be written, and the place that it goes to.

use std::sync::{Arc, OnceLock};

use crate::decode::scheduling::{Look, WaitKind};

/// Positions in the run's events.
#[derive(Debug, Clone, Copy)]
pub struct WaitEvents {
    /// The clock whose samples stand for running time.
    pub clock: u32,
    pub elapsed: u32,
    pub blocked: u32,
    pub queued: u32,
}

/// The parts of some time off the CPU, in nanoseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Times {
    pub blocked: u64,
    pub queued: u64,
    /// Moments when no thread ran.
    pub elapsed: u64,
}

/// What a sample of the clock brings with it.
#[derive(Debug, Default)]
pub(crate) struct SampledTimes {
    /// For the stack of its thread's previous sample, which is where the thread lost its CPU.
    /// By the time that it has one again, what it was spinning for may have happened.
    pub previous: Times,
    pub own: Times,
}

/// Where a look found a thread.
#[derive(Debug)]
pub(crate) struct Site {
    pub look: Look,
    pub unwound: Arc<UnwoundSite>,
}

/// Filled in by the later stages, which meet its sample before any charge to it.
#[derive(Debug, Default)]
pub(crate) struct UnwoundSite {
    /// An id in the log.
    pub stack: OnceLock<u32>,
    pub object: OnceLock<Arc<str>>,
    /// Replaces the look's: a runtime sleeps and joins on futexes too.
    pub kind: OnceLock<WaitKind>,
    /// For a lock that has only an address: the first stack that waited on it.
    pub first_wait: OnceLock<u32>,
}

#[derive(Debug, Clone)]
pub(crate) enum Place {
    Seen {
        site: Arc<Site>,
        /// The child whose end ended the wait, which only that end tells.
        child: Option<String>,
        waker: Option<Arc<UnwoundSite>>,
        /// It was sure to be seen, and so stands for no other waits.
        is_exact: bool,
    },
    /// Waits that no look found, or stands for.
    Unseen,
    /// Time on a CPU, or in its queue, that no sample stands for.
    Unsampled,
}

#[derive(Debug)]
pub(crate) struct TimeCharge {
    pub place: Place,
    pub times: Times,
    pub end: u64,
    /// When collection was last resumed.
    pub earliest: u64,
    pub cpu: u32,
}

impl std::ops::AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        self.blocked += other.blocked;
        self.queued += other.queued;
        self.elapsed += other.elapsed;
    }
}

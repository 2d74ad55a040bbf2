//! How well a parallel program used its workers: the POP measures, and where the rest was lost.
//!
//! A thread's time is its CPU time, and its time blocked and queued. Each run is reduced to a few
//! sums for each thread, so that memory does not grow with ranks times stacks.

mod lanes;
mod measures;
mod tally;
mod thread;

use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::tally::Tally;
use crate::Activity;

/// All times are in seconds.
#[derive(Debug, Clone)]
pub struct Parallel {
    /// Threads that compute at the same time, in all ranks.
    pub workers: usize,
    /// Processes that call MPI.
    pub ranks: usize,
    /// Without the start and the end of MPI.
    pub elapsed: f64,
    /// What was left out of it.
    pub setup: f64,
    /// Mean useful time over the greatest.
    pub load_balance: f64,
    /// The greatest useful time over the elapsed time.
    pub communication: f64,
    /// The share of the elapsed time outside any parallel region. Absent for MPI without threads.
    pub serial: Option<f64>,
    /// Of a mean worker, in the order of [`Activity::ALL`]. With `unknown` they add up to `elapsed`.
    pub activities: [f64; Activity::ALL.len()],
    pub unknown: f64,
    /// The part of a mean worker's time that was in the kernel without samples.
    pub estimated: f64,
    /// The part of it in which it had no CPU.
    pub queued: f64,
    /// These four are in the order of what can be gained, and are means over the ranks.
    pub regions: Vec<Region>,
    pub serial_code: Vec<Place>,
    pub mpi_calls: Vec<MpiCall>,
    /// Where workers wait for locks, or do input and output.
    pub stalls: Vec<(Activity, Place)>,
    /// Where a rank's caller of MPI sleeps.
    pub sleeps: Vec<Place>,
    /// The rank that ends last, and how long after the mean one.
    pub last_rank: Option<(u32, f64)>,
    /// By function: the most that one thread computes in it.
    pub(crate) longest_work: FxHashMap<u32, f64>,
}

#[derive(Debug, Clone)]
pub struct Region {
    pub name: Arc<str>,
    pub elapsed: f64,
    /// One less the threads' mean work over their greatest.
    pub imbalance: f64,
    /// If its work were shared evenly, at no cost.
    pub gain: f64,
}

/// A function of the program, with the line that has most of these seconds.
#[derive(Debug, Clone)]
pub struct Place {
    pub function: Arc<str>,
    pub(crate) function_id: u32,
    /// As `file:line`.
    pub source: Option<String>,
    pub seconds: f64,
    /// Of one thread, and no less than the mean. This is the most that a change could save.
    pub max_seconds: f64,
}

#[derive(Debug, Clone)]
pub struct MpiCall {
    pub call: Arc<str>,
    pub(crate) call_id: u32,
    pub caller: Place,
    /// Of one rank.
    pub max_seconds: f64,
    /// Those that are outside MPI for longer than the others, and then hardly wait here.
    pub awaited: Vec<RangeInclusive<u32>>,
}

impl Region {
    /// The part of its gain that is owed to uneven work.
    pub(crate) fn uneven(&self) -> f64 {
        let busiest = (self.elapsed - self.gain) / (1.0 - self.imbalance).max(f64::MIN_POSITIVE);
        (busiest * self.imbalance).min(self.gain)
    }
}

impl Parallel {
    pub fn efficiency(&self) -> f64 {
        self.load_balance * self.communication
    }

    pub fn seconds(&self, activity: Activity) -> f64 {
        self.activities[activity as usize]
    }
}

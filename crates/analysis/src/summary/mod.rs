//! One page for any result: what bounds the run, and what would gain most.

mod gains;
mod loops;
mod sheets;
mod verdict;

pub use self::sheets::Sheet;
pub use self::verdict::Bound;
use crate::{Finding, Profile};

const MAX_GAINS: usize = 3;

#[derive(Debug, Clone)]
pub struct Summary {
    pub bound: Bound,
    /// One or two sentences.
    pub verdict: String,
    /// Time that is lost comes first, then time that is spent, and then the loops in that.
    pub gains: Vec<Gain>,
    /// What the counters suggest.
    pub advice: Vec<Finding>,
    pub sheets: Vec<Sheet>,
}

#[derive(Debug, Clone)]
pub struct Gain {
    /// Stable, for scripts.
    pub kind: &'static str,
    /// Of elapsed time, at most. Absent if the result has no times.
    pub seconds: Option<f64>,
    /// As `file:line`.
    pub source: Option<String>,
    pub finding: Finding,
}

impl Profile {
    /// A profile without waits must have been loaded by function.
    pub fn summary(&self) -> Summary {
        let (bound, verdict) = self.verdict();
        let mut gains = self.losses();
        if let Some(gain) = self.contended_lines() {
            gains.insert(gains.partition_point(|it| it.seconds >= gain.seconds), gain);
        }
        gains.extend(self.uneven_ranks());
        gains.extend(self.hot_functions());
        gains.truncate(MAX_GAINS);
        gains.extend(self.loop_gains());
        gains.extend(self.worst_branch());
        Summary {
            bound,
            verdict,
            gains,
            advice: self.advice(self.work_event()).take(MAX_GAINS).collect(),
            sheets: self.parallel.iter().flat_map(sheets::of).collect(),
        }
    }

    fn contended_lines(&self) -> Option<Gain> {
        let (share, finding) = self.false_sharing(self.work_event())?;
        let account = self.overview.time_account();
        Some(Gain {
            kind: "false-sharing",
            seconds: account.map(|it| share * it.elapsed * it.cpus_used().min(1.0)),
            source: None,
            finding,
        })
    }

    /// The event that stands for time on a CPU.
    pub fn work_event(&self) -> usize {
        let (events, lead) = (&self.overview.events, self.overview.lead_event());
        let clock = (events.iter())
            .position(|it| it.measure == pitot_result::Measure::CpuTime && it.is_sampled);
        let is_of_waits = events.get(lead).is_some_and(|it| it.is_from_switches());
        let is_of_bytes = events.get(lead).is_some_and(|it| it.is_of_allocations());
        let other = (events.iter()).position(|it| it.is_sampled && !it.is_of_allocations());
        let other = other.filter(|_| is_of_bytes);
        clock.filter(|_| is_of_waits).or(other).unwrap_or(lead)
    }
}

/// With three digits, as far as a sample can tell.
pub fn seconds(seconds: f64) -> String {
    match seconds {
        100.0.. => format!("{seconds:.0} s"),
        10.0.. => format!("{seconds:.1} s"),
        1.0.. => format!("{seconds:.2} s"),
        _ => format!("{:.0} ms", seconds * 1e3),
    }
}

//! Keeps some work to a share of the time. All times are in nanoseconds.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

pub(super) struct Budget {
    /// The work may take one part in this many.
    factor: u64,
    /// What it may use beyond that.
    spare: u64,
    /// When the work so far will have been paid for.
    paid_at: u64,
}

impl Budget {
    pub fn new(factor: u64, spare: u64) -> Self {
        Self {
            factor,
            spare,
            paid_at: 0,
        }
    }

    pub fn allows(&self, now: u64) -> bool {
        self.paid_at <= now + self.spare * self.factor
    }

    pub fn spend(&mut self, now: u64, cost: u64) {
        self.paid_at = self.paid_at.max(now) + cost * self.factor;
    }
}

/// What work is charged by. On a busy machine it also waits, which costs the program nothing.
pub(super) fn own_cpu_ns() -> u64 {
    let time = clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID);
    time.map_or(0, |time| Duration::from(time).as_nanos() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_gets_its_share_of_the_time_and_the_spare() {
        let (mut budget, mut used) = (Budget::new(100, 50), 0);
        for now in 0..100_000 {
            if budget.allows(now) {
                budget.spend(now, 1);
                used += 1;
            }
        }
        assert_eq!(used, 1000 + 50);
    }
}

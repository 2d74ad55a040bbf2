//! Chooses the time between two rounds of looks.

use std::hash::{BuildHasher, RandomState};

const MIN_GAP_NS: f64 = 500_000.0;
/// A thousand looks give shares within a few points, and each takes a little from the program. So
/// the least gap grows by `MIN_GAP_NS` with each so many rounds that missed waits, up to a limit.
const ROUNDS_TO_WIDEN: f64 = 1000.0;
const MAX_WIDENED_GAP_NS: f64 = 4_000_000.0;
const MAX_GAP_NS: f64 = 20_000_000.0;
/// Waking up is all that a round costs while no thread switches. The gap then grows to one part in
/// this many of the stillness, which bounds the share of a wait that it could miss.
const STILLNESS_FACTOR: u64 = 100;
const MAX_STILL_GAP_NS: u64 = 100_000_000;
/// Looks may take one part in this many of a CPU, or the larger part if waits keep coming at the
/// longest gap.
const COST_FACTORS: [f64; 2] = [25.0, 4.0];
/// The weight of the latest round in their mean cost.
const SMOOTHING: f64 = 0.2;
const GROWTH: f64 = 1.02;

pub(super) struct Pacing {
    wanted_ns: f64,
    least_ns: f64,
    cost_ns: f64,
    random: RandomState,
    rounds: u64,
}

impl Pacing {
    pub fn new() -> Self {
        Self {
            wanted_ns: MIN_GAP_NS,
            least_ns: MIN_GAP_NS,
            cost_ns: 0.0,
            random: RandomState::new(),
            rounds: 0,
        }
    }

    /// Rounds come closer while waits slip between them. A gap depends only on the past, so that
    /// each wait's chance of a look is known.
    pub fn next_gap_ns(&mut self, cost_ns: u64, has_missed_waits: bool, still_ns: u64) -> u64 {
        self.cost_ns += SMOOTHING * (cost_ns as f64 - self.cost_ns);
        let factor = if has_missed_waits { 0.25 } else { GROWTH };
        let widening = f64::from(has_missed_waits) * MIN_GAP_NS / ROUNDS_TO_WIDEN;
        self.least_ns = (self.least_ns + widening).min(MAX_WIDENED_GAP_NS);
        self.wanted_ns = (self.wanted_ns * factor).clamp(self.least_ns, MAX_GAP_NS);
        let [usual, least] = COST_FACTORS.map(|factor| factor * self.cost_ns);
        let mean = self.wanted_ns.max(usual.min(MAX_GAP_NS)).max(least) as u64;
        let mean = mean.max((still_ns / STILLNESS_FACTOR).min(MAX_STILL_GAP_NS));
        self.rounds += 1;
        // An even beat could keep in step with the program's own.
        mean / 2 + self.random.hash_one(self.rounds) % mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_get_rarer_only_after_seconds_of_stillness() {
        let mut pacing = Pacing::new();
        let mut mean_ms = |still_seconds: u64| {
            let gap = |_| pacing.next_gap_ns(0, false, still_seconds * 1_000_000_000);
            let gaps = Vec::from_iter((0..100_000).map(gap));
            (gaps.iter().sum::<u64>() as f64 / 1e12).round() * 10.0
        };
        assert_eq!(
            [0, 2, 5, 3600, 0].map(&mut mean_ms),
            [20.0, 20.0, 50.0, 100.0, 20.0]
        );
    }
}

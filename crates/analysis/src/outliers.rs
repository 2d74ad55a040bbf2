//! The ranks whose whole count of an event stands apart from the others'.

use std::ops::RangeInclusive;

use crate::{Profile, text};

/// A rank that is nearer to the rest than this is no outlier, however sure the difference.
pub(crate) const MIN_OUTLIER_SHARE: f64 = 0.1;
/// From the median of normal deviations to their standard deviation.
const MAD_TO_DEVIATION: f64 = 1.4826;

/// The highest of n draws lies about sqrt(2 ln n) deviations up, and two more is rare.
pub(crate) fn max_deviations(draws: usize) -> f64 {
    (2.0 * (draws as f64).ln()).sqrt() + 2.0
}

/// By how much `high` exceeds `low`, where a sample counts for `step`. The square root of a
/// Poisson count has a deviation of a half, whatever its size.
pub(crate) fn sampling_deviations(high: f64, low: f64, step: f64) -> f64 {
    2.0 * ((high / step).sqrt() - (low / step + 0.5).sqrt())
}

/// What passes the filter in one of the ranks that are compared.
#[derive(Debug, Clone)]
pub struct RankTotals {
    pub rank: u32,
    pub host: String,
    /// For each of the overview's events. Absent where the rank did not measure it.
    pub counts: Vec<Option<u64>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RankBalance {
    pub min: u64,
    pub mean: f64,
    pub median: f64,
    pub max: u64,
    pub high: Outliers,
    pub low: Outliers,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outliers {
    pub ranks: Vec<RangeInclusive<u32>>,
    /// The one that they share, in a job that has others too.
    pub host: Option<String>,
}

fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_unstable_by(f64::total_cmp);
    (numbers[(numbers.len() - 1) / 2] + numbers[numbers.len() / 2]) / 2.0
}

impl Profile {
    /// Absent unless several ranks are compared, and have some of the event.
    pub fn rank_balance(&self, event: usize) -> Option<RankBalance> {
        let own = self.rank_totals.iter();
        let mut ranks = Vec::from_iter(own.filter_map(|rank| Some((rank, rank.counts[event]?))));
        ranks.sort_unstable_by_key(|(own, _)| own.rank);
        let counts = || ranks.iter().map(|&(_, count)| count);
        let max = counts().max().filter(|&max| max > 0 && ranks.len() > 1)?;
        let middle = median(counts().map(|count| count as f64).collect());
        let distances = counts().map(|count| (count as f64 - middle).abs());
        let limit = max_deviations(ranks.len());
        let reach = (limit * MAD_TO_DEVIATION * median(distances.collect()))
            .max(MIN_OUTLIER_SHARE * middle);
        let step = self.overview.events[event].step().unwrap_or(1.0);
        let is_apart = |high: f64, low: f64| {
            high - low > reach && sampling_deviations(high, low, step) > limit
        };
        let those = |fits: &dyn Fn(f64) -> bool| {
            let those = || ranks.iter().filter(|&&(_, count)| fits(count as f64));
            let is_shared = |host: &String| {
                those().all(|(own, _)| own.host == *host)
                    && ranks.iter().any(|(other, _)| other.host != *host)
            };
            Outliers {
                ranks: text::ranges(those().map(|(own, _)| own.rank)),
                host: (those().next().map(|(own, _)| own.host.clone())).filter(is_shared),
            }
        };
        Some(RankBalance {
            min: counts().min()?,
            mean: counts().map(|count| count as f64).sum::<f64>() / ranks.len() as f64,
            median: middle,
            max,
            high: those(&|count| is_apart(count, middle)),
            low: those(&|count| is_apart(middle, count)),
        })
    }
}

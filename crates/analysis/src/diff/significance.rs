//! Tells a change in a count from the noise of sampling.

use std::f64::consts::SQRT_2;

/// The chance, for a whole comparison of equal runs, that any row is called significant.
pub(super) const FALSE_ALARMS: f64 = 0.05;
/// Standard deviations either side of a 95 % interval.
const Z_95: f64 = 1.96;

/// A count as so many independent samples that each stand for `step` events.
#[derive(Debug, Clone, Copy)]
pub(super) struct Observed {
    pub samples: f64,
    pub step: f64,
}

/// The chance of so uneven a split of the samples if the true counts were equal: a likelihood
/// ratio test, moved half a sample towards no change so that it holds for few samples too.
pub(super) fn p_value(before: Observed, after: Observed) -> f64 {
    let all = before.samples + after.samples;
    let expected = all * before.step / (before.step + after.step);
    let excess = after.samples - expected;
    let found = expected + excess.signum() * (excess.abs() - 0.5).max(0.0);
    let term = |found: f64, expected: f64| {
        if found > 0.0 {
            found * (found / expected).ln()
        } else {
            0.0
        }
    };
    let deviance = 2.0 * (term(found, expected) + term(all - found, all - expected));
    if deviance > 0.0 {
        libm::erfc(deviance.sqrt() / SQRT_2)
    } else {
        1.0
    }
}

/// Half the width of the 95 % interval of the difference in counts.
pub(super) fn margin(before: Observed, after: Observed) -> f64 {
    let variance = |side: Observed| side.samples.max(1.0) * side.step.powi(2);
    Z_95 * (variance(before) + variance(after)).sqrt()
}

/// Each pair's p-value, raised by Holm's method for the number of pairs compared. Pairs with so
/// few samples that no split could be significant are not counted against the others (Tarone).
/// `least` gives the p-value that other noise than sampling's leaves to the pair at a position.
pub(super) fn adjusted_p_values(
    pairs: &[(Observed, Observed)],
    least: impl Fn(usize) -> f64,
) -> Vec<f64> {
    let least_possible = |&(before, after): &(Observed, Observed)| {
        let all = before.samples + after.samples;
        let split = |first: f64| {
            p_value(
                Observed {
                    samples: first,
                    ..before
                },
                Observed {
                    samples: all - first,
                    ..after
                },
            )
        };
        split(0.0).min(split(all))
    };
    let floors: Vec<f64> = pairs.iter().map(least_possible).collect();
    let mut tested: Vec<usize> = (0..pairs.len()).collect();
    tested.sort_by(|&a, &b| floors[a].total_cmp(&floors[b]));
    let count = (1..)
        .zip(&tested)
        .take_while(|&(count, &index)| floors[index] * f64::from(count) <= FALSE_ALARMS)
        .count();
    tested.truncate(count);

    let mut raw = vec![1.0; pairs.len()];
    for &index in &tested {
        raw[index] = p_value(pairs[index].0, pairs[index].1).max(least(index));
    }
    tested.sort_by(|&a, &b| raw[a].total_cmp(&raw[b]));
    let (mut adjusted, mut highest) = (vec![1.0; pairs.len()], 0.0f64);
    for (position, &index) in tested.iter().enumerate() {
        highest = highest.max(raw[index] * (count - position) as f64).min(1.0);
        adjusted[index] = highest;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(samples: f64, step: f64) -> Observed {
        Observed { samples, step }
    }

    #[test]
    fn p_values_are_near_the_exact_binomial_ones() {
        // Two-sided tails of a fair coin: 40 of 100, and 3 of 20.
        for (before, after, exact) in [(40.0, 60.0, 0.0569), (3.0, 17.0, 0.00258)] {
            let found = p_value(seen(before, 1.0), seen(after, 1.0));
            assert!((0.8..1.2).contains(&(found / exact)), "{found} for {exact}");
        }
    }

    #[test]
    fn p_values_and_margins_are_those_of_the_formulas() {
        for (before, after, expected) in [
            (seen(30.0, 1.0), seen(70.0, 1.0), 7.738438e-5),
            (seen(70.0, 3.0), seen(100.0, 1.0), 5.859162e-6),
            (seen(0.0, 1.0), seen(10.0, 1.0), 1.659412e-3),
            (seen(0.0, 1.0), seen(0.0, 1.0), 1.0),
        ] {
            for found in [p_value(before, after), p_value(after, before)] {
                assert!((found / expected - 1.0).abs() < 1e-6, "{found}");
            }
        }
        // A side without samples may still hide one.
        assert_eq!(margin(seen(4.0, 6.0), seen(0.0, 5.0)), Z_95 * 13.0);
    }

    #[test]
    fn each_p_value_is_raised_by_the_number_of_those_not_below_it() {
        let pairs = [149.0, 100.0, 200.0, 150.0].map(|after| (seen(100.0, 1.0), seen(after, 1.0)));
        let raw = pairs.map(|(before, after)| p_value(before, after));
        let expected = [3.0 * raw[3], 1.0, 4.0 * raw[2], 3.0 * raw[3]];
        assert_eq!(adjusted_p_values(&pairs, |_| 0.0), expected);
    }

    #[test]
    fn a_row_counts_against_the_others_if_some_split_would_be_significant() {
        let changed = (seen(100.0, 1.0), seen(140.0, 1.0));
        for (other, factor) in [
            ((seen(3.0, 1.0), seen(3.0, 1.0)), 1.0),
            ((seen(6.0, 1.0), seen(1.0, 1.0)), 2.0),
            ((seen(1.0, 10.0), seen(2.0, 1.0)), 2.0),
            ((seen(2.0, 1.0), seen(1.0, 10.0)), 2.0),
            ((seen(0.0, 10.0), seen(1.0, 1.0)), 1.0),
            ((seen(1.0, 1.0), seen(0.0, 10.0)), 1.0),
        ] {
            let found = adjusted_p_values(&[changed, other], |_| 0.0)[0];
            assert_eq!(found, factor * p_value(changed.0, changed.1), "{other:?}");
        }
    }

    #[test]
    fn twice_the_samples_at_half_the_period_is_no_change() {
        assert_eq!(p_value(seen(1000.0, 2.0), seen(2000.0, 1.0)), 1.0);
        assert!(p_value(seen(1000.0, 2.0), seen(1000.0, 1.0)) < 1e-9);
    }

    #[test]
    fn rows_with_a_few_samples_do_not_hide_a_change() {
        let changed = (seen(100.0, 1.0), seen(140.0, 1.0));
        let among = |others: f64| {
            let mut pairs = vec![(seen(others, 1.0), seen(others, 1.0)); 1000];
            pairs.push(changed);
            adjusted_p_values(&pairs, |_| 0.0)[1000]
        };
        assert!(among(1.0) < FALSE_ALARMS && among(100.0) > FALSE_ALARMS);
    }
}

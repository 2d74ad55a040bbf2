//! Places a steady stretch's edges exactly. The search tolerates a little drift, so the stretch
//! that it finds still has the last of the warm-up and the first of the wind-down.

use std::ops::Range;

use super::histogram::Histogram;

/// An edge moves by this share of the stretch at most.
const MAX_TRIM: f64 = 0.25;
/// Code is foreign to the steady state when it is this many times as common at an edge.
const FOREIGN_RATIO: f64 = 4.0;
/// The log of the likelihood ratio that moving an edge needs.
const MIN_EVIDENCE: f64 = 6.0;

pub(super) fn trimmed(histogram: &Histogram, slices: Range<usize>) -> Range<usize> {
    let most = (slices.len() as f64 * MAX_TRIM) as usize;
    let core: Vec<f64> = histogram
        .by_region(slices.start + most..slices.end - most)
        .collect();
    let front = best_cut(most, &core, histogram, |cut| {
        slices.start..slices.start + cut
    });
    let back = best_cut(most, &core, histogram, |cut| slices.end - cut..slices.end);
    slices.start + front..slices.end - back
}

/// How many slices to cut: those whose foreign code is least likely to be chance.
fn best_cut(
    most: usize,
    core: &[f64],
    histogram: &Histogram,
    edge: impl Fn(usize) -> Range<usize>,
) -> usize {
    let core_samples: f64 = core.iter().sum();
    let evidence = |cut: usize| {
        let samples = histogram.total(edge(cut));
        let of_region = |(found, in_core): (f64, &f64)| {
            let expected = FOREIGN_RATIO * samples * (in_core + 1.0) / (core_samples + 1.0);
            if found > expected {
                found * (found / expected).ln() - (found - expected)
            } else {
                0.0
            }
        };
        histogram
            .by_region(edge(cut))
            .zip(core)
            .map(of_region)
            .sum::<f64>()
    };
    let better = |best: (usize, f64), cut: usize| match evidence(cut) {
        found if found > best.1 => (cut, found),
        _ => best,
    };
    (1..=most).fold((0, MIN_EVIDENCE), better).0
}

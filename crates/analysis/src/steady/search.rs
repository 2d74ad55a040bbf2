//! Looks, in coarse steps, for the longest stretch through which the profile does not drift.
//!
//! Comparing neighbouring slices would cut a program that alternates between two kernels into as
//! many phases. Drift is measured over the whole stretch instead, where such a rhythm evens out.

use std::ops::Range;

use super::edges;
use super::histogram::Histogram;
use super::state::MAX_COMPILING;

const STEPS: usize = 100;
/// The share of a stretch's samples that may lie earlier or later than an even spread would put them.
const MAX_DRIFT: f64 = 0.03;
/// So many standard deviations of each region's drift are put down to sampling.
const NOISE_DEVIATIONS: f64 = 1.0;
/// A shorter stretch is one phase of many, and no steady state.
pub(super) const MIN_LENGTH: f64 = 0.28;
/// Fewer show no drift, whatever the program did.
const MIN_SAMPLES: f64 = 100.0;
/// What is shorter is no phase.
const SLIGHT: f64 = 0.04;
/// A stretch that lasts to the end gives way only to one of this much of its size, since a
/// warm-up may have stages of its own.
const RIVAL: f64 = 0.8;

struct Search<'a> {
    histogram: &'a Histogram,
    slices_in_step: usize,
    /// For each boundary between steps, the share of the run's length that lies before it.
    lengths: Vec<f64>,
}

pub(super) fn steady_slices(histogram: &Histogram) -> Option<Range<usize>> {
    let search = Search::new(histogram);
    let longest = search.longest(0..STEPS, |steps| search.length(steps) >= MIN_LENGTH)?;
    let chosen = search.middle_beside(&longest).unwrap_or(longest);
    let chosen = search.after_compiling(&chosen).unwrap_or(chosen);
    Some(edges::trimmed(histogram, search.slices(&chosen)))
}

impl<'a> Search<'a> {
    /// By time alone a long wait would be the steady state, and by samples alone a short burst
    /// on many threads. The square root of a step's samples lies between the two.
    fn new(histogram: &'a Histogram) -> Self {
        let mut search = Self {
            histogram,
            slices_in_step: histogram.slices() / STEPS,
            lengths: vec![0.0],
        };
        let mut sum = 0.0;
        for step in 0..STEPS {
            sum += histogram.total(search.slices(&(step..step + 1))).sqrt();
            search.lengths.push(sum);
        }
        search
            .lengths
            .iter_mut()
            .for_each(|length| *length /= sum.max(1.0));
        search
    }

    fn slices(&self, steps: &Range<usize>) -> Range<usize> {
        steps.start * self.slices_in_step..steps.end * self.slices_in_step
    }

    fn length(&self, steps: &Range<usize>) -> f64 {
        self.lengths[steps.end] - self.lengths[steps.start]
    }

    fn is_first(&self, steps: &Range<usize>) -> bool {
        self.length(&(0..steps.start)) < SLIGHT
    }

    fn is_last(&self, steps: &Range<usize>) -> bool {
        self.length(&(steps.end..STEPS)) < SLIGHT
    }

    /// Of three phases the middle one is wanted, even if warm-up or wind-down is somewhat longer.
    /// Its samples may speak for it too, since a busy machine stretches the phases unevenly.
    fn middle_beside(&self, longest: &Range<usize>) -> Option<Range<usize>> {
        let is_large =
            |steps: &Range<usize>| self.length(steps).max(self.share(steps)) >= MIN_LENGTH;
        if self.is_first(longest) {
            let next = self.longest(longest.end..STEPS, is_large)?;
            return if self.is_last(&next) {
                self.longest(longest.end..next.start, is_large)
            } else {
                Some(next)
            };
        }
        if !self.is_last(longest) {
            return None;
        }
        let mut next = self.longest(0..longest.start, is_large)?;
        if self.is_first(&next) {
            next = self.longest(next.end..longest.start, is_large)?;
        }
        (self.length(&next) >= RIVAL * self.length(longest)
            || self.share(&next) >= RIVAL * self.share(longest))
        .then_some(next)
    }

    /// A compiler that works through its queue is as even as any phase, but it is warm-up.
    fn after_compiling(&self, chosen: &Range<usize>) -> Option<Range<usize>> {
        let compiling = |steps: &Range<usize>| self.histogram.compiling_share(self.slices(steps));
        if compiling(chosen) <= MAX_COMPILING {
            return None;
        }
        self.longest(chosen.start..STEPS, |steps| {
            self.length(steps) >= self.length(chosen) / 2.0
                && compiling(steps) <= MAX_COMPILING / 2.0
        })
    }

    /// Of all the samples.
    fn share(&self, steps: &Range<usize>) -> f64 {
        self.histogram.total(self.slices(steps)) / self.histogram.total(self.slices(&(0..STEPS)))
    }

    fn longest(
        &self,
        within: Range<usize>,
        is_large: impl Fn(&Range<usize>) -> bool,
    ) -> Option<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = (within.clone())
            .flat_map(|start| (start + 1..=within.end).map(move |end| start..end))
            .filter(is_large)
            .collect();
        stretches.sort_by(|a, b| {
            self.length(b)
                .total_cmp(&self.length(a))
                .then(a.len().cmp(&b.len()))
        });
        stretches.into_iter().find(|steps| self.is_steady(steps))
    }

    fn is_steady(&self, steps: &Range<usize>) -> bool {
        let whole: Vec<f64> = self.histogram.of_program(self.slices(steps)).collect();
        let samples: f64 = whole.iter().sum();
        let drift_at = |boundary: usize| {
            let earlier = self.slices(&(steps.start..boundary));
            let share = self.histogram.of_program(earlier.clone()).sum::<f64>() / samples;
            let misplaced = |(earlier, whole): (f64, &f64)| {
                let variance = whole * (1.0 - whole / samples) * share * (1.0 - share);
                ((earlier - share * whole).abs() - NOISE_DEVIATIONS * variance.max(0.0).sqrt())
                    .max(0.0)
            };
            self.histogram
                .of_program(earlier)
                .zip(&whole)
                .map(misplaced)
                .sum::<f64>()
                / 2.0
                / samples
        };
        samples >= MIN_SAMPLES
            && steps
                .clone()
                .skip(1)
                .all(|boundary| drift_at(boundary) <= MAX_DRIFT)
    }
}

//! Samples by slice of time and region of code.

use std::ops::Range;

pub(super) struct Shape {
    regions: usize,
    /// A row for each boundary between slices. Once summed, it has all the samples before it.
    counts: Vec<f64>,
    /// Likewise, the samples of a JVM's compiler threads.
    compiling: Vec<f64>,
}

impl Shape {
    pub fn new(slices: usize, regions: usize) -> Self {
        Self {
            regions,
            counts: vec![0.0; (slices + 1) * regions],
            compiling: vec![0.0; slices + 1],
        }
    }

    pub fn add(&mut self, slice: usize, region: usize, is_compiling: bool) {
        self.compiling[slice + 1] += f64::from(is_compiling);
        self.counts[(slice + 1) * self.regions + region] += 1.0;
    }

    pub fn summed(mut self) -> Self {
        for index in self.regions..self.counts.len() {
            self.counts[index] += self.counts[index - self.regions];
        }
        for index in 1..self.compiling.len() {
            self.compiling[index] += self.compiling[index - 1];
        }
        self
    }

    pub fn slices(&self) -> usize {
        self.counts.len() / self.regions - 1
    }

    pub fn by_region(&self, slices: Range<usize>) -> impl Iterator<Item = f64> + '_ {
        let row = |boundary: usize| &self.counts[boundary * self.regions..][..self.regions];
        row(slices.end)
            .iter()
            .zip(row(slices.start))
            .map(|(end, start)| end - start)
    }

    pub fn total(&self, slices: Range<usize>) -> f64 {
        self.by_region(slices).sum()
    }

    pub fn compiling_share(&self, slices: Range<usize>) -> f64 {
        (self.compiling[slices.end] - self.compiling[slices.start]) / self.total(slices).max(1.0)
    }
}

//! Samples by slice of time and region of code.

use std::ops::Range;

pub(super) struct Histogram {
    /// The program's, and a last one for a runtime's compiler threads.
    regions: usize,
    /// A row for each boundary between slices. Once summed, it has all the samples before it.
    counts: Vec<f64>,
}

impl Histogram {
    pub fn new(slices: usize, program_regions: usize) -> Self {
        let regions = program_regions + 1;
        Self {
            regions,
            counts: vec![0.0; (slices + 1) * regions],
        }
    }

    pub fn add(&mut self, slice: usize, region: usize, is_compiling: bool) {
        let region = if is_compiling {
            self.regions - 1
        } else {
            region
        };
        self.counts[(slice + 1) * self.regions + region] += 1.0;
    }

    pub fn summed(mut self) -> Self {
        for index in self.regions..self.counts.len() {
            self.counts[index] += self.counts[index - self.regions];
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

    pub fn of_region(&self, region: usize, slices: Range<usize>) -> f64 {
        let before = |boundary: usize| self.counts[boundary * self.regions + region];
        before(slices.end) - before(slices.start)
    }

    /// A warm runtime still compiles in bursts, and these are no change in the program.
    pub fn of_program(&self, slices: Range<usize>) -> impl Iterator<Item = f64> + '_ {
        self.by_region(slices).take(self.regions - 1)
    }

    pub fn total(&self, slices: Range<usize>) -> f64 {
        self.by_region(slices).sum()
    }

    pub fn compiling_share(&self, slices: Range<usize>) -> f64 {
        let total = self.total(slices.clone());
        (total - self.of_program(slices).sum::<f64>()) / total.max(1.0)
    }
}

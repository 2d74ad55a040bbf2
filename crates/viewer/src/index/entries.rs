//! One track's samples, in columns, so that a question reads only those that it needs.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Entries {
    pub times_us: Vec<u64>,
    /// Positions in the profile's cells.
    pub cells: Vec<u32>,
    /// It ends early if the rest are as its last, as with a fixed period.
    periods: Vec<u64>,
}

impl Entries {
    #[inline]
    pub fn push(&mut self, time_us: u64, cell: u32, period: u64) {
        let last = self.periods.last().copied();
        if last != Some(period) {
            self.periods.resize(self.cells.len(), last.unwrap_or(0));
            self.periods.push(period);
        }
        self.times_us.push(time_us);
        self.cells.push(cell);
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn period(&self, position: usize) -> u64 {
        (self.periods.get(position).or(self.periods.last())).map_or(0, |&period| period)
    }

    pub fn fixed_period(&self) -> Option<u64> {
        (self.periods.len() == 1).then(|| self.periods[0])
    }

    pub fn max_period(&self) -> u64 {
        self.periods.iter().copied().max().unwrap_or(0)
    }

    /// The positions of those in a range of time.
    pub fn between(&self, time_us: &Range<u64>) -> Range<usize> {
        let before = |end| self.times_us.partition_point(|&own| own < end);
        let start = before(time_us.start);
        start..before(time_us.end).max(start)
    }

    /// Gives `visit` the cell and the period of each.
    #[inline]
    pub fn for_each(&self, positions: Range<usize>, mut visit: impl FnMut(u32, u64)) {
        let own = self.periods.get(positions.start..).unwrap_or_default();
        let (varying, fixed) =
            self.cells[positions.clone()].split_at(own.len().min(positions.len()));
        (varying.iter().zip(own)).for_each(|(&cell, &period)| visit(cell, period));
        let period = self.period(usize::MAX);
        fixed.iter().for_each(|&cell| visit(cell, period));
    }

    /// Puts them in order of time, and drops those whose cell is `unknown`.
    pub fn tidy(&mut self, unknown: u32) {
        if self.times_us.is_sorted() && !self.cells.contains(&unknown) {
            return;
        }
        let mut order = Vec::from_iter((0..self.len()).filter(|&at| self.cells[at] != unknown));
        order.sort_by_key(|&at| self.times_us[at]);
        let old = std::mem::take(self);
        for at in order {
            self.push(old.times_us[at], old.cells[at], old.period(at));
        }
    }
}

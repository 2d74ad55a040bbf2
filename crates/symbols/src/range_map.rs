//! Address ranges that may overlap, searched by address.

use std::ops::Range;

pub(crate) struct RangeMap<T> {
    /// Sorted by start.
    entries: Vec<(Range<u64>, T)>,
    /// The highest end among the entries up to each index: where a backward search can stop.
    reach: Vec<u64>,
}

impl<T> RangeMap<T> {
    pub fn new(mut entries: Vec<(Range<u64>, T)>) -> Self {
        entries.sort_unstable_by_key(|(range, _)| range.start);
        let mut highest = 0;
        let reach = entries
            .iter()
            .map(|(range, _)| {
                highest = range.end.max(highest);
                highest
            })
            .collect();
        RangeMap { entries, reach }
    }

    pub fn entries(&self) -> &[(Range<u64>, T)] {
        &self.entries
    }

    /// The entries that hold `address`, the latest start first.
    pub fn containing(&self, address: u64) -> impl Iterator<Item = &(Range<u64>, T)> {
        self.overlapping(address..address.saturating_add(1))
    }

    /// The entries that share an address with `range`, the latest start first.
    pub fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &(Range<u64>, T)> {
        let count = self
            .entries
            .partition_point(|(entry, _)| entry.start < range.end);
        (0..count)
            .rev()
            .take_while(move |&index| self.reach[index] > range.start)
            .map(|index| &self.entries[index])
            .filter(move |(entry, _)| entry.end > range.start)
    }

    /// The last entry that starts at or before `address`.
    pub fn before(&self, address: u64) -> Option<&(Range<u64>, T)> {
        self.entries[..self.count_up_to(address)].last()
    }

    /// The first start above `address`.
    pub fn next_start(&self, address: u64) -> Option<u64> {
        self.entries
            .get(self.count_up_to(address))
            .map(|(range, _)| range.start)
    }

    pub fn starting_at(&self, address: u64) -> &[(Range<u64>, T)] {
        let first = self
            .entries
            .partition_point(|(range, _)| range.start < address);
        &self.entries[first..self.count_up_to(address)]
    }

    fn count_up_to(&self, address: u64) -> usize {
        self.entries
            .partition_point(|(range, _)| range.start <= address)
    }
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        RangeMap::new(Vec::new())
    }
}

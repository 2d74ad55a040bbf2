//! The two questions that need the samples. `page/source/embedded.js` answers them in the single
//! file, and is tested to give the same figures.

use std::ops::Range;

use pitot_analysis::Weight;

use super::{Extent, Index, Track};
use crate::numbers::{Reader, Writer};

/// Lanes by colours by bins. The page asks for far fewer.
const MAX_BARS: usize = 1 << 22;

/// Each track and each cell has a group, from 1, or 0 to be left out. In the timeline a track's
/// group is its lane and a cell's is its colour. A list that is empty puts all in group 1.
pub(crate) struct Selection<'a> {
    /// By run, or one for all. The timeline goes by the first.
    ranges_us: Vec<Range<u64>>,
    tracks: &'a [u8],
    cells: &'a [u8],
    /// For the timeline.
    bins: usize,
}

impl<'a> Selection<'a> {
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let ranges_us = (0..reader.take()?.max(1)).map(|_| Some(reader.take()?..reader.take()?));
        Some(Self {
            ranges_us: ranges_us.collect::<Option<_>>()?,
            tracks: reader.take_bytes()?,
            cells: reader.take_bytes()?,
            bins: reader.take()?.try_into().ok()?,
        })
    }
}

#[inline]
fn group(groups: &[u8], id: usize) -> usize {
    groups.get(id).map_or(1, |&group| group.into())
}

impl Index {
    /// The weight of each track, and then of each cell.
    pub fn weigh(&self, selection: &Selection) -> Vec<u8> {
        let mut out = Writer::default();
        let mut cells = vec![Weight::default(); self.cell_count];
        for (id, Track { run, entries, .. }) in self.tracks.iter().enumerate() {
            let (ranges, mut sum) = (&selection.ranges_us, Weight::default());
            if group(selection.tracks, id) > 0 {
                let positions = entries.between(ranges.get(*run as usize).unwrap_or(&ranges[0]));
                // A branch on each sample would be guessed wrong too often.
                let mut add = |cell: usize, samples: u64, period: u64| {
                    let samples = samples * u64::from(group(selection.cells, cell) > 0);
                    let count = samples.saturating_mul(period);
                    cells[cell] += Weight { count, samples };
                    sum += Weight { count, samples };
                };
                match entries
                    .fixed_period()
                    .filter(|_| positions.len() > self.cell_count)
                {
                    // A mere tally fits the cache better.
                    Some(period) => {
                        let mut tally = vec![0u32; self.cell_count];
                        (entries.cells[positions].iter())
                            .for_each(|&cell| tally[cell as usize] += 1);
                        (tally.into_iter().enumerate())
                            .for_each(|(cell, samples)| add(cell, samples.into(), period));
                    }
                    None => {
                        entries.for_each(positions, |cell, period| add(cell as usize, 1, period))
                    }
                }
            }
            out.put_weight(sum);
        }
        cells.into_iter().for_each(|weight| out.put_weight(weight));
        out.0
    }

    /// The count by lane, bin and colour. Absent if that would be too many.
    pub fn timeline(&self, selection: &Selection) -> Option<Vec<u8>> {
        let most = |groups: &[u8]| usize::from(groups.iter().copied().max().unwrap_or(0).max(1));
        let (lanes, groups) = (most(selection.tracks), most(selection.cells) + 1);
        let bars = (lanes * groups).checked_mul(selection.bins);
        let mut counts = vec![0; bars.filter(|bars| (1..=MAX_BARS).contains(bars))?];
        let mut lanes = Vec::from_iter(counts.chunks_mut(selection.bins * groups));
        for (id, track) in self.tracks.iter().enumerate() {
            if let Some(lane) = group(selection.tracks, id).checked_sub(1) {
                track.spread(selection, lanes[lane], groups);
            }
        }
        let mut out = Writer::default();
        let kept = counts.chunks(groups).flat_map(|bin| &bin[1..]);
        kept.for_each(|&count| out.put(count));
        Some(out.0)
    }
}

impl Track {
    /// Adds to `counts`, which are by bin and by the cells' group. That includes the group 0.
    fn spread(&self, selection: &Selection, counts: &mut [u64], groups: usize) {
        let (entries, bins) = (&self.entries, selection.bins);
        let Range { start, end } = selection.ranges_us[0];
        let bins_per_us = bins as f64 / end.saturating_sub(start) as f64;
        let mut add = |bin: usize, cell: u32, part: u64| {
            let count = &mut counts[bin * groups + group(selection.cells, cell as usize)];
            *count = count.saturating_add(part);
        };
        let (before, after) = self.extent.reach_us(self.max_period);
        let since = start.saturating_sub(after.ceil() as u64);
        let mut left = entries.between(&(since..end.saturating_add(before.ceil() as u64)));
        if self.extent == Extent::Point {
            let bin_of =
                |time_us: u64| (((time_us - start) as f64 * bins_per_us) as usize).min(bins - 1);
            while let times @ [first, ..] = &entries.times_us[left.clone()] {
                let bin = bin_of(*first);
                let next = left.start + times.partition_point(|&own| bin_of(own) <= bin);
                entries.for_each(left.start..next, |cell, period| add(bin, cell, period));
                left.start = next;
            }
        }
        for position in left {
            let (before, after) = self.extent.reach_us(entries.period(position));
            let time = entries.times_us[position] as f64 - start as f64;
            let (from, to) = ((time - before) * bins_per_us, (time + after) * bins_per_us);
            for bin in from as usize..(to.ceil() as usize).min(bins) {
                let covered = to.min(bin as f64 + 1.0) - from.max(bin as f64);
                let part = (1000.0 * covered / bins_per_us).round() as u64;
                add(bin, entries.cells[position], part);
            }
        }
    }
}

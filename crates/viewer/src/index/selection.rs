//! The two questions that need the samples. `page/source/embedded.js` answers them in the single
//! file, and is tested to give the same figures.

use std::ops::Range;

use pitot_analysis::Weight;

use super::{Entry, Extent, Index, Track};
use crate::numbers::{Reader, Writer};

/// Lanes by colours by bins. The page asks for far fewer.
const MAX_BARS: usize = 1 << 22;

/// Each track and each cell has a group, from 1, or 0 to be left out. In the timeline a track's
/// group is its lane and a cell's is its colour. A list that is empty puts all in group 1.
pub(crate) struct Selection<'a> {
    time_us: Range<u64>,
    tracks: &'a [u8],
    cells: &'a [u8],
    /// For the timeline.
    bins: usize,
}

impl<'a> Selection<'a> {
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        Some(Self {
            time_us: reader.take()?..reader.take()?,
            tracks: reader.take_bytes()?,
            cells: reader.take_bytes()?,
            bins: reader.take()?.try_into().ok()?,
        })
    }
}

impl Track {
    fn between(&self, time_us: Range<u64>) -> &[Entry] {
        let before = |time_us| (self.entries).partition_point(|entry| { entry.time_us } < time_us);
        (self.entries.get(before(time_us.start)..before(time_us.end))).unwrap_or_default()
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
        for (id, track) in self.tracks.iter().enumerate() {
            let mut sum = Weight::default();
            let entries = match group(selection.tracks, id) {
                0 => &[],
                _ => track.between(selection.time_us.clone()),
            };
            for entry in entries {
                if group(selection.cells, entry.cell as usize) > 0 {
                    cells[entry.cell as usize] += entry.weight();
                    sum += entry.weight();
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
        let (colours, bins) = (most(selection.cells), selection.bins);
        let bars = (most(selection.tracks) * colours).checked_mul(bins);
        let mut counts = vec![0u64; bars.filter(|bars| (1..=MAX_BARS).contains(bars))?];
        let Range { start, end } = selection.time_us;
        let bins_per_us = bins as f64 / end.saturating_sub(start) as f64;
        for (id, track) in self.tracks.iter().enumerate() {
            let Some(lane) = group(selection.tracks, id).checked_sub(1) else {
                continue;
            };
            let (before, after) = track.extent.reach_us(track.max_period);
            let since = start.saturating_sub(after.ceil() as u64);
            for entry in track.between(since..end.saturating_add(before.ceil() as u64)) {
                let Some(colour) = group(selection.cells, entry.cell as usize).checked_sub(1)
                else {
                    continue;
                };
                let mut add = |bin: usize, part: u64| {
                    let count = &mut counts[(lane * bins + bin) * colours + colour];
                    *count = count.saturating_add(part);
                };
                if track.extent == Extent::Point {
                    let bin = ((entry.time_us - start) as f64 * bins_per_us) as usize;
                    add(bin.min(bins - 1), entry.period);
                    continue;
                }
                let (before, after) = track.extent.reach_us(entry.period);
                let time = entry.time_us as f64 - start as f64;
                let (from, to) = ((time - before) * bins_per_us, (time + after) * bins_per_us);
                for bin in from as usize..(to.ceil() as usize).min(bins) {
                    let covered = to.min(bin as f64 + 1.0) - from.max(bin as f64);
                    add(bin, (1000.0 * covered / bins_per_us).round() as u64);
                }
            }
        }
        let mut out = Writer::default();
        counts.into_iter().for_each(|count| out.put(count));
        Some(out.0)
    }
}

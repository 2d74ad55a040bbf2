//! The two questions that need the samples. `page/source/embedded.js` answers them in the single
//! file, and is tested to give the same figures.

use std::ops::Range;

use pitot_analysis::Weight;

use super::{Entry, Index, Track};
use crate::numbers::{Reader, Writer};

/// Lanes by colours by bins. The page asks for far fewer.
const MAX_BARS: usize = 1 << 22;

/// Each thread and each cell has a group, from 1, or 0 to be left out. In the timeline a thread's
/// group is its lane and a cell's is its colour. A list that is empty puts all in group 1.
pub(crate) struct Selection<'a> {
    time_us: Range<u64>,
    threads: &'a [u8],
    cells: &'a [u8],
    /// These two are for the timeline.
    event: u64,
    bins: usize,
}

impl<'a> Selection<'a> {
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        Some(Self {
            time_us: reader.take()?..reader.take()?,
            threads: reader.take_bytes()?,
            cells: reader.take_bytes()?,
            event: reader.take()?,
            bins: reader.take()?.try_into().ok()?,
        })
    }

    fn entries<'t>(&self, track: &'t Track) -> &'t [Entry] {
        let before = |time_us| (track.entries).partition_point(|entry| { entry.time_us } < time_us);
        match group(self.threads, track.thread) {
            0 => &[],
            _ => (track
                .entries
                .get(before(self.time_us.start)..before(self.time_us.end)))
            .unwrap_or_default(),
        }
    }
}

#[inline]
fn group(groups: &[u8], id: u32) -> usize {
    groups.get(id as usize).map_or(1, |&group| group.into())
}

impl Index {
    /// The weight of each track, and then of each cell.
    pub fn weigh(&self, selection: &Selection) -> Vec<u8> {
        let mut out = Writer::default();
        let mut cells = vec![Weight::default(); self.cell_count];
        for track in &self.tracks {
            let mut sum = Weight::default();
            for entry in selection.entries(track) {
                if group(selection.cells, entry.cell) > 0 {
                    cells[entry.cell as usize] += entry.weight();
                    sum += entry.weight();
                }
            }
            out.put_weight(sum);
        }
        cells.into_iter().for_each(|weight| out.put_weight(weight));
        out.0
    }

    /// One event's count by lane, bin and colour. Absent if that would be too many.
    pub fn timeline(&self, selection: &Selection) -> Option<Vec<u8>> {
        let most = |groups: &[u8]| usize::from(groups.iter().copied().max().unwrap_or(0).max(1));
        let (colours, bins) = (most(selection.cells), selection.bins);
        let bars = (most(selection.threads) * colours).checked_mul(bins);
        let mut counts = vec![0u64; bars.filter(|bars| (1..=MAX_BARS).contains(bars))?];
        let Range { start, end } = selection.time_us;
        let bins_per_us = bins as f64 / end.saturating_sub(start) as f64;
        for track in &self.tracks {
            if u64::from(track.event) != selection.event {
                continue;
            }
            let lane = group(selection.threads, track.thread).saturating_sub(1);
            for entry in selection.entries(track) {
                if let Some(colour) = group(selection.cells, entry.cell).checked_sub(1) {
                    let bin =
                        (((entry.time_us - start) as f64 * bins_per_us) as usize).min(bins - 1);
                    let count = &mut counts[(lane * bins + bin) * colours + colour];
                    *count = count.saturating_add(entry.period);
                }
            }
        }
        let mut out = Writer::default();
        counts.into_iter().for_each(|count| out.put(count));
        Some(out.0)
    }
}

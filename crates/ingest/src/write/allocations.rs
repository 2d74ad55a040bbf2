//! Writes sampled blocks as samples of bytes.

use std::time::{Duration, Instant};

use pitot_result::{Column, ColumnType, Event, Measure, Rate, Sample, Unit};
use rustc_hash::FxHashMap;

use super::heap::Heap;
use super::peak::{Held, Peak};
use super::writer::Written;
use crate::decode::decoder::UNKNOWN_CPU;

/// About what the library takes of a program that allocates steadily.
const SAMPLES_A_SECOND: u64 = 4000;
/// A provisional peak is written again once it has grown by one part in so many, and after a rest
/// that bounds its bytes in the log and the writer's time.
const GROWTH_SHARE: u128 = 32;
const REST_FOR_A_ROW: Duration = Duration::from_micros(100);
const COST_FACTOR: u32 = 50;

/// The peak as it was last written, in case the recorder does not live to see the run end.
#[derive(Default)]
pub(crate) struct ProvisionalPeak {
    bytes: u128,
    due: Option<Instant>,
}

/// Positions in the run's events.
#[derive(Debug, Clone, Copy)]
pub struct AllocationEvents {
    pub allocated: u32,
    pub peak: u32,
}

impl AllocationEvents {
    pub fn definitions() -> [Event; 2] {
        ["allocated-bytes", "peak-bytes"].map(|name| Event {
            name: name.into(),
            unit: Unit::Bytes,
            rate: Rate::Frequency(SAMPLES_A_SECOND),
            user: true,
            kernel: false,
            measures: Measure::Bytes,
            columns: vec![Column::new("exact", ColumnType::Number)],
        })
    }
}

fn peak_sample(event: u32, peak: &Peak, start_ns: u64, row: ((u32, u32), u64)) -> Sample {
    let ((thread, stack), period) = row;
    Sample {
        event,
        thread,
        time_us: peak.time.saturating_sub(start_ns) / 1000,
        cpu: UNKNOWN_CPU,
        period,
        stack,
    }
}

impl ProvisionalPeak {
    /// A sample for each thread and stack, if it is time to write them.
    pub fn update(&mut self, event: u32, heap: &Heap, start_ns: u64) -> Option<Vec<Sample>> {
        let (now, bytes) = (Instant::now(), heap.peak.bytes());
        if bytes <= self.bytes + self.bytes / GROWTH_SHARE || Some(now) < self.due {
            return None;
        }
        let mut rows = FxHashMap::<_, u64>::default();
        for held in heap.at_peak() {
            let sum = rows.entry((held.thread, held.block.stack)).or_default();
            *sum = sum.saturating_add(held.weight);
        }
        let rest = (REST_FOR_A_ROW * rows.len() as u32).max(now.elapsed() * COST_FACTOR);
        (self.bytes, self.due) = (bytes, Some(now + rest));
        let sample = |row| peak_sample(event, &heap.peak, start_ns, row);
        Some(rows.into_iter().map(sample).collect())
    }
}

impl Written {
    pub(super) fn add_bytes(&mut self, sample: Sample, size: u64) {
        let exact = (sample.period == size).then_some(1);
        self.log.add_sample_with(sample, &[exact]);
        (self.samples.get_mut(sample.event as usize).into_iter()).for_each(|count| *count += 1);
    }

    pub(super) fn add_peak(&mut self, event: u32, mut peak: Peak, start_ns: u64) {
        // Like rows take less room.
        (peak.blocks).sort_unstable_by_key(|held| (held.thread, held.block.stack, held.weight));
        for &Held {
            block,
            weight,
            thread,
            ..
        } in &peak.blocks
        {
            let sample = peak_sample(event, &peak, start_ns, ((thread, block.stack), weight));
            self.add_bytes(sample, block.size);
        }
        self.notes.extend(peak.note());
    }
}

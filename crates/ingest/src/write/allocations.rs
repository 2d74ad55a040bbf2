//! Writes sampled blocks as samples of bytes.

use pitot_result::{Column, ColumnType, Event, Measure, Rate, Sample, Unit};

use super::peak::{Held, Peak};
use super::writer::Written;
use crate::decode::decoder::UNKNOWN_CPU;

/// About what the library takes of a program that allocates steadily.
const SAMPLES_A_SECOND: u64 = 4000;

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
            let sample = Sample {
                event,
                thread,
                time_us: peak.time.saturating_sub(start_ns) / 1000,
                cpu: UNKNOWN_CPU,
                period: weight,
                stack: block.stack,
            };
            self.add_bytes(sample, block.size);
        }
        self.notes.extend(peak.note());
    }
}

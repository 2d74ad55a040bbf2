//! Writes time off the CPU as samples.

use std::sync::Arc;

use pitot_result::{Column, ColumnType, LogWriter, Sample};

use super::interner::Interner;
use crate::order::waits::{Place, TimeCharge, WaitEvents};

/// A long wait is cut into samples, so that a timeline or a time filter needs no special case.
/// They get longer as the run does, and as it has more threads.
const PIECES_IN_A_RUN: u64 = 200;
const PIECE_NS_PER_THREAD: u64 = 100_000;
const PIECE_NS: [u64; 2] = [10_000_000, 1_000_000_000];

const UNSEEN: &str = "[unseen waits]";
const UNSAMPLED: &str = "[unsampled]";

impl WaitEvents {
    /// Those of the three events that waits add, in the order of their cells.
    pub fn columns() -> Vec<Column> {
        vec![
            Column::new("wait", ColumnType::Text),
            Column::new("object", ColumnType::Text),
            Column::new("waker", ColumnType::Stack),
        ]
    }
}

pub(crate) struct WaitWriter<'a> {
    pub events: WaitEvents,
    pub start_ns: u64,
    pub thread_count: usize,
    pub log: &'a mut LogWriter,
    pub interner: &'a mut Interner,
    /// By event.
    pub samples: &'a mut [u64],
}

impl WaitWriter<'_> {
    pub fn write(&mut self, thread: u32, charge: &TimeCharge) {
        let (stack, cells) = self.describe(&charge.place);
        let end = charge.end.saturating_sub(self.start_ns);
        let earliest = charge.earliest.saturating_sub(self.start_ns);
        let piece_ns = (end / PIECES_IN_A_RUN)
            .max(self.thread_count as u64 * PIECE_NS_PER_THREAD)
            .clamp(PIECE_NS[0], PIECE_NS[1]);
        let times = charge.times;
        for (event, whole, end) in [
            (
                self.events.blocked,
                times.blocked,
                end.saturating_sub(times.queued),
            ),
            (self.events.queued, times.queued, end),
            (self.events.elapsed, times.elapsed, end),
        ] {
            let pieces = whole.div_ceil(piece_ns);
            let mut left = whole;
            for pieces_left in (1..=pieces).rev() {
                let period = left / pieces_left;
                let middle = end.saturating_sub(left - period / 2).max(earliest);
                let sample = Sample {
                    event,
                    thread,
                    time_us: middle / 1000,
                    cpu: charge.cpu,
                    period,
                    stack,
                };
                self.log.add_sample_with(sample, &cells);
                left -= period;
            }
            (self.samples.get_mut(event as usize).into_iter()).for_each(|count| *count += pieces);
        }
    }

    fn describe(&mut self, place: &Place) -> (u32, [Option<u64>; 3]) {
        let Place::Seen { site, child, waker } = place else {
            let name = match place {
                Place::Unsampled => UNSAMPLED,
                _ => UNSEEN,
            };
            return (self.interner.placeholder(self.log, name), [None; 3]);
        };
        let stack = match site.unwound.stack.get() {
            Some(&stack) => stack,
            None => self.interner.placeholder(self.log, UNSEEN),
        };
        let object = child.as_deref().map(Arc::from);
        let object = object.as_ref().or(site.unwound.object.get());
        let cells = [
            Some(self.log.string(&site.look.kind.as_str().into())),
            object.map(|name| self.log.string(name)),
            (waker.as_ref()).and_then(|waker| waker.stack.get().copied()),
        ];
        (stack, cells.map(|cell| cell.map(u64::from)))
    }
}

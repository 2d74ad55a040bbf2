//! Writes time off the CPU as samples.

use std::sync::Arc;

use pitot_result::{Column, ColumnType, Event, LogWriter, Measure, Rate, Sample, Unit};
use rustc_hash::FxHashMap;

use super::interner::Interner;
use crate::decode::scheduling::{OfWait, WaitObject};
use crate::order::sequencer::PlacedSample;
use crate::order::waits::{Place, TimeCharge, UnwoundSite, WaitEvents};

/// A long wait is cut into samples, so that a timeline or a time filter needs no special case.
/// They get longer as the run does, and as it has more threads.
const PIECES_IN_A_RUN: u64 = 200;
const PIECE_NS_PER_THREAD: u64 = 250_000;
const PIECE_NS: [u64; 2] = [10_000_000, 1_000_000_000];

const MAX_LOCKS: usize = 1 << 16;

const UNSEEN: &str = "[unseen waits]";
const UNSAMPLED: &str = "[unsampled]";

impl WaitEvents {
    /// Elapsed, blocked and queued time. The first is what reports lead with.
    pub fn definitions(rate: Rate) -> [Event; 3] {
        let events = [
            ("elapsed-time", Measure::ElapsedTime),
            ("wait-time", Measure::WaitTime),
            ("queue-time", Measure::QueueTime),
        ];
        events.map(|(name, measures)| Event {
            name: name.into(),
            unit: Unit::Nanoseconds,
            rate,
            user: true,
            kernel: true,
            measures,
            columns: vec![
                Column::new("wait", ColumnType::Text),
                Column::new("object", ColumnType::Text),
                Column::new("waker", ColumnType::Stack),
                Column::new("first_wait", ColumnType::Stack),
                Column::new("exact", ColumnType::Number),
            ],
        })
    }
}

/// By process and address, the first stack that waited on each lock without a name.
#[derive(Default)]
pub(crate) struct FirstWaits(FxHashMap<(u32, u64), u32>);

impl FirstWaits {
    pub fn note(&mut self, placed: &PlacedSample, site: &UnwoundSite, stack: u32) {
        if let Some(OfWait::Look(look)) = placed.sample.of_wait.as_deref()
            && let Some(WaitObject::Address(address)) = look.object
            && site
                .object
                .get()
                .is_some_and(|name| **name == format!("{address:#x}"))
        {
            if self.0.len() >= MAX_LOCKS {
                self.0.clear();
            }
            let first = self
                .0
                .entry((placed.sample.task.pid, address))
                .or_insert(stack);
            site.first_wait.get_or_init(|| *first);
        }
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
        let (stack, [kind, object, waker, first_wait]) = self.describe(&charge.place);
        let is_exact = matches!(charge.place, Place::Seen { is_exact: true, .. });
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
            // Time in the queue is known only in sums over several waits.
            let exact = (is_exact && event != self.events.queued).then_some(1);
            let cells = [kind, object, waker, first_wait, exact];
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

    fn describe(&mut self, place: &Place) -> (u32, [Option<u64>; 4]) {
        let Place::Seen {
            site, child, waker, ..
        } = place
        else {
            let name = match place {
                Place::Unsampled => UNSAMPLED,
                _ => UNSEEN,
            };
            return (self.interner.placeholder(self.log, name), [None; 4]);
        };
        let stack = match site.unwound.stack.get() {
            Some(&stack) => stack,
            None => self.interner.placeholder(self.log, UNSEEN),
        };
        let object = child.as_deref().map(Arc::from);
        let object = object.as_ref().or(site.unwound.object.get());
        let kind = site.unwound.kind.get().unwrap_or(&site.look.kind);
        let cells = [
            Some(self.log.string(&kind.as_str().into())),
            object.map(|name| self.log.string(name)),
            (waker.as_ref()).and_then(|waker| waker.stack.get().copied()),
            site.unwound.first_wait.get().copied(),
        ];
        (stack, cells.map(|cell| cell.map(u64::from)))
    }
}

//! The way into the pipeline for one source of records, such as a reader of rings.

use std::ops::Range;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};
use std::{iter, mem};

use crate::backlog::{Backlog, Buffer, Pressure};
use crate::decoder::{Decoded, Decoder};
use crate::record::{Record, StackCopy};

/// Big enough to make a hand-over's cost small, and small enough to stay in cache.
const BATCH_BYTES: usize = 1 << 20;
const BYTES_PER_RECORD: usize = 256;

/// Where a part of a record lies in its batch's buffer.
pub(crate) type Span = Range<usize>;

pub(crate) struct Batch {
    pub source: usize,
    /// The source has now sent all its records from before this time.
    pub horizon: u64,
    pub records: Vec<(u64, Record<Span>)>,
    pub buffer: Arc<Buffer>,
}

/// Dropping a feed sends what it holds and ends its source.
pub struct Feed {
    source: usize,
    decoder: Arc<Decoder>,
    backlog: Arc<Backlog>,
    batches: Sender<Batch>,
    horizon: u64,
    records: Vec<(u64, Record<Span>)>,
    bytes: Vec<u8>,
    /// The last stack that was kept whole.
    model: Span,
    has_mappings: bool,
    dropped: Vec<u64>,
}

impl Feed {
    pub(crate) fn new(
        source: usize,
        decoder: Arc<Decoder>,
        backlog: Arc<Backlog>,
        batches: Sender<Batch>,
    ) -> Self {
        Self {
            source,
            decoder,
            backlog,
            batches,
            horizon: 0,
            records: Vec::new(),
            bytes: Vec::new(),
            model: 0..0,
            has_mappings: false,
            dropped: Vec::new(),
        }
    }

    /// Takes one record, header included. Never blocks.
    pub fn push(&mut self, record: &[u8]) {
        let Some(Decoded {
            time: Some(time),
            mut record,
            ..
        }) = self.decoder.decode(record)
        else {
            return;
        };
        match (&mut record, self.backlog.pressure()) {
            (Record::Map(_), _) => self.has_mappings = true,
            (Record::Sample(sample), Pressure::ShedStacks) if !sample.stack.is_empty() => {
                (sample.stack, sample.copy) = (&[], StackCopy::Shed);
            }
            (&mut Record::Sample(ref sample), Pressure::DropSamples) => {
                return self.count_dropped(time, sample.event);
            }
            _ => {}
        }
        if self.keep(time, record) >= BATCH_BYTES {
            self.send();
        }
    }

    /// Gives the bytes that the batch now takes.
    pub(crate) fn keep(&mut self, time: u64, mut record: Record<&[u8]>) -> usize {
        let mut shared = 0;
        if let Record::Sample(sample) = &mut record {
            shared = shared_end(sample.stack, &self.bytes[self.model.clone()]);
            sample.stack = &sample.stack[..sample.stack.len() - shared];
        }
        let mut record = record.map_bytes(|part| {
            self.bytes.extend_from_slice(part);
            self.bytes.len() - part.len()..self.bytes.len()
        });
        match &mut record {
            Record::Sample(sample) if shared == 0 => self.model = sample.stack.clone(),
            Record::Sample(sample) => sample.shared_stack = self.model.end - shared..self.model.end,
            _ => {}
        }
        self.records.push((time, record));
        self.bytes.len() + self.records.len() * BYTES_PER_RECORD
    }

    /// Says that the ring of mappings and tasks was full, before the kernel gets to say so.
    pub fn tracking_overflowed(&mut self) {
        let time = self.records.last().map_or(self.horizon, |(time, _)| *time);
        self.records.push((time, Record::TrackingLost));
    }

    /// Says that a process was running before there were records of it.
    pub fn found_running(&mut self, pid: u32) {
        self.records
            .push((self.horizon, Record::FoundRunning { pid }));
    }

    /// What all the feeds have sent, and the pipeline is not yet done with.
    pub fn waiting_bytes(&self) -> usize {
        self.backlog.bytes()
    }

    /// By event, the samples that there was no room for.
    pub fn dropped(&self) -> &[u64] {
        &self.dropped
    }

    /// Promises that every record from before `time` has been pushed.
    pub fn advance(&mut self, time: u64) {
        self.horizon = time;
    }

    /// Whether a file was just mapped: it should be opened before anyone deletes it.
    pub fn is_urgent(&self) -> bool {
        self.has_mappings
    }

    pub fn send(&mut self) {
        self.send_watched();
    }

    /// What comes back lives until the pipeline is done with the batch.
    pub(crate) fn send_watched(&mut self) -> Weak<Buffer> {
        let bytes = mem::replace(&mut self.bytes, self.backlog.empty_buffer());
        let buffer = self
            .backlog
            .hold(bytes, self.records.len() * BYTES_PER_RECORD);
        let records = mem::take(&mut self.records);
        (self.has_mappings, self.model) = (false, 0..0);
        let watch = Arc::downgrade(&buffer);
        // If the pipeline has died, finishing it reports that.
        let _ = self.batches.send(Batch {
            source: self.source,
            horizon: self.horizon,
            records,
            buffer,
        });
        watch
    }

    fn count_dropped(&mut self, time: u64, dropped_event: u32) {
        let index = dropped_event as usize;
        self.dropped.resize(self.dropped.len().max(index + 1), 0);
        self.dropped[index] += 1;
        let counter = self
            .records
            .iter_mut()
            .rev()
            .find_map(|(_, record)| match record {
                Record::Lost { event, samples } if *event == dropped_event => Some(samples),
                _ => None,
            });
        match counter {
            Some(samples) => *samples += 1,
            None => self.records.push((
                time,
                Record::Lost {
                    event: dropped_event,
                    samples: 1,
                },
            )),
        }
    }
}

/// A thread's outer frames seldom change, and moving them through memory is most of a sample's
/// cost. Gives how many bytes at its end `stack` has in common with `model`, or 0 if too few.
fn shared_end(stack: &[u8], model: &[u8]) -> usize {
    const BLOCK: usize = 512;
    let [own, other] = [stack, model].map(|bytes| bytes.as_rchunks::<BLOCK>().1);
    if own.last() != other.last() {
        return 0;
    }
    // Forwards, which is the order that the CPU prefetches best.
    let common = own.len().min(other.len());
    let pairs = iter::zip(&own[own.len() - common..], &other[other.len() - common..]);
    let shared = pairs.fold(
        0,
        |run, (own, other)| if own == other { run + BLOCK } else { 0 },
    );
    if shared > stack.len() / 2 { shared } else { 0 }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.advance(u64::MAX);
        self.send();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::{Layout, sample_field};

    fn feed(backlog_limit: usize) -> (Feed, std::sync::mpsc::Receiver<Batch>) {
        let mut decoder = Decoder::default();
        let sample_type = sample_field::REQUIRED | sample_field::STACK_USER;
        decoder.add(
            1,
            Layout {
                sample_type,
                ..Layout::default()
            },
        );
        let (sender, batches) = std::sync::mpsc::channel();
        (
            Feed::new(0, Arc::new(decoder), Backlog::new(backlog_limit, 1), sender),
            batches,
        )
    }

    fn sample(stack: &[u8]) -> Vec<u8> {
        let size = stack.len() as u64;
        let head = [9, 1, 0, 0, 0, 0, size].map(u64::to_le_bytes);
        [head.as_flattened(), stack, &size.to_le_bytes()].concat()
    }

    #[test]
    fn a_stalled_pipeline_costs_stacks_before_it_costs_samples() {
        let (mut feed, stalled) = feed(1000);
        let sample = sample(&[0xaa; 8]);
        for _ in 0..30 {
            feed.push(&sample);
            feed.send();
        }
        let batches: Vec<Batch> = stalled.try_iter().collect();
        let mut fates: Vec<_> = (batches.iter().flat_map(|batch| &batch.records))
            .map(|(_, record)| match record {
                Record::Sample(sample) => Some(sample.copy),
                _ => None,
            })
            .collect();
        assert_eq!(fates.len(), 30);
        fates.dedup();
        assert_eq!(fates, [Some(StackCopy::Full), Some(StackCopy::Shed), None]);
    }

    #[test]
    fn stacks_that_share_their_ends_come_out_as_they_went_in() {
        let (mut feed, sent) = feed(usize::MAX);
        let outer: Vec<u8> = (0..8000).map(|byte| (byte % 251) as u8).collect();
        let mut changed = outer.clone();
        changed[3000] ^= 1;
        let stacks = [
            &outer[800..],
            &outer,
            &changed,
            &outer[..4000],
            &[],
            &outer,
            &outer[8..],
            &outer,
        ];
        for (index, stack) in stacks.iter().enumerate() {
            feed.push(&sample(stack));
            if index >= 6 {
                feed.send();
            }
        }
        let (mut found, mut kept) = (Vec::new(), 0);
        for Batch {
            records, buffer, ..
        } in sent.try_iter()
        {
            kept += buffer.bytes.len();
            for (_, record) in records {
                let Record::Sample(sample) = record else {
                    panic!()
                };
                found.push(
                    [
                        &buffer.bytes[sample.stack],
                        &buffer.bytes[sample.shared_stack],
                    ]
                    .concat(),
                );
            }
        }
        assert_eq!(found, stacks);
        assert!(kept < stacks.concat().len() * 2 / 3, "{kept}");
    }
}

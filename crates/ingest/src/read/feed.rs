//! The way into the pipeline for one source of records, such as a reader of rings.

use std::mem;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};

use pitot_unwind::{Arch, Registers};

use super::backlog::{Backlog, Buffer, MAX_ONE_IN, Pressure};
use super::held_sample::HeldSample;
use super::repeats::{self, Placed, Repeat};
use super::span::Span;
use super::thinning::Thinning;
use crate::decode::decoder::{Decoded, Decoder};
use crate::decode::driver::Quirks;
use crate::decode::heap::HeapRecord;
use crate::decode::record::{RawRecord, Record, Sample, StackCopy, Task};
use crate::decode::scheduling::{BlockedStack, Look, OfWait, Scheduling};

/// Big enough to make a hand-over's cost small, and small enough to stay in cache.
const BATCH_BYTES: usize = 1 << 20;
const NO_EVENT: u32 = u32::MAX;
const BYTES_PER_RECORD: usize = 256;
/// The first ends of tasks tell whether short ones need extra samples, and cannot wait.
const URGENT_EXITS: usize = 32;
/// Between two hand-overs, each of which wakes the sequencer: when some record waits for one, and
/// when none does.
const SEND_INTERVAL_NS: u64 = 25_000_000;
const IDLE_SEND_INTERVAL_NS: u64 = 250_000_000;

pub(crate) struct Batch {
    pub source: usize,
    /// The source has now sent all its records from before this time.
    pub horizon: u64,
    pub records: Vec<(u64, Record<HeldSample>)>,
    pub buffer: Arc<Buffer>,
}

/// Dropping a feed sends what it holds and ends its source.
pub struct Feed {
    source: usize,
    arch: Arch,
    decoder: Arc<Decoder>,
    quirks: Arc<[Quirks]>,
    backlog: Arc<Backlog>,
    thinning: Thinning,
    batches: Sender<Vec<Batch>>,
    horizon: u64,
    sent_horizon: u64,
    ended: Vec<Batch>,
    /// A sample is its position in `samples`.
    records: Vec<(u64, Record<usize>)>,
    samples: Vec<Sample<Span>>,
    bytes: Vec<u8>,
    /// The last stack that was kept whole.
    model: Span,
    model_address: u64,
    /// A file that was just mapped should be opened before it is deleted.
    is_urgent: bool,
    exits: usize,
    dropped: Vec<u64>,
}

impl Feed {
    pub(crate) fn new(
        source: usize,
        arch: Arch,
        (decoder, quirks): (Arc<Decoder>, Arc<[Quirks]>),
        backlog: Arc<Backlog>,
        batches: Sender<Vec<Batch>>,
    ) -> Self {
        Self {
            source,
            arch,
            decoder,
            quirks,
            backlog,
            thinning: Thinning::default(),
            batches,
            horizon: 0,
            sent_horizon: 0,
            ended: Vec::new(),
            records: Vec::new(),
            samples: Vec::new(),
            bytes: Vec::new(),
            model: Span::default(),
            model_address: 0,
            is_urgent: false,
            exits: 0,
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
        let pressure = self.backlog.pressure();
        match (&record, pressure) {
            (Record::Map(_), _) => self.is_urgent = true,
            (Record::Exit(_), _) if self.exits < URGENT_EXITS => {
                (self.is_urgent, self.exits) = (true, self.exits + 1);
            }
            // The usual event's sample beside it is counted.
            (Record::Sample(Sample { is_extra: true, .. }), Pressure::DropSamples) => return,
            (Record::Sample(sample), Pressure::DropSamples) => {
                return self.count_dropped(time, sample.event);
            }
            _ => {}
        }
        if let Record::Sample(sample) = &mut record
            && !self.relieve(time, sample, pressure)
        {
            return;
        }
        if self.keep(time, record) >= BATCH_BYTES {
            self.end_full_batch();
        }
    }

    /// Thins the samples, and sheds their stacks only where that cannot help. Says whether anything
    /// of this one is needed.
    fn relieve(&mut self, time: u64, sample: &mut Sample<&[u8]>, pressure: Pressure) -> bool {
        // A period of 1 asks for every occurrence.
        let can_thin = sample.period > 1 && sample.of_wait.is_none();
        let one_in = self.backlog.one_in();
        let weight = match can_thin {
            true => (self.thinning).weigh((sample.event, sample.is_extra), time, one_in),
            false => 1,
        };
        sample.thinned_weight = (weight != 1).then_some(weight);
        if weight == 0 {
            (sample.chain, sample.branches) = (&[], &[]);
            (sample.registers, sample.stack) = (&[], &[]);
            // The next sample's own count is worked out from this one.
            let quirks = self.quirks.get(sample.event as usize);
            return !sample.readings.is_empty() || quirks.is_some_and(|it| it.period_looks_ahead);
        }
        let must_shed = pressure == Pressure::ShedStacks && (!can_thin || one_in == MAX_ONE_IN);
        if must_shed && !sample.stack.is_empty() {
            (sample.stack, sample.copy) = (&[], StackCopy::Shed);
        }
        true
    }

    /// A switch that finds no room is lost, as one in a full ring is.
    pub fn push_scheduling(&mut self, time: u64, record: Scheduling) {
        let is_dropped = matches!(self.backlog.pressure(), Pressure::DropSamples)
            && matches!(
                record,
                Scheduling::Switch { .. } | Scheduling::RunDelay { .. }
            );
        let record = Record::Scheduling(if is_dropped { Scheduling::Lost } else { record });
        let repeats = is_dropped && self.records.last().is_some_and(|(_, last)| *last == record);
        if !repeats {
            self.records.push((time, record));
        }
        if self.bytes.len() + self.records.len() * BYTES_PER_RECORD >= BATCH_BYTES {
            self.end_full_batch();
        }
    }

    /// `time` is when the look ended.
    pub fn push_look(&mut self, time: u64, task: Task, look: Look, stack: &BlockedStack) {
        let (copy, bytes) = match self.backlog.pressure() {
            Pressure::DropSamples => return,
            Pressure::ShedStacks => (StackCopy::Shed, &[][..]),
            _ if stack.is_cut => (StackCopy::Full, stack.bytes),
            _ => (StackCopy::Short, stack.bytes),
        };
        let registers = stack.first_argument.into_iter().chain([stack.sp, stack.pc]);
        let registers = Vec::from_iter(registers.map(u64::to_le_bytes));
        let sample = Sample {
            event: NO_EVENT,
            task,
            of_wait: Some(Box::new(OfWait::Look(look))),
            ip: stack.pc,
            in_user_mode: true,
            register_mask: self
                .arch
                .perf_mask_of_blocked(stack.first_argument.is_some()),
            registers: registers.as_flattened(),
            is_32_bit: stack.is_32_bit,
            stack: bytes,
            copy,
            wants_callers: true,
            ..Sample::default()
        };
        if self.keep(time, Record::Sample(sample)) >= BATCH_BYTES {
            self.end_full_batch();
        }
    }

    /// `hit` is a sample of a thread that releases the lock at `address`.
    pub fn push_unlock(&mut self, hit: Decoded, address: u64) {
        if let (Some(time), Record::Sample(mut sample)) = (hit.time, hit.record)
            && self.backlog.pressure() == Pressure::Normal
        {
            (sample.event, sample.of_wait) = (NO_EVENT, Some(Box::new(OfWait::Unlocks(address))));
            self.keep(time, Record::Sample(sample));
        }
    }

    pub(crate) fn push_allocation(&mut self, time: u64, mut sample: Sample<&[u8]>) {
        match self.backlog.pressure() {
            Pressure::Normal => {}
            Pressure::ShedStacks => {
                (sample.registers, sample.stack, sample.copy) = (&[], &[], StackCopy::Shed);
            }
            Pressure::DropSamples => return self.push_heap(time, HeapRecord::AllocationsLost(1)),
        }
        let registers = Registers::from_perf(self.arch, sample.register_mask, sample.registers);
        (sample.event, sample.ip) = (NO_EVENT, registers.map_or(0, |it| it.pc()));
        if self.keep(time, Record::Sample(sample)) >= BATCH_BYTES {
            self.end_full_batch();
        }
    }

    /// A release that finds no room is lost, as one in a full ring is.
    pub fn push_heap(&mut self, time: u64, mut record: HeapRecord) {
        if self.backlog.pressure() == Pressure::DropSamples {
            if let HeapRecord::Freed { .. } | HeapRecord::Unmapped { .. } = record {
                record = HeapRecord::ReleasesLost;
            }
            // The two kinds of loss take turns, and a record of each is enough.
            for (_, last) in self.records.iter_mut().rev().take(2) {
                match (last, record) {
                    (Record::Heap(HeapRecord::ReleasesLost), HeapRecord::ReleasesLost) => return,
                    (
                        Record::Heap(HeapRecord::AllocationsLost(sum)),
                        HeapRecord::AllocationsLost(count),
                    ) => return *sum = sum.saturating_add(count),
                    (Record::Heap(_), _) => {}
                    _ => break,
                }
            }
        }
        if self.keep(time, Record::Heap(record)) >= BATCH_BYTES {
            self.end_full_batch();
        }
    }

    /// Gives the bytes that the batch now takes.
    pub(crate) fn keep(&mut self, time: u64, record: RawRecord) -> usize {
        let record = record.map_sample(|mut sample| {
            let sp = (self.arch).sp_from_perf(sample.register_mask, sample.registers);
            let stack = Placed {
                address: sp.unwrap_or(0),
                bytes: mem::take(&mut sample.stack),
            };
            let mut sample = sample.map_bytes(|part| self.append(part));
            self.keep_stack(stack, &mut sample);
            self.samples.push(sample);
            self.samples.len() - 1
        });
        self.records.push((time, record));
        self.bytes.len() + self.records.len() * BYTES_PER_RECORD
    }

    fn keep_stack(&mut self, stack: Placed, sample: &mut Sample<Span>) {
        let model = Placed {
            address: self.model_address,
            bytes: self.model.of(&self.bytes),
        };
        let Some(Repeat { in_stack, in_model }) = repeats::longest(stack, model) else {
            sample.stack = self.append(stack.bytes);
            (self.model, self.model_address) = (sample.stack, stack.address);
            return;
        };
        sample.stack = self.append(&stack.bytes[..in_stack.start]);
        sample.stack_rest = [
            self.model.within(in_model),
            self.append(&stack.bytes[in_stack.end..]),
        ];
    }

    fn append(&mut self, part: &[u8]) -> Span {
        Span::append(part, &mut self.bytes)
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

    pub(crate) fn backlog_share(&self) -> f64 {
        self.backlog.share()
    }

    /// By event, the samples that there was no room for.
    pub fn dropped(&self) -> &[u64] {
        &self.dropped
    }

    /// Promises that every record from before `time` has been pushed.
    pub fn advance(&mut self, time: u64) {
        self.horizon = time;
    }

    /// For a live source, after each `advance`.
    pub fn send_if_due(&mut self) {
        let interval = match self.records.is_empty() && self.backlog.bytes() == 0 {
            true => IDLE_SEND_INTERVAL_NS,
            false => SEND_INTERVAL_NS,
        };
        if self.is_urgent || self.horizon.saturating_sub(self.sent_horizon) >= interval {
            self.send();
        }
    }

    pub fn send(&mut self) {
        self.send_watched();
    }

    /// The sequencer can do nothing with it before the horizon moves, so it is not woken till then.
    fn end_full_batch(&mut self) {
        self.end_batch();
        if self.is_urgent || self.horizon != self.sent_horizon {
            self.send_ended();
        }
    }

    /// What comes back lives until the pipeline is done with the batch.
    pub(crate) fn send_watched(&mut self) -> Weak<Buffer> {
        let watch = self.end_batch();
        self.send_ended();
        watch
    }

    fn end_batch(&mut self) -> Weak<Buffer> {
        let bytes = mem::replace(&mut self.bytes, self.backlog.empty_buffer());
        let samples = Vec::with_capacity(self.samples.len());
        let buffer = self.backlog.hold(
            mem::replace(&mut self.samples, samples),
            bytes,
            self.records.len() * BYTES_PER_RECORD,
        );
        let hold = |position| HeldSample::new(buffer.clone(), position);
        let records = self.records.drain(..);
        let records = Vec::from_iter(records.map(|(time, record)| (time, record.map_sample(hold))));
        let watch = Arc::downgrade(&buffer);
        self.model = Span::default();
        self.ended.push(Batch {
            source: self.source,
            horizon: self.horizon,
            records,
            buffer,
        });
        watch
    }

    fn send_ended(&mut self) {
        (self.is_urgent, self.sent_horizon) = (false, self.horizon);
        // If the pipeline has died, finishing it reports that.
        let _ = self.batches.send(mem::take(&mut self.ended));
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

impl Drop for Feed {
    fn drop(&mut self) {
        self.advance(u64::MAX);
        self.send();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::layout::{Layout, sample_field};
    use crate::read::span::Joiner;

    const SP_AND_PC: u64 = 0b11 << 7;

    fn feed(backlog_limit: usize, period: u64) -> (Feed, std::sync::mpsc::Receiver<Vec<Batch>>) {
        let mut decoder = Decoder::default();
        let sample_type =
            sample_field::REQUIRED | sample_field::REGS_USER | sample_field::STACK_USER;
        decoder.add(
            1,
            Layout {
                sample_type,
                register_mask: SP_AND_PC,
                period,
                ..Layout::default()
            },
        );
        let (sender, batches) = std::sync::mpsc::channel();
        (
            Feed::new(
                0,
                Arch::X86_64,
                (Arc::new(decoder), Arc::default()),
                Backlog::new(backlog_limit, 1),
                sender,
            ),
            batches,
        )
    }

    fn sample(sp: u64, stack: &[u8]) -> Vec<u8> {
        let size = stack.len() as u64;
        let head = [9, 1, 0, 0, 0, 0, 2, sp, 0, size].map(u64::to_le_bytes);
        [head.as_flattened(), stack, &size.to_le_bytes()].concat()
    }

    #[test]
    fn where_every_occurrence_counts_a_stall_costs_stacks_before_it_costs_samples() {
        let (mut feed, stalled) = feed(1000, 1);
        let sample = sample(0, &[0xaa; 8]);
        for _ in 0..30 {
            feed.push(&sample);
            feed.send();
        }
        let batches: Vec<Batch> = stalled.try_iter().flatten().collect();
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
    fn a_slow_pipeline_gets_whole_samples_that_stand_for_all() {
        let (mut feed, slow) = feed(100_000, 1000);
        let (sample, mut weights) = (sample(0, &[0xaa; 8]), Vec::new());
        let mut take = |batch: Batch| {
            for (_, record) in batch.records {
                let Record::Sample(sample) = record else {
                    panic!()
                };
                assert_eq!(sample.copy, StackCopy::Full);
                weights.push(sample.weight());
            }
            weights.len()
        };
        let mut taken = 0;
        // It has time for one sample in ten.
        for round in 0..200 {
            (0..100).for_each(|_| feed.push(&sample));
            feed.send();
            while taken < 10 * round {
                taken = take(slow.try_recv().unwrap().remove(0));
            }
        }
        slow.try_iter().flatten().for_each(|batch| _ = take(batch));
        assert!(weights.iter().sum::<u32>().abs_diff(20_000) < 32);
        assert!(weights[0] == 1 && weights.len() < 3000);
    }

    /// Checks that the stacks come out as they went in, and gives the bytes that they took.
    fn bytes_kept(batches: &[&[(u64, &[u8])]]) -> usize {
        let (mut feed, sent) = feed(usize::MAX, 1);
        let mut kept = 0;
        for stacks in batches {
            for (sp, stack) in *stacks {
                feed.push(&sample(*sp, stack));
            }
            feed.send();
            let Batch {
                records, buffer, ..
            } = sent.try_recv().unwrap().remove(0);
            assert_eq!(records.len(), stacks.len());
            let mut joined = Vec::new();
            let mut joiner = Joiner::new(&mut joined);
            for ((_, record), (_, stack)) in records.iter().zip(*stacks) {
                let Record::Sample(sample) = record else {
                    panic!()
                };
                assert_eq!(joiner.stack(sample, &buffer.bytes), *stack);
            }
            kept += buffer.bytes.len();
        }
        kept
    }

    fn memory() -> Vec<u8> {
        (0..12_000).map(|byte| (byte % 251) as u8).collect()
    }

    #[test]
    fn what_copies_share_is_kept_once_whether_or_not_they_end_together() {
        let memory = memory();
        let ending_together = [800, 0, 8, 400].map(|sp| (sp as u64, &memory[sp..8000]));
        let of_one_size = [800, 0, 8, 400].map(|sp| (sp as u64, &memory[sp..sp + 8000]));
        for stacks in [ending_together, of_one_size] {
            let kept = bytes_kept(&[&stacks]);
            assert!(kept < 12_000, "{kept}");
        }
    }

    #[test]
    fn copies_of_one_depth_keep_their_own_ends() {
        let copies = [0, 1, 2, 3].map(|mark| {
            let mut memory = memory();
            memory.truncate(12_000 - usize::from(mark));
            (memory[7], memory[11_900]) = (mark, mark);
            memory
        });
        let kept = bytes_kept(&[&copies.each_ref().map(|copy| (0, &copy[..]))]);
        assert!(kept < 16_000, "{kept}");
    }

    #[test]
    fn copies_that_differ_come_out_as_they_went_in() {
        let memory = memory();
        let mut changed = memory.clone();
        changed[3000] ^= 1;
        changed[11_000] ^= 1;
        let stacks = [
            (800, &memory[800..]),
            (0, &changed[..]),
            (8, &memory[..]),
            (0, &memory[..4000]),
            (0, &[][..]),
            (u64::MAX, &memory[..]),
            (0, &memory[..]),
        ];
        bytes_kept(&[&stacks, &stacks[6..], &stacks]);
    }
}

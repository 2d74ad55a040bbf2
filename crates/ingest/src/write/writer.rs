//! The one thread that touches the log. It flushes on time whatever the others are doing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use pitot_result::{Cell, Diagnostic, LogWriter, Point, Sample, Span, SpanKind, StackEnd};
use pitot_unwind::Frame;
use rustc_hash::FxHashMap;

use super::allocations::{AllocationEvents, ProvisionalPeak};
use super::data;
use super::heap::Heap;
use super::inference::{Inference, Walked};
use super::interner::Interner;
use super::thread_names::ThreadNames;
use super::waits::{FirstWaits, WaitWriter};
use crate::decode::driver::Quirks;
use crate::message::{Message, Request, Stack, Unwound};
use crate::order::periods::Charge;
use crate::order::processes::Definition;
use crate::order::sequencer::{Job, PlacedSample};
use crate::order::waits::WaitEvents;
use crate::unwind::fingerprint::Fingerprint;

/// With the readers' delay, a sample is in the log within a quarter of a second.
const FLUSH_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) struct Written {
    pub log: LogWriter,
    pub samples: Vec<u64>,
    pub notes: Vec<Diagnostic>,
}

pub(crate) struct Writer {
    pub written: Written,
    pub interner: Interner,
    pub threads: ThreadNames,
    pub inference: Option<Inference>,
    pub start_ns: u64,
    pub quirks: Arc<[Quirks]>,
    pub wait_events: Option<WaitEvents>,
    pub first_waits: FirstWaits,
    pub allocation_events: Option<AllocationEvents>,
    pub heap: Heap,
    pub provisional_peak: ProvisionalPeak,
    /// With waits: by thread, the stack of its latest sample, unless inference holds that.
    pub latest_stacks: FxHashMap<u32, u32>,
    pub namer: Sender<Request>,
    pub on_failure: Option<Box<dyn FnOnce() + Send>>,
}

impl Writer {
    pub fn run(mut self, messages: &Receiver<Message>) -> Written {
        let (mut early, mut next_job) = (BTreeMap::new(), 0);
        let mut next_flush = Instant::now() + FLUSH_INTERVAL;
        loop {
            match messages.recv_timeout(next_flush.saturating_duration_since(Instant::now())) {
                Ok(Message::Unwound(unwound)) => {
                    early.insert(unwound.job.number, *unwound);
                    while let Some(unwound) = early.remove(&next_job) {
                        self.write(unwound);
                        next_job += 1;
                    }
                }
                Ok(Message::AllUnwound) => {
                    // Jobs are left only if a worker died with an earlier one.
                    mem::take(&mut early)
                        .into_values()
                        .for_each(|unwound| self.write(unwound));
                    self.release(Inference::finish);
                    if let Some(events) = self.allocation_events {
                        (self.written).add_peak(events.peak, self.heap.finish(), self.start_ns);
                    }
                    self.flush();
                    self.ask_namer(Request::Finish {
                        leaf_samples: self.interner.leaf_samples.clone(),
                        branches: self.interner.branches.clone(),
                    });
                }
                Ok(Message::Names(names)) => {
                    names.iter().for_each(|(id, address, name)| {
                        self.written.log.name_frame(*id, *address, name)
                    });
                }
                Ok(Message::AllNamed { code, notes }) => {
                    code.into_iter()
                        .for_each(|code| self.written.log.add_code(code));
                    self.written.notes.extend(notes);
                    let check = self.inference.and_then(|inference| inference.check.note());
                    self.written.notes.extend(check);
                    return self.written;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.written,
            }
            if Instant::now() >= next_flush {
                self.release(Inference::decide);
                self.write_provisional_peak();
                self.flush();
                next_flush = Instant::now() + FLUSH_INTERVAL;
            }
        }
    }

    fn write(
        &mut self,
        Unwound {
            mut job,
            frames,
            stacks,
            data,
            threads,
        }: Unwound,
    ) {
        let log = &mut self.written.log;
        for definition in mem::take(&mut job.definitions) {
            match definition {
                Definition::Process(id, process) => log.define_process(id, process),
                Definition::Thread(id, thread) => self.threads.define(log, id, thread),
            }
        }
        for (id, info) in threads {
            self.threads.update(log, id, info);
        }
        self.threads.forget(&job.ended_threads);
        let mut changes = mem::take(&mut job.heap_changes).into_iter().peekable();
        let samples = job.samples.iter().zip(stacks).zip(data);
        for (position, ((placed, stack), named)) in samples.enumerate() {
            let Stack {
                range,
                end,
                cut,
                fingerprint,
            } = stack;
            while let Some((_, time, change)) = changes.next_if(|change| change.0 <= position) {
                self.heap.apply(time, change);
            }
            if placed.sample.allocation.is_some() {
                self.write_allocation(placed, &frames[range], end);
                continue;
            }
            if let Some(site) = &placed.site {
                let (log, context) = (&mut self.written.log, &placed.context);
                let walk = (&frames[range], end);
                let stack =
                    (self.interner).stack(log, context.thread, walk, fingerprint, &context.space);
                if let Some(stack) = stack {
                    site.stack.get_or_init(|| stack);
                    self.first_waits.note(placed, site, stack);
                }
                continue;
            }
            self.write_branches(placed);
            let first_frame = range.start;
            let (thread, mut charges) =
                (placed.context.thread, &job.charges[placed.charges.clone()]);
            if let Some(stack) = self.latest_stacks.remove(&thread) {
                let for_previous;
                (charges, for_previous) =
                    charges.split_at(charges.len() - placed.charges_for_previous);
                let place = (thread, placed.time, placed.sample.cpu);
                self.write_charges(for_previous, place, stack, &[]);
            }
            let walked = Walked {
                thread,
                time: placed.time,
                cpu: placed.sample.cpu,
                charges: Cow::Borrowed(charges),
                space: Cow::Borrowed(&placed.context.space),
                frames: Cow::Borrowed(&frames[range]),
                end,
                data: named.and_then(|named| {
                    let block = |address| self.heap.block_at(placed.sample.task.pid, address);
                    data::cells(&mut self.written.log, placed, &named, |at| {
                        Some(block(at)?.stack)
                    })
                }),
            };
            let is_held = (self.inference.as_mut())
                .is_some_and(|inference| inference.offer(placed, &walked, cut, first_frame));
            if !is_held
                && let Some(stack) = self.write_sample(&walked, fingerprint)
                && self.wait_events.is_some()
            {
                self.latest_stacks.insert(thread, stack);
            }
        }
        changes.for_each(|(_, time, change)| self.heap.apply(time, change));
        (job.ended_threads.iter()).for_each(|thread| _ = self.latest_stacks.remove(thread));
        self.write_waits(&job);
        self.write_spans(&job);
        for (series, time, value) in job.points {
            let time_us = time.saturating_sub(self.start_ns) / 1000;
            (self.written.log).add_point(&series, Point { time_us, value });
        }
        if let Some(losses) = job.losses {
            self.written.log.set_losses(losses);
        }
        self.release(Inference::decide);
    }

    fn write_allocation(&mut self, placed: &PlacedSample, frames: &[Frame], end: StackEnd) {
        let (log, context, thread) = (
            &mut self.written.log,
            &placed.context,
            placed.context.thread,
        );
        if let Some(events) = self.allocation_events
            && let Some(new) = &placed.sample.allocation
            && let Some(stack) =
                (self.interner).cold_stack(log, thread, frames, end, &context.space)
        {
            (self.heap).allocate(placed.time, placed.sample.task.pid, new, thread, stack);
            let sample = Sample {
                event: events.allocated,
                thread,
                time_us: placed.time.saturating_sub(self.start_ns) / 1000,
                cpu: placed.sample.cpu,
                period: new.weight,
                stack,
            };
            if self.heap.is_on() {
                self.written.add_bytes(sample, new.size);
            }
        }
    }

    fn write_provisional_peak(&mut self) {
        if let Some(AllocationEvents { peak, .. }) = self.allocation_events
            && let Some(samples) = (self.provisional_peak).update(peak, &self.heap, self.start_ns)
        {
            self.written.log.set_provisional(samples);
        }
    }

    fn write_waits(&mut self, job: &Job) {
        let Some(events) = self.wait_events else {
            return;
        };
        let mut writer = WaitWriter {
            events,
            start_ns: self.start_ns,
            thread_count: job.live_threads,
            log: &mut self.written.log,
            interner: &mut self.interner,
            samples: &mut self.written.samples,
        };
        for (thread, charge) in &job.time_charges {
            writer.write(*thread, charge);
        }
    }

    fn write_spans(&mut self, job: &Job) {
        let kinds = [SpanKind::TASK, SpanKind::FRAME].map(SpanKind::named);
        let log = &mut self.written.log;
        for own in &job.spans {
            let [start_us, end_us] = [own.time.start, own.time.end]
                .map(|time| time.saturating_sub(self.start_ns) / 1000);
            let span = Span {
                thread: own.thread,
                start_us,
                end_us,
            };
            let name = log.string(&own.name).into();
            log.add_span(&kinds[usize::from(own.is_frame)], span, &[Some(name)]);
        }
    }

    /// Gives its stack.
    fn write_sample(&mut self, walked: &Walked, fingerprint: Fingerprint) -> Option<u32> {
        let (log, thread) = (&mut self.written.log, walked.thread);
        let walk = (&*walked.frames, walked.end);
        let stack = (self.interner).stack(log, thread, walk, fingerprint, &walked.space)?;
        let data = walked.data.as_ref().map_or(&[][..], |cells| cells);
        self.write_charges(
            &walked.charges,
            (thread, walked.time, walked.cpu),
            stack,
            data,
        );
        Some(stack)
    }

    fn write_charges(
        &mut self,
        charges: &[Charge],
        (thread, time, cpu): (u32, u64, u32),
        stack: u32,
        data: &[Cell],
    ) {
        let Written { log, samples, .. } = &mut self.written;
        let time_us = time.saturating_sub(self.start_ns) / 1000;
        for charge in charges {
            let Some(count) = samples.get_mut(charge.event as usize) else {
                continue;
            };
            let sample = Sample {
                event: charge.event,
                thread,
                time_us,
                cpu,
                period: charge.count,
                stack,
            };
            // The events of waits have other columns.
            let has_data = self.quirks[charge.event as usize].addresses.is_some();
            log.add_sample_with(sample, if has_data { data } else { &[] });
            *count += 1;
        }
    }

    /// Writes the samples that inference has done with, and has every new frame named.
    fn release(&mut self, decide: fn(&mut Inference) -> Vec<Walked<'static>>) {
        for walked in self.inference.as_mut().map(decide).unwrap_or_default() {
            self.write_sample(&walked, Fingerprint::of(&walked.frames, walked.end));
        }
        if !self.interner.new_frames.is_empty() {
            let frames = mem::take(&mut self.interner.new_frames);
            self.ask_namer(Request::Name(frames));
        }
    }

    fn ask_namer(&self, request: Request) {
        // Without the namer the samples are still written, and readers look for the names.
        let _ = self.namer.send(request);
    }

    fn flush(&mut self) {
        self.interner.write_late_names(&mut self.written.log);
        if self.written.log.flush().is_err()
            && let Some(on_failure) = self.on_failure.take()
        {
            on_failure();
        }
    }
}

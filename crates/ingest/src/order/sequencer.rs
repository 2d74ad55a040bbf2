//! Merges the feeds into time order, and gives each sample the state of its process just then.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use pitot_process::Mapping;
use pitot_result::{Diagnostic, Loss, Series, diagnostic};

use super::command_lines::{CommandLines, Reading};
use super::data::{Backing, Located, Locator};
use super::heap::{HeapChange, HeapTracker};
use super::itt_spans::{IttSpan, IttSpans};
use super::module_table::ModuleTable;
use super::oversampling::{Oversampler, Verdict};
use super::periods::{Charge, Periods};
use super::processes::{Context, Definition, Processes};
use super::queue::Queue;
use super::resident::ResidentMemory;
use super::waits::{TimeCharge, UnwoundSite, WaitEvents, WaitTracker};
use crate::decode::driver::{Quirks, times_throttled};
use crate::decode::record::{Record, Sample, Task};
use crate::decode::scheduling::{OfWait, Scheduling};
use crate::read::backlog::Buffer;
use crate::read::feed::Batch;
use crate::read::held_sample::HeldSample;
use crate::read::span::Span;

/// The modules must stay open until the hot functions' code has been read from them.
pub(crate) type Sequenced = (Vec<Loss>, Vec<Diagnostic>, Option<ModuleTable>);

/// Called, from another thread, with each task whose events end, and whether it was oversampled.
pub type OnExit = Box<dyn Fn(Task, bool) + Send>;

/// Small enough that a burst spreads over the workers.
const SAMPLES_PER_JOB: usize = 512;

pub(crate) struct PlacedSample {
    pub time: u64,
    pub sample: HeldSample,
    pub context: Context,
    /// Its part of the job's charges.
    pub charges: Range<usize>,
    /// So many at their end are for the stack of its thread's previous sample.
    pub charges_for_previous: usize,
    /// For a look or a wake-up, which has no charges of its own.
    pub site: Option<Arc<UnwoundSite>>,
    pub data: Option<Box<Located>>,
}

pub(crate) struct Job {
    /// Workers finish out of turn, and the writer restores this order.
    pub number: u64,
    pub definitions: Vec<Definition>,
    pub ended_threads: Vec<u32>,
    pub samples: Vec<PlacedSample>,
    pub charges: Vec<Charge>,
    /// By the thread's id in the log.
    pub time_charges: Vec<(u32, TimeCharge)>,
    pub live_threads: usize,
    pub spans: Vec<IttSpan>,
    /// Each with its time, after so many of the samples.
    pub heap_changes: Vec<(usize, u64, HeapChange)>,
    /// Each with its time and its value.
    pub points: Vec<(Series, u64, u64)>,
    /// The totals so far, if they have changed.
    pub losses: Option<Vec<Loss>>,
}

enum Waiting {
    Mapping(u32, Mapping),
    Region(u32, (Range<u64>, Backing)),
    Command(Box<Reading>),
    /// It counts as backlog while it holds its batch's buffer, as a sample does by itself.
    Record(Record<HeldSample>, Option<Arc<Buffer>>),
}

pub(crate) struct Sequencer {
    horizons: Vec<u64>,
    waiting: Queue<Waiting>,
    modules: ModuleTable,
    processes: Processes,
    quirks: Arc<[Quirks]>,
    periods: Periods,
    pub oversampler: Option<Oversampler>,
    pub waits: Option<(WaitTracker, WaitEvents)>,
    pub resident_memory: Option<ResidentMemory>,
    pub command_lines: Option<CommandLines>,
    pub itt: Option<IttSpans>,
    /// Present if any event has data addresses.
    pub locator: Option<Locator>,
    pub heap: Option<HeapTracker>,
    /// As the records name them.
    losses: Vec<Loss>,
    losses_changed: bool,
    samples: Vec<PlacedSample>,
    charges: Vec<Charge>,
    time_charges: Vec<(u32, TimeCharge)>,
    points: Vec<(Series, u64, u64)>,
    job_count: u64,
    jobs: Sender<Job>,
    on_exit: OnExit,
}

impl Sequencer {
    pub fn new(
        source_count: usize,
        quirks: Arc<[Quirks]>,
        periods: Periods,
        modules: ModuleTable,
        processes: Processes,
        jobs: Sender<Job>,
        on_exit: OnExit,
    ) -> Self {
        Self {
            horizons: vec![0; source_count],
            waiting: Queue::default(),
            modules,
            processes,
            losses: vec![Loss::default(); quirks.len()],
            quirks,
            periods,
            oversampler: None,
            waits: None,
            resident_memory: None,
            command_lines: None,
            itt: None,
            locator: None,
            heap: None,
            time_charges: Vec::new(),
            points: Vec::new(),
            charges: Vec::new(),
            losses_changed: false,
            samples: Vec::new(),
            job_count: 0,
            jobs,
            on_exit,
        }
    }

    pub fn run(mut self, batches: &Receiver<Vec<Batch>>) -> Sequenced {
        let mut released = 0;
        loop {
            let timeout = self.oversampler.as_ref().and_then(Oversampler::timeout);
            match batches.recv_timeout(timeout.unwrap_or(Duration::MAX)) {
                Ok(batches) => batches.into_iter().for_each(|batch| self.accept(batch)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let horizon = self.horizons.iter().copied().min().unwrap_or(u64::MAX);
            if mem::replace(&mut released, horizon) != horizon {
                self.release(horizon);
            }
            self.oversampler.iter_mut().for_each(Oversampler::steer);
        }
        if let Some((tracker, _)) = &self.waits {
            let (time, all) = tracker.cpus_in_use();
            let point = |(count, &ns)| (Series::cpus_in_use(count), time, ns);
            self.points.extend(all.iter().enumerate().map(point));
            self.send_job();
        }
        if let Some(itt) = &mut self.itt {
            itt.end_all();
            self.send_job();
        }
        let note = (self.processes.tracking_losses > 0).then(|| {
            diagnostic!(
                MappingsLost,
                "the kernel dropped some reports of new code and processes; pitot read them again from /proc, \
                 but short-lived code may be unnamed or named wrongly"
            )
            .with_help("allow more locked memory (`ulimit -l`), so that the rings can be larger")
        });
        let has_lost_switches = (self.waits.as_ref()).is_some_and(|(it, _)| it.has_lost_switches);
        let lost_switches = has_lost_switches.then(|| {
            diagnostic!(
                SwitchesLost,
                "some records of switches were lost, so some running time counts as waiting, and some waiting as running"
            )
            .with_help("allow more locked memory (`ulimit -l`), or leave pitot a free CPU")
        });
        let of_itt = self.itt.iter().flat_map(IttSpans::notes);
        let of_heap = self.heap.take().into_iter().flat_map(HeapTracker::finish);
        let notes = note.into_iter().chain(lost_switches).chain(of_itt);
        let notes = notes.chain(of_heap).collect();
        (self.losses(), notes, Some(self.modules))
    }

    fn accept(&mut self, batch: Batch) {
        self.horizons[batch.source] = batch.horizon;
        self.read_command_lines(batch.records.iter().filter_map(|(_, record)| match record {
            Record::Name {
                task,
                is_exec: true,
                ..
            } => Some(task.pid),
            &Record::FoundRunning { pid } => Some(pid),
            _ => None,
        }));
        for (time, record) in batch.records {
            if let (Record::Map(map) | Record::DataMap(map), Some(_)) = (&record, &self.locator) {
                (self.waiting).push(time, Waiting::Region(map.pid, Backing::of(map)));
            }
            let waiting = match record {
                Record::DataMap(_) => continue,
                // Opened now and not in its turn: the file may be about to go.
                Record::Map(map) => {
                    Waiting::Mapping(map.pid, self.modules.mapping(&map, Some(time)))
                }
                Record::Sample(_) => Waiting::Record(record, None),
                record => Waiting::Record(record, Some(batch.buffer.clone())),
            };
            self.waiting.push(time, waiting);
        }
    }

    /// A reading waits its turn among the records, so it goes to the program that ran just then.
    fn read_command_lines(&mut self, pids: impl Iterator<Item = u32>) {
        let lacking = mem::take(&mut self.processes.lacking_commands);
        if let Some(lines) = &mut self.command_lines {
            pids.chain(lacking).for_each(|pid| lines.want(pid));
            lines.read(|reading| {
                self.waiting
                    .push(reading.time.end, Waiting::Command(Box::new(reading)))
            });
        }
    }

    fn release(&mut self, horizon: u64) {
        let mut waiting = mem::take(&mut self.waiting);
        self.itt.iter_mut().for_each(IttSpans::read);
        for (time, item) in waiting.drain(horizon) {
            self.follow_itt(time);
            match item {
                Waiting::Mapping(pid, mapping) => {
                    self.processes.map(pid, mapping, self.modules.is_live())
                }
                Waiting::Region(pid, region) => {
                    Arc::make_mut(self.processes.regions(pid)).insert(region)
                }
                Waiting::Command(reading) => self.processes.set_command(*reading),
                Waiting::Record(record, _buffer) => self.apply(time, record),
            }
            if self.samples.len() >= SAMPLES_PER_JOB {
                self.send_job();
            }
        }
        self.waiting = waiting;
        if !self.processes.lacking_commands.is_empty() {
            self.read_command_lines(std::iter::empty());
        }
        self.follow_itt(horizon);
        if horizon != u64::MAX {
            self.follow_waits(|tracker, _| tracker.advance(horizon));
            let memory = self.resident_memory.as_mut();
            let bytes = memory.and_then(|memory| memory.read(self.processes.pids()));
            (self.points).extend(bytes.map(|bytes| (Series::RESIDENT, horizon, bytes)));
        }
        let has_rows = !self.samples.is_empty() || !self.time_charges.is_empty();
        if has_rows
            || !self.processes.definitions.is_empty()
            || self.losses_changed
            || !self.points.is_empty()
            || self.itt.as_ref().is_some_and(|itt| !itt.ended.is_empty())
            || self.heap.as_ref().is_some_and(|it| !it.changes.is_empty())
        {
            self.send_job();
        }
    }

    fn follow_itt(&mut self, time: u64) {
        if let Some(itt) = &mut self.itt {
            itt.advance(time, |task| {
                (self.processes.sample(task, false, &mut self.modules)).thread
            });
        }
    }

    fn follow_heap(&mut self, time: u64, change: HeapChange) {
        if let Some(heap) = &mut self.heap {
            heap.follow(self.samples.len(), time, change);
        }
    }

    /// The charges that result get their thread's id at once, since an exit or an `exec` ends it.
    fn follow_waits<T>(
        &mut self,
        step: impl FnOnce(&mut WaitTracker, &Processes) -> T,
    ) -> Option<T> {
        let (tracker, _) = self.waits.as_mut()?;
        let outcome = step(tracker, &self.processes);
        for (task, charge) in tracker.charges.drain(..) {
            let context = self.processes.sample(task, false, &mut self.modules);
            self.time_charges.push((context.thread, charge));
        }
        if let Some(charge) = tracker.teardown.take() {
            (self.time_charges).extend(self.processes.last_ended.map(|thread| (thread, charge)));
        }
        Some(outcome)
    }

    /// A sample of the clock also stands for its thread's elapsed time, and its time in the queue.
    /// Gives the number of charges that are for the previous sample.
    fn add_time_charges(&mut self, task: Task, first: usize) -> Option<usize> {
        let (tracker, events) = self.waits.as_mut()?;
        let clock = (self.charges[first..].iter()).find(|own| own.event == events.clock)?;
        let sampled = tracker.sample(task, clock.count);
        let [_, for_previous] = [sampled.own, sampled.previous].map(|times| {
            let before = self.charges.len();
            let both = [
                (events.elapsed, times.elapsed),
                (events.queued, times.queued),
            ];
            let both = both.into_iter().filter(|&(_, count)| count > 0);
            (self.charges).extend(both.map(|(event, count)| Charge { event, count }));
            self.charges.len() - before
        });
        Some(for_previous)
    }

    /// Makes the charges from `first` on stand for the samples that thinning left out.
    fn weigh(&mut self, first: usize, weight: u32) {
        if weight == 0 {
            self.charges.truncate(first);
        }
        for charge in self.charges[first..].iter_mut().filter(|_| weight > 1) {
            charge.count = charge.count.saturating_mul(weight.into());
            if let Some(loss) = self.losses.get_mut(charge.event as usize) {
                loss.thinned += u64::from(weight - 1);
                self.losses_changed = true;
            }
        }
    }

    fn latency_charge(&self, sample: &Sample<Span>, first: usize) -> Option<Charge> {
        let event = self.quirks.get(sample.event as usize)?.latency_event?;
        let own = (self.charges[first..].iter()).find(|own| own.event == sample.event)?;
        let count = own.count.saturating_mul(sample.memory.latency()?);
        Some(Charge { event, count })
    }

    fn place(
        &mut self,
        time: u64,
        sample: HeldSample,
        (first_charge, charges_for_previous): (usize, usize),
        site: Option<Arc<UnwoundSite>>,
    ) {
        let context = (self.processes).sample(sample.task, sample.in_user_mode, &mut self.modules);
        let source = (self.quirks.get(sample.event as usize)).and_then(|event| event.addresses);
        let data = source
            .zip(self.locator.as_mut())
            .and_then(|(source, locator)| {
                let regions = self.processes.regions(sample.task.pid);
                locator.locate(
                    source,
                    (time, &sample, sample.bytes()),
                    &context.space,
                    regions,
                )
            });
        self.samples.push(PlacedSample {
            time,
            sample,
            context,
            charges: first_charge..self.charges.len(),
            charges_for_previous,
            site,
            data: data.map(Box::new),
        });
    }

    fn apply(&mut self, time: u64, record: Record<HeldSample>) {
        self.follow_waits(|tracker, _| tracker.advance(time));
        let oversampler = self.oversampler.as_mut();
        let is_allocation = matches!(&record, Record::Sample(it) if it.allocation.is_some());
        let oversampler = oversampler.filter(|_| !is_allocation);
        let verdict = oversampler.map_or(Verdict::Usual, |it| it.follow(time, &record));
        match record {
            Record::Heap(record) => self.follow_heap(time, HeapChange::Record(record)),
            Record::Sample(sample) if is_allocation => {
                match self.processes.knows(sample.task.pid) {
                    true => self.place(time, sample, (self.charges.len(), 0), None),
                    false => self.heap.iter_mut().for_each(|heap| heap.strangers += 1),
                }
            }
            Record::Scheduling(Scheduling::PolledEnded { task }) => self.processes.exit(task),
            Record::Scheduling(record) => {
                self.follow_waits(|tracker, all| {
                    tracker.follow(record, &|task| all.is_service(task))
                });
            }
            Record::Sample(sample) if sample.of_wait.is_some() => {
                let site = self.follow_waits(|tracker, _| match sample.of_wait.as_deref()? {
                    OfWait::Look(look) => tracker.look(sample.task, look.clone()),
                    &OfWait::Wakes(wakee) => tracker.wake(sample.task, wakee),
                    &OfWait::Unlocks(address) => Some(tracker.unlock(sample.task.pid, address)),
                });
                if let Some(site @ Some(_)) = site {
                    self.place(time, sample, (self.charges.len(), 0), site);
                }
            }
            Record::Sample(sample) => {
                let (first, readings) = (self.charges.len(), sample.readings.of(sample.bytes()));
                match verdict {
                    Verdict::Usual => {
                        (self.periods).charge(&*sample, readings, &mut self.charges);
                        self.weigh(first, sample.weight());
                    }
                    Verdict::Kept(charge) => self.charges.push(charge),
                    Verdict::Dropped => {}
                }
                if self.charges.len() > first {
                    self.charges.extend(self.latency_charge(&sample, first));
                    let for_previous = self.add_time_charges(sample.task, first).unwrap_or(0);
                    (self.itt.iter_mut()).for_each(|itt| itt.sample(sample.task, time));
                    self.place(time, sample, (first, for_previous), None);
                }
            }
            Record::Name {
                task,
                name,
                is_exec: true,
            } => {
                self.follow_waits(|tracker, all| {
                    tracker.exec(task, &name, all.has_several_threads(task.pid))
                });
                self.itt.iter_mut().for_each(|itt| itt.end_thread(task));
                self.periods.exec(task);
                self.follow_heap(time, HeapChange::End { pid: task.pid });
                (self.heap.iter_mut()).for_each(|heap| heap.exec(time, task.pid, name.clone()));
                self.processes.exec(time, task, name);
            }
            Record::Name { task, name, .. } => self.processes.rename(task, name),
            Record::Fork { child, parent } => {
                // The child may be gone before it can be asked what it has from its parent.
                self.processes.adopt(parent, &mut self.modules);
                self.follow_waits(|tracker, _| tracker.fork(child, parent));
                self.processes.fork(child, parent);
                if child.pid != parent.pid {
                    let (parent, child) = (parent.pid, child.pid);
                    self.follow_heap(time, HeapChange::Fork { parent, child });
                }
            }
            Record::FoundRunning { pid } => self
                .processes
                .adopt(Task { pid, tid: pid }, &mut self.modules),
            Record::Exit(task) => {
                let oversampler = self.oversampler.as_mut();
                (self.on_exit)(task, oversampler.is_some_and(|it| it.exit(time, task.tid)));
                self.follow_waits(|tracker, all| {
                    tracker.exit(task, all.name_of(task).unwrap_or_default())
                });
                self.itt.iter_mut().for_each(|itt| itt.end_thread(task));
                self.periods.exit(task);
                self.processes.exit(task);
                if !self.processes.knows(task.pid) {
                    self.follow_heap(time, HeapChange::End { pid: task.pid });
                }
            }
            Record::Lost { event, samples } => {
                self.update_loss(event, |loss| loss.lost = loss.lost.saturating_add(samples))
            }
            Record::Throttle { event } => self.update_loss(event, |loss| loss.throttled += 1),
            Record::TrackingLost => self.processes.tracking_losses += 1,
            // Became a mapping on arrival.
            Record::Map(_) | Record::DataMap(_) => {}
        }
    }

    fn update_loss(&mut self, event: u32, update: impl FnOnce(&mut Loss)) {
        self.losses_changed |= self.losses.get_mut(event as usize).map(update).is_some();
    }

    fn losses(&self) -> Vec<Loss> {
        let records: Vec<u64> = self.losses.iter().map(|loss| loss.throttled).collect();
        (self
            .losses
            .iter()
            .zip(times_throttled(&self.quirks, &records)))
        .map(|(loss, throttled)| Loss { throttled, ..*loss })
        .collect()
    }

    fn send_job(&mut self) {
        let (sample_count, charge_count) = (self.samples.len(), self.charges.len());
        let job = Job {
            number: self.job_count,
            definitions: mem::take(&mut self.processes.definitions),
            ended_threads: mem::take(&mut self.processes.ended_threads),
            samples: mem::replace(&mut self.samples, Vec::with_capacity(sample_count)),
            losses: mem::take(&mut self.losses_changed).then(|| self.losses()),
            charges: mem::replace(&mut self.charges, Vec::with_capacity(charge_count)),
            time_charges: mem::take(&mut self.time_charges),
            live_threads: (self.waits.as_ref()).map_or(0, |(tracker, _)| tracker.thread_count()),
            spans: (self.itt.as_mut()).map_or(Vec::new(), |itt| mem::take(&mut itt.ended)),
            heap_changes: (self.heap.as_mut()).map_or(Vec::new(), |it| mem::take(&mut it.changes)),
            points: mem::take(&mut self.points),
        };
        self.job_count += 1;
        // If the workers have died, finishing the pipeline reports that.
        let _ = self.jobs.send(job);
    }
}

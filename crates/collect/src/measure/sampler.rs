//! The threads that turn a run's rings into its log.

use std::time::{Duration, SystemTime};

use crossbeam_channel::Sender;
use pitot_ingest::{Concurrency, Config, Decoder, Ingest, OnExit, Oversampling};
use pitot_result::{LogWriter, Run, Totals};

use super::counter_set::CounterSet;
use super::quirks;
use super::reader::Readers;
use super::rings::Rings;
use crate::host::{self, RecordClock};
use crate::message::Message;
use crate::prepare::PreparedEvent;
use crate::{Failure, attr, limits, sys};

pub(super) struct Sampler {
    readers: Readers,
    ingest: Ingest,
}

/// Where a run's samples come from.
pub(super) struct Source<'a> {
    pub rings: Rings,
    pub sets: &'a [CounterSet],
    pub attached: &'a [u32],
    pub clock: RecordClock,
    pub start_ns: u64,
    pub infers: bool,
    /// The events follow tasks, and not whole CPUs.
    pub is_inherited: bool,
    pub events: &'a [PreparedEvent],
    pub runtimes: std::sync::Arc<pitot_runtimes::Setup>,
    pub on_exit: OnExit,
    pub oversampling: Option<Oversampling>,
}

impl Sampler {
    /// The threads inherit the caller's priority.
    pub fn start(
        source: Source,
        run: &Run,
        log: LogWriter,
        messages: Sender<Message>,
    ) -> Result<Self, Failure> {
        let Source {
            rings,
            sets,
            attached,
            clock,
            start_ns,
            infers,
            is_inherited,
            events,
            runtimes,
            on_exit,
            oversampling,
        } = source;
        let mut decoder = Decoder::default();
        let layouts = sets
            .iter()
            .flat_map(|set| &set.counters)
            .filter_map(|counter| counter.layout);
        layouts.for_each(|(id, layout)| decoder.add(id, layout));

        let config = Config {
            arch: attr::ARCH,
            stacks: run.stacks,
            infers,
            decoder,
            quirks: quirks::of_run(events, run, is_inherited),
            max_chain_entries: host::sysctl("perf_event_max_stack").unwrap_or(127),
            start_ns,
            clock_origin: SystemTime::now() - Duration::from_nanos(clock.now_ns()),
            clock: Some(std::sync::Arc::new(move || clock.now_ns())),
            runtimes,
            on_exit,
            oversampling,
            vdso: sys::thread::vdso(),
            concurrency: Concurrency::for_cpus(rings.cpus.len()),
            on_write_failure: Box::new(move || drop(messages.send(Message::WriteFailed))),
        };
        let (ingest, mut feeds) =
            Ingest::start(config, log).map_err(limits::exhausted("start a thread"))?;
        if let Some(feed) = feeds.first_mut() {
            attached.iter().for_each(|&pid| feed.found_running(pid));
        }
        let readers = Readers::start(rings.cpus, feeds, clock)
            .map_err(limits::exhausted("start a thread"))?;
        Ok(Self { readers, ingest })
    }

    /// Adds the samples and losses to `totals`. Gives the log back unless its writer has died.
    pub fn finish(
        mut self,
        run: &mut Run,
        totals: &mut [Totals],
    ) -> (Option<LogWriter>, Result<(), Failure>) {
        let dropped = self.readers.finish();
        let Some(ingested) = self.ingest.finish() else {
            return (None, Err(bug()));
        };
        for (index, totals) in totals.iter_mut().enumerate() {
            let seen = ingested.losses.get(index).copied().unwrap_or_default();
            totals.samples = ingested.samples.get(index).copied().unwrap_or_default();
            totals.loss.throttled = seen.throttled;
            // A ring reports its losses late, and under the name of whichever event writes next.
            totals.loss.lost = match *attr::COUNTS_LOSSES {
                true => {
                    totals.loss.lost
                        + dropped
                            .iter()
                            .filter_map(|reader| reader.get(index))
                            .sum::<u64>()
                }
                false => seen.lost,
            };
        }
        run.notes.extend(ingested.notes);
        (
            Some(ingested.log),
            ingested.is_whole.then_some(()).ok_or_else(bug),
        )
    }
}

pub(super) fn bug() -> Failure {
    Failure::new("one of pitot's threads died of a bug, and samples are missing")
        .help("please report it, with the message above; what was written before still opens")
}

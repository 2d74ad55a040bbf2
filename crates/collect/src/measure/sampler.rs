//! The threads that turn a run's rings into its log.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crossbeam_channel::Sender;
use pitot_ingest::{AllocationRing, Concurrency, Config, Decoder, Ingest, IttRing, Oversampling};
use pitot_result::{Diagnostic, LogWriter, Run, Stacks, Totals, diagnostic};

use super::counter_set::CounterSet;
use super::cpu_time::Exits;
use super::heap_reader::HeapReader;
use super::quirks;
use super::reader::Readers;
use super::rings::Rings;
use super::waits::{Edges, Watcher, WatcherThread};
use crate::host::{self, RecordClock};
use crate::message::Message;
use crate::prepare::PreparedEvent;
use crate::{Failure, allocations, attr, data, limits, sys, wait_events};

/// Samples that the kernel drops of its own accord, in a run of any length.
const MAX_UNREPORTED: u64 = 10;

pub(super) struct Sampler {
    readers: Readers,
    watcher: Option<WatcherThread>,
    heap: Option<HeapReader>,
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
    pub runtimes: Arc<pitot_runtimes::Setup>,
    pub exits: Arc<Exits>,
    pub oversampling: Option<Oversampling>,
    pub edges: Option<Arc<Edges>>,
    pub heap: Option<(AllocationRing, Arc<Edges>)>,
    pub itt: Option<IttRing>,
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
            mut rings,
            edges,
            sets,
            attached,
            clock,
            start_ns,
            infers,
            is_inherited,
            events,
            runtimes,
            exits,
            oversampling,
            heap,
            itt,
        } = source;
        let mut decoder = Decoder::default();
        let layouts = sets
            .iter()
            .flat_map(|set| &set.counters)
            .filter_map(|counter| counter.layout);
        let wakings = sets.iter().filter_map(|set| Some(set.waking.as_ref()?.1));
        (layouts.chain(wakings)).for_each(|(id, layout)| decoder.add(id, layout));
        let waits = wait_events::of(run);
        let mut concurrency = Concurrency::for_cpus(rings.cpus.len());
        concurrency.feed_count += usize::from(waits.is_some()) + usize::from(heap.is_some());

        let own_exits = exits.clone();
        let config = Config {
            arch: attr::ARCH,
            stacks: run.stacks,
            infers,
            decoder,
            quirks: quirks::of_run(events, run, is_inherited),
            max_chain_entries: host::sysctl("perf_event_max_stack").unwrap_or(127),
            start_ns,
            clock_origin: SystemTime::now() - Duration::from_nanos(clock.now_ns()),
            clock: Some(Arc::new(move || clock.now_ns())),
            runtimes,
            on_exit: Box::new(move |task, was_oversampled| own_exits.add(task, was_oversampled)),
            oversampling,
            vdso: sys::thread::vdso(),
            waits,
            allocations: allocations::events::of(run),
            itt,
            page_size: is_inherited.then(|| host::page_size() as u64),
            find_robust_list: Some(crate::sys::thread::robust_list),
            find_node: (events.iter().any(|it| it.addresses.is_some())).then(data::node_finder),
            concurrency,
            on_write_failure: Box::new(move || drop(messages.send(Message::WriteFailed))),
        };
        let (ingest, mut feeds) =
            Ingest::start(config, log).map_err(limits::exhausted("start a thread"))?;
        if let Some(feed) = feeds.first_mut() {
            attached.iter().for_each(|&pid| feed.found_running(pid));
        }
        let watcher = edges
            .and_then(|edges| Some((edges, feeds.pop()?)))
            .map(|(edges, feed)| {
                let switches = rings.cpus.iter_mut().filter_map(|cpu| cpu.switches.take());
                let wants_stacks = run.stacks != Stacks::None;
                let has_wakers = sets.iter().any(|set| set.waking.is_some());
                let mut watcher = Watcher::new(
                    switches.collect(),
                    feed,
                    clock,
                    exits,
                    wants_stacks,
                    has_wakers,
                );
                attached.iter().for_each(|&pid| watcher.find_threads(pid));
                WatcherThread::start(watcher, edges)
            });
        let watcher = (watcher.transpose()).map_err(limits::exhausted("start a thread"))?;
        let heap = heap
            .and_then(|(ring, edges)| Some(HeapReader::start(ring, edges, feeds.pop()?, clock)));
        let heap = (heap.transpose()).map_err(limits::exhausted("start a thread"))?;
        let readers = Readers::start(rings.cpus, feeds, clock)
            .map_err(limits::exhausted("start a thread"))?;
        Ok(Self {
            readers,
            watcher,
            heap,
            ingest,
        })
    }

    /// Adds the samples and losses to `totals`. Gives the log back unless its writer has died.
    pub fn finish(
        mut self,
        run: &mut Run,
        totals: &mut Vec<Totals>,
    ) -> (Option<LogWriter>, Result<(), Failure>) {
        totals.resize(run.events.len(), Totals::default());
        (run.notes).extend(self.watcher.as_mut().and_then(WatcherThread::finish));
        // First, so that the mappings and tasks of its last samples are still read.
        let has_heap = self.heap.is_none_or(HeapReader::finish);
        let overflows = self.readers.finish();
        let Some(ingested) = self.ingest.finish() else {
            return (None, Err(bug()));
        };
        let has_overflowed = overflows.iter().any(|reader| reader.was_full)
            || ingested.losses.iter().any(|loss| loss.lost > 0);
        for (index, totals) in totals.iter_mut().enumerate() {
            let seen = ingested.losses.get(index).copied().unwrap_or_default();
            totals.samples = ingested.samples.get(index).copied().unwrap_or_default();
            (totals.loss.throttled, totals.loss.thinned) = (seen.throttled, seen.thinned);
            // A ring reports its losses late, and under the name of whichever event writes next.
            let dropped = overflows.iter().filter_map(|it| it.dropped.get(index));
            totals.loss.lost = match *attr::COUNTS_LOSSES {
                true if has_overflowed => totals.loss.lost + dropped.sum::<u64>(),
                true => {
                    run.notes
                        .extend(kernels_own(&run.events[index].name, totals));
                    0
                }
                false => seen.lost,
            };
        }
        run.notes.extend(ingested.notes);
        (
            Some(ingested.log),
            (ingested.is_whole && has_heap)
                .then_some(())
                .ok_or_else(bug),
        )
    }
}

/// Some kernels and drivers count a sample as lost that never came near a ring. A few are usual,
/// and nothing can be done about them.
fn kernels_own(name: &str, totals: &Totals) -> Option<Diagnostic> {
    let count = totals.loss.lost;
    (count > (totals.samples / 100).max(MAX_UNREPORTED)).then(|| {
        diagnostic!(
            DroppedByKernel,
            "the kernel dropped {count} samples of {name}, although the rings had room, so its figures are too low",
            count,
            name
        )
        .with_help("sample less often (--interval, -c), or another event")
    })
}

pub(super) fn bug() -> Failure {
    Failure::new("one of pitot's threads died of a bug, and samples are missing")
        .help("please report it, with the message above; what was written before still opens")
}

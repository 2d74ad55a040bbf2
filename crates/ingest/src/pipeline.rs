//! Starts the pipeline's threads for one run, and ends them in order.

use std::io;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use pitot_result::{Diagnostic, LogWriter, Loss, Stacks, diagnostic};
use pitot_runtimes::{Clock, Context, Setup};
use pitot_symbols::KernelSymbols;
use pitot_unwind::Arch;

use crate::concurrency::Concurrency;
use crate::decode::decoder::Decoder;
use crate::decode::driver::Quirks;
use crate::imported::Imported;
use crate::message::Message;
use crate::order::command_lines::CommandLines;
use crate::order::data::Locator;
use crate::order::heap::HeapTracker;
use crate::order::itt_spans::IttSpans;
use crate::order::module_table::ModuleTable;
use crate::order::oversampling::{Oversampler, Oversampling};
use crate::order::periods::Periods;
use crate::order::processes::Processes;
use crate::order::resident::ResidentMemory;
use crate::order::sequencer::{OnExit, Sequencer};
use crate::order::waits::{WaitEvents, WaitTracker};
use crate::read::backlog::Backlog;
use crate::read::feed::Feed;
use crate::read::itt_ring::IttRing;
use crate::symbolize::namer::Namer;
use crate::unwind::data::FindNode;
use crate::unwind::worker::Worker;
use crate::write::allocations::AllocationEvents;
use crate::write::heap::Heap;
use crate::write::inference::Inference;
use crate::write::interner::Interner;
use crate::write::thread_names::ThreadNames;
use crate::write::waits::FirstWaits;
use crate::write::writer::{Writer, Written};

/// What a feed's CPUs with deep stacks fill between two hand-overs.
const SPARE_BUFFERS_PER_FEED: usize = 16;
const USUAL_MAX_CHAIN_ENTRIES: usize = 127;

pub struct Config {
    pub arch: Arch,
    pub stacks: Stacks,
    /// Whether to finish stacks that are deeper than their copy. It needs `clock`.
    pub infers: bool,
    pub decoder: Decoder,
    /// One for each of the run's events.
    pub quirks: Vec<Quirks>,
    /// The kernel's limit on a call chain.
    pub max_chain_entries: usize,
    /// The records' clock at the start of the run, and the wall clock at its zero.
    pub start_ns: u64,
    pub clock_origin: SystemTime,
    /// `None` if the processes have gone, so that their memory cannot be read.
    pub clock: Option<Clock>,
    pub runtimes: Arc<Setup>,
    pub on_exit: OnExit,
    /// For events that tasks inherit. It needs `clock`.
    pub oversampling: Option<Oversampling>,
    /// For a source that tells of switches.
    pub waits: Option<WaitEvents>,
    /// For a source that tells of the heap.
    pub allocations: Option<AllocationEvents>,
    /// For a launched program, which may mark tasks and frames.
    pub itt: Option<IttRing>,
    /// The size of a page, if the processes' memory is to be followed.
    pub page_size: Option<u64>,
    /// For samples with data addresses.
    pub find_node: Option<FindNode>,
    pub find_robust_list: Option<crate::FindRobustList>,
    pub vdso: Option<Vec<u8>>,
    pub concurrency: Concurrency,
    /// Called once, from another thread, when the log can no longer be written.
    pub on_write_failure: Box<dyn FnOnce() + Send>,
}

impl Config {
    /// For records whose processes have gone, with none of the further sources.
    pub fn for_replay(
        arch: Arch,
        decoder: Decoder,
        quirks: Vec<Quirks>,
        concurrency: Concurrency,
    ) -> Self {
        Self {
            arch,
            stacks: Stacks::Auto,
            infers: false,
            decoder,
            quirks,
            max_chain_entries: USUAL_MAX_CHAIN_ENTRIES,
            start_ns: 0,
            clock_origin: SystemTime::UNIX_EPOCH,
            clock: None,
            runtimes: Arc::default(),
            on_exit: Box::new(|_, _| ()),
            oversampling: None,
            waits: None,
            allocations: None,
            itt: None,
            page_size: None,
            find_node: None,
            find_robust_list: None,
            vdso: None,
            concurrency,
            // Finishing the log reports it.
            on_write_failure: Box::new(|| {}),
        }
    }
}

pub struct Ingest {
    sequencer: JoinHandle<crate::order::sequencer::Sequenced>,
    workers: Vec<JoinHandle<()>>,
    writer: JoinHandle<Written>,
    to_writer: Sender<Message>,
    runtimes: Arc<Context>,
}

pub struct Ingested {
    /// Holds everything but the run's end.
    pub log: LogWriter,
    /// These two have an entry for each event.
    pub samples: Vec<u64>,
    pub losses: Vec<Loss>,
    pub notes: Vec<Diagnostic>,
    /// False if one of the pipeline's threads died of a bug, and samples with it.
    pub is_whole: bool,
}

fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    thread::Builder::new()
        .name(format!("pitot-{name}"))
        .spawn(work)
}

impl Ingest {
    pub fn start(config: Config, log: LogWriter) -> io::Result<(Self, Vec<Feed>)> {
        Self::start_from(None, config, log)
    }

    /// Without `imported`, the records are of this machine as it runs.
    pub fn start_from(
        imported: Option<Imported>,
        config: Config,
        log: LogWriter,
    ) -> io::Result<(Self, Vec<Feed>)> {
        let (kernel_base, kernel, find_file) = match imported {
            Some(imported) => (
                imported.kernel_base,
                imported.kernel_symbols,
                Some(imported.find_file),
            ),
            None => {
                let kernel = KernelSymbols::of_this_machine().map_err(|error| {
                    diagnostic!(
                        KernelUnnamed,
                        "kernel functions have no names: {error}",
                        error
                    )
                });
                (kernel.as_ref().ok().map(KernelSymbols::base), kernel, None)
            }
        };
        let kernel = kernel.map(|symbols| Arc::new(Mutex::new(symbols)));
        let Concurrency {
            feed_count,
            worker_count,
            backlog_limit,
        } = config.concurrency;
        // Not crossbeam's channels, which yield before they sleep: that is costly on a busy machine.
        let (to_sequencer, batches) = channel();
        let (to_workers, jobs) = channel();
        let (to_writer, messages) = channel();
        let (to_namer, requests) = channel();

        let modules = ModuleTable::new(config.vdso, config.clock_origin, find_file);
        let oversampler =
            (config.oversampling.zip(config.clock.clone())).map(|(oversampling, clock)| {
                Oversampler::new(oversampling, config.decoder.late.clone(), clock)
            });
        // Snapshots at random moments tell how time divides, and nothing of how other events do.
        let follows_time = config.quirks.iter().all(|event| event.follows_time);
        let inference = (config.clock.clone().filter(|_| config.infers))
            .map(|clock| Inference::new(config.arch, clock, follows_time));
        let live_clock = config.clock.clone().filter(|_| modules.is_live());
        let keeps_cuts = inference.is_some();
        let runtimes = Context::new(
            config.arch,
            config.clock,
            config.clock_origin,
            config.runtimes,
        );
        let mut processes = Processes::new(runtimes.clone());
        processes.follows_data = config.quirks.iter().any(|event| event.addresses.is_some());
        let locator = (processes.follows_data)
            .then(|| Locator::new(config.arch, modules.is_live(), config.find_robust_list));
        let (quirks, decoder) = (Arc::<[_]>::from(config.quirks), Arc::new(config.decoder));
        let mut sequencer = Sequencer::new(
            feed_count,
            quirks.clone(),
            Periods::new(quirks.clone(), decoder.clone()),
            modules,
            processes,
            to_workers,
            config.on_exit,
        );
        sequencer.oversampler = oversampler;
        sequencer.locator = locator;
        sequencer.command_lines =
            live_clock.map(|clock| CommandLines::new(clock, log.secrets().clone()));
        sequencer.waits = config.waits.map(|events| (WaitTracker::default(), events));
        sequencer.itt = config.itt.map(IttSpans::new);
        sequencer.heap = config.allocations.map(|_| HeapTracker::default());
        sequencer.resident_memory =
            (config.page_size).map(|size| ResidentMemory::new(size, config.allocations.is_some()));
        let sequencer = spawn("order", move || sequencer.run(&batches))?;

        let jobs = Arc::new(Mutex::new(jobs));
        let start_worker = |_| {
            let (arch, stacks, max_entries) =
                (config.arch, config.stacks, config.max_chain_entries);
            let (jobs, to_writer) = (jobs.clone(), to_writer.clone());
            let (quirks, kernel) = (quirks.clone(), kernel.as_ref().ok().cloned());
            let find_node = config.find_node.clone();
            spawn("unwind", move || {
                let mut worker = Worker::new(arch, stacks, max_entries, keeps_cuts, quirks, kernel);
                worker.find_node = find_node;
                worker.run(&jobs, &to_writer)
            })
        };
        let workers = (0..worker_count)
            .map(start_worker)
            .collect::<io::Result<_>>()?;

        let writer = Writer {
            written: Written {
                log,
                samples: vec![0; quirks.len()],
                notes: Vec::new(),
            },
            interner: Interner::new(kernel_base, runtimes.clone()),
            threads: ThreadNames::default(),
            inference,
            start_ns: config.start_ns,
            quirks: quirks.clone(),
            wait_events: config.waits,
            first_waits: FirstWaits::default(),
            allocation_events: config.allocations,
            heap: Heap::default(),
            provisional_peak: Default::default(),
            latest_stacks: Default::default(),
            namer: to_namer,
            on_failure: Some(config.on_write_failure),
        };
        let writer = spawn("write", move || writer.run(&messages))?;
        let from_namer = to_writer.clone();
        spawn("name", move || {
            Namer::new(kernel).run(&requests, &from_namer)
        })?;

        let backlog = Backlog::new(backlog_limit, SPARE_BUFFERS_PER_FEED * feed_count);
        let feed = |source| {
            Feed::new(
                source,
                config.arch,
                (decoder.clone(), quirks.clone()),
                backlog.clone(),
                to_sequencer.clone(),
            )
        };
        Ok((
            Self {
                sequencer,
                workers,
                writer,
                to_writer,
                runtimes,
            },
            (0..feed_count).map(feed).collect(),
        ))
    }

    /// Waits for all that the feeds sent, so they must have been dropped.
    /// `None` if the writer itself died of a bug.
    pub fn finish(self) -> Option<Ingested> {
        let sequenced = self.sequencer.join();
        let dead_workers = self
            .workers
            .into_iter()
            .filter_map(|worker| worker.join().err())
            .count();
        let is_whole = sequenced.is_ok() && dead_workers == 0;
        let (losses, own_notes, _open_modules) = sequenced.unwrap_or_default();
        self.to_writer.send(Message::AllUnwound).ok()?;
        drop(self.to_writer);
        let Written {
            log,
            samples,
            mut notes,
        } = self.writer.join().ok()?;
        notes.extend(own_notes);
        notes.extend(pitot_runtimes::diagnostics(&self.runtimes));
        Some(Ingested {
            log,
            samples,
            losses,
            notes,
            is_whole,
        })
    }
}

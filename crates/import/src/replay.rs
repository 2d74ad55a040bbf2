//! The second reading: feeds the ingest, as fast as that can take it.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use pitot_ingest::record::{Record, Task};
use pitot_ingest::{
    Arch, BranchEvents, Concurrency, Config, FileFeed, Imported, Ingest, Ingested, Quirks,
    Scheduling, WaitEvents,
};
use pitot_result::{HEARTBEAT_INTERVAL, LogWriter, Measure, PartWriter, Run};

use crate::scan::{Block, Scan};
use crate::stream::Stream;
use crate::translate::{Item, Translator};
use crate::{Error, Fault, Input};

const MAX_WORKERS: usize = 8;
/// Real files are out of order by at most two turns of all their rings.
const MAX_WAITING_BYTES: u64 = 4 << 30;

struct Cursor<'a> {
    stream: Stream<'a>,
    translator: Translator,
    blocks: &'a [Block],
}

impl Cursor<'_> {
    fn earliest(&self) -> Option<u64> {
        Some(self.blocks.first()?.earliest)
    }
}

pub(crate) fn replay(
    input: &Input,
    scan: &mut Scan,
    imported: Imported,
    run: &Run,
    log: LogWriter,
    part: &mut PartWriter,
) -> Result<Ingested, Error> {
    let attrs = || {
        scan.tally
            .sampled_events()
            .map(|event| &scan.header.attrs[event])
    };
    let mut positions = vec![None; scan.header.attrs.len()];
    for (position, event) in (0..).zip(scan.tally.sampled_events()) {
        positions[event] = Some(position);
    }
    let (mut quirks, nodes) = (scan.quirks(), scan.header.memory_nodes.clone());
    let waits = scan.waits.map(|_| {
        let is_clock = |event: &pitot_result::Event| event.measures == Measure::CpuTime;
        let first = quirks.len() as u32;
        WaitEvents {
            clock: (run.events.iter().position(is_clock)).map_or(u32::MAX, |at| at as u32),
            elapsed: first,
            blocked: first + 1,
            queued: first + 2,
        }
    });
    quirks.resize(run.events.len(), Quirks::default());
    for (own, attr) in quirks.iter_mut().zip(attrs()) {
        own.branches = BranchEvents::among(&run.events, attr.dialect().has_every_branch());
    }
    let arch = scan.header.arch().unwrap_or(Arch::X86_64);
    let decoder = scan.header.decoder.clone().renumbered(&positions);
    let concurrency = Concurrency {
        feed_count: 1,
        worker_count: std::thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(MAX_WORKERS),
        backlog_limit: usize::MAX,
    };
    let config = Config {
        stacks: run.stacks,
        max_chain_entries: attrs()
            .map(|attr| attr.max_chain_entries())
            .max()
            .unwrap_or_default(),
        start_ns: scan.tally.times.unwrap_or_default().0,
        waits,
        find_node: Some(Arc::new(move |_, _, physical| nodes.node_of(physical))),
        ..Config::for_replay(arch, decoder, quirks, concurrency)
    };
    let (ingest, mut feeds) =
        Ingest::start_from(Some(imported), config, log).map_err(Error::Thread)?;
    let fed = feed_all(scan, &positions, FileFeed::new(feeds.remove(0)), part);
    let ingested = ingest.finish();
    fed.map_err(|fault| Error::Input {
        name: input.name.clone(),
        fault,
    })?;
    ingested
        .filter(|ingested| ingested.is_whole)
        .ok_or(Error::Bug)
}

/// `positions` has each attribute's place among the result's events.
fn feed_all(
    scan: &mut Scan,
    positions: &[Option<u32>],
    mut feed: FileFeed,
    part: &mut PartWriter,
) -> Result<(), Fault> {
    // No record names the idle task.
    feed.push(
        0,
        Record::Name {
            task: Task { pid: 0, tid: 0 },
            name: "swapper".into(),
            is_exec: false,
        },
    );
    for record in scan.tally.retained.drain(..) {
        feed.push(0, record);
    }
    let switches = scan.waits.map(|span| {
        scan.tally.switches.push_edges(&mut feed, span);
        &scan.tally.switches
    });
    let mut cursors: Vec<Cursor> = (scan.sources.iter())
        .map(|source| Cursor {
            stream: Stream::new(source.records.clone()),
            translator: Translator::default(),
            blocks: &source.blocks,
        })
        .collect();
    let mut last_heartbeat = Instant::now();
    // The file that is furthest behind goes next, so that little has to wait for its turn.
    while let Some(cursor) = (cursors
        .iter_mut()
        .filter(|cursor| !cursor.blocks.is_empty()))
    .min_by_key(|cursor| cursor.earliest())
    {
        for _ in 0..cursor
            .blocks
            .split_off_first()
            .map_or(0, |block| block.records)
        {
            let Some(record) = cursor.stream.next()? else {
                return Err(Fault::Read(std::io::Error::other(
                    "it changed while pitot was reading it",
                )));
            };
            cursor
                .translator
                .translate(&scan.header, record, |item| match item {
                    Item::Timed(time, Record::Sample(mut sample)) => {
                        if let Some(position) = positions[sample.event as usize] {
                            sample.event = position;
                            feed.push(time, Record::Sample(sample));
                        }
                    }
                    Item::Traced(time, mut sample, traced) => {
                        if let Some((switches, position)) =
                            switches.zip(positions[sample.event as usize])
                        {
                            sample.event = position;
                            switches.push_traced(&mut feed, time, sample, traced);
                        }
                    }
                    Item::Timed(time, Record::Scheduling(Scheduling::Switch { task, cpu, to })) => {
                        if let Some(switches) = switches {
                            switches.push_switch(&mut feed, time, task, cpu, to);
                        }
                    }
                    Item::Timed(time, record) => feed.push(time, record),
                    _ => {}
                });
        }
        let horizon = cursors.iter().filter_map(Cursor::earliest).min();
        if feed.send(horizon.unwrap_or(u64::MAX)) > MAX_WAITING_BYTES {
            return Err(Fault::OverLimit(
                "more than 4 GiB of its records are out of order",
            ));
        }
        if last_heartbeat.elapsed() > HEARTBEAT_INTERVAL {
            // A missed one harms no sample, and the log's own writes report a full disk.
            let _ = part.heartbeat();
            last_heartbeat = Instant::now();
        }
    }
    Ok(())
}

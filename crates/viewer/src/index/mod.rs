//! Every sample in memory, by thread and event and in order of time, so that a selection is a few
//! slices.

mod entries;
mod extent;
mod selection;

use std::ops::Range;

use indexmap::IndexSet;
use pitot_analysis::{Origin, Samples, Task, Weight};
use pitot_result::{Caller, StackEnd};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use self::entries::Entries;
use self::extent::Extent;
pub(crate) use self::selection::Selection;
use crate::numbers::Writer;

pub(crate) struct Index {
    threads: IndexSet<Thread>,
    tracks: Vec<Track>,
    cell_count: usize,
}

/// The same in each launch that has its like.
#[derive(PartialEq, Eq, Hash)]
struct Thread {
    rank: Option<u32>,
    process: Task,
    command: Option<std::sync::Arc<str>>,
    own: Task,
}

/// The samples of one event in one thread of one run, on one CPU, with equal further columns
/// and one extent. Never empty.
struct Track {
    /// A position in the index's threads, and one in those of the samples.
    thread: u32,
    run_thread: u32,
    /// A position in the overview's runs.
    run: u32,
    cpu: u32,
    details: u32,
    event: u32,
    /// The node of all its samples, if they stand for time whose stacks were not seen.
    placeholder: Option<u32>,
    extent: Extent,
    /// The longest of the entries' periods.
    max_period: u64,
    entries: Entries,
}

impl Index {
    pub fn new(samples: &Samples) -> Self {
        let (mut tracks, mut positions) = (Vec::<Track>::new(), FxHashMap::default());
        let mut latest = (None, 0);
        let (overview, tree) = (&samples.profile.overview, &samples.profile.tree);
        samples.for_each(|sample| {
            // Only samples with further columns can be pieces.
            let is_unseen = sample.details != 0
                && tree.node(sample.node).caller == Caller::End(StackEnd::Unseen);
            let (thread, event, cpu) = (sample.thread, sample.event, sample.cpu);
            let details = sample.details;
            let placeholder = is_unseen.then_some(sample.node);
            let case = (thread, event, cpu, details, placeholder);
            if latest.0 != Some(case) {
                let position = positions.entry(case).or_insert_with(|| {
                    let kind = samples.origin(thread, cpu, details).detail("wait");
                    let is_piece = is_unseen || kind != pitot_analysis::Value::Null;
                    tracks.push(Track {
                        thread,
                        run_thread: thread,
                        run: sample.run,
                        cpu,
                        details,
                        event,
                        placeholder,
                        extent: Extent::new(overview, event, is_piece),
                        max_period: 0,
                        entries: Entries::default(),
                    });
                    tracks.len() - 1
                });
                latest = (Some(case), *position);
            }
            tracks[latest.1]
                .entries
                .push(sample.time_us, sample.node, sample.period);
        });
        tracks.sort_by_key(|track| (track.event, track.thread));
        turn_nodes_into_cells(&mut tracks, samples);
        tracks.retain(|track| track.entries.len() > 0);
        let mut threads = IndexSet::new();
        for track in &mut tracks {
            let in_run = &samples.threads[track.thread as usize];
            let thread = Thread {
                rank: samples.profile.overview.runs[in_run.run as usize].rank,
                process: in_run.process.clone(),
                command: in_run.command.clone(),
                own: in_run.thread.clone(),
            };
            track.thread = threads.insert_full(thread).0 as u32;
            track.max_period = track.entries.max_period();
        }
        tracks.sort_by_key(|track| (track.event, track.thread));
        Self {
            threads,
            tracks,
            cell_count: samples.profile.cells.len(),
        }
    }

    /// Of each track.
    pub fn origins<'a>(&self, samples: &'a Samples) -> impl Iterator<Item = Origin<'a>> {
        (self.tracks.iter()).map(|track| samples.origin(track.run_thread, track.cpu, track.details))
    }

    /// Of each track.
    pub fn events(&self) -> impl ExactSizeIterator<Item = usize> {
        self.tracks.iter().map(|track| track.event as usize)
    }

    /// Of each track.
    pub fn placeholders(&self) -> impl Iterator<Item = Option<u32>> {
        self.tracks.iter().map(|track| track.placeholder)
    }

    /// Its rank and its id.
    pub fn thread_id(&self, thread: usize) -> Option<(Option<u32>, u32)> {
        let thread = self.threads.get_index(thread)?;
        Some((thread.rank, thread.own.id))
    }

    /// The time that the samples stand for.
    pub fn span_us(&self) -> Option<Range<u64>> {
        let start = |Track {
                         entries, extent, ..
                     }: &Track| {
            let (before, _) = extent.reach_us(entries.period(0));
            entries.times_us[0].saturating_sub(before as u64)
        };
        let end = |Track {
                       entries, extent, ..
                   }: &Track| {
            let last = entries.len() - 1;
            let (_, after) = extent.reach_us(entries.period(last));
            entries.times_us[last].saturating_add((after as u64).max(1))
        };
        Some(self.tracks.iter().map(start).min()?..self.tracks.iter().map(end).max()?)
    }

    pub fn describe(&self, groupings: Value, waits: Value) -> Value {
        let track = |track: &Track| {
            let (entries, mut weight) = (&track.entries, Weight::default());
            entries.for_each(0..entries.len(), |_, count| {
                weight += Weight { count, samples: 1 }
            });
            json!({"thread": track.thread, "run": track.run, "event": track.event, "extent": track.extent, "samples": weight.samples, "count": weight.count})
        };
        let thread = |Thread {
                          rank,
                          process,
                          command,
                          own,
                      }: &Thread| json!({"name": *own.name, "tid": own.id, "process": *process.name, "command": command.as_deref(), "pid": process.id, "rank": rank});
        let mut all = json!({"threads": Vec::from_iter(self.threads.iter().map(thread))});
        // The macro would copy these.
        all["tracks"] = self.tracks.iter().map(track).collect();
        (all["groupings"], all["waits"]) = (groupings, waits);
        all
    }

    /// For the single file, which weighs them itself in `page/source/embedded.js`.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        for Track { entries, .. } in &self.tracks {
            let mut previous = 0;
            for &time_us in &entries.times_us {
                out.put(time_us - std::mem::replace(&mut previous, time_us));
            }
            entries.for_each(0..entries.len(), |_, period| out.put(period));
            entries.cells.iter().for_each(|&cell| out.put(cell));
        }
        out.0
    }
}

/// `tracks` are in order of event, as the cells are.
fn turn_nodes_into_cells(tracks: &mut [Track], samples: &Samples) {
    const NONE: u32 = u32::MAX;
    let cells = &samples.profile.cells;
    let mut cell_of_node = vec![NONE; samples.profile.tree.node_count()];
    for tracks in tracks.chunk_by_mut(|a, b| a.event == b.event) {
        let before = |event| cells.partition_point(|cell| cell.event < event);
        let of_event = before(tracks[0].event)..before(tracks[0].event + 1);
        for cell in of_event.clone() {
            cell_of_node[cells[cell].node as usize] = cell as u32;
        }
        for Track { entries, .. } in tracks {
            (entries.cells.iter_mut()).for_each(|cell| *cell = cell_of_node[*cell as usize]);
            // Waits are written late, and a log that was replaced since the first pass may have
            // other stacks.
            entries.tidy(NONE);
        }
        of_event.for_each(|cell| cell_of_node[cells[cell].node as usize] = NONE);
    }
}

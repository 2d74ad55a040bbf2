//! Every sample in memory, by thread and event and in order of time, so that a selection is a few
//! slices.

mod extent;
mod selection;

use indexmap::IndexSet;
use pitot_analysis::{Origin, Samples, Task, Weight};
use pitot_result::{Caller, StackEnd};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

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
    cpu: u32,
    details: u32,
    event: u32,
    /// The node of all its samples, if they stand for time whose stacks were not seen.
    placeholder: Option<u32>,
    extent: Extent,
    /// The longest of the entries' periods.
    max_period: u64,
    entries: Vec<Entry>,
}

/// Packed, as there are millions.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Entry {
    time_us: u64,
    period: u64,
    /// A position in the profile's cells.
    cell: u32,
}

impl Entry {
    fn weight(&self) -> Weight {
        Weight {
            count: self.period,
            samples: 1,
        }
    }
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
                        cpu,
                        details,
                        event,
                        placeholder,
                        extent: Extent::new(overview, event, is_piece),
                        max_period: 0,
                        entries: Vec::new(),
                    });
                    tracks.len() - 1
                });
                latest = (Some(case), *position);
            }
            tracks[latest.1].entries.push(Entry {
                time_us: sample.time_us,
                period: sample.period,
                cell: sample.node,
            });
        });
        tracks.sort_by_key(|track| (track.event, track.thread));
        turn_nodes_into_cells(&mut tracks, samples);
        tracks.retain(|track| !track.entries.is_empty());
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
            let periods = track.entries.iter().map(|entry| entry.period);
            track.max_period = periods.max().unwrap_or(0);
            // Waits are written late.
            if !track.entries.is_sorted_by_key(|entry| entry.time_us) {
                track.entries.sort_by_key(|entry| entry.time_us);
            }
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

    pub fn describe(&self, groupings: Value, waits: Value) -> Value {
        let track = |track: &Track| {
            let mut weight = Weight::default();
            (track.entries.iter()).for_each(|entry| weight += entry.weight());
            json!({"thread": track.thread, "event": track.event, "extent": track.extent, "samples": weight.samples, "count": weight.count})
        };
        let thread = |Thread {
                          rank,
                          process,
                          command,
                          own,
                      }: &Thread| json!({"name": *own.name, "tid": own.id, "process": *process.name, "command": command.as_deref(), "pid": process.id, "rank": rank});
        let start = |track: &Track| {
            let first = track.entries.first()?;
            let (before, _) = track.extent.reach_us(first.period);
            Some(first.time_us.saturating_sub(before as u64))
        };
        let end = |track: &Track| {
            let last = track.entries.last()?;
            let (_, after) = track.extent.reach_us(last.period);
            Some(last.time_us.saturating_add((after as u64).max(1)))
        };
        let mut all = json!({
            "threads": Vec::from_iter(self.threads.iter().map(thread)),
            "startUs": self.tracks.iter().filter_map(start).min().unwrap_or(0),
            "endUs": self.tracks.iter().filter_map(end).max().unwrap_or(1),
        });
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
            for entry in entries {
                out.put(entry.time_us - previous);
                previous = entry.time_us;
            }
            entries.iter().for_each(|entry| out.put(entry.period));
            entries.iter().for_each(|entry| out.put(entry.cell));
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
        for track in tracks {
            // A log that was replaced since the first pass may have other stacks.
            track.entries.retain_mut(|entry| {
                entry.cell = cell_of_node[entry.cell as usize];
                entry.cell != NONE
            });
        }
        of_event.for_each(|cell| cell_of_node[cells[cell].node as usize] = NONE);
    }
}

//! Pairs the starts and ends of ITT's tasks and frames, in step with the samples.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use pitot_result::{Diagnostic, diagnostic};
use rustc_hash::FxHashMap;

use crate::decode::record::Task;
use crate::read::itt_ring::{IttEvent, IttRing};

/// A program may have a million tasks a second. Only so many are stored of those that are short
/// and have no sample, and so are in no figure.
const MAX_SHORT_SPANS: u64 = 100_000;
const SHORT_NS: u64 = 1_000_000;
/// Of a thread's tasks or a process's frames. Beyond it, the oldest is taken to have ended.
const MAX_OPEN: usize = 256;
/// Events wait only for the samples of their time, unless that time is wrong.
const MAX_WAITING: usize = 1 << 21;

pub(crate) struct IttSpan {
    pub is_frame: bool,
    /// The log's id of the thread that began it.
    pub thread: u32,
    pub time: Range<u64>,
    pub name: Arc<str>,
}

/// Whether it has frames, and then its process's id, or else its thread's.
type Owner = (bool, u32);

#[derive(Default)]
struct Open {
    /// Each with its thread's id in the log.
    starts: Vec<(IttEvent, u32)>,
    last_sample: u64,
}

pub(crate) struct IttSpans {
    ring: IttRing,
    /// In order of time.
    waiting: VecDeque<IttEvent>,
    open: FxHashMap<Owner, Open>,
    short_spans: u64,
    lost_events: u64,
    /// The time up to which events have been taken.
    time: u64,
    pub ended: Vec<IttSpan>,
}

fn owners(task: Task) -> [Owner; 2] {
    [(false, task.tid), (true, task.pid)]
}

impl IttSpans {
    pub fn new(ring: IttRing) -> Self {
        Self {
            ring,
            waiting: VecDeque::new(),
            open: FxHashMap::default(),
            short_spans: 0,
            lost_events: 0,
            time: 0,
            ended: Vec::new(),
        }
    }

    pub fn read(&mut self) {
        let earlier = self.waiting.len();
        let lost = self.ring.read(&mut self.waiting);
        if lost > 0 || self.waiting.len() > MAX_WAITING {
            self.waiting.drain(..earlier);
            self.lost_events =
                (self.lost_events.saturating_add(lost)).saturating_add(earlier as u64);
            // Their ends may be gone, and they would then take all later samples.
            self.end_all();
        }
        (self.waiting.make_contiguous()).sort_by_key(|event| event.time);
    }

    /// Takes the events up to `time`. `thread_id` gives a thread its id in the log.
    pub fn advance(&mut self, time: u64, mut thread_id: impl FnMut(Task) -> u32) {
        while let Some(event) = self.waiting.pop_front_if(|event| event.time <= time) {
            let owner = owners(event.task)[usize::from(event.is_frame)];
            let starts = &mut self.open.entry(owner).or_default().starts;
            let known = starts.iter().rposition(|(own, _)| own.key == event.key);
            let ending = match known {
                _ if event.is_end => known,
                // ITT has a frame go on if it is begun again.
                Some(_) if event.is_frame => None,
                _ => {
                    starts.push((event, thread_id(event.task)));
                    (starts.len() > MAX_OPEN).then_some(0)
                }
            };
            if let Some(start) = ending.map(|position| starts.remove(position)) {
                self.end(start, event.time, self.open[&owner].last_sample);
            }
            self.time = self.time.max(event.time);
        }
        if time != u64::MAX {
            self.time = self.time.max(time);
        }
    }

    pub fn sample(&mut self, task: Task, time: u64) {
        for owner in owners(task) {
            if let Some(open) = self.open.get_mut(&owner) {
                open.last_sample = time;
            }
        }
    }

    /// For an exit or an `exec`.
    pub fn end_thread(&mut self, task: Task) {
        let is_main = task.pid == task.tid;
        for owner in owners(task).into_iter().take(1 + usize::from(is_main)) {
            let open = self.open.remove(&owner).unwrap_or_default();
            self.end_now(open);
        }
    }

    pub fn end_all(&mut self) {
        for open in mem::take(&mut self.open).into_values() {
            self.end_now(open);
        }
    }

    fn end_now(&mut self, open: Open) {
        for start in open.starts.into_iter().rev() {
            self.end(start, self.time, open.last_sample);
        }
    }

    fn end(&mut self, (start, thread): (IttEvent, u32), time: u64, last_sample: u64) {
        let is_short = time.saturating_sub(start.time) < SHORT_NS && last_sample < start.time;
        self.short_spans += u64::from(is_short);
        if !is_short || self.short_spans <= MAX_SHORT_SPANS {
            self.ended.push(IttSpan {
                is_frame: start.is_frame,
                thread,
                time: start.time..time.max(start.time),
                name: self.ring.name(start.name),
            });
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let lost = (self.lost_events > 0).then(|| {
            diagnostic!(
                IttEventsLost,
                "{count} starts and ends of ITT tasks and frames came too fast to be read, so some samples lack their task or frame",
                count = self.lost_events
            )
            .with_help("make the tasks coarser, or leave pitot a free CPU")
        });
        let left_out = (self.short_spans > MAX_SHORT_SPANS).then(|| {
            diagnostic!(
                IttSpansLeftOut,
                "{count} short ITT tasks and frames without a sample are not stored, which changes no figure but leaves gaps on the timeline",
                count = self.short_spans - MAX_SHORT_SPANS
            )
        });
        lost.into_iter().chain(left_out)
    }
}

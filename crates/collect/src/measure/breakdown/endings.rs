//! What the kernel tells of a launched program's threads: their births, their names, and each
//! one's own counts as it ends.

use nix::errno::Errno;
use perf_event_open_sys::bindings::{PERF_RECORD_COMM, PERF_RECORD_FORK, PERF_RECORD_READ};

use crate::measure::counter_set::CounterSet;
use crate::sys::perf::{PerfEvent, Reading};
use crate::sys::ring::Ring;
use crate::{Failure, attr, host};

/// It holds the ends of 900 threads.
const MAX_RING_BYTES: usize = 64 << 10;
/// Half of what any user may lock for each CPU.
const BYTES_FOR_EACH_CPU: usize = 256 << 10;
/// A record ends with its time, its CPU and its event's id.
const TIME_FROM_END: usize = 24;

pub(super) enum News {
    Born {
        parent: u32,
    },
    Named(String),
    /// By the position of its ring.
    Counted(usize, Reading),
}

pub(super) struct Endings {
    /// For each set, its clock's and then each counter's. A thread writes from whichever CPU it
    /// ends on, and only the writers of one event wait for each other.
    counts: Vec<Ring>,
    /// One for each CPU.
    births: Vec<Ring>,
}

impl Endings {
    pub fn open(pid: u32, sets: &[CounterSet]) -> Result<Self, Failure> {
        let (cpus, page_size) = (host::online_cpus(), host::page_size());
        let mut sources = Vec::new();
        for set in sets.iter().filter(|set| set.tid.is_some()) {
            let counters = set.counters.iter().map(|counter| &counter.open);
            sources.extend((set.task_clock.iter().chain(counters)).map(|own| (own, set.cpu)));
        }
        let room = BYTES_FOR_EACH_CPU * cpus.len() / sources.len().max(1);
        let size = (1usize << room.clamp(1, MAX_RING_BYTES).ilog2()).max(page_size);
        let of_counts = |(source, cpu): (&PerfEvent, Option<u32>)| {
            let owner = PerfEvent::open(&attr::dummy(), pid as i32, cpu, None)?;
            let ring = Ring::map(owner, page_size, size)?;
            source.write_to(&ring.owner).map(|()| ring)
        };
        let mut tracker = attr::dummy();
        tracker.set_task(1);
        tracker.set_comm(1);
        tracker.set_inherit(1);
        tracker.set_disabled(0);
        let of_births = |&cpu: &u32| {
            let owner = PerfEvent::open(&tracker, pid as i32, Some(cpu), None)?;
            Ring::map(owner, page_size, MAX_RING_BYTES.max(page_size))
        };
        let open = || {
            Ok(Self {
                counts: sources
                    .into_iter()
                    .map(of_counts)
                    .collect::<Result<_, _>>()?,
                births: cpus.iter().map(of_births).collect::<Result<_, _>>()?,
            })
        };
        open().map_err(|errno: Errno| {
            Failure::new(format!("cannot follow the program's threads: {}", errno.desc()))
                .help("count fewer events, allow more locked memory and open files (`ulimit -l`, `ulimit -n`), or attach with -p")
        })
    }

    pub fn ring_count(&self) -> usize {
        self.counts.len()
    }

    /// Gives a process's and a thread's id with each, and says whether a ring may have overflowed.
    pub fn drain(&mut self, mut on_news: impl FnMut(u32, u32, News)) -> bool {
        let (mut all, mut room) = (Vec::new(), usize::MAX);
        let counts = self.counts.iter_mut().enumerate();
        for (position, ring) in counts.chain(self.births.iter_mut().enumerate()) {
            room = room.min(ring.drain(|record| all.extend(parse(record, position))));
        }
        all.sort_by_key(|(time, ..)| *time);
        for (_, pid, tid, news) in all {
            on_news(pid, tid, news);
        }
        room < 128
    }
}

/// With its time, and its process's and thread's ids.
fn parse(record: &[u8], ring: usize) -> Option<(u64, u32, u32, News)> {
    let word = |at: usize| Some(u32::from_ne_bytes(*record.get(at..)?.first_chunk()?));
    let long = |at: usize| Some(u64::from_ne_bytes(*record.get(at..)?.first_chunk()?));
    let (tid, news) = match word(0)? {
        PERF_RECORD_FORK => (word(16)?, News::Born { parent: word(20)? }),
        PERF_RECORD_COMM => {
            let name = record.get(16..)?.split(|&byte| byte == 0).next()?;
            (word(12)?, News::Named(String::from_utf8_lossy(name).into()))
        }
        PERF_RECORD_READ => {
            let reading = Reading {
                count: long(16)?,
                enabled_ns: long(24)?,
                running_ns: long(32)?,
                lost: 0,
            };
            (word(12)?, News::Counted(ring, reading))
        }
        _ => return None,
    };
    Some((
        long(record.len().checked_sub(TIME_FROM_END)?)?,
        word(8)?,
        tid,
        news,
    ))
}

//! What the records add up to.

use std::collections::BTreeMap;

use pitot_ingest::record::{Identity, RawRecord, Record};
use pitot_ingest::record_kind::{SAMPLE, SWITCH_CPU_WIDE};

use crate::switches::Switches;
use crate::translate::{self, Item, LossReport};

/// What a record takes in memory beside its own bytes.
pub(crate) const RECORD_OVERHEAD: usize = 256;

#[derive(Default)]
pub(crate) struct Tally {
    pub retained: Vec<RawRecord<'static>>,
    pub retained_bytes: usize,
    /// One for each of the header's attributes.
    pub events: Vec<EventTally>,
    /// The first and the last sample's.
    pub times: Option<(u64, u64)>,
    pub switches: Switches,
    pub kernel_anchor: Option<Anchor>,
    /// If its mapping has one.
    pub kernel_build_id: Option<Vec<u8>>,
    /// The records of each kind that were of no use.
    pub unused: BTreeMap<u32, u64>,
    pub malformed: u64,
    pub malformed_samples: u64,
    pub foreign_samples: u64,
}

#[derive(Default, Clone, Copy)]
pub(crate) struct EventTally {
    pub has_samples: bool,
    pub has_addresses: bool,
    pub has_latencies: bool,
    pub has_branches: bool,
    pub has_predictions: bool,
    /// By [`LossReport`].
    lost: [u64; 3],
    pub throttled: u64,
}

impl Tally {
    /// The attributes that become the result's events, in order.
    pub fn sampled_events(&self) -> impl Iterator<Item = usize> {
        (0..self.events.len()).filter(|&event| self.events[event].has_samples)
    }

    pub fn lost(&self, event: usize) -> u64 {
        let has_tally = self
            .events
            .iter()
            .any(|event| event.lost[LossReport::Tally as usize] > 0);
        let of = |tally: &EventTally| {
            let by_rings = if has_tally {
                LossReport::Tally
            } else {
                LossReport::Ring
            };
            tally.lost[by_rings as usize].saturating_add(tally.lost[LossReport::Hardware as usize])
        };
        // A ring's loss may be reported under an event that takes no samples.
        let is_first = self.sampled_events().next() == Some(event);
        let others = self
            .events
            .iter()
            .filter(|other| is_first && !has_tally && !other.has_samples);
        others
            .map(of)
            .fold(of(&self.events[event]), u64::saturating_add)
    }

    pub fn add(&mut self, item: Item, record: &[u8]) {
        self.switches.is_cpu_wide |= is_of_whole_cpus(record);
        match &item {
            Item::Timed(time, timed) => self.switches.add(*time, timed),
            Item::Retained(retained) => self.switches.add(0, retained),
            _ => {}
        }
        match item {
            Item::Traced(time, sample, traced) => self.switches.add_traced(time, &sample, traced),
            Item::Timed(time, Record::Sample(sample)) => {
                let event = self.event(sample.event);
                event.has_samples = true;
                event.has_addresses |= sample.memory.address != 0;
                event.has_latencies |= sample.memory.latency().is_some();
                let mut branches = pitot_ingest::branches(sample.branches).peekable();
                event.has_branches |= branches.peek().is_some();
                event.has_predictions |= branches.any(|it| it.is_mispredicted.is_some());
                let (first, last) = self.times.unwrap_or((time, time));
                self.times = Some((first.min(time), last.max(time)));
            }
            Item::Retained(retained) => {
                self.retained_bytes += record.len() + RECORD_OVERHEAD;
                (self.retained).push(retained.map_sample(|it| it.map_bytes(|_| &[][..])));
            }
            // Its offset is the address of the symbol that its name ends with.
            Item::KernelMap(map) if map.path.starts_with(KERNEL_PATH) => {
                self.kernel_anchor = (map.file_offset != 0).then(|| Anchor {
                    symbol: map.path[KERNEL_PATH.len()..].into(),
                    address: map.file_offset,
                });
                if let Identity::BuildId(id) = map.identity {
                    self.kernel_build_id = Some(id);
                }
            }
            Item::KernelMap(_) | Item::Timed(..) => {}
            Item::Lost {
                event,
                samples,
                how,
            } => {
                let lost = &mut self.event(event).lost[how as usize];
                *lost = lost.saturating_add(samples);
            }
            Item::Counted { event } => self.event(event).has_samples = true,
            Item::Throttled { event } => self.event(event).throttled += 1,
            Item::Foreign => self.foreign_samples += 1,
            Item::Unused => *self.unused.entry(translate::kind(record)).or_default() += 1,
            Item::Malformed if translate::kind(record) == SAMPLE => self.malformed_samples += 1,
            Item::Malformed => self.malformed += 1,
        }
    }

    fn event(&mut self, event: u32) -> &mut EventTally {
        let event = event as usize;
        self.events
            .resize(self.events.len().max(event + 1), EventTally::default());
        &mut self.events[event]
    }
}

/// A list of the recorded threads has its length, and then -1 for all of them.
fn is_of_whole_cpus(record: &[u8]) -> bool {
    const THREAD_MAP: u32 = 73;
    match translate::kind(record) {
        THREAD_MAP => record.get(16..20) == Some(&[0xff; 4]),
        kind => kind == SWITCH_CPU_WIDE,
    }
}

pub(crate) const KERNEL_PATH: &[u8] = b"[kernel.kallsyms]";

/// Where one of the recorded kernel's symbols lay: `_text`, or for an old perf `_stext`.
pub(crate) struct Anchor {
    pub symbol: Vec<u8>,
    pub address: u64,
}

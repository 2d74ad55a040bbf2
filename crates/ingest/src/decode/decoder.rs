//! Decodes the kernel's perf records, as `linux/perf_event.h` lays them out.

use std::sync::{Arc, PoisonError, RwLock};

use record_kind::*;
use rustc_hash::FxHashMap;

use super::fields::Fields;
use super::layout::sample_field::*;
use super::layout::{Dialect, Layout};
use super::memory::MemoryFields;
use super::record::{Identity, Map, RawRecord, Record, Sample, StackCopy, Task};
use super::scheduling::{OfWait, Scheduling, ThreadState};

pub mod record_kind {
    pub const MMAP: u32 = 1;
    pub const LOST: u32 = 2;
    pub const COMM: u32 = 3;
    pub const EXIT: u32 = 4;
    pub const THROTTLE: u32 = 5;
    pub const FORK: u32 = 7;
    pub const SAMPLE: u32 = 9;
    pub const MMAP2: u32 = 10;
    pub const LOST_SAMPLES: u32 = 13;
    pub const SWITCH: u32 = 14;
    pub const SWITCH_CPU_WIDE: u32 = 15;
}

const MISC_MODE_MASK: u16 = 7;
const MISC_USER: u16 = 2;
const MISC_EXACT_IP: u16 = 1 << 14;
const MISC_COMM_EXEC: u16 = 1 << 13;
const MISC_MMAP_DATA: u16 = 1 << 13;
const MISC_MMAP_BUILD_ID: u16 = 1 << 14;
const MISC_SWITCH_OUT: u16 = 1 << 13;
const MISC_PREEMPTED: u16 = 1 << 14;
const REGS_ABI_32: u64 = 1;

/// The CPU of a sample that does not tell it.
pub const UNKNOWN_CPU: u32 = u32::MAX;

#[derive(Debug, Default, Clone)]
pub struct Decoder {
    layouts: Vec<(Layout, Dialect)>,
    positions: FxHashMap<u64, usize>,
    pub(crate) late: LateLayouts,
}

/// By id, those of the events that are opened while records are being decoded.
#[derive(Debug, Default, Clone)]
pub(crate) struct LateLayouts(Arc<RwLock<FxHashMap<u64, Layout>>>);

impl LateLayouts {
    pub fn add(&self, layouts: Vec<(u64, Layout)>) {
        (self.0.write().unwrap_or_else(PoisonError::into_inner)).extend(layouts);
    }

    pub fn remove(&self, ids: Vec<u64>) {
        for id in ids {
            (self.0.write().unwrap_or_else(PoisonError::into_inner)).remove(&id);
        }
    }

    fn get(&self, id: u64) -> Option<Layout> {
        let layouts = self.0.read().unwrap_or_else(PoisonError::into_inner);
        layouts.get(&id).copied()
    }
}

pub struct Decoded<'a> {
    pub time: Option<u64>,
    pub record: RawRecord<'a>,
    /// A tracepoint's fields.
    pub raw: &'a [u8],
}

impl Decoder {
    /// `id` is what `PERF_EVENT_IOC_ID` gave for one of the event's descriptors.
    pub fn add(&mut self, id: u64, layout: Layout) {
        self.add_in_dialect([id], layout, Dialect::default());
    }

    /// For an event that another tool opened.
    pub fn add_in_dialect(
        &mut self,
        ids: impl IntoIterator<Item = u64>,
        layout: Layout,
        dialect: Dialect,
    ) {
        let position = self.layouts.len();
        self.positions
            .extend(ids.into_iter().map(|id| (id, position)));
        self.layouts.push((layout, dialect));
    }

    pub fn event_of(&self, id: u64) -> Option<u32> {
        Some(self.layouts[*self.positions.get(&id)?].0.event)
    }

    /// Gives each event its new position, and forgets the ids of those that have none.
    pub fn renumbered(mut self, positions: &[Option<u32>]) -> Self {
        let new = |layout: &Layout| positions.get(layout.event as usize).copied().flatten();
        self.positions
            .retain(|_, position| new(&self.layouts[*position].0).is_some());
        for (layout, _) in &mut self.layouts {
            layout.event = new(layout).unwrap_or_default();
        }
        self
    }

    /// `None` if the record is malformed or of no use.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Option<Decoded<'a>> {
        let mut fields = Fields(bytes);
        let kind = fields.u32()?;
        let misc = fields.u32()? as u16;
        // All events keep their id in one place, so the first tells where it is.
        let first = self.layouts.first().copied().unwrap_or_default();
        if kind == SAMPLE {
            let id = first.0.sample_id(fields.0);
            let (layout, dialect) = self.layout(id)?;
            return sample(fields, misc, id, &layout, &dialect);
        }
        let id = first.0.trailer_id(fields.0).filter(|_| first.1.has_trailer);
        let own = self.layout(id);
        let (layout, dialect) = own.unwrap_or(first);
        let body = fields.0;
        let (mut fields, time) = match dialect.has_trailer {
            true => layout.split_trailer(fields.0)?,
            false => (fields, None),
        };
        let event = own.map(|(layout, _)| layout.event);
        let record = match kind {
            MMAP | MMAP2 if misc & MISC_MMAP_DATA != 0 => {
                Record::DataMap(Box::new(map(fields, kind, misc)?))
            }
            MMAP | MMAP2 => Record::Map(Box::new(map(fields, kind, misc)?)),
            COMM => Record::Name {
                task: task(&mut fields)?,
                name: String::from_utf8_lossy(fields.text()).into_owned(),
                is_exec: misc & MISC_COMM_EXEC != 0,
            },
            FORK | EXIT => {
                let (pid, parent_pid, tid, parent_tid) =
                    (fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?);
                match kind {
                    FORK => Record::Fork {
                        child: Task { pid, tid },
                        parent: Task {
                            pid: parent_pid,
                            tid: parent_tid,
                        },
                    },
                    _ => Record::Exit(Task { pid, tid }),
                }
            }
            LOST => match (fields.u64()?, event) {
                (_, Some(event)) => Record::Lost {
                    event,
                    samples: fields.u64()?,
                },
                (_, None) => Record::TrackingLost,
            },
            LOST_SAMPLES => Record::Lost {
                event: event?,
                samples: fields.u64()?,
            },
            THROTTLE => Record::Throttle { event: event? },
            SWITCH | SWITCH_CPU_WIDE => {
                let (task, cpu) = layout.trailer_origin(&body[fields.0.len()..])?;
                let to = match (misc & MISC_SWITCH_OUT, misc & MISC_PREEMPTED) {
                    (0, _) => ThreadState::Running,
                    (_, 0) => ThreadState::Blocked,
                    _ => ThreadState::Queued,
                };
                let cpu = cpu.unwrap_or(UNKNOWN_CPU);
                Record::Scheduling(Scheduling::Switch { task, cpu, to })
            }
            _ => return None,
        };
        Some(Decoded {
            time,
            record,
            raw: &[],
        })
    }

    /// The records that perf makes up itself have the id 0, and the first event's layout.
    fn layout(&self, id: Option<u64>) -> Option<(Layout, Dialect)> {
        match id {
            None | Some(0) => self.layouts.first().copied(),
            Some(id) => match self.positions.get(&id) {
                Some(&position) => self.layouts.get(position).copied(),
                None => Some((self.late.get(id)?, Dialect::default())),
            },
        }
    }
}

fn task(fields: &mut Fields) -> Option<Task> {
    Some(Task {
        pid: fields.u32()?,
        tid: fields.u32()?,
    })
}

fn sample<'a>(
    mut fields: Fields<'a>,
    misc: u16,
    id: Option<u64>,
    layout: &Layout,
    dialect: &Dialect,
) -> Option<Decoded<'a>> {
    let has = |field: u64| layout.sample_type & field != 0;
    let word_or = |fields: &mut Fields, field, absent| {
        if has(field) {
            fields.u64()
        } else {
            Some(absent)
        }
    };
    fields.words(layout.count(IDENTIFIER))?;
    let ip = word_or(&mut fields, IP, 0)?;
    let pid_and_tid = word_or(&mut fields, TID, u64::MAX)?;
    let time = word_or(&mut fields, TIME, 0)?;
    let address = word_or(&mut fields, ADDR, 0)?;
    fields.words(layout.count(ID | STREAM_ID))?;
    let cpu = word_or(&mut fields, CPU, UNKNOWN_CPU.into())? as u32;
    let period = word_or(&mut fields, PERIOD, layout.period)?;
    let readings = if has(READ) {
        layout.read_format.take_readings(&mut fields)?
    } else {
        &[]
    };
    let chain_length = word_or(&mut fields, CALLCHAIN, 0)?;
    let chain = fields.words(chain_length)?;
    let raw_size = if has(RAW) { fields.u32()? } else { 0 };
    let raw = fields.bytes(raw_size.into())?;
    let of_wait = match layout.wakee_offset {
        Some(offset) => Some(Box::new(OfWait::Wakes(wakee(raw, offset)?))),
        None => None,
    };
    let branches = match has(BRANCH_STACK) {
        true => dialect.take_branches(&mut fields)?,
        false => &[],
    };
    let abi = word_or(&mut fields, REGS_USER, 0)?;
    let register_count = if abi == 0 {
        0
    } else {
        layout.register_mask.count_ones()
    };
    let registers = fields.words(register_count.into())?;
    let stack_size = word_or(&mut fields, STACK_USER, 0)?;
    let stack = fields.bytes(stack_size)?;
    let valid_size = if stack_size > 0 { fields.u64()? } else { 0 };
    let mut memory = MemoryFields {
        address,
        weight: match word_or(&mut fields, WEIGHT | WEIGHT_STRUCT, 0)? {
            // The upper half has the whole instruction's latency.
            parts if has(WEIGHT_STRUCT) => parts & u64::from(u32::MAX),
            whole => whole,
        },
        source: word_or(&mut fields, DATA_SRC, 0)?,
        physical_address: 0,
    };
    if has(PHYS_ADDR) {
        fields.words(layout.count(TRANSACTION))?;
        if word_or(&mut fields, REGS_INTR, 0)? != 0 {
            fields.words(dialect.interrupt_register_mask.count_ones().into())?;
        }
        memory.physical_address = fields.u64()?;
    }
    let sample = Sample {
        allocation: None,
        thinned_weight: None,
        event: layout.event,
        task: Task {
            pid: pid_and_tid as u32,
            tid: (pid_and_tid >> 32) as u32,
        },
        cpu,
        counter: id.unwrap_or(cpu.into()),
        period,
        is_extra: layout.is_extra,
        of_wait,
        readings,
        read_format: layout.read_format,
        ip,
        is_exact: misc & MISC_EXACT_IP != 0,
        in_user_mode: misc & MISC_MODE_MASK == MISC_USER,
        memory,
        chain,
        branches,
        register_mask: layout.register_mask,
        registers,
        is_32_bit: abi == REGS_ABI_32,
        stack: Fields(stack).bytes(valid_size)?,
        stack_rest: [&[]; 2],
        copy: if valid_size == stack_size {
            StackCopy::Full
        } else {
            StackCopy::Short
        },
        wants_callers: has(CALLCHAIN | REGS_USER),
    };
    Some(Decoded {
        time: has(TIME).then_some(time),
        record: Record::Sample(sample),
        raw,
    })
}

/// `None` if an interrupt did the waking, whatever thread it came upon.
pub fn wakee(raw: &[u8], offset: u16) -> Option<u32> {
    const FLAGS_OFFSET: usize = 2;
    const IN_AN_INTERRUPT: u8 = 0x08 | 0x10 | 0x40;
    let tid = Fields(raw.get(offset.into()..)?).u32()?;
    (raw.get(FLAGS_OFFSET)? & IN_AN_INTERRUPT == 0).then_some(tid)
}

fn map(mut fields: Fields, kind: u32, misc: u16) -> Option<Map> {
    let (task, start, length, file_offset) = (
        task(&mut fields)?,
        fields.u64()?,
        fields.u64()?,
        fields.u64()?,
    );
    // The device and inode or a build id, then the protection and flags.
    let file: [u8; 32] = if kind == MMAP2 {
        fields.array()?
    } else {
        [0; 32]
    };
    // Another profiler's request for build ids can set the flag on a record that holds an inode.
    let identity = match file {
        [size @ 1..=20, 0, 0, 0, ..] if misc & MISC_MMAP_BUILD_ID != 0 => {
            Identity::BuildId(file[4..][..size.into()].to_vec())
        }
        _ => {
            let mut after_device = Fields(&file[8..]);
            Identity::Inode {
                number: after_device.u64()?,
                generation: after_device.u64()?,
            }
        }
    };
    Some(Map {
        pid: task.pid,
        start,
        length,
        file_offset,
        identity,
        path: fields.text().to_vec(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decoder() -> Decoder {
        let mut decoder = Decoder::default();
        let sample_type = REQUIRED | CALLCHAIN | REGS_USER | STACK_USER;
        decoder.add(
            1,
            Layout {
                event: 3,
                sample_type,
                register_mask: 0b11,
                period: 500,
                ..Layout::default()
            },
        );
        decoder
    }

    fn record(kind: u32, misc: u16, words: &[u64]) -> Vec<u8> {
        let header = u64::from(kind) | u64::from(misc) << 32;
        [header]
            .iter()
            .chain(words)
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    #[test]
    fn a_sample_keeps_only_the_valid_part_of_its_stack() {
        let bytes = record(
            SAMPLE,
            MISC_USER,
            &[
                1,
                0x400,
                8 << 32 | 7,
                99,
                5,
                1,
                0x400,
                2,
                10,
                11,
                16,
                0xaa,
                0xbb,
                8,
            ],
        );
        let Some(Decoded {
            time: Some(99),
            record: Record::Sample(sample),
            ..
        }) = decoder().decode(&bytes)
        else {
            panic!()
        };
        assert_eq!(
            (sample.event, sample.task, sample.cpu, sample.period),
            (3, Task { pid: 7, tid: 8 }, 5, 500)
        );
        assert_eq!(
            (sample.stack, sample.copy),
            (&0xaa_u64.to_le_bytes()[..], StackCopy::Short)
        );
    }

    #[test]
    fn a_loss_outside_the_sampled_events_is_one_of_tracking() {
        let lost = |id| {
            decoder()
                .decode(&record(LOST, 0, &[id, 40, 0, 99, 0, id]))
                .map(|lost| lost.record.map_sample(drop))
        };
        assert_eq!(
            lost(1),
            Some(Record::Lost {
                event: 3,
                samples: 40
            })
        );
        assert_eq!(lost(2), Some(Record::TrackingLost));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_record_decodes_within_its_own_bytes(
            kind in 0..16u32,
            misc in any::<u16>(),
            words in prop::collection::vec(prop_oneof![6 => 0..3u64, 1 => Just(8), 1 => any::<u64>()], 0..24),
        ) {
            let bytes = record(kind, misc, &words);
            let mut held = 0;
            if let Some(Decoded { record, .. }) = decoder().decode(&bytes) {
                record.map_sample(|sample| sample.map_bytes(|part| held += part.len()));
            }
            prop_assert!(held < bytes.len());
        }
    }
}

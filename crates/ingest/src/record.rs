//! Decodes the kernel's perf records, as `linux/perf_event.h` lays them out.

use pitot_symbols::FileStamp;
use rustc_hash::FxHashMap;

/// The bits of `sample_type` that the decoder understands.
pub mod sample_field {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const IDENTIFIER: u64 = 1 << 16;

    /// Every event has these, and `sample_id_all`.
    pub const REQUIRED: u64 = IP | TID | TIME | CPU | IDENTIFIER;
}

const LOST: u32 = 2;
const COMM: u32 = 3;
const EXIT: u32 = 4;
const THROTTLE: u32 = 5;
const FORK: u32 = 7;
const SAMPLE: u32 = 9;
const MMAP2: u32 = 10;
const LOST_SAMPLES: u32 = 13;

const MISC_MODE_MASK: u16 = 7;
const MISC_USER: u16 = 2;
const MISC_COMM_EXEC: u16 = 1 << 13;
const MISC_MMAP_BUILD_ID: u16 = 1 << 14;
const REGS_ABI_32: u64 = 1;

/// Thread, time, CPU and identifier, which end every record that is not a sample.
const TRAILER_SIZE: usize = 32;

/// What one event's samples hold.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// A position in the run's events.
    pub event: u32,
    pub sample_type: u64,
    pub register_mask: u64,
    /// The period of a sample that does not carry one.
    pub period: u64,
}

#[derive(Debug, Default)]
pub struct Decoder {
    layouts: FxHashMap<u64, Layout>,
}

/// `B` is how the variable-length parts are held: borrowed from a ring, or in a batch.
#[derive(Debug, PartialEq)]
pub(crate) enum Record<B> {
    Sample(Sample<B>),
    Map(Box<Map>),
    Name {
        task: Task,
        name: String,
        is_exec: bool,
    },
    Fork {
        child: Task,
        parent: Task,
    },
    Exit(Task),
    Lost {
        event: u32,
        samples: u64,
    },
    Throttle {
        event: u32,
    },
    /// Some of the records that tell of mappings and tasks were dropped.
    TrackingLost,
    /// Not from the kernel: the recorder has attached to this process.
    FoundRunning {
        pid: u32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Task {
    pub pid: u32,
    pub tid: u32,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Sample<B> {
    pub event: u32,
    pub task: Task,
    pub cpu: u32,
    pub period: u64,
    pub ip: u64,
    pub in_user_mode: bool,
    pub chain: B,
    pub register_mask: u64,
    pub registers: B,
    pub is_32_bit: bool,
    /// Only the valid part of the copy.
    pub stack: B,
    pub copy: StackCopy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum StackCopy {
    Full,
    Short,
    /// Thrown away because the workers were too far behind.
    Shed,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Map {
    pub pid: u32,
    pub start: u64,
    pub length: u64,
    pub file_offset: u64,
    pub identity: Identity,
    pub path: Vec<u8>,
}

/// How the kernel tells a mapped file from others that have had its path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    BuildId(Vec<u8>),
    /// The device is left out: overlay file systems and btrfs give `stat` another.
    Inode {
        number: u64,
        generation: u64,
    },
}

impl Identity {
    pub fn fits(&self, build_id: Option<&[u8]>, stamp: Option<FileStamp>) -> bool {
        match self {
            Self::BuildId(expected) => build_id == Some(expected),
            Self::Inode { number, .. } => stamp.is_some_and(|stamp| stamp.inode == *number),
        }
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N as u64)?.try_into().ok()
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn words(&mut self, count: u64) -> Option<&'a [u8]> {
        self.bytes(count.checked_mul(8)?)
    }

    fn task(&mut self) -> Option<Task> {
        Some(Task {
            pid: self.u32()?,
            tid: self.u32()?,
        })
    }

    fn text(self) -> &'a [u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

impl Decoder {
    /// `id` is what `PERF_EVENT_IOC_ID` gave for one of the event's descriptors.
    pub fn add(&mut self, id: u64, layout: Layout) {
        self.layouts.insert(id, layout);
    }

    /// A record with its time, or `None` if it is malformed or of no use.
    pub(crate) fn decode<'a>(&self, bytes: &'a [u8]) -> Option<(u64, Record<&'a [u8]>)> {
        let mut fields = Fields(bytes);
        let kind = fields.u32()?;
        let misc = fields.u32()? as u16;
        if kind == SAMPLE {
            return self.sample(fields, misc);
        }
        let (body, trailer) = fields
            .0
            .split_at_checked(fields.0.len().checked_sub(TRAILER_SIZE)?)?;
        let (mut fields, mut trailer) = (Fields(body), Fields(trailer));
        let (_task, time, _cpu, id) = (
            trailer.task()?,
            trailer.u64()?,
            trailer.u64()?,
            trailer.u64()?,
        );
        let event = self.layouts.get(&id).map(|layout| layout.event);
        let record = match kind {
            MMAP2 => Record::Map(Box::new(map(fields, misc)?)),
            COMM => Record::Name {
                task: fields.task()?,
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
            _ => return None,
        };
        Some((time, record))
    }

    fn sample<'a>(&self, mut fields: Fields<'a>, misc: u16) -> Option<(u64, Record<&'a [u8]>)> {
        let layout = self.layouts.get(&fields.u64()?)?;
        let has = |field: u64| layout.sample_type & field != 0;
        let (ip, task, time, cpu) = (
            fields.u64()?,
            fields.task()?,
            fields.u64()?,
            fields.u64()? as u32,
        );
        let period = if has(sample_field::PERIOD) {
            fields.u64()?
        } else {
            layout.period
        };
        let chain_length = if has(sample_field::CALLCHAIN) {
            fields.u64()?
        } else {
            0
        };
        let chain = fields.words(chain_length)?;
        let abi = if has(sample_field::REGS_USER) {
            fields.u64()?
        } else {
            0
        };
        let registers = fields.words(if abi == 0 {
            0
        } else {
            layout.register_mask.count_ones().into()
        })?;
        let stack_size = if has(sample_field::STACK_USER) {
            fields.u64()?
        } else {
            0
        };
        let stack = fields.bytes(stack_size)?;
        let valid_size = if stack_size > 0 { fields.u64()? } else { 0 };
        let sample = Sample {
            event: layout.event,
            task,
            cpu,
            period,
            ip,
            in_user_mode: misc & MISC_MODE_MASK == MISC_USER,
            chain,
            register_mask: layout.register_mask,
            registers,
            is_32_bit: abi == REGS_ABI_32,
            stack: Fields(stack).bytes(valid_size)?,
            copy: if valid_size == stack_size {
                StackCopy::Full
            } else {
                StackCopy::Short
            },
        };
        Some((time, Record::Sample(sample)))
    }
}

fn map(mut fields: Fields, misc: u16) -> Option<Map> {
    let (task, start, length, file_offset) =
        (fields.task()?, fields.u64()?, fields.u64()?, fields.u64()?);
    let file: [u8; 24] = fields.array()?;
    let _protection_and_flags = fields.u64()?;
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

impl<B> Record<B> {
    pub fn map_bytes<C>(self, mut convert: impl FnMut(B) -> C) -> Record<C> {
        match self {
            Self::Sample(sample) => Record::Sample(Sample {
                chain: convert(sample.chain),
                registers: convert(sample.registers),
                stack: convert(sample.stack),
                event: sample.event,
                task: sample.task,
                cpu: sample.cpu,
                period: sample.period,
                ip: sample.ip,
                in_user_mode: sample.in_user_mode,
                register_mask: sample.register_mask,
                is_32_bit: sample.is_32_bit,
                copy: sample.copy,
            }),
            Self::Map(map) => Record::Map(map),
            Self::Name {
                task,
                name,
                is_exec,
            } => Record::Name {
                task,
                name,
                is_exec,
            },
            Self::Fork { child, parent } => Record::Fork { child, parent },
            Self::Exit(task) => Record::Exit(task),
            Self::Lost { event, samples } => Record::Lost { event, samples },
            Self::Throttle { event } => Record::Throttle { event },
            Self::TrackingLost => Record::TrackingLost,
            Self::FoundRunning { pid } => Record::FoundRunning { pid },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::sample_field::*;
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
        let Some((99, Record::Sample(sample))) = decoder().decode(&bytes) else {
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
                .map(|(_, lost)| lost.map_bytes(drop))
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
            kind in 0..15u32,
            misc in any::<u16>(),
            words in prop::collection::vec(prop_oneof![6 => 0..3u64, 1 => Just(8), 1 => any::<u64>()], 0..24),
        ) {
            let bytes = record(kind, misc, &words);
            let mut held = 0;
            if let Some((_, record)) = decoder().decode(&bytes) {
                record.map_bytes(|part| held += part.len());
            }
            prop_assert!(held < bytes.len());
        }
    }
}

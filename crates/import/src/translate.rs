//! Makes of perf's records those that a live recording would have had.

use pitot_ingest::record::{Map, RawRecord, Record, Sample};
use pitot_ingest::record_kind::{
    COMM, EXIT, FORK, LOST, LOST_SAMPLES, MMAP, MMAP2, SAMPLE, SWITCH, SWITCH_CPU_WIDE, THROTTLE,
};
use pitot_ingest::{Decoded, Fields, Scheduling, sample_field};

use crate::header::Header;
use crate::spe::OPERATION;
use crate::tracepoints::Traced;

const MODE_MASK: u16 = 7;
const KERNEL_MODE: u16 = 1;
const USER_MODE: u16 = 2;
/// On a loss: a filter dropped the samples, as it was meant to.
const MISC_FILTERED: u16 = 1 << 15;

/// Events are positions in the header's attributes.
pub(crate) enum Item<'a> {
    /// For the ingest, at this time.
    Timed(u64, RawRecord<'a>),
    /// A sample of the scheduler, which follows as an ordinary one too.
    Traced(u64, Sample<&'a [u8]>, Traced),
    /// A name or a mapping from before the recording began, wherever in the file it stands.
    Retained(RawRecord<'a>),
    KernelMap(Box<Map>),
    Lost {
        event: u32,
        samples: u64,
        how: LossReport,
    },
    Throttled {
        event: u32,
    },
    /// A group's leader has sampled for this member.
    Counted {
        event: u32,
    },
    /// A sample that loses its address, since that is a guest's or a hypervisor's.
    Foreign,
    Unused,
    Malformed,
}

#[derive(Clone, Copy)]
pub(crate) enum LossReport {
    /// A ring was full. The event is whichever next wrote to it.
    Ring,
    /// perf's tally of the same losses by their own events, from version 6.1.
    Tally,
    /// The hardware dropped them.
    Hardware,
}

/// Holds what one file's records mean for its later ones.
#[derive(Default)]
pub(crate) struct Translator {
    latest_time: u64,
}

pub(crate) fn kind(record: &[u8]) -> u32 {
    Fields(record).u32().unwrap_or_default()
}

impl Translator {
    /// A record without a time comes after all so far.
    fn place(&mut self, time: Option<u64>) -> u64 {
        let time = time
            .filter(|&time| time != u64::MAX)
            .unwrap_or(self.latest_time.saturating_add(1));
        self.latest_time = self.latest_time.max(time);
        time
    }

    fn operation<'a>(&mut self, header: &Header, bytes: &[u8]) -> Option<Item<'a>> {
        let (event, (time, mut sample)) =
            (header.spe_event()).zip(header.spe.sample(bytes, &header.cpuid))?;
        sample.event = event as u32;
        sample.period = header.attrs[event].layout(sample.event).period.max(1);
        Some(Item::Timed(self.place(time), Record::Sample(sample)))
    }

    /// A record gives one item, except that a sample or a loss may give more before its own.
    pub fn translate<'a>(
        &mut self,
        header: &Header,
        bytes: &'a [u8],
        mut emit: impl FnMut(Item<'a>),
    ) {
        let (kind, misc) = (kind(bytes), u16::from_le_bytes([bytes[4], bytes[5]]));
        if kind == OPERATION {
            return emit(self.operation(header, bytes).unwrap_or(Item::Unused));
        }
        let is_switch = matches!(kind, SWITCH | SWITCH_CPU_WIDE);
        if !is_switch
            && !matches!(
                kind,
                MMAP | MMAP2 | COMM | FORK | EXIT | SAMPLE | LOST | LOST_SAMPLES | THROTTLE
            )
        {
            return emit(Item::Unused);
        }
        let decoded = header
            .decoder
            .decode(bytes)
            .filter(|_| !header.attrs.is_empty());
        let has_time = decoded.as_ref().is_some_and(|it| it.time.is_some());
        if is_switch && !has_time {
            return emit(Item::Unused);
        }
        let Some(Decoded { time, record, raw }) = decoded else {
            return emit(Item::Malformed);
        };
        // perf gives the time 0 to what it makes up. With no times at all, the order is the file's.
        let is_made_up = time == Some(0);
        let time = self.place(time);
        let item = match record {
            Record::Sample(mut sample) => {
                if !matches!(misc & MODE_MASK, KERNEL_MODE | USER_MODE) {
                    (
                        sample.ip,
                        sample.in_user_mode,
                        sample.chain,
                        sample.registers,
                    ) = (0, true, &[], &[]);
                    (sample.memory, sample.branches) = Default::default();
                    emit(Item::Foreign);
                }
                let members = (sample.read_format.readings(sample.readings))
                    .filter_map(|(id, total)| header.decoder.event_of(id).filter(|_| total > 0));
                members.for_each(|event| emit(Item::Counted { event }));
                drop_what_cannot_be_unwound(header, &mut sample);
                let tracepoint = header.tracepoint(sample.event).filter(|_| has_time);
                if let Some(traced) = tracepoint.and_then(|it| it.read(raw, sample.task.tid)) {
                    emit(Item::Traced(
                        time,
                        Sample {
                            of_wait: None,
                            allocation: None,
                            ..sample
                        },
                        traced,
                    ));
                }
                Item::Timed(time, Record::Sample(sample))
            }
            Record::Map(map) | Record::DataMap(map) if misc & MODE_MASK == KERNEL_MODE => {
                Item::KernelMap(map)
            }
            Record::Map(_) | Record::DataMap(_) if misc & MODE_MASK > USER_MODE => Item::Unused,
            Record::DataMap(_) if !header.attrs.iter().any(|it| it.samples(sample_field::ADDR)) => {
                Item::Unused
            }
            Record::DataMap(map) if is_made_up => Item::Retained(Record::DataMap(map)),
            Record::Map(mut map) => {
                // Old kernels give its address as its offset.
                if map.path == b"[vdso]" {
                    map.file_offset = 0;
                }
                match is_made_up {
                    true => Item::Retained(Record::Map(map)),
                    false => Item::Timed(time, Record::Map(map)),
                }
            }
            Record::Name { task, name, .. } if is_made_up => Item::Retained(Record::Name {
                task,
                name,
                is_exec: false,
            }),
            // Such a child has its own names and mappings in the file, and none of its parent's.
            Record::Fork { .. } if is_made_up => return,
            Record::Lost { .. } if kind == LOST_SAMPLES && misc & MISC_FILTERED != 0 => {
                Item::Unused
            }
            Record::Lost { event, samples } => {
                if kind == LOST {
                    emit(Item::Timed(time, Record::Scheduling(Scheduling::Lost)));
                }
                let how = match (kind, is_made_up) {
                    (LOST, _) => LossReport::Ring,
                    (_, true) => LossReport::Tally,
                    (_, false) => LossReport::Hardware,
                };
                Item::Lost {
                    event,
                    samples,
                    how,
                }
            }
            Record::Throttle { event } => Item::Throttled { event },
            Record::TrackingLost => Item::Malformed,
            record => Item::Timed(time, record),
        };
        emit(item);
    }
}

fn drop_what_cannot_be_unwound(header: &Header, sample: &mut Sample<&[u8]>) {
    let attr = &header.attrs[sample.event as usize];
    let can_unwind = header.arch().is_some();
    sample.is_32_bit |= !can_unwind;
    if attr.stack_bytes() == 0 || !can_unwind {
        (sample.register_mask, sample.registers, sample.stack) = (0, &[], &[]);
        sample.wants_callers = attr.has_user_chain();
    }
}

//! Makes samples of the operations that Arm's SPE wrote to a trace.
//!
//! The CPU writes them itself, so they have its own clock, and often no thread.

mod packets;
pub(crate) mod trace;

use pitot_ingest::record::{RawRecord, Record, Sample, Task};
use pitot_ingest::{Arch, Fields, MemoryFields, Scheduling, ThreadState};
use rustc_hash::FxHashMap;

use self::packets::Operation;

/// The kind of the records that a stream makes of a trace: a thread, a CPU and one operation.
pub(crate) const OPERATION: u32 = 256;
const TIME_CONVERSION: u32 = 79;
const ADDRESS_BITS: u64 = (1 << 56) - 1;
/// Neoverse N1, V1, N2 and V2, by implementer and part.
const NEOVERSE: [u64; 4] = [0x4100_d0c0, 0x4100_d400, 0x4100_d490, 0x4100_d4f0];

#[derive(Default)]
pub(crate) struct Spe {
    clock: Option<Clock>,
    /// By CPU, each thread that got it, and when.
    switches: FxHashMap<u32, Vec<(u64, Task)>>,
    pids: FxHashMap<u32, u32>,
    /// What those two take.
    pub bytes: usize,
}

/// As in the kernel's `perf_event_mmap_page`.
struct Clock {
    shift: u32,
    factor: u64,
    zero: u64,
    /// The start and the mask of a counter that has less than 64 bits.
    short: Option<(u64, u64)>,
}

impl Clock {
    fn parse(mut fields: Fields) -> Option<Self> {
        Some(Self {
            shift: fields.u64()?.min(63) as u32,
            factor: fields.u64()?,
            zero: fields.u64()?,
            short: (fields.u64().zip(fields.u64())).filter(|_| matches!(fields.0, [_, 1, ..])),
        })
    }

    fn nanoseconds(&self, ticks: u64) -> u64 {
        let whole =
            |(start, mask): (u64, u64)| start.wrapping_add(ticks.wrapping_sub(start) & mask);
        let scaled = u128::from(self.short.map_or(ticks, whole)) * u128::from(self.factor);
        self.zero.wrapping_add((scaled >> self.shift) as u64)
    }
}

impl Spe {
    /// For each record of the first reading, with what it decodes to.
    pub fn note(&mut self, bytes: &[u8], decoded: Option<(Option<u64>, RawRecord)>) {
        if Fields(bytes).u32() == Some(TIME_CONVERSION) {
            self.clock = Clock::parse(Fields(&bytes[8..]));
        }
        let task = match decoded {
            Some((_, Record::Name { task, .. } | Record::Fork { child: task, .. })) => task,
            Some((Some(time), Record::Scheduling(Scheduling::Switch { task, cpu, to }))) => {
                if to == ThreadState::Running {
                    self.switches.entry(cpu).or_default().push((time, task));
                }
                task
            }
            _ => return,
        };
        self.pids.insert(task.tid, task.pid);
        self.bytes += 2 * size_of::<(u64, Task)>();
    }

    /// After the first reading.
    pub fn sort(&mut self) {
        (self.switches.values_mut()).for_each(|all| all.sort_by_key(|(time, _)| *time));
    }

    /// Of an [`OPERATION`] record, with its time if it has one. The event and period are left to fill.
    pub fn sample<'a>(&self, bytes: &[u8], cpuid: &str) -> Option<(Option<u64>, Sample<&'a [u8]>)> {
        let mut fields = Fields(bytes.get(8..)?);
        let (traced, cpu) = (fields.u32()?, fields.u32()?);
        let operation = packets::operation(&mut fields)?;
        let clock = self.clock.as_ref().zip(operation.timestamp);
        let (time, pc) = (
            clock.map(|(it, ticks)| it.nanoseconds(ticks)),
            operation.pc?,
        );
        let of_tid = |tid| Task {
            pid: self.pids.get(&tid).copied().unwrap_or(tid),
            tid,
        };
        let by_switches = || {
            let (all, time) = self.switches.get(&cpu).zip(time)?;
            Some(all[..all.partition_point(|(at, _)| *at <= time)].last()?.1)
        };
        let context = operation.context.filter(|&tid| tid != 0);
        let task = context.map(|tid| of_tid(tid as u32)).or_else(by_switches);
        let sample = Sample {
            task: task.unwrap_or(of_tid(traced)),
            cpu,
            counter: cpu.into(),
            ip: Arch::Aarch64.untagged(pc),
            is_exact: true,
            in_user_mode: pc >> 61 & 3 == 0,
            memory: memory(&operation, cpuid),
            ..Sample::default()
        };
        Some((time, sample))
    }
}

fn memory(operation: &Operation, cpuid: &str) -> MemoryFields {
    let Some((is_store, address)) = operation.is_store.zip(operation.address) else {
        return MemoryFields::default();
    };
    // The parts of a `perf_mem_data_src`.
    let [load, store, hit, miss, remote, same_node] = [2, 4, 2 << 5, 4 << 5, 1 << 37, 1 << 43];
    let [l1, l2, l3, any_cache, ram] = [1, 2, 3, 0xb, 0xd].map(|number: u64| number << 33);
    let has = |event: u32| operation.events >> event & 1 == 1;
    let [l1_access, l1_refill, last_access, last_miss, is_remote] = [2, 3, 8, 9, 10].map(has);
    let midr = u64::from_str_radix(cpuid.trim_start_matches("0x"), 16).unwrap_or(0);
    let is_neoverse = NEOVERSE.contains(&(midr & 0xff00_fff0));
    let level = match operation.source.filter(|_| is_neoverse && !is_store) {
        Some(0x0) => hit | l1,
        Some(0x8) => hit | l2,
        Some(0x9 | 0xa | 0xc) => hit | any_cache | remote | same_node,
        Some(0xb) => hit | l3,
        Some(0xd) => hit | any_cache | remote,
        Some(0xe) => hit | ram,
        _ if is_remote => hit | any_cache | remote,
        _ if last_miss => miss | l3,
        _ if last_access => hit | l3,
        _ if l1_refill => miss | l1,
        _ if l1_access => hit | l1,
        _ => 0,
    };
    MemoryFields {
        address,
        physical_address: operation.physical_address.unwrap_or(0) & ADDRESS_BITS,
        weight: operation.latency,
        source: level | if is_store { store } else { load },
    }
}

//! What the kernel tells of the memory that a sample touched.

use pitot_access::Kind;
use pitot_result::{DataColumn, Event, Measure, Unit};

/// Where an event's samples get their data addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressSource {
    /// From the instruction that the interrupt waited for, and the registers.
    Decoded,
    Fault,
    /// The kernel gives the first of the watched bytes.
    Watchpoint {
        length: u64,
        is_of_writes: bool,
    },
    Pebs,
    Ibs,
    Spe,
}

impl AddressSource {
    /// For a `perf_event_attr` with these fields, if it is a page fault's or a data watchpoint's.
    pub fn of_exact_event(
        perf_type: u32,
        config: u64,
        (bp_type, bp_len): (u32, u64),
    ) -> Option<Self> {
        const SOFTWARE: u32 = 1;
        const BREAKPOINT: u32 = 5;
        const FAULTS: [u64; 3] = [2, 5, 6];
        const WRITE: u32 = 2;
        match (perf_type, bp_type) {
            (SOFTWARE, _) if FAULTS.contains(&config) => Some(Self::Fault),
            (BREAKPOINT, 1..=3) => Some(Self::Watchpoint {
                length: bp_len,
                is_of_writes: bp_type == WRITE,
            }),
            _ => None,
        }
    }

    pub fn is_hardware(self) -> bool {
        matches!(self, Self::Pebs | Self::Ibs | Self::Spe)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Decoded => "decoded",
            Self::Fault => DataColumn::FAULT,
            Self::Watchpoint { .. } => "watchpoint",
            Self::Pebs => "PEBS",
            Self::Ibs => "IBS",
            Self::Spe => "SPE",
        }
    }
}

/// The cycles that the loads of `timed` took. It has a sample for each of theirs with a latency.
pub fn latency_event(timed: &Event) -> Event {
    Event {
        name: DataColumn::LATENCY_EVENT.into(),
        unit: Unit::Events,
        measures: Measure::Other,
        ..timed.clone()
    }
}

/// Each is 0 where the record lacks it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MemoryFields {
    pub address: u64,
    pub physical_address: u64,
    /// In cycles.
    pub weight: u64,
    /// A `perf_mem_data_src`.
    pub source: u64,
}

impl MemoryFields {
    fn bits(&self, shift: u32, count: u32) -> u64 {
        self.source >> shift & ((1 << count) - 1)
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        match self.bits(1, 2) {
            1 => Some(Kind::Read),
            2 => Some(Kind::Write),
            3 => Some(Kind::Update),
            _ => None,
        }
    }

    /// Of a load. Some CPUs give a store's too, which holds up nothing.
    pub fn latency(&self) -> Option<u64> {
        let is_load = self.address != 0 && self.kind() != Some(Kind::Write);
        (is_load && self.weight > 0).then_some(self.weight)
    }

    /// As `L2`, `remote RAM`, `L1 miss`, or `L3 HITM` for a line that another core had changed.
    pub(crate) fn cache_level(&self) -> Option<String> {
        const MISS: u64 = 0b10;
        const SAME_NODE: u64 = 1;
        // The older field has a bit for each level, and the newer one a number.
        const BY_BIT: [&str; 11] = [
            "L1",
            "LFB",
            "L2",
            "L3",
            "RAM",
            "remote RAM",
            "remote RAM",
            "remote cache",
            "remote cache",
            "I/O",
            "uncached",
        ];
        const BY_NUMBER: [&str; 14] = [
            "L1",
            "L2",
            "L3",
            "L4",
            "L2 miss buffer",
            "memory-side cache",
            "L0",
            "uncached",
            "CXL",
            "I/O",
            "cache",
            "LFB",
            "RAM",
            "PMEM",
        ];
        let numbered = (self.bits(33, 4) as usize).checked_sub(1);
        let (is_remote, level) = match numbered.and_then(|number| BY_NUMBER.get(number)) {
            Some(level) => (self.bits(37, 1) == 1, level),
            None => (
                false,
                BY_BIT.get(self.bits(8, 11).trailing_zeros() as usize)?,
            ),
        };
        let place = match is_remote {
            true if self.bits(43, 3) == SAME_NODE => "peer ",
            true => "remote ",
            false => "",
        };
        let outcome = match () {
            () if self.bits(6, 2) == MISS => " miss",
            () if self.bits(23, 1) == 1 => " HITM",
            () => "",
        };
        Some(format!("{place}{level}{outcome}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those that Linux's drivers for Intel and AMD put together.
    #[test]
    fn a_level_is_read_from_either_field() {
        let (load, store, hit, miss, hitm) = (2, 4, 2 << 5, 4 << 5, 0x10 << 19);
        let (bit, number) = (|bit: u64| bit << 5, |number: u64| number << 33);
        let (remote, hops) = (1 << 37, |hops: u64| (hops + 1) << 43);
        for (source, level) in [
            (load | hit | bit(0x08), Some("L1")),
            (load | hit | bit(0x10) | number(0xc), Some("LFB")),
            (load | hit | bit(0x40) | number(3) | hitm, Some("L3 HITM")),
            (load | miss | number(3), Some("L3 miss")),
            (load | hit | bit(0x80) | number(0xf), Some("RAM")),
            (load | hit | bit(0x100), Some("remote RAM")),
            (load | hit | number(0xd) | remote, Some("remote RAM")),
            (
                load | hit | number(0xb) | remote | hitm,
                Some("remote cache HITM"),
            ),
            (
                load | hit | bit(0x400) | number(0xb) | remote | hops(0),
                Some("peer cache"),
            ),
            (
                load | hit | bit(0x800) | number(0xb) | remote | hops(1),
                Some("remote cache"),
            ),
            (load | hit | bit(0x40 | 0x400), Some("L3")),
            (store | miss | bit(0x08) | number(0xf), Some("L1 miss")),
            (1 | bit(1) | number(0xf), None),
            (0, None),
        ] {
            let fields = MemoryFields {
                source,
                ..MemoryFields::default()
            };
            assert_eq!(fields.cache_level().as_deref(), level, "{source:#x}");
        }
    }
}

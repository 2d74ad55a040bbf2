//! What a `perf_event_attr` says of an event. An older perf's is shorter, and zero for the rest.

use pitot_ingest::{AddressSource, Dialect, Layout, Opened, ReadFormat, Source, sample_field};
use pitot_result::{Event, Measure, Rate, Unit};

const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const TRACEPOINT: u32 = 2;
const CACHE: u32 = 3;
const RAW: u32 = 4;
const WATCHPOINT: u32 = 5;
const DUMMY: u64 = 9;
const DEFAULT_CHAIN_ENTRIES: usize = 127;

/// In the order of their numbers.
const HARDWARE_NAMES: &str = "cycles instructions cache-references cache-misses branches branch-misses \
    bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles";
const SOFTWARE_NAMES: &str = "cpu-clock task-clock page-faults context-switches cpu-migrations \
    minor-faults major-faults alignment-faults emulation-faults";

const INHERITS: u32 = 1;
const EXCLUDES_USER: u32 = 4;
const EXCLUDES_KERNEL: u32 = 5;
const IS_FREQUENCY: u32 = 10;
/// The lower of two bits.
const PRECISION: u32 = 15;
const HAS_TRAILER: u32 = 18;
const EXCLUDES_USER_CHAIN: u32 = 22;

#[derive(Clone)]
pub(crate) struct Attr {
    words: [u64; 14],
    /// As perf showed it, where the file tells.
    pub name: Option<String>,
    /// The position of its group's leader, where the file tells.
    pub leader: Option<u32>,
}

impl Attr {
    pub fn new(bytes: &[u8]) -> Self {
        let mut words = [0; 14];
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u64::from_le_bytes(*bytes);
        }
        Self {
            words,
            name: None,
            leader: None,
        }
    }

    pub fn perf_type(&self) -> u32 {
        self.words[0] as u32
    }

    pub fn config(&self) -> u64 {
        self.words[1]
    }

    fn flag(&self, bit: u32) -> bool {
        self.words[5] >> bit & 1 == 1
    }

    pub fn samples(&self, field: u64) -> bool {
        self.words[3] & field != 0
    }

    /// perf opens such an event only to hear of mappings and tasks.
    pub fn is_dummy(&self) -> bool {
        (self.perf_type(), self.config()) == (SOFTWARE, DUMMY)
    }

    pub fn tracepoint_id(&self) -> Option<u64> {
        (self.perf_type() == TRACEPOINT).then_some(self.config())
    }

    fn is_clock(&self) -> bool {
        matches!((self.perf_type(), self.config()), (SOFTWARE, 0 | 1))
    }

    /// `pmu` is the name of its type, where the file tells.
    pub fn opened(&self, pmu: &str) -> Opened {
        let source = match (self.perf_type(), pmu) {
            _ if self.is_clock() => Source::Clock,
            (SOFTWARE | TRACEPOINT | WATCHPOINT, _) | (_, "kprobe" | "uprobe") => Source::Software,
            (HARDWARE | CACHE | RAW, _) => Source::Core,
            _ if pmu.starts_with("cpu_") => Source::Core,
            _ if pmu.starts_with("ibs_") => Source::Ibs,
            _ => Source::Other,
        };
        Opened {
            source,
            config: self.config(),
            is_frequency: self.flag(IS_FREQUENCY) && !self.lacks_periods(),
            precise: (self.words[5] >> PRECISION & 3) as u8,
            has_interrupt_registers: self.samples(sample_field::REGS_INTR),
            is_user_only: self.flag(EXCLUDES_KERNEL),
            is_inherited: self.flag(INHERITS),
            group: self.leader,
            is_group_read: self.samples(sample_field::READ),
        }
    }

    /// Where its samples would have their data addresses from.
    pub fn address_source(&self, opened: &Opened, is_amd: bool) -> Option<AddressSource> {
        let is_time = opened.source == Source::Clock
            || (self.perf_type(), self.config() as u32) == (HARDWARE, 0);
        Some(match opened.source {
            Source::Ibs => AddressSource::Ibs,
            Source::Core if opened.precise > 0 && is_amd => AddressSource::Ibs,
            Source::Core if opened.precise > 0 => AddressSource::Pebs,
            _ if is_time && self.stack_bytes() > 0 => AddressSource::Decoded,
            _ => {
                let watched = ((self.words[6] >> 32) as u32, self.words[8]);
                AddressSource::of_exact_event(self.perf_type(), self.config(), watched)?
            }
        })
    }

    pub fn has_user_chain(&self) -> bool {
        self.samples(sample_field::CALLCHAIN) && !self.flag(EXCLUDES_USER_CHAIN)
    }

    pub fn stack_bytes(&self) -> u32 {
        match self.samples(sample_field::STACK_USER) {
            true => self.words[11] as u32,
            false => 0,
        }
    }

    pub fn max_chain_entries(&self) -> usize {
        match (self.words[13] >> 32) as u16 {
            0 => DEFAULT_CHAIN_ENTRIES,
            entries => entries.into(),
        }
    }

    /// The kernel varies the period to keep a frequency, and only samples can tell how.
    pub fn lacks_periods(&self) -> bool {
        self.flag(IS_FREQUENCY)
            && !self.is_clock()
            && !self.samples(sample_field::PERIOD | sample_field::READ)
    }

    pub fn layout(&self, event: u32) -> Layout {
        let period = match (self.flag(IS_FREQUENCY), self.is_clock()) {
            (false, _) => self.words[2],
            (true, true) => 1_000_000_000 / self.words[2].max(1),
            (true, false) => 1,
        };
        Layout {
            event,
            sample_type: self.words[3],
            register_mask: self.words[10],
            period,
            read_format: ReadFormat(self.words[4]),
            ..Layout::default()
        }
    }

    pub fn dialect(&self) -> Dialect {
        Dialect {
            has_trailer: self.flag(HAS_TRAILER),
            branch_sample_type: self.words[9],
            interrupt_register_mask: self.words[12],
        }
    }

    pub fn event(&self, name: String) -> Event {
        Event {
            unit: if self.is_clock() {
                Unit::Nanoseconds
            } else {
                Unit::Events
            },
            rate: match self.flag(IS_FREQUENCY) {
                true => Rate::Frequency(self.words[2]),
                false => Rate::Period(self.words[2]),
            },
            user: !self.flag(EXCLUDES_USER),
            kernel: !self.flag(EXCLUDES_KERNEL),
            // The upper half names a kind of core. A raw code's meaning depends on the CPU.
            measures: match (self.perf_type(), self.config() as u32) {
                _ if self.is_clock() => Measure::CpuTime,
                (HARDWARE, 0 | 9) => Measure::Cycles,
                (HARDWARE, 1) => Measure::Instructions,
                _ => Measure::of_name(&name, Unit::Events),
            },
            columns: Vec::new(),
            name,
        }
    }

    /// In perf's syntax, for a file that has no names.
    pub fn name_by_encoding(&self) -> String {
        let (perf_type, config) = (self.perf_type(), self.config());
        let among = |names: &str| {
            names
                .split(' ')
                .nth(config.try_into().ok()?)
                .map(String::from)
        };
        let name = match perf_type {
            HARDWARE => among(HARDWARE_NAMES),
            SOFTWARE => among(SOFTWARE_NAMES),
            RAW => Some(format!("r{config:x}")),
            _ => None,
        };
        let name = name.unwrap_or_else(|| format!("type-{perf_type}/config={config:#x}/"));
        match (self.flag(EXCLUDES_USER), self.flag(EXCLUDES_KERNEL)) {
            (false, true) => name + ":u",
            (true, false) => name + ":k",
            _ => name,
        }
    }
}

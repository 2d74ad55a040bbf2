//! What perf says of a recording: its events, its machine and its binaries.

use pitot_ingest::{AddressSource, Arch, Decoder, Driver, Fields, Quirks};
use pitot_result::{Machine, OsText};
use rustc_hash::FxHashMap;

use crate::Fault;
use crate::attr::Attr;
use crate::memory_nodes::MemoryNodes;
use crate::spe::Spe;
use crate::text::{cut, string, text};
use crate::topology::Topology;
use crate::tracepoints::{self, Tracepoint};

const MAX_EVENTS: usize = 4096;
const MAX_IDS: usize = 4 << 20;
const MAX_ARGUMENTS: u32 = 4096;
const MAX_PMUS: u32 = 4096;

pub(crate) const TRACING_DATA: u64 = 1;
const BUILD_IDS: u64 = 2;
const HOST: u64 = 3;
const KERNEL_RELEASE: u64 = 4;
const PERF_VERSION: u64 = 5;
const ARCH: u64 = 6;
const CPU_COUNT: u64 = 7;
const CPU_NAME: u64 = 8;
const CPUID: u64 = 9;
const COMMAND: u64 = 11;
const EVENT_NAMES: u64 = 12;
const CPU_TOPOLOGY: u64 = 13;
const NUMA_TOPOLOGY: u64 = 14;
const PMU_NAMES: u64 = 16;
const GROUPS: u64 = 17;
const MEMORY_TOPOLOGY: u64 = 22;
const DIRECTORY_FORM: u64 = 24;
const CLOCK: u64 = 29;

const EVENT_TYPE_BYTES: usize = 72;
const UPDATE_NAME: u64 = 2;
const MISC_BUILD_ID_SIZE: u32 = 1 << 15;
const MISC_MODE_MASK: u32 = 7;
const MISC_GUEST_KERNEL: u32 = 4;

#[derive(Default)]
pub(crate) struct Header {
    pub attrs: Vec<Attr>,
    /// Its events are positions in `attrs`.
    pub decoder: Decoder,
    id_count: usize,
    /// An old perf's names, by the event's config alone.
    names_by_config: FxHashMap<u64, String>,
    pub build_ids: FxHashMap<Vec<u8>, Vec<u8>>,
    /// Without its CPUs, which `topology` gives.
    pub machine: Machine,
    pub topology: Topology,
    pub memory_nodes: MemoryNodes,
    pub spe: Spe,
    pub decodes_addresses: bool,
    pub cpuid: String,
    /// By an attribute's type.
    pmu_names: FxHashMap<u32, String>,
    /// By their ids.
    tracepoints: FxHashMap<u64, Tracepoint>,
    pub perf_version: Option<String>,
    pub arguments: Vec<OsText>,
    pub is_directory: bool,
    /// The wall clock when the samples' clock was zero, in nanoseconds.
    pub clock_origin: Option<u64>,
}

impl Header {
    pub fn add_attr(&mut self, attr: &[u8], ids: &[u8]) -> Result<(), Fault> {
        self.id_count += ids.len() / 8;
        if self.attrs.len() == MAX_EVENTS || self.id_count > MAX_IDS {
            return Err(Fault::OverLimit(
                "it has more than 4,096 events, or 4 million descriptors of them",
            ));
        }
        let attr = Attr::new(attr);
        let ids = ids.as_chunks().0.iter().map(|id| u64::from_le_bytes(*id));
        self.decoder
            .add_in_dialect(ids, attr.layout(self.attrs.len() as u32), attr.dialect());
        self.attrs.push(attr);
        Ok(())
    }

    pub fn add_event_types(&mut self, bytes: &[u8]) {
        for mut entry in bytes.chunks(EVENT_TYPE_BYTES).take(MAX_EVENTS).map(Fields) {
            self.names_by_config
                .extend(entry.u64().map(|config| (config, text(entry.text()))));
        }
    }

    pub fn update_event(&mut self, mut fields: Fields) -> Option<()> {
        fields.u64().filter(|&what| what == UPDATE_NAME)?;
        let event = self.decoder.event_of(fields.u64()?)?;
        self.attrs[event as usize].name = Some(text(fields.text()));
        Some(())
    }

    pub fn event_name(&self, event: usize) -> String {
        let attr = &self.attrs[event];
        // `cycles` and `cpu-clock` both have the config 0.
        let is_alone = || {
            self.attrs
                .iter()
                .filter(|other| other.config() == attr.config())
                .count()
                == 1
        };
        let by_config = || {
            self.names_by_config
                .get(&attr.config())
                .filter(|_| is_alone())
                .cloned()
        };
        let name = attr
            .name
            .clone()
            .or_else(by_config)
            .filter(|name| !name.is_empty());
        name.unwrap_or_else(|| attr.name_by_encoding())
    }

    pub fn tracepoint(&self, event: u32) -> Option<Tracepoint> {
        let id = self.attrs[event as usize].tracepoint_id()?;
        self.tracepoints.get(&id).copied()
    }

    /// Takes one record, with its header, off the front of `fields`.
    pub fn add_build_id(&mut self, fields: &mut Fields) -> Option<()> {
        let (_kind, misc_and_size) = (fields.u32()?, fields.u32()?);
        let mut record = Fields(fields.bytes(u64::from(misc_and_size >> 16).checked_sub(8)?)?);
        let (_pid, id): (_, [u8; 24]) = (record.u32()?, record.array()?);
        let size = match misc_and_size & MISC_BUILD_ID_SIZE {
            // Before perf 5.11, the shorter kinds of id are only padded.
            0 => [8, 16]
                .into_iter()
                .find(|&size| id[size..20].iter().all(|&byte| byte == 0))
                .unwrap_or(20),
            _ => id[20].min(20).into(),
        };
        if misc_and_size & MISC_MODE_MASK < MISC_GUEST_KERNEL
            && id[..size].iter().any(|&byte| byte != 0)
        {
            self.build_ids
                .insert(record.text().into(), id[..size].into());
        }
        Some(())
    }

    /// `None` for one whose stacks pitot cannot unwind. A file that does not tell is taken to be
    /// from this kind of machine.
    pub fn arch(&self) -> Option<Arch> {
        match &*self.machine.arch {
            "" if cfg!(target_arch = "aarch64") => Some(Arch::Aarch64),
            "" | "x86_64" => Some(Arch::X86_64),
            "aarch64" | "arm64" => Some(Arch::Aarch64),
            _ => None,
        }
    }

    pub fn uses(feature: u64) -> bool {
        matches!(
            feature,
            TRACING_DATA
                ..=NUMA_TOPOLOGY | PMU_NAMES | GROUPS | MEMORY_TOPOLOGY | DIRECTORY_FORM | CLOCK
        )
    }

    fn is_spe(&self, attr: &Attr) -> bool {
        (self.pmu_names.get(&attr.perf_type())).is_some_and(|pmu| pmu.starts_with("arm_spe"))
    }

    /// The position of the attribute whose samples are in a trace of SPE's.
    pub fn spe_event(&self) -> Option<usize> {
        let is_arm = self.arch() == Some(Arch::Aarch64);
        is_arm.then(|| self.attrs.iter().position(|attr| self.is_spe(attr)))?
    }

    /// One for each attribute.
    pub fn quirks(&self) -> Vec<Quirks> {
        let driver = Driver::new(&self.cpuid, &self.machine.kernel);
        let of = |attr: &Attr| {
            let pmu = self.pmu_names.get(&attr.perf_type());
            let opened = attr.opened(pmu.map_or("", |name| name));
            let quirks = Quirks {
                addresses: match self.is_spe(attr) {
                    true => Some(AddressSource::Spe),
                    false => attr.address_source(&opened, driver.is_amd()),
                },
                ..driver.quirks(&opened)
            };
            match attr.lacks_periods() {
                true => Quirks {
                    min_period: 0,
                    ..quirks
                },
                false => quirks,
            }
        };
        self.attrs.iter().map(of).collect()
    }

    /// What is wrong in one is left out.
    pub fn add_feature(&mut self, feature: u64, bytes: &[u8]) -> Option<()> {
        let fields = &mut Fields(bytes);
        match feature {
            TRACING_DATA => self.tracepoints.extend(tracepoints::parse(bytes)),
            BUILD_IDS => while self.add_build_id(fields).is_some() {},
            HOST => self.machine.host = text(string(fields)?),
            KERNEL_RELEASE => self.machine.kernel = text(string(fields)?),
            PERF_VERSION => self.perf_version = Some(text(string(fields)?)),
            ARCH => self.machine.arch = text(string(fields)?),
            CPU_COUNT => self.topology.cpu_count = fields.u32()?,
            CPU_NAME => self.machine.cpu_name = text(string(fields)?),
            CPUID => self.cpuid = text(string(fields)?),
            PMU_NAMES => {
                for _ in 0..fields.u32()?.min(MAX_PMUS) {
                    self.pmu_names.insert(fields.u32()?, text(string(fields)?));
                }
            }
            GROUPS => {
                for _ in 0..fields.u32()?.min(MAX_EVENTS as u32) {
                    let (_name, leader, size) = (string(fields)?, fields.u32()?, fields.u32()?);
                    let members = self.attrs.iter_mut().skip(leader as usize);
                    for attr in members.take(size as usize) {
                        attr.leader = Some(leader);
                    }
                }
            }
            COMMAND => {
                let arguments = (0..fields.u32()?.min(MAX_ARGUMENTS)).map_while(|_| string(fields));
                self.arguments = arguments
                    .map(|argument| OsText::from_bytes(cut(argument)))
                    .collect();
            }
            EVENT_NAMES => self.add_event_names(fields)?,
            CPU_TOPOLOGY => self.topology.cores = bytes.into(),
            NUMA_TOPOLOGY => self.topology.nodes = bytes.into(),
            MEMORY_TOPOLOGY => self.memory_nodes = MemoryNodes::parse(fields)?,
            DIRECTORY_FORM => self.is_directory = true,
            CLOCK => {
                let (_version_and_clock, wall, own) = (fields.u64()?, fields.u64()?, fields.u64()?);
                self.clock_origin = wall.checked_sub(own);
            }
            _ => {}
        }
        Some(())
    }

    fn add_event_names(&mut self, fields: &mut Fields) -> Option<()> {
        let (count, attr_size) = (fields.u32()?, fields.u32()?);
        for position in 0..count {
            fields.bytes(attr_size.into())?;
            let (id_count, name) = (fields.u32()?, text(string(fields)?));
            let first_id = Fields(fields.words(id_count.into())?).u64();
            let event = first_id.and_then(|id| self.decoder.event_of(id));
            self.attrs.get_mut(event.unwrap_or(position) as usize)?.name = Some(name);
        }
        Some(())
    }
}

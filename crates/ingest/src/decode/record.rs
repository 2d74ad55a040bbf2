//! What the pipeline takes from the kernel's perf records.

pub use pitot_process::Task;

use pitot_symbols::FileStamp;

use super::heap::{Allocation, HeapRecord};
use super::layout::ReadFormat;
use super::memory::MemoryFields;
use super::scheduling::{OfWait, Scheduling};

/// As it is decoded, with a sample's variable-length parts still in their ring or file.
pub type RawRecord<'a> = Record<Sample<&'a [u8]>>;

/// `S` is how a sample is held.
#[derive(Debug, PartialEq)]
pub enum Record<S> {
    Sample(S),
    Map(Box<Map>),
    /// Of memory that cannot be run.
    DataMap(Box<Map>),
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
    Scheduling(Scheduling),
    Heap(HeapRecord),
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

/// `B` is how the variable-length parts are held: borrowed from a ring, or in a batch.
#[derive(Debug, Default, PartialEq)]
pub struct Sample<B> {
    pub event: u32,
    pub task: Task,
    pub cpu: u32,
    /// Tells the event's descriptors apart, as far as the record does: its id, or else its CPU.
    pub counter: u64,
    /// As the record has it.
    pub period: u64,
    /// As its layout says.
    pub is_extra: bool,
    /// Under overload, how many samples it stands for. With 0 only its counts and period matter.
    pub thinned_weight: Option<u32>,
    pub of_wait: Option<Box<OfWait>>,
    pub allocation: Option<Box<Allocation>>,
    /// The counts that were read with it.
    pub readings: B,
    pub read_format: ReadFormat,
    pub ip: u64,
    /// `ip` is the instruction that caused the sample, and not one that was about to run.
    pub is_exact: bool,
    pub in_user_mode: bool,
    pub memory: MemoryFields,
    pub chain: B,
    pub branches: B,
    pub register_mask: u64,
    pub registers: B,
    pub is_32_bit: bool,
    /// Only the valid part of the copy.
    pub stack: B,
    /// How the copy goes on in a batch: what an earlier sample already has, and what follows that.
    pub stack_rest: [B; 2],
    pub copy: StackCopy,
    /// Whether the event asks for user-mode callers at all, as a chain or by registers.
    pub wants_callers: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum StackCopy {
    Full,
    #[default]
    Short,
    /// Thrown away because the workers were too far behind.
    Shed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Map {
    pub pid: u32,
    pub start: u64,
    pub length: u64,
    pub file_offset: u64,
    pub identity: Identity,
    pub path: Vec<u8>,
}

/// How the kernel tells a mapped file from others that have had its path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    BuildId(Vec<u8>),
    /// The device is left out: overlay file systems and btrfs give `stat` another.
    /// All zero from a kernel that tells nothing.
    Inode {
        number: u64,
        generation: u64,
    },
}

impl Identity {
    pub(crate) fn fits(&self, build_id: Option<&[u8]>, stamp: Option<FileStamp>) -> bool {
        match self {
            Self::BuildId(expected) => build_id == Some(expected),
            Self::Inode { number, .. } => stamp.is_some_and(|stamp| stamp.inode == *number),
        }
    }
}

impl<B> Sample<B> {
    pub(crate) fn weight(&self) -> u32 {
        self.thinned_weight.unwrap_or(1)
    }

    pub fn map_bytes<C>(self, mut convert: impl FnMut(B) -> C) -> Sample<C> {
        Sample {
            readings: convert(self.readings),
            chain: convert(self.chain),
            branches: convert(self.branches),
            registers: convert(self.registers),
            stack: convert(self.stack),
            stack_rest: self.stack_rest.map(&mut convert),
            event: self.event,
            task: self.task,
            cpu: self.cpu,
            counter: self.counter,
            period: self.period,
            is_extra: self.is_extra,
            thinned_weight: self.thinned_weight,
            of_wait: self.of_wait,
            allocation: self.allocation,
            read_format: self.read_format,
            is_exact: self.is_exact,
            ip: self.ip,
            in_user_mode: self.in_user_mode,
            memory: self.memory,
            register_mask: self.register_mask,
            is_32_bit: self.is_32_bit,
            copy: self.copy,
            wants_callers: self.wants_callers,
        }
    }
}

impl<S> Record<S> {
    pub fn map_sample<T>(self, convert: impl FnOnce(S) -> T) -> Record<T> {
        match self {
            Self::Sample(sample) => Record::Sample(convert(sample)),
            Self::Map(map) => Record::Map(map),
            Self::DataMap(map) => Record::DataMap(map),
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
            Self::Scheduling(record) => Record::Scheduling(record),
            Self::Heap(record) => Record::Heap(record),
            Self::Lost { event, samples } => Record::Lost { event, samples },
            Self::Throttle { event } => Record::Throttle { event },
            Self::TrackingLost => Record::TrackingLost,
            Self::FoundRunning { pid } => Record::FoundRunning { pid },
        }
    }
}

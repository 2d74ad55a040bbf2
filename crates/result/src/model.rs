//! What a log holds. The serialised types are stored field by field, in order:
//! to change one is to change the format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A process between one `exec` and the next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: String,
    /// Its command line, masked, with quotes where a shell needs them. The command lines follow
    /// the processes in their chunk.
    #[serde(skip)]
    pub command: Option<Arc<str>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub process: u32,
    pub tid: u32,
    pub name: String,
    /// What it does for its runtime, such as `gc`. The program's own threads have none.
    pub role: Option<String>,
}

impl Thread {
    /// The role of threads that are busy while a runtime warms up.
    pub const COMPILER: &str = "compiler";

    /// As reports show it.
    pub fn label(&self) -> Cow<'_, str> {
        match &self.role {
            Some(role) => format!("{} [{role}]", self.name).into(),
            None => self.name.as_str().into(),
        }
    }
}

/// A place in the code. For a caller, the address is the last byte of its call instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub module: u32,
    pub address: u64,
}

/// What lies above a frame in a stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Caller {
    Stack(u32),
    End(StackEnd),
}

/// Why a stack has no more frames. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StackEnd {
    Root = 0,
    /// At the root, but by trusting a frame pointer in code that has no unwind tables.
    RootByGuess = 1,
    CopyExhausted = 2,
    StackUnreadable = 3,
    NoUnwindInfo = 4,
    BadFrame = 5,
    ChainLimit = 6,
    NoFramePointer = 7,
    Overloaded = 8,
    ThirtyTwoBit = 9,
    NotRequested = 10,
    Damaged = 11,
    /// At the root, but with outer frames from the stack as it was a little earlier or later.
    RootByInference = 12,
    /// At the root, but a precise sample's interrupt came too late to prove its caller.
    RootByTiming = 13,
    /// By a precise sample's interrupt, the next frame had gone.
    Overtaken = 14,
    /// These two stand for a later release's ends, with odd and with even numbers.
    Other = 15,
    RootByOther = 16,
    /// The time is known from switches, and no sample or look caught it.
    Unseen = 17,
}

impl StackEnd {
    /// In the order of their numbers.
    pub const ALL: [Self; 18] = [
        Self::Root,
        Self::RootByGuess,
        Self::CopyExhausted,
        Self::StackUnreadable,
        Self::NoUnwindInfo,
        Self::BadFrame,
        Self::ChainLimit,
        Self::NoFramePointer,
        Self::Overloaded,
        Self::ThirtyTwoBit,
        Self::NotRequested,
        Self::Damaged,
        Self::RootByInference,
        Self::RootByTiming,
        Self::Overtaken,
        Self::Other,
        Self::RootByOther,
        Self::Unseen,
    ];

    pub(crate) fn from_number(number: usize) -> Self {
        match Self::ALL.get(number) {
            Some(&known) => known,
            None if number % 2 == 1 => Self::Other,
            None => Self::RootByOther,
        }
    }

    pub fn is_truncated(self) -> bool {
        self != Self::Root && !self.is_inferred()
    }

    pub fn is_inferred(self) -> bool {
        matches!(
            self,
            Self::RootByGuess | Self::RootByInference | Self::RootByTiming | Self::RootByOther
        )
    }

    /// The name in JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Root => "root",
            Self::RootByGuess => "root_by_guess",
            Self::CopyExhausted => "copy_exhausted",
            Self::StackUnreadable => "stack_unreadable",
            Self::NoUnwindInfo => "no_unwind_info",
            Self::BadFrame => "bad_frame",
            Self::ChainLimit => "chain_limit",
            Self::NoFramePointer => "no_frame_pointer",
            Self::Overloaded => "overloaded",
            Self::ThirtyTwoBit => "32_bit",
            Self::NotRequested => "not_requested",
            Self::Damaged => "damaged",
            Self::RootByInference => "root_by_inference",
            Self::RootByTiming => "root_by_timing",
            Self::Overtaken => "overtaken",
            Self::Other => "other",
            Self::RootByOther => "root_by_other",
            Self::Unseen => "unseen",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    /// A position in the run's events.
    pub event: u32,
    pub thread: u32,
    /// Microseconds from the start of the run.
    pub time_us: u64,
    pub cpu: u32,
    pub period: u64,
    pub stack: u32,
}

/// All that is known of a frame's address.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FrameName {
    /// Where the machine-code function starts; known even in stripped code.
    pub function_start: Option<u64>,
    /// Inlined functions, innermost first, then the one that holds them. Empty without a name.
    pub source: Vec<SourceFrame>,
}

impl FrameName {
    /// How much it tells, as a key to compare by: whether it has a line, and how many of its
    /// functions have names.
    pub fn detail(&self) -> (bool, usize) {
        let frames = || self.source.iter();
        let named = frames().filter(|frame| &*frame.function != "[unknown]");
        (frames().any(|frame| frame.line.is_some()), named.count())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SourceFrame {
    pub function: Arc<str>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// For a function that only its own file can call, that file. It tells namesakes apart.
    pub local_to: Option<Arc<str>>,
}

/// A hot function's machine code, kept so that it can be shown without the binary.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Code {
    pub module: u32,
    pub address: u64,
    pub bytes: Vec<u8>,
    pub lines: Vec<CodeLine>,
    /// Absent if the recorder did not look.
    pub flow: Option<CodeFlow>,
    /// The function, and then the calls that are inlined into it, each after its caller. Of a
    /// function in several parts, only the one with the entry has them.
    pub scopes: Vec<CodeScope>,
}

/// What the bytes of a [`Code`] do not tell of its control flow. Places are offsets from its start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeFlow {
    /// Of the function. It is not 0 for a part that the compiler split off.
    pub entry: i64,
    /// Each indirect jump with its table's targets, and each call that never returns with none.
    pub exits: Vec<(u32, Vec<i64>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeScope {
    pub function: Arc<str>,
    /// As the compiler knows it: mangled, and without a suffix such as `.cold`.
    pub symbol: Arc<str>,
    /// Of its declaration, or 0.
    pub first_line: u32,
    /// Where it is inlined. The offset means nothing here.
    pub call: Option<CodeLine>,
}

impl Code {
    /// Absent for an instruction that belongs to no line.
    pub fn line_at(&self, address: u64) -> Option<&CodeLine> {
        let offset = address.wrapping_sub(self.address);
        let so_far = (self.lines).partition_point(|line| u64::from(line.offset) <= offset);
        self.lines[..so_far].last().filter(|line| line.line > 0)
    }

    /// What it takes of memory, but for texts.
    pub(crate) fn size(&self) -> usize {
        let exits = self.flow.iter().flat_map(|flow| &flow.exits);
        let exits: usize = (exits.map(|exit| size_of_val(exit) + size_of_val(&*exit.1))).sum();
        let lists = size_of_val(&*self.lines) + size_of_val(&*self.scopes);
        size_of_val(self) + self.bytes.len() + lists + exits
    }
}

/// The source of the instructions from `offset` in a [`Code`] up to the next line's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLine {
    pub offset: u32,
    pub file: Arc<str>,
    pub line: u32,
    /// DWARF's, which tells a line's blocks apart.
    pub discriminator: u32,
    /// A position in the function's scopes.
    pub scope: u32,
}

//! What a log holds. The serialised types are stored field by field, in order:
//! to change one is to change the format.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    pub kind: ModuleKind,
    /// A file's path, or a name in brackets.
    pub path: Vec<u8>,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    pub version: Option<FileVersion>,
}

impl Module {
    pub fn pseudo(kind: ModuleKind, name: &str) -> Self {
        Self {
            kind,
            path: name.into(),
            build_id: Vec::new(),
            version: None,
        }
    }

    pub fn path_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.path)
    }

    /// The last component of the path.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(
            self.path
                .rsplit(|&byte| byte == b'/')
                .next()
                .unwrap_or_default(),
        )
    }
}

/// Also says what a frame's address in the module means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModuleKind {
    /// An ELF file or the vDSO: the address that `objdump` shows.
    Binary,
    /// A file that could not be read while recording: an offset in the file.
    Unreadable,
    /// An offset from the start of the kernel's text, which hides where it was loaded.
    Kernel,
    /// Code that no file backs: the address at run time.
    Anonymous,
}

/// Identifies a file that has no build id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub size: u64,
    pub modified_ns: i64,
}

/// A process between one `exec` and the next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub process: u32,
    pub tid: u32,
    pub name: String,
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
}

impl StackEnd {
    /// In the order of their numbers.
    pub const ALL: [Self; 12] = [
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
    ];

    pub fn is_truncated(self) -> bool {
        !matches!(self, Self::Root | Self::RootByGuess)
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
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFrame {
    pub function: Arc<str>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
}

/// A hot function's machine code, kept so that it can be shown without the binary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Code {
    pub module: u32,
    pub address: u64,
    pub bytes: Vec<u8>,
    pub lines: Vec<CodeLine>,
}

/// The source of the instructions from `offset` in a [`Code`] up to the next line's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLine {
    pub offset: u32,
    pub file: Arc<str>,
    pub line: u32,
}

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ModuleKind {
    /// An ELF file or the vDSO: the address that `objdump` shows.
    Binary,
    /// A file that could not be read while recording: an offset in the file.
    Unreadable,
    /// An offset from the start of the kernel's text, which hides where it was loaded.
    Kernel,
    /// Code that no file backs: the address at run time.
    Anonymous,
    /// Code that a JIT announced in a jitdump or map file. From here on, a frame's address is a
    /// serial number, since such code moves and its memory is reused.
    Jit,
    /// Java's kinds of code are modules with one path, so that a method has one row.
    JavaInterpreted,
    JavaC1,
    JavaC2,
    /// Compiled to be entered in the middle of a running loop.
    JavaC1Osr,
    JavaC2Osr,
    /// Compiled through JVMCI, as by Graal.
    JavaJvmci,
    /// A native method's own frame, between Java and the C function.
    JavaNative,
    /// Code that the JVM generated and that belongs to no method.
    JavaStub,
}

impl ModuleKind {
    /// The kind of a frame in such a module, as users see it. Of a frame's
    /// [`FrameName::source`], all but the last are inlined.
    pub fn frame_kind(self, is_inlined: bool) -> &'static str {
        match self {
            _ if is_inlined => "inlined",
            Self::Binary | Self::Unreadable => "native",
            Self::Kernel => "kernel",
            Self::Anonymous => "unknown",
            Self::Jit => "jit",
            Self::JavaInterpreted => "interpreted",
            Self::JavaC1 => "c1",
            Self::JavaC2 => "c2",
            Self::JavaC1Osr => "c1-osr",
            Self::JavaC2Osr => "c2-osr",
            Self::JavaJvmci => "jvmci",
            Self::JavaNative => "jni",
            Self::JavaStub => "stub",
        }
    }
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
    /// At the root, but with outer frames from the stack as it was a little earlier or later.
    RootByInference = 12,
    /// At the root, but a precise sample's interrupt came too late to prove its caller.
    RootByTiming = 13,
    /// By a precise sample's interrupt, the next frame had gone.
    Overtaken = 14,
}

impl StackEnd {
    /// In the order of their numbers.
    pub const ALL: [Self; 15] = [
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
    ];

    pub fn is_truncated(self) -> bool {
        !matches!(
            self,
            Self::Root | Self::RootByGuess | Self::RootByInference | Self::RootByTiming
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

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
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

//! Where CPython keeps things, as byte offsets. They hold for all releases of a minor version.

use std::ops::RangeInclusive;

pub(super) const MINOR_VERSIONS: RangeInclusive<u8> = 9..=14;

// In any object
pub(super) const TYPE: u64 = 8;
pub(super) const SIZE: u64 = 16;
// In a type
pub(super) const BASIC_SIZE: u64 = 32;
// In a `bytes`
pub(super) const BYTES: u64 = 32;
// In a `str`
pub(super) const STRING_STATE: u64 = 32;
// In a thread state
pub(super) const NEXT_THREAD: u64 = 8;

pub(super) const GIL_BYTES: u64 = 208;
/// Bytecode consists of units of an opcode and an argument.
pub(super) const UNIT: u64 = 2;

#[derive(Clone)]
pub(super) struct Layout {
    pub minor: u8,
    /// In `_PyRuntime`.
    pub first_interpreter: u64,
    pub next_interpreter: u64,
    pub first_thread: u64,
    /// In a thread state: its frame, or in 3.11 and 3.12 its `_PyCFrame`.
    pub current: u64,
    /// In a thread state, from 3.11: the kernel's id for the thread.
    pub task_id: u64,
    /// Up to 3.11 the GIL itself, in `_PyRuntime`. Later a pointer to it, in an interpreter.
    pub gil: u64,
    pub frame: FrameLayout,
    pub code: CodeLayout,
    /// Where the characters of a `str` start, if they are all ASCII and if not.
    pub characters: (u64, u64),
    pub tuple_items: u64,
    /// The opcodes that end a frame.
    pub returns: &'static [u8],
}

#[derive(Clone, Copy)]
pub(super) struct FrameLayout {
    pub code: u64,
    pub previous: u64,
    /// From 3.11.
    pub instruction: u64,
    /// In 3.11, the flag of a C frame's first frame. Later, the frame's owner.
    pub mark: u64,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub(super) struct CodeLayout {
    pub basic_size: u64,
    pub flags: u64,
    pub first_line: u64,
    pub names: u64,
    pub file: u64,
    pub name: u64,
    /// Before 3.11 there is only the plain name.
    pub qualified_name: u64,
    pub lines: u64,
    /// From 3.11 the bytecode itself, and before that a pointer to a `bytes`.
    pub bytecode: u64,
    /// The counts of words that a frame has after its header.
    pub frame_words: &'static [u64],
}

impl Layout {
    /// `runtime` holds the first bytes of `_PyRuntime`. From 3.13 they give the offsets that may
    /// change between releases.
    pub fn of(minor: u8, runtime: &[u8]) -> Option<Self> {
        let v9 = Self {
            minor,
            first_interpreter: 32,
            next_interpreter: 0,
            first_thread: 8,
            current: 24,
            task_id: 0,
            gil: 352,
            frame: FrameLayout {
                code: 32,
                previous: 24,
                instruction: 0,
                mark: 0,
                size: 40,
            },
            code: CodeLayout {
                basic_size: 176,
                flags: 36,
                first_line: 40,
                names: 64,
                file: 104,
                name: 112,
                qualified_name: 112,
                lines: 120,
                bytecode: 48,
                frame_words: &[],
            },
            characters: (48, 72),
            tuple_items: 24,
            returns: &[],
        };
        let inline_code = |basic_size, first_line, frame_words| CodeLayout {
            basic_size,
            flags: 48,
            first_line,
            names: 32,
            file: 112,
            name: 120,
            qualified_name: 128,
            lines: 136,
            bytecode: basic_size,
            frame_words,
        };
        let frame = |code, previous, mark, size| FrameLayout {
            code,
            previous,
            instruction: 56,
            mark,
            size,
        };
        let v11 = Self {
            first_interpreter: 40,
            first_thread: 16,
            current: 56,
            task_id: 160,
            gil: 360,
            frame: frame(32, 48, 68, 72),
            code: inline_code(184, 72, &[68, 76]),
            returns: &[83, 75],
            ..v9
        };
        let v12 = Self {
            first_thread: 72,
            task_id: 144,
            gil: 384,
            frame: frame(0, 8, 70, 72),
            code: inline_code(192, 68, &[64, 72]),
            characters: (40, 56),
            returns: &[83, 75, 121],
            ..v11
        };
        let described = |current_at| {
            runtime.starts_with(b"xdebugpy").then_some(Self {
                first_interpreter: word(runtime, 40)?,
                next_interpreter: word(runtime, 64)?,
                first_thread: word(runtime, 72)?,
                current: word(runtime, current_at)?,
                task_id: word(runtime, current_at + 16)?,
                gil: 16,
                ..v12
            })
        };
        match minor {
            9 | 10 => Some(v9),
            11 => Some(v11),
            12 => Some(v12),
            13 => Some(Self {
                code: inline_code(200, 68, &[64, 72]),
                returns: &[36, 35, 103],
                ..described(184)?
            }),
            14 => Some(Self {
                frame: frame(0, 8, 74, 80),
                code: inline_code(208, 68, &[64, 72]),
                tuple_items: 32,
                returns: &[35, 34],
                ..described(208)?
            }),
            _ => None,
        }
    }

    /// Whether one C frame runs many Python frames.
    pub fn inlines_calls(&self) -> bool {
        self.minor >= 11
    }
}

pub(super) fn word(bytes: &[u8], offset: u64) -> Option<u64> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    rest.first_chunk().copied().map(u64::from_le_bytes)
}

pub(super) fn int(bytes: &[u8], offset: u64) -> Option<u32> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    rest.first_chunk().copied().map(u32::from_le_bytes)
}

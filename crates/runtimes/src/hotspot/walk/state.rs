//! One walk in progress, and the steps that take only the stack.

use iced_x86::Register;
use pitot_unwind::{Cursor, End, Frame, Position, Stack, dwarf_number};

use crate::hotspot::jvm::{Jvm, STALE, UNREAD};
use crate::hotspot::methods::Missing;
use crate::hotspot::prologue::Shape;

/// What one frame gives. One that is all but dropped has no name.
pub(in crate::hotspot) struct Step {
    pub frame: Option<Frame>,
    /// For a compiled frame, with the sp that it had before any adapter extended it.
    pub caller: Result<Position, End>,
}

pub(in crate::hotspot) struct Walk<'a> {
    pub jvm: &'a mut Jvm,
    pub time: u64,
    pub stack: &'a Stack<'a>,
    /// Whether an address is in the code of a file.
    pub is_native: &'a dyn Fn(u64) -> bool,
    /// Some caller was found by searching the stack.
    pub guessed: bool,
    pub missing: Option<Missing>,
}

impl<'a> Walk<'a> {
    pub fn new(
        jvm: &'a mut Jvm,
        time: u64,
        stack: &'a Stack<'a>,
        is_native: &'a dyn Fn(u64) -> bool,
    ) -> Self {
        jvm.changes.catch_up(&jvm.vm, time);
        jvm.code.limit_size();
        Walk {
            jvm,
            time,
            stack,
            is_native,
            guessed: false,
            missing: None,
        }
    }

    pub fn unnamed(&mut self, missing: Missing) -> Frame {
        self.missing = Some(missing);
        self.jvm.label(match missing {
            Missing::Unread => UNREAD,
            Missing::Stale | Missing::Invalid => STALE,
        })
    }

    /// The caller of a frame with this shape.
    pub fn by_shape(&self, at: Position, shape: Shape) -> Result<Position, End> {
        let slot = at.sp.wrapping_add(shape.depth);
        Ok(Position {
            pc: self.stack.read(slot)?,
            sp: slot.wrapping_add(8),
            fp: match shape.has_saved_fp {
                true => self.stack.read(slot.wrapping_sub(8))?,
                false => at.fp,
            },
        })
    }

    /// The caller of a frame that starts with `push rbp; mov rbp, rsp`.
    pub fn by_frame_pointer(&self, at: Position) -> Result<Position, End> {
        const MAX_FRAME_BYTES: u64 = 1 << 20;
        let depth = at.fp.wrapping_sub(at.sp);
        match depth < MAX_FRAME_BYTES && depth.is_multiple_of(8) {
            true => self.by_shape(at, Shape::whole(depth + 16)),
            false => Err(End::BadFrame),
        }
    }

    pub fn register(&self, registers: &Cursor, register: Register) -> Result<u64, End> {
        let number = dwarf_number(register).ok_or(End::BadFrame)?;
        (registers.get(number as u8, self.stack)).or(Err(End::BadFrame))
    }
}

pub(super) fn is_past_copy(end: End) -> bool {
    matches!(end, End::CopyExhausted | End::StackUnreadable)
}

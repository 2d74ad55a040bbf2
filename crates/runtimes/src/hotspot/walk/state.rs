//! One walk in progress, and the steps that take only the stack.

use pitot_unwind::{Arch, Cursor, End, Frame, Position, Stack};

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
    /// The link register, while the walk is in the frame where execution stopped.
    pub link: Option<u64>,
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
            link: None,
        }
    }

    pub fn arch(&self) -> Arch {
        self.jvm.vm.layout.arch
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
        if shape.is_linked {
            let pc = self.link.ok_or(End::BadFrame)?;
            return Ok(Position { pc, sp: slot, ..at });
        }
        Ok(Position {
            pc: self.arch().strip(self.stack.read(slot)?),
            sp: slot.wrapping_add(8),
            fp: match shape.has_saved_fp {
                true => self.stack.read(slot.wrapping_sub(8))?,
                false => at.fp,
            },
        })
    }

    /// The caller of code that has done nothing to the stack.
    pub fn by_call(&self, at: Position) -> Result<Position, End> {
        self.by_shape(at, Shape::frameless(self.arch()))
    }

    /// The caller of a frame whose frame pointer points at the record that ends it.
    pub fn by_frame_pointer(&self, at: Position) -> Result<Position, End> {
        const MAX_FRAME_BYTES: u64 = 1 << 20;
        let depth = at.fp.wrapping_sub(at.sp);
        match depth < MAX_FRAME_BYTES && depth.is_multiple_of(8) {
            true => self.by_shape(at, Shape::whole(depth + 16)),
            false => Err(End::BadFrame),
        }
    }

    pub fn register(&self, registers: &Cursor, number: u8) -> Result<u64, End> {
        (registers.get(number, self.stack)).or(Err(End::BadFrame))
    }
}

pub(super) fn is_past_copy(end: End) -> bool {
    matches!(end, End::CopyExhausted | End::StackUnreadable)
}

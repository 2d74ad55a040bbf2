//! Where a walk came to the end of its copy.

use crate::cursor::Cursor;
use crate::stack::Stack;
use crate::walk::Walk;
use crate::{AddressSpace, Frame};

/// A frame pointer further than this above the stack pointer holds something else.
const MAX_FRAME_BYTES: u64 = 1 << 32;

/// The last frame that a sample's copy showed.
#[derive(Clone)]
pub struct Cut {
    pub(crate) cursor: Cursor,
    pub(crate) is_exact: bool,
    place: Place,
    /// How many frames the walk's vector held, with this one.
    pub frame_count: usize,
}

/// Walks from cuts at the same place go the same way through the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    frame: Frame,
    sp: u64,
    fp: Option<u64>,
}

impl Cut {
    pub(crate) fn at<S: AddressSpace>(
        walk: &Walk<S>,
        cursor: &Cursor,
        stack: &Stack,
    ) -> Option<Cut> {
        // A precise sample's walk may stop before its cursor has caught up with its frames.
        let site = (walk.site).filter(|site| site.pc().wrapping_add(site.bias) == cursor.pc)?;
        let fp = cursor.get(cursor.arch.fp(), stack).ok();
        Some(Cut {
            cursor: cursor.detached(stack),
            is_exact: site.exact,
            place: Place {
                frame: site.frame,
                sp: cursor.sp,
                fp: fp.filter(|fp| fp.wrapping_sub(cursor.sp) < MAX_FRAME_BYTES),
            },
            frame_count: walk.frames.len(),
        })
    }

    pub fn place(&self) -> Place {
        self.place
    }

    pub fn pc(&self) -> u64 {
        self.cursor.pc
    }

    pub fn sp(&self) -> u64 {
        self.cursor.sp
    }
}

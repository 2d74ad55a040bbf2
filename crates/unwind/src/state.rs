//! What one walk leaves for the next.

use crate::Arch;
use crate::cache::Cache;
use crate::precise::Histories;
use crate::rule::GeneralRule;

/// How far a walk trusts frame pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Where nothing better is known, and the stack then says so.
    Auto,
    /// Fully. A small stack copy still finds the callers of frameless leaves.
    FramePointers,
    /// Never.
    Dwarf,
}

pub(crate) struct State {
    pub arch: Arch,
    pub method: Method,
    pub cache: Cache,
    pub frame_record: GeneralRule,
    pub histories: Histories,
}

impl State {
    pub fn new(arch: Arch, method: Method) -> State {
        State {
            arch,
            method,
            cache: Cache::new(arch),
            frame_record: GeneralRule::frame_record(arch),
            histories: Histories::default(),
        }
    }
}

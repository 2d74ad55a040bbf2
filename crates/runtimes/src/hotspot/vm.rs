//! The parts of a JVM that never change.

use pitot_unwind::Frame;

use super::kind::Kind;
use super::layout::Layout;
use super::memory::Memory;
use crate::names::plain;

pub(super) struct Vm {
    pub memory: Memory,
    pub layout: Layout,
    pub call_stub_return: u64,
    pub top_tier_is_jvmci: bool,
}

impl Vm {
    pub fn is_alive(&self) -> bool {
        self.memory.word(self.layout.call_stub_return).is_some()
    }

    pub fn label(&self, kind: Kind, name: &str) -> Frame {
        self.memory.0.frame(kind, vec![plain(name)])
    }
}

//! A sample that stays in its batch's buffer, so that the one sequencer need not move it.

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

use super::backlog::Buffer;
use super::span::Span;
use crate::decode::record::Sample;

pub(crate) struct HeldSample {
    buffer: Arc<Buffer>,
    position: usize,
}

impl HeldSample {
    pub fn new(buffer: Arc<Buffer>, position: usize) -> Self {
        Self { buffer, position }
    }

    /// What its spans are of.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer.bytes
    }
}

impl Deref for HeldSample {
    type Target = Sample<Span>;

    fn deref(&self) -> &Sample<Span> {
        &self.buffer.samples[self.position]
    }
}

impl Borrow<Sample<Span>> for HeldSample {
    fn borrow(&self) -> &Sample<Span> {
        self
    }
}

//! Counts the bytes that wait in the pipeline, and lends the buffers that hold them.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};

pub(crate) struct Backlog {
    bytes: AtomicUsize,
    limit: usize,
    /// Used again because a fresh buffer costs a page fault for every 4 KiB.
    spare: (Sender<Vec<u8>>, Receiver<Vec<u8>>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Pressure {
    Normal,
    ShedStacks,
    DropSamples,
}

/// The variable-length parts of a batch of records. It counts as backlog until it is dropped.
pub(crate) struct Buffer {
    pub bytes: Vec<u8>,
    weight: usize,
    backlog: Arc<Backlog>,
}

impl Backlog {
    pub fn new(limit: usize, spare_buffers: usize) -> Arc<Self> {
        Arc::new(Self {
            bytes: AtomicUsize::new(0),
            limit,
            spare: crossbeam_channel::bounded(spare_buffers),
        })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn pressure(&self) -> Pressure {
        match self.bytes() / self.limit {
            0 => Pressure::Normal,
            1..4 => Pressure::ShedStacks,
            _ => Pressure::DropSamples,
        }
    }

    pub fn empty_buffer(&self) -> Vec<u8> {
        self.spare.1.try_recv().unwrap_or_default()
    }

    /// `overhead` is the memory that the batch takes outside `bytes`.
    pub fn hold(self: &Arc<Self>, bytes: Vec<u8>, overhead: usize) -> Arc<Buffer> {
        let weight = bytes.len() + overhead;
        self.bytes.fetch_add(weight, Relaxed);
        Arc::new(Buffer {
            bytes,
            weight,
            backlog: self.clone(),
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.backlog.bytes.fetch_sub(self.weight, Relaxed);
        self.bytes.clear();
        // With enough spares already, this one is freed.
        let _ = self.backlog.spare.0.try_send(mem::take(&mut self.bytes));
    }
}

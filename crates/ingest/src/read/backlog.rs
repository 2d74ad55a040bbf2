//! Counts the bytes that wait in the pipeline, and lends the buffers that hold them.

use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::span::Span;
use crate::decode::record::Sample;

const HALVINGS_PER_LIMIT: usize = 4;
/// If even this is too many, the pipeline has stalled.
pub(crate) const MAX_ONE_IN: u32 = 256;

pub(crate) struct Backlog {
    bytes: AtomicUsize,
    limit: usize,
    /// Used again because a fresh buffer costs a page fault for every 4 KiB.
    spare: Mutex<Vec<Vec<u8>>>,
    max_spares: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Pressure {
    Normal,
    ShedStacks,
    DropSamples,
}

/// A batch's samples, and their variable-length parts. It counts as backlog until it is dropped.
pub(crate) struct Buffer {
    pub samples: Vec<Sample<Span>>,
    pub bytes: Vec<u8>,
    weight: usize,
    backlog: Arc<Backlog>,
}

impl Backlog {
    pub fn new(limit: usize, max_spares: usize) -> Arc<Self> {
        Arc::new(Self {
            bytes: AtomicUsize::new(0),
            limit,
            spare: Mutex::default(),
            max_spares,
        })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Of its limit.
    pub fn share(&self) -> f64 {
        self.bytes() as f64 / self.limit as f64
    }

    pub fn pressure(&self) -> Pressure {
        match self.bytes() / self.limit {
            0 => Pressure::Normal,
            1..4 => Pressure::ShedStacks,
            _ => Pressure::DropSamples,
        }
    }

    /// Of the samples that can stand for others, one in so many is kept. Beyond the limit the
    /// rate halves again and again, so it settles at what the pipeline can do.
    pub fn one_in(&self) -> u32 {
        let excess = self.bytes().checked_sub(self.limit);
        let halvings = excess.map_or(0, |excess| 1 + excess * HALVINGS_PER_LIMIT / self.limit);
        MAX_ONE_IN.min(1 << halvings.min(31))
    }

    pub fn empty_buffer(&self) -> Vec<u8> {
        // A reader must not wait for a thread of lower priority.
        self.spare
            .try_lock()
            .ok()
            .and_then(|mut spare| spare.pop())
            .unwrap_or_default()
    }

    /// `overhead` is the memory that the batch takes outside `bytes`.
    pub fn hold(
        self: &Arc<Self>,
        samples: Vec<Sample<Span>>,
        bytes: Vec<u8>,
        overhead: usize,
    ) -> Arc<Buffer> {
        let weight = bytes.len() + overhead;
        self.bytes.fetch_add(weight, Relaxed);
        Arc::new(Buffer {
            samples,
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
        if let Ok(mut spare) = self.backlog.spare.lock()
            && spare.len() < self.backlog.max_spares
        {
            spare.push(mem::take(&mut self.bytes));
        }
    }
}

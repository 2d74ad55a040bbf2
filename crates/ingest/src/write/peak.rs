//! Finds the moment at which all the processes together held the most bytes, and the blocks of it.
//!
//! The greatest estimate would be that of any moment when a brief block happened to be sampled with
//! a great weight. So the peak is the moment with the most bytes beyond doubt.

use pitot_result::{Diagnostic, diagnostic};

use super::heap::{Block, LARGE_BYTES};
use crate::decode::heap::Estimate;

/// Of a 95 % interval.
const Z: f64 = 1.96;
const MAX_MARGIN: f64 = 0.1;
/// The relative error of a tenth of the bytes, over that of them all.
const ERROR_OF_A_TENTH: f64 = 3.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Held {
    pub block: Block,
    pub weight: u64,
    /// The log's id of the one that allocated it.
    pub thread: u32,
    /// Counts the blocks that came before it.
    number: u64,
}

#[derive(Default)]
pub(crate) struct Peak {
    pub is_on: bool,
    pub has_overflowed: bool,
    pub time: u64,
    /// Those of the peak that have been released since.
    pub blocks: Vec<Held>,
    now: Estimate,
    count: u64,
    /// The largest block that stood for others, of which one may have been held unseen.
    largest_sampled: u64,
    /// With the count of blocks until then.
    greatest: Option<(Estimate, u64)>,
}

impl Peak {
    pub fn hold(&mut self, block: Block, weight: u64, thread: u32) -> Held {
        let held = Held {
            block,
            weight,
            thread,
            number: self.count,
        };
        self.count += 1;
        if weight > block.size && block.size >= LARGE_BYTES {
            self.largest_sampled = self.largest_sampled.max(block.size);
        }
        self.now.add(block.size, weight);
        held
    }

    pub fn release(&mut self, held: Held) {
        self.now.remove(held.block.size, held.weight);
        if self.has(&held) {
            self.blocks.push(held);
        }
    }

    /// For a block that is still held.
    pub fn has(&self, held: &Held) -> bool {
        held.weight > 0 && self.greatest.is_some_and(|(_, count)| held.number < count)
    }

    pub fn bytes(&self) -> u128 {
        self.greatest.map_or(0, |(greatest, _)| greatest.bytes)
    }

    pub fn consider(&mut self, time: u64) {
        let is_greater = |(greatest, _): (Estimate, u64)| self.now.least() > greatest.least();
        if self.is_on && self.now.bytes > 0 && self.greatest.is_none_or(is_greater) {
            (self.greatest, self.time) = (Some((self.now, self.count)), time);
            self.blocks.clear();
        }
    }

    pub fn note(&self) -> Option<Diagnostic> {
        if self.has_overflowed {
            return Some(diagnostic!(
                AllocationsLost,
                "the program held more sampled blocks than pitot can follow, so peak-bytes is too low"
            ));
        }
        let (greatest, _) = self.greatest?;
        let share = self.largest_sampled as f64 / greatest.bytes as f64;
        if share > MAX_MARGIN / 10.0 {
            let warning = diagnostic!(
                PeakUncertain,
                "peak-bytes may lack blocks of up to {percent} % of it, because the program made large ones faster than pitot could take them",
                percent = (100.0 * share).round()
            );
            return Some(
                warning.with_help("leave pitot a free CPU, or compare it with `resident`; allocated-bytes is not affected"),
            );
        }
        let margin = Z * ERROR_OF_A_TENTH * greatest.error() / greatest.bytes as f64;
        (margin > MAX_MARGIN).then(|| {
            diagnostic!(
                PeakUncertain,
                "a row with a tenth of peak-bytes may be off by {percent} %, because the program holds little of what it allocates",
                percent = (100.0 * margin).round()
            )
            .with_help("larger rows are more exact, and allocated-bytes is not affected")
        })
    }
}

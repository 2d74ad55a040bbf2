//! How often an event can be expected to happen, for the guard against floods of samples.

use crate::{Encoding, Event, EventKind};

/// Intel gives branches a sample-after value of 400,000, and misses and the like less.
const COMMON_PERIOD: u64 = 400_000;
/// The generic `cache-references`, `cache-misses` and `branch-misses`.
const RARE_GENERIC: [u8; 3] = [2, 3, 5];
/// AMD's and Arm's tables give no period, so the name must tell, be it theirs or PAPI's.
const RARE_WORDS: [&str; 14] = [
    "mis",
    "_msp",
    "_dcm",
    "_icm",
    "_ldm",
    "_stm",
    "fill",
    "remote",
    "tlb",
    "l2",
    "l3",
    "ll_",
    "exc_",
    "interrupt",
];

impl Event {
    /// Whether ordinary code can cause it every few cycles, so that a short period floods the
    /// machine. A hardware event of which nothing is known is taken to be.
    pub fn is_as_common_as_cycles(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        let is_common = |encoding: &Encoding| {
            let is_generic_miss = encoding.is_generic_cache && encoding.config >> 16 & 1 == 1;
            match (encoding.default_period, encoding.generic_hardware()) {
                _ if is_generic_miss || encoding.is_generic_beyond_the_core() => false,
                _ if encoding.is_generic_cache => true,
                (_, Some(number)) => !RARE_GENERIC.contains(&number),
                (Some(period), _) => period >= COMMON_PERIOD || name.starts_with("br"),
                (None, _) => !RARE_WORDS.iter().any(|word| name.contains(word)),
            }
        };
        match self.kind {
            EventKind::Clock => true,
            EventKind::Hardware => self.encodings.iter().any(is_common),
            _ => false,
        }
    }
}

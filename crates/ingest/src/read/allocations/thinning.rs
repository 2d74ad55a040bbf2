//! Samples again, at the usual period, the extra blocks that were freed before they could matter.
//! As in the library, one random byte is picked in each period of a group.

use std::hash::{BuildHasher, RandomState};

use super::event::{Event, GROUPS};
use crate::decode::heap::HeapRecord;

/// One group's current period, how much of it has passed, and its picked byte.
#[derive(Clone, Copy, Default)]
struct Period {
    length: u64,
    passed: u64,
    picked: u64,
}

pub(super) struct Thinning {
    periods: Vec<Period>,
    random: RandomState,
    count: u64,
}

impl Thinning {
    pub fn new() -> Self {
        Self {
            periods: vec![Period::default(); GROUPS],
            random: RandomState::new(),
            count: 0,
        }
    }

    /// `brief` has the positions of allocations and their releases.
    pub fn apply(&mut self, events: &mut [Event], brief: &[[usize; 2]]) {
        for &[allocation, release] in brief {
            let Event::Allocated(own) = &mut events[allocation] else {
                continue;
            };
            if !own.is_extra() {
                continue;
            }
            // What it holds stays as it is: the peak does not rest on the others' stand-in.
            own.block.weight = self.pass(own.group, own.block.weight, own.usual_period);
            if own.block.weight == 0 {
                events[allocation] = Event::Nothing;
                // An unmapping may cover other blocks too.
                if let Event::Other(HeapRecord::Freed { .. }) = events[release] {
                    events[release] = Event::Nothing;
                }
            }
        }
    }

    /// Gives the lengths of the periods whose picked byte is among the next `bytes`, which are
    /// fewer than `next_length`.
    fn pass(&mut self, group: usize, mut bytes: u64, next_length: u64) -> u64 {
        let (period, mut weight) = (&mut self.periods[group], 0);
        while bytes > 0 {
            if period.passed == period.length {
                self.count += 1;
                *period = Period {
                    length: next_length,
                    passed: 0,
                    picked: self.random.hash_one(self.count) % next_length,
                };
            }
            let step = bytes.min(period.length - period.passed);
            if (period.passed..period.passed + step).contains(&period.picked) {
                weight += period.length;
            }
            period.passed += step;
            bytes -= step;
        }
        weight
    }
}

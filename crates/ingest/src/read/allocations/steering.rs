//! Decides which groups the library is to sample more closely, for the peak's sake: those that
//! are growing, or have not yet been seen at work. The program pays for it, so only a rising peak buys more samples.

use super::event::{Event, GROUPS};
use super::live::Changes;

/// With periods of this part of the peak, a site with a tenth of it has a standard error of 3 %.
const SAMPLES_IN_A_PEAK: u64 = 4096;
/// A group that keeps less than one part in so many of its bytes would cost too much.
const MAX_TURNOVER: f64 = 32.0;
/// A group's growth shows only at each of its samples, so it counts for this many.
const PERIODS_OF_GRACE: f64 = 4.0;
/// What a group may allocate before it is judged.
const FIRST_BYTES: f64 = 4096.0;
/// A sample costs the program about this, and 1 ns more for each word of its stack.
const SAMPLE_NS: f64 = 400.0;
const NS_FOR_A_DOUBLING: f64 = SAMPLES_IN_A_PEAK as f64 * MAX_TURNOVER * (SAMPLE_NS + 100.0);
const MAX_SAVED_NS: f64 = 10e6;
/// A smaller peak buys nothing.
const MIN_PEAK: f64 = (256 << 10) as f64;
/// A shorter one would fill the ring between two readings.
const MIN_PERIOD: u64 = 512;
/// A block of this part of the peak is always reported.
const SURE_SHARE: u64 = 128;

pub(super) struct Wishes {
    pub sure_bytes: u64,
    /// For each group, the period's logarithm plus 1, or 0 for any.
    pub periods: [u8; GROUPS],
}

#[derive(Clone, Copy, Default)]
struct Group {
    /// It has grown if it holds more than this, beyond doubt.
    level: f64,
    /// The bytes that it may yet allocate without growing.
    allowance: f64,
    usual_period: f64,
    /// In the latest batch. What it keeps of that shows only in the next.
    allocated: f64,
}

pub(super) struct Steering {
    groups: Vec<Group>,
    peak: f64,
    saved_ns: f64,
}

impl Steering {
    pub fn new() -> Self {
        let unseen = Group {
            allowance: FIRST_BYTES,
            ..Group::default()
        };
        Self {
            groups: vec![unseen; GROUPS],
            peak: 0.0,
            saved_ns: MAX_SAVED_NS,
        }
    }

    /// `events` are as the library reported them.
    pub fn update(&mut self, events: &[Event], changes: &Changes) {
        let sure_bytes = self.peak as u64 / SURE_SHARE;
        for event in events {
            if let Event::Allocated(own) = event {
                self.groups[own.group].usual_period = own.usual_period as f64;
                let is_sure = own.group >= GROUPS / 2 && own.block.size >= sure_bytes;
                if own.is_extra() && !is_sure {
                    self.saved_ns -= SAMPLE_NS + own.copy.length as f64;
                }
            }
        }
        let before = self.peak.max(MIN_PEAK);
        self.peak = self.peak.max(changes.peak);
        let earned = NS_FOR_A_DOUBLING * (self.peak.max(MIN_PEAK) / before).log2();
        self.saved_ns = (self.saved_ns + earned).clamp(-MAX_SAVED_NS, MAX_SAVED_NS);

        let each = changes.floors.iter().zip(&changes.allocated);
        for (group, (floor, &allocated)) in self.groups.iter_mut().zip(each) {
            let growth = (floor.least() - group.level).max(0.0);
            group.level = (group.level + growth).min(floor.most());
            let most = (PERIODS_OF_GRACE * MAX_TURNOVER * group.usual_period).max(FIRST_BYTES);
            let change = MAX_TURNOVER * growth - std::mem::replace(&mut group.allocated, allocated);
            group.allowance = (group.allowance + change).clamp(0.0, most);
        }
    }

    pub fn wishes(&self) -> Wishes {
        let bits = (self.peak as u64 / SAMPLES_IN_A_PEAK)
            .max(MIN_PERIOD)
            .ilog2() as u8;
        let is_wanted = |index: usize| self.groups[index].allowance > 0.0 && self.saved_ns > 0.0;
        Wishes {
            sure_bytes: self.peak as u64 / SURE_SHARE,
            periods: std::array::from_fn(|index| u8::from(is_wanted(index)) * (bits + 1)),
        }
    }
}

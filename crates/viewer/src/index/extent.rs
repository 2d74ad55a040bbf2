//! The stretch of time that a sample stands for, so that a timeline can spread it over its bins.

use pitot_analysis::Overview;
use pitot_result::Measure;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Extent {
    /// Its period is not a stretch of a thread's time.
    Point,
    /// Its period ends at its time, as with a sample of the clock.
    Before,
    /// Its time is the middle of its period, as with a piece of a wait.
    Around,
}

impl Extent {
    pub fn new(overview: &Overview, event: u32, is_piece: bool) -> Self {
        let has_waits = overview.has_waits();
        match overview.events[event as usize].measure {
            measure if measure.is_wall_clock_time() && is_piece => Self::Around,
            measure if measure.is_wall_clock_time() => Self::Before,
            Measure::CpuTime if has_waits => Self::Before,
            _ => Self::Point,
        }
    }

    /// The microseconds before and after a sample's time.
    pub fn reach_us(self, period: u64) -> (f64, f64) {
        let length = period as f64 / 1000.0;
        match self {
            Self::Point => (0.0, 0.0),
            Self::Before => (length, 0.0),
            Self::Around => (length / 2.0, length / 2.0),
        }
    }
}

//! Quantities that are read now and then during a run.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Unit;

const CPUS_IN_USE: &str = "cpus-in-use-";

/// Each has its points in the order in which they were added.
pub type AllSeries = BTreeMap<Series, Vec<Point>>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series {
    pub name: Cow<'static, str>,
    pub unit: Unit,
    pub subject: Subject,
}

impl Series {
    /// The memory that the program's processes hold. A page that they share counts for each.
    pub const RESIDENT: Self = Self {
        name: Cow::Borrowed("resident"),
        unit: Unit::Bytes,
        subject: Subject::Run,
    };

    /// The time so far for which just so many of the program's threads were running.
    pub fn cpus_in_use(count: usize) -> Self {
        Self {
            name: format!("{CPUS_IN_USE}{count}").into(),
            unit: Unit::Nanoseconds,
            subject: Subject::Run,
        }
    }

    /// The count that [`Self::cpus_in_use`] was given.
    pub fn cpu_count(&self) -> Option<u16> {
        self.name.strip_prefix(CPUS_IN_USE)?.parse().ok()
    }
}

/// Whose quantity it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Run,
    /// A position in the run's events.
    Event(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Point {
    /// From the start of the run.
    pub time_us: u64,
    pub value: u64,
}

/// The samples that a result lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Loss {
    /// Samples dropped because a ring was full.
    pub lost: u64,
    /// Times that the kernel stopped the event until its next tick for sampling too fast.
    pub throttled: u64,
    /// Samples that the recorder left out evenly, as it was behind. The others count for them.
    pub thinned: u64,
}

impl Loss {
    fn series(event: u32) -> [Series; 3] {
        ["lost", "throttled", "thinned"].map(|name| Series {
            name: name.into(),
            unit: Unit::Events,
            subject: Subject::Event(event),
        })
    }

    /// Adds each event's losses so far. An event that has had none gets no series.
    pub(crate) fn add_points(losses: &[Self], time_us: u64, all: &mut AllSeries) {
        for (event, loss) in (0..).zip(losses) {
            let own = Self::series(event).into_iter();
            for (series, value) in own.zip([loss.lost, loss.throttled, loss.thinned]) {
                if value > 0 {
                    all.entry(series)
                        .or_default()
                        .push(Point { time_us, value });
                }
            }
        }
    }

    pub(crate) fn latest(event: u32, all: &AllSeries) -> Self {
        let latest = |series| Some(all.get(&series)?.last()?.value);
        let [lost, throttled, thinned] =
            Self::series(event).map(|series| latest(series).unwrap_or(0));
        Self {
            lost,
            throttled,
            thinned,
        }
    }
}

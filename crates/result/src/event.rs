//! An event as a run has stored it.

use serde::{Deserialize, Serialize};

use crate::Column;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Event {
    pub name: String,
    pub unit: Unit,
    pub rate: Rate,
    pub user: bool,
    pub kernel: bool,
    pub measures: Measure,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Nanoseconds,
    Events,
    Bytes,
    /// A later release's.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rate {
    /// Samples a second; the kernel adjusts the period.
    Frequency(u64),
    /// Events for each sample.
    Period(u64),
    /// No samples, only the counter's total.
    Counted,
}

/// What an event counts, however it was spelled or named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    CpuTime,
    /// The part of it in user mode, or in the kernel.
    ModeTime,
    /// A thread's time while it is blocked.
    WaitTime,
    /// A thread's time while it is ready to run and has no CPU.
    QueueTime,
    ElapsedTime,
    /// Unhalted ones, of the core or of a reference clock.
    Cycles,
    /// Retired ones.
    Instructions,
    Bytes,
    Occurrences,
    /// The records in the branch stacks of other events' samples: all, and those of mispredictions.
    BranchRecords,
    MispredictionRecords,
    #[serde(other)]
    Other,
}

impl Event {
    /// The columns of [`Measure::BranchRecords`]: where the branch went, and where the straight run
    /// of code that it ends began. Each is known only within the branch's own module.
    pub const BRANCH_TARGET: &str = "branch_target";
    pub const RUN_START: &str = "run_start";

    /// True for the times that `--waits` adds.
    pub fn is_from_switches(&self) -> bool {
        self.rate != Rate::Counted && self.measures.is_wall_clock_time()
    }

    /// True for the bytes that `--allocations` adds.
    pub fn is_of_allocations(&self) -> bool {
        self.measures == Measure::Bytes
    }
}

impl Measure {
    pub fn is_wall_clock_time(self) -> bool {
        matches!(self, Self::ElapsedTime | Self::WaitTime | Self::QueueTime)
    }

    pub fn is_from_branch_stacks(self) -> bool {
        matches!(self, Self::BranchRecords | Self::MispredictionRecords)
    }

    /// For an event of which no more is known. It goes by the usual names, and takes any other
    /// event in nanoseconds for a clock.
    pub fn of_name(name: &str, unit: Unit) -> Self {
        let name = name.to_ascii_lowercase();
        match name.split(':').next().unwrap_or_default() {
            "cpu-clock" | "task-clock" => Self::CpuTime,
            "duration_time" => Self::ElapsedTime,
            "cycles" | "cpu-cycles" | "ref-cycles" | "clockticks" => Self::Cycles,
            "cpu_clk_unhalted.thread" => Self::Cycles,
            "instructions" => Self::Instructions,
            name if name.starts_with("inst_retired") => Self::Instructions,
            _ if unit == Unit::Nanoseconds => Self::CpuTime,
            _ => Self::Occurrences,
        }
    }
}

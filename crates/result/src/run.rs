//! One launch of the program: what was asked for, and how it went.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Event, Loss, PostMortem, Setup, version_1};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// From 1.
    pub id: u32,
    pub status: RunStatus,
    /// A sample names its event by its position here.
    #[serde(deserialize_with = "version_1::events")]
    pub events: Vec<Event>,
    pub stacks: Stacks,
    /// How many bytes of stack the kernel copied for a sample, for the event that got the fewest.
    pub stack_bytes: u32,
    /// How often the run has been started. Each attempt has a log of its own.
    pub attempt: u32,
    pub started_unix_ms: Option<u64>,
    /// Absent when the recorder did not see the run end.
    pub outcome: Option<Outcome>,
    pub error: Option<String>,
    #[serde(deserialize_with = "version_1::notes")]
    pub notes: Vec<Diagnostic>,
    /// When the events were on. Empty if that was from start to end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
    #[serde(default)]
    pub setup: Setup,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub post_mortem: Option<PostMortem>,
}

/// Times are from the start of the run, as the samples' are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub start_us: u64,
    /// Absent while it is open.
    pub end_us: Option<u64>,
}

/// A moment that the user or the program has named.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub label: String,
    pub time_us: u64,
}

impl Run {
    pub fn pending(id: u32, events: Vec<Event>, stacks: Stacks) -> Self {
        Self {
            id,
            status: RunStatus::Pending,
            events,
            stacks,
            stack_bytes: 0,
            attempt: 0,
            started_unix_ms: None,
            outcome: None,
            error: None,
            notes: Vec::new(),
            windows: Vec::new(),
            marks: Vec::new(),
            setup: Setup::default(),
            post_mortem: None,
        }
    }

    pub fn has_waits(&self) -> bool {
        self.events.iter().any(Event::is_from_switches)
    }

    /// All zero or absent if the recorder did not see the run end.
    pub fn totals(&self, event: usize) -> Totals {
        let totals = self
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.totals.get(event));
        totals.copied().unwrap_or_default()
    }

    /// How long the events were on, as far as is known.
    pub fn measured_time(&self) -> Duration {
        if self.windows.is_empty() {
            return Duration::from_nanos(
                self.outcome
                    .as_ref()
                    .map_or(0, |outcome| outcome.duration_ns),
            );
        }
        let length = |window: &Window| window.end_us.unwrap_or(0).saturating_sub(window.start_us);
        Duration::from_micros(self.windows.iter().map(length).fold(0, u64::saturating_add))
    }

    pub(crate) fn log_name(&self) -> String {
        format!("run-{:03}.{}.log", self.id, self.attempt)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Pending,
    Recording,
    Complete,
    Failed,
    Interrupted,
}

impl RunStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Recording => "recording",
            Self::Complete => "complete",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
        }
    }
}

/// How call stacks are gathered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stacks {
    Auto,
    Fp,
    Dwarf,
    None,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub duration_ns: u64,
    /// Absent when the program was still running as collection ended.
    pub exit: Option<Exit>,
    /// The program's CPU time with that of the children it waited for, if it ended.
    pub user_ns: u64,
    pub system_ns: u64,
    /// Absent unless a launched program ended.
    pub queued: Option<Queued>,
    /// One for each of the run's events.
    pub totals: Vec<Totals>,
    /// The work that was done while the events were on, to compare runs by.
    pub task_ns: Option<u64>,
    pub instructions: Option<u64>,
    /// Absent for the whole system.
    pub cpu_time: Option<CpuTime>,
}

/// A program's CPU time while the events were on, with that of its children.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CpuTime {
    pub user_ns: u64,
    pub system_ns: u64,
    /// The part of both in processes that gained privilege, and so lost their events.
    pub privileged_ns: u64,
    /// Threads and processes. Each leaves its last period unsampled.
    pub ended_tasks: u64,
    /// Those of them that were sampled more often, and so leave only a small part of one.
    pub oversampled_tasks: u64,
}

/// Bounds on how much of a run's duration is owed to waiting for a CPU on a busy machine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Queued {
    pub min_ns: u64,
    pub max_ns: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Code(i32),
    /// The name is kept because numbers differ between systems.
    Signal {
        number: i32,
        name: String,
    },
}

impl Exit {
    /// The status that a shell would show.
    pub fn status(&self) -> i32 {
        match self {
            Self::Code(code) => *code,
            Self::Signal { number, .. } => number.saturating_add(128),
        }
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal { name, .. } => write!(f, "was killed by {name}"),
        }
    }
}

/// One event's figures for a whole run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// Samples written to the log, so that a reader can tell how many damage has cost.
    pub samples: u64,
    /// The counter's own reading, not scaled.
    pub counted: Option<u64>,
    /// The share of the program's time for which the event had a counter; absent if all of it.
    pub share: Option<f64>,
    /// The share of the program's time on the CPUs that had the event; absent if all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<f64>,
    #[serde(flatten)]
    pub loss: Loss,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_measured_in_its_closed_windows_or_else_throughout() {
        let mut run = Run::pending(1, Vec::new(), Stacks::None);
        let totals = Totals {
            counted: Some(3),
            ..Totals::default()
        };
        run.outcome = Some(Outcome {
            duration_ns: 90_000,
            totals: vec![totals],
            ..Outcome::default()
        });
        assert_eq!([run.totals(0), run.totals(1)], [totals, Totals::default()]);
        assert_eq!(run.measured_time().as_micros(), 90);
        let windows = [(10, Some(15)), (20, Some(40)), (50, None)];
        run.windows = Vec::from(windows.map(|(start_us, end_us)| Window { start_us, end_us }));
        assert_eq!(run.measured_time().as_micros(), 25);
    }
}

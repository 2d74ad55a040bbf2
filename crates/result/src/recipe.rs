//! How a part was collected: what a reader needs to judge it, and `retry` to do it again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::OsText;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub scope: Scope,
    /// Whether attaching takes the children that already run. The scope then lists them too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub takes_children: bool,
    /// Absent for all of them.
    pub cpus: Option<Vec<u32>>,
    /// By name. Their samples are in the logs, and no report shows them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_processes: Vec<String>,
    pub timing: Timing,
    /// The user's own choice of stack copy.
    pub stack_bytes: Option<u32>,
    /// Whether stacks that are deeper than their copy are finished by inference.
    pub infers: bool,
    pub event_tables: Option<OsText>,
    /// The switches that say how language runtimes are told of the profiler.
    pub runtime_flags: Vec<String>,
    pub input: Input,
    pub program: Option<Fingerprint>,
    /// The programs and scripts among its arguments, if there are several runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wrapped: Vec<Fingerprint>,
    /// A hash that only the same user on the same machine gets from the same command.
    pub seal: String,
}

/// Whose events are measured. Beside any but `Program`, a command only sets the time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Program,
    Processes(Vec<u32>),
    System,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    pub delay: Duration,
    /// Time spent paused is not part of it.
    pub duration: Option<Duration>,
    pub starts_paused: bool,
    pub kills_program: bool,
    /// The program's end does not cut the duration short.
    pub outlasts_program: bool,
}

/// The program's standard input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    /// A terminal, or nothing.
    #[default]
    Device,
    Pipe,
    File {
        file: Fingerprint,
        offset: u64,
    },
}

/// Tells whether a file is still what it was.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub path: OsText,
    pub size: u64,
    /// Of up to a MiB at each end.
    pub crc32: u32,
    /// Seconds and nanoseconds, for a file that the checksum does not cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modified: Option<(i64, i64)>,
}

/// How one run's events were opened.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// For each event, the text that names it to the catalogue.
    pub spellings: Vec<String>,
    /// Positions in the run's events.
    pub groups: Vec<Vec<usize>>,
    /// The events that always have a counter, and those whose counts come in another's samples.
    pub pinned: Vec<usize>,
    pub carried: Vec<usize>,
    /// The event whose samples have branch stacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_branches: Option<usize>,
    /// Whether the groups are more than the counters hold at once.
    pub takes_turns: bool,
    /// Whether a counter is free to measure the run's work in instructions.
    pub counts_instructions: bool,
    /// The run's own event that counts them, if it has one.
    pub instructions_event: Option<usize>,
    /// How many of the run's notes were made before its launch, and so hold for another attempt.
    pub note_count: usize,
}

/// What a bug report needs of a run that failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PostMortem {
    pub call: Option<FailedCall>,
    /// The machine's settings, limits and load just then, as names and values.
    pub machine: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCall {
    pub name: String,
    pub errno: String,
    pub event: Option<String>,
}

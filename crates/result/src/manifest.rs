//! A part's manifest: everything about it but the samples.

use std::collections::HashSet;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::chunk::MAX_PAYLOAD;
use crate::{Command, Machine, Recipe, Recorder, Run, Secrets, unix_now_ms};

pub const FORMAT_VERSION: u32 = 2;
const WRITER: &str = concat!("pitot ", env!("CARGO_PKG_VERSION"));
/// Twice what a recording can ask for.
const MAX_EVENTS: usize = 20_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub writer: String,
    /// The same in every part of one result.
    pub job: String,
    pub rank: Option<Rank>,
    pub created_unix_ms: u64,
    pub command: Command,
    /// Whether secrets were taken out of the command, so that it cannot be run as it stands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    #[serde(skip)]
    pub secrets: Secrets,
    pub machine: Machine,
    /// Absent if pitot did not collect the samples itself.
    #[serde(default)]
    pub recipe: Option<Recipe>,
    /// The requested events, in the user's order. Runs may each hold some of them.
    pub events: Vec<String>,
    /// For the events whose counts stand for a physical quantity.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scales: Vec<Scale>,
    /// Kept here so that a result reads the same where the tables are different.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    pub runs: Vec<Run>,
    /// What the recorder did, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub journal: Vec<JournalEntry>,
    /// Present until the recorder has finished with the part.
    pub recorder: Option<Recorder>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    /// Of the result's events and of numbers, as `docs/metrics.md` has it.
    pub formula: String,
    pub description: String,
    /// Empty for a plain ratio.
    pub unit: String,
    pub advice: Option<Advice>,
}

/// One count of `event` is `factor` of `unit`, such as 2^-32 Joules.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub event: String,
    pub factor: f64,
    pub unit: String,
}

/// What it suggests when a metric is high.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub above: f64,
    pub text: String,
    /// The metric that this one is a part of, as in top-down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The analysis that divides it further.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deeper: Option<String>,
    /// The event whose samples show where it happens, as it is typed after `-e`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locate: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub unix_ms: u64,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    pub index: u32,
    pub of: Option<u32>,
}

/// Never changes between versions, so that any reader can tell damage from a newer format.
#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    crc32: u32,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
    writer: String,
    /// What a reader would get wrong figures by skipping. All of it is a later release's.
    #[serde(default)]
    requires: Vec<String>,
}

fn is_later_release(writer: &str) -> bool {
    let numbers = |writer: &str| {
        let pieces = writer.split([' ', '.', '-', '+']).skip(1).take(3);
        Vec::from_iter(pieces.map(|piece| piece.parse::<u64>().ok()))
    };
    numbers(writer) > numbers(WRITER)
}

#[derive(Debug)]
pub(crate) enum Rejected {
    Damaged(String),
    Newer(String),
}

impl<E: std::error::Error> From<E> for Rejected {
    fn from(error: E) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl Manifest {
    pub fn new(
        job: String,
        command: Command,
        machine: Machine,
        events: Vec<String>,
        runs: Vec<Run>,
    ) -> Self {
        Self {
            format: FORMAT_VERSION,
            writer: WRITER.into(),
            job,
            rank: None,
            created_unix_ms: unix_now_ms(),
            command,
            masked: false,
            secrets: Secrets::default(),
            machine,
            recipe: None,
            events,
            scales: Vec::new(),
            metrics: Vec::new(),
            runs,
            journal: Vec::new(),
            recorder: None,
        }
    }

    pub fn mask(&mut self) {
        // What `retry` keeps is filed under the masked command, so that must not change again.
        if !self.masked {
            let arguments = self.secrets.mask_arguments(&self.command.arguments);
            if arguments != self.command.arguments {
                self.secrets.command = Some(self.command.clone());
                (self.command.arguments, self.masked) = (arguments, true);
            }
        }
        let secrets = &self.secrets;
        (self.journal.iter_mut()).for_each(|entry| secrets.mask_text(&mut entry.text));
        self.runs.iter_mut().for_each(|run| secrets.mask_run(run));
    }

    /// Makes it this release's, to be written again. That would drop what a later one added.
    pub(crate) fn adopt(&mut self) -> Result<(), String> {
        if is_later_release(&self.writer) {
            let writer = &self.writer;
            return Err(format!(
                "is from the newer {writer}, and this {WRITER} can read it but not add to it"
            ));
        }
        (self.format, self.writer) = (FORMAT_VERSION, WRITER.into());
        Ok(())
    }

    pub(crate) fn to_masked(&self) -> Self {
        let mut copy = self.clone();
        copy.mask();
        copy
    }

    pub(crate) fn to_file_bytes(&self) -> io::Result<Vec<u8>> {
        let manifest = RawValue::from_string(serde_json::to_string(&self.to_masked())?)?;
        let crc32 = crc32fast::hash(manifest.get().as_bytes());
        Ok(serde_json::to_vec(&Envelope {
            crc32,
            manifest: &manifest,
        })?)
    }

    pub(crate) fn read_from(file: impl Read) -> Result<Self, Rejected> {
        let mut bytes = Vec::new();
        file.take(MAX_PAYLOAD as u64).read_to_end(&mut bytes)?;
        Self::from_json(Self::json_in(&bytes)?)
    }

    pub(crate) fn json_in(file: &[u8]) -> Result<&[u8], Rejected> {
        let envelope: Envelope = serde_json::from_slice(file)?;
        let json = envelope.manifest.get().as_bytes();
        if crc32fast::hash(json) != envelope.crc32 {
            return Err(Rejected::Damaged("its checksum is wrong".into()));
        }
        Ok(json)
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self, Rejected> {
        let Version {
            format,
            writer,
            requires,
        } = serde_json::from_slice(json)?;
        if format > FORMAT_VERSION {
            return Err(Rejected::Newer(format!(
                "has format version {format}, from {writer}, and this {WRITER} reads up to version {FORMAT_VERSION}"
            )));
        }
        let lacks = |what: String| {
            Rejected::Newer(format!(
                "is from the newer {writer}, and this {WRITER} cannot read it: {what}"
            ))
        };
        if !requires.is_empty() {
            return Err(lacks(format!("it requires {}", requires.join(", "))));
        }
        let mut manifest = match serde_json::from_slice::<Self>(json) {
            // Its checksum holds, so it is as it was written.
            Err(error) if is_later_release(&writer) => return Err(lacks(error.to_string())),
            parsed => parsed?.within_limits()?,
        };
        manifest.mask();
        Ok(manifest)
    }

    fn within_limits(self) -> Result<Self, Rejected> {
        // Each mention of a run would have its log read, and counted, once more.
        let mut ids = HashSet::new();
        if let Some(run) = self.runs.iter().find(|run| !ids.insert(run.id)) {
            return Err(Rejected::Damaged(format!("it has run {} twice", run.id)));
        }
        let held = self.runs.iter().flat_map(|run| &run.events);
        let names: HashSet<_> = held.map(|event| &event.name).chain(&self.events).collect();
        let longest = self.runs.iter().map(|run| run.events.len()).max();
        if names.len().max(longest.unwrap_or(0)) > MAX_EVENTS {
            return Err(Rejected::Damaged(format!(
                "it has more than {MAX_EVENTS} events"
            )));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stacks;

    fn is_read(events: usize, run_ids: &[u32]) -> bool {
        let events = (0..events).map(|number| number.to_string()).collect();
        let runs = run_ids
            .iter()
            .map(|&id| Run::pending(id, Vec::new(), Stacks::Auto));
        let (command, machine) = Default::default();
        let manifest = Manifest::new("job".into(), command, machine, events, runs.collect());
        Manifest::read_from(&manifest.to_file_bytes().unwrap()[..]).is_ok()
    }

    #[test]
    fn a_repeated_run_or_too_many_events_is_damage() {
        assert!(is_read(MAX_EVENTS, &[1, 2]));
        assert!(!is_read(MAX_EVENTS + 1, &[1, 2]));
        assert!(!is_read(1, &[1, 2, 1]));
    }
}

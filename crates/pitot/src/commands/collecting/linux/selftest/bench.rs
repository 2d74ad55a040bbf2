//! Has pitot collect on one of its own workloads, as a user would on a program.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use pitot_analysis::{Filter, Key, Profile};
use pitot_events::Catalogue;
use tempfile::TempDir;

use crate::problem::Problem;
use crate::reading;

pub struct Bench {
    pitot: PathBuf,
    results: TempDir,
    count: Cell<u32>,
    catalogue: Catalogue,
}

/// Why there is no figure.
#[derive(Clone)]
pub struct Missing {
    pub reason: String,
    /// If not, the machine lacks what the check needs.
    pub is_fault: bool,
}

impl Missing {
    pub fn fault(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            is_fault: true,
        }
    }
}

impl Bench {
    pub fn new() -> Result<Self, Problem> {
        let places = std::env::current_exe()
            .and_then(|pitot| Ok((pitot, TempDir::with_prefix("pitot-selftest-")?)));
        let (pitot, results) = places.map_err(|error| {
            Problem::new(
                format!("cannot set the checks up: {error}"),
                "set TMPDIR to a directory that you can write to",
            )
        })?;
        Ok(Self {
            pitot,
            results,
            count: Cell::new(0),
            catalogue: Catalogue::for_this_machine(None),
        })
    }

    pub fn opens(&self, events: &str) -> Result<(), Missing> {
        let lacking = |reason| Missing {
            reason,
            is_fault: false,
        };
        let events = self
            .catalogue
            .resolve(&[events.into()])
            .map_err(|mut errors| lacking(errors.remove(0).message))?;
        events
            .iter()
            .try_for_each(|event| pitot_collect::probe::access(event).map(drop))
            .map_err(|failure| lacking(failure.message))
    }

    /// `command` is `record` or `stat`, with any options.
    pub fn collect(
        &self,
        command: &[&str],
        events: &str,
        workload: &str,
    ) -> Result<Profile, Missing> {
        // Where not even the clock opens, nothing has been shown to work.
        self.opens(events).map_err(|missing| Missing {
            is_fault: self.opens("cpu-clock:u").is_err(),
            ..missing
        })?;
        let result = self
            .results
            .path()
            .join(self.count.replace(self.count.get() + 1).to_string());
        let mut pitot = Command::new(&self.pitot);
        pitot
            .args(command)
            .args(["-q", "-e", events, "-o"])
            .arg(&result)
            .arg(&self.pitot)
            .args(["selftest", "--workload", workload]);
        let ran = pitot
            .output()
            .map_err(|error| Missing::fault(error.to_string()))?;
        if !ran.status.success() {
            return Err(Missing::fault(
                String::from_utf8_lossy(&ran.stderr)
                    .lines()
                    .next()
                    .map_or(ran.status.to_string(), Into::into),
            ));
        }
        let profile = reading::open(Some(&result))
            .and_then(|result| reading::load(&result, &Filter::default(), &[Key::Function]));
        profile.map_err(|problem| {
            Missing::fault(format!(
                "its result does not open (status {})",
                problem.report()
            ))
        })
    }

    /// Each event's count, less what it takes to start and end the workload.
    pub fn count(&self, events: &str, workload: &str) -> Result<Vec<f64>, Missing> {
        let (whole, idle) = (
            self.collect(&["stat"], events, workload)?,
            self.collect(&["stat"], events, "nothing")?,
        );
        let pairs = whole.overview.events.iter().zip(&idle.overview.events);
        Ok(pairs
            .map(|(whole, idle)| whole.weight.count as f64 - idle.weight.count as f64)
            .collect())
    }
}

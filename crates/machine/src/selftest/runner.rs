//! Has pitot collect on one of its own workloads, as a user would on a program.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use pitot_analysis::{Filter, Key, Profile};
use pitot_collect::workloads;
use pitot_events::{Catalogue, Encoding, Event};
use pitot_metrics::Chooser;
use pitot_report::load;
use pitot_report::problem::Problem;
use tempfile::TempDir;

pub struct Runner {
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
    pub fn lacking(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            is_fault: false,
        }
    }

    pub fn fault(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            is_fault: true,
        }
    }
}

impl Runner {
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
        let events = self
            .catalogue
            .resolve(&[events.into()])
            .map_err(|mut errors| Missing::lacking(errors.remove(0).message))?;
        events
            .iter()
            .try_for_each(|event| pitot_collect::probe::access(event).map(drop))
            .map_err(|failure| Missing::lacking(failure.message))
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
        self.run(&[command, &["-e", events]].concat(), &[workload])
    }

    /// Each kind of core that this process may run on, with one of its CPUs. None if all are alike.
    pub fn core_types(&self) -> Vec<(String, u32)> {
        let cycles = self
            .catalogue
            .resolve(&["cycles".into()])
            .unwrap_or_default();
        let encodings = cycles.into_iter().flat_map(|event| event.encodings);
        let with_cpu = |encoding: Encoding| {
            let cpu = workloads::first_allowed_of(&encoding.cpus?)?;
            Some((encoding.pmu, cpu))
        };
        encodings.filter_map(with_cpu).collect()
    }

    /// Counts the top-down analysis's events.
    pub fn top_down(&self, workload: &str, cpu: Option<u32>) -> Result<Profile, Missing> {
        self.opens("cycles:u,instructions:u")?;
        let opens = |event: &Event| pitot_collect::probe::access(event).is_ok();
        let chosen = Chooser::new(&self.catalogue)
            .opening(&opens)
            .choose("topdown");
        chosen.map_err(|_| Missing::lacking("`pitot analyses` says what this CPU lacks for it"))?;
        let on_cpu = cpu.map(|cpu| format!("--on-cpu={cpu}"));
        let workload = Vec::from_iter([workload].into_iter().chain(on_cpu.as_deref()));
        self.run(&["stat", "--analysis", "topdown"], &workload)
    }

    fn run(&self, command: &[&str], workload: &[&str]) -> Result<Profile, Missing> {
        let result = self
            .results
            .path()
            .join(self.count.replace(self.count.get() + 1).to_string());
        let mut pitot = Command::new(&self.pitot);
        pitot
            .args(command)
            .args(["-q", "-o"])
            .arg(&result)
            .arg(&self.pitot)
            .args(["selftest", "--workload"])
            .args(workload);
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
        let profile = load::open(Some(&result))
            .and_then(|result| load::load(&result, &Filter::default(), &[Key::FUNCTION]));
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

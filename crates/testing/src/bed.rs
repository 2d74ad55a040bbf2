//! One boot of a test bed, with a directory that both sides see.

use std::ffi::{OsStr, OsString};
use std::fs;

use crate::{Ran, Report, Sandbox};

pub const TESTBED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testbed");

/// The kernel would lower its limit on the sample rate, as an emulated CPU is slow.
const KEEP_SAMPLE_RATE: &str = "echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent";

pub struct Bed {
    sandbox: Sandbox,
    launcher: &'static str,
    preamble: String,
    settings: Vec<(String, OsString)>,
}

impl Bed {
    /// `launcher` is a script under [`TESTBED`]. `preamble` comes before every script.
    pub fn new(sandbox: Sandbox, launcher: &'static str, preamble: &str) -> Self {
        Self {
            sandbox,
            launcher,
            preamble: preamble.into(),
            settings: Vec::new(),
        }
    }

    /// One of the settings in `testbed/README.md`.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.settings.push((name.into(), value.as_ref().into()));
    }

    /// The script runs as root, and stops at its first failure.
    pub fn run(&self, script: &str) -> Ran {
        let mut command = self.sandbox.command(format!("{TESTBED}/{}", self.launcher));
        command.envs(self.settings.iter().cloned());
        Ran::of(command.arg([KEEP_SAMPLE_RATE, &self.preamble, script].join("\n"))).ok()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.sandbox.path(file)).unwrap()
    }

    /// Expects the result to be complete.
    pub fn report(&self, result: &str) -> Report {
        let report = self.sandbox.report(&[result]);
        assert_eq!(report.status(), "complete");
        report
    }

    pub fn host(&self) -> &Sandbox {
        &self.sandbox
    }
}

#[track_caller]
pub fn assert_near(what: &str, found: f64, truth: f64, percent: f64) {
    assert_all_near(what, &[found], truth, percent);
}

/// `--nocapture` prints how near the worst figure came.
#[track_caller]
#[expect(clippy::print_stdout, reason = "the manual quotes these figures")]
pub fn assert_all_near(what: &str, found: &[f64], truth: f64, percent: f64) {
    let off = |value: &f64| (100.0 * (value / truth - 1.0)).abs();
    let worst = found.iter().map(off).max_by(f64::total_cmp).unwrap();
    println!("{what}: off by {worst:.4} %");
    assert!(
        worst <= percent,
        "{what}: {found:?} is not within {percent} % of {truth}"
    );
}

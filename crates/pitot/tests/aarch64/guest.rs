//! One boot of the test bed, with a directory that both sides see.

use std::fs;
use std::process::Command;

use pitot_testing::{Ran, Report, Sandbox, sandbox};

const TESTBED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testbed");
pub const CPI: f64 = 4.0;

pub struct Guest {
    sandbox: Sandbox,
    cpu: &'static str,
    cpus: u32,
}

impl Guest {
    pub fn new() -> Self {
        Self::with_cpus("neoverse-n1", 1)
    }

    pub fn with_cpus(cpu: &'static str, cpus: u32) -> Self {
        let sandbox = sandbox!();
        let binary = std::env::var_os("PITOT_AARCH64");
        assert!(
            binary.is_some(),
            "set PITOT_AARCH64 to what testbed/build prints"
        );
        fs::create_dir(sandbox.path("bin")).unwrap();
        fs::copy(binary.unwrap(), sandbox.path("bin/pitot")).unwrap();
        Self { sandbox, cpu, cpus }
    }

    /// Puts `tests/programs/NAME.c` on the guest's PATH, without frame pointers unless `flags` ask.
    pub fn build(self, name: &str, flags: &[&str]) -> Self {
        let mut cc = Command::new(format!("{TESTBED}/cc"));
        cc.args(["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o"]);
        cc.arg(self.sandbox.path("bin").join(name));
        Ran::of(
            cc.arg(self.sandbox.source(&format!("{name}.c")))
                .args(flags),
        )
        .ok();
        self
    }

    /// The script stops at its first failure. The kernel would otherwise lower its limit on
    /// the sample rate, as the emulated CPU is slow.
    pub fn run(&self, script: &str) -> Ran {
        let script =
            format!("cp bin/* /bin; echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent\n{script}");
        let mut command = self.sandbox.command(format!("{TESTBED}/guest"));
        command
            .env("GUEST_CPI", CPI.to_string())
            .env("GUEST_CPU", self.cpu);
        Ran::of(command.env("GUEST_CPUS", self.cpus.to_string()).arg(script)).ok()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.sandbox.path(file)).unwrap()
    }

    pub fn report(&self, result: &str) -> Report {
        let report = self.sandbox.report(&[result]);
        assert_eq!(report.status(), "complete");
        report
    }

    pub fn host(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// So many copies of `instructions:u`, each of which needs a general counter.
pub fn copies(count: usize) -> String {
    Vec::from_iter((0..count).map(|n| format!("instructions:u:name=i{n}"))).join(",")
}

pub fn counts(report: &Report) -> Vec<f64> {
    let events = report.0["events"].as_array().unwrap().iter();
    events
        .map(|event| event["count"].as_f64().unwrap())
        .collect()
}

/// `--nocapture` prints how near each figure came.
#[track_caller]
pub fn assert_near(what: &str, found: &[f64], truth: f64, percent: f64) {
    let off = |value: &f64| (100.0 * (value / truth - 1.0)).abs();
    let worst = found.iter().map(off).reduce(f64::max).unwrap();
    println!("{what}: off by {worst:.4} % at most");
    assert!(
        worst <= percent,
        "{what}: {found:?} is not within {percent} % of {truth}"
    );
}

//! The Arm test bed.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use pitot_testing::{Bed, Ran, Report, TESTBED, sandbox};

pub const CPI: f64 = 4.0;

pub struct Guest(Bed);

impl Guest {
    pub fn new() -> Self {
        Self::with_cpus("neoverse-n1", 1)
    }

    pub fn with_cpus(cpu: &str, cpus: u32) -> Self {
        let sandbox = sandbox!();
        let binary = std::env::var_os("PITOT_AARCH64");
        assert!(
            binary.is_some(),
            "set PITOT_AARCH64 to what testbed/build prints"
        );
        fs::create_dir(sandbox.path("bin")).unwrap();
        fs::copy(binary.unwrap(), sandbox.path("bin/pitot")).unwrap();
        let mut bed = Bed::new(sandbox, "guest", "cp bin/* /bin");
        bed.set("GUEST_CPI", CPI.to_string());
        bed.set("GUEST_CPU", cpu);
        bed.set("GUEST_CPUS", cpus.to_string());
        Self(bed)
    }

    /// Puts `tests/programs/NAME.c` on the guest's PATH, without frame pointers unless `flags` ask.
    pub fn build(self, name: &str, flags: &[&str]) -> Self {
        let mut cc = Command::new(format!("{TESTBED}/cc"));
        cc.args(["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o"]);
        cc.arg(self.host().path("bin").join(name));
        Ran::of(cc.arg(self.host().source(&format!("{name}.c"))).args(flags)).ok();
        self
    }
}

impl Deref for Guest {
    type Target = Bed;

    fn deref(&self) -> &Bed {
        &self.0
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

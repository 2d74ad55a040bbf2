//! One boot of the test bed, with a directory that both sides see.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use pitot_testing::{Ran, Report, Sandbox, sandbox};

const GUEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testbed/x86/guest");
pub const CPUS: [&str; 7] = ["nhm-ep", "snb-ep", "skx", "spr", "adl", "zen3", "zen4"];
/// Unless `GUEST_CPI` is set.
pub const CPI: f64 = 2.0;

/// The kernel would lower its limit on the sample rate, as the emulated CPU is slow. Debian's
/// kernel allows users nothing; most others are at 2. Inflating libc's debug file takes seconds.
const PREAMBLE: &str = "echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 2 >/proc/sys/kernel/perf_event_paranoid
[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
unprivileged() { setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp/nobody \"$@\"; }
watchdog() { echo $1 >/proc/sys/kernel/nmi_watchdog; }
";

pub struct Guest {
    sandbox: Sandbox,
    settings: Vec<(String, String)>,
}

impl Guest {
    /// `cpu` is one of [`CPUS`].
    pub fn new(cpu: &str) -> Self {
        let sandbox = sandbox!();
        fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o777)).unwrap();
        let settings = Vec::new();
        Self { sandbox, settings }.with("GUEST_CPU", cpu)
    }

    /// One of the settings in `testbed/README.md`.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.settings.push((name.into(), value.into()));
        self
    }

    /// Compiles `tests/programs/NAME.c` to `./NAME`, without frame pointers unless `flags` ask.
    pub fn build(self, name: &str, flags: &[&str]) -> Self {
        self.sandbox.build(name, flags);
        self
    }

    /// The script runs as root and stops at its first failure. It has `pitot`,
    /// `unprivileged COMMAND...`, and `watchdog 0` or `1`, which starts at 1.
    pub fn run(&self, script: &str) -> Ran {
        let mut command = self.sandbox.command(GUEST);
        command.env(
            "GUEST_PROGRAMS",
            self.sandbox.pitot_path().parent().unwrap(),
        );
        command.envs(self.settings.iter().cloned());
        Ran::of(command.arg(format!("{PREAMBLE}{script}"))).ok()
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

/// How often the bed counts an event for each instruction, unless `GUEST_RATES` says otherwise.
pub fn rate(config: u64, config1: u64) -> f64 {
    let mixed = config
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .wrapping_add(config1.wrapping_mul(0xc2b2_ae3d_27d4_eb4f));
    (1000 + (mixed >> 32) % 99_000) as f64 / 1e6
}

/// `--nocapture` prints how near each figure came.
#[track_caller]
pub fn assert_near(what: &str, found: f64, truth: f64, percent: f64) {
    let off = (100.0 * (found / truth - 1.0)).abs();
    println!("{what}: off by {off:.3} %");
    assert!(
        off <= percent,
        "{what}: {found} is not within {percent} % of {truth}"
    );
}

//! The x86 test bed.

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

pub use pitot_testing::assert_near;
use pitot_testing::{Bed, Ran, sandbox};

pub const CPUS: [&str; 7] = ["nhm-ep", "snb-ep", "skx", "spr", "adl", "zen3", "zen4"];
/// Unless `GUEST_CPI` is set.
pub const CPI: f64 = 2.0;

/// Debian's kernel allows users nothing; most others are at 2. Inflating libc's debug file takes
/// seconds.
const PREAMBLE: &str = "echo 2 >/proc/sys/kernel/perf_event_paranoid
[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
unprivileged() { setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp/nobody \"$@\"; }
watchdog() { echo $1 >/proc/sys/kernel/nmi_watchdog; }
";

/// The guest runs on while this machine serves a page to it. If the page is of pitot's own code,
/// a ring may overflow meanwhile.
fn read_ahead(pitot: &Path) -> String {
    let sizes = Ran::of(Command::new("size").arg(pitot)).ok().stdout;
    let total = sizes.lines().last().unwrap().split_whitespace().nth(3);
    format!(
        "head -c {} /programs/pitot /lib/x86_64-linux-gnu/lib[cm].so.6 >/dev/null",
        total.unwrap()
    )
}

/// Its scripts have `pitot`, `unprivileged COMMAND...`, and `watchdog 0` or `1`, which starts at 1.
pub struct Guest(Bed);

impl Guest {
    /// `cpu` is one of [`CPUS`].
    pub fn new(cpu: &str) -> Self {
        let sandbox = sandbox!();
        fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o777)).unwrap();
        let programs = sandbox.pitot_path().parent().unwrap().to_owned();
        let preamble = [PREAMBLE, &read_ahead(sandbox.pitot_path())].concat();
        let mut bed = Bed::new(sandbox, "x86/guest", &preamble);
        bed.set("GUEST_PROGRAMS", programs);
        Self(bed).with("GUEST_CPU", cpu)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.0.set(name, value);
        self
    }

    /// Compiles `tests/programs/NAME.c` to `./NAME`, without frame pointers unless `flags` ask.
    pub fn build(self, name: &str, flags: &[&str]) -> Self {
        self.host().build(name, flags);
        self
    }
}

impl Deref for Guest {
    type Target = Bed;

    fn deref(&self) -> &Bed {
        &self.0
    }
}

/// How often the bed counts an event for each instruction, unless `GUEST_RATES` says otherwise.
pub fn rate(config: u64, config1: u64) -> f64 {
    let mixed = config
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .wrapping_add(config1.wrapping_mul(0xc2b2_ae3d_27d4_eb4f));
    (1000 + (mixed >> 32) % 99_000) as f64 / 1e6
}

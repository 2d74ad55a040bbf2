//! Notes the machine's state at the moment that a run fails.

use std::path::Path;

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::statvfs::statvfs;
use nix::unistd::Uid;
use pitot_result::{FailedCall, PostMortem};

use crate::host;

pub(super) fn take(call: Option<FailedCall>, result: &Path) -> PostMortem {
    let limit = |resource| {
        let (soft, _) = getrlimit(resource).ok()?;
        Some(if soft == RLIM_INFINITY {
            "none".into()
        } else {
            soft.to_string()
        })
    };
    let free_bytes =
        statvfs(result).map(|disk| disk.blocks_available().saturating_mul(disk.fragment_size()));
    let settings = [
        "perf_event_paranoid",
        "perf_event_mlock_kb",
        "perf_event_max_sample_rate",
        "nmi_watchdog",
    ];
    let state = [
        (
            "user",
            Some(
                if Uid::effective().is_root() {
                    "root"
                } else {
                    "unprivileged"
                }
                .into(),
            ),
        ),
        ("load", host::read("/proc/loadavg")),
        (
            "available memory",
            host::field("/proc/meminfo", "MemAvailable"),
        ),
        ("processes killed for memory since boot", oom_kills()),
        (
            "free bytes on the result's disk",
            free_bytes.ok().map(|bytes| bytes.to_string()),
        ),
        ("limit on locked bytes", limit(Resource::RLIMIT_MEMLOCK)),
        ("limit on open files", limit(Resource::RLIMIT_NOFILE)),
        ("limit on processes", limit(Resource::RLIMIT_NPROC)),
        ("limit on file size", limit(Resource::RLIMIT_FSIZE)),
    ];
    let all = state
        .into_iter()
        .chain(settings.map(|name| (name, host::sysctl(name))));
    PostMortem {
        call,
        machine: all
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect(),
    }
}

fn oom_kills() -> Option<String> {
    host::read::<String>("/proc/vmstat")?
        .lines()
        .find_map(|line| Some(line.strip_prefix("oom_kill ")?.into()))
}

//! AMD's instruction-based sampling, to which the kernel hands every precise event on those CPUs.

use std::path::Path;
use std::sync::LazyLock;

use pitot_events::{Encoding, Event, EventKind};

const DEVICE: &str = "/sys/bus/event_source/devices/ibs_op";
/// The only events of the core that it stands in for: cycles, and retired micro-ops.
const CORE_EVENTS: [u64; 2] = [0x76, 0xc1];

/// Its registers lack a period's lowest four bits.
pub(crate) const PERIOD_STEP: u64 = 16;
/// In `config2`: the kernel drops the samples of an excluded mode, since the hardware cannot.
pub(crate) const SOFTWARE_FILTER: u64 = 1;

pub(crate) static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| Path::new(DEVICE).exists());
/// Linux 6.14 and later.
pub(crate) static HAS_SOFTWARE_FILTER: LazyLock<bool> =
    LazyLock::new(|| Path::new(DEVICE).join("format/swfilt").exists());

pub(crate) fn takes(event: &Event) -> bool {
    event.encodings.iter().any(is_its_own)
        || (event.kind == EventKind::Hardware && event.precise > 0 && *IS_PRESENT)
}

pub(crate) fn is_its_own(encoding: &Encoding) -> bool {
    encoding.pmu.starts_with("ibs_")
}

/// The likely cause of a refusal, and the next step. The kernel gives one errno for all of them.
pub(crate) fn obstacle(event: &Event) -> (String, &'static str) {
    let can_follow = |encoding: &Encoding| match encoding.is_generic {
        true => !encoding.is_generic_cache && encoding.config == 0,
        false => is_its_own(encoding) || CORE_EVENTS.contains(&encoding.config),
    };
    let is_filtered = !(event.user && event.kernel || *HAS_SOFTWARE_FILTER);
    let (limit, help) = match () {
        () if !event.encodings.iter().all(can_follow) => (
            "follows only cycles and retired micro-ops",
            "sample `cycles:pp`, or leave out `:p`",
        ),
        () if event.precise > 2 => ("has no third level of precision", "ask for `:pp`"),
        () if is_filtered && event.privilege_was_given => (
            "cannot tell user mode from the kernel before Linux 6.14",
            "leave out `:u` and `:k`, or leave out `:p`",
        ),
        () if is_filtered => (
            "cannot leave out the kernel before Linux 6.14, and this user may not see the kernel",
            "run as root, ask for `sysctl kernel.perf_event_paranoid=1`, or leave out `:p`",
        ),
        () if event.exclude_guest || event.exclude_host => (
            "cannot tell a virtual machine from its host",
            "leave out `:H` and `:G`",
        ),
        () if event.group.is_some() => ("takes one event at a time", "leave out the braces"),
        () => (
            "cannot follow a program before Linux 6.2",
            "leave out `:p`, or use a newer kernel",
        ),
    };
    (
        format!("AMD's CPUs sample precisely with IBS, which {limit}"),
        help,
    )
}

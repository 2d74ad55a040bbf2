//! Explains why the kernel refused an event. The errno alone misleads, so look at the machine.

use std::fs;
use std::path::Path;

use nix::errno::Errno;
use pitot_events::{Catalogue, Encoding, Event, EventKind};

use crate::limits::{self, out_of_descriptors};
use crate::{Failure, attr, host, ibs};

const SOFTWARE_EVENTS_WORK: &str =
    "`-e cpu-clock` samples time on any machine; page-faults and watchpoints work too";

/// `errno` is from `perf_event_open`.
pub(crate) fn refused(event: &Event, errno: Errno) -> Failure {
    if let Some(failure) = perf_is_unavailable(errno) {
        return failure;
    }
    let failure = Failure::new(format!(
        "cannot open {}: {} ({errno:?})",
        event.name,
        errno.desc()
    ));
    match (event.kind, errno) {
        (_, Errno::EMFILE) => out_of_descriptors(None),
        (_, Errno::ENOMEM | Errno::ENFILE) => failure
            .note("the kernel is short of memory or of open files")
            .help("record fewer events, or on fewer CPUs with -C"),
        (EventKind::Hardware, _) if !Catalogue::for_this_machine(None).has_core_pmu() => no_pmu(event),
        (_, Errno::EACCES | Errno::EPERM) => {
            let (what, instead) = match event.kernel {
                true => ("the kernel's events", "add `:u` for user mode alone"),
                false => ("this event", "run as root"),
            };
            let level = if event.kind == EventKind::Tracepoint { -1 } else { 1 };
            failure
                .note(format!("kernel.perf_event_paranoid is {}, which keeps {what} from this user", paranoid()))
                .help(format!("{instead}, or ask for `sysctl kernel.perf_event_paranoid={level}`"))
        }
        (EventKind::Watchpoint, Errno::ENOSPC) => failure
            .note("the CPU's watchpoint registers, four on x86, are all taken, and the kernel does not share them")
            .help("watch fewer addresses at a time, and detach any debugger"),
        (EventKind::Watchpoint, _) => failure
            .note("the address must be a multiple of the length, which is 1, 2, 4 or 8; x86 cannot watch reads alone")
            .help("give an aligned address and its length, as in mem:0x404060/8:w or mem:0x404060/4:rw"),
        (_, Errno::EOPNOTSUPP | Errno::EINVAL | Errno::ENOENT) if event.precise > 0 || ibs::takes(event) => {
            let (cause, help) = lack_of_precision(event);
            failure.note(cause).help(help)
        }
        (_, Errno::EOPNOTSUPP) => failure.note("its PMU can count, but cannot interrupt for a sample").help(SOFTWARE_EVENTS_WORK),
        (_, Errno::EINVAL) if event.group.is_some() => {
            failure.note("its group may need more counters than the CPU has").help("split the group, or leave out the braces")
        }
        (_, Errno::EBUSY) => failure.note("another program holds the PMU for itself").help("wait for that profiler to end"),
        _ => failure.note("this CPU or kernel does not implement it as encoded").help(SOFTWARE_EVENTS_WORK),
    }
}

/// Why an event does not open at its precision, and the next step.
pub(crate) fn lack_of_precision(event: &Event) -> (String, &'static str) {
    if ibs::takes(event) {
        return ibs::obstacle(event);
    }
    let most = |encoding: &Encoding| {
        let pmu = &encoding.pmu;
        host::read(format!(
            "/sys/bus/event_source/devices/{pmu}/caps/max_precise"
        ))
        .unwrap_or(0)
    };
    match event.encodings.iter().map(most).min().unwrap_or(0u8) {
        0 => (
            "this CPU, or its hypervisor, offers no precise sampling".into(),
            "leave out `:p`",
        ),
        most if most < event.precise => (
            format!(
                "this CPU's precision goes up to `:{}`",
                "p".repeat(most.into())
            ),
            "ask for that, or for `:P`",
        ),
        _ => (
            "this CPU samples only some events precisely, as a rule those of retired instructions"
                .into(),
            "choose such an event, or leave out `:p`",
        ),
    }
}

pub(crate) fn no_pmu(event: &Event) -> Failure {
    let is_virtual =
        fs::read_to_string("/proc/cpuinfo").is_ok_and(|info| info.contains(" hypervisor"));
    let cause = if is_virtual {
        "it is virtual, and its hypervisor passes no PMU through"
    } else {
        "the kernel lists no PMU for it"
    };
    Failure::new(format!(
        "{} needs a hardware counter that this machine does not have",
        event.name
    ))
    .note(cause)
    .help(SOFTWARE_EVENTS_WORK)
}

/// For the events that pitot opens for its own purposes.
pub(crate) fn refused_helper(errno: Errno) -> Failure {
    match errno {
        Errno::EMFILE => out_of_descriptors(None),
        _ => perf_is_unavailable(errno)
            .unwrap_or_else(|| limits::exhausted("open a perf event")(errno)),
    }
}

/// `Some` if even the most harmless event is refused.
fn perf_is_unavailable(errno: Errno) -> Option<Failure> {
    if !matches!(errno, Errno::EACCES | Errno::EPERM | Errno::ENOSYS)
        || attr::kernel_accepts(|_| {})
    {
        return None;
    }
    let failure = Failure::new(format!(
        "perf_event_open is not available to this process: {}",
        errno.desc()
    ));
    let is_filtered =
        fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("Seccomp:\t2"));
    Some(
        if !Path::new("/proc/sys/kernel/perf_event_paranoid").exists() {
            failure
                .note("the kernel was built without perf events, or a sandbox hides them")
                .help("run on an ordinary Linux kernel")
        } else if errno == Errno::EACCES && paranoid() > 2 {
            failure
            .note(format!("kernel.perf_event_paranoid is {}, which allows root alone", paranoid()))
            .help("ask for `sysctl kernel.perf_event_paranoid=2`, which lets users profile their own programs")
        } else if is_filtered {
            failure
                .note("a seccomp filter, such as a container's, forbids the call")
                .help("start the container with `--cap-add PERFMON`")
        } else {
            failure
                .note("a security module forbids the call")
                .help("ask for perf_event to be allowed in the SELinux or AppArmor policy")
        },
    )
}

pub(crate) fn paranoid() -> i32 {
    host::sysctl("perf_event_paranoid").unwrap_or(2)
}

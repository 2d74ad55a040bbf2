//! Finds out what this user can measure here by trying it. Changes nothing.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use nix::errno::Errno;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use perf_event_open_sys::bindings::perf_event_attr;
use pitot_events::{Encoding, Event, EventKind};
use pitot_result::{Machine, Rate, Stacks};

use crate::attr::{self, Sampling};
use crate::sys::perf::{PerfEvent, THIS_THREAD};
use crate::{Failure, diagnose, host};

const EVERY_PROCESS: i32 = -1;
/// Intel's code for the event that leads the top-down metrics.
const SLOTS: u64 = 0x400;
/// No CPU has more.
const MAX_WATCHPOINTS: usize = 64;
/// No driver finds this too short, or not round enough.
pub(crate) const ANY_PMUS_RATE: Rate = Rate::Period(1 << 20);
const CAP_IPC_LOCK: u32 = 14;

/// How an event opens for this user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub can_sample: bool,
    /// Kernel mode had to be left out.
    pub is_narrowed: bool,
}

#[derive(Debug)]
pub struct Facts {
    pub machine: Machine,
    pub is_root: bool,
    /// Why not even the most harmless event opens.
    pub refusal: Option<Failure>,
    pub paranoid: Option<i32>,
    pub sees_kernel: bool,
    pub sees_every_process: bool,
    /// `perf_event_mlock_kb`, which is for each CPU.
    pub ring_kib: u64,
    /// `ulimit -l`; `None` if nothing limits this user.
    pub locked_kib: Option<u64>,
    pub max_sample_rate: Option<u64>,
    pub has_watchdog: bool,
    pub has_seccomp_filter: bool,
    pub has_kernel_symbols: bool,
}

pub fn access(event: &Event) -> Result<Access, Failure> {
    let mut event = event.clone();
    let is_narrowed = !event.privilege_was_given && !event.count_only && !sees_kernel();
    event.kernel &= !is_narrowed;
    let sampling = Sampling {
        rate: ANY_PMUS_RATE,
        stacks: Stacks::None,
        stack_bytes: 0,
        addresses: None,
    };
    let mut can_sample = true;
    for encoding in &event.encodings {
        let counter = attr::counter(&event, encoding).ok_or_else(|| diagnose::no_pmu(&event))?;
        let sampler = attr::sampler(&event, encoding, sampling);
        let sampled = sampler.map_or(Err(Errno::EINVAL), |attr| open(&event, encoding, &attr));
        can_sample &= sampled.is_ok();
        let opened = match sampled {
            Err(_) if event.precise == 0 => open(&event, encoding, &counter),
            sampled => sampled,
        };
        opened.map_err(|errno| refused(&event, errno))?;
    }
    Ok(Access {
        can_sample,
        is_narrowed,
    })
}

/// On every core type, with all that a recording asks of a sample.
pub(crate) fn samples_at(event: &Event, rate: Rate) -> nix::Result<()> {
    samples_with(event, rate, |_| {})
}

pub(crate) fn samples_branches(event: &Event, rate: Rate) -> nix::Result<()> {
    samples_with(event, rate, attr::add_branch_stack)
}

fn samples_with(event: &Event, rate: Rate, add: fn(&mut perf_event_attr)) -> nix::Result<()> {
    let sampling = Sampling {
        rate,
        stacks: Stacks::Auto,
        stack_bytes: 8,
        addresses: None,
    };
    event.encodings.iter().try_for_each(|encoding| {
        let mut attr = attr::sampler(event, encoding, sampling).ok_or(Errno::ENOENT)?;
        add(&mut attr);
        open(event, encoding, &attr).map(drop)
    })
}

fn open(event: &Event, encoding: &Encoding, attr: &perf_event_attr) -> nix::Result<PerfEvent> {
    let pid = match event.kind {
        EventKind::Uncore => EVERY_PROCESS,
        _ => THIS_THREAD,
    };
    let cpu = encoding
        .cpus
        .as_ref()
        .and_then(|cpus| cpus.first().copied());
    let mut slots = *attr;
    slots.config = SLOTS;
    let leader = event
        .is_topdown_metric()
        .then(|| PerfEvent::open(&slots, pid, cpu, None));
    PerfEvent::open(attr, pid, cpu, leader.transpose()?.as_ref())
}

fn refused(event: &Event, errno: Errno) -> Failure {
    let needs_privilege = errno == Errno::EACCES && attr::kernel_accepts(|_| {});
    if !(event.count_only && needs_privilege) {
        return diagnose::refused(event, errno);
    }
    let (what, level) = match event.kind {
        EventKind::Uncore => ("every process on a socket", 0),
        _ => ("the kernel too", 1),
    };
    Failure::new(format!("this user may not count {}", event.name))
        .note(format!(
            "it counts {what}, and kernel.perf_event_paranoid is {}",
            diagnose::paranoid()
        ))
        .help(format!(
            "run as root, or ask for `sysctl kernel.perf_event_paranoid={level}`"
        ))
}

pub(crate) fn sees_kernel() -> bool {
    attr::kernel_accepts(|attr| attr.set_exclude_kernel(0))
}

/// How many copies of a user-mode `watchpoint` open at once.
pub fn watchpoint_slots(watchpoint: &Event) -> usize {
    let copy = |_| {
        let encoding = watchpoint.encodings.first()?;
        open(watchpoint, encoding, &attr::counter(watchpoint, encoding)?).ok()
    };
    // Collected, so that each stays open while the next is tried.
    let open: Vec<PerfEvent> = (0..MAX_WATCHPOINTS).map_while(copy).collect();
    open.len()
}

pub fn facts() -> Facts {
    let machine = host::machine();
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = |name: &str| {
        status
            .lines()
            .find_map(|line| Some(line.strip_prefix(name)?.trim()))
    };
    let capabilities = field("CapEff:").and_then(|mask| u64::from_str_radix(mask, 16).ok());
    // Capabilities in a container's own user namespace lift no limit.
    let is_hosts_user = fs::read_to_string("/proc/self/uid_map").map_or(true, |map| {
        map.split_whitespace().eq(["0", "0", "4294967295"])
    });
    let paranoid = host::sysctl("perf_event_paranoid");
    let may_lock_all =
        is_hosts_user && capabilities.is_some_and(|mask| mask >> CAP_IPC_LOCK & 1 == 1);
    let locked = getrlimit(Resource::RLIMIT_MEMLOCK).map_or(0, |(soft, _)| soft);
    let is_unlimited = may_lock_all || locked == RLIM_INFINITY || paranoid == Some(-1);
    let opens_everywhere =
        |cpu: u32| PerfEvent::open(&attr::dummy(), EVERY_PROCESS, Some(cpu), None);
    Facts {
        is_root: nix::unistd::geteuid().is_root(),
        refusal: PerfEvent::open(&attr::dummy(), THIS_THREAD, None, None)
            .err()
            .map(diagnose::refused_helper),
        paranoid,
        sees_kernel: sees_kernel(),
        sees_every_process: machine
            .cpus
            .first()
            .is_some_and(|cpu| opens_everywhere(cpu.id).is_ok()),
        ring_kib: host::sysctl("perf_event_mlock_kb").unwrap_or(0),
        locked_kib: (!is_unlimited).then_some(locked / 1024),
        max_sample_rate: host::sysctl("perf_event_max_sample_rate"),
        has_watchdog: host::sysctl("nmi_watchdog") == Some(1),
        has_seccomp_filter: field("Seccomp:") == Some("2"),
        has_kernel_symbols: has_kernel_symbols(),
        machine,
    }
}

/// A user who may not see the addresses reads zeros in their place.
fn has_kernel_symbols() -> bool {
    let file = File::open("/proc/kallsyms").map(BufReader::new);
    let mut lines = file
        .into_iter()
        .flat_map(BufRead::lines)
        .map_while(Result::ok);
    let function = lines.find(|line| line.contains(" T "));
    function.is_some_and(|line| !line.trim_start_matches('0').starts_with(' '))
}

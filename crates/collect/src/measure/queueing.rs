//! How much of a program's elapsed time is owed to a busy machine.

use std::fs;
use std::time::Duration;

use nix::unistd::Pid;
use pitot_result::Queued;

use crate::host;
use crate::launch::{Ended, FirstThread};

/// What a busy machine may add to a run's duration by keeping the recorder itself waiting.
const RECORDER_DELAY: Duration = Duration::from_millis(150);
/// Other threads and children that ran for a time waited no more than so many times as long.
const MAX_SLOWDOWN: u64 = 100;

/// Sums over all CPUs, since the machine started.
struct Load {
    busy_ns: u64,
    stolen_ns: u64,
    /// At least the time for which tasks have waited for a CPU.
    stalled_ns: Option<u64>,
}

impl Load {
    fn now() -> Option<Self> {
        let stat = fs::read_to_string("/proc/stat").ok()?;
        let tick_ns = host::tick_ns();
        let ticks = stat
            .lines()
            .next()?
            .split_whitespace()
            .flat_map(str::parse::<u64>);
        let ns = Vec::from_iter(ticks.map(|ticks| ticks.saturating_mul(tick_ns)));
        let &[user, nice, system, _, _, irq, softirq, stolen_ns] = ns.first_chunk()?;
        let cpus = stat
            .lines()
            .filter(|line| line.starts_with("cpu"))
            .count()
            .max(2)
            - 1;
        let stalled_ns = || {
            let pressure = fs::read_to_string("/proc/pressure/cpu").ok()?;
            let mean_us: u64 = pressure.lines().next()?.rsplit('=').next()?.parse().ok()?;
            mean_us.checked_mul(1000 * cpus as u64)
        };
        Some(Self {
            busy_ns: [user, nice, system, irq, softirq]
                .into_iter()
                .fold(0, u64::saturating_add),
            stolen_ns,
            stalled_ns: stalled_ns(),
        })
    }
}

/// Taken before the program is released.
pub(super) struct Start(Load, Option<FirstThread>);

impl Start {
    pub fn now(pid: Pid) -> Option<Self> {
        Some(Self(Load::now()?, FirstThread::of(pid)))
    }

    /// The kernel keeps the waits of the first thread alone. The others waited no longer than
    /// anything else was running.
    pub fn finish(self, ended: &Ended) -> Option<Queued> {
        let (Self(then, first_then), now) = (self, Load::now()?);
        let cpu_ns = ended.user_ns + ended.system_ns;
        let others_ns = now
            .busy_ns
            .saturating_sub(then.busy_ns)
            .saturating_sub(cpu_ns);
        let stalled_ns = now.stalled_ns.zip(then.stalled_ns);
        let contended_ns =
            others_ns.min(stalled_ns.map_or(u64::MAX, |(now, then)| now.saturating_sub(then)));
        let (queued_ns, rest_ns) = match first_then.zip(ended.first_thread) {
            Some((then, now)) => (
                now.queued_ns.saturating_sub(then.queued_ns),
                cpu_ns.saturating_sub(now.running_ns),
            ),
            None => (0, cpu_ns),
        };
        let unseen_ns =
            (rest_ns.saturating_mul(MAX_SLOWDOWN)).saturating_add(RECORDER_DELAY.as_nanos() as u64);
        Some(Queued {
            // While other threads work, the first one's wait may hold nothing up.
            min_ns: if rest_ns <= cpu_ns / 20 { queued_ns } else { 0 },
            max_ns: queued_ns
                + contended_ns.min(unseen_ns)
                + now.stolen_ns.saturating_sub(then.stolen_ns),
        })
    }
}

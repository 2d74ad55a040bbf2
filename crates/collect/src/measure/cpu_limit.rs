//! Finds out whether a program left the CPUs that its events were opened on.

use pitot_result::{Diagnostic, Scope, diagnostic};

use super::counter_set::CounterSet;
use super::counters::{Opener, Task};
use crate::sys::perf::PerfEvent;
use crate::{cpuset, host};

/// Why the events are on some CPUs alone, with what can tell that this ceased to hold.
pub(super) enum CpuLimit {
    None,
    /// A clock that follows the program everywhere.
    Binding(CounterSet),
    Cpuset(CounterSet),
    Attached(Scope, Vec<u32>),
}

impl CpuLimit {
    pub fn of_rank(task: Task) -> Self {
        Opener::open_roaming_clock(task.always_on()).map_or(Self::None, Self::Binding)
    }

    pub fn of_program(task: Task) -> Self {
        Opener::open_roaming_clock(task.always_on()).map_or(Self::None, Self::Cpuset)
    }

    pub fn note_on_escape(&self, sets: &[CounterSet], was_always_on: bool) -> Option<Diagnostic> {
        const WIDER_CPUSET: &str = "start pitot in a cpuset that has all the CPUs that the program will use, or name them with -C";
        let (who, help) = match self {
            Self::None => return None,
            Self::Binding(clock) => (
                format!(
                    "a rank left the CPUs that it was bound to for {} % of its time",
                    percent_elsewhere(clock, sets, was_always_on)?
                ),
                "bind each rank to all the CPUs that it uses, or to none",
            ),
            Self::Cpuset(clock) => (
                format!(
                    "the program left the CPUs of its cpuset for {} % of its time",
                    percent_elsewhere(clock, sets, was_always_on)?
                ),
                WIDER_CPUSET,
            ),
            Self::Attached(scope, then) if has_grown(scope, then) => (
                "the process's cpuset grew, and it may have spent time on the new CPUs".into(),
                "attach again, or name the CPUs with -C",
            ),
            Self::Attached(..) => return None,
        };
        Some(diagnostic!(CpusNotMeasured, "{who}, which is not measured", who).with_help(help))
    }
}

fn has_grown(scope: &Scope, then: &[u32]) -> bool {
    let online = host::online_cpus();
    let now = cpuset::narrower_than(&online, scope);
    let is_alive = |&pid: &u32| host::task_stat(pid).is_some();
    matches!(scope, Scope::Processes(pids) if pids.iter().any(is_alive))
        && now.unwrap_or(online).iter().any(|cpu| !then.contains(cpu))
}

fn percent_elsewhere(clock: &CounterSet, sets: &[CounterSet], was_always_on: bool) -> Option<u64> {
    let running_ns = |event: &PerfEvent| Some(event.read().ok()?.running_ns);
    let whole_ns = running_ns(clock.task_clock.as_ref()?)?;
    let is_sampled = sets.iter().any(|set| set.tracker.is_some());
    // Trackers are never switched off, as the clock here is not.
    if !is_sampled && !was_always_on {
        return None;
    }
    let on_one_cpu = sets.iter().filter_map(|set| match is_sampled {
        true => set.tracker.as_ref(),
        false => set.task_clock.as_ref(),
    });
    let missed_ns = whole_ns.checked_sub(on_one_cpu.map(running_ns).sum::<Option<u64>>()?)?;
    (missed_ns > whole_ns / 20 + 20_000_000).then(|| 100 * missed_ns / whole_ns)
}

//! Proves a group by running it on this thread: one can open and yet never get its counters.

use std::time::{Duration, Instant};

use pitot_events::{Event, EventKind};
use pitot_result::{Rate, Setup, Stacks};

use super::counter_set::{Counter, CounterSet};
use super::counters::{OpenError, Opener, Task};
use crate::prepare::PreparedEvent;
use crate::sys::perf::THIS_THREAD;
use crate::{host, probe};

/// Long enough to get a turn when another user's events are on the same PMU.
const TIMEOUT: Duration = Duration::from_millis(30);

pub(crate) fn prove_group(group: &[&Event]) -> Result<(), String> {
    let sees_kernel = probe::sees_kernel();
    let counted = |&event: &&Event| {
        let event = Event {
            kernel: event.kernel && sees_kernel,
            ..event.clone()
        };
        PreparedEvent::new(event, Rate::Counted)
    };
    let events: Vec<_> = group.iter().map(counted).collect();
    let setup = Setup {
        groups: vec![(0..group.len()).collect()],
        ..Setup::default()
    };
    let opener = || Opener {
        events: &events,
        setup: &setup,
        stacks: Stacks::None,
        rings: None,
        cpus: None,
        times_each_cpu: false,
        measures_work: false,
        timebase: None,
        waking: None,
    };
    let run = |set: Result<CounterSet, OpenError>| {
        let set = set.map_err(|error| opener().explain(error).message)?;
        set.set_enabled(true);
        let has_run = |counter: &Counter| {
            counter
                .open
                .read()
                .is_ok_and(|reading| reading.running_ns > 0)
        };
        let start = Instant::now();
        while !set.counters.iter().all(has_run) && start.elapsed() < TIMEOUT {}
        set
            .counters
            .iter()
            .all(has_run)
            .then_some(())
            .ok_or_else(|| "it opens, but the kernel never gives it counters;\nanother profiler or a hypervisor may hold them".into())
    };
    if group.iter().all(|event| event.kind == EventKind::Uncore) {
        return run(opener().open_uncore());
    }
    let mut core_types: Vec<_> = group
        .iter()
        .flat_map(|event| &event.encodings)
        .map(|encoding| encoding.cpus.as_deref())
        .collect();
    core_types.sort_unstable();
    core_types.dedup();
    let here = |cpu| run(opener().open_set(Task::Running(THIS_THREAD), cpu));
    core_types.into_iter().try_for_each(|cpus| match cpus {
        None => here(None),
        // A core type that this process may not run on will not be measured either.
        Some(cpus) => host::on_one_of(cpus, |cpu| here(Some(cpu))).unwrap_or(Ok(())),
    })
}

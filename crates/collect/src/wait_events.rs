//! The events that `--waits` adds to a run. They come after those that are opened.

use pitot_ingest::WaitEvents;
use pitot_result::{Event, Measure, Rate, Run};

fn sampled(run: &Run, measure: Measure) -> Option<u32> {
    let is_it = |event: &Event| event.measures == measure && event.rate != Rate::Counted;
    run.events.iter().position(is_it).map(|index| index as u32)
}

/// Gives their names, or nothing if the run samples no clock.
pub(crate) fn add_to(run: &mut Run) -> Option<Vec<String>> {
    let clock = &run.events[sampled(run, Measure::CpuTime)? as usize];
    let added = WaitEvents::definitions(clock.rate);
    run.events.extend(added.clone());
    Some(added.map(|event| event.name).into())
}

pub(crate) fn of(run: &Run) -> Option<WaitEvents> {
    Some(WaitEvents {
        clock: sampled(run, Measure::CpuTime)?,
        elapsed: sampled(run, Measure::ElapsedTime)?,
        blocked: sampled(run, Measure::WaitTime)?,
        queued: sampled(run, Measure::QueueTime)?,
    })
}

/// Those of the run's events that the kernel has.
pub(crate) fn others(run: &Run) -> &[Event] {
    let is_added = |it: &Event| {
        it.is_from_switches() || it.is_of_allocations() || it.measures.is_from_branch_stacks()
    };
    let first = run.events.iter().take_while(|it| !is_added(it)).count();
    &run.events[..crate::data::latency_of(run).unwrap_or(first)]
}

//! Reads a run's counters at its end.

use std::time::Duration;

use pitot_events::{Event, EventKind, RunTime};
use pitot_result::{Diagnostic, Loss, Outcome, Totals, diagnostic};

use super::counter_set::CounterSet;
use super::timebase;
use crate::prepare::PreparedEvent;
use crate::sys::perf::{PerfEvent, Reading};

/// Switching counters in and out loses a little time even when nothing is multiplexed.
pub(super) const WHOLE_SHARE: f64 = 0.999;

/// One event's readings in all its sets.
#[derive(Clone, Copy)]
struct Sum {
    reading: Reading,
    /// The time that it could have run, if its sets know.
    whole_ns: Option<u64>,
    /// The time that it ran, going by the work that it saw.
    by_cycles_ns: u64,
}

impl Sum {
    fn totals(self, event: &Event, all: &[PreparedEvent], task_ns: Option<u64>) -> Totals {
        let whole_ns = self.whole_ns.or(task_ns).unwrap_or(0) as f64;
        let took_turns = can_be_multiplexed(event, all)
            && (self.reading.running_ns as f64) < WHOLE_SHARE * whole_ns;
        Totals {
            samples: 0,
            counted: Some(self.reading.count),
            share: took_turns.then(|| (self.by_cycles_ns as f64 / whole_ns).min(WHOLE_SHARE)),
            reach: (task_ns.map(|task_ns| whole_ns / task_ns as f64))
                .filter(|&reach| reach < WHOLE_SHARE && event.kind == EventKind::Hardware),
            loss: Loss {
                lost: self.reading.lost,
                ..Loss::default()
            },
        }
    }
}

/// Has what the counters know: the totals but for their samples, and the work done.
pub(super) fn read(sets: &[CounterSet], events: &[PreparedEvent]) -> Outcome {
    let nothing = Sum {
        reading: Reading::default(),
        whole_ns: Some(0),
        by_cycles_ns: 0,
    };
    let mut sums = vec![Some(nothing); events.len()];
    let mut instructions = Vec::new();
    let read = |event: &PerfEvent| event.read().ok();
    let clock_ns = |set: &CounterSet| Some(read(set.task_clock.as_ref()?)?.running_ns);
    let clocks_ns = Vec::from_iter(sets.iter().map(clock_ns));
    let times_by_cycles = timebase::times_by_cycles(sets);
    for ((set, by_cycles), &clock_ns) in sets.iter().zip(times_by_cycles).zip(&clocks_ns) {
        instructions.extend(set.instructions.as_ref().and_then(read));
        for (counter, by_cycles_ns) in set.counters.iter().zip(by_cycles) {
            let add = |(sum, one): (Sum, Reading)| {
                let here_ns = clock_ns.or(set.is_of_machine.then_some(one.enabled_ns));
                let both = sum.whole_ns.zip(here_ns);
                Sum {
                    reading: sum.reading + one,
                    whole_ns: both.map(|(whole, here)| whole.saturating_add(here)),
                    by_cycles_ns: sum
                        .by_cycles_ns
                        .saturating_add(by_cycles_ns.unwrap_or(one.running_ns)),
                }
            };
            sums[counter.event] = sums[counter.event].zip(read(&counter.open)).map(add);
        }
    }
    let task_ns = clocks_ns.into_iter().flatten().reduce(u64::saturating_add);
    let totals = |(sum, prepared): (Option<Sum>, &PreparedEvent)| {
        let totals = sum.map(|sum| sum.totals(&prepared.event, events, task_ns));
        totals.unwrap_or_default()
    };
    Outcome {
        totals: sums.into_iter().zip(events).map(totals).collect(),
        task_ns,
        instructions: whole_count(instructions, task_ns),
        ..Outcome::default()
    }
}

/// Absent unless the event had its counter all the time.
fn whole_count(readings: Vec<Reading>, task_ns: Option<u64>) -> Option<u64> {
    let sum = readings.into_iter().reduce(|sum, one| sum + one)?;
    (sum.running_ns as f64 >= WHOLE_SHARE * task_ns? as f64).then_some(sum.count)
}

pub(super) fn can_be_multiplexed(event: &Event, all: &[PreparedEvent]) -> bool {
    let is_hardware_of_its_group = |other: &PreparedEvent| {
        other.event.group == event.group && other.event.kind == EventKind::Hardware
    };
    matches!(event.kind, EventKind::Hardware | EventKind::Uncore)
        || (event.group.is_some() && all.iter().any(is_hardware_of_its_group))
}

/// For events that were on only some of the program's CPUs, as the task's clock then was.
pub(super) fn narrow_reach(outcome: &mut Outcome) {
    let Some((task_ns, time)) = outcome.task_ns.zip(outcome.cpu_time) else {
        return;
    };
    let with_events = (time.user_ns + time.system_ns).saturating_sub(time.privileged_ns);
    if task_ns < with_events {
        let seen = task_ns as f64 / with_events as f64;
        for totals in &mut outcome.totals {
            totals.reach = Some(seen * totals.reach.unwrap_or(1.0));
        }
    }
}

/// Fills in the events that are no counter's.
pub(super) fn add_times(
    outcome: &mut Outcome,
    events: &[PreparedEvent],
    time_on: Duration,
) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for (PreparedEvent { event, .. }, totals) in events.iter().zip(&mut outcome.totals) {
        let EventKind::Time(time) = event.kind else {
            continue;
        };
        totals.share = None;
        totals.counted = match time {
            RunTime::Elapsed => Some(time_on.as_nanos() as u64),
            RunTime::User => outcome.cpu_time.map(|time| time.user_ns),
            RunTime::System => outcome.cpu_time.map(|time| time.system_ns),
        };
        notes.extend(totals.counted.is_none().then(|| {
            let warning = diagnostic!(
                TimeUnknown,
                "{event} is known for a program or a process, and not for the whole system",
                event = event.name
            );
            warning.with_help("leave out -a and -C")
        }));
    }
    notes
}

/// A lost sample of a `:S` group is lost to every member.
pub(super) fn share_losses(totals: &mut [Totals], events: &[PreparedEvent]) {
    for (index, carried) in events.iter().enumerate().filter(|(_, it)| it.is_carried) {
        let carries =
            |it: &PreparedEvent| it.event.group == carried.event.group && it.peak_rate() > 0;
        if let Some(carrier) = events.iter().position(carries) {
            totals[index].loss.lost = totals[carrier].loss.lost;
        }
    }
}

#[cfg(test)]
mod tests;

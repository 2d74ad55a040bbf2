//! Reads a run's counters at its end.

use pitot_events::EventKind;
use pitot_result::{Loss, Outcome, Totals};

use super::counters::Place;
use crate::prepare::PreparedEvent;
use crate::sys::perf::{PerfEvent, Reading};

/// Switching counters in and out loses a little time even when nothing is multiplexed.
const WHOLE_SHARE: f64 = 0.999;

/// Has what the counters know: the totals but for their samples, and the work done.
pub(super) fn read(places: &[Place], events: &[PreparedEvent]) -> Outcome {
    // For each event, the sum of its readings and of the time that it could have run.
    let mut sums = vec![Some((Reading::default(), 0u64)); events.len()];
    let (mut task_ns, mut instructions) = (Vec::new(), Vec::new());
    let read = |event: &PerfEvent| event.read().ok();
    for place in places {
        let clock_ns = place
            .task_clock
            .as_ref()
            .and_then(read)
            .map(|clock| clock.running_ns);
        task_ns.extend(clock_ns);
        instructions.extend(place.instructions.as_ref().and_then(read));
        for counter in &place.counters {
            let add = |((sum, whole_ns), one): ((Reading, u64), Reading)| {
                (
                    sum + one,
                    whole_ns.saturating_add(clock_ns.unwrap_or(one.enabled_ns)),
                )
            };
            sums[counter.event] = sums[counter.event].zip(read(&counter.open)).map(add);
        }
    }
    let totals = |(sum, prepared): (Option<(Reading, u64)>, &PreparedEvent)| {
        let Some((reading, whole_ns)) = sum else {
            return Totals::default();
        };
        let event = &prepared.event;
        let shares_group_with_hardware = || {
            event.group.is_some()
                && events.iter().any(|other| {
                    other.event.group == event.group && other.event.kind == EventKind::Hardware
                })
        };
        let can_be_multiplexed = matches!(event.kind, EventKind::Hardware | EventKind::Uncore)
            || shares_group_with_hardware();
        let share = (can_be_multiplexed && whole_ns > 0)
            .then(|| reading.running_ns as f64 / whole_ns as f64);
        Totals {
            samples: 0,
            counted: Some(reading.count),
            share: share.filter(|&share| share < WHOLE_SHARE),
            loss: Loss {
                lost: reading.lost,
                throttled: 0,
            },
        }
    };
    let task_ns = task_ns.into_iter().reduce(u64::saturating_add);
    let had_its_counter = |sum: &Reading| {
        task_ns.is_some_and(|whole| sum.running_ns as f64 >= WHOLE_SHARE * whole as f64)
    };
    let instructions = instructions
        .into_iter()
        .reduce(|sum, one| sum + one)
        .filter(had_its_counter);
    Outcome {
        totals: sums.into_iter().zip(events).map(totals).collect(),
        task_ns,
        instructions: instructions.map(|sum| sum.count),
        ..Outcome::default()
    }
}

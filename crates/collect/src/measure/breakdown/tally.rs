//! What some tasks have counted so far, and what lies between two such readings.

use std::time::Duration;

use pitot_events::{EventKind, RunTime};

use super::{Count, Counts, Owner};
use crate::measure::counter_set::CounterSet;
use crate::measure::totals::{WHOLE_SHARE, can_be_multiplexed};
use crate::prepare::PreparedEvent;
use crate::sys::perf::Reading;

#[derive(Clone, Default)]
pub(super) struct Tally {
    /// An event's "enabled" time is that for which it could have run.
    events: Vec<Option<Reading>>,
    cpu_ns: Option<u64>,
    /// The kernel's accounts of user and system time, which go by ticks.
    pub modes: [u64; 2],
}

impl Tally {
    pub fn of<'a>(sets: impl IntoIterator<Item = &'a CounterSet>, event_count: usize) -> Self {
        let mut tally = Self::default();
        for set in sets {
            let clock = set.task_clock.as_ref().and_then(|clock| clock.read().ok());
            let counters = set.counters.iter().map(|counter| counter.open.read().ok());
            tally.add(set, event_count, clock, counters);
        }
        tally
    }

    /// The readings are of the set's clock and of each of its counters.
    pub fn add(
        &mut self,
        set: &CounterSet,
        event_count: usize,
        clock: Option<Reading>,
        counters: impl Iterator<Item = Option<Reading>>,
    ) {
        self.events.resize(event_count, None);
        if let Some(clock) = clock {
            self.cpu_ns = Some(clock.running_ns.saturating_add(self.cpu_ns.unwrap_or(0)));
        }
        for (counter, reading) in set.counters.iter().zip(counters) {
            let Some(mut reading) = reading else { continue };
            if let Some(clock) = clock.filter(|_| set.cpu.is_some()) {
                reading.enabled_ns = clock.running_ns;
            }
            let sum = &mut self.events[counter.event];
            *sum = Some(sum.unwrap_or_default() + reading);
        }
    }

    pub fn less(&self, part: &Self) -> Self {
        let event = |(index, all): (usize, &Option<Reading>)| {
            let (all, part) = ((*all)?, part.events.get(index).copied().flatten());
            let part = part.unwrap_or_default();
            Some(Reading {
                count: all.count.saturating_sub(part.count),
                enabled_ns: all.enabled_ns.saturating_sub(part.enabled_ns),
                running_ns: all.running_ns.saturating_sub(part.running_ns),
                lost: 0,
            })
        };
        Self {
            events: self.events.iter().enumerate().map(event).collect(),
            cpu_ns: (self.cpu_ns).map(|all| all.saturating_sub(part.cpu_ns.unwrap_or(0))),
            modes: [0, 1].map(|mode| self.modes[mode].saturating_sub(part.modes[mode])),
        }
    }

    pub fn since(
        &self,
        earlier: &Self,
        owner: Owner,
        events: &[PreparedEvent],
        length: Duration,
    ) -> Counts {
        let own = self.less(earlier);
        // Less than a tick is divided as the time before it was.
        let modes = [own.modes, self.modes].into_iter().find(|it| *it != [0; 2]);
        let times_ns = own.cpu_ns.and_then(|cpu_ns| {
            let [user, system] = modes.or((cpu_ns == 0).then_some([1, 0]))?.map(u128::from);
            let system_ns = (u128::from(cpu_ns) * system / (user + system)) as u64;
            Some([cpu_ns - system_ns, system_ns])
        });
        let exact = |value| Count { value, share: None };
        let count = |(index, PreparedEvent { event, .. }): (usize, &PreparedEvent)| match event.kind
        {
            EventKind::Time(RunTime::Elapsed) => Some(exact(length.as_nanos() as u64)),
            EventKind::Time(RunTime::User) => Some(exact(times_ns?[0])),
            EventKind::Time(RunTime::System) => Some(exact(times_ns?[1])),
            _ => {
                let reading = (*own.events.get(index)?)?;
                let share = reading.running_ns as f64 / reading.enabled_ns as f64;
                match share < WHOLE_SHARE && can_be_multiplexed(event, events) {
                    true => (share > 0.0).then(|| Count {
                        value: (reading.count as f64 / share).round() as u64,
                        share: Some(share),
                    }),
                    false => Some(exact(reading.count)),
                }
            }
        };
        Counts {
            owner,
            events: events.iter().enumerate().map(count).collect(),
            times_ns,
        }
    }
}

#[cfg(test)]
mod tests {
    use pitot_events::Catalogue;
    use pitot_result::Rate;

    use super::*;

    #[test]
    fn an_interval_is_scaled_by_its_own_share_and_split_by_its_own_ticks() {
        let (events, _) =
            Catalogue::for_this_machine(None).resolve_all(&["page-faults".into()], &[]);
        let mut event = events[0].clone();
        event.kind = EventKind::Hardware;
        let events = [PreparedEvent {
            event,
            rate: Rate::Counted,
            is_carried: false,
            addresses: None,
        }];
        let tally = |count, running_ns, enabled_ns, modes| Tally {
            events: vec![Some(Reading {
                count,
                enabled_ns,
                running_ns,
                lost: 0,
            })],
            cpu_ns: Some(enabled_ns),
            modes,
        };
        let first = tally(500, 100, 100, [9, 1]);
        let after = |later: Tally| {
            let counts = later.since(&first, Owner::All, &events, Duration::ZERO);
            let count = counts.events[0].map(|count| (count.value, count.share));
            (count, counts.times_ns)
        };
        assert_eq!(
            after(tally(600, 125, 200, [10, 4])),
            (Some((400, Some(0.25))), Some([25, 75]))
        );
        assert_eq!(after(tally(500, 100, 110, [9, 1])), (None, Some([9, 1])));
        assert_eq!(after(first.clone()), (Some((0, None)), Some([0, 0])));
    }
}

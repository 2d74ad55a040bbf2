//! Tells the ingest how this machine's drivers will fill in each event's samples.

use pitot_events::EventKind;
use pitot_ingest::{BranchEvents, Driver, Opened, Quirks, Source};
use pitot_result::{Rate, Run, Stacks};

use crate::prepare::PreparedEvent;
use crate::{data, ibs};

pub(super) fn of_run(events: &[PreparedEvent], run: &Run, is_inherited: bool) -> Vec<Quirks> {
    let driver = Driver::of_this_machine();
    let of = |(index, PreparedEvent { event, rate, .. }): (usize, &PreparedEvent)| {
        let encoding = event.encodings.first();
        let is_ibs = encoding.is_some_and(ibs::is_its_own);
        let group = (run.setup.groups.iter()).position(|group| group.contains(&index));
        driver.quirks(&Opened {
            source: match event.kind {
                _ if is_ibs => Source::Ibs,
                EventKind::Clock => Source::Clock,
                EventKind::Hardware => Source::Core,
                EventKind::Software | EventKind::Tracepoint | EventKind::Watchpoint => {
                    Source::Software
                }
                EventKind::Uncore | EventKind::Time(_) => Source::Other,
            },
            config: encoding.map_or(0, |encoding| encoding.config),
            is_frequency: matches!(rate, Rate::Frequency(_)),
            precise: event.precise,
            has_interrupt_registers: run.stacks != Stacks::None,
            is_user_only: !event.kernel,
            is_inherited,
            group: group.map(|group| group as u32),
            is_group_read: event.leader_samples,
        })
    };
    let mut all = Vec::from_iter(events.iter().enumerate().map(of));
    // Those of waits come from the clock's samples, and from the user side of wake-ups.
    let of_waits = Quirks {
        follows_time: true,
        is_user_only: true,
        ..Quirks::default()
    };
    all.resize(run.events.len(), of_waits);
    for (index, prepared) in events.iter().enumerate() {
        all[index].addresses = prepared.addresses;
        all[index].branches = BranchEvents::among(&run.events, true);
        if let Some(latency) = data::latency_of(run).filter(|_| data::times_loads(prepared)) {
            all[index].latency_event = Some(latency as u32);
            all[latency].addresses = prepared.addresses;
        }
    }
    all
}

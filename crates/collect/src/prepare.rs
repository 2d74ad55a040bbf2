//! Settles how each event will be measured, and tries it, before anything is launched.

use perf_event_open_sys::bindings as perf;
use pitot_events::{Catalogue, Encoding, Event, EventKind, Precision, RunTime, Work};
use pitot_ingest::AddressSource;
use pitot_result::{DataColumn, Diagnostic, Measure, Rate, Unit, diagnostic};

use crate::{Failure, attr, diagnose, probe, rates};

const COUNTED_IN_SOFTWARE: &str = "task-clock,context-switches,cpu-migrations,page-faults";
const COUNTED_IN_HARDWARE: &str = "cycles,instructions,branches,branch-misses";

#[derive(Debug, Clone)]
pub(crate) struct PreparedEvent {
    pub event: Event,
    pub rate: Rate,
    /// It takes no samples, but each of another member of its group has its count.
    pub is_carried: bool,
    /// Present if its samples get data addresses.
    pub addresses: Option<AddressSource>,
}

impl PreparedEvent {
    pub fn new(event: Event, rate: Rate) -> Self {
        Self {
            event,
            rate,
            is_carried: false,
            addresses: None,
        }
    }

    pub fn stored(&self) -> pitot_result::Event {
        let Event {
            ref name,
            kind,
            work,
            user,
            kernel,
            ..
        } = self.event;
        let unit = if matches!(kind, EventKind::Clock | EventKind::Time(_)) {
            Unit::Nanoseconds
        } else {
            Unit::Events
        };
        pitot_result::Event {
            name: name.clone(),
            unit,
            rate: self.rate,
            user,
            kernel,
            measures: match (kind, work) {
                (EventKind::Clock, _) => Measure::CpuTime,
                (EventKind::Time(RunTime::Elapsed), _) => Measure::ElapsedTime,
                (_, Some(Work::Cycles)) => Measure::Cycles,
                (_, Some(Work::Instructions)) => Measure::Instructions,
                (EventKind::Time(_), _) => Measure::ModeTime,
                _ => Measure::Occurrences,
            },
            columns: self.addresses.map_or(Vec::new(), |_| DataColumn::all()),
        }
    }

    pub fn peak_rate(&self) -> u64 {
        match self.is_carried {
            true => 0,
            false => rates::peak(&self.event, self.rate),
        }
    }
}

/// The events for a user who names none, with a note if hardware counters are not among them.
pub fn default_events(
    catalogue: &Catalogue,
    is_counted: bool,
) -> (Vec<String>, Option<Diagnostic>) {
    let usable = |list: &str| -> Vec<String> {
        let works = |event: &Event| {
            !catalogue.is_for_this_machine()
                || probe::access(event).is_ok_and(|access| {
                    (is_counted || access.can_sample)
                        && !(access.is_narrowed && happens_only_in_kernel(event))
                })
        };
        catalogue
            .resolve_all(&[list.into()], &[])
            .0
            .into_iter()
            .filter(works)
            .map(|event| event.name)
            .collect()
    };
    let hardware = usable(if is_counted {
        COUNTED_IN_HARDWARE
    } else {
        "cycles"
    });
    let note = |what: &str| {
        hardware.is_empty().then(|| {
            diagnostic!(
                NoPmu,
                "this machine has no hardware counters (PMU), so {what}"
            )
        })
    };
    match is_counted {
        // If even these fail, preparing them says why.
        true => (
            vec!["task-clock".into()]
                .into_iter()
                .chain(usable(COUNTED_IN_SOFTWARE))
                .chain(hardware.clone())
                .collect(),
            note("only the kernel's own events are counted"),
        ),
        false if hardware.is_empty() => (
            vec!["cpu-clock".into()],
            note("pitot samples time (cpu-clock) and not cycles"),
        ),
        false => (hardware, None),
    }
}

/// `rate` is for events without a period of their own. Every event that fails is reported.
/// Events that are only `offline` are not tried.
pub(crate) fn prepare(
    mut events: Vec<Event>,
    rate: Rate,
    offline: bool,
    notes: &mut Vec<Diagnostic>,
) -> Result<Vec<PreparedEvent>, Vec<Failure>> {
    let (mut prepared, mut failures) = (Vec::new(), Vec::new());
    let mut any_is_narrowed = false;
    let has_topdown = events.iter().any(Event::is_topdown_metric);
    let can_only_count = |event: &Event| {
        event.count_only || event.is_topdown_metric() || (has_topdown && event.is_slots())
    };
    let carriers = match rate {
        Rate::Counted => vec![None; events.len()],
        _ => carriers(&mut events, can_only_count, offline, notes),
    };
    for (mut event, carrier) in events.into_iter().zip(&carriers) {
        notes.extend(event.caveats.iter().cloned());
        let saw_kernel = event.kernel;
        let asked = match rate {
            Rate::Counted => rate,
            _ if carrier.is_some() => Rate::Counted,
            _ if can_only_count(&event) => {
                notes.push(diagnostic!(
                    EventNotSampled,
                    "{event} can be counted but not sampled, so it has a total and no rows",
                    event = event.name
                ));
                Rate::Counted
            }
            _ => event.period.map_or(rate, Rate::Period),
        };
        let settled = match offline {
            true => Ok(settle_rate(&event, asked, notes)),
            false => settle(&mut event, asked, notes),
        };
        let rate = settled.unwrap_or_else(|failure| {
            failures.extend((!failures.contains(&failure)).then_some(failure));
            asked
        });
        any_is_narrowed |= saw_kernel && !event.kernel;
        if !event.kernel && happens_only_in_kernel(&event) {
            notes.push(diagnostic!(
                EventReadsZero,
                "{event} happens in the kernel, so user mode has none",
                event = event.name
            ));
        }
        prepared.push(PreparedEvent::new(event, rate));
    }
    for (index, carrier) in carriers.into_iter().enumerate() {
        if let Some(carrier) = carrier {
            (prepared[index].rate, prepared[index].is_carried) = (prepared[carrier].rate, true);
        }
    }
    if any_is_narrowed {
        let verb = if rate == Rate::Counted {
            "counted"
        } else {
            "sampled"
        };
        let warning = diagnostic!(
            UserModeOnly,
            "only user mode is {verb}, because kernel.perf_event_paranoid is {level}",
            level = diagnose::paranoid()
        );
        notes.push(warning.with_help("to see the kernel too, run as root or have that set to 1"));
    }
    if failures.is_empty() {
        Ok(prepared)
    } else {
        Err(failures)
    }
}

/// For each member of a `:S` group but the first that can sample, the position of that one.
fn carriers(
    events: &mut [Event],
    can_only_count: impl Fn(&Event) -> bool,
    offline: bool,
    notes: &mut Vec<Diagnostic>,
) -> Vec<Option<usize>> {
    if events.iter().any(|event| event.leader_samples) && !offline && !*attr::SAMPLES_CARRY_COUNTS {
        notes.push(diagnostic!(
            GroupSplit,
            "each event of a `:S` group takes its own samples, because a sample can carry the counts of a program's threads only since Linux 6.12"
        ));
        events
            .iter_mut()
            .for_each(|event| event.leader_samples = false);
    }
    let carrier = |(index, event): (usize, &Event)| {
        let samples = |other: &Event| other.group == event.group && !can_only_count(other);
        let is_carried = event.leader_samples && !event.count_only;
        let first = events.iter().position(samples).filter(|_| is_carried)?;
        (first != index).then_some(first)
    };
    events.iter().enumerate().map(carrier).collect()
}

/// Narrows the event to user mode if it must, settles its precision and its rate, and tries it.
pub(crate) fn settle(
    event: &mut Event,
    asked: Rate,
    notes: &mut Vec<Diagnostic>,
) -> Result<Rate, Failure> {
    event.kernel &= !probe::access(event)?.is_narrowed;
    let needs_precision = |encoding: &Encoding| encoding.precision == Precision::Required;
    if asked == Rate::Counted && !event.encodings.iter().any(needs_precision) {
        event.precise = 0;
        return Ok(asked);
    }
    if event.precise_max {
        notes.extend(raise_precision(event));
    }
    let rate = settle_rate(event, asked, notes);
    probe::samples_at(event, rate).map_err(|errno| diagnose::refused(event, errno))?;
    Ok(rate)
}

fn settle_rate(event: &Event, asked: Rate, notes: &mut Vec<Diagnostic>) -> Rate {
    let (rate, change) = rates::settle(event, asked);
    notes.extend(change);
    rate
}

/// With a note if its samples will not be exact.
fn raise_precision(event: &mut Event) -> Option<Diagnostic> {
    // Level 3 has no less skid, and on recent Intel CPUs only one counter offers it.
    const EXACT: u8 = 2;
    let least = event.precise;
    event.precise = least.max(EXACT);
    let opens = |event: &Event| probe::samples_at(event, probe::ANY_PMUS_RATE).is_ok();
    if opens(event) {
        return None;
    }
    let (cause, _) = diagnose::lack_of_precision(event);
    while event.precise > least && !opens(event) {
        event.precise -= 1;
    }
    (event.kind == EventKind::Hardware).then(|| {
        diagnostic!(
            ImpreciseSamples,
            "the samples of {event} may land some instructions after their cause, because {cause}",
            event = event.name,
            cause
        )
    })
}

/// What the user should know of the hardware events that keep to a frequency.
pub fn note_on_frequency(events: &[Event]) -> Option<Diagnostic> {
    let is_adjusted = |event: &Event| event.kind == EventKind::Hardware && event.period.is_none();
    events.iter().any(is_adjusted).then(|| {
        diagnostic!(
            FrequencySkew,
            "with -F the kernel moves the periods of hardware events, which skews the shares of work that comes in bursts"
        )
            .with_help("give --interval in its place, or add --calibrate")
    })
}

fn happens_only_in_kernel(event: &Event) -> bool {
    const SCHEDULER: [u32; 3] = [
        perf::PERF_COUNT_SW_CONTEXT_SWITCHES,
        perf::PERF_COUNT_SW_CPU_MIGRATIONS,
        perf::PERF_COUNT_SW_CGROUP_SWITCHES,
    ];
    event.kind == EventKind::Software
        && event
            .encodings
            .iter()
            .any(|encoding| SCHEDULER.contains(&(encoding.config as u32)))
}

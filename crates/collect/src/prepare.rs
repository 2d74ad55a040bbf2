//! Settles how each event will be measured, and tries it, before anything is launched.

use nix::errno::Errno;
use perf_event_open_sys::bindings as perf;
use pitot_events::{Catalogue, Encoding, Event, EventKind, Precision};
use pitot_result::{Note, Rate, Stacks, Unit};

use crate::attr::{self, Sampling};
use crate::sys::perf::{PerfEvent, THIS_THREAD};
use crate::{Failure, diagnose, probe, rates};

const COUNTED_IN_SOFTWARE: &str = "task-clock,context-switches,cpu-migrations,page-faults";
const COUNTED_IN_HARDWARE: &str = "cycles,instructions,branches,branch-misses";

#[derive(Debug, Clone)]
pub(crate) struct PreparedEvent {
    pub event: Event,
    pub rate: Rate,
}

impl PreparedEvent {
    pub fn stored(&self) -> pitot_result::Event {
        let Event {
            ref name,
            kind,
            user,
            kernel,
            ..
        } = self.event;
        let unit = if kind == EventKind::Clock {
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
        }
    }

    /// Whether a sample holds the period that begins with it, and not the one that ended.
    pub fn period_looks_ahead(&self) -> bool {
        matches!(self.rate, Rate::Frequency(_))
            && matches!(
                self.event.kind,
                EventKind::Software | EventKind::Tracepoint | EventKind::Watchpoint
            )
    }

    pub fn peak_rate(&self) -> u64 {
        rates::peak(&self.event, self.rate)
    }
}

/// The events for a user who names none, with a note if hardware counters are not among them.
pub fn default_events(catalogue: &Catalogue, is_counted: bool) -> (Vec<String>, Option<Note>) {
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
            Note::new(format!(
                "this machine has no hardware counters (PMU), so {what}"
            ))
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
/// Events that are only `on_paper` are not tried.
pub(crate) fn prepare(
    events: Vec<Event>,
    rate: Rate,
    on_paper: bool,
    notes: &mut Vec<Note>,
) -> Result<Vec<PreparedEvent>, Vec<Failure>> {
    let (mut prepared, mut failures) = (Vec::new(), Vec::new());
    let mut any_is_narrowed = false;
    let has_topdown = events.iter().any(Event::is_topdown_metric);
    for mut event in events {
        notes.extend(event.caveats.iter().map(Note::new));
        let only_counts =
            event.count_only || event.is_topdown_metric() || (has_topdown && event.is_slots());
        let (rate, change) = match rate {
            Rate::Counted => (rate, None),
            _ if only_counts => (
                Rate::Counted,
                Some(Note::new(format!(
                    "{} can be counted but not sampled, so it has a total and no rows",
                    event.name
                ))),
            ),
            _ => rates::safe(&event, event.period.map_or(rate, Rate::Period)),
        };
        notes.extend(change);
        match if on_paper {
            Ok(false)
        } else {
            try_open(&mut event, rate)
        } {
            Ok(is_narrowed) => any_is_narrowed |= is_narrowed,
            Err(failure) if failures.contains(&failure) => {}
            Err(failure) => failures.push(failure),
        }
        if !event.kernel && happens_only_in_kernel(&event) {
            notes.push(Note::new(format!(
                "{} happens in the kernel, so user mode has none",
                event.name
            )));
        }
        prepared.push(PreparedEvent { event, rate });
    }
    if any_is_narrowed {
        let verb = if rate == Rate::Counted {
            "counted"
        } else {
            "sampled"
        };
        let message = format!(
            "only user mode is {verb}, because kernel.perf_event_paranoid is {}",
            diagnose::paranoid()
        );
        notes.push(
            Note::new(message)
                .with_help("to see the kernel too, run as root or have that set to 1"),
        );
    }
    if failures.is_empty() {
        Ok(prepared)
    } else {
        Err(failures)
    }
}

/// Narrows the event to user mode if it must, and says so; settles its precision.
pub(crate) fn try_open(event: &mut Event, rate: Rate) -> Result<bool, Failure> {
    let is_narrowed = probe::access(event)?.is_narrowed;
    event.kernel &= !is_narrowed;
    let needs_precision = |encoding: &Encoding| encoding.precision == Precision::Required;
    if rate == Rate::Counted && !event.encodings.iter().any(needs_precision) {
        event.precise = 0;
        return Ok(is_narrowed);
    }
    let least_precise = event.precise;
    if event.most_precise {
        // Level 3 has no less skid, and on recent Intel CPUs only one counter offers it.
        event.precise = event.precise.max(2);
    }
    loop {
        let open = |encoding: &Encoding| {
            let attr = attr::sampler(
                event,
                encoding,
                Sampling {
                    rate,
                    stacks: Stacks::Auto,
                    stack_bytes: 8,
                },
            );
            let cpu = encoding
                .cpus
                .as_ref()
                .and_then(|cpus| cpus.first().copied());
            PerfEvent::open(&attr.ok_or(Errno::ENOENT)?, THIS_THREAD, cpu, None).map(drop)
        };
        match event.encodings.iter().try_for_each(open) {
            Ok(()) => return Ok(is_narrowed),
            Err(_) if event.precise > least_precise => event.precise -= 1,
            Err(errno) => return Err(diagnose::refused(event, errno)),
        }
    }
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

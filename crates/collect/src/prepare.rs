//! Settles how each event will be sampled, and tries it, before anything is launched.

use nix::errno::Errno;
use perf_event_open_sys::bindings as perf;
use pitot_events::{Catalogue, Encoding, Event, EventKind};
use pitot_result::{Note, Rate, Stacks, Unit};

use crate::attr::{self, Sampling};
use crate::sys::perf::{PerfEvent, THIS_THREAD};
use crate::{Failure, diagnose, host};

/// A prime, so that samples do not keep step with the kernel's tick or a program's timer.
pub const DEFAULT_FREQUENCY: u64 = 997;

/// An interrupt costs up to 25 µs in a virtual machine, so more would leave the program little.
const MOST_FREQUENCY: u64 = 20_000;
/// About that frequency, for what happens on nearly every cycle.
const LEAST_CYCLE_PERIOD: u64 = 100_000;
/// The kernel keeps the top bit of a period for itself.
const MOST_PERIOD: u64 = i64::MAX as u64;

#[derive(Debug, Clone)]
pub(crate) struct SampledEvent {
    pub event: Event,
    pub rate: Rate,
}

/// Events that this user can sample on this machine, and what had to be changed for that.
#[derive(Debug, Clone, Default)]
pub struct Prepared {
    pub(crate) events: Vec<SampledEvent>,
    pub(crate) notes: Vec<Note>,
}

impl SampledEvent {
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

    /// Samples a second on one busy CPU, at worst.
    pub fn peak_rate(&self) -> u64 {
        let events_a_second = match self.event.kind {
            EventKind::Clock => 1_000_000_000,
            EventKind::Hardware if is_as_common_as_cycles(&self.event) => 3_000_000_000,
            // Far rarer than cycles, and given periods to match.
            EventKind::Hardware | EventKind::Uncore => 0,
            EventKind::Software | EventKind::Tracepoint | EventKind::Watchpoint => 100_000,
        };
        match self.rate {
            Rate::Counted => 0,
            Rate::Frequency(hz) => hz,
            Rate::Period(period) => (events_a_second / period).max(DEFAULT_FREQUENCY),
        }
    }
}

/// `cycles`, or `cpu-clock` where that cannot be sampled.
pub fn prepare_default(catalogue: &Catalogue, rate: Rate) -> Result<Prepared, Vec<Failure>> {
    let named = |name: &str| prepare(catalogue.resolve(&[name.into()]).unwrap_or_default(), rate);
    if catalogue.has_core_pmu()
        && let Ok(prepared) = named("cycles")
        && !prepared.events.is_empty()
    {
        return Ok(prepared);
    }
    let mut prepared = named("cpu-clock")?;
    let note = "this machine has no hardware counters (PMU) to sample, so pitot samples time (cpu-clock) and not cycles";
    prepared.notes.insert(0, Note::new(note));
    Ok(prepared)
}

/// `rate` is for events without a period of their own. Every event that fails is reported.
pub fn prepare(events: Vec<Event>, rate: Rate) -> Result<Prepared, Vec<Failure>> {
    let (mut prepared, mut failures) = (Prepared::default(), Vec::new());
    let kernel_is_allowed = attr::kernel_accepts(|attr| attr.set_exclude_kernel(0));
    let mut narrowed = false;
    for mut event in events {
        if !kernel_is_allowed && !event.privilege_was_given {
            (event.kernel, narrowed) = (false, true);
        }
        if !event.kernel && happens_only_in_kernel(&event) {
            let message = format!(
                "{} happens in the kernel, so it has no samples in user mode",
                event.name
            );
            prepared.notes.push(Note::new(message));
        }
        let rate = safe_rate(
            &event,
            event.period.map_or(rate, Rate::Period),
            &mut prepared.notes,
        );
        if prepared
            .events
            .iter()
            .any(|known| known.event.name == event.name)
        {
            failures.push(
                Failure::new(format!("{} is asked for twice", event.name))
                    .help("name each event once"),
            );
            continue;
        }
        match try_open(&mut event, rate) {
            Ok(()) => prepared.events.push(SampledEvent { event, rate }),
            Err(failure) if failures.contains(&failure) => {}
            Err(failure) => failures.push(failure),
        }
    }
    if narrowed {
        let message = format!(
            "only user mode is sampled, because kernel.perf_event_paranoid is {}",
            diagnose::paranoid()
        );
        prepared.notes.push(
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

fn try_open(event: &mut Event, rate: Rate) -> Result<(), Failure> {
    if event.count_only {
        return Err(
            Failure::new(format!("{} can be counted but not sampled", event.name))
                .note(
                    "its PMU cannot interrupt the program, so it cannot tell which code caused it",
                )
                .help("choose an event of the CPU's cores"),
        );
    }
    let least_precise = event.precise;
    if event.most_precise {
        event.precise = 3;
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
            )?;
            let cpu = encoding
                .cpus
                .as_ref()
                .and_then(|cpus| cpus.first().copied());
            Some(PerfEvent::open(&attr, THIS_THREAD, cpu, None).map(drop))
        };
        match event
            .encodings
            .iter()
            .map(open)
            .collect::<Option<Result<(), Errno>>>()
        {
            None => return Err(diagnose::no_pmu(event)),
            Some(Ok(())) => return Ok(()),
            Some(Err(_)) if event.precise > least_precise => event.precise -= 1,
            Some(Err(errno)) => return Err(diagnose::refused(event, errno)),
        }
    }
}

/// Lowers a rate that the kernel would refuse, or that would leave the program no time to run.
fn safe_rate(event: &Event, asked: Rate, notes: &mut Vec<Note>) -> Rate {
    let most_hz = host::sysctl("perf_event_max_sample_rate")
        .unwrap_or(u64::MAX)
        .clamp(1, MOST_FREQUENCY);
    let least_period = match event.kind {
        EventKind::Clock => 1_000_000_000u64.div_ceil(most_hz),
        EventKind::Hardware if is_as_common_as_cycles(event) => LEAST_CYCLE_PERIOD,
        _ => 1,
    };
    let (safe, change) = match asked {
        Rate::Frequency(hz) if hz > most_hz => (
            Rate::Frequency(most_hz),
            format!("{hz} samples a second was lowered to {most_hz}"),
        ),
        Rate::Period(period) if period < least_period => (
            Rate::Period(least_period),
            format!("a period of {period} was raised to {least_period}"),
        ),
        Rate::Period(period) => return Rate::Period(period.min(MOST_PERIOD)),
        Rate::Frequency(_) | Rate::Counted => return asked,
    };
    let cause = match most_hz {
        MOST_FREQUENCY => "more interrupts would flood the machine",
        _ => "kernel.perf_event_max_sample_rate allows no more",
    };
    notes.push(Note::new(format!(
        "{}: {change}, because {cause}",
        event.name
    )));
    safe
}

fn is_as_common_as_cycles(event: &Event) -> bool {
    const GENERIC: [u32; 3] = [
        perf::PERF_COUNT_HW_CPU_CYCLES,
        perf::PERF_COUNT_HW_INSTRUCTIONS,
        perf::PERF_COUNT_HW_REF_CPU_CYCLES,
    ];
    // On a hybrid CPU the upper half of `config` names the core type.
    (event.encodings.iter()).any(|encoding| {
        encoding.perf_type == Some(perf::PERF_TYPE_HARDWARE)
            && GENERIC.contains(&(encoding.config as u32))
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

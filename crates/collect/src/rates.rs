//! Chooses rates that neither flood the machine nor are refused by the kernel.

use pitot_events::{Event, EventKind};
use pitot_result::{Note, Rate};

use crate::host;

/// A prime, so that samples do not keep step with the kernel's tick or a program's timer.
pub const DEFAULT_FREQUENCY: u64 = 997;

/// An interrupt costs up to 25 µs in a virtual machine, so more would leave the program little.
const MOST_FREQUENCY: u64 = 20_000;
/// About that frequency, for what happens on nearly every cycle.
const LEAST_CYCLE_PERIOD: u64 = 100_000;
/// The kernel keeps the top bit of a period for itself.
const MOST_PERIOD: u64 = i64::MAX as u64;

/// Samples a second on one busy CPU, at worst.
pub(crate) fn peak(event: &Event, rate: Rate) -> u64 {
    let events_a_second = match event.kind {
        EventKind::Clock => 1_000_000_000,
        EventKind::Hardware if event.is_as_common_as_cycles() => 3_000_000_000,
        // Far rarer than cycles, and given periods to match.
        EventKind::Hardware | EventKind::Uncore | EventKind::Time(_) => 0,
        EventKind::Software | EventKind::Tracepoint | EventKind::Watchpoint => 100_000,
    };
    match rate {
        Rate::Counted => 0,
        Rate::Frequency(hz) => hz,
        Rate::Period(period) => (events_a_second / period.max(1)).max(DEFAULT_FREQUENCY),
    }
}

/// The kernel lowers its limit when interrupts are slow. It checks the limit in each tick, and
/// stops the counter for the rest of it, so a rate that comes near loses events.
fn most_frequency() -> u64 {
    let limit = host::sysctl::<u64>("perf_event_max_sample_rate");
    limit
        .map_or(u64::MAX, |limit| limit / 2)
        .clamp(1, MOST_FREQUENCY)
}

/// With a note if it had to be changed.
pub(crate) fn safe(event: &Event, asked: Rate) -> (Rate, Option<Note>) {
    let most_hz = most_frequency();
    let least_period = match event.kind {
        EventKind::Clock => 1_000_000_000u64.div_ceil(most_hz),
        EventKind::Hardware if event.is_as_common_as_cycles() => LEAST_CYCLE_PERIOD,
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
        Rate::Period(period) => return (Rate::Period(period.min(MOST_PERIOD)), None),
        Rate::Frequency(_) | Rate::Counted => return (asked, None),
    };
    let is_kernels_limit = most_hz < MOST_FREQUENCY && safe != Rate::Period(LEAST_CYCLE_PERIOD);
    let (cause, help) = match is_kernels_limit {
        true => (
            "the kernel would throttle more",
            "root can raise kernel.perf_event_max_sample_rate",
        ),
        false => (
            "more interrupts would flood the machine",
            "--calibrate chooses periods that suit the program",
        ),
    };
    let note = Note::new(format!("{}: {change}, because {cause}", event.name)).with_help(help);
    (safe, Some(note))
}

/// The period that gives `hz` samples for each second of CPU time, if the program does again
/// what it did: `count` events in `cpu_ns`.
pub(crate) fn calibrated(event: &Event, count: f64, cpu_ns: u64, hz: u64) -> Rate {
    let hz = hz.min(most_frequency());
    let period = match event.kind {
        EventKind::Clock => 1e9 / hz as f64,
        _ => count / (cpu_ns.max(1) as f64 / 1e9 * hz as f64),
    };
    // Odd, so as not to keep step with a loop. A rare event may come in bursts, and the guard holds for those.
    let period = if period < 100.0 {
        (period.round() as u64).max(1)
    } else {
        period as u64 | 1
    };
    safe(event, Rate::Period(period)).0
}

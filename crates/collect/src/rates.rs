//! Chooses rates that neither flood the machine nor are refused by the kernel.

use pitot_events::{Event, EventKind};
use pitot_result::{Diagnostic, Rate, diagnostic};

use crate::{host, ibs, probe};

/// A prime, so that samples do not keep step with the kernel's tick or a program's timer.
pub const DEFAULT_FREQUENCY: u64 = 997;

/// Primes too. The first is about a millisecond of cycles, and far from the round length of a loop.
/// The second is what Intel gives misses.
const COMMON_EVENT_PERIOD: u64 = 3_141_601;
const RARE_EVENT_PERIOD: u64 = 100_003;
/// x86's drivers count to 2 when asked for 1. For errata, some refuse less than 32 or 128.
const MIN_X86_PERIODS: [u64; 3] = [2, 32, 128];

/// An interrupt costs up to 25 µs in a virtual machine, so more would leave the program little.
const MAX_FREQUENCY: u64 = 20_000;
/// About that frequency, for what happens on nearly every cycle.
const MIN_CYCLE_PERIOD: u64 = 100_000;
/// The kernel keeps the top bit of a period for itself.
const MAX_PERIOD: u64 = i64::MAX as u64 / ibs::PERIOD_STEP * ibs::PERIOD_STEP;

/// For a hardware event, when the user gives no rate. To keep to a frequency the kernel would move
/// the period, and what is left of a burst's long period would be charged to the code after it.
/// With a `factor` of 1, busy code gives about a sample in a millisecond.
pub fn default_period(event: &Event, factor: f64) -> Option<u64> {
    if event.kind != EventKind::Hardware {
        return None;
    }
    let usual = match event.is_as_common_as_cycles() {
        true => COMMON_EVENT_PERIOD,
        false => RARE_EVENT_PERIOD,
    };
    let period = (event.default_period().unwrap_or(usual) as f64 * factor) as u64;
    let kernels_limit = peak(event, Rate::Period(period)).div_ceil(max_frequency());
    let period = period.saturating_mul(kernels_limit);
    Some(next_prime(period.max(min_safe_period(event))))
}

/// A prime period cannot keep step with a loop.
fn next_prime(least: u64) -> u64 {
    // Longer ones take too long to test, and hardly give a sample.
    const MAX_TESTED: u64 = 1 << 40;
    let is_prime =
        |&number: &u64| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    (least..MAX_TESTED).find(is_prime).unwrap_or(least)
}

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
fn max_frequency() -> u64 {
    let limit = host::sysctl::<u64>("perf_event_max_sample_rate");
    limit
        .map_or(u64::MAX, |limit| limit / 2)
        .clamp(1, MAX_FREQUENCY)
}

fn min_safe_period(event: &Event) -> u64 {
    match event.kind {
        EventKind::Clock => 1_000_000_000u64.div_ceil(max_frequency()),
        EventKind::Hardware if event.is_as_common_as_cycles() => MIN_CYCLE_PERIOD,
        _ => 1,
    }
}

/// For the events that sample short-lived tasks more often.
pub(crate) fn min_extra_period(event: &Event) -> u64 {
    let [.., any_driver_takes] = MIN_X86_PERIODS;
    let kernels_limit = peak(event, Rate::Period(1)) / max_frequency();
    min_safe_period(event)
        .max(kernels_limit)
        .max(any_driver_takes)
}

/// A rate that is safe and that the PMU keeps to, with a note if it is not the one asked for.
/// The event's precision must be settled.
pub(crate) fn settle(event: &Event, asked: Rate) -> (Rate, Option<Diagnostic>) {
    let (rate, note) = safe(event, asked);
    let Rate::Period(period) = rate else {
        return (rate, note);
    };
    if ibs::takes(event) {
        return (
            Rate::Period(period.next_multiple_of(ibs::PERIOD_STEP)),
            note,
        );
    }
    let least = min_programmable(event, period);
    let raised = (least > period).then(|| {
        diagnostic!(
            RateChanged,
            "{event}: a period of {period} was raised to {least}, the least that this CPU keeps to",
            event = event.name,
            period,
            least
        )
    });
    (Rate::Period(least), raised.or(note))
}

fn min_programmable(event: &Event, period: u64) -> u64 {
    let [usual, .., highest] = MIN_X86_PERIODS;
    if !cfg!(target_arch = "x86_64") || event.kind != EventKind::Hardware || period >= highest {
        return period;
    }
    let mut periods = MIN_X86_PERIODS.into_iter().map(|least| period.max(least));
    periods
        .find(|&period| probe::samples_at(event, Rate::Period(period)).is_ok())
        .unwrap_or(period.max(usual))
}

fn safe(event: &Event, asked: Rate) -> (Rate, Option<Diagnostic>) {
    let (max_hz, min_period) = (max_frequency(), min_safe_period(event));
    let (safe, change) = match asked {
        Rate::Frequency(hz) if hz > max_hz => (
            Rate::Frequency(max_hz),
            format!("{hz} samples a second was lowered to {max_hz}"),
        ),
        Rate::Period(period) if period < min_period => (
            Rate::Period(min_period),
            format!("a period of {period} was raised to {min_period}"),
        ),
        Rate::Period(period) => return (Rate::Period(period.min(MAX_PERIOD)), None),
        Rate::Frequency(_) | Rate::Counted => return (asked, None),
    };
    let is_kernels_limit = max_hz < MAX_FREQUENCY && safe != Rate::Period(MIN_CYCLE_PERIOD);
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
    let note = diagnostic!(
        RateChanged,
        "{event}: {change}, because {cause}",
        event = event.name,
        change,
        cause
    )
    .with_help(help);
    (safe, Some(note))
}

/// The period that gives `hz` samples for each second of CPU time, if the program does again
/// what it did: `count` events in `cpu_ns`.
pub(crate) fn calibrated(event: &Event, count: f64, cpu_ns: u64, hz: u64) -> Rate {
    let hz = hz.min(max_frequency());
    let period = match event.kind {
        EventKind::Clock => 1e9 / hz as f64,
        _ => count / (cpu_ns.max(1) as f64 / 1e9 * hz as f64),
    };
    // A rare event may come in bursts, and the guard holds for those.
    let period = if period < 100.0 {
        (period.round() as u64).max(1)
    } else {
        next_prime(period as u64)
    };
    settle(event, Rate::Period(period)).0
}

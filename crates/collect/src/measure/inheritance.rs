//! Measures what a run's events cost each thread that the program starts. The kernel copies every
//! one of them, on every CPU, for a new thread, and frees the copies at its end.

use std::thread;
use std::time::{Duration, Instant};

use pitot_result::{Diagnostic, diagnostic};

use crate::attr;
use crate::sys::perf::{PerfEvent, THIS_THREAD};

/// Fewer cost under about a millisecond, which is not worth the measurement.
const MANY_EVENTS: usize = 600;
/// Within the descriptors that are left spare. So few stay in the cache, and cost less for each.
const TRIAL_EVENTS: usize = 24;
const TRIALS: usize = 8;

pub(super) fn note_on_cost(events: usize) -> Option<Diagnostic> {
    let each = (events >= MANY_EVENTS).then(cost_of_one).flatten()?;
    let warning = diagnostic!(
        InheritanceCost,
        "each thread or process that the program starts inherits {events} events, which takes it at least {ms:.1} ms",
        events,
        ms = each.as_secs_f64() * 1e3 * events as f64
    );
    Some(warning.with_help(
        "if it starts many, record fewer events at a time, run it in a cpuset of fewer CPUs, or measure the whole system with -a",
    ))
}

fn cost_of_one() -> Option<Duration> {
    let start_a_thread = || {
        let start = Instant::now();
        thread::Builder::new().spawn(|| ()).ok()?.join().ok()?;
        Some(start.elapsed())
    };
    let quickest = move || (0..TRIALS).filter_map(|_| start_a_thread()).min();
    // On a thread of its own, so that nothing else inherits the trial's events.
    let trial = move || {
        let bare = quickest()?;
        let mut attr = attr::dummy();
        attr.set_inherit(1);
        let open = |_| PerfEvent::open(&attr, THIS_THREAD, None, None).ok();
        let _events: Vec<_> = (0..TRIAL_EVENTS).map(open).collect::<Option<_>>()?;
        Some(quickest()?.checked_sub(bare)? / TRIAL_EVENTS as u32)
    };
    thread::Builder::new().spawn(trial).ok()?.join().ok()?
}

//! Compares an event's samples with the counter that ran beside them.

use pitot_result::{Diagnostic, Measure, Rate, Unit, diagnostic};

use crate::RunOverview;
use crate::cpu_time::unsampled_ns;
use crate::text::percent;

/// Samples that stand for less of the counter's total than this give a skewed picture.
const MIN_COVERAGE: f64 = 0.8;
/// Samples that stand for more than this have periods that cannot be trusted.
const MAX_COVERAGE: f64 = 1.25;
/// Each CPU keeps the remainder of a period, so a gap of a few is always there.
const USUAL_GAP_IN_PERIODS: f64 = 10.0;
const SEE_KERNEL: &str = "the kernel is sampled for root, or with kernel.perf_event_paranoid at 1, unless the event has :u";

pub(super) fn coverage(run: &RunOverview, index: usize) -> Vec<Diagnostic> {
    let (event, sampled, loss) = (
        &run.run.events[index],
        run.sampled[index],
        run.losses[index],
    );
    let Some(counted) = run.run.totals(index).counted else {
        return Vec::new();
    };
    let period = match event.rate {
        Rate::Counted => return Vec::new(),
        Rate::Period(period) => period as f64,
        Rate::Frequency(hz) if event.measures == Measure::CpuTime => 1e9 / hz.max(1) as f64,
        Rate::Frequency(_) => (sampled.count as f64 / sampled.samples.max(1) as f64).max(1.0),
    };
    let is_scaled = run.run.totals(index).share.is_some();
    if !is_scaled && sampled.count as f64 > MAX_COVERAGE * counted as f64 + period {
        let note = diagnostic!(
            ExcessCoverage,
            "the samples of {event} stand for {sampled}, but its counter has only {counted}, so the rows' counts are too high and their shares may be skewed",
            event = event.name,
            sampled = sampled.count,
            counted
        );
        return vec![match event.rate {
            Rate::Frequency(_) => note.with_help("give a fixed period with -c"),
            _ => note,
        }];
    }
    // Lost, throttled and damaged samples have warnings of their own.
    let missing = loss.lost.saturating_add(
        run.run
            .totals(index)
            .samples
            .saturating_sub(sampled.samples),
    );
    let (covered, counted) = (
        sampled.count as f64 + missing as f64 * period,
        counted as f64,
    );
    let falls_short_of = |whole: f64| {
        covered < MIN_COVERAGE * whole && whole - covered > USUAL_GAP_IN_PERIODS * period
    };
    let counts_idle_time = run.is_system_wide && event.measures == Measure::CpuTime;
    if loss.throttled > 0 || counts_idle_time || !falls_short_of(counted) {
        return Vec::new();
    }

    // A clock counts in both modes, whichever it samples.
    let time = run.cpu_time().unwrap_or_default();
    let (user, system) = (time.user_ns as f64, time.system_ns as f64);
    let unsampled_mode = match (event.measures, event.user, event.kernel) {
        (Measure::CpuTime, true, false) if user + system > 0.0 => unsampled_ns(run, index, time)
            .map(|[kernel, ..]| ("the kernel", kernel / (user + system), SEE_KERNEL)),
        (Measure::CpuTime, false, true) if user + system > 0.0 => {
            Some(("user mode", user / (user + system), "leave out :k"))
        }
        _ => None,
    };
    let mut notes = Vec::new();
    if let Some((mode, share, help)) = unsampled_mode.filter(|&(_, share, _)| share > 0.1) {
        notes.push(
            diagnostic!(
                ModeNotSampled,
                "{share} of {whose} CPU time was in {mode}, which {event} did not sample",
                share = percent(share),
                whose = run
                    .rank
                    .map_or("the".into(), |rank| format!("rank {rank}'s")),
                mode,
                event = event.name
            )
            .with_help(help),
        );
    }
    if falls_short_of(counted * (1.0 - unsampled_mode.map_or(0.0, |(_, share, _)| share))) {
        let warning = diagnostic!(
            LowCoverage,
            "the samples cover only {share} of the counted {event}, and miss the rest: a process or thread that ends within one \
             sampling period yields no sample",
            share = percent(covered / counted),
            event = event.name
        );
        let help = match (event.unit, event.rate) {
            (Unit::Events, Rate::Frequency(_)) => {
                "give a short fixed period with -c; a frequency also lags behind bursts"
            }
            _ => "sample more often, with a shorter --interval or -c",
        };
        notes.push(warning.with_help(help));
    }
    notes
}

//! Holds a diff's totals against a limit. A total fails only beyond its noise, and passes only
//! if the data would have shown it to double.

use pitot_result::{Diagnostic, Measure, Unit, diagnostic};

use super::repeats::Spread;
use super::{times, waits};
use crate::{EventOverview, Overview, RunOverview, Weight};

/// Standard deviations that chance passes once in 500 times, as several totals are judged.
const Z: f64 = 2.88;
/// How much the same work's time or count may differ between two runs on an idle machine, and
/// on one so busy that others take its caches and its cores' second threads.
const IDLE_DRIFT: f64 = 0.08;
const BUSY_DRIFT: f64 = 0.25;
/// The same work retires the same instructions, and allocates the same bytes.
const INSTRUCTIONS_DRIFT: f64 = 0.005;
/// What starting and ending a process may add to its CPU time, and to its elapsed time.
const CPU_JITTER_NS: f64 = 10e6;
const ELAPSED_JITTER_NS: f64 = 20e6;
/// A busy machine stretches the shortest run by this much, so less is no cause for suspicion.
const BUSY_JITTER_NS: f64 = 200e6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Event,
    CpuTime,
    /// A part of the CPU time, and judged with it: work may well move between the modes.
    KernelTime,
    /// Without the time for which a busy machine is known to have kept the program waiting.
    ElapsedTime,
}

#[derive(Debug, Clone, Copy)]
pub struct Total {
    pub quantity: Quantity,
    pub before: f64,
    pub after: f64,
    /// A growth of up to this may be chance.
    pub noise: f64,
    /// The least growth that what is unknown leaves possible.
    sure_growth: f64,
    /// The growth if what is unknown is as bad as is plausible.
    suspected_growth: f64,
    /// Whether chance is that of few samples, or of repeats that disagree.
    is_scant: bool,
    /// Also as an event, it allows for a busy machine.
    is_elapsed_time: bool,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Passes,
    Fails,
    Undecided(Diagnostic),
}

fn mean(figures: &[f64]) -> f64 {
    figures.iter().sum::<f64>() / figures.len() as f64
}

/// From the repeats' own spread, by Student's t, if both sides have repeats.
fn spread(sides: [&[f64]; 2]) -> Option<f64> {
    let variance_of_mean = |side: &[f64]| {
        let (count, mean) = (side.len() as f64, mean(side));
        let squares: f64 = side.iter().map(|figure| (figure - mean).powi(2)).sum();
        (side.len() > 1).then(|| squares / (count - 1.0) / count)
    };
    let variance = variance_of_mean(sides[0])? + variance_of_mean(sides[1])?;
    let freedom = 2.0 * (sides[0].len().min(sides[1].len()) - 1) as f64;
    Some(student(freedom) * variance.sqrt())
}

/// The quantile of Student's t that is as rare as `Z`, to within 3 %.
fn student(freedom: f64) -> f64 {
    match freedom {
        ..=2.0 => 15.8,
        _ => (freedom * (Z * Z * (freedom - 1.5) / (freedom - 1.0).powi(2)).exp_m1()).sqrt(),
    }
}

fn drift(overviews: [&Overview; 2]) -> f64 {
    let [old, new] = overviews.map(times::queued_share);
    IDLE_DRIFT + (BUSY_DRIFT - IDLE_DRIFT) * old.max(new)
}

/// What is left of the drift in a mean of the runs that sampled the events.
fn drift_of_means(drift: f64, events: [&EventOverview; 2]) -> f64 {
    let [old, new] = events.map(|event| event.sampled_runs.len());
    drift / (old.min(new).max(1) as f64).sqrt()
}

impl Total {
    /// For a total that is made of samples, if both sides have repeats.
    pub(super) fn allow_for(&mut self, spread: Spread) {
        let noise = student(spread.freedom as f64) * spread.error;
        self.is_scant |= noise > self.before.max(self.noise);
        self.noise = self.noise.max(noise);
    }

    fn of_launches(quantity: Quantity, sides: [&[f64]; 2], drift: f64, jitter: f64) -> Self {
        let [before, after] = sides.map(mean);
        let spread = spread(sides);
        // Repeats follow each other closely, and so miss a part of the drift.
        let drift = drift * before / (sides[0].len().min(sides[1].len()) as f64).sqrt();
        Self {
            quantity,
            before,
            after,
            noise: spread.unwrap_or(0.0).max(drift).max(jitter),
            sure_growth: after - before,
            suspected_growth: after - before,
            is_scant: spread.is_some_and(|spread| spread > before.max(jitter)),
            is_elapsed_time: quantity == Quantity::ElapsedTime,
        }
    }

    /// `sampled` is the part of each side that is no exact measurement.
    fn of_waits(
        overviews: [&Overview; 2],
        events: [&EventOverview; 2],
        sampled: [Weight; 2],
    ) -> Self {
        let [before, after] = events.map(|event| event.weight.count as f64);
        let [old, new] = sampled.map(waits::sampling_variance);
        let total = Self::of_launches(
            Quantity::Event,
            [&[before], &[after]],
            drift_of_means(drift(overviews), events),
            ELAPSED_JITTER_NS,
        );
        Self {
            noise: total.noise.hypot(Z * (old + new).sqrt()),
            is_scant: Z * (2.0 * old).sqrt() > before,
            ..total
        }
    }

    /// By the counter where it applies, which neither loses samples nor has their noise.
    fn of_event(
        overviews: [&Overview; 2],
        events: [&EventOverview; 2],
        sampled: [Weight; 2],
    ) -> Self {
        if events[0].is_elapsed_time()
            && let Some(total) = Self::of_elapsed_time(overviews)
        {
            let quantity = Quantity::Event;
            return Self { quantity, ..total };
        }
        if events[0].is_from_switches() {
            return Self::of_waits(overviews, events, sampled);
        }
        let is_clock = events[0].unit == Unit::Nanoseconds;
        let is_cpu_clock = events[0].measure == Measure::CpuTime;
        let counts_idle_time = is_cpu_clock
            && (overviews.iter().flat_map(|side| &side.runs))
                .any(|run| run.is_system_wide && events[0].is_sampled);
        let is_exact = |event: &&EventOverview| {
            event.share.is_none() && matches!(event.measure, Measure::Instructions | Measure::Bytes)
        };
        let drift = match events.iter().all(is_exact) {
            true => INSTRUCTIONS_DRIFT,
            false => drift(overviews),
        };
        let [old, new] = [0, 1].map(|side| {
            let (event, is_whole) = (events[side], !overviews[side].is_filtered);
            let counted = event.counted.filter(|_| is_whole && !counts_idle_time)?;
            let all = Some(&event.repeats[..]).filter(|repeats| !repeats.is_empty());
            Some(Vec::from_iter(
                all.unwrap_or(&[counted]).iter().map(|&count| count as f64),
            ))
        });
        // A clock also counts the time that a hypervisor takes away.
        let cpu_ns = overviews.map(|side| times::cpu_ns(side).filter(|_| is_cpu_clock));
        let [old_cpu, new_cpu] = cpu_ns;
        if let Some((old, new)) = old_cpu.zip(new_cpu).or(old.zip(new)) {
            let jitter = match is_clock {
                true => CPU_JITTER_NS,
                false => Z * (mean(&old) + mean(&new)).sqrt(),
            };
            return Self::of_launches(Quantity::Event, [&old, &new], drift, jitter);
        }
        let [before, after] = events.map(|event| event.weight.count as f64);
        let drift = drift_of_means(drift, events);
        let step = (events.iter())
            .map(|event| event.mean_period().unwrap_or(1.0) * event.dispersion)
            .fold(1.0, f64::max);
        let chance = |sum: f64| Z * (step * sum).sqrt();
        // What has no sample may belong to what the filter keeps.
        let [old, new] =
            [0, 1].map(|side| unsampled(overviews[side], events[side], counts_idle_time));
        let unseen = Some((new - old).abs())
            .filter(|&unseen| unseen > chance(old + new).hypot(drift * old))
            .unwrap_or(0.0);
        Self {
            quantity: Quantity::Event,
            before,
            after,
            noise: chance(before + after).hypot(drift * before),
            sure_growth: after - before - if old > new { unseen } else { 0.0 },
            suspected_growth: after - before + if new > old { unseen } else { 0.0 },
            is_scant: chance(2.0 * before) > before,
            is_elapsed_time: false,
        }
    }

    fn of_elapsed_time(overviews: [&Overview; 2]) -> Option<Self> {
        let [old, old_least] = times::elapsed_ns(overviews[0])?;
        let [new, new_least] = times::elapsed_ns(overviews[1])?;
        let total = Self::of_launches(
            Quantity::ElapsedTime,
            [&old, &new],
            drift(overviews),
            ELAPSED_JITTER_NS,
        );
        // A baseline from a busy machine would hide much. Its work on one CPU is a fair guess.
        let serial = times::cpu_ns(overviews[0]).map_or(total.before, |cpu| mean(&cpu));
        let idle_before = serial.min(total.before).max(mean(&old_least));
        Some(Self {
            sure_growth: mean(&new_least) - total.before,
            suspected_growth: (total.after - total.before)
                .max((mean(&new_least) / idle_before.max(1.0) - 1.0) * total.before),
            ..total
        })
    }

    /// Infinite for what is new.
    pub fn percent(&self) -> f64 {
        match self.after - self.before {
            0.0 => 0.0,
            growth => 100.0 * growth / self.before,
        }
    }

    /// A `limit` below 0 asks the event to shrink by that many percent, and the times not to grow.
    pub fn judge(&self, limit: f64) -> Verdict {
        let undecided = |why: &str, help| {
            Verdict::Undecided(diagnostic!(CannotCompare, "{why}", why).with_help(help))
        };
        let allowed = match limit / 100.0 * self.before {
            allowed if allowed < 0.0 && self.quantity == Quantity::Event => allowed,
            allowed => allowed.max(self.noise),
        };
        match self.quantity {
            Quantity::KernelTime => Verdict::Passes,
            _ if self.sure_growth > allowed => Verdict::Fails,
            _ if self.is_scant => undecided(
                "its noise is so large that it could have doubled",
                "give the program more work, sample more often, or repeat it more",
            ),
            Quantity::Event
                if (!self.is_elapsed_time || allowed < 0.0)
                    && self.suspected_growth.max(self.after - self.before) > allowed =>
            {
                undecided(
                    "the results differ in how much of it has no sample",
                    "`pitot report` says why; record again, or leave out the filters",
                )
            }
            _ if self.is_elapsed_time && self.before.max(self.after) < CPU_JITTER_NS => undecided(
                "the program ends too soon to be timed",
                "give it more work, or judge one count with --event",
            ),
            _ if self.is_elapsed_time
                && (self.suspected_growth > allowed + self.before.max(BUSY_JITTER_NS)
                    || self.after - self.before > allowed + self.noise.max(BUSY_JITTER_NS)) =>
            {
                undecided(
                    "it may have grown beyond the limit, and the machine was too busy to tell",
                    "record both on a quieter machine, or leave elapsed time out with --event",
                )
            }
            _ => Verdict::Passes,
        }
    }
}

/// Of the whole runs' count, whatever the filter.
fn unsampled(overview: &Overview, event: &EventOverview, counts_idle_time: bool) -> f64 {
    let Some(counted) = event.counted.filter(|_| !counts_idle_time) else {
        return event.loss.lost as f64 * event.mean_period().unwrap_or(0.0);
    };
    let repeats = &event.sampled_runs;
    let is_source = |run: &&RunOverview| repeats.is_empty() || repeats.contains(&run.run.id);
    let sampled = overview.runs.iter().filter(is_source).flat_map(|run| {
        let own = (run.run.events.iter().zip(&run.sampled).enumerate())
            .filter(|(_, (own, _))| own.name == event.name);
        own.map(|(index, (_, sampled))| {
            let share = run.run.totals(index).share.filter(|&share| share > 0.0);
            sampled.count as f64 / share.unwrap_or(1.0)
        })
    });
    (counted as f64 - sampled.sum::<f64>() / repeats.len().max(1) as f64).max(0.0)
}

/// The event, and the times that both results have.
pub(super) fn totals(
    overviews: [&Overview; 2],
    events: [&EventOverview; 2],
    sampled: [Weight; 2],
) -> Vec<Total> {
    let time = |quantity, of: fn(&Overview) -> Option<Vec<f64>>| {
        let (old, new) = (of(overviews[0])?, of(overviews[1])?);
        Some(Total::of_launches(
            quantity,
            [&old, &new],
            drift(overviews),
            CPU_JITTER_NS,
        ))
    };
    let all = [
        Some(Total::of_event(overviews, events, sampled)),
        time(Quantity::CpuTime, times::cpu_ns),
        time(Quantity::KernelTime, times::kernel_ns),
        Total::of_elapsed_time(overviews),
    ];
    all.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests;

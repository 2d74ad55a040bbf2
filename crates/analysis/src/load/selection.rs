//! Decides, before a log is read, which of its samples count and for how much.

use std::ops::Range;

use pitot_result::{Event, Part, Rate, Run, RunStatus, Sample};
use rustc_hash::FxHashMap;

use super::repeats::{Divider, Repeat};
use crate::call_tree::Set;

/// For each of a part's runs and each of its events, the shown event that it adds to.
///
/// Several runs may hold one event, and their sum would be a multiple of the truth. So samples
/// come before counts and complete runs before others; then the first run that sampled makes
/// a mean with its repeats, as do all that counted.
pub(super) fn sources(
    part: &Part,
    repeats: &[Repeat],
    shown: &Set<String>,
) -> Vec<Vec<Option<u32>>> {
    let merit = |position: usize, run: &Run, event: &Event| {
        let is_sampled = event.rate != Rate::Counted;
        let is_complete = run.status == RunStatus::Complete;
        let is_repeat = is_complete && !is_sampled;
        (
            is_sampled,
            is_complete,
            if is_repeat {
                0
            } else {
                usize::MAX - repeats[position].first
            },
        )
    };
    let runs = || part.manifest.runs.iter().enumerate();
    let mut best = FxHashMap::default();
    for (position, run) in runs() {
        for event in &run.events {
            let known = best.entry(&event.name).or_default();
            *known = merit(position, run, event).max(*known);
        }
    }
    let of_run = |(position, run): (usize, &Run)| {
        let source = |event: &Event| {
            let index = shown.get_index_of(&event.name)?;
            (best[&event.name] == merit(position, run, event)).then_some(index as u32)
        };
        run.events.iter().map(source).collect()
    };
    runs().map(of_run).collect()
}

/// A fresh one gives the same answers for the same log, so that a second pass agrees with the first.
#[derive(Clone)]
pub(crate) struct Selection {
    time_us: Range<u64>,
    events: Vec<Option<Source>>,
    divider: Option<Divider>,
}

#[derive(Clone)]
struct Source {
    shown: u32,
    share: Option<f64>,
    /// What rounding has left over, without which short periods would all scale too high or low.
    carry: f64,
}

impl Selection {
    pub(super) fn new(
        run: &Run,
        sources: &[Option<u32>],
        repeat: Repeat,
        time_us: Range<u64>,
    ) -> Self {
        let source = |(index, shown): (usize, &Option<u32>)| {
            let share = run.totals(index).share.filter(|&share| share > 0.0);
            shown.map(|shown| Source {
                shown,
                share,
                carry: 0.0,
            })
        };
        Self {
            time_us,
            divider: Divider::new(repeat),
            events: sources.iter().enumerate().map(source).collect(),
        }
    }

    /// The shown event and the scaled period.
    #[inline]
    pub fn admit(&mut self, sample: &Sample) -> Option<(u32, u64)> {
        let source = self.events.get_mut(sample.event as usize)?.as_mut()?;
        if !self.time_us.contains(&sample.time_us) {
            return None;
        }
        let mut period = sample.period;
        if let Some(share) = source.share {
            let exact = period as f64 / share + source.carry;
            source.carry = exact - exact.round();
            period = exact.round() as u64;
        }
        if let Some(divider) = &mut self.divider {
            period = divider.part_of(sample, period);
        }
        Some((source.shown, period))
    }
}

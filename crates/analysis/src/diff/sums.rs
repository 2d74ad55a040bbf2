//! What one side has of a row, and the changes that pairs of those make.

use std::collections::BTreeMap;

use super::change::Change;
use super::repeats::{self, RUN, Spread};
use super::significance::{self, Observed};
use super::waits::{self, IS_EXACT};
use crate::{Cell, EventOverview, Profile, Row, Value, Weight};

/// Below this, the rounding of a run's part of the mean would pass for noise between runs.
const MIN_EXACT_PERIOD: f64 = 100.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Sums {
    pub weight: Weight,
    /// The same without the waits and blocks that were measured.
    pub sampled: Weight,
    in_run: Weight,
    /// The sum of the runs' parts of the mean, and of their squares.
    parts: [f64; 2],
}

impl Sums {
    pub fn add(&mut self, weight: Weight, is_exact: bool) {
        self.weight += weight;
        self.in_run += weight;
        if !is_exact {
            self.sampled += weight;
        }
    }

    pub fn end_run(&mut self, event: &EventOverview) {
        let Weight { count, samples } = std::mem::take(&mut self.in_run);
        let short = event.mean_period().filter(|&own| own < MIN_EXACT_PERIOD);
        let part = short.map_or(count as f64, |period| samples as f64 * period);
        self.parts = [self.parts[0] + part, self.parts[1] + part * part];
    }
}

/// One event of one profile.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub profile: &'a Profile,
    pub event: usize,
}

/// The cells of one context.
pub(super) struct Group<'a> {
    pub cells: &'a [Cell],
    /// Gives the context's values.
    pub row: Row,
    pub is_exact: bool,
}

impl<'a> Side<'a> {
    pub fn overview(self) -> &'a EventOverview {
        &self.profile.overview.events[self.event]
    }

    /// How many runs can be told apart.
    pub fn run_count(self) -> usize {
        match self.profile.context_fields.contains(&RUN) {
            true => self.overview().sampled_runs.len().max(1),
            false => 1,
        }
    }

    pub fn runs(self) -> impl Iterator<Item = Vec<Group<'a>>> {
        let (profile, mut runs) = (self.profile, BTreeMap::<Value, Vec<Group>>::new());
        let all = (profile.cells).chunk_by(|a, b| (a.context, a.event) == (b.context, b.event));
        for cells in all.filter(|cells| cells[0].event as usize == self.event) {
            let row = Row::new(None, cells[0].context, 0);
            let is_exact = profile.value(&IS_EXACT, &row) != Value::Null;
            (runs.entry(profile.value(&RUN, &row)).or_default()).push(Group {
                cells,
                row,
                is_exact,
            });
        }
        runs.into_values()
    }

    pub fn whole(self) -> Sums {
        let mut sums = Sums::default();
        for groups in self.runs() {
            for group in groups {
                (group.cells.iter()).for_each(|cell| sums.add(cell.weight, group.is_exact));
            }
            sums.end_run(self.overview());
        }
        sums
    }
}

/// Absent unless a side has several runs.
pub(super) fn spread(sides: [Side; 2], sums: [Sums; 2]) -> Option<Spread> {
    repeats::spread([0, 1].map(|side| (sides[side].run_count(), sums[side].parts)))
}

/// For one comparison by itself.
pub(super) fn change(sides: [Side; 2], sums: [Sums; 2]) -> Change {
    let (observed, spread) = (observe(sides, sums), spread(sides, sums));
    let p_value = significance::p_value(observed.0, observed.1);
    let p_value = p_value.max(spread.map_or(0.0, Spread::p_value));
    Change::of_samples(sums.map(|own| own.weight), observed, spread, p_value)
}

/// For many, allowing for their number.
pub(super) fn changes(sides: [Side; 2], all: &[[Sums; 2]]) -> Vec<Change> {
    let observed = Vec::from_iter(all.iter().map(|&sums| observe(sides, sums)));
    let spread = |index: usize| spread(sides, all[index]);
    let between_runs = |index| spread(index).map_or(0.0, Spread::p_value);
    let p_values = significance::adjusted_p_values(&observed, between_runs);
    let change = |(index, p_value): (usize, f64)| {
        let weights = all[index].map(|own| own.weight);
        Change::of_samples(weights, observed[index], spread(index), p_value)
    };
    p_values.into_iter().enumerate().map(change).collect()
}

fn observe(sides: [Side; 2], sums: [Sums; 2]) -> (Observed, Observed) {
    let events = sides.map(Side::overview);
    let side = |side: usize| {
        let (event, weight, sampled) = (events[side], sums[side].weight, sums[side].sampled);
        if event.is_from_switches() {
            return waits::observe(weight, sampled);
        }
        if event.is_of_allocations() {
            // A block that was sure to be reported has no noise, however large it is.
            let own = sampled.count as f64 / sampled.samples.max(1) as f64;
            let step = (event.step().or(events[1 - side].step()).unwrap_or(1.0)).max(own);
            let samples = weight.count as f64 / step;
            return Observed { samples, step };
        }
        let period = (weight.samples > 0)
            .then(|| weight.count as f64 / weight.samples as f64)
            .or(event.mean_period())
            .or(events[1 - side].mean_period());
        // In a mean of runs, a sample may stand for less than one event.
        let least = 1.0 / event.sampled_runs.len().max(1) as f64;
        Observed {
            samples: event.effective(weight.samples),
            step: period.unwrap_or(1.0).max(least) * event.dispersion,
        }
    };
    (side(0), side(1))
}

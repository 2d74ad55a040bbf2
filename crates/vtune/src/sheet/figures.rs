//! The columns of numbers.

use pitot_analysis::{Profile, Weight};
use pitot_result::Unit;

use super::Cell;
use crate::console::Console;

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Values,
    Samples,
    Percent,
}

/// Events and metrics are positions in the profile's.
#[derive(Clone, Copy)]
pub enum Figure {
    /// With the seconds that one count stands for.
    Time(usize, f64),
    Count(usize),
    Metric(usize),
}

pub struct Figures<'a> {
    pub profile: &'a Profile,
    pub columns: Vec<(String, Figure, Shown)>,
}

impl<'a> Figures<'a> {
    /// CPU time, then events, then metrics. A clock is among the events only `with_clocks`.
    pub fn of(
        profile: &'a Profile,
        shown: Shown,
        with_clocks: bool,
        console: &mut Console,
    ) -> Self {
        let mut columns =
            Vec::from_iter(cpu_time(profile, console).map(|time| ("CPU Time".into(), time, shown)));
        let kind = if shown == Shown::Samples {
            "Sample Count"
        } else {
            "Count"
        };
        for (index, event) in profile.overview.events.iter().enumerate() {
            if event.is_sampled && (with_clocks || event.unit != Unit::Nanoseconds) {
                columns.push((
                    format!("Hardware Event {kind}:{}", event.name),
                    Figure::Count(index),
                    shown,
                ));
            }
        }
        for (index, metric) in profile
            .metrics
            .iter()
            .enumerate()
            .filter(|(_, metric)| metric.has_rows)
        {
            let name = &metric.definition.name;
            columns.push((
                if name == "CPI" {
                    "CPI Rate".into()
                } else {
                    name.clone()
                },
                Figure::Metric(index),
                Shown::Values,
            ));
        }
        Self { profile, columns }
    }

    pub fn titles(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|(title, ..)| title.clone())
    }

    pub fn cells(&self, weights: &[Weight]) -> impl Iterator<Item = Cell> {
        self.columns
            .iter()
            .map(move |&(_, figure, shown)| self.cell(figure, shown, weights))
    }

    pub fn cell(&self, figure: Figure, shown: Shown, weights: &[Weight]) -> Cell {
        let overview = &self.profile.overview;
        match (figure, shown) {
            (Figure::Metric(metric), _) => {
                let estimate =
                    self.profile.metrics[metric].of_row(overview, |event| weights[event]);
                estimate
                    .filter(|estimate| !estimate.too_few_samples)
                    .map_or(Cell::Text(String::new()), |estimate| {
                        Cell::Number(estimate.value)
                    })
            }
            (Figure::Time(event, _) | Figure::Count(event), Shown::Samples) => {
                Cell::Count(weights[event].samples)
            }
            (Figure::Time(event, _) | Figure::Count(event), Shown::Percent) => Cell::Percent(
                100.0 * weights[event].count as f64
                    / overview.events[event].weight.count.max(1) as f64,
            ),
            (Figure::Time(event, seconds), Shown::Values) => {
                Cell::Seconds(weights[event].count as f64 * seconds)
            }
            (Figure::Count(event), Shown::Values) => Cell::Count(weights[event].count),
        }
    }

    /// The event that rows are ordered by.
    pub fn lead_event(&self) -> usize {
        match self.columns.first() {
            Some(&(_, Figure::Time(event, _), _)) => event,
            _ => self.profile.overview.lead_event(),
        }
    }
}

fn cpu_time(profile: &Profile, console: &mut Console) -> Option<Figure> {
    const CYCLES: [&str; 3] = ["cycles", "clockticks", "cpu_clk_unhalted"];
    let events = &profile.overview.events;
    if let Some(clock) = events
        .iter()
        .position(|event| event.is_sampled && event.unit == Unit::Nanoseconds)
    {
        return Some(Figure::Time(clock, 1e-9));
    }
    let cycles = events.iter().position(|event| {
        event.is_sampled
            && CYCLES
                .iter()
                .any(|name| event.name.to_lowercase().starts_with(name))
    })?;
    let name = &events[cycles].name;
    let runs = profile
        .overview
        .runs
        .iter()
        .filter(|run| run.run.events.iter().any(|event| event.name == *name));
    let ns: f64 = runs
        .map(|run| Some(run.run.outcome.as_ref()?.task_ns? as f64))
        .sum::<Option<_>>()?;
    let counted = events[cycles].counted.filter(|&counted| counted > 0)?;
    console.warn(format!(
        "CPU Time is estimated from {name}, at the run's mean clock rate"
    ));
    Some(Figure::Time(cycles, ns / 1e9 / counted as f64))
}

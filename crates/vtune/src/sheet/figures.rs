//! The columns of numbers.

use pitot_analysis::{EventOverview, Profile, Weight};
use pitot_result::{Measure, Unit};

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
    /// The event that rows are ordered by.
    pub lead_event: usize,
    /// Whether a row needs samples of that event.
    pub needs_lead: bool,
}

const WAIT_TITLES: [(Measure, &str); 2] = [
    (Measure::WaitTime, "Wait Time"),
    (Measure::QueueTime, "Preemption Wait Time"),
];

const BYTES_TITLES: [(&str, &str); 2] = [
    ("allocated-bytes", "Allocation Size"),
    ("peak-bytes", "Memory Consumption"),
];

impl<'a> Figures<'a> {
    fn new(profile: &'a Profile, columns: Vec<(String, Figure, Shown)>) -> Self {
        let lead_event = match columns.first() {
            Some(&(_, Figure::Time(event, _), _)) => event,
            _ => profile.overview.lead_event(),
        };
        Self {
            profile,
            columns,
            lead_event,
            needs_lead: false,
        }
    }

    /// Bytes, then CPU time, then waits, then events, then metrics. A clock is among the events only `with_clocks`.
    pub fn of(
        profile: &'a Profile,
        shown: Shown,
        with_clocks: bool,
        console: &mut Console,
    ) -> Self {
        let bytes = |(index, event): (usize, &EventOverview)| {
            let (_, title) = BYTES_TITLES.iter().find(|(name, _)| *name == event.name)?;
            Some(((*title).into(), Figure::Count(index), shown))
        };
        let mut columns = Vec::from_iter(profile.sampled_events().filter_map(bytes));
        columns.extend(cpu_time(profile, console).map(|time| ("CPU Time".into(), time, shown)));
        columns.extend(WAIT_TITLES.iter().filter_map(|&(measure, title)| {
            Some((
                title.into(),
                Figure::Time(sampled(profile, measure)?, 1e-9),
                shown,
            ))
        }));
        let kind = if shown == Shown::Samples {
            "Sample Count"
        } else {
            "Count"
        };
        for (index, event) in profile.sampled_events() {
            if (with_clocks && !event.is_from_switches())
                || !matches!(event.unit, Unit::Nanoseconds | Unit::Bytes)
            {
                columns.push((
                    format!("Hardware Event {kind}:{}", event.name),
                    Figure::Count(index),
                    shown,
                ));
            }
        }
        let title = |name: &str| if name == "CPI" { "CPI Rate" } else { name }.into();
        columns.extend(metric_columns(profile, title));
        Self::new(profile, columns)
    }

    /// As `vtl view` has them: three columns for each event.
    pub fn of_each_event(profile: &'a Profile) -> Self {
        let kinds = [
            ("samples", Shown::Samples),
            ("%", Shown::Percent),
            ("events", Shown::Values),
        ];
        let of_event = |(index, event): (usize, &EventOverview)| {
            kinds.map(|(kind, shown)| {
                (
                    format!("{} {kind}", event.name),
                    Figure::Count(index),
                    shown,
                )
            })
        };
        let columns = (profile.sampled_events().flat_map(of_event))
            .chain(metric_columns(profile, str::to_owned))
            .collect();
        Self::new(profile, columns)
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

    pub fn has_waits(&self) -> bool {
        sampled(self.profile, Measure::WaitTime).is_some()
    }

    /// If the result has any.
    pub fn lead_with_waits(&mut self) {
        self.lead_event = sampled(self.profile, Measure::WaitTime).unwrap_or(self.lead_event);
    }

    /// Leaves out the rows that have none.
    pub fn keep_only_waits(&mut self) {
        self.lead_with_waits();
        self.needs_lead = true;
        (self.columns).retain(|(title, ..)| WAIT_TITLES.iter().any(|(_, own)| own == title));
    }
}

fn metric_columns(
    profile: &Profile,
    title: fn(&str) -> String,
) -> impl Iterator<Item = (String, Figure, Shown)> {
    (profile.row_metrics()).map(move |(index, metric)| {
        (
            title(&metric.definition.name),
            Figure::Metric(index),
            Shown::Values,
        )
    })
}

fn sampled(profile: &Profile, measure: Measure) -> Option<usize> {
    let mut events = profile.sampled_events();
    events.find_map(|(index, event)| (event.measure == measure).then_some(index))
}

fn cpu_time(profile: &Profile, console: &mut Console) -> Option<Figure> {
    let events = &profile.overview.events;
    if let Some(clock) = sampled(profile, Measure::CpuTime) {
        return Some(Figure::Time(clock, 1e-9));
    }
    let cycles = sampled(profile, Measure::Cycles)?;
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

//! A row's events and metrics, as JSON and CSV have them. Scripts depend on these names.

use pitot_analysis::{BoundMetric, Estimate, EventOverview, Figures, Profile};
use serde_json::{Map, Value, json};

const FIGURE_NAMES: [&str; 4] = ["samples", "count", "total_samples", "total_count"];
const ESTIMATE_NAMES: [&str; 4] = ["value", "low", "high", "too_few_samples"];

fn figure_values(Figures { own, total }: Figures) -> [Value; 4] {
    [own.samples, own.count, total.samples, total.count].map(Value::from)
}

fn estimate_values(estimate: Estimate) -> [Value; 4] {
    [
        json!(estimate.value),
        json!(estimate.low),
        json!(estimate.high),
        json!(estimate.too_few_samples),
    ]
}

pub fn estimate_json(estimate: Estimate) -> Value {
    ESTIMATE_NAMES
        .into_iter()
        .zip(estimate_values(estimate))
        .collect()
}

pub fn estimate_of(
    profile: &Profile,
    metric: &BoundMetric,
    figures: &[Figures],
    is_total: bool,
) -> Option<Estimate> {
    metric.of_row(&profile.overview, |event| figures[event].part(is_total))
}

/// Adds `events`, `metrics` and, if the profile has any metric, `total_metrics`.
pub fn json_row<'a>(
    profile: &Profile,
    fields: impl IntoIterator<Item = (&'a str, Value)>,
    figures: &[Figures],
) -> Map<String, Value> {
    let event = |(index, event): (usize, &EventOverview)| {
        (
            event.name.clone(),
            Value::from_iter(FIGURE_NAMES.into_iter().zip(figure_values(figures[index]))),
        )
    };
    let metrics = |is_total: bool| -> Value {
        let metric = |(_, metric): (usize, &BoundMetric)| {
            let estimate = estimate_of(profile, metric, figures, is_total)?;
            Some((metric.definition.name.clone(), estimate_json(estimate)))
        };
        profile.row_metrics().filter_map(metric).collect()
    };
    let mut row = object(fields);
    row.insert(
        "events".into(),
        profile.sampled_events().map(event).collect(),
    );
    row.insert("metrics".into(), metrics(false));
    if profile.row_metrics().next().is_some() {
        row.insert("total_metrics".into(), metrics(true));
    }
    row
}

pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Map<String, Value> {
    fields
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

pub fn csv_header(profile: &Profile) -> impl Iterator<Item = String> {
    let events = profile
        .sampled_events()
        .flat_map(|(_, event)| FIGURE_NAMES.map(|figure| format!("{}:{figure}", event.name)));
    let metrics = profile.row_metrics().flat_map(|(_, metric)| {
        let part = |prefix: &'static str| {
            ESTIMATE_NAMES.map(|name| format!("{}:{prefix}{name}", metric.definition.name))
        };
        ["", "total_"].into_iter().flat_map(part)
    });
    events.chain(metrics)
}

pub fn csv_values<'a>(
    profile: &'a Profile,
    figures: &'a [Figures],
) -> impl Iterator<Item = Value> + 'a {
    let events = profile
        .sampled_events()
        .flat_map(|(index, _)| figure_values(figures[index]));
    let metrics = profile.row_metrics().flat_map(move |(_, metric)| {
        let part = move |is_total| {
            estimate_of(profile, metric, figures, is_total)
                .map(estimate_values)
                .unwrap_or_default()
        };
        [false, true].into_iter().flat_map(part)
    });
    events.chain(metrics)
}

pub(crate) fn json_value(value: pitot_analysis::Value) -> Value {
    use pitot_analysis::Value::{Address, Decimal, Flag, Null, Number, Text};
    match value {
        Null => Value::Null,
        Number(number) => number.into(),
        Decimal(number) => number.get().into(),
        Flag(flag) => flag.into(),
        Text(text) => text.into(),
        address @ Address(_) => address.to_string().into(),
    }
}

//! A report as JSON. Scripts depend on these names.

use std::io::{self, Write};

use pitot_analysis::{EventOverview, Figures, Key, Overview, Profile, Row};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::SCHEMA;
use super::fields::Field;

pub const FIGURE_NAMES: [&str; 4] = ["samples", "count", "total_samples", "total_count"];

pub fn figure_values(Figures { own, total }: &Figures) -> [u64; 4] {
    [own.samples, own.count, total.samples, total.count]
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    overview: Map<String, Value>,
    rows: Rows<'a>,
    metrics: Map<String, Value>,
}

/// Made one at a time as they are written, since there can be millions.
struct Rows<'a> {
    profile: &'a Profile,
    fields: Vec<Field>,
    rows: &'a [Row],
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows.iter().map(|row| {
            let figures =
                |figures| Value::from_iter(FIGURE_NAMES.into_iter().zip(figure_values(figures)));
            let names = self.profile.overview.events.iter().map(|event| &event.name);
            let events = Value::from_iter(names.zip(row.figures.iter().map(figures)));
            let fields = self
                .fields
                .iter()
                .map(|field| (field.name(), field.value(self.profile, row)));
            Value::from_iter(fields.chain([("events", events), ("metrics", json!({}))]))
        }))
    }
}

pub fn write(profile: &Profile, keys: &[Key], rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let rows = Rows {
        profile,
        fields: Field::of(keys),
        rows,
    };
    super::write_json(
        &Report {
            overview: overview(&profile.overview),
            rows,
            metrics: Map::new(),
        },
        out,
    )
}

/// The fields that `report` and `info` both begin with.
pub fn overview(overview: &Overview) -> Map<String, Value> {
    let event = |event: &EventOverview| {
        json!({
            "name": event.name,
            "samples": event.weight.samples,
            "count": event.weight.count,
            "counted": event.counted,
            "lost": event.loss.lost,
            "throttled": event.loss.throttled,
            "unit": event.unit,
            "share": event.share.unwrap_or(1.0),
        })
    };
    let stacks = &overview.stacks;
    let fields = [
        ("schema", json!(SCHEMA)),
        ("status", json!(overview.status.as_str())),
        (
            "warnings",
            overview.warnings.iter().map(ToString::to_string).collect(),
        ),
        ("events", overview.events.iter().map(event).collect()),
        (
            "stacks",
            json!({"complete": stacks.complete(), "inferred": stacks.inferred(), "truncated": stacks.truncated()}),
        ),
        (
            "stack_ends",
            stacks
                .ends()
                .map(|(end, samples)| (end.as_str(), samples))
                .collect(),
        ),
    ];
    fields
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

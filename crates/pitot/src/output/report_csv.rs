//! A report's rows as CSV: the keys' fields, then four figures for each event.

use std::io::{self, Write};

use pitot_analysis::{Key, Profile, Row};
use serde_json::Value;

use super::fields::Field;
use super::report_json::{FIGURE_NAMES, figure_values};

pub fn write(profile: &Profile, keys: &[Key], rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let fields = Field::of(keys);
    let figures = profile
        .overview
        .events
        .iter()
        .flat_map(|event| FIGURE_NAMES.map(|figure| format!("{}:{figure}", event.name)));
    let row = |row: &Row| {
        let figures = row.figures.iter().flat_map(figure_values).map(Value::from);
        fields
            .iter()
            .map(|field| field.value(profile, row))
            .chain(figures)
            .collect()
    };
    super::write_csv(
        fields
            .iter()
            .map(|field| field.name().to_owned())
            .chain(figures),
        rows.iter().map(row),
        out,
    )
}

//! A report's rows for a terminal: figures first, and the long names last.

use std::io::{self, Write};

use pitot_analysis::{Key, Profile, Row};
use serde_json::Value;

use super::fields::Field;
use super::numbers;
use super::table::{Align, Table};

pub fn write(
    profile: &Profile,
    keys: &[Key],
    rows: &[Row],
    width: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let events = &profile.overview.events;
    let (Some(first_event), Some(first_row)) = (events.first(), rows.first()) else {
        return Ok(());
    };
    let has_callees = first_row.site.is_some();
    let mut fields = Field::of(keys);
    fields.sort();
    fields.retain(|&field| field != Field::Line);

    let shares = if has_callees {
        &["Self", "Total", "Samples"][..]
    } else {
        &["Share", "Samples"]
    };
    let figures = shares
        .iter()
        .copied()
        .chain(events.iter().map(|event| event.name.as_str()));
    let mut table = Table::new(
        figures
            .map(|title| (title, Align::Right))
            .chain(fields.iter().map(|&field| column(field))),
    );
    for row in rows {
        let (first, whole) = (row.figures[0], first_event.weight.count);
        let mut cells = vec![numbers::percent(first.own.count, whole)];
        cells.extend(has_callees.then(|| numbers::percent(first.total.count, whole)));
        cells.push(numbers::grouped(first.own.samples));
        cells.extend(
            row.figures
                .iter()
                .zip(events)
                .map(|(figures, event)| numbers::count(figures.own.count, event.unit)),
        );
        cells.extend(fields.iter().map(|&field| cell(field, profile, row)));
        table.push(cells);
    }
    writeln!(out)?;
    table.write(width, out)
}

fn column(field: Field) -> (&'static str, Align) {
    match field {
        Field::Socket => ("Socket", Align::Right),
        Field::Rank => ("Rank", Align::Right),
        Field::Kind => ("Kind", Align::Left),
        Field::Cpu => ("CPU", Align::Right),
        Field::Pid => ("PID", Align::Right),
        Field::Process => ("Process", Align::Left),
        Field::Tid => ("TID", Align::Right),
        Field::Thread => ("Thread", Align::Left),
        Field::Module => ("Module", Align::Left),
        Field::Address => ("Address", Align::Right),
        Field::File | Field::Line => ("Line", Align::Left),
        Field::Function => ("Function", Align::Left),
    }
}

fn cell(field: Field, profile: &Profile, row: &Row) -> String {
    match (field, field.value(profile, row)) {
        // Whole paths are in the CSV and JSON.
        (Field::File, Value::String(path)) => {
            format!(
                "{}:{}",
                path.rsplit('/').next().unwrap_or_default(),
                Field::Line.value(profile, row)
            )
        }
        (_, Value::String(text)) => text,
        (Field::Function | Field::Module, Value::Null) => "(several)".into(),
        (_, Value::Null) => "?".into(),
        (_, number) => number.to_string(),
    }
}

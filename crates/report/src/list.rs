//! Lists the results in a directory or a pack.

use std::io::{self, Write};
use std::path::Path;

use pitot_result::{Inspection, Located, Location};
use serde_json::{Value, json};

use crate::output::{self, Format, SCHEMA};
use crate::problem::Problem;
use crate::table::{Align, Table};
use crate::{inspection, message, numbers, shell};

const FIELDS: [&str; 11] = [
    "name", "path", "status", "damaged", "started", "samples", "bytes", "parts", "host", "events",
    "command",
];

/// For whoever expects what `perf list` does.
const NOT_EVENTS: &str = "`pitot events [PATTERN]` lists events";

pub fn print(place: &Path, format: Format) -> Result<(), Problem> {
    let located = Located::under(place).map_err(|error| match place.exists() {
        true => error.into(),
        false => Problem::new(error.to_string(), format!("check the path; {NOT_EVENTS}")),
    })?;
    let mut results: Vec<_> = located.results.iter().map(Location::inspect).collect();
    results.sort_by_key(started_unix_ms);
    output::to_stdout(|out| match format {
        Format::Table if results.is_empty() => Ok(()),
        Format::Table => write_table(&results, out),
        Format::Csv => {
            let row = |result| values(result).map(output::flatten).to_vec();
            output::write_csv(FIELDS, results.iter().map(row), out)
        }
        Format::Json => {
            let object = |result| Value::from_iter(FIELDS.into_iter().zip(values(result)));
            let results: Vec<_> = results.iter().map(object).collect();
            output::write_json(&json!({"schema": SCHEMA, "results": results}), out)
        }
    })?;
    if results.is_empty() {
        message::note(&format!(
            "there is no result in {}; `pitot record -- PROGRAM` makes one, and {NOT_EVENTS}",
            std::path::absolute(place).unwrap_or_default().display()
        ));
    }
    message::warnings(&located.faults);
    for result in &results {
        message::warnings(&result.damage[..result.damage.len().min(1)]);
        inspection::warn_of_missing_ranks(result);
    }
    Ok(())
}

fn started_unix_ms(result: &Inspection) -> Option<u64> {
    Some(result.manifest.as_ref()?.created_unix_ms)
}

fn command(result: &Inspection) -> Option<String> {
    Some(shell::command_line(&result.manifest.as_ref()?.command))
}

fn values(result: &Inspection) -> [Value; FIELDS.len()] {
    let manifest = result.manifest.as_ref();
    let arguments = manifest
        .iter()
        .flat_map(|manifest| &manifest.command.arguments);
    [
        json!(result.location.name),
        json!(result.location.path().to_string_lossy()),
        json!(result.condition.as_str()),
        json!(!result.damage.is_empty()),
        json!(started_unix_ms(result).map(numbers::date)),
        json!(result.samples),
        json!(result.bytes),
        json!(result.parts),
        json!(manifest.map(|manifest| &manifest.machine.host)),
        json!(manifest.map_or(&[][..], |manifest| &manifest.events)),
        arguments.map(|argument| argument.to_text()).collect(),
    ]
}

fn write_table(results: &[Inspection], out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new([
        ("Result", Align::Left),
        ("Started", Align::Left),
        ("Status", Align::Left),
        ("Samples", Align::Right),
        ("Size", Align::Right),
        ("Events", Align::Left),
        ("Command", Align::Left),
    ]);
    for result in results {
        let events = match result
            .manifest
            .as_ref()
            .map(|manifest| &manifest.events[..])
        {
            None | Some([]) => String::new(),
            Some([only]) => only.clone(),
            Some([first, rest @ ..]) => format!("{first} +{}", rest.len()),
        };
        table.push([
            result.location.name.clone(),
            started_unix_ms(result)
                .map(numbers::date)
                .unwrap_or_default(),
            result.condition.as_str().into(),
            numbers::grouped(result.samples),
            numbers::bytes(result.bytes),
            events,
            command(result).unwrap_or_default(),
        ]);
    }
    table.write(output::stdout_width(), out)
}

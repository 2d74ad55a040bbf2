//! Checks results and packs for damage.

use std::path::PathBuf;

use pitot_export::printable;
use pitot_result::{Diagnostic, Inspection, Located, Location};
use serde_json::{Value, json};

use crate::inspection;
use crate::output::{self, Format, SCHEMA};
use crate::problem::{Problem, fail_with};

const FIELDS: [&str; 6] = ["name", "path", "status", "damaged", "samples", "damage"];

pub fn print(paths: &[PathBuf], format: Format) -> Result<(), Problem> {
    let (mut results, mut faults) = (Vec::new(), Vec::new());
    for path in paths {
        match Located::at(path) {
            Ok(located) => {
                results.extend(located.results.iter().map(Location::inspect));
                faults.extend(located.faults);
            }
            Err(error) => faults.push(error.to_diagnostic()),
        }
    }
    let printed = output::to_stdout(|out| match format {
        Format::Table => results.iter().try_for_each(|result| {
            let path = result.location.path().to_string_lossy();
            writeln!(
                out,
                "{}: {}",
                printable(&path),
                inspection::describe(result)
            )
        }),
        Format::Csv => {
            let row = |result| values(result).map(output::flatten).to_vec();
            output::write_csv(FIELDS, results.iter().map(row), out)
        }
        Format::Json => {
            let object = |result| Value::from_iter(FIELDS.into_iter().zip(values(result)));
            let results: Vec<_> = results.iter().map(object).collect();
            let faults = messages(&faults);
            output::write_json(
                &json!({"schema": SCHEMA, "results": results, "faults": faults}),
                out,
            )
        }
    });
    results.iter().for_each(inspection::warn_of_missing_ranks);
    // Damage decides the status, even if nobody reads the output.
    faults.extend(results.into_iter().flat_map(|result| result.damage));
    fail_with(faults).and(printed)
}

fn values(result: &Inspection) -> [Value; FIELDS.len()] {
    [
        json!(result.location.name),
        json!(result.location.path().to_string_lossy()),
        json!(result.condition.as_str()),
        json!(!result.damage.is_empty()),
        json!(result.samples),
        messages(&result.damage),
    ]
}

fn messages(notes: &[Diagnostic]) -> Value {
    notes.iter().map(|note| note.message.as_str()).collect()
}

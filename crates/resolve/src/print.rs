//! Tells what was named, as a table, CSV or JSON.

use std::io::{self, Write};

use pitot_export::printable;
use pitot_report::message;
use pitot_report::numbers::grouped;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::table::{Align, Table};
use serde_json::{Value, json};

use crate::Resolved;
use crate::outcome::ModuleOutcome;

const FIELDS: [&str; 9] = [
    "module",
    "path",
    "build_id",
    "samples",
    "addresses",
    "named",
    "with_lines",
    "changed",
    "source",
];

pub fn all(results: &[Resolved], format: Format) -> Result<(), Problem> {
    let printed = output::to_stdout(|out| match format {
        Format::Table => (results.iter().enumerate()).try_for_each(|(index, result)| {
            out.write_all(&b"\n"[..index.min(1)])?;
            write_table(result, out)
        }),
        Format::Csv => {
            let rows = results.iter().flat_map(|result| {
                let path = json!(result.path.to_string_lossy());
                let row = move |module| [vec![path.clone()], values(module).into()].concat();
                result.modules.iter().map(row)
            });
            output::write_csv(["result"].into_iter().chain(FIELDS), rows, out)
        }
        Format::Json => {
            let module = |module| Value::from_iter(FIELDS.into_iter().zip(values(module)));
            let results = results.iter().map(|result| {
                json!({
                    "path": result.path.to_string_lossy(),
                    "modules": Value::from_iter(result.modules.iter().map(module)),
                    "warnings": message::texts(&result.warnings),
                    "diagnostics": message::diagnostics(&result.warnings),
                })
            });
            let results = Value::from_iter(results);
            output::write_json(&json!({"schema": SCHEMA, "results": results}), out)
        }
    });
    (results.iter()).for_each(|result| message::warnings(&result.warnings));
    printed
}

fn values(outcome: &ModuleOutcome) -> [Value; FIELDS.len()] {
    let module = &outcome.module;
    [
        json!(module.name()),
        json!(module.path_text()),
        json!(Some(hex::encode(&module.build_id)).filter(|id| !id.is_empty())),
        json!(outcome.samples),
        json!(outcome.addresses),
        json!(outcome.named),
        json!(outcome.with_lines),
        json!(outcome.changed),
        json!(outcome.source.as_ref().map(|path| path.to_string_lossy())),
    ]
}

fn write_table(result: &Resolved, out: &mut dyn Write) -> io::Result<()> {
    let path = result.path.to_string_lossy();
    let verdict = match result.modules.iter().map(|module| module.changed).sum() {
        0 => "no new names".into(),
        1 => "1 address has a new name or line".into(),
        changed => format!("{} addresses have new names or lines", grouped(changed)),
    };
    writeln!(out, "{}: {verdict}", printable(&path))?;
    if result.modules.is_empty() {
        return Ok(());
    }
    let numbers = ["Samples", "Addresses", "Named", "With lines", "New"];
    let columns = [("Module", Align::Left)].into_iter();
    let columns = columns.chain(numbers.map(|title| (title, Align::Right)));
    let mut table = Table::new(columns.chain([("From", Align::Left)]));
    for it in &result.modules {
        let numbers = [
            it.samples,
            it.addresses,
            it.named,
            it.with_lines,
            it.changed,
        ];
        let source = it.source.as_ref().map(|path| path.display().to_string());
        let cells = [it.module.name().into()].into_iter();
        table.push((cells.chain(numbers.map(grouped))).chain([source.unwrap_or_default()]));
    }
    writeln!(out)?;
    table.write(None, out)
}

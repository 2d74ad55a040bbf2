//! Shows an event's encoding, or the parts to build an offcore event from.

use std::io::{self, Write};

use pitot_events::{Catalogue, Encoding, Event, Explanation, Sum};
use pitot_report::message;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::{Problem, USAGE};
use pitot_report::table::{Align, Table};
use serde_json::{Value, json};

use super::encoding::{hex, part_to_json, to_json};

const COLUMNS: [&str; 4] = ["pmu", "config", "config1", "counters"];
const SUM_COLUMNS: [&str; 6] = ["weight", "event", "pmu", "config", "config1", "counters"];
const PART_COLUMNS: [&str; 5] = ["pmu", "kind", "name", "bits", "meaning"];

pub fn encode(catalogue: &Catalogue, typed: &str, format: Format) -> Result<(), Problem> {
    if Catalogue::is_bare_offcore(typed) {
        return list_parts(catalogue, format);
    }
    let name = match typed.trim() {
        value if value.to_ascii_lowercase().starts_with("0x") => {
            catalogue.offcore_parts()?;
            format!("OFFCORE_RESPONSE:offcore_rsp={value}")
        }
        name => name.to_owned(),
    };
    let events = catalogue.resolve(&[name])?;
    if let [sum] = &Sum::all_in(&events)[..]
        && sum.terms.len() == events.len()
    {
        return write_sum(catalogue, sum, events, format);
    }
    let Ok([event]) = <[Event; 1]>::try_from(events) else {
        let what = format!("`{typed}` is more than one event");
        return Err(Problem::new(what, "encode them one at a time").with_status(USAGE));
    };
    let Explanation {
        event,
        same_as,
        offcore,
    } = catalogue.explain(event)?;
    let encodings: Vec<Value> = event.encodings.iter().map(|e| to_json(&event, e)).collect();
    let parts: Vec<Value> = offcore.iter().map(part_to_json).collect();
    output::to_stdout(|out| match format {
        Format::Csv => output::write_csv(COLUMNS, cells(&COLUMNS, &encodings), out),
        Format::Json => {
            let all = json!({
                "schema": SCHEMA, "name": event.name, "source": event.source, "encodings": encodings,
                "offcore": parts, "same_as": same_as, "warnings": message::texts(&event.caveats),
                "diagnostics": message::diagnostics(&event.caveats),
            });
            output::write_json(&all, out)
        }
        Format::Table => {
            write_table(&COLUMNS, &encodings, out)?;
            if !parts.is_empty() {
                writeln!(out)?;
                write_table(&PART_COLUMNS, &parts, out)?;
            }
            let mut names = Table::new([("Same as", Align::Left)]);
            same_as.iter().for_each(|name| names.push([name.clone()]));
            match same_as.is_empty() {
                true => Ok(()),
                false => writeln!(out).and_then(|()| names.write(None, out)),
            }
        }
    })?;
    if event.encodings.iter().any(|encoding| encoding.is_generic) {
        message::note("config is the kernel's number for this generic event, not a CPU's code");
    }
    if event.encodings.is_empty() {
        message::note("pitot takes this time itself, so it has no encoding");
    }
    message::warnings(&event.caveats);
    Ok(())
}

/// Each encoding of each event, with the event's weight in the sum.
fn write_sum(
    catalogue: &Catalogue,
    sum: &Sum,
    events: Vec<Event>,
    format: Format,
) -> Result<(), Problem> {
    let (mut rows, mut caveats, mut source) = (Vec::new(), Vec::new(), String::new());
    for event in events {
        let event = catalogue.explain(event)?.event;
        for encoding in &event.encodings {
            let mut row = to_json(&event, encoding);
            row["weight"] = event.terms.first().map(|term| term.weight).into();
            row["event"] = event.name.as_str().into();
            rows.push(row);
        }
        caveats.extend(event.caveats);
        source = event.source;
    }
    caveats.sort_by_key(ToString::to_string);
    caveats.dedup();
    output::to_stdout(|out| match format {
        Format::Table => write_table(&SUM_COLUMNS, &rows, out),
        Format::Csv => output::write_csv(SUM_COLUMNS, cells(&SUM_COLUMNS, &rows), out),
        Format::Json => {
            let all = json!({
                "schema": SCHEMA, "name": sum.name, "source": source, "encodings": rows,
                "offcore": [], "same_as": [], "warnings": message::texts(&caveats),
                "diagnostics": message::diagnostics(&caveats),
            });
            output::write_json(&all, out)
        }
    })?;
    message::warnings(&caveats);
    Ok(())
}

fn list_parts(catalogue: &Catalogue, format: Format) -> Result<(), Problem> {
    let (blanks, offered) = catalogue.offcore_parts()?;
    let parts: Vec<Value> = offered.iter().map(part_to_json).collect();
    output::to_stdout(|out| match format {
        Format::Table => write_table(&PART_COLUMNS, &parts, out),
        Format::Csv => output::write_csv(PART_COLUMNS, cells(&PART_COLUMNS, &parts), out),
        Format::Json => {
            let blank =
                |e: &Encoding| json!({"pmu": e.pmu, "config": hex(e.config), "config1": hex(0)});
            let encodings = Vec::from_iter(blanks.iter().map(blank));
            output::write_json(
                &json!({"schema": SCHEMA, "encodings": encodings, "offcore": parts}),
                out,
            )
        }
    })?;
    if offered.iter().any(|part| part.kind == "RESPONSE") {
        message::note("join one REQUEST and one RESPONSE: OFFCORE_RESPONSE.REQUEST.RESPONSE");
    }
    if offered.iter().any(|part| part.kind == "request") {
        message::note(
            "the lower-case kinds are single bits; join any of them: OFFCORE_RESPONSE_0:BIT:BIT:BIT",
        );
    }
    Ok(())
}

fn cells(columns: &[&str], rows: &[Value]) -> impl Iterator<Item = Vec<Value>> {
    rows.iter()
        .map(|row| columns.iter().map(|column| row[column].clone()).collect())
}

fn write_table(columns: &[&str], rows: &[Value], out: &mut dyn Write) -> io::Result<()> {
    let title = |column: &&str| match *column {
        "pmu" => "PMU".to_owned(),
        other => other[..1].to_uppercase() + &other[1..],
    };
    let mut table = Table::new(columns.iter().map(|column| (title(column), Align::Left)));
    for row in cells(columns, rows) {
        table.push(row.iter().map(|cell| match cell {
            Value::Number(number) => number.to_string(),
            text => text.as_str().unwrap_or("").to_owned(),
        }));
    }
    table.write(None, out)
}

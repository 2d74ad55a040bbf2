//! Lists the events that match a pattern, and explains the one that it names.

use std::io::{self, Write};

use pitot_events::{Catalogue, Listing};
use pitot_report::message;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::table::{Align, Table};
use serde_json::{Value, json};

use super::details::Details;

const COLUMNS: [&str; 4] = ["name", "description", "pmus", "source"];
/// Under one event's details, so many others; `*WORD*` lists them all.
const MAX_RELATIVES: usize = 10;

pub fn search(
    catalogue: &Catalogue,
    pattern: &str,
    format: Format,
    limit: Option<usize>,
) -> Result<(), Problem> {
    let coverage = catalogue.coverage()?;
    let mut others = catalogue.search(pattern)?;
    // `sched:` is a system of tracepoints, and resolving them says why there are none.
    let name = format!("{pattern}{}", if pattern.ends_with(':') { "*" } else { "" });
    let details = match catalogue.resolve(std::slice::from_ref(&name)) {
        Ok(mut events) if events.len() == 1 && !name.contains(['*', '?']) => {
            Some(Details::of(catalogue, events.remove(0))?)
        }
        Err(errors) if others.is_empty() && looks_like_a_name(&name) => return Err(errors.into()),
        _ => None,
    };
    if details.is_some() {
        others.retain(|listing| !listing.name.eq_ignore_ascii_case(pattern));
    }
    message::warnings(&coverage.remarks);
    let found = others.len();
    let limit = limit.map(|limit| limit.saturating_sub(details.iter().len()));
    let usual = (format == Format::Table && details.is_some()).then_some(MAX_RELATIVES);
    others.truncate(limit.or(usual).unwrap_or(found));

    let rows = || {
        details
            .iter()
            .map(Details::to_json)
            .chain(others.iter().map(to_json))
    };
    output::to_stdout(|out| match format {
        Format::Table => write_text(details.as_ref(), &others, out),
        Format::Csv => output::write_csv(COLUMNS, rows().map(|row| csv_row(&row)), out),
        Format::Json => {
            let (cpu, events) = (
                catalogue.cpu().map(ToString::to_string),
                Vec::from_iter(rows()),
            );
            output::write_json(
                &json!({"schema": SCHEMA, "cpu": cpu, "events": events}),
                out,
            )
        }
    })?;
    if found > others.len() {
        message::note(&format!(
            "{} more match; --limit {} lists them",
            found - others.len(),
            found + details.iter().len()
        ));
    }
    if details.is_some() {
        return Ok(());
    }
    write_limits(catalogue, coverage.is_complete);
    if found == 0 {
        let help = "use fewer or shorter words; `pitot events` alone lists every event";
        return Err(Problem::new(format!("no event matches `{pattern}`"), help));
    }
    Ok(())
}

/// A pattern that is plainly a search gets no diagnosis as a misspelled name.
fn looks_like_a_name(pattern: &str) -> bool {
    let is_phrase = pattern.contains(' ') && !pattern.starts_with(char::is_uppercase);
    let is_pmu = pattern.ends_with('/') && pattern.matches('/').count() == 1;
    pattern.ends_with(":*") || !(is_phrase || is_pmu || pattern.contains(['*', '?']))
}

fn write_limits(catalogue: &Catalogue, is_complete: bool) {
    let Some(cpu) = catalogue.cpu() else {
        return message::note("name a CPU with --cpu-model to see its own events");
    };
    if !is_complete {
        message::note(&format!(
            "pitot has only some events of {}; {}",
            cpu.title(),
            catalogue.way_to_more_events()
        ));
    }
    if catalogue.is_for_this_machine() && !catalogue.has_core_pmu() {
        message::note(
            "this machine has no hardware counters, so the CPU's own events do not open here",
        );
    }
}

fn to_json(listing: &Listing) -> Value {
    json!({"name": listing.name, "description": listing.description, "pmus": listing.pmus, "source": listing.source})
}

fn csv_row(row: &Value) -> Vec<Value> {
    let field = |column| match &row[column] {
        Value::Array(pmus) => Vec::from_iter(pmus.iter().filter_map(Value::as_str))
            .join(" ")
            .into(),
        other => other.clone(),
    };
    COLUMNS.map(field).into()
}

fn write_text(
    details: Option<&Details>,
    others: &[Listing],
    out: &mut dyn Write,
) -> io::Result<()> {
    if let Some(details) = details {
        details.write(out)?;
    }
    if others.is_empty() {
        return Ok(());
    }
    let title = match details {
        Some(_) => writeln!(out).map(|()| "Other matches")?,
        None => "Event",
    };
    let mut table = Table::new([(title, Align::Left), ("Description", Align::Left)]);
    for listing in others {
        table.push([listing.name.clone(), listing.description.replace('\n', " ")]);
    }
    table.write(output::stdout_width(), out)
}

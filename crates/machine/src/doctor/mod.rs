//! Says what this machine and user can measure, and what would unlock more.

mod check;
#[cfg(target_os = "linux")]
mod linux;
mod post_mortem;

use std::path::Path;

use pitot_events::Catalogue;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::{load, numbers};
use serde_json::json;

use self::check::{Check, write_text};

/// With a result, explains its failures too.
pub fn print(catalogue: &Catalogue, result: Option<&Path>, format: Format) -> Result<(), Problem> {
    let checks = examine(catalogue);
    if let Some(path) = result {
        return post_mortem::print(&load::open(Some(path))?, &checks, format);
    }
    output::to_stdout(|out| match format {
        Format::Table => write_text(&checks, out),
        Format::Csv => {
            let row = |c: &Check| {
                vec![
                    json!(c.name),
                    json!(c.status),
                    json!(c.finding),
                    json!(c.help),
                ]
            };
            output::write_csv(
                ["name", "status", "finding", "help"],
                checks.iter().map(row),
                out,
            )
        }
        Format::Json => {
            let cpu = catalogue.cpu().map(ToString::to_string);
            output::write_json(
                &json!({"schema": SCHEMA, "cpu": cpu, "checks": checks}),
                out,
            )
        }
    })
}

fn examine(catalogue: &Catalogue) -> Vec<Check> {
    #[cfg(target_os = "linux")]
    let mut checks = linux::examine(catalogue);
    #[cfg(not(target_os = "linux"))]
    let mut checks = vec![Check::no(
        "recording",
        "it needs Linux",
        "record there, and read the result or its pack here",
    )];
    checks.push(event_tables(catalogue));
    checks
}

fn event_tables(catalogue: &Catalogue) -> Check {
    const NAME: &str = "event tables";
    let coverage = match catalogue.coverage() {
        Ok(coverage) => coverage,
        Err(error) => {
            return Check::no(
                NAME,
                [vec![error.message], error.notes].concat().join("; "),
                error.help.join("; "),
            );
        }
    };
    let libpfm = catalogue
        .libpfm_events()
        .map(|events| ("libpfm4".to_owned(), events));
    let sources = coverage.tables.into_iter().chain(libpfm);
    let sources = sources
        .map(|(source, events)| format!("{source}: {} events", numbers::grouped(events as u64)));
    let finding =
        Vec::from_iter(sources.chain(coverage.remarks.iter().map(ToString::to_string))).join("; ");
    let help = &catalogue.way_to_more_events();
    match (coverage.is_complete, finding.is_empty()) {
        (true, _) => Check::ok(NAME, finding),
        (false, false) => Check::limited(NAME, finding, help),
        (false, true) => Check::no(
            NAME,
            "none for this CPU; generic events and raw codes need none",
            help,
        ),
    }
}

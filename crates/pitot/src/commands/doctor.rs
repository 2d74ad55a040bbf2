//! `pitot doctor`

#[cfg(target_os = "linux")]
mod linux;
mod post_mortem;

use std::io::{self, Write};
use std::path::PathBuf;

use pitot_events::Catalogue;
use pitot_export::printable;
use pitot_report::output::{self, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::{numbers, reading};
use serde::Serialize;
use serde_json::json;

use crate::arguments::Format;
use crate::arguments::catalogue::TablesArg;

#[derive(clap::Args)]
pub struct Args {
    /// A result whose failures to explain, for a bug report
    result: Option<PathBuf>,
    #[command(flatten)]
    tables: TablesArg,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    /// `ok`, `limited` or `no`.
    status: &'static str,
    finding: String,
    /// What would unlock more.
    help: Option<String>,
}

impl Check {
    fn ok(name: &'static str, finding: impl Into<String>) -> Self {
        Self {
            name,
            status: "ok",
            finding: finding.into(),
            help: None,
        }
    }

    fn limited(name: &'static str, finding: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            status: "limited",
            help: Some(help.into()),
            ..Self::ok(name, finding)
        }
    }

    fn no(name: &'static str, finding: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            status: "no",
            ..Self::limited(name, finding, help)
        }
    }
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let catalogue = Catalogue::for_this_machine(args.tables.directory());
    let checks = examine(&catalogue);
    if let Some(path) = &args.result {
        return post_mortem::print(&reading::open(Some(path))?, &checks, args.format);
    }
    output::to_stdout(|out| match args.format {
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

fn write_text(checks: &[Check], out: &mut dyn Write) -> io::Result<()> {
    let width = checks
        .iter()
        .map(|check| check.name.len())
        .max()
        .unwrap_or(0);
    for Check {
        name,
        status,
        finding,
        help,
    } in checks
    {
        writeln!(out, "{name:width$}  {status:7}  {}", printable(finding))?;
        if let Some(help) = help {
            writeln!(out, "{:width$}  {:7}  help: {}", "", "", printable(help))?;
        }
    }
    Ok(())
}

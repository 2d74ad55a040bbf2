//! What `record` says when it is done: the hottest code, what it suggests, and what to run next.

use std::io::{self, Write};
use std::path::Path;

use pitot_analysis::{Filter, Finding, Key, Next};
use pitot_export::printable;

use crate::listing::{Legend, Listing, METRICS_WIDTH, Rows};
use crate::problem::Problem;
use crate::{cpu_time, heading, message, output, reading, shell};

const SUMMARY_ROWS: usize = 10;
/// For each core type. A vendor's analysis can have hundreds of metrics.
const SUMMARY_TABLES: usize = 2;
/// For a job's log, where fifty events would make lines that nobody can read.
const WIDTH_WITHOUT_TERMINAL: usize = 200;

/// On stderr, because stdout is the program's.
pub fn print(path: &Path) -> Result<(), Problem> {
    let result = reading::open(Some(path))?;
    let keys = [Key::FUNCTION];
    let profile = reading::load(&result, &Filter::default(), &keys)?;
    let (mut rows, order) = (profile.rows(&keys), profile.default_order());
    let findings = profile.findings(&rows);
    profile.sort(&mut rows, order);
    rows.retain(|row| row.figures.iter().any(|figures| figures.own.samples > 0));
    rows.truncate(SUMMARY_ROWS);
    let listing = Listing {
        profile: &profile,
        keys: &keys,
        rows: Rows::Flat(&rows),
        order,
    };

    let (width, tables) = (output::stderr_width(), profile.metric_tables(order));
    let write = |out: &mut dyn Write| {
        if tables.is_empty() {
            heading::write(&result, &profile, out)?;
            listing.write_table(Some(width.unwrap_or(WIDTH_WITHOUT_TERMINAL)), out)?;
            cpu_time::write_rows(&profile.overview, out)?;
            write_findings(&findings, path, None, out)?;
        } else {
            let (width, mut legend) = (width.unwrap_or(METRICS_WIDTH), Legend::default());
            heading::write_metrics(&result, &profile, out)?;
            for table in &tables {
                let listing = Listing {
                    rows: Rows::Flat(&profile.rows_of(table, &keys, SUMMARY_ROWS).0),
                    order: table.order,
                    ..listing
                };
                listing.write_metrics(table, (width, SUMMARY_TABLES), &mut legend, out)?;
            }
            legend.write(width, out)?;
            cpu_time::write_rows(&profile.overview, out)?;
            write_findings(&findings, path, Some(width), out)?;
        }
        writeln!(out)
    };
    let mut text = b"\n".to_vec();
    write(&mut text).map_err(|error| Problem::writing("the summary", &error))?;
    message::to_stderr(&text);
    message::warnings(&profile.overview.warnings);
    if !rows.is_empty() {
        let path = shell::path_argument(path);
        message::to_stderr(format!("Next: pitot report {path}, or pitot view {path}\n").as_bytes());
    }
    Ok(())
}

/// Each with the command that follows it up.
pub fn write_findings(
    findings: &[Finding],
    result: &Path,
    width: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let result = shell::path_argument(result);
    if !findings.is_empty() {
        writeln!(out)?;
    }
    for Finding { text, next } in findings {
        output::write_wrapped(&printable(text), width.unwrap_or(usize::MAX), out)?;
        let command = match next {
            None => continue,
            Some(Next::Annotate(name)) if name.starts_with('-') => {
                format!("annotate -- {} {result}", shell::quoted(name))
            }
            Some(Next::Annotate(name)) => format!("annotate {} {result}", shell::quoted(name)),
            Some(Next::Callers(name)) if name.starts_with('-') => {
                format!("report {result} --callers={}", shell::quoted(name))
            }
            Some(Next::Callers(name)) => {
                format!("report {result} --callers {}", shell::quoted(name))
            }
            Some(Next::Tree) => format!("report {result} --tree"),
            Some(Next::ByRank) => format!("report {result} --by rank,function"),
            Some(Next::SortBy(name)) => format!("report {result} --sort {}", shell::quoted(name)),
        };
        writeln!(out, "    pitot {command}")?;
    }
    Ok(())
}

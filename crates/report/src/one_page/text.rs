//! The page for a terminal.

use std::io::{self, Write};

use pitot_analysis::{Profile, Summary, seconds};
use pitot_export::printable;
use pitot_result::StoredResult;

use crate::table::{Align, Table};
use crate::{cpu_time, findings, heading, output};

/// For a job's log.
const PROSE_WIDTH: usize = 100;
const INDENT: usize = 4;

pub(crate) fn write(
    result: &StoredResult,
    profile: &Profile,
    summary: &Summary,
    width: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let prose_width = width.unwrap_or(PROSE_WIDTH).min(PROSE_WIDTH);
    heading::write_title(result, profile, out)?;
    if let Some(line) = cpu_time::line(&profile.overview) {
        writeln!(out, "  time: {line}")?;
    }
    writeln!(out)?;
    output::write_wrapped(&printable(&summary.verdict), prose_width, out)?;
    for (number, gain) in (1..).zip(&summary.gains) {
        let amount = gain.seconds.map(|own| format!("Up to {}: ", seconds(own)));
        let text = format!(
            "{number}. {}{}",
            amount.unwrap_or_default(),
            gain.finding.text
        );
        writeln!(out)?;
        output::write_wrapped(&printable(&text), prose_width, out)?;
        if let Some(next) = &gain.finding.next {
            writeln!(out, "{:INDENT$}{}", "", findings::command(next, result))?;
        }
    }
    findings::write(&summary.advice, result, Some(prose_width), out)?;
    for sheet in &summary.sheets {
        let align = |column| {
            if column < sheet.figure_columns {
                Align::Right
            } else {
                Align::Left
            }
        };
        let mut table =
            Table::new((sheet.columns.iter().enumerate()).map(|(at, title)| (*title, align(at))));
        sheet
            .rows
            .iter()
            .for_each(|row| table.push(row.iter().cloned()));
        writeln!(out, "\n{}", sheet.title)?;
        table.write(width, out)?;
    }
    Ok(())
}

//! What a profile suggests, with commands to paste.

use std::io::{self, Write};
use std::path::Path;

use pitot_analysis::{Finding, NextStep};
use pitot_export::printable;

use crate::{output, shell};

/// Each with the command that follows it up.
pub fn write(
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
            Some(NextStep::Annotate(name)) if name.starts_with('-') => {
                format!("annotate -- {} {result}", shell::quoted(name))
            }
            Some(NextStep::Annotate(name)) => format!("annotate {} {result}", shell::quoted(name)),
            Some(NextStep::Callers(name)) if name.starts_with('-') => {
                format!("report {result} --callers={}", shell::quoted(name))
            }
            Some(NextStep::Callers(name)) => {
                format!("report {result} --callers {}", shell::quoted(name))
            }
            Some(NextStep::Tree) => format!("report {result} --tree"),
            Some(NextStep::ByWait) => format!("report {result} --by wait,object"),
            Some(NextStep::ByRank) => format!("report {result} --by rank,function"),
            Some(NextStep::SortBy(name)) => {
                format!("report {result} --sort {}", shell::quoted(name))
            }
        };
        writeln!(out, "    pitot {command}")?;
    }
    Ok(())
}

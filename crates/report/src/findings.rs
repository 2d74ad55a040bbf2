//! What a profile suggests, with commands to paste.

use std::io::{self, Write};

use pitot_analysis::{Finding, NextStep};
use pitot_export::printable;
use pitot_result::StoredResult;

use crate::{output, shell};

/// Each with the command that follows it up.
pub fn write(
    findings: &[Finding],
    result: &StoredResult,
    width: Option<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    if !findings.is_empty() {
        writeln!(out)?;
    }
    for Finding { text, next } in findings {
        output::write_wrapped(&printable(text), width.unwrap_or(usize::MAX), out)?;
        if let Some(next) = next {
            writeln!(out, "    {}", command(next, result))?;
        }
    }
    Ok(())
}

pub fn command(next: &NextStep, stored: &StoredResult) -> String {
    let result = shell::path_argument(&stored.path);
    let with = |option: &str, value: &str| {
        let separator = if value.starts_with('-') { '=' } else { ' ' };
        format!(
            "pitot report {result} --{option}{separator}{}",
            shell::quoted(value)
        )
    };
    match next {
        NextStep::Annotate(name, _) if name.starts_with('-') => {
            format!("pitot annotate -- {} {result}", shell::quoted(name))
        }
        NextStep::Annotate(name, _) => format!("pitot annotate {} {result}", shell::quoted(name)),
        NextStep::Callers(name, _) => with("callers", name),
        NextStep::Tree => format!("pitot report {result} --tree"),
        NextStep::Summary => format!("pitot summary {result}"),
        NextStep::ByWait => format!("pitot report {result} --by wait,object"),
        NextStep::ByRank => format!("pitot report {result} --by rank,function"),
        NextStep::SortBy(name) => with("sort", name),
        NextStep::By(key) => with("by", key.name),
        NextStep::Only(filter, value, key) => {
            format!("{} --by {}", with(filter.name, value), key.name)
        }
        NextStep::Record(options) => {
            let manifest = &stored.parts[0].manifest;
            match manifest.recipe.as_ref().map(|recipe| &recipe.scope) {
                Some(pitot_result::Scope::Processes(pids)) => {
                    let pids = Vec::from_iter(pids.iter().map(u32::to_string));
                    format!("pitot record {options} -p {}", pids.join(","))
                }
                _ => format!(
                    "pitot record {options} -- {}",
                    shell::command_line(&manifest.command)
                ),
            }
        }
    }
}

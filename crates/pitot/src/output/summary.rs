//! What `record` says when it is done, and the heading that a report shares with it.

use std::io::{self, Write};
use std::path::Path;

use pitot_analysis::{Filter, Key, Overview, StackCounts, Status};
use pitot_export::printable;
use pitot_result::{Command, Exit, StackEnd, StoredResult, Unit};

use super::{message, numbers, report_table};
use crate::problem::Problem;
use crate::reading;

const SUMMARY_ROWS: usize = 10;
const MOST_COMMAND_CHARS: usize = 100;

/// On stderr, because stdout is the program's.
pub fn print(path: &Path) -> Result<(), Problem> {
    let result = reading::open(Some(path))?;
    let keys = [Key::Function];
    let profile = reading::load(&result, &Filter::default(), &keys)?;
    let mut rows = profile.rows(&keys);
    rows.truncate(SUMMARY_ROWS);
    rows.retain(|row| row.figures.iter().any(|figures| figures.own.samples > 0));

    let width = terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| width.0.into());
    let mut text = b"\n".to_vec();
    write_heading(&result, &profile.overview, &mut text)
        .and_then(|()| report_table::write(&profile, &keys, &rows, width, &mut text))
        .and_then(|()| writeln!(text))
        .map_err(|error| Problem::writing("the summary", &error))?;
    message::to_stderr(&text);
    message::warnings(&profile.overview.warnings);
    let path = path.to_string_lossy();
    let path = quoted(
        if path.starts_with('-') {
            format!("./{path}")
        } else {
            path.into()
        }
        .as_str(),
    );
    message::to_stderr(format!("Next: pitot report {path} [--by line]\n").as_bytes());
    Ok(())
}

pub fn write_heading(
    result: &StoredResult,
    overview: &Overview,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut command = command_line(&result.parts[0].manifest.command);
    if let Some((end, _)) = command.char_indices().nth(MOST_COMMAND_CHARS) {
        command.replace_range(end.., "...");
    }
    let mut facts = Vec::new();
    if let [only] = &overview.runs[..]
        && let Some(outcome) = &only.run.outcome
    {
        facts.push(format!("{} elapsed", numbers::time(outcome.duration_ns)));
        facts.extend(
            outcome
                .exit
                .iter()
                .filter(|&exit| *exit != Exit::Code(0))
                .map(Exit::to_string),
        );
    }
    facts
        .extend((overview.status != Status::Complete).then(|| overview.status.as_str().to_owned()));
    let facts = if facts.is_empty() {
        String::new()
    } else {
        format!(" ({})", facts.join(", "))
    };
    writeln!(
        out,
        "{}",
        printable(&format!("{}: {command}{facts}", result.path.display()))
    )?;

    for event in &overview.events {
        let what = if event.unit == Unit::Nanoseconds {
            "of CPU time"
        } else {
            "events"
        };
        let estimate = if event.share.is_some() { "about " } else { "" };
        let (samples, count) = (
            numbers::grouped(event.weight.samples),
            numbers::count(event.weight.count, event.unit),
        );
        writeln!(
            out,
            "  {}: {samples} samples, {estimate}{count} {what}",
            printable(&event.name)
        )?;
    }
    if overview.stacks.total() > 0 {
        writeln!(out, "  stacks: {}", stack_shares(&overview.stacks))?;
    }
    Ok(())
}

pub fn stack_shares(stacks: &StackCounts) -> String {
    if stacks.total() == stacks.of(StackEnd::NotRequested) {
        return "none".into();
    }
    let kinds = [
        (stacks.complete(), "complete"),
        (stacks.inferred(), "inferred"),
        (stacks.truncated(), "truncated"),
    ];
    let share = |&(samples, kind): &(u64, &str)| {
        format!("{} {kind}", numbers::percent(samples, stacks.total()))
    };
    kinds
        .iter()
        .filter(|(samples, _)| *samples > 0)
        .map(share)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Safe to paste into a shell.
pub fn command_line(command: &Command) -> String {
    command
        .arguments
        .iter()
        .map(|argument| quoted(&argument.to_text()))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn quoted(word: &str) -> String {
    // The only refusal is of NUL, which has just been escaped.
    shlex::try_quote(&printable(word))
        .map(Into::into)
        .unwrap_or_default()
}

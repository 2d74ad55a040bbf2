//! `pitot doctor RESULT`: what a bug report needs of a result. It has neither the environment nor
//! the program's arguments, which may hold secrets.

use std::io::{self, Write};

use pitot_analysis::{Filter, Overview, RunOverview};
use pitot_export::printable;
use pitot_report::output::{self, Format, SCHEMA};
use pitot_report::problem::Problem;
use pitot_report::{load, message, numbers};
use pitot_result::{Manifest, Run, StoredResult};
use serde_json::{Value, json};

use super::check::{self, Check};

/// `checks` are of the machine at hand.
pub fn print(result: &StoredResult, checks: &[Check], format: Format) -> Result<(), Problem> {
    let overview = load::load(result, &Filter::default(), &[])?.overview;
    output::to_stdout(|out| match format {
        Format::Table => write_text(result, &overview, checks, out),
        Format::Csv => {
            let row = |(subject, text): (String, String)| vec![json!(subject), json!(text)];
            output::write_csv(
                ["subject", "finding"],
                findings(result, &overview).into_iter().map(row),
                out,
            )
        }
        Format::Json => output::write_json(&to_json(result, &overview, checks), out),
    })
}

fn program(manifest: &Manifest) -> Option<String> {
    manifest
        .command
        .arguments
        .first()
        .map(|name| name.to_text().into())
}

fn event_names(run: &Run) -> Vec<&str> {
    run.events.iter().map(|event| &*event.name).collect()
}

fn to_json(result: &StoredResult, overview: &Overview, checks: &[Check]) -> Value {
    let manifest = &result.parts[0].manifest;
    let run = |RunOverview { run, rank, .. }: &RunOverview| {
        let post_mortem = run.post_mortem.as_ref();
        json!({
            "id": run.id,
            "rank": rank,
            "status": run.status,
            "attempts": run.attempt,
            "events": event_names(run),
            "error": run.error,
            "call": post_mortem.and_then(|taken| taken.call.as_ref()),
            "machine": post_mortem.map(|taken| Value::from_iter(taken.machine.iter().cloned())),
        })
    };
    json!({
        "schema": SCHEMA,
        "status": overview.status.as_str(),
        "writer": manifest.writer,
        "program": program(manifest),
        "kernel": manifest.machine.kernel,
        "arch": manifest.machine.arch,
        "cpu_name": manifest.machine.cpu_name,
        "runs": Value::from_iter(overview.runs.iter().map(run)),
        "log": manifest.journal,
        "warnings": message::texts(&overview.all_warnings()),
        "diagnostics": message::diagnostics(&overview.all_warnings()),
        "checks": checks,
    })
}

fn findings(result: &StoredResult, overview: &Overview) -> Vec<(String, String)> {
    let manifest = &result.parts[0].manifest;
    let (machine, complete) = (
        &manifest.machine,
        overview.runs.iter().filter(|run| run.is_complete()).count(),
    );
    let mut all = vec![
        (
            "result".into(),
            format!(
                "{}; {complete} of {} runs are complete",
                overview.status.as_str(),
                overview.runs.len()
            ),
        ),
        (
            "recorder".into(),
            format!("{}, format {}", manifest.writer, manifest.format),
        ),
        (
            "machine".into(),
            format!(
                "{}, {} CPUs, Linux {} on {}",
                machine.cpu_name,
                machine.cpus.len(),
                machine.kernel,
                machine.arch
            ),
        ),
    ];
    all.extend(program(manifest).map(|name| ("program".into(), name)));
    for RunOverview { run, rank, .. } in overview.runs.iter().filter(|run| !run.is_complete()) {
        let subject = rank.map_or_else(|| format!("run {}", run.id), |rank| format!("rank {rank}"));
        let cause = run
            .error
            .as_ref()
            .map(|error| format!(": {error}"))
            .unwrap_or_default();
        let mut texts = vec![
            format!("{}{cause}", run.status.as_str()),
            format!("events: {}", event_names(run).join(", ")),
        ];
        if let Some(taken) = &run.post_mortem {
            texts.extend(taken.call.iter().map(|call| {
                let event = call
                    .event
                    .as_ref()
                    .map(|event| format!(" for {event}"))
                    .unwrap_or_default();
                format!("{} gave {}{event}", call.name, call.errno)
            }));
            texts.extend(
                taken
                    .machine
                    .iter()
                    .map(|(name, value)| format!("{name}: {value}")),
            );
        }
        all.extend(texts.into_iter().map(|text| (subject.clone(), text)));
    }
    all.extend(
        overview
            .all_warnings()
            .iter()
            .map(|warning| ("warning".into(), warning.to_string())),
    );
    all.extend(manifest.journal.iter().map(|entry| {
        (
            "log".into(),
            format!("{} {}", numbers::date(entry.unix_ms), entry.text),
        )
    }));
    all
}

fn write_text(
    result: &StoredResult,
    overview: &Overview,
    checks: &[Check],
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut previous = String::new();
    for (subject, text) in findings(result, overview) {
        writeln!(
            out,
            "{:10} {}",
            if subject == previous { "" } else { &subject },
            printable(&text)
        )?;
        previous = subject;
    }
    writeln!(out, "\nThe machine at hand, now:")?;
    check::write_text(checks, out)
}

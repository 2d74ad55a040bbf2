//! `info` as JSON and CSV. Scripts depend on these names.

use std::io::{self, Write};

use pitot_analysis::{Overview, Profile, RunOverview};
use pitot_result::{
    Exit, JournalEntry, Mark, OsText, Point, Series, StoredResult, Subject, Window,
};
use serde_json::{Map, Value, json};

use crate::overview::{self, seconds};
use crate::{figures, message, numbers, output};

pub fn write_csv(overview: &Overview, out: &mut dyn Write) -> io::Result<()> {
    let rows = overview.runs.iter().flat_map(
        |RunOverview {
             part,
             rank,
             run,
             sampled,
             losses,
             ..
         }| {
            run.events.iter().enumerate().map(move |(index, event)| {
                vec![
                    json!(part),
                    json!(run.id),
                    json!(run.status),
                    json!(event.name),
                    json!(sampled[index].samples),
                    json!(losses[index].lost),
                    json!(run.error),
                    json!(rank),
                    json!(run.totals(index).counted),
                ]
            })
        },
    );
    output::write_csv(
        [
            "part", "run", "status", "event", "samples", "lost", "error", "rank", "counted",
        ],
        rows,
        out,
    )
}

pub fn to_json(result: &StoredResult, profile: &Profile) -> Map<String, Value> {
    let manifest = &result.parts[0].manifest;
    let entry =
        |entry: &JournalEntry| json!({"time": numbers::date(entry.unix_ms), "text": entry.text});
    let mut info = overview::to_json(profile);
    info.extend(figures::object([
        (
            "runs",
            profile
                .overview
                .runs
                .iter()
                .map(|run| run_json(result, run))
                .collect(),
        ),
        (
            "command",
            manifest
                .command
                .arguments
                .iter()
                .map(OsText::to_text)
                .collect(),
        ),
        (
            "directory",
            json!(manifest.command.directory.as_ref().map(OsText::to_text)),
        ),
        ("started", json!(numbers::date(manifest.created_unix_ms))),
        ("machine", json!(manifest.machine)),
        ("parts", json!(result.parts.len())),
        ("format", json!(manifest.format)),
        ("writer", json!(manifest.writer)),
        ("log", manifest.journal.iter().map(entry).collect()),
    ]));
    info
}

fn run_json(result: &StoredResult, overview: &RunOverview) -> Value {
    let (run, outcome) = (&overview.run, overview.run.outcome.as_ref());
    let window = |window: &Window| json!({"since": seconds(window.start_us), "until": window.end_us.map(seconds)});
    let mark = |mark: &Mark| json!({"label": mark.label, "time": seconds(mark.time_us)});
    let series = |(series, points): (&Series, &Vec<Point>)| {
        let point = |point: &Point| json!([seconds(point.time_us), point.value]);
        let event = match series.subject {
            Subject::Run => None,
            Subject::Event(event) => Some(&run.events.get(event as usize)?.name),
        };
        let points = Value::from_iter(points.iter().map(point));
        Some(json!({"name": series.name, "unit": series.unit, "event": event, "points": points}))
    };
    json!({
        "id": run.id,
        "status": run.status,
        "events": run.events.iter().map(|event| &event.name).collect::<Vec<_>>(),
        "error": run.error,
        "part": overview.part,
        "rank": overview.rank,
        "host": result.parts[overview.part].manifest.machine.host,
        "attempt": run.attempt,
        "started": run.started_unix_ms.map(numbers::date),
        "seconds": outcome.map(|outcome| outcome.duration_ns as f64 / 1e9),
        "measured_seconds": outcome.map(|_| seconds(overview.measured_us())),
        "cpu_seconds": outcome.and_then(|outcome| outcome.task_ns).map(|ns| ns as f64 / 1e9),
        "instructions": outcome.and_then(|outcome| outcome.instructions),
        "exit_status": outcome.and_then(|outcome| outcome.exit.as_ref()).map(Exit::status),
        "samples": overview.sampled.iter().map(|weight| weight.samples).sum::<u64>(),
        "windows": overview.windows().iter().map(window).collect::<Value>(),
        "marks": run.marks.iter().map(mark).collect::<Value>(),
        "warnings": message::texts(&run.notes),
        "diagnostics": message::diagnostics(&run.notes),
        "series": overview.series.iter().filter_map(series).collect::<Value>(),
        "sampling": run.events,
        "stacks": run.stacks,
        "stack_bytes": run.stack_bytes,
        "bytes": overview.log_size,
    })
}

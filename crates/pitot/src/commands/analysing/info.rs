//! `pitot info`

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use pitot_analysis::{Filter, Overview, RunOverview};
use pitot_export::printable;
use pitot_result::{Cpu, Event, Exit, Machine, Manifest, Rate, StoredResult};
use serde_json::{Value, json};

use crate::arguments::Format;
use crate::output::{self, message, numbers, report_json, summary};
use crate::problem::Problem;
use crate::reading;

#[derive(clap::Args)]
pub struct Args {
    /// The result to read [default: the newest here]
    result: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args) -> Result<(), Problem> {
    let result = reading::open(args.result.as_deref())?;
    let overview = reading::load(&result, &Filter::default(), &[])?.overview;
    output::to_stdout(|out| match args.format {
        Format::Table => write_text(&result, &overview, out),
        Format::Csv => write_csv(&overview, out),
        Format::Json => output::write_json(&to_json(&result, &overview), out),
    })?;
    message::warnings(&overview.warnings);
    Ok(())
}

fn write_text(result: &StoredResult, overview: &Overview, out: &mut dyn Write) -> io::Result<()> {
    let Manifest {
        command,
        machine,
        format,
        writer,
        created_unix_ms,
        ..
    } = &result.parts[0].manifest;
    let size = overview.runs.iter().map(|run| run.log_size).sum();
    let mut line = |label: &str, text: String| writeln!(out, "{label:<10} {}", printable(&text));
    line(
        "Result",
        format!("{} ({})", result.path.display(), overview.status.as_str()),
    )?;
    line("Command", summary::command_line(command))?;
    if let Some(directory) = &command.directory {
        line("Directory", directory.to_text().into())?;
    }
    line("Started", numbers::date(*created_unix_ms))?;
    line(
        "Machine",
        format!(
            "{}, Linux {} on {}",
            machine.host, machine.kernel, machine.arch
        ),
    )?;
    line("CPU", describe_cpus(machine))?;
    line(
        "Stored",
        format!("{} in format {format}, by {writer}", numbers::bytes(size)),
    )?;
    for RunOverview {
        part,
        run,
        sampled,
        losses,
        ..
    } in &overview.runs
    {
        let mut text = run.status.as_str().to_owned();
        if result.parts.len() > 1 {
            text += &format!(" (part {part})");
        }
        if let Some(outcome) = &run.outcome {
            text += &format!(" after {}", numbers::time(outcome.duration_ns));
            text.extend(
                outcome
                    .exit
                    .as_ref()
                    .map(|exit| format!("; the program {exit}")),
            );
        }
        text.extend(run.error.as_ref().map(|error| format!("; {error}")));
        line(&format!("Run {}", run.id), text)?;
        for ((event, sampled), loss) in run.events.iter().zip(sampled).zip(losses) {
            let (samples, lost) = (
                numbers::grouped(sampled.samples),
                numbers::grouped(loss.lost),
            );
            line(
                "",
                format!(
                    "{}: {samples} samples, {lost} lost; {}",
                    event.name,
                    describe_sampling(event)
                ),
            )?;
        }
    }
    line("Stacks", summary::stack_shares(&overview.stacks))
}

fn describe_cpus(machine: &Machine) -> String {
    let count = |noun: &str, key: fn(&Cpu) -> Option<(u32, u32)>| {
        let count = machine
            .cpus
            .iter()
            .filter_map(key)
            .collect::<BTreeSet<_>>()
            .len();
        (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
    };
    let parts = [
        Some(machine.cpu_name.clone()).filter(|name| !name.is_empty()),
        count("socket", |cpu| Some((cpu.socket?, 0))),
        count("core", |cpu| cpu.socket.zip(cpu.core)),
        count("logical CPU", |cpu| Some((cpu.id, 0))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn describe_sampling(event: &Event) -> String {
    let rate = match event.rate {
        Rate::Frequency(hz) => format!("{hz} a second"),
        Rate::Counted => "counted only".into(),
        Rate::Period(period) => format!("one every {}", numbers::count(period, event.unit)),
    };
    let mode = match (event.user, event.kernel) {
        (true, true) => "user and kernel mode",
        (true, false) => "user mode",
        (false, _) => "kernel mode",
    };
    format!("{rate}, in {mode}")
}

fn write_csv(overview: &Overview, out: &mut dyn Write) -> io::Result<()> {
    let rows = overview.runs.iter().flat_map(
        |RunOverview {
             part,
             run,
             sampled,
             losses,
             ..
         }| {
            run.events
                .iter()
                .zip(sampled)
                .zip(losses)
                .map(move |((event, sampled), loss)| {
                    vec![
                        json!(part),
                        json!(run.id),
                        json!(run.status),
                        json!(event.name),
                        json!(sampled.samples),
                        json!(loss.lost),
                        json!(run.error),
                    ]
                })
        },
    );
    output::write_csv(
        ["part", "run", "status", "event", "samples", "lost", "error"],
        rows,
        out,
    )
}

fn to_json(result: &StoredResult, overview: &Overview) -> Value {
    let Manifest {
        command,
        machine,
        format,
        writer,
        created_unix_ms,
        ..
    } = &result.parts[0].manifest;
    let run = |RunOverview {
                   part,
                   run,
                   sampled,
                   log_size,
                   ..
               }: &RunOverview| {
        let outcome = run.outcome.as_ref();
        json!({
            "id": run.id,
            "status": run.status,
            "events": run.events.iter().map(|event| &event.name).collect::<Vec<_>>(),
            "error": run.error,
            "part": part,
            "started": run.started_unix_ms.map(numbers::date),
            "seconds": outcome.map(|outcome| outcome.duration_ns as f64 / 1e9),
            "exit_status": outcome.and_then(|outcome| outcome.exit.as_ref()).map(Exit::status),
            "samples": sampled.iter().map(|weight| weight.samples).sum::<u64>(),
            "sampling": run.events,
            "stacks": run.stacks,
            "stack_bytes": run.stack_bytes,
            "bytes": log_size,
        })
    };
    let mut info = report_json::overview(overview);
    info.extend([
        ("runs".into(), overview.runs.iter().map(run).collect()),
        (
            "command".into(),
            command
                .arguments
                .iter()
                .map(|argument| argument.to_text())
                .collect(),
        ),
        (
            "directory".into(),
            json!(
                command
                    .directory
                    .as_ref()
                    .map(|directory| directory.to_text())
            ),
        ),
        ("started".into(), json!(numbers::date(*created_unix_ms))),
        ("machine".into(), json!(machine)),
        ("parts".into(), json!(result.parts.len())),
        ("format".into(), json!(format)),
        ("writer".into(), json!(writer)),
    ]);
    info.into()
}

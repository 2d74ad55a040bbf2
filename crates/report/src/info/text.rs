//! `info` for a terminal.

use std::collections::BTreeSet;
use std::io::{self, Write};

use pitot_analysis::{Overview, RunOverview, numbered};
use pitot_export::printable;
use pitot_result::{Cpu, Machine, Rate, RunStatus, StoredResult};

use crate::{heading, numbers};

/// Of ranks that went well, of windows, of marks and of hosts, so many are listed.
const MAX_LISTED: usize = 8;

type Line = (String, String);

pub fn write_text(
    result: &StoredResult,
    overview: &Overview,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut lines = about_result(result, overview);
    let (mut complete_ranks, mut unlisted) = (0, 0);
    for runs in overview.runs.chunk_by(|a, b| a.part == b.part) {
        let is_complete = runs.iter().all(RunOverview::is_complete);
        complete_ranks += usize::from(is_complete);
        if is_complete && complete_ranks > MAX_LISTED {
            unlisted += 1;
        } else {
            lines.extend(runs.iter().flat_map(|run| about_run(result, run)));
        }
    }
    if unlisted > 0 {
        let more = numbers::several(unlisted, "more complete rank");
        lines.push(("...".into(), format!("and {more}; --format csv lists all")));
    }
    lines.push((
        "Stacks".into(),
        heading::stack_shares(&overview.evened_stacks()),
    ));
    for (index, entry) in result.parts[0].manifest.journal.iter().enumerate() {
        let label = if index == 0 { "Log" } else { "" };
        lines.push((
            label.into(),
            format!("{} {}", numbers::date(entry.unix_ms), entry.text),
        ));
    }
    lines
        .iter()
        .try_for_each(|(label, text)| writeln!(out, "{label:<10} {}", printable(text)))
}

fn about_result(result: &StoredResult, overview: &Overview) -> Vec<Line> {
    let manifest = &result.parts[0].manifest;
    let Machine { kernel, arch, .. } = &manifest.machine;
    let hosts: BTreeSet<&str> = result
        .parts
        .iter()
        .map(|part| &*part.manifest.machine.host)
        .collect();
    let size = numbers::bytes(overview.runs.iter().map(|run| run.log_size).sum());
    let ranks = overview
        .ranks
        .as_ref()
        .map(|ranks| match ranks.missing.is_empty() {
            true => ranks.present.to_string(),
            false => format!(
                "{} of {}, without {}",
                ranks.present,
                ranks.expected,
                numbered("rank", &ranks.missing)
            ),
        });
    let lines = [
        (
            "Result",
            Some(format!(
                "{} ({})",
                result.path.display(),
                overview.status.as_str()
            )),
        ),
        ("Command", Some(heading::subject(manifest))),
        (
            "Directory",
            manifest
                .command
                .directory
                .as_ref()
                .map(|directory| directory.to_text().into()),
        ),
        ("Started", Some(numbers::date(manifest.created_unix_ms))),
        (
            "Machine",
            Some(format!(
                "{}, Linux {kernel} on {arch}",
                listed(hosts.into_iter().map(Into::into))
            )),
        ),
        ("CPU", Some(describe_cpus(&manifest.machine))),
        ("Ranks", ranks),
        (
            "Stored",
            Some(format!(
                "{size} in format {}, by {}",
                manifest.format, manifest.writer
            )),
        ),
    ];
    lines
        .into_iter()
        .filter_map(|(label, text)| Some((label.into(), text?)))
        .collect()
}

fn about_run(result: &StoredResult, overview: &RunOverview) -> Vec<Line> {
    let (run, host) = (
        &overview.run,
        &result.parts[overview.part].manifest.machine.host,
    );
    let mut text = overview
        .rank
        .map_or(String::new(), |rank| format!("of rank {rank} on {host}: "));
    text += run.status.as_str();
    if let Some(outcome) = &run.outcome {
        text += &format!(" after {}", numbers::time(outcome.duration_ns));
        let exit = outcome
            .exit
            .as_ref()
            .map(|exit| format!("the program {exit}"));
        let is_new = |exit: &String| run.error.as_ref().is_none_or(|error| !error.contains(exit));
        text.extend(exit.filter(is_new).map(|exit| format!("; {exit}")));
    }
    text.extend(run.error.as_ref().map(|error| format!("; {error}")));
    text.extend((run.attempt > 1).then(|| format!(" (attempt {})", run.attempt)));

    let mut details: Vec<String> = (0..run.events.len())
        .map(|index| describe_event(overview, index))
        .collect();
    if !run.windows.is_empty() {
        let windows = overview
            .windows()
            .into_iter()
            .map(|window| match window.end_us {
                Some(end_us) => heading::span(&(window.start_us..end_us)),
                None => format!("from {}", numbers::time_us(window.start_us)),
            });
        details.push(match listed(windows) {
            windows if windows.is_empty() => "never switched on".into(),
            windows => format!("switched on {windows}"),
        });
    }
    if !run.marks.is_empty() {
        let marks = run
            .marks
            .iter()
            .map(|mark| format!("{} at {}", mark.label, numbers::time_us(mark.time_us)));
        details.push(format!("marks: {}", listed(marks)));
    }
    let details = details.into_iter().map(|detail| (String::new(), detail));
    [(format!("Run {}", run.id), text)]
        .into_iter()
        .chain(details)
        .collect()
}

fn listed(mut items: impl Iterator<Item = String>) -> String {
    let shown = items
        .by_ref()
        .take(MAX_LISTED)
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn describe_cpus(machine: &Machine) -> String {
    let count = |noun: &str, key: fn(&Cpu) -> Option<(u32, u32)>| {
        let distinct: BTreeSet<_> = machine.cpus.iter().filter_map(key).collect();
        (!distinct.is_empty()).then(|| numbers::several(distinct.len() as u64, noun))
    };
    let parts = [
        Some(machine.cpu_name.clone()).filter(|name| !name.is_empty()),
        count("socket", |cpu| Some((cpu.socket?, 0))),
        count("core", |cpu| cpu.socket.zip(cpu.core)),
        count("logical CPU", |cpu| Some((cpu.id, 0))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn describe_event(overview: &RunOverview, index: usize) -> String {
    let (event, totals) = (&overview.run.events[index], overview.run.totals(index));
    if event.is_from_switches() {
        return format!("{}: from the records of switches", event.name);
    }
    if event.measures.is_from_branch_stacks() {
        return format!("{}: from the samples' branch stacks", event.name);
    }
    if event.is_of_allocations() {
        let blocks = numbers::several(overview.sampled[index].samples, "sampled block");
        return format!("{}: from {blocks}", event.name);
    }
    let samples = match overview.run.status {
        RunStatus::Pending => String::new(),
        _ => format!(
            "{}, {} lost; ",
            numbers::several(overview.sampled[index].samples, "sample"),
            numbers::grouped(overview.losses[index].lost)
        ),
    };
    let what = match (event.rate, totals.counted) {
        (Rate::Frequency(hz), _) => format!("{samples}{hz} a second"),
        (Rate::Period(period), _) => {
            format!("{samples}one every {}", numbers::count(period, event.unit))
        }
        (Rate::Counted, Some(counted)) => {
            format!("counted {}", numbers::count(counted, event.unit))
        }
        (Rate::Counted, None) => "counted only".into(),
    };
    let mode = match (event.user, event.kernel) {
        (true, true) => "user and kernel mode",
        (true, false) => "user mode",
        (false, _) => "kernel mode",
    };
    let share = totals
        .share
        .map(|share| format!(", for {} of the time", numbers::share(share)));
    format!(
        "{}: {what}, in {mode}{}",
        event.name,
        share.unwrap_or_default()
    )
}

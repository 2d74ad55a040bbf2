//! The lines above a table: what ran, each event's total, and the metrics of the whole.

use std::io::{self, Write};
use std::ops::Range;

use pitot_analysis::{
    AddressSources, BoundMetric, Column, EventOverview, Overview, Profile, StackCounts, Status,
};
use pitot_export::printable;
use pitot_result::{Exit, Manifest, Measure, Scope, StoredResult, Unit};

use crate::table::{Align, Table};
use crate::{cpu_time, numbers, shell};

const MAX_COMMAND_CHARS: usize = 100;

pub fn write(result: &StoredResult, profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    write_title(result, profile, out)?;
    write_totals(profile, out)
}

/// For an analysis: its metrics, without the events that they are made from.
pub fn write_metrics(
    result: &StoredResult,
    profile: &Profile,
    out: &mut dyn Write,
) -> io::Result<()> {
    write_title(result, profile, out)?;
    write_lines(profile, |column| !profile.is_raw(column), out)
}

pub(crate) fn write_title(
    result: &StoredResult,
    profile: &Profile,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(
        out,
        "{}: {}",
        printable(&result.path.to_string_lossy()),
        title(result, &profile.overview)
    )
}

/// What was measured, and for how long.
pub fn title(result: &StoredResult, overview: &Overview) -> String {
    let mut subject = subject(&result.parts[0].manifest);
    if let Some((end, _)) = subject.char_indices().nth(MAX_COMMAND_CHARS) {
        subject.replace_range(end.., "...");
    }
    match facts(overview).join(", ") {
        facts if facts.is_empty() => subject,
        facts => format!("{subject} ({})", printable(&facts)),
    }
}

pub fn subject(manifest: &Manifest) -> String {
    let command = shell::command_line(&manifest.command);
    let scope = match manifest.recipe.as_ref().map(|recipe| &recipe.scope) {
        None | Some(Scope::Program) => return command,
        Some(Scope::System) => "the whole system".into(),
        Some(Scope::Processes(pids)) => {
            const MAX_PIDS: usize = 8;
            let shown = Vec::from_iter(pids.iter().take(MAX_PIDS).map(u32::to_string)).join(", ");
            match pids.len().saturating_sub(MAX_PIDS) {
                0 => format!("pid {shown}"),
                more => format!("pid {shown} and {more} more"),
            }
        }
    };
    if command.is_empty() {
        scope
    } else {
        format!("{scope}, during {command}")
    }
}

fn facts(overview: &Overview) -> Vec<String> {
    let mut facts = Vec::new();
    facts.extend(
        overview
            .ranks
            .as_ref()
            .map(|ranks| match ranks.missing.is_empty() {
                true => numbers::several(ranks.present, "rank"),
                false => format!(
                    "{} of {}",
                    ranks.present,
                    numbers::several(ranks.expected, "rank")
                ),
            }),
    );
    let runs = overview.runs.iter().filter(|run| run.part == 0).count();
    facts.extend((runs > 1).then(|| format!("{runs} runs")));

    let ended = || {
        overview
            .runs
            .iter()
            .filter(|run| runs == 1 || run.is_complete())
            .filter_map(|run| run.run.outcome.as_ref())
    };
    let durations = || {
        ended()
            .map(|outcome| outcome.duration_ns)
            .filter(|&ns| ns > 0)
    };
    if let Some((least, most)) = durations().min().zip(durations().max()) {
        let [least, most] = [least, most].map(numbers::time);
        facts.push(if least == most {
            format!("{most} elapsed")
        } else {
            format!("{least} to {most} elapsed")
        });
    }
    if let [only] = &overview.runs[..] {
        facts.extend(only.failed_exit().map(Exit::to_string));
        facts.extend(
            (!only.run.windows.is_empty()).then(|| match only.measured_us() {
                0 => "never switched on".into(),
                measured => format!("{} measured", numbers::time_us(measured)),
            }),
        );
    }
    facts
        .extend((overview.status != Status::Complete).then(|| overview.status.as_str().to_owned()));
    facts.extend(match &overview.steady {
        Some(steady) => Some(format!("steady {}", span(&steady.window_us))),
        None => overview.is_filtered.then(|| "filtered".into()),
    });
    facts
}

pub fn span(time_us: &Range<u64>) -> String {
    format!(
        "from {} to {}",
        numbers::time_us(time_us.start),
        numbers::time_us(time_us.end)
    )
}

/// A line for each event and each metric, and one for the stacks.
pub fn write_totals(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    write_lines(profile, |_| true, out)
}

fn write_lines(
    profile: &Profile,
    is_shown: impl Fn(Column) -> bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let overview = &profile.overview;
    let mut table = Table::new([("", Align::Left), ("", Align::Right), ("", Align::Left)]);
    let events = (overview.events.iter().enumerate())
        .filter(|(index, _)| is_shown(Column::Event(*index)))
        .map(|(_, event)| event_line(event, overview));
    let metrics = (profile.metrics.iter().enumerate())
        .filter(|(index, _)| is_shown(Column::Metric(*index)))
        .map(|(_, metric)| metric_line(metric, overview));
    for [name, figure, remark] in events.chain(metrics) {
        table.push([format!("  {name}"), figure, remark]);
    }
    table.write_without_header(None, out)?;
    if let Some(line) = cpu_time::line(overview) {
        writeln!(out, "  time: {line}")?;
    }
    if let Some(line) = address_sources(overview) {
        writeln!(out, "  data addresses: {}", printable(&line))?;
    }
    if overview.stacks.total() > 0 {
        writeln!(out, "  stacks: {}", stack_shares(&overview.evened_stacks()))?;
    }
    Ok(())
}

/// For each event, the share of its samples that have an address, and how they got it.
pub fn address_sources(overview: &Overview) -> Option<String> {
    let describe = |(index, event): (usize, &EventOverview)| {
        let AddressSources { source, share } = overview.address_sources(index)?;
        let source = source.map_or(String::new(), |source| format!(" ({source})"));
        Some(format!(
            "{} of {}{source}",
            numbers::share(share),
            event.name
        ))
    };
    let all = Vec::from_iter(overview.events.iter().enumerate().filter_map(describe));
    (!all.is_empty()).then(|| all.join(", "))
}

fn event_line(event: &EventOverview, overview: &Overview) -> [String; 3] {
    let name = event.name.clone();
    if event.share == Some(0.0) || (!event.is_sampled && event.counted.is_none()) {
        return [name, "-".into(), "not counted".into()];
    }
    let has_ranks = (overview.ranks.as_ref()).is_some_and(|ranks| ranks.present > 1);
    let mut remarks = Vec::new();
    remarks.extend(match event.measure {
        Measure::CpuTime | Measure::ModeTime => Some("of CPU time".into()),
        Measure::WaitTime => Some("blocked".into()),
        Measure::QueueTime => Some("queued".into()),
        Measure::ElapsedTime if event.is_sampled && has_ranks => {
            Some("summed over the ranks".into())
        }
        Measure::ElapsedTime => Some("elapsed".into()),
        own if own.is_from_branch_stacks() => Some("in the samples' branch stacks".into()),
        _ => None,
    });
    remarks.extend(
        (event.is_sampled && !event.measure.is_from_branch_stacks())
            .then(|| numbers::several(event.weight.samples, "sample")),
    );
    // Samples leave out the rest of the last period. A clock also counts what it does not sample.
    let is_comparable = event.is_sampled && event.unit == Unit::Events && !overview.is_filtered;
    remarks.extend(
        (event.counted)
            .filter(|&counted| is_comparable && counted != event.weight.count)
            .map(|counted| format!("{} counted", numbers::amount(counted, event))),
    );
    // The interval is the counter's, which knows no filter.
    let is_whole = !event.is_sampled || !overview.is_filtered;
    if let Some(mean) = (event.repeat_mean()).filter(|mean| mean.value > 0.0 && is_whole) {
        let margin = 100.0 * (mean.high - mean.value) / mean.value;
        remarks.push(format!(
            "±{margin:.1}%, the mean of {} runs",
            event.repeats.len()
        ));
    } else if let runs @ 2.. = event.sampled_runs.len() {
        remarks.push(format!("the mean of {runs} runs"));
    }
    remarks.extend(
        event
            .share
            .map(|share| format!("scaled from {} of the time", numbers::share(share))),
    );
    remarks.extend((!event.is_whole).then(|| "incomplete".into()));
    let about = if event.share.is_some() { "about " } else { "" };
    [
        name,
        format!("{about}{}", numbers::amount(event.weight.count, event)),
        remarks.join(", "),
    ]
}

fn metric_line(metric: &BoundMetric, overview: &Overview) -> [String; 3] {
    let (name, unit) = (metric.definition.name.clone(), &metric.definition.unit);
    let Some(estimate) = metric.of_whole(overview) else {
        return [name, "-".into(), "undefined for these counts".into()];
    };
    // A sum of events, such as PAPI's presets make, reads like any count.
    let shown = |number: f64| match unit == "events" && number >= 0.0 {
        true => numbers::grouped(number.round() as u64),
        false => numbers::decimal(number),
    };
    let [value, low, high] = [estimate.value, estimate.low, estimate.high].map(shown);
    let remarks = [
        (!unit.is_empty()).then(|| unit.clone()),
        (low != high).then(|| format!("({low} to {high})")),
        estimate
            .too_few_samples
            .then(|| "from too few samples".into()),
    ];
    [
        name,
        value,
        remarks.into_iter().flatten().collect::<Vec<_>>().join(" "),
    ]
}

pub fn stack_shares(stacks: &StackCounts) -> String {
    if !stacks.has_callers() {
        return "none".into();
    }
    let kinds = [
        (stacks.complete(), "complete"),
        (stacks.inferred(), "inferred"),
        (stacks.truncated(), "truncated"),
    ];
    let share = |&(samples, kind): &(u64, &str)| {
        let share = samples as f64 / stacks.total() as f64;
        format!("{} {kind}", numbers::share(share))
    };
    kinds
        .iter()
        .filter(|(samples, _)| *samples > 0)
        .map(share)
        .collect::<Vec<_>>()
        .join(", ")
}

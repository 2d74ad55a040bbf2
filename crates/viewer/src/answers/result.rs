//! What was recorded, where, and how each run went.

use pitot_analysis::{BoundMetric, EventOverview, Overview, Profile, Ranks, RunOverview};
use pitot_result::{Exit, Rate, StoredResult};
use serde_json::{Value, json};

use super::{groupings, time};
use crate::Subject;

pub(crate) fn describe(subject: &Subject, profile: &Profile) -> Value {
    let (result, overview) = (subject.result, &profile.overview);
    let (manifest, stacks) = (&result.parts[0].manifest, overview.evened_stacks());
    let machine = &manifest.machine;
    json!({
        "title": subject.title,
        "path": result.path.to_string_lossy(),
        "baseline": subject.baseline.map(|baseline| baseline.path.to_string_lossy()),
        "status": overview.status.as_str(),
        "isFiltered": overview.is_filtered,
        "writer": manifest.writer,
        "createdMs": manifest.created_unix_ms,
        "directory": manifest.command.directory.as_ref().map(|directory| directory.to_text()),
        "machine": {
            "host": machine.host, "kernel": machine.kernel, "arch": machine.arch,
            "cpu": machine.cpu_name, "cpus": machine.cpus.len(),
        },
        "keys": Vec::from_iter(groupings::keys(profile).map(|key| key.name)),
        "dataKeys": Vec::from_iter(groupings::data_keys(profile).map(|key| key.name)),
        "leadEvent": overview.lead_event(),
        "events": Vec::from_iter(overview.events.iter().map(event)),
        "metrics": Vec::from_iter(profile.metrics.iter().map(|own| metric(own, overview))),
        "stacks": {"complete": stacks.complete(), "inferred": stacks.inferred(), "truncated": stacks.truncated()},
        "hasCallers": stacks.has_callers(),
        "hasSpans": overview.has_tasks || overview.has_frames,
        "ranks": overview.ranks.as_ref().map(ranks),
        "time": time::account(overview),
        "cpusInUse": overview.cpus_in_use(),
        "resident": time::resident(overview),
        "warnings": overview.warnings,
        "runs": Vec::from_iter(overview.runs.iter().map(run)),
        "journal": journal(result),
    })
}

fn ranks(ranks: &Ranks) -> Value {
    let [missing, failed] = [&ranks.missing, &ranks.failed]
        .map(|all| Vec::from_iter(all.iter().map(|range| [range.start(), range.end()])));
    json!({"missing": missing, "failed": failed})
}

fn event(event: &EventOverview) -> Value {
    json!({
        "name": event.name, "unit": event.unit, "measure": event.measure, "scale": event.scale,
        "samples": event.weight.samples, "count": event.weight.count, "counted": event.counted,
        "share": event.share, "lost": event.loss.lost, "dispersion": event.dispersion,
        "isSampled": event.is_sampled, "isWhole": event.is_whole,
    })
}

fn metric(metric: &BoundMetric, overview: &Overview) -> Value {
    let whole = metric.of_whole(overview).map(|own| {
        json!({"value": own.value, "low": own.low, "high": own.high, "isRough": own.too_few_samples})
    });
    let definition = &metric.definition;
    json!({
        "name": definition.name, "unit": definition.unit, "description": definition.description,
        "formula": definition.formula, "advice": definition.advice,
        "whole": whole, "hasRows": metric.has_rows,
        "evaluator": metric.evaluator, "seconds": metric.seconds,
    })
}

fn run(overview: &RunOverview) -> Value {
    let run = &overview.run;
    let event = |(index, event): (usize, &pitot_result::Event)| {
        let rate = match event.rate {
            Rate::Frequency(hz) => format!("{hz} Hz"),
            Rate::Period(period) => format!("1 in {period}"),
            Rate::Counted => "counted".into(),
        };
        json!({
            "name": event.name, "rate": rate, "samples": overview.sampled[index].samples,
            "lost": overview.losses[index].lost, "share": run.totals(index).share,
        })
    };
    let mark = |mark: &pitot_result::Mark| json!({"label": mark.label, "timeUs": mark.time_us});
    let exit = run.outcome.as_ref().and_then(|own| own.exit.as_ref());
    json!({
        "id": run.id, "rank": overview.rank, "status": run.status, "attempt": run.attempt,
        "startedMs": run.started_unix_ms, "durationUs": overview.duration_us,
        "exit": exit.map(Exit::to_string), "hasFailedExit": overview.failed_exit().is_some(),
        "error": run.error, "notes": run.notes,
        "events": Vec::from_iter(run.events.iter().enumerate().map(event)),
        "marks": Vec::from_iter(run.marks.iter().map(mark)),
        "logBytes": overview.log_size,
    })
}

fn journal(result: &StoredResult) -> Value {
    let manifests = result.parts.iter().map(|part| &part.manifest);
    let mut entries = Vec::from_iter(
        manifests.flat_map(|manifest| manifest.journal.iter().map(|entry| (entry, manifest.rank))),
    );
    entries.sort_by_key(|(entry, _)| entry.unix_ms);
    (entries.iter())
        .map(|(entry, rank)| json!({"timeMs": entry.unix_ms, "rank": rank.map(|rank| rank.index), "text": entry.text}))
        .collect()
}

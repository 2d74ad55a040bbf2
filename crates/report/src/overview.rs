//! A profile's totals as JSON and CSV. Scripts depend on these names.

use std::io::{self, Write};

use pitot_analysis::{BoundMetric, EventOverview, Profile, SteadyState};
use serde_json::{Map, Value, json};

use crate::figures::{estimate_json, object};
use crate::output::{self, SCHEMA};
use crate::{cpu_time, message, one_page, rank_balance};

/// The fields that `report`, `annotate` and `info` begin with.
pub fn to_json(profile: &Profile) -> Map<String, Value> {
    let (overview, stacks) = (&profile.overview, &profile.overview.stacks);
    let metric = |metric: &BoundMetric| {
        let mut estimate = estimate_json(metric.of_whole(overview)?);
        estimate["unit"] = json!(metric.definition.unit);
        estimate["formula"] = json!(metric.definition.formula);
        Some((metric.definition.name.clone(), estimate))
    };
    let warnings = overview.all_warnings();
    let mut fields = object([
        ("schema", json!(SCHEMA)),
        ("status", json!(overview.status.as_str())),
        ("warnings", message::texts(&warnings)),
        ("diagnostics", message::diagnostics(&warnings)),
        ("events", overview.events.iter().map(event_json).collect()),
        (
            "stacks",
            json!({"complete": stacks.complete(), "inferred": stacks.inferred(), "truncated": stacks.truncated()}),
        ),
        (
            "stack_ends",
            stacks
                .ends()
                .map(|(end, samples)| (end.as_str(), samples))
                .collect(),
        ),
        (
            "metrics",
            profile.metrics.iter().filter_map(metric).collect(),
        ),
        ("steady", json!(overview.steady.as_ref().map(steady_json))),
    ]);
    let of_data = |(index, event): (usize, &EventOverview)| {
        let own = overview.address_sources(index)?;
        Some(json!({"event": event.name, "source": own.source, "share": own.share}))
    };
    let of_data = overview.events.iter().enumerate().filter_map(of_data);
    fields.extend((overview.has_data()).then(|| ("data_addresses".into(), of_data.collect())));
    fields.extend(cpu_time::json_fields(overview));
    let parallel = profile.parallel.as_ref().map(one_page::parallel_json);
    fields.extend(parallel.map(|parallel| ("parallel".into(), parallel)));
    fields.extend(
        overview
            .ranks
            .as_ref()
            .map(|ranks| ("ranks".into(), rank_balance::to_json(profile, ranks))),
    );
    fields
}

fn event_json(event: &EventOverview) -> Value {
    let mut fields = json!({
        "name": event.name,
        "samples": event.weight.samples,
        "count": event.weight.count,
        "counted": event.counted,
        "lost": event.loss.lost,
        "throttled": event.loss.throttled,
        "thinned": event.loss.thinned,
        "unit": event.unit,
        "share": event.share.unwrap_or(1.0),
        "sampled": event.is_sampled,
        "complete": event.is_whole,
        "truncated_samples": event.truncated.samples,
        "truncated_count": event.truncated.count,
    });
    if let Some(scale) = &event.scale {
        fields["scale"] = json!({"factor": scale.factor, "unit": scale.unit});
    }
    if let Some(mean) = event.repeat_mean() {
        fields["repeats"] = json!(event.repeats);
        fields["low"] = json!(mean.low);
        fields["high"] = json!(mean.high);
    }
    fields
}

pub fn seconds(us: u64) -> f64 {
    us as f64 / 1e6
}

pub fn steady_json(steady: &SteadyState) -> Value {
    json!({
        "since": seconds(steady.window_us.start),
        "until": seconds(steady.window_us.end),
        "share": steady.share,
        "event": steady.event,
    })
}

/// For a result of counts alone: a line for each event and each metric. A rank that speaks for
/// itself adds its number to each.
pub fn write_csv(profile: &Profile, rank: Option<u32>, out: &mut dyn Write) -> io::Result<()> {
    let event = |event: &EventOverview| {
        let factor = event.scale.as_ref().map_or(1.0, |scale| scale.factor);
        let mean = event.repeat_mean();
        vec![
            json!("event"),
            json!(event.name),
            match event.scale {
                Some(_) => json!(event.counted.map(|counted| counted as f64 * factor)),
                None => json!(event.counted),
            },
            json!(mean.map(|mean| mean.low * factor)),
            json!(mean.map(|mean| mean.high * factor)),
            event
                .scale
                .as_ref()
                .map_or(json!(event.unit), |scale| json!(scale.unit)),
            json!(event.share.unwrap_or(1.0)),
        ]
    };
    let metric = |metric: &BoundMetric| {
        let (definition, estimate) = (&metric.definition, metric.of_whole(&profile.overview)?);
        Some(vec![
            json!("metric"),
            json!(definition.name),
            json!(estimate.value),
            json!(estimate.low),
            json!(estimate.high),
            json!(definition.unit),
            Value::Null,
        ])
    };
    let rows = (profile.overview.events.iter().map(event))
        .chain(profile.metrics.iter().filter_map(metric));
    let header = ["kind", "name", "value", "low", "high", "unit", "share"]
        .into_iter()
        .chain(rank.map(|_| "rank"));
    let with_rank = |row: Vec<Value>| row.into_iter().chain(rank.map(Value::from)).collect();
    output::write_csv(header, rows.map(with_rank), out)
}

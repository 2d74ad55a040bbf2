//! The page as JSON. Scripts depend on these names.

use pitot_analysis::{Activity, Finding, Gain, MpiCall, Parallel, Profile, Region, Summary};
use pitot_result::StoredResult;
use serde_json::{Map, Value, json};

use crate::{findings, overview};

pub(super) fn to_json(
    result: &StoredResult,
    profile: &Profile,
    summary: &Summary,
) -> Map<String, Value> {
    let finding = |Finding { text, next }: &Finding| json!({"text": text, "command": next.as_ref().map(|next| findings::command(next, result))});
    let gain = |gain: &Gain| {
        let mut fields = finding(&gain.finding);
        (fields["kind"], fields["seconds"], fields["source"]) =
            (json!(gain.kind), json!(gain.seconds), json!(gain.source));
        fields
    };
    let mut fields = overview::to_json(profile);
    fields.extend([
        ("bound".into(), json!(summary.bound.as_str())),
        ("verdict".into(), json!(summary.verdict)),
        ("findings".into(), summary.gains.iter().map(gain).collect()),
        (
            "advice".into(),
            summary.advice.iter().map(finding).collect(),
        ),
    ]);
    if let Some(parallel) = &profile.parallel {
        let region = |it: &Region| json!({"region": &*it.name, "elapsed": it.elapsed, "imbalance": it.imbalance, "gain": it.gain});
        let call = |it: &MpiCall| {
            json!({
                "call": &*it.call, "function": &*it.caller.function, "source": it.caller.source,
                "seconds": it.caller.seconds, "max_seconds": it.max_seconds,
                "waits_for": Vec::from_iter(it.awaited.iter().cloned().flatten()),
            })
        };
        let serial = (parallel.serial_code.iter()).map(
            |it| json!({"function": &*it.function, "source": it.source, "seconds": it.seconds}),
        );
        fields.extend([
            (
                "regions".into(),
                parallel.regions.iter().map(region).collect(),
            ),
            ("serial_code".into(), serial.collect()),
            (
                "mpi_calls".into(),
                parallel.mpi_calls.iter().map(call).collect(),
            ),
        ]);
    }
    fields
}

pub(crate) fn parallel_json(parallel: &Parallel) -> Value {
    let activities = Activity::ALL
        .map(|it| (it.as_str(), parallel.seconds(it)))
        .into_iter();
    let activities = activities.chain([("unknown", parallel.unknown)]);
    json!({
        "workers": parallel.workers,
        "efficiency": parallel.efficiency(),
        "load_balance": parallel.load_balance,
        "communication": parallel.communication,
        "serial": parallel.serial,
        "elapsed": parallel.elapsed,
        "activities": Value::from_iter(activities.map(|(name, seconds)| (name, seconds / parallel.elapsed))),
    })
}

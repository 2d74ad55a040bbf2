//! What pitot makes of the result as a whole.

use pitot_analysis::{Finding, Gain, Key, NextStep, Profile, Sheet};
use pitot_result::Measure;
use serde_json::{Value, json};

use crate::stacks::Stacks;

/// Each finding has the view that follows it up, and the function, key or column that this is about.
/// Its event is empty if that is the lead.
pub(crate) fn findings(profile: &Profile, stacks: &Stacks) -> Value {
    let describe = |Finding { text, next }: &Finding, gain: Option<&Gain>| {
        let function = match next {
            Some(NextStep::Annotate(_, id) | NextStep::Callers(_, id)) => {
                stacks.functions.get_index_of(id)
            }
            _ => None,
        };
        let events = &profile.overview.events;
        let event = match gain.map(|gain| gain.kind) {
            Some("mispredicted-branch") => events
                .iter()
                .position(|own| own.measure == Measure::MispredictionRecords),
            Some("hot-function" | "false-sharing" | "scalar-loop" | "narrow-vectors") => {
                Some(profile.work_event())
            }
            _ => None,
        };
        let event = event
            .and_then(|event| events.get(event))
            .map_or("", |event| &event.name);
        let (next, name) = match next {
            Some(NextStep::Annotate(..)) => ("source", ""),
            Some(NextStep::Callers(..)) => ("callers", ""),
            Some(NextStep::Tree) => ("flame", ""),
            Some(NextStep::ByRank) => ("ranks", ""),
            Some(NextStep::ByWait) => ("waits", ""),
            Some(NextStep::Only(.., key)) if [Key::WAIT, Key::OBJECT].contains(key) => {
                ("waits", "")
            }
            Some(NextStep::By(key)) if Key::OF_DATA.contains(key) => ("data", key.name),
            Some(NextStep::By(key) | NextStep::Only(key, ..)) => ("table", key.name),
            Some(NextStep::SortBy(column)) => ("sort", &**column),
            Some(NextStep::Record(options)) => ("record", &**options),
            Some(NextStep::Summary) | None => ("", ""),
        };
        let amount = gain
            .and_then(|gain| gain.seconds)
            .map(pitot_analysis::seconds);
        let line = gain.and_then(|gain| gain.source.as_ref());
        json!({"text": text, "next": next, "name": name, "event": event, "function": function, "line": line, "amount": amount})
    };
    let summary = profile.summary();
    let gains = (summary.gains.iter()).map(|gain| describe(&gain.finding, Some(gain)));
    let advice = summary.advice.iter().map(|finding| describe(finding, None));
    let sheet = |it: &Sheet| json!({"title": it.title, "columns": it.columns, "figureColumns": it.figure_columns, "rows": it.rows});
    json!({
        "verdict": summary.verdict,
        "findings": Vec::from_iter(gains.chain(advice)),
        "sheets": Vec::from_iter(summary.sheets.iter().map(sheet)),
    })
}

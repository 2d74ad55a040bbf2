//! What pitot makes of the result as a whole.

use pitot_analysis::{Filter, Finding, Key, NextStep, Profile, Query, Sheet};
use serde_json::{Value, json};

use crate::Subject;

/// Each finding has the view that follows it up, and the function, key or column that this is about.
pub(crate) fn findings(profile: &Profile) -> Value {
    let describe = |Finding { text, next }: &Finding, seconds: Option<f64>| {
        let (next, name) = match next {
            Some(NextStep::Annotate(function)) => ("source", &**function),
            Some(NextStep::Callers(function)) => ("callers", &**function),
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
        let amount = seconds.map(pitot_analysis::seconds);
        json!({"text": text, "next": next, "name": name, "amount": amount})
    };
    let summary = profile.summary();
    let gains = (summary.gains.iter()).map(|gain| describe(&gain.finding, gain.seconds));
    let advice = summary.advice.iter().map(|finding| describe(finding, None));
    let sheet = |it: &Sheet| json!({"title": it.title, "columns": it.columns, "figureColumns": it.figure_columns, "rows": it.rows});
    json!({
        "verdict": summary.verdict,
        "findings": Vec::from_iter(gains.chain(advice)),
        "sheets": Vec::from_iter(summary.sheets.iter().map(sheet)),
    })
}

/// Null if there is no steady state.
pub(crate) fn steady(subject: &Subject) -> Value {
    let filter = &Filter {
        steady: true,
        ..subject.filter.clone()
    };
    let query = Query {
        filter,
        keys: &[],
        ..subject.query()
    };
    let profile = Profile::load(subject.result, &query).ok();
    let window = profile.and_then(|profile| Some(profile.overview.steady?.window_us));
    json!(window.map(|window| [window.start, window.end]))
}

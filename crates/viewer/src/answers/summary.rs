//! What pitot makes of the result as a whole.

use pitot_analysis::{Filter, Finding, Key, NextStep, Profile, Query};
use serde_json::{Value, json};

use crate::Subject;

/// Each has the view that follows it up, and the function or column that this is about.
pub(crate) fn findings(profile: &Profile) -> Value {
    let describe = |Finding { text, next }: &Finding| {
        let (next, name) = match next {
            Some(NextStep::Annotate(function)) => ("source", &**function),
            Some(NextStep::Callers(function)) => ("callers", &**function),
            Some(NextStep::Tree) => ("flame", ""),
            Some(NextStep::ByRank) => ("ranks", ""),
            Some(NextStep::ByWait) => ("waits", ""),
            Some(NextStep::SortBy(column)) => ("sort", &**column),
            None => ("", ""),
        };
        json!({"text": text, "next": next, "name": name})
    };
    let rows = profile.rows(&[Key::FUNCTION]);
    profile.findings(&rows).iter().map(describe).collect()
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

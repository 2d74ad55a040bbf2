//! The result against its baseline, just as `pitot diff` compares them.

use std::time::Duration;

use pitot_analysis::{Change, Diff, DiffRow, Filter, Moment, Profile, Query, QueryError};
use pitot_result::{Note, StoredResult};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Subject, Viewer};

/// Those of the page's filters that mean something in another result too.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Scope {
    pub event: usize,
    pub time_us: Option<(u64, u64)>,
    pub threads: Vec<usize>,
    pub modules: Vec<String>,
}

pub(crate) fn of(viewer: &Viewer, scope: Scope) -> Option<Value> {
    let mut filter = viewer.subject.filter.clone();
    filter.events = vec![viewer.overview().events.get(scope.event)?.name.clone()];
    if let Some((since, until)) = scope.time_us {
        let moment = |time_us| Some(Moment::Time(Duration::from_micros(time_us)));
        (filter.since, filter.until, filter.steady) = (moment(since), moment(until), false);
    }
    if !scope.threads.is_empty() {
        let name = |&thread: &usize| Some(viewer.index().thread_name(thread)?.to_owned());
        filter.threads = scope.threads.iter().map(name).collect::<Option<_>>()?;
    }
    if !scope.modules.is_empty() {
        filter.modules = scope.modules;
    }
    let compared = compare(&viewer.subject, viewer.subject.baseline?, &filter);
    Some(compared.unwrap_or_else(|error| {
        let note = Note::new(format!(
            "cannot compare with the baseline: {}",
            error.message
        ));
        json!({"total": null, "rows": [], "warnings": [note.with_help(error.help)]})
    }))
}

fn compare(
    subject: &Subject,
    baseline: &StoredResult,
    filter: &Filter,
) -> Result<Value, QueryError> {
    let query = Query {
        filter,
        keys: &[],
        ..subject.query()
    };
    let (before, after) = (
        Profile::load(baseline, &query)?,
        Profile::load(subject.result, &query)?,
    );
    let mut diff = Diff::new(&before, &after)?;
    diff.warnings
        .extend(before.overview.warnings.into_iter().map(|note| Note {
            message: format!("in the baseline, {}", note.message),
            ..note
        }));
    let row = |row: &DiffRow| json!({"function": row.function, "module": row.module, "change": change(&row.change)});
    Ok(json!({
        "total": change(&diff.total),
        "rows": Vec::from_iter(diff.rows.iter().map(row)),
        "warnings": diff.warnings,
    }))
}

fn change(change: &Change) -> Value {
    json!({
        "before": change.before.count, "after": change.after.count,
        "margin": change.margin, "isSignificant": change.is_significant,
    })
}

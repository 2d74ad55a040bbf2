//! The result against its baseline, just as `pitot diff` compares them.

use pitot_analysis::{Change, Diff, DiffRow, Filter, Query, QueryError, load_sides};
use pitot_result::{StoredResult, diagnostic};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Subject, Viewer};

/// Those of the page's filters that mean something in another result too.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Scope {
    pub event: usize,
    pub time_us: Option<(u64, u64)>,
    pub threads: Vec<usize>,
    pub modules: Vec<String>,
}

pub(crate) fn of(viewer: &Viewer, scope: Scope) -> Option<Value> {
    let mut filter = viewer.subject.filter.clone();
    filter.events = vec![viewer.overview().events.get(scope.event)?.name.clone()];
    match scope.time_us {
        // The baseline's steady state lies at times of its own.
        Some((since, until)) if *viewer.steady() == json!([since, until]) => filter.steady = true,
        window => filter.subset.time_us = window.map(|(since, until)| since..until),
    }
    if !scope.threads.is_empty() {
        let id = |&thread: &usize| viewer.index().thread_id(thread);
        filter.subset.threads = Some(scope.threads.iter().map(id).collect::<Option<_>>()?);
    }
    if !scope.modules.is_empty() {
        filter.subset.modules = Some(scope.modules.into_iter().collect());
    }
    let compared = compare(&viewer.subject, viewer.subject.baseline?, &filter);
    Some(compared.unwrap_or_else(|error| {
        let note = diagnostic!(
            CannotCompare,
            "cannot compare with the baseline: {cause}",
            cause = error.message
        );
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
    let [before, after] = load_sides([baseline, subject.result], &query)?;
    let mut diff = Diff::new(&before, &after)?;
    diff.warnings.extend(
        before
            .overview
            .warnings
            .into_iter()
            .map(|note| note.prefixed("in the baseline, ")),
    );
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

//! The result against its baseline, just as `pitot diff` compares them.

use pitot_analysis::{
    CallTree, Change, Diff, DiffNode, DiffRow, DiffTree, Filter, Key, Profile, Query, QueryError,
    load_sides,
};
use pitot_result::{StoredResult, diagnostic};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::scope::Scope;
use crate::Viewer;

/// Of both results together. A box of the flame graph that has less is summed with its like.
const MIN_SHARE: f64 = 1e-4;
const SMALL_CALLS: &str = "[small calls]";

#[derive(Deserialize)]
pub(crate) struct Question {
    #[serde(flatten)]
    scope: Scope,
    event: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[serde(rename = "self")]
    Own,
    Total,
    Flame,
}

impl Question {
    pub fn answer(&self, viewer: &Viewer) -> Option<Value> {
        let [answer] = answers(viewer, &self.scope, self.event, [self.kind])?;
        Some(answer)
    }
}

/// Each kind of comparison, without the page's filters.
pub(crate) fn of_whole(viewer: &Viewer, event: usize) -> Option<Value> {
    let kinds = [Kind::Own, Kind::Total, Kind::Flame];
    let [own, total, flame] = answers(viewer, &Scope::default(), event, kinds)?;
    Some(json!({"self": own, "total": total, "flame": flame}))
}

fn answers<const N: usize>(
    viewer: &Viewer,
    scope: &Scope,
    event: usize,
    kinds: [Kind; N],
) -> Option<[Value; N]> {
    let (baseline, event) = (
        viewer.subject.baseline?,
        viewer.overview().events.get(event)?,
    );
    let sides = load(viewer, baseline, scope, &event.name);
    let refusal = |error: &QueryError| {
        let note = diagnostic!(
            CannotCompare,
            "cannot compare with the baseline: {cause}",
            cause = &error.message
        );
        json!({"total": null, "rows": [], "calls": [], "warnings": [note.with_help(&error.help)]})
    };
    Some(kinds.map(|kind| match &sides {
        Ok(sides) => compare(viewer, sides, kind).unwrap_or_else(|error| refusal(&error)),
        Err(error) => refusal(error),
    }))
}

fn load(
    viewer: &Viewer,
    baseline: &StoredResult,
    scope: &Scope,
    event: &str,
) -> Result<[Profile; 2], QueryError> {
    let filter = &Filter {
        events: vec![event.into()],
        ..scope.filter(viewer)?
    };
    let query = Query {
        filter,
        keys: &[],
        ..viewer.subject.query()
    };
    load_sides([baseline, viewer.subject.result], &query)
}

fn compare(
    viewer: &Viewer,
    [before, after]: &[Profile; 2],
    kind: Kind,
) -> Result<Value, QueryError> {
    let mut diff = match kind {
        Kind::Total => Diff::inclusive(&[Key::FUNCTION], before, after)?,
        Kind::Own | Kind::Flame => Diff::new(before, after)?,
    };
    let of_baseline = before.overview.warnings.iter().cloned();
    (diff.warnings).extend(of_baseline.map(|note| note.prefixed("in the baseline, ")));
    let ids = page_ids(viewer, &after.tree);
    let ids = |all: &[u32]| Vec::from_iter(all.iter().filter_map(|&own| ids[own as usize]));
    let row = |row: &DiffRow| json!({"function": row.function, "module": row.module, "ids": ids(&row.later_functions), "change": change(&row.change)});
    let (rows, calls) = match kind {
        Kind::Flame => (Vec::new(), calls(&DiffTree::new(before, after)?.nodes, ids)),
        Kind::Own | Kind::Total => (diff.rows.iter().map(row).collect(), Vec::new()),
    };
    Ok(
        json!({"total": change(&diff.total), "rows": rows, "calls": calls, "warnings": diff.warnings}),
    )
}

/// By a function's id in `tree`. That is of a later reading, and the result may have grown since.
fn page_ids(viewer: &Viewer, tree: &CallTree) -> Vec<Option<usize>> {
    fn identity(tree: &CallTree, id: u32) -> (&str, &str) {
        let function = tree.function(id);
        (&function.name, tree.module_path(function.module))
    }
    let shown = viewer.stacks().functions.iter();
    let shown = shown.map(|&id| identity(&viewer.samples.profile.tree, id));
    let ids = FxHashMap::from_iter(shown.zip(0..));
    let page_id = |id| ids.get(&identity(tree, id)).copied();
    (0..tree.functions().len() as u32).map(page_id).collect()
}

/// Each comes after its parent.
fn calls(nodes: &[DiffNode], ids: impl Fn(&[u32]) -> Vec<usize>) -> Vec<Value> {
    let width = |own: &DiffNode| own.change.before.count as f64 + own.change.after.count as f64;
    let (mut calls, mut to_visit) = (Vec::new(), vec![(&nodes[0], 0)]);
    while let Some((node, parent)) = to_visit.pop() {
        let (position, ids) = (calls.len(), ids(node.later_function.as_slice()));
        calls.push(json!({"function": node.name, "ids": ids, "parent": parent, "change": change(&node.change)}));
        let mut small = Change::default();
        for child in node.children.iter().map(|&child| &nodes[child]) {
            if width(child) >= MIN_SHARE * width(&nodes[0]) {
                to_visit.push((child, position));
            } else {
                small.before += child.change.before;
                small.after += child.change.after;
            }
        }
        if small != Change::default() {
            calls.push(json!({"function": SMALL_CALLS, "ids": [], "parent": position, "change": change(&small)}));
        }
    }
    calls
}

fn change(change: &Change) -> Value {
    json!({
        "before": change.before.count, "after": change.after.count,
        "margin": change.margin, "isSignificant": change.is_significant,
    })
}

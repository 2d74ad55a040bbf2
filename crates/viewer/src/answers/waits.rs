//! What each track's waits were for, and who ended them.

use indexmap::IndexSet;
use pitot_analysis::{CallTree, Origin, Samples, Site};
use pitot_result::Measure;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::index::Index;
use crate::stacks::Stacks;

/// Of a waker's stack, from the program's own function outwards.
const MAX_FRAMES: usize = 12;

/// The objects and the wakers, and each track's position among them, or -1. Null without waits.
pub(crate) fn of_tracks(samples: &Samples, index: &Index, stacks: &Stacks) -> Value {
    let (events, tree) = (&samples.profile.overview.events, &samples.profile.tree);
    if !events.iter().any(|event| event.is_from_switches()) {
        return Value::Null;
    }
    let (mut objects, mut wakers) = (IndexSet::new(), IndexSet::new());
    let (mut track_objects, mut track_wakers) = (Vec::new(), Vec::new());
    let is_blocked = |event: usize| events[event].measure == Measure::WaitTime;
    let tracks = || index.events().zip(index.placeholders());
    let unseen = tracks().filter_map(|(event, node)| node.filter(|_| is_blocked(event)));
    let unseen = FxHashSet::from_iter(unseen);
    for ((event, placeholder), origin) in tracks().zip(index.origins(samples)) {
        let object = (text(&origin, "wait"), text(&origin, "object"));
        // Waits that no look caught are one object, so that the rows add up.
        let is_unseen = placeholder.is_some_and(|node| unseen.contains(&node));
        let is_wait = object.0.is_some() || is_blocked(event) || is_unseen;
        let waker = text(&origin, "waker").zip(origin.stack("waker"));
        track_objects.push(if is_wait {
            objects.insert_full(object).0 as i64
        } else {
            -1
        });
        track_wakers.push(waker.map_or(-1, |waker| wakers.insert_full(waker).0 as i64));
    }
    let object = |(kind, name)| json!({"kind": kind, "name": name});
    let waker = |(name, leaf): (String, u32)| frames(tree, stacks, leaf, &name);
    json!({
        "objects": Value::from_iter(objects.into_iter().map(object)),
        "wakers": Value::from_iter(wakers.into_iter().map(waker)),
        "trackObjects": track_objects,
        "trackWakers": track_wakers,
    })
}

fn text(origin: &Origin, column: &str) -> Option<String> {
    match origin.detail(column) {
        pitot_analysis::Value::Null => None,
        value => Some(value.to_string()),
    }
}

/// A function that has no samples is not among the page's, and has a name only.
fn frames(tree: &CallTree, stacks: &Stacks, leaf: u32, first: &str) -> Value {
    let name = |site: &Site| &*tree.function(site.function).name;
    let frame = |site: Site| {
        json!({
            "name": name(&site),
            "function": stacks.functions.get_index_of(&site.function),
            "line": site.line.map(|(file, line)| (tree.file(file), line)),
        })
    };
    let own = (tree.stack(leaf).flatten()).skip_while(|site| name(site) != first);
    own.take(MAX_FRAMES).map(frame).collect()
}

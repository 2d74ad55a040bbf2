//! The table's rows for each key, so that the page needs no rules of its own for them.

use indexmap::IndexMap;
use pitot_analysis::{
    Field, FieldReader, Key, Origin, Profile, Read, SampleColumn, Samples, Site, Source, Value,
};
use serde_json::json;

use crate::index::Index;
use crate::stacks::Stacks;

/// The page groups by these itself, since their rows lead to other views.
const PAGES_OWN: [Key; 3] = [Key::FUNCTION, Key::LINE, Key::MODULE];

/// Those that the table offers. Addresses have the source view.
pub(crate) fn keys(profile: &Profile) -> impl Iterator<Item = &'static Key> {
    let has_ranks = profile.overview.ranks.is_some();
    let has_frames = profile.overview.has_frames;
    let has_waits = profile.overview.has_waits();
    Key::ALL.iter().filter(move |&&key| match key.column() {
        _ if key == Key::REGION => profile.overview.has_tasks || profile.tree.has_regions(),
        _ if key == Key::FRAME => has_frames,
        Some(SampleColumn::Part) => has_ranks,
        Some(SampleColumn::Further) => has_waits,
        _ => key != Key::ADDRESS,
    })
}

/// For the keys that come from the code, with a row for each site or each cell.
pub(crate) fn of_code(profile: &Profile, stacks: &Stacks) -> serde_json::Value {
    let (tree, reader) = (&profile.tree, FieldReader::new(Field::ALL, &profile.tree));
    let grouping = |key: &Key| match key.source {
        Source::Frame { place, .. } if !PAGES_OWN.contains(key) => {
            let sites = stacks.sites.iter().map(|&site| tree.site(site));
            let named = |&site: &Site| {
                name(key, |field| match field.read {
                    Read::Frame(read) => read(tree, site),
                    _ => Value::Null,
                })
            };
            Some(group(key, "sites", sites, |&site| place(tree, site), named))
        }
        Source::Stack { .. } => {
            let values = |&leaf: &u32| {
                Vec::from_iter(key.fields.iter().map(|own| reader.of_stack(own, leaf)))
            };
            let leaves = profile.cells.iter().map(|cell| cell.node);
            let named = |&leaf: &u32| name(key, |field| reader.of_stack(field, leaf));
            Some(group(key, "cells", leaves, values, named))
        }
        _ => None,
    };
    keys(profile).filter_map(grouping).collect()
}

/// For the keys that come from the samples, with a row for each track. A key that is in
/// [`of_code`] too has those rows in place of its null row here.
pub(crate) fn of_tracks(samples: &Samples, index: &Index) -> serde_json::Value {
    let grouping = |key: &Key| {
        let has_values = *key != Key::REGION || samples.profile.overview.has_tasks;
        key.column().filter(|_| has_values)?;
        let named = |origin: &Origin| name_of_origin(key, origin);
        Some(group(key, "tracks", index.origins(samples), named, named))
    };
    keys(&samples.profile).filter_map(grouping).collect()
}

/// The name of each distinct place, and each item's position among them.
fn group<T, P: std::hash::Hash + Eq>(
    key: &Key,
    over: &str,
    items: impl Iterator<Item = T>,
    place: impl Fn(&T) -> P,
    name: impl Fn(&T) -> String,
) -> (&'static str, serde_json::Value) {
    let mut names = IndexMap::new();
    let row = |item| {
        let entry = names.entry(place(&item));
        let row = entry.index();
        entry.or_insert_with(|| name(&item));
        row
    };
    let rows = Vec::from_iter(items.map(row));
    let title = if *key == Key::PROGRAM {
        "Program"
    } else {
        key.fields[0].title
    };
    let grouping = json!({
        "title": title, "over": over, "isOfThreads": key.is_of_threads(),
        "nullRow": names.values().position(|own| *own == self::name(key, |_| Value::Null)),
        "names": Vec::from_iter(names.into_values()), "rows": rows,
    });
    (key.name, grouping)
}

fn name_of_origin(key: &Key, origin: &Origin) -> String {
    let own = name(key, |field| field.of_origin(origin));
    match origin.rank() {
        // Two hosts may give out the same ids.
        Some(rank) if [Key::THREAD, Key::PROCESS].contains(key) => format!("rank {rank}: {own}"),
        _ => own,
    }
}

fn name<'a>(key: &Key, value: impl Fn(&Field) -> Value<'a>) -> String {
    match &Vec::from_iter(key.fields.iter().map(value))[..] {
        [Value::Null] => format!("no {}", key.name),
        [Value::Number(number)] => format!("{} {number}", key.name),
        values => {
            let known = values.iter().filter(|value| **value != Value::Null);
            Vec::from_iter(known.map(Value::to_string)).join(" ")
        }
    }
}

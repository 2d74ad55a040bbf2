//! The table's rows for each key, so that the page needs no rules of its own for them.

use indexmap::{IndexMap, IndexSet};
use pitot_analysis::{
    Field, FieldReader, Key, Origin, Profile, SampleColumn, Samples, Site, Source, Value,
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
        _ if key == Key::LOOP => profile.tree.has_code(),
        _ if key == Key::FRAME => has_frames,
        _ if Key::OF_DATA.contains(&key) => false,
        Some(SampleColumn::Part) => has_ranks,
        Some(SampleColumn::Further) => has_waits,
        _ => key != Key::ADDRESS,
    })
}

/// Those that the view of data offers. No track has one address.
pub(crate) fn data_keys(profile: &Profile) -> impl Iterator<Item = Key> {
    let has_data = profile.overview.has_data();
    (Key::OF_DATA.into_iter()).filter(move |key| has_data && *key != Key::DATA_ADDRESS)
}

/// With each row's value in each field.
fn of_data(key: &Key, samples: &Samples, index: &Index) -> (&'static str, serde_json::Value) {
    let fields = Vec::from_iter(
        key.fields
            .iter()
            .filter(|own| **own != Field::FALSE_SHARING),
    );
    let text = |value: Value| {
        if value == Value::Null {
            String::new()
        } else {
            value.to_string()
        }
    };
    let texts = |origin| Vec::from_iter(fields.iter().map(|own| text(own.of_origin(&origin))));
    let mut distinct = IndexSet::new();
    let rows = (index.origins(samples)).map(|origin| distinct.insert_full(texts(origin)).0);
    let rows = Vec::from_iter(rows);
    let name = |texts: &Vec<String>| {
        let known = texts.iter().filter(|text| !text.is_empty()).take(2);
        match Vec::from_iter(known.map(String::as_str)).join(" ") {
            name if name.is_empty() => "unknown data".into(),
            name => name,
        }
    };
    let column = |(at, field): (usize, &&Field)| json!({"title": field.title, "values": Vec::from_iter(distinct.iter().map(|texts| &texts[at]))});
    let grouping = json!({
        "title": fields[0].title, "over": "tracks", "isOfThreads": false, "nullRow": null,
        "names": Vec::from_iter(distinct.iter().map(name)), "rows": rows,
        "fields": Vec::from_iter(fields.iter().enumerate().map(column)),
    });
    (key.name, grouping)
}

/// For the keys that come from the code, with a row for each site or each cell.
pub(crate) fn of_code(profile: &Profile, stacks: &Stacks) -> serde_json::Value {
    let (tree, reader) = (&profile.tree, FieldReader::new(Field::ALL, &profile.tree));
    let grouping = |key: &Key| match key.source {
        _ if *key == Key::LOOP => Some((key.name, super::loops::grouping(tree, stacks))),
        Source::Frame { place, .. } if !PAGES_OWN.contains(key) => {
            let sites = stacks.sites.iter().map(|&site| tree.site(site));
            let named = |&site: &Site| name(key, |field| field.of_frame(tree, site));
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
    let of_data = data_keys(&samples.profile).map(|key| of_data(&key, samples, index));
    keys(&samples.profile)
        .filter_map(grouping)
        .chain(of_data)
        .collect()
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
        "names": Vec::from_iter(names.into_values()), "rows": rows, "fields": [],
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

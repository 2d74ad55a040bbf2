//! The table's rows for loops. They nest, and have columns of their own.

use indexmap::IndexMap;
use pitot_analysis::{CallTree, Field, Nesting, Site};
use serde_json::{Value, json};

use crate::stacks::Stacks;

pub(super) fn grouping(tree: &CallTree, stacks: &Stacks) -> Value {
    // Each with a site in it, and the row of the loop around it.
    let mut loops = IndexMap::<_, (Site, Option<usize>)>::new();
    let mut add = |place, site, parent| {
        let entry = loops.entry(place);
        let row = entry.index();
        entry.or_insert((site, parent));
        Some(row)
    };
    let row = |&site: &u32| match (tree.loop_at(tree.site(site)), tree.site(site)) {
        (Nesting::In(own), site) => {
            Vec::from_iter(own.outwards())
                .iter()
                .rfold(None, |parent, own| {
                    add(
                        Ok((own.module(), own.address)),
                        site.at(own.address),
                        parent,
                    )
                })
        }
        (other, site) => add(Err(matches!(other, Nesting::Outside)), site, None),
    };
    let rows = Vec::from_iter(stacks.sites.iter().map(row));
    let each = |value: &dyn Fn(Site) -> Value| {
        Value::from_iter(loops.values().map(|&(site, _)| value(site)))
    };
    let function = |site| match tree.loop_at(site) {
        Nesting::In(own) => json!(own.function().map_or("", |name| name)),
        Nesting::Outside | Nesting::Unknown => json!(""),
    };
    let source = |site: Site| match tree.loop_at(site) {
        Nesting::In(_) => json!(stacks.functions.get_index_of(&site.function)),
        Nesting::Outside | Nesting::Unknown => Value::Null,
    };
    let column = |own: Field| json!({"title": own.title, "isText": false, "cells": each(&|site| json!(tree.loop_cell(own, site)))});
    let first = json!({"title": "Function", "isText": true, "cells": each(&function)});
    json!({
        "title": Field::LOOP.title, "over": "sites", "isOfThreads": false, "nullRow": null, "rows": rows,
        "names": each(&|site| json!(tree.loop_label(site))),
        "parents": Vec::from_iter(loops.values().map(|(_, parent)| parent.map_or(-1, |row| row as i64))),
        "functions": each(&source),
        "columns": Value::from_iter([first].into_iter().chain(tree.loop_columns().map(column))),
    })
}

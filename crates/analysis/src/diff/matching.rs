//! Pairs the functions of two builds, and what they waited for.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::names::{stable_function, stable_module};
use super::namesakes::common_names;
use super::waits::IS_EXACT;
use crate::{Field, Key, Profile, Row, Value, Weight};

/// Stands for a stripped module's functions where their addresses cannot be compared.
const UNNAMED: &str = "[unnamed]";

pub(super) struct Pair {
    pub function: String,
    /// As the later result names it, if it has the function.
    pub module: String,
    /// Own samples, before and after.
    pub weights: [Weight; 2],
    /// The same without the waits that were measured.
    pub sampled: [Weight; 2],
    pub values: Vec<Option<String>>,
}

/// A pipe's number and a lock's address differ in every run.
fn stable_value(field: &Field, value: Value) -> Option<String> {
    let text = (value != Value::Null).then(|| value.to_string())?;
    Some(match text.split_once(":[") {
        _ if *field == Field::WAKER => stable_function(&text, true),
        _ if *field != Field::OBJECT => text,
        Some((kind @ ("pipe" | "socket"), _)) => format!("{kind}:{UNNAMED}"),
        _ if text.starts_with("0x") => UNNAMED.to_owned() + text.trim_start_matches(|c| c != ' '),
        _ => text,
    })
}

/// By name and module, and then by name alone, since the program itself may have been renamed.
pub(super) fn pairs(
    sides: [(&Profile, usize); 2],
    is_by_function: bool,
    fields: &[Field],
) -> Vec<Pair> {
    type Values = Vec<Option<String>>;
    let mut pairs = IndexMap::<(String, String, Values), Pair>::new();
    let common_names = common_names(sides.map(|(profile, _)| &profile.tree));
    for (side, (profile, event)) in sides.into_iter().enumerate() {
        let (tree, other) = (&profile.tree, &sides[1 - side].0.tree);
        let others_builds: rustc_hash::FxHashSet<&[u8]> =
            other.modules().map(|module| &module.build_id[..]).collect();
        // Its name, and its module's name without a version and as it is shown.
        let names = |row: &Row| {
            let site = row.site?;
            let function = tree.function(site.function);
            let build = &tree.module(function.module).build_id[..];
            let name = if function.has_name {
                common_names[side][site.function as usize].clone()
            } else if !build.is_empty() && others_builds.contains(build) {
                function.name.to_string()
            } else {
                UNNAMED.into()
            };
            let module = stable_module(tree.module_path(function.module));
            Some((name, module, tree.module_name(function.module)))
        };
        for row in profile.rows(is_by_function.then_some(Key::FUNCTION).as_slice()) {
            let own = row.figures[event].own;
            if own.samples == 0 {
                continue;
            }
            let (name, stable_module, module) = names(&row).unwrap_or_default();
            let value = |field| stable_value(field, profile.value(field, &row));
            let values = Values::from_iter(fields.iter().map(value));
            let key = (name.clone(), stable_module.into(), values.clone());
            let pair = pairs.entry(key).or_insert_with(|| Pair {
                function: name,
                module: String::new(),
                weights: Default::default(),
                sampled: Default::default(),
                values,
            });
            pair.module = module.into();
            pair.weights[side] += own;
            if profile.value(&IS_EXACT, &row) == Value::Null {
                pair.sampled[side] += own;
            }
        }
    }
    let modules = sides.map(|(profile, _)| {
        let tree = &profile.tree;
        (0..tree.modules().count() as u32)
            .map(|module| stable_module(tree.module_path(module)))
            .collect::<rustc_hash::FxHashSet<_>>()
    });
    // Unnamed code is one function only in a module that was renamed, not in any two.
    let may_join = |(name, module, _): &(String, String, Values)| {
        name != UNNAMED || modules.iter().any(|side| !side.contains(&**module))
    };
    let mut loose = FxHashMap::<(&str, &Values), [Vec<usize>; 2]>::default();
    for (index, (key, pair)) in pairs
        .iter()
        .enumerate()
        .filter(|(_, (key, _))| may_join(key))
    {
        if let Some(empty) = pair.weights.iter().position(|weight| weight.samples == 0) {
            loose.entry((&key.0, &key.2)).or_default()[1 - empty].push(index);
        }
    }
    let joins: Vec<(usize, usize)> = (loose.values())
        .filter(|[before, after]| before.len() == 1 && after.len() == 1)
        .map(|[before, after]| (before[0], after[0]))
        .collect();
    for (before, after) in joins {
        pairs[after].weights[0] = std::mem::take(&mut pairs[before].weights[0]);
        pairs[after].sampled[0] = pairs[before].sampled[0];
    }
    pairs
        .into_values()
        .filter(|pair| pair.weights != [Weight::default(); 2])
        .collect()
}

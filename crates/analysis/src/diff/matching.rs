//! Pairs the functions of two builds, and what they waited for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{stable_function, stable_module};
use super::namesakes::common_names;
use super::sums::{Side, Sums};
use crate::call_tree::{Set, intern};
use crate::inclusive::InclusiveTotals;
use crate::{CallTree, Field, Function, Value, Weight};

/// Stands for a stripped module's functions where their addresses cannot be compared.
const UNNAMED: &str = "[unnamed]";

pub(super) struct Pair {
    pub function: String,
    /// As the later result names it, if it has the function.
    pub module: String,
    /// Before and after.
    pub sums: [Sums; 2],
    pub values: Vec<Option<String>>,
    /// By the later profile's function.
    later_weights: BTreeMap<u32, Weight>,
}

impl Pair {
    pub fn later_functions(&self) -> Vec<u32> {
        let mut functions = Vec::from_iter(self.later_weights.keys().copied());
        functions.sort_by_key(|function| Reverse(self.later_weights[function]));
        functions
    }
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

/// For each side, by the function's id.
pub(super) fn function_names(trees: [&CallTree; 2]) -> [Vec<String>; 2] {
    let mut names = common_names(trees);
    for (side, tree) in trees.into_iter().enumerate() {
        let others_builds = FxHashSet::from_iter(trees[1 - side].modules().map(|it| &it.build_id));
        let unnamed = (tree.functions().zip(&mut names[side])).filter(|(own, _)| !own.has_name);
        for (function, name) in unnamed {
            let build = &tree.module(function.module).build_id;
            *name = match !build.is_empty() && others_builds.contains(build) {
                true => function.name.to_string(),
                false => UNNAMED.into(),
            };
        }
    }
    names
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Code {
    Ignored,
    /// A function's own samples.
    Own,
    /// Those of all that it calls too.
    Total,
}

type Values = Vec<Option<String>>;
/// By name, module without its version, and values.
type Pairs<'a> = IndexMap<(&'a str, &'a str, Values), Pair>;

fn add_side<'a>(
    (index, side): (usize, Side<'a>),
    names: &'a [String],
    (code, fields): (Code, &[Field]),
    pairs: &mut Pairs<'a>,
) {
    let (tree, mut places) = (&side.profile.tree, Set::default());
    let place = |(function, name): (&Function, &'a String)| match code {
        Code::Ignored => intern(&mut places, ("", "")),
        _ => {
            let module = stable_module(tree.module_path(function.module));
            intern(&mut places, (name.as_str(), module))
        }
    };
    let by_function = Vec::from_iter(tree.functions().zip(names).map(place));
    let place_of = |site: u32| by_function[tree.function_of(site) as usize];
    let mut inclusive = InclusiveTotals::default();
    for groups in side.runs() {
        for group in groups {
            let value = |field| stable_value(field, side.profile.value(field, &group.row));
            let (values, mut known) = (
                Values::from_iter(fields.iter().map(value)),
                FxHashMap::default(),
            );
            let mut credit = |site: u32, weight: Weight| {
                let position = *known.entry(place_of(site)).or_insert_with(|| {
                    let (name, module) = places[place_of(site) as usize];
                    let entry = pairs.entry((name, module, values.clone()));
                    let position = entry.index();
                    let pair = entry.or_insert_with(|| Pair {
                        function: name.into(),
                        module: String::new(),
                        sums: Default::default(),
                        values: values.clone(),
                        later_weights: BTreeMap::new(),
                    });
                    if code != Code::Ignored {
                        pair.module = tree.module_name(tree.module_of(tree.site(site))).into();
                    }
                    position
                });
                let pair = &mut pairs[position];
                pair.sums[index].add(weight, group.is_exact);
                if index == 1 && code != Code::Ignored {
                    *pair
                        .later_weights
                        .entry(tree.function_of(site))
                        .or_default() += weight;
                }
            };
            match code {
                Code::Total => inclusive.totals(tree, group.cells, place_of, credit),
                _ => (group.cells.iter()).for_each(|it| credit(tree.node(it.node).site, it.weight)),
            }
        }
        (pairs.values_mut()).for_each(|pair| pair.sums[index].end_run(side.overview()));
    }
}

/// By name and module, and then by name alone, since the program itself may have been renamed.
pub(super) fn pairs(sides: [Side; 2], code: Code, fields: &[Field]) -> Vec<Pair> {
    let trees = sides.map(|side| &side.profile.tree);
    let (names, mut pairs) = (function_names(trees), Pairs::new());
    for (index, side) in sides.into_iter().enumerate() {
        add_side((index, side), &names[index], (code, fields), &mut pairs);
    }
    let modules = trees.map(|tree| {
        (0..tree.modules().count() as u32)
            .map(|module| stable_module(tree.module_path(module)))
            .collect::<FxHashSet<_>>()
    });
    // Unnamed code is one function only in a module that was renamed, not in any two.
    let may_join = |&(name, module, _): &(&str, &str, Values)| {
        name != UNNAMED || modules.iter().any(|side| !side.contains(module))
    };
    let mut loose = FxHashMap::<(&str, &Values), [Vec<usize>; 2]>::default();
    for (index, (key, pair)) in pairs
        .iter()
        .enumerate()
        .filter(|(_, (key, _))| may_join(key))
    {
        if let Some(empty) = pair.sums.iter().position(|own| own.weight.samples == 0) {
            loose.entry((key.0, &key.2)).or_default()[1 - empty].push(index);
        }
    }
    let joins: Vec<(usize, usize)> = (loose.values())
        .filter(|[before, after]| before.len() == 1 && after.len() == 1)
        .map(|[before, after]| (before[0], after[0]))
        .collect();
    for (before, after) in joins {
        pairs[after].sums[0] = std::mem::take(&mut pairs[before].sums[0]);
    }
    pairs
        .into_values()
        .filter(|pair| pair.sums.iter().any(|own| own.weight.samples > 0))
        .collect()
}

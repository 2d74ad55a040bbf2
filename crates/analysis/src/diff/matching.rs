//! Pairs the functions of two builds.

use indexmap::IndexMap;
use pitot_result::ModuleKind;
use rustc_hash::FxHashMap;

use super::names::{stable_function, stable_module};
use crate::{Key, Profile, Weight};

/// Stands for a stripped module's functions where their addresses cannot be compared.
const UNNAMED: &str = "[unnamed]";

pub(super) struct Pair {
    pub function: String,
    /// As the later result names it, if it has the function.
    pub module: String,
    /// Own samples, before and after.
    pub weights: [Weight; 2],
}

/// By name and module, and then by name alone, since the program itself may have been renamed.
pub(super) fn pairs(sides: [(&Profile, usize); 2]) -> Vec<Pair> {
    let mut pairs = IndexMap::<(String, String), Pair>::new();
    for (side, (profile, event)) in sides.into_iter().enumerate() {
        let (tree, other) = (&profile.tree, &sides[1 - side].0.tree);
        let others_builds: rustc_hash::FxHashSet<&[u8]> =
            other.modules().map(|module| &module.build_id[..]).collect();
        for row in profile.rows(&[Key::FUNCTION]) {
            let (Some(site), own) = (row.site, row.figures[event].own) else {
                continue;
            };
            if own.samples == 0 {
                continue;
            }
            let function = tree.function(site.function);
            let build = &tree.module(function.module).build_id[..];
            let name = if function.has_name {
                stable_function(
                    &function.name,
                    matches!(site.module_kind, ModuleKind::Binary | ModuleKind::Kernel),
                )
            } else if !build.is_empty() && others_builds.contains(build) {
                function.name.to_string()
            } else {
                UNNAMED.into()
            };
            let key = (
                name.clone(),
                stable_module(tree.module_path(function.module)).into(),
            );
            let pair = pairs.entry(key).or_insert_with(|| Pair {
                function: name,
                module: String::new(),
                weights: Default::default(),
            });
            pair.module = tree.module_name(function.module).into();
            pair.weights[side] += own;
        }
    }
    let modules = sides.map(|(profile, _)| {
        let tree = &profile.tree;
        (0..tree.modules().count() as u32)
            .map(|module| stable_module(tree.module_path(module)))
            .collect::<rustc_hash::FxHashSet<_>>()
    });
    // Unnamed code is one function only in a module that was renamed, not in any two.
    let may_join = |(name, module): &(String, String)| {
        name != UNNAMED || modules.iter().any(|side| !side.contains(&**module))
    };
    let mut loose = FxHashMap::<&str, [Vec<usize>; 2]>::default();
    for (index, (key, pair)) in pairs
        .iter()
        .enumerate()
        .filter(|(_, (key, _))| may_join(key))
    {
        if let Some(empty) = pair.weights.iter().position(|weight| weight.samples == 0) {
            loose.entry(&key.0).or_default()[1 - empty].push(index);
        }
    }
    let joins: Vec<(usize, usize)> = (loose.values())
        .filter(|[before, after]| before.len() == 1 && after.len() == 1)
        .map(|[before, after]| (before[0], after[0]))
        .collect();
    for (before, after) in joins {
        pairs[after].weights[0] = std::mem::take(&mut pairs[before].weights[0]);
    }
    pairs
        .into_values()
        .filter(|pair| pair.weights != [Weight::default(); 2])
        .collect()
}

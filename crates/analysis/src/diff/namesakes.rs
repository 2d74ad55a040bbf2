//! Gives a function the same name in both builds, though each has other namesakes, other
//! directories and other line numbers.

use std::hash::Hash;

use pitot_result::ModuleKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{stable_function, stable_module};
use crate::CallTree;
use crate::call_tree::namesakes::{Home, depth, labelled};
use crate::call_tree::{Set, intern};

/// The functions of one name on one side.
#[derive(Default)]
struct Side<'a> {
    homes: Set<Home<'a>>,
    /// Each function's id, and the position of its home.
    functions: Vec<(usize, u32)>,
}

/// For each side, by the function's id.
pub(super) fn common_names(trees: [&CallTree; 2]) -> [Vec<String>; 2] {
    let mut names = trees.map(|tree| {
        let name = |function: &crate::Function| {
            let kind = tree.module(function.module).kind;
            stable_function(
                &function.source_name,
                matches!(kind, ModuleKind::Binary | ModuleKind::Kernel),
            )
        };
        Vec::from_iter(tree.functions().map(name))
    });
    let modules = trees.map(|tree| {
        let ids = 0..tree.modules().count() as u32;
        FxHashSet::from_iter(ids.map(|module| stable_module(tree.module_path(module))))
    });
    let mut groups = FxHashMap::<(String, Option<&str>), [Side; 2]>::default();
    for (side, tree) in trees.into_iter().enumerate() {
        for (id, function) in tree.functions().enumerate() {
            // The program itself may have been renamed.
            let module = modules[1 - side].get(stable_module(tree.module_path(function.module)));
            let own = &mut groups
                .entry((names[side][id].clone(), module.copied()))
                .or_default()[side];
            own.functions
                .push((id, intern(&mut own.homes, Home::of(function))));
        }
    }
    for ((name, _), sides) in groups {
        let homes = sides
            .each_ref()
            .map(|side| Vec::from_iter(side.homes.iter().copied()));
        // A result from before functions were told apart has their sum.
        let is_sum = |side: usize| {
            homes[side] == [Home::default()] && !homes[1 - side].contains(&Home::default())
        };
        if is_sum(0) || is_sum(1) {
            continue;
        }
        let mut all = homes[1].clone();
        let position = |(counterpart, &home): (Option<usize>, _)| {
            counterpart.unwrap_or_else(|| {
                all.push(home);
                all.len() - 1
            })
        };
        let earlier = Vec::from_iter(
            counterparts(&homes)
                .into_iter()
                .zip(&homes[0])
                .map(position),
        );
        let labelled = labelled(&name, &all);
        for &(id, home) in &sides[0].functions {
            names[0][id].clone_from(&labelled[earlier[home as usize]]);
        }
        for &(id, home) in &sides[1].functions {
            names[1][id].clone_from(&labelled[home as usize]);
        }
    }
    names
}

/// For each earlier home, the position of the later one that stands for it.
fn counterparts(homes: &[Vec<Home>; 2]) -> Vec<Option<usize>> {
    if homes.iter().all(|side| side.len() == 1) {
        return vec![Some(0)];
    }
    let mut found = vec![None; homes[0].len()];
    let depth = depth(&homes[0]).max(depth(&homes[1]));
    pair_up(homes, &mut found, |home| home.ending(depth));
    pair_up(homes, &mut found, |home| (home.ending(depth), home.number));
    pair_up(homes, &mut found, |home| home.ending(1));
    found
}

/// Where both sides have equally many left with one key, they pair up in the order of their numbers.
fn pair_up<'a, Key: Hash + Eq>(
    homes: &[Vec<Home<'a>>; 2],
    found: &mut [Option<usize>],
    key: impl Fn(Home<'a>) -> Key,
) {
    let taken = FxHashSet::from_iter(found.iter().flatten().copied());
    let mut left = FxHashMap::<Key, [Vec<usize>; 2]>::default();
    for (side, homes) in homes.iter().enumerate() {
        let is_left = |&at: &usize| {
            if side == 0 {
                found[at].is_none()
            } else {
                !taken.contains(&at)
            }
        };
        let mut positions = Vec::from_iter((0..homes.len()).filter(is_left));
        positions.sort_by_key(|&at| (homes[at].number.len(), homes[at].number, homes[at].path));
        for at in positions {
            left.entry(key(homes[at])).or_default()[side].push(at);
        }
    }
    for [before, after] in left
        .into_values()
        .filter(|[before, after]| before.len() == after.len())
    {
        (before.into_iter().zip(after)).for_each(|(before, after)| found[before] = Some(after));
    }
}

//! Loads two results with one filter. A path, an id or a name that only one of them has stands
//! for its counterpart in the other, or all that it selects would seem to be new.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pitot_result::{ModuleKind, StoredResult};

use super::names::stable_module;
use crate::filter::ThreadId;
use crate::{Filter, Key, Profile, Query, QueryError, RunThread, SampleColumn, Samples, Subset};

/// What only the later result's side of the filter can name is in `query.filter.subset`.
pub fn load_sides(results: [&StoredResult; 2], query: &Query) -> Result<[Profile; 2], QueryError> {
    let named = |side: usize| {
        move |error: QueryError| QueryError {
            message: format!("{}: {}", results[side].path.display(), error.message),
            ..error
        }
    };
    let (filter, subset) = (query.filter, &query.filter.subset);
    let by_task = filter.needs(SampleColumn::Thread);
    let by_module = filter.keys().any(|key| key == Key::MODULE) || subset.modules.is_some();
    let general = Filter {
        conditions: filter.conditions_where(|key| {
            key != Key::MODULE && key.column() != Some(SampleColumn::Thread)
        }),
        subset: Subset {
            time_us: subset.time_us.clone(),
            ..Subset::default()
        },
        ..filter.clone()
    };
    let mut filters = [general.clone(), general];
    if by_task || by_module {
        let everything = Query {
            filter: &Filter::default(),
            keys: &[],
            ..*query
        };
        let open = |side: usize| Samples::open(results[side], &everything).map_err(named(side));
        let all = [&open(0)?, &open(1)?];
        if by_task {
            [filters[0].subset.threads, filters[1].subset.threads] =
                threads(all, filter)?.map(Some);
        }
        if by_module {
            [filters[0].subset.modules, filters[1].subset.modules] = modules(all, filter).map(Some);
        }
    }
    let load = |side: usize| {
        let filter = &filters[side];
        Profile::load(results[side], &Query { filter, ..*query }).map_err(named(side))
    };
    Ok([load(0)?, load(1)?])
}

/// The two names that stand for each other, if each side has just one that the other lacks.
fn renamed<'a>(names: &[BTreeSet<&'a str>; 2]) -> Option<[&'a str; 2]> {
    let only = |side: usize| match Vec::from_iter(names[side].difference(&names[1 - side]))[..] {
        [&name] => Some(name),
        _ => None,
    };
    Some([only(0)?, only(1)?])
}

fn modules(all: [&Samples; 2], filter: &Filter) -> [BTreeSet<String>; 2] {
    let modules = all.map(|side| {
        let tree = &side.profile.tree;
        Vec::from_iter(
            (0..)
                .zip(tree.modules())
                .map(|(id, module)| (tree.module_path(id), module)),
        )
    });
    let binaries = modules.each_ref().map(|side| {
        let binaries = side.iter().filter(|(path, module)| {
            module.kind == ModuleKind::Binary && !path.starts_with('[') && !path.contains(".so")
        });
        BTreeSet::from_iter(binaries.map(|(path, _)| stable_module(path)))
    });
    let renamed = renamed(&binaries);
    let chosen = modules.each_ref().map(|side| {
        let kept = side
            .iter()
            .filter(|(_, module)| filter.keeps_module(module));
        BTreeSet::from_iter(kept.map(|&(path, _)| path))
    });
    [0, 1].map(|side| {
        let paths = BTreeSet::from_iter(modules[side].iter().map(|&(path, _)| path));
        let missing = chosen[1 - side]
            .difference(&paths)
            .map(|path| match renamed {
                Some(names) if names[1 - side] == stable_module(path) => names[side],
                _ => stable_module(path),
            });
        let missing = BTreeSet::from_iter(missing);
        let kept = paths.into_iter();
        kept.filter(|path| chosen[side].contains(path) || missing.contains(stable_module(path)))
            .map(String::from)
            .collect()
    })
}

/// Threads that only their order tells apart: those of one rank, process name and own name.
type Namesakes = BTreeMap<(Option<u32>, Arc<str>, Arc<str>), BTreeMap<(u32, u32), bool>>;

fn threads(all: [&Samples; 2], filter: &Filter) -> Result<[BTreeSet<ThreadId>; 2], QueryError> {
    let programs =
        all.map(|side| BTreeSet::from_iter(side.threads.iter().map(|it| &*it.process.name)));
    let renamed = renamed(&programs);
    let groups = [0, 1].map(|side| {
        let common = |name: &Arc<str>| match renamed {
            Some(names) if names[side] == &**name => names[1].into(),
            _ => name.clone(),
        };
        let mut groups = Namesakes::new();
        for (
            position,
            RunThread {
                process, thread, ..
            },
        ) in (0..).zip(&all[side].threads)
        {
            let origin = all[side].origin(position, 0);
            let rank = origin.rank();
            let is_chosen =
                (side == 1 || filter.subset.threads.is_none()) && filter.keeps_thread(&origin);
            let group = groups.entry((rank, common(&process.name), common(&thread.name)));
            group
                .or_default()
                .insert((process.id, thread.id), is_chosen);
        }
        groups
    });
    let mut chosen = [BTreeSet::new(), BTreeSet::new()];
    for side in [0, 1] {
        for (key @ (rank, _, name), own) in &groups[side] {
            let others = groups[1 - side]
                .get(key)
                .into_iter()
                .flat_map(BTreeMap::values);
            let mut others = Vec::from_iter(others.copied());
            if others.len() != own.len() {
                let (some, every) = (others.contains(&true), !others.contains(&false));
                if some && !every && !own.values().any(|&is_chosen| is_chosen) {
                    return Err(QueryError::new(
                        format!(
                            "the results have different numbers of threads named {name}, so one of them has no counterpart"
                        ),
                        "choose all the threads of that name, or some in each result",
                    ));
                }
                others = vec![some && every; own.len()];
            }
            let kept = own
                .iter()
                .zip(others)
                .filter(|&((_, &own), other)| own || other);
            chosen[side].extend(kept.map(|((&(_, tid), _), _)| (*rank, tid)));
        }
    }
    Ok(chosen)
}

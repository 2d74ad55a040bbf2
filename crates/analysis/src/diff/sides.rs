//! Loads two results with one filter. A path, an id or a name that only one of them has stands
//! for its counterpart in the other, or all that it selects would seem to be new.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pitot_result::{ModuleKind, StoredResult};

use super::names::stable_module;
use super::repeats::BY_RUN;
use super::waits::BY_EXACTNESS;
use crate::filter::ThreadId;
use crate::load::{self, MergedRun};
use crate::{
    CallTree, Filter, Key, Origin, Profile, Query, QueryError, SampleColumn, Subset, steady,
};

/// A result under the filter as it was given.
struct Side {
    profile: Profile,
    /// All of them, if the filter chooses any.
    threads: Vec<Thread>,
}

struct Thread {
    rank: Option<u32>,
    pid: u32,
    tid: u32,
    process: String,
    command: Option<Arc<str>>,
    name: String,
    is_kept: bool,
}

impl Side {
    fn load(result: &StoredResult, query: &Query) -> Result<Self, QueryError> {
        let (mut threads, by_task) = (Vec::new(), query.filter.needs(SampleColumn::Thread));
        let mut list_threads = |run: MergedRun| {
            for thread in (0..run.tables.threads.len() as u32).filter(|_| by_task) {
                let origin = Origin::new(run.manifest, run.tables, thread, 0);
                let process = run.tables.threads[thread as usize].process as usize;
                threads.push(Thread {
                    rank: origin.rank(),
                    pid: origin.pid,
                    tid: origin.thread.tid,
                    process: origin.process.into(),
                    command: run.tables.processes[process].command.clone(),
                    name: origin.thread.label().into(),
                    is_kept: query.filter.keeps_thread(&origin),
                });
            }
        };
        let profile = load::load(
            result,
            query,
            steady::find(result, query)?,
            &mut list_threads,
        )?;
        Ok(Self { profile, threads })
    }

    /// Whether `given`, which it was loaded with, keeps the same threads and modules as `exact`.
    fn fits(&self, given: &Filter, exact: &Subset) -> bool {
        let has_threads = |wanted: &BTreeSet<ThreadId>| {
            (self.threads.iter()).all(|own| own.is_kept == wanted.contains(&(own.rank, own.tid)))
        };
        let has_modules = |wanted: &BTreeSet<String>| {
            (self.profile.tree.modules())
                .all(|own| given.keeps_module(own) == wanted.contains(&*own.path_text()))
        };
        exact.threads.as_ref().is_none_or(has_threads)
            && exact.modules.as_ref().is_none_or(has_modules)
    }
}

/// What only the later result's side of the filter can name is in `query.filter.subset`.
/// A result is read a second time only if the filter has missed a counterpart in it.
pub fn load_sides(results: [&StoredResult; 2], query: &Query) -> Result<[Profile; 2], QueryError> {
    let named = |side: usize| {
        move |error: QueryError| QueryError {
            message: format!("{}: {}", results[side].path.display(), error.message),
            ..error
        }
    };
    let has_exact_samples = results.iter().any(|result| {
        let runs = result.parts.iter().flat_map(|part| &part.manifest.runs);
        runs.flat_map(|run| &run.events)
            .any(|event| event.is_from_switches() || event.is_of_allocations())
    });
    let keys = Vec::from_iter(
        query
            .keys
            .iter()
            .copied()
            .chain(has_exact_samples.then_some(BY_EXACTNESS))
            .chain(results.into_iter().any(load::has_repeats).then_some(BY_RUN)),
    );
    let (filter, query) = (
        query.filter,
        &Query {
            keys: &keys,
            ..*query
        },
    );
    let load = |side: usize| Side::load(results[side], query).map_err(named(side));
    let (before, after) = (load(0)?, load(1)?);
    let mut subsets = [filter.subset.clone(), filter.subset.clone()];
    if filter.needs(SampleColumn::Thread) {
        [subsets[0].threads, subsets[1].threads] =
            threads([&before.threads, &after.threads], filter)?.map(Some);
    }
    if filter.keys().any(|key| key == Key::MODULE) || filter.subset.modules.is_some() {
        [subsets[0].modules, subsets[1].modules] =
            modules([&before.profile.tree, &after.profile.tree], filter).map(Some);
    }
    let settle = |side: usize, loaded: Side| {
        if loaded.fits(filter, &subsets[side]) {
            return Ok(loaded.profile);
        }
        drop(loaded);
        let filter = &Filter {
            conditions: filter.conditions_where(|key| {
                key != Key::MODULE && key.column() != Some(SampleColumn::Thread)
            }),
            subset: subsets[side].clone(),
            ..filter.clone()
        };
        Profile::load(results[side], &Query { filter, ..*query }).map_err(named(side))
    };
    Ok([settle(0, before)?, settle(1, after)?])
}

/// The two names that stand for each other, if each side has just one that the other lacks.
fn renamed<'a>(names: &[BTreeSet<&'a str>; 2]) -> Option<[&'a str; 2]> {
    let only = |side: usize| match Vec::from_iter(names[side].difference(&names[1 - side]))[..] {
        [&name] => Some(name),
        _ => None,
    };
    Some([only(0)?, only(1)?])
}

fn modules(trees: [&CallTree; 2], filter: &Filter) -> [BTreeSet<String>; 2] {
    let modules = trees.map(|tree| {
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

/// Threads that only their order tells apart: those of one rank, process name and own name, and
/// of one command line if both results have that.
type Namesakes<'a> = BTreeMap<Kin<'a>, BTreeMap<(u32, u32), bool>>;
type Kin<'a> = (Option<u32>, &'a str, &'a str, Option<&'a str>);

fn threads<'a>(
    all: [&'a [Thread]; 2],
    filter: &Filter,
) -> Result<[BTreeSet<ThreadId>; 2], QueryError> {
    let programs = all.map(|side| BTreeSet::from_iter(side.iter().map(|own| &*own.process)));
    let renamed = renamed(&programs);
    let commands =
        all.map(|side| BTreeSet::from_iter(side.iter().map(|own| own.command.as_deref())));
    let groups = [0, 1].map(|side| {
        let common = |name: &'a str| match renamed {
            Some(names) if names[side] == name => names[1],
            _ => name,
        };
        let mut groups = Namesakes::new();
        for thread in all[side] {
            let is_chosen = thread.is_kept && (side == 1 || filter.subset.threads.is_none());
            let command =
                (thread.command.as_deref()).filter(|&own| commands[1 - side].contains(&Some(own)));
            groups
                .entry((
                    thread.rank,
                    common(&thread.process),
                    common(&thread.name),
                    command,
                ))
                .or_default()
                .insert((thread.pid, thread.tid), is_chosen);
        }
        groups
    });
    let mut chosen = [BTreeSet::new(), BTreeSet::new()];
    for side in [0, 1] {
        for (key @ (rank, _, name, _), own) in &groups[side] {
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

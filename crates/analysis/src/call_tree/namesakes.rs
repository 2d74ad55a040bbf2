//! Labels for the functions of one name in one module, as in `scan [lexer.c]`.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Function;

/// Paths that agree in more components than this are shown whole.
const MAX_DEPTH: usize = 16;

/// What a function is local to: a file, and perhaps a line or a serial number, as in `a.c:7`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Home<'a> {
    pub path: &'a str,
    /// With the `:` or `#` before it.
    pub number: &'a str,
}

impl<'a> Home<'a> {
    /// That of a global function is empty.
    pub fn of(function: &'a Function) -> Self {
        Self::parse(function.local_to.as_deref().unwrap_or_default())
    }

    fn parse(text: &'a str) -> Self {
        let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let path = (stem.strip_suffix([':', '#'])).filter(|_| stem != text);
        let (path, number) = text.split_at(path.unwrap_or(text).len());
        Self { path, number }
    }

    /// The last `depth` components of the path.
    pub fn ending(self, depth: usize) -> &'a str {
        let slash = self.path.rmatch_indices('/').nth(depth - 1);
        slash.map_or(self.path, |(at, _)| &self.path[at + 1..])
    }

    /// Whether a user who wrote `label` means this.
    pub fn fits(self, label: &str) -> bool {
        let wanted = Home::parse(label);
        let start = self.path.strip_suffix(wanted.path);
        start.is_some_and(|start| start.is_empty() || start.ends_with('/'))
            && [self.number, ""].contains(&wanted.number)
    }
}

/// How many components tell the paths apart.
pub(crate) fn depth(homes: &[Home]) -> usize {
    let count = |depth| FxHashSet::from_iter(homes.iter().map(|home| home.ending(depth))).len();
    let all = count(usize::MAX);
    (1..=MAX_DEPTH)
        .find(|&depth| count(depth) == all)
        .unwrap_or(usize::MAX)
}

/// For each of the homes, `name` with as much of it as tells it from the others.
pub(crate) fn labelled(name: &str, homes: &[Home]) -> Vec<String> {
    // All that line tables know of a lambda is its place.
    let is_vague = name.starts_with("{lambda}") || name == "operator()";
    let (depth, mut uses) = (depth(homes), FxHashMap::<&str, u32>::default());
    homes
        .iter()
        .for_each(|home| *uses.entry(home.path).or_default() += 1);
    let label = |home: &Home| match home.ending(depth) {
        _ if *home == Home::default() || (homes.len() == 1 && !is_vague) => name.into(),
        path if is_vague || path.is_empty() || uses[home.path] > 1 => {
            format!("{name} [{path}{}]", home.number)
        }
        path => format!("{name} [{path}]"),
    };
    homes.iter().map(label).collect()
}

/// The name, and the label if it has one.
pub(crate) fn split_label(name: &str) -> (&str, Option<&str>) {
    let both = name
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once(" ["));
    both.map_or((name, None), |(name, label)| (name, Some(label)))
}

/// The functions so far. Two are the same if all but their labels are.
#[derive(Default)]
pub(super) struct Functions {
    pub all: Vec<Function>,
    ids: FxHashMap<(NameInModule, Option<Arc<str>>), u32>,
    /// Those that are local to something.
    locals: FxHashMap<NameInModule, Vec<u32>>,
    /// How many have their labels.
    labelled: usize,
}

type NameInModule = (Arc<str>, u32, bool);

fn name_in_module(function: &Function) -> NameInModule {
    (
        function.source_name.clone(),
        function.module,
        function.has_name,
    )
}

impl Functions {
    pub fn intern(&mut self, function: Function) -> u32 {
        let key = (name_in_module(&function), function.local_to.clone());
        *self.ids.entry(key).or_insert_with(|| {
            let id = self.all.len() as u32;
            if function.local_to.is_some() {
                self.locals
                    .entry(name_in_module(&function))
                    .or_default()
                    .push(id);
            }
            self.all.push(function);
            id
        })
    }

    /// Labels the functions that are new, and their namesakes again.
    pub fn label(&mut self) {
        let new = self.all[self.labelled..].iter().map(name_in_module);
        for key in FxHashSet::from_iter(new.filter(|key| self.locals.contains_key(key))) {
            let global = self.ids.get(&(key.clone(), None));
            let ids = Vec::from_iter(
                self.locals[&key]
                    .iter()
                    .chain(global)
                    .map(|&id| id as usize),
            );
            let homes = Vec::from_iter(ids.iter().map(|&id| Home::of(&self.all[id])));
            for (name, id) in labelled(&key.0, &homes).into_iter().zip(ids) {
                if *name != *self.all[id].name {
                    self.all[id].name = name.into();
                }
            }
        }
        self.labelled = self.all.len();
    }
}

//! Maps each stack to the branch of a tree view at which its samples end.

use pitot_result::Caller;

use crate::call_tree::{Set, intern};
use crate::{CallTree, Parent, Site};

/// A branch's parent and function. Parents have the lower ids.
type Path = (Option<u32>, Option<u32>);

#[derive(Default)]
pub(super) struct Paths {
    pub ids: Set<Path>,
    pub sites: Vec<Option<Site>>,
}

impl Paths {
    pub fn parent(&self, path: u32) -> Option<u32> {
        self.ids[path as usize].0
    }

    /// A function that calls itself stays one branch.
    fn step(&mut self, parent: Option<u32>, site: Option<Site>) -> u32 {
        let function = site.map(|site| site.function);
        if let Some(parent) = parent.filter(|&parent| self.ids[parent as usize].1 == function) {
            return parent;
        }
        let id = intern(&mut self.ids, (parent, function));
        if id as usize == self.sites.len() {
            self.sites.push(site);
        }
        id
    }

    /// For each node, the branch at which its samples end.
    pub fn downwards(&mut self, tree: &CallTree, from: Option<&[u32]>) -> Vec<Option<u32>> {
        let mut ends: Vec<Option<u32>> = Vec::with_capacity(tree.node_count());
        for node in tree.nodes() {
            let site = tree.site(node.site);
            let parent = match node.parent() {
                Parent::Node(caller) => ends[caller as usize],
                Parent::Truncated if from.is_none() => Some(self.step(None, None)),
                _ => None,
            };
            ends.push(match from {
                Some(functions) if functions.contains(&site.function) => {
                    Some(self.root(site, functions))
                }
                Some(_) if parent.is_none() => None,
                _ => Some(self.step(parent, Some(site))),
            });
        }
        ends
    }

    pub fn upwards(&mut self, tree: &CallTree, from: &[u32]) -> Vec<Option<u32>> {
        let mut ends: Vec<Option<u32>> = Vec::with_capacity(tree.node_count());
        // Every sampled address in the function is a node, and many share their caller.
        let mut by_caller = rustc_hash::FxHashMap::default();
        for (id, node) in (0..).zip(tree.nodes()) {
            let site = tree.site(node.site);
            let outer = match node.caller {
                Caller::Stack(caller) => ends[caller as usize],
                Caller::End(_) => None,
            };
            let mut climb = || {
                let root = self.root(site, from);
                (tree.stack(id).skip(1)).fold(root, |at, caller| self.step(Some(at), caller))
            };
            ends.push(outer.or_else(|| {
                from.contains(&site.function)
                    .then(|| *by_caller.entry(node.caller).or_insert_with(&mut climb))
            }));
        }
        ends
    }

    fn root(&mut self, site: Site, functions: &[u32]) -> u32 {
        self.step(
            None,
            Some(Site {
                function: functions[0],
                ..site
            }),
        )
    }
}

//! One event's stacks by name alone, so that those which differ only in their addresses are one.

use pitot_analysis::{Parent, Profile, TRUNCATED, Weight};
use pitot_result::{ModuleKind, Unit};
use rustc_hash::FxHashMap;

use crate::interner::{Interner, intern};

/// Above every root.
pub(crate) const TOP: usize = 0;

pub(crate) struct NameTree {
    /// A node comes after its parent.
    pub nodes: Vec<NameNode>,
    pub unit: Unit,
    names: Interner<String>,
}

pub(crate) struct NameNode {
    name: usize,
    parent: usize,
    /// Of the first function that had the name here.
    pub kind: ModuleKind,
    pub own: Weight,
    pub total: Weight,
    /// Those that have samples, in the order of their names.
    pub children: Vec<usize>,
}

impl NameTree {
    /// `spell` makes a name fit for the format. Names that it spells alike are one.
    pub fn new(profile: &Profile, event: u32, spell: fn(&str) -> String) -> Self {
        let mut names = Interner::default();
        let mut nodes = vec![NameNode::new(
            intern(&mut names, "all".into()),
            TOP,
            ModuleKind::Anonymous,
        )];
        let truncated = (intern(&mut names, TRUNCATED.into()), ModuleKind::Anonymous);
        let functions: Vec<_> = (profile.tree.functions())
            .map(|function| {
                (
                    intern(&mut names, spell(&function.name)),
                    profile.tree.module(function.module).kind,
                )
            })
            .collect();
        let mut known = FxHashMap::default();
        let mut child = |parent: usize, (name, kind): (usize, ModuleKind)| {
            *known.entry((parent, name)).or_insert_with(|| {
                nodes.push(NameNode::new(name, parent, kind));
                nodes.len() - 1
            })
        };
        let mut merged: Vec<usize> = Vec::new();
        for node in profile.tree.nodes() {
            let parent = match node.parent() {
                Parent::Node(caller) => merged[caller as usize],
                Parent::Truncated => child(TOP, truncated),
                Parent::None => TOP,
            };
            merged.push(child(
                parent,
                functions[profile.tree.site(node.site).function as usize],
            ));
        }
        for cell in profile.cells.iter().filter(|cell| cell.event == event) {
            nodes[merged[cell.node as usize]].own += cell.weight;
        }
        let unit = profile.overview.events[event as usize].unit;
        let mut tree = Self { nodes, unit, names };
        tree.sum_and_sort();
        tree
    }

    pub fn name(&self, node: usize) -> &str {
        &self.names[self.nodes[node].name]
    }

    fn sum_and_sort(&mut self) {
        for index in (0..self.nodes.len()).rev() {
            let mut children = std::mem::take(&mut self.nodes[index].children);
            children.sort_by_key(|&child| self.name(child));
            let node = &mut self.nodes[index];
            node.children = children;
            node.total += node.own;
            let (parent, total) = (node.parent, node.total);
            if index != TOP && total.samples > 0 {
                self.nodes[parent].total += total;
                self.nodes[parent].children.push(index);
            }
        }
    }
}

impl NameNode {
    fn new(name: usize, parent: usize, kind: ModuleKind) -> Self {
        let (own, total, children) = Default::default();
        Self {
            name,
            parent,
            kind,
            own,
            total,
            children,
        }
    }
}

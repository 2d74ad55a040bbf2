//! Folded stacks, `root;…;leaf SAMPLES`, which flame graph tools read.

use std::io::{self, Write};

use pitot_analysis::Profile;
use pitot_result::Caller;
use rustc_hash::FxHashMap;

use crate::printable;

const TRUNCATED: &str = "[truncated]";

/// Stacks by name alone, so that those which differ only in their addresses are one.
#[derive(Default)]
struct NameTree {
    /// The first is the top, above every root.
    nodes: Vec<NameNode>,
    by_parent_and_name: FxHashMap<(usize, usize), usize>,
    names: Vec<String>,
    name_ids: FxHashMap<String, usize>,
}

#[derive(Default)]
struct NameNode {
    name: usize,
    samples: u64,
    children: Vec<usize>,
}

impl NameTree {
    fn name(&mut self, name: &str) -> usize {
        // The format has no quoting, and Rust's array types hold semicolons.
        *self
            .name_ids
            .entry(printable(name).replace(';', ":"))
            .or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() - 1
            })
    }

    fn child(&mut self, parent: usize, name: usize) -> usize {
        *self
            .by_parent_and_name
            .entry((parent, name))
            .or_insert_with(|| {
                let child = self.nodes.len();
                self.nodes.push(NameNode {
                    name,
                    ..NameNode::default()
                });
                self.nodes[parent].children.push(child);
                child
            })
    }
}

/// Writes the stacks of one of the profile's events, in the order of their names.
pub fn write_folded(profile: &Profile, event: u32, out: &mut dyn Write) -> io::Result<()> {
    let mut tree = NameTree {
        nodes: vec![NameNode::default()],
        ..NameTree::default()
    };
    let truncated = tree.name(TRUNCATED);
    let names: Vec<usize> = profile
        .tree
        .functions()
        .map(|function| tree.name(&function.name))
        .collect();
    let mut merged: Vec<usize> = Vec::new();
    for node in profile.tree.nodes() {
        let parent = match node.caller {
            Caller::Stack(caller) => merged[caller as usize],
            Caller::End(end) if end.is_truncated() => tree.child(0, truncated),
            Caller::End(_) => 0,
        };
        merged.push(tree.child(
            parent,
            names[profile.tree.site(node.site).function as usize],
        ));
    }
    for cell in profile.cells.iter().filter(|cell| cell.event == event) {
        tree.nodes[merged[cell.node as usize]].samples += cell.weight.samples;
    }

    // Each entry is a node, and how much of the line its callers take.
    let (mut line, mut to_visit) = (String::new(), vec![(0, 0)]);
    while let Some((index, prefix)) = to_visit.pop() {
        let mut children = std::mem::take(&mut tree.nodes[index].children);
        let node = &tree.nodes[index];
        line.truncate(prefix);
        if index != 0 {
            line.push_str(&tree.names[node.name]);
            if node.samples > 0 {
                writeln!(out, "{line} {}", node.samples)?;
            }
            line.push(';');
        }
        children.sort_by_key(|&child| &tree.names[tree.nodes[child].name]);
        to_visit.extend(children.into_iter().rev().map(|child| (child, line.len())));
    }
    Ok(())
}

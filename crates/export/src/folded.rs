//! Folded stacks, `root;…;leaf SAMPLES`, which flame graph tools read.

use std::io::{self, Write};

use pitot_analysis::Profile;

use crate::name_tree::{NameTree, TOP};
use crate::printable;

/// Writes the stacks of one of the profile's events, in the order of their names.
pub fn write_folded(profile: &Profile, event: u32, out: &mut dyn Write) -> io::Result<()> {
    // The format has no quoting, and Rust's array types hold semicolons.
    let tree = NameTree::new(profile, event, |name| printable(name).replace(';', ":"));
    // Each entry is a node, and how much of the line its callers take.
    let (mut line, mut to_visit) = (String::new(), vec![(TOP, 0)]);
    while let Some((index, prefix)) = to_visit.pop() {
        let node = &tree.nodes[index];
        line.truncate(prefix);
        if index != TOP {
            line.push_str(tree.name(index));
            if node.own.samples > 0 {
                writeln!(out, "{line} {}", node.own.samples)?;
            }
            line.push(';');
        }
        to_visit.extend(node.children.iter().rev().map(|&child| (child, line.len())));
    }
    Ok(())
}

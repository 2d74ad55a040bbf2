//! Folded stacks, `root;…;leaf SAMPLES`, which flame graph tools read.

use std::io::{self, Write};

use pitot_analysis::{Profile, Weight};

use crate::flame_graph::Graph;
use crate::name_tree::{NameTree, TOP};
use crate::printable;

/// Writes the stacks of one of the profile's events, in the order of their names.
///
/// Readers take all samples to be alike, so each line has its count in samples of the mean period.
/// Bytes stay bytes.
pub fn write_folded(profile: &Profile, event: u32, out: &mut dyn Write) -> io::Result<()> {
    let tree = NameTree::new(profile, event, spell);
    let event = &profile.overview.events[event as usize];
    let all = event.weight;
    // Rounding the running sum keeps every subtree within one sample of the truth.
    let (mut count, mut written) = (0, 0);
    let mut in_samples = |own: Weight| {
        if event.is_of_allocations() {
            return own.count;
        }
        if all.count == 0 {
            return own.samples;
        }
        count += u128::from(own.count);
        let due = (count as f64 / all.count as f64 * all.samples as f64).round() as u64;
        due - std::mem::replace(&mut written, due)
    };
    each_stack(&tree, |node, stack| {
        match in_samples(tree.nodes[node].own) {
            0 => Ok(()),
            samples => writeln!(out, "{stack} {samples}"),
        }
    })
}

/// The format has no quoting, and Rust's array types hold semicolons.
fn spell(name: &str) -> String {
    printable(name).replace(';', ":")
}

/// Gives each node with its names from the root down.
pub(crate) fn each_stack(
    graph: &dyn Graph,
    mut visit: impl FnMut(usize, &str) -> io::Result<()>,
) -> io::Result<()> {
    // Each entry is a node, and how much of the line its callers take.
    let (mut line, mut to_visit) = (String::new(), vec![(TOP, 0)]);
    while let Some((node, prefix)) = to_visit.pop() {
        line.truncate(prefix);
        if node != TOP {
            line += &spell(graph.name(node));
            visit(node, &line)?;
            line.push(';');
        }
        let children = graph.children(node).iter().rev();
        to_visit.extend(children.map(|&child| (child, line.len())));
    }
    Ok(())
}

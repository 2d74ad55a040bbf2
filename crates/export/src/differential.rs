//! The difference between two results, as a flame graph or as folded stacks with two counts.

use std::io::{self, Write};

use pitot_analysis::{Change, DiffTree};
use pitot_result::Diagnostic;

use crate::flame_graph::{self, Graph, amount};
use crate::folded;

const UNCHANGED: &str = "#e4e4e4";
/// For a count that has changed by less than a tenth of the larger one, a quarter, a half, or more.
const GROWN: [&str; 4] = ["#fbd5cd", "#f8b0a2", "#f48a78", "#ee6450"];
const SHRUNK: [&str; 4] = ["#d3e4f7", "#aecdf0", "#88b5e8", "#629ce0"];

/// `titles` are of the result before and of the one after.
pub fn write_differential_flame_graph(
    tree: &DiffTree,
    titles: [String; 2],
    warnings: &[Diagnostic],
    out: &mut dyn Write,
) -> io::Result<()> {
    let [before, after] = titles;
    let heading = vec![
        format!("Before {before}"),
        format!("After  {after}"),
        format!("{}: {}", tree.event, tree.describe(0, 1.0)),
        "Red has grown, blue has shrunk, grey is within noise. A frame is as wide as both its counts together.".into(),
    ];
    flame_graph::draw(tree, heading, warnings, out)
}

/// A line is `root;…;leaf BEFORE AFTER`, as `difffolded.pl` writes it.
pub fn write_differential_folded(tree: &DiffTree, out: &mut dyn Write) -> io::Result<()> {
    folded::each_stack(tree, |node, stack| match tree.nodes[node].own {
        [before, after] if before.samples + after.samples == 0 => Ok(()),
        [before, after] => writeln!(out, "{stack} {} {}", before.count, after.count),
    })
}

impl Graph for DiffTree {
    fn name(&self, node: usize) -> &str {
        &self.nodes[node].name
    }

    fn children(&self, node: usize) -> &[usize] {
        &self.nodes[node].children
    }

    fn size(&self, node: usize) -> f64 {
        let Change { before, after, .. } = self.nodes[node].change;
        before.count as f64 + after.count as f64
    }

    fn describe(&self, node: usize, _: f64) -> String {
        let change = self.nodes[node].change;
        let [before, after] = [change.before, change.after].map(|it| amount(it.count, self.unit));
        let percent = match change.percent() {
            f64::INFINITY => "new".into(),
            percent => format!("{percent:+.1}%"),
        };
        let verdict = match change.is_significant {
            true => "significant",
            false => "within noise",
        };
        format!("{before} to {after}, {percent}, {verdict}")
    }

    fn colour(&self, node: usize) -> &'static str {
        let change = self.nodes[node].change;
        let part = change.difference() / change.before.count.max(change.after.count) as f64;
        let shade = [0.1, 0.25, 0.5].partition_point(|&limit| limit <= part.abs());
        match change.is_significant {
            false => UNCHANGED,
            true if part > 0.0 => GROWN[shade],
            true => SHRUNK[shade],
        }
    }
}

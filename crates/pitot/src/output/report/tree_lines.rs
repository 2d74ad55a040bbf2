//! The lines that draw a call tree. Only a fork indents, so that deep stacks stay on the screen.

use pitot_analysis::Branch;

/// Deeper forks are not indented further, which would take space by the square of the depth.
const MOST_INDENT_CHARS: usize = 120;

/// What stands before each branch's name.
pub(super) fn prefixes(branches: &[Branch]) -> Vec<String> {
    // The roots of each context are siblings.
    let family = |branch: &Branch| (branch.parent, branch.row.context);
    let mut families = std::collections::HashMap::<_, (usize, usize)>::new();
    for (position, branch) in branches.iter().enumerate() {
        let (members, last) = families.entry(family(branch)).or_default();
        (*members, *last) = (*members + 1, position);
    }
    let mut margins: Vec<String> = Vec::with_capacity(branches.len());
    let prefix = |(position, branch): (usize, &Branch)| {
        let margin = branch
            .parent
            .map_or("", |parent| &margins[parent])
            .to_owned();
        let (own, below) = match families[&family(branch)] {
            (1, _) => ("", ""),
            _ if margin.chars().count() >= MOST_INDENT_CHARS => ("┄ ", ""),
            (_, last) if last == position => ("└─ ", "   "),
            _ => ("├─ ", "│  "),
        };
        margins.push(margin.clone() + below);
        margin + own
    };
    branches.iter().enumerate().map(prefix).collect()
}

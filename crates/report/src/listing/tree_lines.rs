//! The lines that draw a call tree. Only a fork indents, so that deep stacks stay on the screen.

use pitot_analysis::Branch;

/// Deeper forks are not indented further, which would take space by the square of the depth.
const MAX_INDENT_CHARS: usize = 120;

/// What stands before each branch's name. Each branch is followed by its own.
pub(super) fn prefixes(branches: &[Branch]) -> impl Iterator<Item = String> {
    // Whether each has a sibling before it, and after it. The roots of a context are siblings.
    let mut siblings = vec![(false, false); branches.len()];
    let mut path: Vec<usize> = Vec::new();
    for (position, branch) in branches.iter().enumerate() {
        let earlier = path.get(branch.depth as usize).copied();
        if let Some(earlier) = earlier.filter(|&at| branches[at].row.context == branch.row.context)
        {
            (siblings[earlier].1, siblings[position].0) = (true, true);
        }
        path.truncate(branch.depth as usize);
        path.push(position);
    }
    // Where the margin ends for each depth of the latest branch.
    let (mut margin, mut ends) = (String::new(), vec![0]);
    branches
        .iter()
        .zip(siblings)
        .map(move |(branch, siblings)| {
            ends.truncate(branch.depth as usize + 1);
            margin.truncate(ends.last().copied().unwrap_or(0));
            let (own, below) = match siblings {
                (false, false) => ("", ""),
                _ if margin.chars().count() >= MAX_INDENT_CHARS => ("┄ ", ""),
                (_, false) => ("└─ ", "   "),
                (_, true) => ("├─ ", "│  "),
            };
            let prefix = margin.clone() + own;
            margin += below;
            ends.push(margin.len());
            prefix
        })
}

//! Gives each place in the code the samples that have it anywhere in their stack, once each.
//!
//! Walking every stack would cost its depth. This visits each node that the samples touch once:
//! it sums weights towards the roots, then credits a place only where it is outermost.

use pitot_result::Caller;

use crate::{CallTree, Cell, Weight};

/// The entry above every root. As a link it means "none".
const TOP: u32 = 0;

#[derive(Default, Clone, Copy)]
struct Entry {
    node: u32,
    site: u32,
    place: u32,
    parent: u32,
    first_child: u32,
    next_sibling: u32,
    total: Weight,
}

/// Scratch space, kept so that a small group of cells costs little in a large tree.
#[derive(Default)]
pub(crate) struct InclusiveTotals {
    /// By node.
    positions: Vec<u32>,
    /// A parent comes before its children.
    entries: Vec<Entry>,
    /// By place: how often it is on the path that is being visited.
    open: Vec<u32>,
}

impl InclusiveTotals {
    /// `place_of` gives a site's place, as a small number. `credit` may get a place several
    /// times, through any of its sites; the sum is its total.
    pub fn totals(
        &mut self,
        tree: &CallTree,
        cells: &[Cell],
        place_of: impl Fn(u32) -> u32,
        mut credit: impl FnMut(u32, Weight),
    ) {
        self.gather(tree, cells, place_of);
        let mut at = self.entries[TOP as usize].first_child;
        while at != TOP {
            let entry = self.entries[at as usize];
            let place = entry.place as usize;
            if place >= self.open.len() {
                self.open.resize(place + 1, 0);
            }
            let is_outermost = self.open[place] == 0;
            credit(
                entry.site,
                if is_outermost {
                    entry.total
                } else {
                    Weight::default()
                },
            );
            self.open[place] += 1;
            at = match entry.first_child {
                TOP => self.leave(at),
                child => child,
            };
        }
    }

    /// Closes `at` and each parent that it was the last child of, and gives the next to visit.
    fn leave(&mut self, mut at: u32) -> u32 {
        while at != TOP {
            let entry = self.entries[at as usize];
            self.open[entry.place as usize] -= 1;
            self.positions[entry.node as usize] = TOP;
            if entry.next_sibling != TOP {
                return entry.next_sibling;
            }
            at = entry.parent;
        }
        TOP
    }

    fn gather(&mut self, tree: &CallTree, cells: &[Cell], place_of: impl Fn(u32) -> u32) {
        self.positions.resize(tree.node_count(), TOP);
        self.entries.clear();
        self.entries.push(Entry::default());
        let mut unseen = Vec::new();
        for cell in cells {
            let (mut next, mut parent) = (Caller::Stack(cell.node), TOP);
            while let Caller::Stack(node) = next {
                parent = self.positions[node as usize];
                if parent != TOP {
                    break;
                }
                let found = tree.node(node);
                unseen.push((node, found.site));
                next = found.caller;
            }
            while let Some((node, site)) = unseen.pop() {
                let position = self.entries.len() as u32;
                let next_sibling =
                    std::mem::replace(&mut self.entries[parent as usize].first_child, position);
                self.entries.push(Entry {
                    node,
                    site,
                    place: place_of(site),
                    parent,
                    next_sibling,
                    ..Entry::default()
                });
                self.positions[node as usize] = position;
                parent = position;
            }
            self.entries[parent as usize].total += cell.weight;
        }
        for position in (1..self.entries.len()).rev() {
            let Entry { parent, total, .. } = self.entries[position];
            self.entries[parent as usize].total += total;
        }
    }
}

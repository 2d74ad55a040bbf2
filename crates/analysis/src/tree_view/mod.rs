//! Call trees by function: from the roots down, or from one function to its callers or callees.

mod paths;

use std::cmp::Reverse;

use self::paths::Paths;
use crate::{Cell, Figures, Profile, Row, Weight};

#[derive(Debug, Clone, Copy)]
pub enum Direction<'a> {
    FromRoots,
    /// A branch has those of the function's samples that came by way of it. The functions count
    /// as one, and under recursion the outermost call has the samples.
    CallersOf(&'a [u32]),
    /// Under recursion the innermost call has the samples.
    CalleesOf(&'a [u32]),
}

#[derive(Debug)]
pub struct Branch {
    pub depth: u32,
    /// A position in the tree view.
    pub parent: Option<usize>,
    /// Has no site where it stands for the unknown callers of truncated stacks.
    pub row: Row,
}

const UNTOUCHED: u32 = u32::MAX;

struct Builder<'a> {
    profile: &'a Profile,
    paths: Paths,
    /// By node.
    ends: Vec<Option<u32>>,
    /// The functions whose callers are wanted.
    callee: Option<&'a [u32]>,
    event: usize,
    min_share: f64,
    /// The paths that the cells at hand lie on, parents first, and each path's position among
    /// them. With these, one rank of a thousand costs only what it touches.
    touched: Vec<u32>,
    slots: Vec<u32>,
}

impl Profile {
    /// Each branch is followed by its own branches, the heaviest in `event` first. Those with
    /// less than `min_share` of that event's count, in the profile or in the function that the
    /// view starts from, are left out.
    pub fn tree_view(&self, direction: Direction, event: usize, min_share: f64) -> Vec<Branch> {
        let mut branches = Vec::new();
        Builder::new(self, direction, event, min_share).add(&self.cells, 0, &mut branches);
        branches
    }

    /// One tree view after another, for each context, the heaviest first. Shares are of each.
    pub fn tree_views_by_context(
        &self,
        direction: Direction,
        event: usize,
        min_share: f64,
    ) -> Vec<Branch> {
        let mut builder = Builder::new(self, direction, event, min_share);
        let mut groups: Vec<&[Cell]> = self.cells.chunk_by(|a, b| a.context == b.context).collect();
        groups.sort_by_cached_key(|cells| {
            (
                Reverse(builder.weight(cells)),
                &self.contexts[cells[0].context as usize],
            )
        });
        let mut branches = Vec::new();
        for cells in groups {
            builder.add(cells, cells[0].context, &mut branches);
        }
        branches
    }
}

impl<'a> Builder<'a> {
    fn new(profile: &'a Profile, direction: Direction<'a>, event: usize, min_share: f64) -> Self {
        let (mut paths, tree) = (Paths::default(), &profile.tree);
        let (ends, callee) = match direction {
            Direction::FromRoots => (paths.downwards(tree, None), None),
            Direction::CalleesOf(functions) => (paths.downwards(tree, Some(functions)), None),
            Direction::CallersOf(functions) => (paths.upwards(tree, functions), Some(functions)),
        };
        let slots = vec![UNTOUCHED; paths.ids.len()];
        Self {
            profile,
            paths,
            ends,
            callee,
            event,
            min_share,
            touched: Vec::new(),
            slots,
        }
    }

    fn weight(&self, cells: &[Cell]) -> Weight {
        let mut sum = Weight::default();
        let counts = |cell: &&Cell| {
            cell.event as usize == self.event && self.ends[cell.node as usize].is_some()
        };
        cells
            .iter()
            .filter(counts)
            .for_each(|cell| sum += cell.weight);
        sum
    }

    fn add(&mut self, cells: &[Cell], context: u32, branches: &mut Vec<Branch>) {
        self.touch(cells);
        let (tree, events) = (&self.profile.tree, self.profile.overview.events.len());
        let weights = self.sum(cells, self.event);
        let min_count = self.min_share * self.weight(cells).count as f64;
        let site = |slot: usize| self.paths.sites[self.touched[slot] as usize];
        let name = |slot: usize| {
            let function = tree.function(site(slot)?.function);
            Some((&function.name, tree.module_name(function.module)))
        };
        let mut kept: Vec<usize> = (0..weights.len())
            .filter(|&slot| weights[slot].total.count as f64 >= min_count)
            .collect();
        // The lightest first, since they are visited from the end.
        kept.sort_by_cached_key(|&slot| {
            (self.parent(slot), weights[slot].total, Reverse(name(slot)))
        });
        let children = |parent: Option<usize>| {
            let start = kept.partition_point(|&slot| self.parent(slot) < parent);
            let end = kept.partition_point(|&slot| self.parent(slot) <= parent);
            kept[start..end].iter().copied()
        };

        let (first, mut shown) = (branches.len(), Vec::new());
        let mut to_visit: Vec<(usize, Option<usize>)> =
            children(None).map(|slot| (slot, None)).collect();
        while let Some((slot, parent)) = to_visit.pop() {
            to_visit.extend(children(Some(slot)).map(|child| (child, Some(branches.len()))));
            branches.push(Branch {
                depth: parent.map_or(0, |parent| branches[parent].depth + 1),
                parent,
                row: Row::new(site(slot), context, events),
            });
            shown.push(slot);
        }
        // One event at a time, so that only the branches that are kept pay for all of them.
        for event in 0..events {
            let others = (event != self.event).then(|| self.sum(cells, event));
            for (branch, &slot) in branches[first..].iter_mut().zip(&shown) {
                branch.row.figures[event] = others.as_ref().unwrap_or(&weights)[slot];
            }
        }
    }

    fn touch(&mut self, cells: &[Cell]) {
        for path in self.touched.drain(..) {
            self.slots[path as usize] = UNTOUCHED;
        }
        for cell in cells {
            let mut next = self.ends[cell.node as usize];
            while let Some(path) = next.filter(|&path| self.slots[path as usize] == UNTOUCHED) {
                self.slots[path as usize] = 0;
                self.touched.push(path);
                next = self.paths.parent(path);
            }
        }
        self.touched.sort_unstable();
        for (slot, &path) in (0..).zip(&self.touched) {
            self.slots[path as usize] = slot;
        }
    }

    fn parent(&self, slot: usize) -> Option<usize> {
        Some(self.slots[self.paths.parent(self.touched[slot])? as usize] as usize)
    }

    /// By slot.
    fn sum(&self, cells: &[Cell], event: usize) -> Vec<Figures> {
        let mut sums = vec![Figures::default(); self.touched.len()];
        for cell in cells.iter().filter(|cell| cell.event as usize == event) {
            if let Some(end) = self.ends[cell.node as usize] {
                let sum = &mut sums[self.slots[end as usize] as usize];
                sum.total += cell.weight;
                if self
                    .callee
                    .is_none_or(|callee| callee.contains(&self.profile.tree.function_at(cell.node)))
                {
                    sum.own += cell.weight;
                }
            }
        }
        for slot in (0..sums.len()).rev() {
            if let Some(parent) = self.parent(slot) {
                let Figures { own, total } = sums[slot];
                sums[parent].total += total;
                if self.callee.is_some() {
                    sums[parent].own += own;
                }
            }
        }
        sums
    }
}

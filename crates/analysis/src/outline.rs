//! Call trees by function: from the roots down, or from one function to its callers or callees.

use pitot_result::Caller;

use crate::call_tree::{Set, intern};
use crate::{CallTree, Figures, Profile, Row, Site, Weight};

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
    /// A position in the outline.
    pub parent: Option<usize>,
    /// Has no site where it stands for the unknown callers of truncated stacks.
    pub row: Row,
}

/// A branch's parent and function. Parents have the lower ids.
type Path = (Option<u32>, Option<u32>);

#[derive(Default)]
struct Paths {
    ids: Set<Path>,
    sites: Vec<Option<Site>>,
}

impl Paths {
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
    fn downwards(&mut self, tree: &CallTree, from: Option<&[u32]>) -> Vec<Option<u32>> {
        let mut ends: Vec<Option<u32>> = Vec::with_capacity(tree.node_count());
        for node in tree.nodes() {
            let site = tree.site(node.site);
            let parent = match node.caller {
                Caller::Stack(caller) => ends[caller as usize],
                Caller::End(end) => {
                    (end.is_truncated() && from.is_none()).then(|| self.step(None, None))
                }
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

    fn upwards(&mut self, tree: &CallTree, from: &[u32]) -> Vec<Option<u32>> {
        let mut ends: Vec<Option<u32>> = Vec::with_capacity(tree.node_count());
        // Every sampled address in the function is a node, and many share their caller.
        let mut by_caller = rustc_hash::FxHashMap::default();
        for node in tree.nodes() {
            let site = tree.site(node.site);
            let outer = match node.caller {
                Caller::Stack(caller) => ends[caller as usize],
                Caller::End(_) => None,
            };
            let mut climb = || {
                let (mut at, mut next) = (self.root(site, from), node.caller);
                while let Caller::Stack(caller) = next {
                    let caller = tree.node(caller);
                    (at, next) = (
                        self.step(Some(at), Some(tree.site(caller.site))),
                        caller.caller,
                    );
                }
                match next {
                    Caller::End(end) if end.is_truncated() => self.step(Some(at), None),
                    _ => at,
                }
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

impl Profile {
    /// Each branch is followed by its own branches, the heaviest in `event` first. Those with
    /// less than `least_share` of that event's count, in the profile or in the function that the
    /// outline starts from, are left out.
    pub fn outline(&self, direction: Direction, event: usize, least_share: f64) -> Vec<Branch> {
        let mut paths = Paths::default();
        let ends = match direction {
            Direction::FromRoots => paths.downwards(&self.tree, None),
            Direction::CalleesOf(functions) => paths.downwards(&self.tree, Some(functions)),
            Direction::CallersOf(functions) => paths.upwards(&self.tree, functions),
        };
        let figures_of = |event: Option<usize>| self.sum_paths(&paths, &ends, direction, event);
        let weights = figures_of(Some(event));
        let whole: f64 = (paths.ids.iter().zip(&weights))
            .filter(|((parent, _), _)| parent.is_none())
            .map(|(_, figures)| figures.total.count as f64)
            .sum();
        let in_any_event = figures_of(None);
        let mut kept: Vec<usize> = (0..weights.len())
            .filter(|&id| {
                in_any_event[id].total.samples > 0
                    && weights[id].total.count as f64 >= least_share * whole
            })
            .collect();
        let name = |id: usize| paths.sites[id].map(|site| &self.tree.function(site.function).name);
        kept.sort_by_key(|&id| {
            (
                paths.ids[id].0,
                weights[id].total,
                in_any_event[id].total,
                std::cmp::Reverse(name(id)),
            )
        });
        let children = |parent: Option<u32>| {
            let start = kept.partition_point(|&id| paths.ids[id].0 < parent);
            kept[start..]
                .iter()
                .copied()
                .take_while(|&id| paths.ids[id].0 == parent)
                .collect::<Vec<_>>()
        };

        let (mut branches, mut ids) = (Vec::<Branch>::new(), Vec::new());
        let mut to_visit: Vec<(usize, Option<usize>)> =
            children(None).into_iter().map(|id| (id, None)).collect();
        while let Some((id, parent)) = to_visit.pop() {
            to_visit.extend(
                children(Some(id as u32))
                    .into_iter()
                    .map(|child| (child, Some(branches.len()))),
            );
            branches.push(Branch {
                depth: parent.map_or(0, |parent| branches[parent].depth + 1),
                parent,
                row: Row::new(paths.sites[id], 0, self.overview.events.len()),
            });
            ids.push(id);
        }
        // One event at a time, so that only the branches that are kept pay for all of them.
        for event in 0..self.overview.events.len() {
            let figures = figures_of(Some(event));
            branches
                .iter_mut()
                .zip(&ids)
                .for_each(|(branch, &id)| branch.row.figures[event] = figures[id]);
        }
        branches
    }

    fn sum_paths(
        &self,
        paths: &Paths,
        ends: &[Option<u32>],
        direction: Direction,
        event: Option<usize>,
    ) -> Vec<Figures> {
        let mut sums = vec![Figures::default(); paths.ids.len()];
        let callee = match direction {
            Direction::CallersOf(functions) => Some(functions),
            _ => None,
        };
        for cell in self
            .cells
            .iter()
            .filter(|cell| event.is_none_or(|event| event == cell.event as usize))
        {
            if let Some(end) = ends[cell.node as usize] {
                let is_own =
                    callee.is_none_or(|callee| callee.contains(&self.tree.function_at(cell.node)));
                sums[end as usize].own += if is_own {
                    cell.weight
                } else {
                    Weight::default()
                };
                sums[end as usize].total += cell.weight;
            }
        }
        for (id, (parent, _)) in paths.ids.iter().enumerate().rev() {
            if let Some(parent) = parent.map(|parent| parent as usize) {
                let Figures { own, total } = sums[id];
                sums[parent].total += total;
                sums[parent].own += if callee.is_some() {
                    own
                } else {
                    Weight::default()
                };
            }
        }
        sums
    }
}

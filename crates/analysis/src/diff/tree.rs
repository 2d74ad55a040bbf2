//! The stacks of two profiles in one tree, for a differential flame graph.

use pitot_result::Unit;
use rustc_hash::FxHashMap;

use super::sums::{self, Side, Sums};
use super::{Change, common_event, matching};
use crate::call_tree::{Set, intern};
use crate::{Parent, Profile, QueryError, TRUNCATED, Weight};

const TOP: usize = 0;

pub struct DiffTree {
    pub event: String,
    pub unit: Unit,
    /// The first stands above every root, and a node comes after its parent.
    pub nodes: Vec<DiffNode>,
}

pub struct DiffNode {
    pub name: String,
    /// Its function in the later profile, if that has the stack.
    pub later_function: Option<u32>,
    pub parent: usize,
    /// Those that have samples, in the order of their names.
    pub children: Vec<usize>,
    pub own: [Weight; 2],
    /// Of its own samples and those of all that it calls.
    pub change: Change,
}

/// Stacks by name alone. A node is its parent and its name.
struct Shape<'a> {
    names: Set<&'a str>,
    nodes: Vec<(usize, u32)>,
    known: FxHashMap<(usize, u32), usize>,
}

impl<'a> Shape<'a> {
    fn child(&mut self, parent: usize, name: u32) -> usize {
        *self.known.entry((parent, name)).or_insert_with(|| {
            self.nodes.push((parent, name));
            self.nodes.len() - 1
        })
    }

    /// Gives the place of each of the profile's nodes.
    fn add(&mut self, profile: &Profile, names: &'a [String]) -> Vec<usize> {
        let names = Vec::from_iter(names.iter().map(|name| intern(&mut self.names, name)));
        let (truncated, mut places) = (intern(&mut self.names, TRUNCATED), Vec::new());
        for node in profile.tree.nodes() {
            let parent = match node.parent() {
                Parent::Node(caller) => places[caller as usize],
                Parent::Truncated => self.child(TOP, truncated),
                Parent::None => TOP,
            };
            places.push(self.child(parent, names[profile.tree.function_of(node.site) as usize]));
        }
        places
    }

    /// Each node's own weight, and its sums with all that it calls.
    fn weigh(&self, side: Side, places: &[usize]) -> (Vec<Weight>, Vec<Sums>) {
        let count = self.nodes.len();
        let (mut own, mut totals) = (vec![Weight::default(); count], vec![Sums::default(); count]);
        for groups in side.runs() {
            for group in groups {
                let mut weights = vec![Weight::default(); count];
                for cell in group.cells {
                    own[places[cell.node as usize]] += cell.weight;
                    weights[places[cell.node as usize]] += cell.weight;
                }
                for node in (0..count).rev() {
                    let weight = weights[node];
                    totals[node].add(weight, group.is_exact);
                    weights[self.nodes[node].0] += weight;
                }
            }
            (totals.iter_mut()).for_each(|sums| sums.end_run(side.overview()));
        }
        (own, totals)
    }
}

impl DiffTree {
    /// Of the event that [`super::Diff`] compares, with functions matched as there.
    pub fn new(before: &Profile, after: &Profile) -> Result<Self, QueryError> {
        let sides = common_event(before, after)?;
        let names = matching::function_names([&before.tree, &after.tree]);
        let mut shape = Shape {
            names: Set::from_iter(["all"]),
            nodes: vec![(TOP, 0)],
            known: FxHashMap::default(),
        };
        let places = [0, 1].map(|side| shape.add(sides[side].profile, &names[side]));
        let [(old_own, old), (new_own, new)] =
            [0, 1].map(|side| shape.weigh(sides[side], &places[side]));
        // A function with one callee and no samples of its own makes no further comparison.
        let (mut distinct, mut positions) = (Vec::new(), Vec::new());
        for (node, &(parent, _)) in shape.nodes.iter().enumerate() {
            let sums = [old[node], new[node]];
            if node != TOP && sums == [old[parent], new[parent]] {
                positions.push(positions[parent]);
            } else {
                positions.push(distinct.len());
                distinct.push(sums);
            }
        }
        let changes = sums::changes(sides, &distinct);
        let node = |(node, &(parent, name)): (usize, &(usize, u32))| DiffNode {
            name: shape.names[name as usize].into(),
            later_function: None,
            parent,
            children: Vec::new(),
            own: [old_own[node], new_own[node]],
            change: changes[positions[node]],
        };
        let mut nodes = Vec::from_iter(shape.nodes.iter().enumerate().map(node));
        for (node, &place) in (0..).zip(&places[1]) {
            (nodes[place].later_function).get_or_insert(after.tree.function_at(node));
        }
        let mut sampled = Vec::from_iter(1..nodes.len());
        sampled.retain(|&node| old[node].weight.samples + new[node].weight.samples > 0);
        sampled.sort_by_key(|&node| &nodes[node].name);
        for node in sampled {
            nodes[shape.nodes[node].0].children.push(node);
        }
        let event = sides[1].overview();
        Ok(Self {
            event: event.name.clone(),
            unit: event.unit,
            nodes,
        })
    }
}

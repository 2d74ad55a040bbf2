//! The nest of loops in a control-flow graph.
//!
//! A loop is a strongly connected set of blocks, and its headers are those that are entered from
//! outside. Without the edges to them, what is still strongly connected is an inner loop. Where
//! each loop has one header, these are the natural loops that dominators give. Unlike those, they
//! also cover a cycle with several entries, which compilers make by threading jumps.

use crate::graph::Graph;
use crate::{Instruction, Vectors};

/// Bounds the work. Deeper loops are part of the one around them.
const MAX_DEPTH: u32 = 32;

#[derive(Debug, Clone)]
pub struct Loop {
    /// Of its first header.
    pub address: u64,
    /// Always an earlier loop.
    pub parent: Option<usize>,
    /// 1 for an outermost loop. Absent if loops around it may have been missed.
    pub depth: Option<u32>,
    pub is_innermost: bool,
    pub headers: Vec<usize>,
    /// Those that are in no inner loop. The next two are of these.
    pub blocks: Vec<usize>,
    pub vectors: Vectors,
    pub has_call: bool,
    /// Each round loads from an address that the round before loaded.
    pub follows_pointers: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Nest {
    pub loops: Vec<Loop>,
    /// The innermost, by block.
    pub loop_of: Vec<Option<usize>>,
    /// By block: whether all the loops that it is in are known.
    pub is_certain: Vec<bool>,
}

struct Finder<'a> {
    graph: &'a Graph,
    /// By block, the first root that leads to it. The entry is tried first, so that padding and
    /// landing pads, which run into a loop from nowhere, do not count as ways into it.
    root_of: Vec<Option<usize>>,
    loop_of: Vec<Option<usize>>,
    is_header: Vec<bool>,
    is_open: Vec<bool>,
}

impl Nest {
    pub fn of(graph: &Graph) -> Self {
        let count = graph.blocks.len();
        let mut finder = Finder {
            graph,
            root_of: vec![None; count],
            loop_of: vec![None; count],
            is_header: vec![false; count],
            is_open: vec![false; count],
        };
        finder.find_roots();
        let is_reached = |block: usize| finder.root_of[block] == graph.entry;
        // If all the code is reached without them, the unknown jumps are tail calls.
        let is_whole =
            !graph.lacks_edges || (0..count).all(|it| is_reached(it) || graph.is_padding(it));
        let is_certain = Vec::from_iter((0..count).map(|block| is_whole && is_reached(block)));

        let mut loops = Vec::<Loop>::new();
        let mut to_split = vec![(None, 1, Vec::from_iter(0..count))];
        while let Some((parent, depth, members)) = to_split.pop() {
            for cycle in finder.cycles(&members) {
                let headers = finder.enter(&cycle, loops.len());
                let first = headers.first().copied().unwrap_or(cycle[0]);
                loops.push(Loop {
                    address: graph.instructions_of(first)[0].address,
                    parent,
                    depth: is_certain[first].then_some(depth),
                    is_innermost: true,
                    headers,
                    blocks: Vec::new(),
                    vectors: Vectors::default(),
                    has_call: false,
                    follows_pointers: false,
                });
                parent.inspect(|&parent: &usize| loops[parent].is_innermost = false);
                to_split
                    .extend((depth < MAX_DEPTH).then(|| (Some(loops.len() - 1), depth + 1, cycle)));
            }
        }
        for (block, innermost) in finder.loop_of.iter().enumerate() {
            innermost.inspect(|&own| loops[own].blocks.push(block));
        }
        for own in &mut loops {
            let instructions = || {
                own.blocks
                    .iter()
                    .flat_map(|&block| graph.instructions_of(block))
            };
            own.vectors = Vectors::of(instructions());
            own.has_call = instructions().any(Instruction::is_call);
        }
        Self {
            loops,
            loop_of: finder.loop_of,
            is_certain,
        }
    }
}

impl Finder<'_> {
    fn find_roots(&mut self) {
        let (graph, all) = (self.graph, 0..self.graph.blocks.len());
        let orphans = (all.clone()).filter(|&block| graph.blocks[block].predecessors.is_empty());
        for root in graph.entry.into_iter().chain(orphans).chain(all) {
            let mut to_visit = vec![root];
            while let Some(block) = to_visit.pop() {
                if self.root_of[block].is_none() {
                    self.root_of[block] = Some(root);
                    to_visit.extend(&graph.blocks[block].successors);
                }
            }
        }
    }

    /// Among `members`, without the edges to headers. Each is in the order of its addresses.
    fn cycles(&mut self, members: &[usize]) -> Vec<Vec<usize>> {
        let blocks = &self.graph.blocks;
        let order = self.postorder(members);
        members.iter().for_each(|&block| self.is_open[block] = true);
        let mut cycles = Vec::new();
        for &first in order.iter().rev() {
            let (mut component, mut to_visit) = (Vec::new(), vec![first]);
            while let Some(block) = to_visit.pop() {
                if std::mem::take(&mut self.is_open[block]) {
                    component.push(block);
                    to_visit.extend(
                        blocks[block]
                            .predecessors
                            .iter()
                            .filter(|_| !self.is_header[block]),
                    );
                }
            }
            let repeats = !self.is_header[first] && blocks[first].successors.contains(&first);
            if component.len() > usize::from(!repeats) {
                component.sort_unstable();
                cycles.push(component);
            }
        }
        cycles
    }

    fn postorder(&mut self, members: &[usize]) -> Vec<usize> {
        members.iter().for_each(|&block| self.is_open[block] = true);
        let mut order = Vec::with_capacity(members.len());
        for &start in members {
            let successors = |block: usize| (block, self.graph.blocks[block].successors.iter());
            let is_new = std::mem::take(&mut self.is_open[start]);
            let mut path = Vec::from_iter(is_new.then(|| successors(start)));
            while let Some((block, rest)) = path.last_mut() {
                match rest.find(|&&next| self.is_open[next] && !self.is_header[next]) {
                    Some(&next) => {
                        self.is_open[next] = false;
                        path.push(successors(next));
                    }
                    None => {
                        order.push(*block);
                        path.pop();
                    }
                }
            }
        }
        order
    }

    /// Makes `cycle` the loop `id`, and gives its headers.
    fn enter(&mut self, cycle: &[usize], id: usize) -> Vec<usize> {
        cycle
            .iter()
            .for_each(|&block| self.loop_of[block] = Some(id));
        let is_entered = |&block: &usize| {
            let root = self.root_of[block];
            let is_outside =
                |&from: &usize| self.loop_of[from] != Some(id) && self.root_of[from] == root;
            root == Some(block) || self.graph.blocks[block].predecessors.iter().any(is_outside)
        };
        let headers = Vec::from_iter(cycle.iter().copied().filter(is_entered));
        headers
            .iter()
            .for_each(|&block| self.is_header[block] = true);
        headers
    }
}

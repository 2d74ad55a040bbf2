//! A function's control-flow graph.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::decode::Work;
use crate::{Arch, Flow, Instruction};

/// A function, or a piece that the compiler split off it, such as `solve.cold`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// By its address, where an instruction goes whose own bytes do not tell: an indirect jump to the
/// entries of its table, and a call that never returns to nowhere.
pub type Exits = BTreeMap<u64, Vec<u64>>;

#[derive(Debug, Clone)]
pub struct Block {
    /// Positions in the function's instructions.
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
    pub(crate) predecessors: Vec<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    /// By address.
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
    pub entry: Option<usize>,
    /// There is a jump or a call of which it is not known where it goes on.
    pub lacks_edges: bool,
}

impl Part {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.bytes.len() as u64)
    }
}

/// By address, and without those that overlap an earlier one or the end of the address space.
pub(crate) fn in_order(parts: &[Part]) -> Vec<&Part> {
    let mut parts = Vec::from_iter(parts.iter().filter(|part| part.addresses().end < u64::MAX));
    parts.sort_by_key(|part| part.address);
    parts.dedup_by(|next, kept| next.address < kept.addresses().end);
    parts
}

impl Graph {
    /// The function starts with the first of `parts`. Without `exits`, a call that is followed by
    /// a jump's target is taken not to return, so that no loop is made up.
    pub fn new(arch: Arch, parts: &[Part], exits: Option<&Exits>) -> Self {
        let decoded = in_order(parts).into_iter();
        let mut graph = Self {
            instructions: (decoded.flat_map(|part| arch.decode(part.address, &part.bytes)))
                .collect(),
            ..Self::default()
        };
        let is_target = graph.targets(exits);
        let goes_on = Vec::from_iter((0..graph.instructions.len()).map(|position| {
            let it = &graph.instructions[position];
            match (it.flow, exits) {
                _ if !graph.has_next(position) => false,
                (Flow::Call(_), Some(exits)) => !exits.contains_key(&it.address),
                (Flow::Call(_), None) => !graph.precedes(position, |next| is_target[next]),
                (flow, _) => matches!(flow, Flow::Next | Flow::Branch(_)),
            }
        }));
        let mut start = 0;
        for (position, it) in graph.instructions.iter().enumerate() {
            if !goes_on[position] || it.target().is_some() || is_target[position + 1] {
                graph.blocks.push(Block {
                    instructions: std::mem::replace(&mut start, position + 1)..position + 1,
                    successors: Vec::new(),
                    predecessors: Vec::new(),
                });
            }
        }
        for block in 0..graph.blocks.len() {
            let last = graph.blocks[block].instructions.end - 1;
            let it = graph.instructions[last];
            let table = exits.and_then(|exits| exits.get(&it.address));
            graph.lacks_edges |= match it.flow {
                Flow::IndirectJump => table.is_none(),
                Flow::Call(_) => exits.is_none() && graph.has_next(last),
                _ => false,
            } && !goes_on[last];
            let targets = table.into_iter().flatten().copied().chain(it.target());
            let targets = targets.filter_map(|target| graph.block_at(target));
            let mut successors = Vec::from_iter(targets.chain(goes_on[last].then_some(block + 1)));
            successors.sort_unstable();
            successors.dedup();
            (successors.iter()).for_each(|&next| graph.blocks[next].predecessors.push(block));
            graph.blocks[block].successors = successors;
        }
        graph.entry = parts.first().and_then(|part| graph.block_at(part.address));
        graph
    }

    /// For each instruction, whether a jump goes there.
    fn targets(&self, exits: Option<&Exits>) -> Vec<bool> {
        let mut is_target = vec![false; self.instructions.len()];
        let direct = self.instructions.iter().filter_map(Instruction::target);
        let listed = exits.into_iter().flat_map(Exits::values).flatten().copied();
        for position in direct.chain(listed).filter_map(|it| self.starting_at(it)) {
            is_target[position] = true;
        }
        is_target
    }

    pub fn has_next(&self, position: usize) -> bool {
        let next = self.instructions.get(position + 1);
        next.is_some_and(|next| next.address == self.instructions[position].end())
    }

    /// Whether an instruction that `is_wanted` comes next, or next after padding.
    pub fn precedes(&self, position: usize, is_wanted: impl Fn(usize) -> bool) -> bool {
        let mut later = position + 1..self.instructions.len();
        let next = later.find(|&at| is_wanted(at) || self.instructions[at].work != Work::Padding);
        next.is_some_and(is_wanted)
    }

    /// The instruction that holds `address`.
    pub fn position(&self, address: u64) -> Option<usize> {
        let position = (self.instructions).partition_point(|it| it.end() <= address);
        (self.instructions.get(position)?.address <= address).then_some(position)
    }

    pub fn starting_at(&self, address: u64) -> Option<usize> {
        (self.position(address)).filter(|&at| self.instructions[at].address == address)
    }

    pub fn block_of(&self, position: usize) -> usize {
        (self.blocks).partition_point(|block| block.instructions.end <= position)
    }

    fn block_at(&self, address: u64) -> Option<usize> {
        Some(self.block_of(self.starting_at(address)?))
    }

    pub fn instructions_of(&self, block: usize) -> &[Instruction] {
        &self.instructions[self.blocks[block].instructions.clone()]
    }

    pub fn is_padding(&self, block: usize) -> bool {
        (self.instructions_of(block).iter()).all(|it| it.work == Work::Padding)
    }
}

//! A function's control-flow graph.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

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

/// Positions of blocks.
type Edges = SmallVec<[usize; 2]>;

#[derive(Debug, Clone)]
pub struct Block {
    /// Positions in the function's instructions.
    pub instructions: Range<usize>,
    pub successors: Edges,
    pub(crate) predecessors: Edges,
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    /// By address.
    pub instructions: Vec<Instruction>,
    /// By instruction, the position of the one that it jumps to.
    targets: Vec<Option<u32>>,
    block_by_instruction: Vec<u32>,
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
        let decoded =
            (in_order(parts).into_iter()).flat_map(|it| arch.decode(it.address, &it.bytes));
        Self::of(decoded.collect(), parts, exits)
    }

    /// `instructions` are those of the parts, [`in_order`].
    pub fn of(instructions: Vec<Instruction>, parts: &[Part], exits: Option<&Exits>) -> Self {
        let mut graph = Self {
            instructions,
            ..Self::default()
        };
        let target = |it: &Instruction| graph.starting_at(it.target()?).map(|at| at as u32);
        graph.targets = graph.instructions.iter().map(target).collect();
        graph.link(parts, exits);
        graph
    }

    /// Makes the blocks anew, for the same `parts`.
    pub fn link(&mut self, parts: &[Part], exits: Option<&Exits>) {
        let is_target = self.mark_targets(exits);
        let goes_on = Vec::from_iter((0..self.instructions.len()).map(|position| {
            let it = &self.instructions[position];
            match (it.flow, exits) {
                _ if !self.has_next(position) => false,
                (Flow::Call(_), Some(exits)) => !exits.contains_key(&it.address),
                (Flow::Call(_), None) => !self.precedes(position, |next| is_target[next]),
                (flow, _) => matches!(flow, Flow::Next | Flow::Branch(_)),
            }
        }));
        let mut start = 0;
        self.blocks.clear();
        self.block_by_instruction.clear();
        for (position, it) in self.instructions.iter().enumerate() {
            self.block_by_instruction.push(self.blocks.len() as u32);
            if !goes_on[position] || it.target().is_some() || is_target[position + 1] {
                self.blocks.push(Block {
                    instructions: std::mem::replace(&mut start, position + 1)..position + 1,
                    successors: Edges::new(),
                    predecessors: Edges::new(),
                });
            }
        }
        self.lacks_edges = false;
        for block in 0..self.blocks.len() {
            let last = self.blocks[block].instructions.end - 1;
            let it = self.instructions[last];
            let exits_here = exits.filter(|_| it.flow == Flow::IndirectJump || it.is_call());
            let table = exits_here.and_then(|exits| exits.get(&it.address));
            self.lacks_edges |= match it.flow {
                Flow::IndirectJump => table.is_none(),
                Flow::Call(_) => exits.is_none() && self.has_next(last),
                _ => false,
            } && !goes_on[last];
            let mut successors = Edges::new();
            successors.extend(
                table
                    .into_iter()
                    .flatten()
                    .filter_map(|&to| self.block_at(to)),
            );
            successors.extend(self.targets[last].map(|to| self.block_of(to as usize)));
            successors.extend(goes_on[last].then_some(block + 1));
            successors.sort_unstable();
            successors.dedup();
            (successors.iter()).for_each(|&next| self.blocks[next].predecessors.push(block));
            self.blocks[block].successors = successors;
        }
        self.entry = parts.first().and_then(|part| self.block_at(part.address));
    }

    /// For each instruction, whether a jump goes there.
    fn mark_targets(&self, exits: Option<&Exits>) -> Vec<bool> {
        let mut is_target = vec![false; self.instructions.len()];
        let direct = self.targets.iter().flatten().map(|&to| to as usize);
        let listed = exits.into_iter().flat_map(Exits::values).flatten();
        let listed = listed.filter_map(|&to| self.starting_at(to));
        direct.chain(listed).for_each(|to| is_target[to] = true);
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
        self.block_by_instruction[position] as usize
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

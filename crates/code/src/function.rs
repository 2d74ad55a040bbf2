//! A function's instructions, blocks and loops, and the questions that are asked of them.

use crate::chase::follows_pointers;
use crate::graph::Graph;
use crate::loops::Nest;
use crate::{Arch, Block, Exits, Instruction, Loop, Part};

#[derive(Debug, Default)]
pub struct Function {
    pub(crate) graph: Graph,
    nest: Nest,
}

/// Where an instruction is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nesting<T> {
    /// With the innermost loop.
    In(T),
    Outside,
    Unknown,
}

impl Function {
    /// It starts with the first of `parts`. `exits` are as a [`crate::Surveyor`] found them.
    pub fn new(arch: Arch, parts: &[Part], exits: Option<&Exits>) -> Self {
        let graph = Graph::new(arch, parts, exits);
        let mut nest = Nest::of(&graph);
        for own in &mut nest.loops {
            own.follows_pointers = follows_pointers(arch, parts, &graph, own);
        }
        Self { graph, nest }
    }

    /// By address.
    pub fn instructions(&self) -> &[Instruction] {
        &self.graph.instructions
    }

    pub fn blocks(&self) -> &[Block] {
        &self.graph.blocks
    }

    pub fn loops(&self) -> &[Loop] {
        &self.nest.loops
    }

    /// Of the instruction that holds `address`.
    pub fn position(&self, address: u64) -> Option<usize> {
        self.graph.position(address)
    }

    pub fn nesting(&self, address: u64) -> Nesting<usize> {
        let Some(block) = self.position(address).map(|at| self.graph.block_of(at)) else {
            return Nesting::Unknown;
        };
        match self.nest.loop_of[block] {
            Some(innermost) => Nesting::In(innermost),
            None if self.nest.is_certain[block] => Nesting::Outside,
            None => Nesting::Unknown,
        }
    }

    /// From the innermost out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nest.loop_of[block], |&own| self.nest.loops[own].parent)
    }

    /// The jumps that go round a loop or leave it, but for those in its inner loops.
    pub fn controls(&self, id: usize) -> impl Iterator<Item = &Instruction> {
        let own = &self.nest.loops[id];
        let decides = move |&next: &usize| {
            own.headers.binary_search(&next).is_ok() || self.loops_around(next).all(|it| it != id)
        };
        (own.blocks.iter())
            .filter(move |&&block| self.graph.blocks[block].successors.iter().any(decides))
            .filter_map(|&block| self.graph.instructions_of(block).last())
            .filter(|last| last.target().is_some())
    }
}

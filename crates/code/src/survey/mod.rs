//! Gathers, while a binary is at hand, what a function's own bytes do not tell of its control
//! flow: its cold parts, its jump tables, and which of its calls never return.

mod dead_ends;
mod jump_tables;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Graph, in_order};
use crate::{Arch, Callee, Exits, Flow, Instruction, Part};

const MAX_PARTS: usize = 8;
/// Of a piece that might be a part.
const MAX_PART_BYTES: u64 = 256 << 10;
const MAX_CANDIDATES: usize = 64;
/// A table may lead to a part, and that may have a table.
const MAX_ROUNDS: usize = 4;

/// A binary, by the addresses that it was linked for.
pub trait Image {
    /// Fewer bytes at the end of a segment.
    fn read(&self, address: u64, length: usize) -> Vec<u8>;
    /// The function, split-off part or stub that holds an address.
    fn function_at(&self, address: u64) -> Option<Range<u64>>;
    /// Demangled. A stub has the name of what it stands for.
    fn name_at(&self, address: u64) -> Option<String>;
    /// What the loader puts at an address, if anything.
    fn relocation_at(&self, address: u64) -> Option<Pointer>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pointer {
    Address(u64),
    /// Demangled.
    Symbol(String),
}

#[derive(Debug)]
pub struct Survey {
    /// The one with the function's entry comes first.
    pub parts: Vec<Part>,
    pub exits: Exits,
}

/// For one binary.
pub struct Surveyor {
    arch: Arch,
    never_returns: FxHashMap<Callee, bool>,
}

impl Surveyor {
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            never_returns: FxHashMap::default(),
        }
    }

    /// `known` is any part of the function.
    pub fn survey(&mut self, image: &dyn Image, known: Part) -> Survey {
        let (mut parts, mut exits) = (vec![known], Exits::new());
        let mut tried = FxHashSet::default();
        let mut decoded = FxHashMap::<_, Vec<Instruction>>::default();
        for _ in 0..MAX_ROUNDS {
            let before = (parts.len(), exits.len());
            let mut instructions = Vec::new();
            for part in in_order(&parts) {
                let decode = || self.arch.decode(part.address, &part.bytes).collect();
                instructions.extend(&*decoded.entry(part.addresses()).or_insert_with(decode));
            }
            let direct = instructions.iter().filter_map(Instruction::target);
            let targets = Vec::from_iter(direct.chain(exits.values().flatten().copied()));
            for &target in &targets {
                let part = self.part_at(image, target, &parts, &mut tried);
                parts.extend(part);
            }
            let is_entered = |part: &Part| targets.contains(&part.address);
            // A cold part may start with a landing pad, but is then the smaller as a rule.
            parts.sort_by_cached_key(|part| (is_entered(part), usize::MAX - part.bytes.len()));
            if parts.len() > before.0 {
                continue;
            }
            let mut graph = Graph::of(instructions, &parts, Some(&exits));
            self.add_dead_ends(image, &graph, &mut exits);
            if exits.len() > before.1 {
                graph.link(&parts, Some(&exits));
            }
            let linked = exits.len();
            jump_tables::add(&graph, (self.arch, &parts), image, &mut exits);
            // Only a table can show more.
            if exits.len() == linked {
                break;
            }
        }
        Survey { parts, exits }
    }

    /// A tail call goes to a function's start and stays there. Between parts, some jump goes to
    /// the middle.
    fn part_at(
        &self,
        image: &dyn Image,
        target: u64,
        parts: &[Part],
        tried: &mut FxHashSet<u64>,
    ) -> Option<Part> {
        let is_own = |address: u64| parts.iter().any(|part| part.addresses().contains(&address));
        if is_own(target)
            || parts.len() >= MAX_PARTS
            || tried.len() >= MAX_CANDIDATES
            || !tried.insert(target)
        {
            return None;
        }
        let range = image.function_at(target)?;
        let length =
            Some(range.end.checked_sub(range.start)?).filter(|&it| it <= MAX_PART_BYTES)?;
        let part = Part {
            address: range.start,
            bytes: image.read(range.start, length as usize),
        };
        let is_middle = |to: u64| is_own(to) && parts.iter().all(|part| part.address != to);
        let comes_back = (self.arch.decode(part.address, &part.bytes))
            .any(|it| it.target().is_some_and(is_middle));
        let is_part = part.addresses().contains(&target) && (comes_back || target != part.address);
        is_part.then_some(part)
    }

    /// Only of the calls after which other code may begin, since each takes a look at the callee.
    fn add_dead_ends(&mut self, image: &dyn Image, graph: &Graph, exits: &mut Exits) {
        let starts_block =
            |position| graph.blocks[graph.block_of(position)].instructions.start == position;
        for (position, it) in graph.instructions.iter().enumerate() {
            if let Flow::Call(callee) = it.flow
                && graph.precedes(position, starts_block)
                && self.never_returns(image, callee, 0)
            {
                exits.insert(it.address, Vec::new());
            }
        }
    }
}

fn pointer_at(image: &dyn Image, address: u64) -> Option<Pointer> {
    let stored = || Some(u64::from_le_bytes(*image.read(address, 8).first_chunk()?));
    (image.relocation_at(address)).or_else(|| stored().map(Pointer::Address))
}

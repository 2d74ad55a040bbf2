//! Where a function's instructions start, and which of them only the one before can lead to.

use pitot_unwind::{Arch, Module};

use crate::step::{Flow, Step};
use crate::{aarch64, jump_tables, x86_64};

pub(crate) struct Function {
    arch: Arch,
    start: u64,
    code: Vec<u8>,
    /// Of each instruction.
    offsets: Vec<u32>,
    only_follows: Vec<bool>,
}

impl Function {
    pub fn new(arch: Arch, module: &dyn Module, start: u64, code: Vec<u8>) -> Self {
        let (offsets, flows): (Vec<u32>, Vec<Flow>) = match arch {
            Arch::X86_64 => x86_64::flows(start, &code),
            Arch::Aarch64 => aarch64::flows(start, &code),
        }
        .into_iter()
        .unzip();
        let computed = match (flows.contains(&Flow::Indirect), arch) {
            (false, _) => Some(Vec::new()),
            (true, Arch::X86_64) => jump_tables::targets(module, start, &code),
            (true, Arch::Aarch64) => None,
        };
        let mut function = Self {
            arch,
            start,
            code,
            offsets,
            only_follows: Vec::new(),
        };
        function.only_follows = function.sole_successors(&flows, computed);
        function
    }

    /// `computed` has the targets of the indirect jumps, if they are known.
    fn sole_successors(&self, flows: &[Flow], computed: Option<Vec<u64>>) -> Vec<bool> {
        let goes_on = |flow: &Flow| matches!(flow, Flow::Next | Flow::Branch(_));
        let mut all = match computed {
            Some(_) => vec![true; flows.len()],
            None => self.loop_bodies(flows),
        };
        for target in computed
            .iter()
            .flatten()
            .filter_map(|&it| self.index_of(it))
        {
            all[target] = false;
        }
        for (index, flow) in flows.iter().enumerate() {
            all[index] &= index > 0 && goes_on(&flows[index - 1]);
            if let &(Flow::Branch(target) | Flow::Jump(target)) = flow
                && let Some(target) = self.index_of(target)
            {
                all[target] = false;
            }
        }
        all
    }

    /// A computed jump may lead anywhere, but hardly into a loop that runs straight through.
    fn loop_bodies(&self, flows: &[Flow]) -> Vec<bool> {
        let mut all = vec![false; flows.len()];
        // For each instruction, the first of those that run straight on to it.
        let mut run_starts = vec![0; flows.len()];
        for index in 1..flows.len() {
            let is_break = matches!(flows[index - 1], Flow::Jump(_) | Flow::Indirect);
            run_starts[index] = if is_break {
                index
            } else {
                run_starts[index - 1]
            };
        }
        let mut head = usize::MAX;
        for (index, flow) in flows.iter().enumerate().rev() {
            if let &Flow::Branch(target) = flow
                && let Some(target) = self.index_of(target)
                && (run_starts[index]..=index).contains(&target)
            {
                head = head.min(target);
            }
            all[index] = head < index;
        }
        all
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.start).try_into().ok()?;
        self.offsets.binary_search(&offset).ok()
    }

    /// Whether the instruction before this one is sure to have run just before it.
    pub fn only_follows(&self, index: usize) -> bool {
        self.only_follows.get(index) == Some(&true)
    }

    pub fn step(&self, index: usize) -> Option<Step> {
        let offset = *self.offsets.get(index)?;
        let (address, code) = (
            self.start.wrapping_add(offset.into()),
            self.code.get(offset as usize..)?,
        );
        Some(match self.arch {
            Arch::X86_64 => x86_64::step(address, code),
            Arch::Aarch64 => aarch64::step(address, code),
        })
    }
}

//! How often each instruction of the hot functions ran, in proportion, for a compiler to use.
//!
//! Branch stacks count that. Plain samples only tell where the time went, so each instruction of a
//! block is given the block's mean, and a function's calls are divided as its samples' callers are.

use std::collections::BTreeMap;

use pitot_code::{Callee, Flow, Instruction};
use pitot_result::{CodeLine, CodeScope};

use super::loops::inlined_at;
use super::{KeptFunction, Place};
use crate::{CallTree, Profile, Site};

/// Keeps a block's mean from being rounded away.
const SAMPLE_WEIGHT: u64 = 100;

pub struct ExecutedFunction<'a> {
    /// The function, and then the calls that are inlined into it.
    pub scopes: &'a [CodeScope],
    pub entries: u64,
    /// Those that have a line.
    pub instructions: Vec<Executed<'a>>,
}

pub struct Executed<'a> {
    /// Its own, and then those of the calls by which it was inlined.
    pub lines: Vec<&'a CodeLine>,
    pub count: u64,
    /// By their symbols.
    pub callees: Vec<(&'a str, u64)>,
}

/// Each function's counts by instruction, and each call's by callee.
#[derive(Default)]
struct Counts<'a> {
    functions: BTreeMap<Place, (&'a KeptFunction, Vec<u64>)>,
    calls: BTreeMap<(Place, u64), u64>,
}

impl Profile {
    /// The program's own functions that have code in the result, and samples.
    pub fn executed_functions(&self) -> Vec<ExecutedFunction<'_>> {
        let tree = &self.tree;
        let mut counts = self.samples_by_instruction(self.work_event() as u32);
        match tree.has_branch_stacks() {
            true => counts.count_branches(tree),
            false => counts.estimate(),
        }
        let describe = |(kept, own): &(&KeptFunction, Vec<u64>)| {
            let (module, scopes) = (kept.entry.0, tree.code.scopes(kept.entry));
            let executed = |(it, &count): (&Instruction, &u64)| {
                let line = tree
                    .code
                    .line_at(module, it.address)
                    .filter(|_| !it.is_filler())?;
                let call = (module, it.address);
                let callee = |(&(_, callee), &count): (&(_, u64), &u64)| {
                    Some((&*tree.code.scopes((module, callee)).first()?.symbol, count))
                };
                Some(Executed {
                    lines: inlined_at(scopes, line).collect(),
                    count,
                    callees: (counts
                        .calls
                        .range((call, 0)..=(call, u64::MAX))
                        .filter_map(callee))
                    .collect(),
                })
            };
            ExecutedFunction {
                scopes,
                entries: entries(kept, own),
                instructions: (kept
                    .flow
                    .instructions()
                    .iter()
                    .zip(own)
                    .filter_map(executed))
                .collect(),
            }
        };
        counts.functions.values().map(describe).collect()
    }

    /// With the calls that the samples were taken under.
    fn samples_by_instruction(&self, event: u32) -> Counts<'_> {
        let (tree, mut counts) = (&self.tree, Counts::default());
        let locate = |site: Site| {
            let module = tree.module_of(site);
            let kept = tree.code.function_at(module, site.address)?;
            let position = kept.flow.position(site.address)?;
            (!tree.module(module).is_system()).then_some((kept, position))
        };
        let is_wanted = |own: u32| {
            own == event
                || self.overview.events[own as usize]
                    .measure
                    .is_from_branch_stacks()
        };
        for cell in self.cells.iter().filter(|cell| is_wanted(cell.event)) {
            let mut frames = tree
                .stack(cell.node)
                .flatten()
                .filter(|site| !site.is_inlined);
            let Some((kept, position)) = frames.next().and_then(locate) else {
                continue;
            };
            let none = || (kept, vec![0; kept.flow.instructions().len()]);
            counts.functions.entry(kept.entry).or_insert_with(none).1[position] +=
                cell.weight.samples;
            if let Some((caller, position)) = frames.next().and_then(locate) {
                let (module, call) = (caller.entry.0, caller.flow.instructions()[position]);
                // After a tail call, the sampled function is not the one that was called.
                let may_be = matches!(call.flow, Flow::Call(Callee::Unknown | Callee::Through(_)));
                if module == kept.entry.0
                    && (may_be || call.flow == Flow::Call(Callee::At(kept.entry.1)))
                {
                    *counts
                        .calls
                        .entry(((module, call.address), kept.entry.1))
                        .or_default() += cell.weight.samples;
                }
            }
        }
        counts
    }
}

fn entries(function: &KeptFunction, counts: &[u64]) -> u64 {
    (function.flow.position(function.entry.1)).map_or(0, |position| counts[position])
}

impl Counts<'_> {
    fn count_branches(&mut self, tree: &CallTree) {
        self.calls.clear();
        for (kept, counts) in self.functions.values_mut() {
            counts.clone_from(&tree.code.executions(kept).counts);
            for run in tree.code.runs(kept) {
                if let Some(target) = run
                    .target
                    .filter(|&target| kept.flow.position(target).is_none())
                {
                    let sum = self
                        .calls
                        .entry(((kept.entry.0, run.branch), target))
                        .or_default();
                    *sum = sum.saturating_add(run.count);
                }
            }
        }
        // A return may land on the start of the next function, if the call before it is the last.
        self.calls.retain(|&((module, call), _), _| {
            let kept = tree.code.function_at(module, call);
            let flow = kept
                .and_then(|kept| Some(kept.flow.instructions()[kept.flow.position(call)?].flow));
            flow != Some(Flow::Leave)
        });
    }

    fn estimate(&mut self) {
        let mut shares = BTreeMap::new();
        for (&entry, (kept, counts)) in &mut self.functions {
            let samples: u64 = counts.iter().sum();
            for block in kept.flow.blocks() {
                let own = &mut counts[block.instructions.clone()];
                let weight = own.iter().sum::<u64>().saturating_mul(SAMPLE_WEIGHT);
                own.fill(weight.div_ceil(own.len() as u64));
            }
            shares.insert(entry, entries(kept, counts) as f64 / samples as f64);
        }
        for (&((module, _), callee), count) in &mut self.calls {
            *count = (*count as f64 * shares[&(module, callee)]).ceil() as u64;
        }
        self.calls.retain(|_, count| *count > 0);
    }
}

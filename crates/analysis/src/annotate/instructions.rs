//! Lays a function's sampled addresses over its machine code.

use std::collections::BTreeMap;
use std::sync::Arc;

use pitot_result::Code;

use super::disassemble::{Decoded, disassemble};
use super::loops::LoopMark;
use crate::{CallTree, Figures};

/// Of code that a function was inlined into, so many instructions around its own are kept.
const CONTEXT: usize = 3;

#[derive(Debug)]
pub struct Instruction {
    pub module: u32,
    pub address: u64,
    /// Absent where the result does not hold the code.
    pub text: Option<String>,
    /// The innermost source line, which may be an inlined function's.
    pub line: Option<(Arc<str>, u32)>,
    pub in_loop: Option<LoopMark>,
    /// True if this does not follow on from the one before.
    pub follows_gap: bool,
    /// One for each of the overview's events.
    pub figures: Vec<Figures>,
}

/// What was sampled at one address.
pub(super) struct Hit {
    pub line: Option<(u32, u32)>,
    pub is_inlined: bool,
    pub figures: Vec<Figures>,
}

/// `hits` are by module and address.
pub(super) fn lay_out(
    tree: &CallTree,
    arch: &str,
    mut hits: BTreeMap<(u32, u64), Hit>,
) -> Vec<Instruction> {
    let mut instructions = Vec::new();
    while let Some((&(module, address), hit)) = hits.first_key_value() {
        let code = tree.code.part_at(module, address);
        let events = hit.figures.len();
        if let Some((code, decoded)) =
            code.and_then(|code| Some((code, disassemble(arch, code.address, &code.bytes)?)))
        {
            instructions.extend(of_code(tree, code, decoded, &mut hits, events));
        }
        if let Some(Hit { line, figures, .. }) = hits.remove(&(module, address)) {
            let line = line.map(|(file, line)| (tree.file(file).into(), line));
            instructions.push(Instruction {
                module,
                address,
                text: None,
                line,
                in_loop: None,
                follows_gap: false,
                figures,
            });
        }
    }
    instructions
}

/// Takes the hits that lie in `code`.
fn of_code(
    tree: &CallTree,
    code: &Code,
    decoded: Vec<Decoded>,
    hits: &mut BTreeMap<(u32, u64), Hit>,
    events: usize,
) -> Vec<Instruction> {
    let (module, mut is_the_function_itself) = (code.module, false);
    let instruction = |Decoded {
                           address,
                           length,
                           mut text,
                           target,
                       }| {
        let mut figures = vec![Figures::default(); events];
        // A caller's address is its call's last byte.
        for (_, hit) in hits.extract_if((module, address)..(module, address + length), |_, _| true)
        {
            is_the_function_itself |= !hit.is_inlined;
            figures
                .iter_mut()
                .zip(hit.figures)
                .for_each(|(sum, figures)| *sum += figures);
        }
        if let Some(&callee) = target.and_then(|target| tree.starts.get(&(module, target))) {
            text += &format!(" <{}>", tree.function(callee).name);
        }
        let line = (code.line_at(address)).map(|line| (line.file.clone(), line.line));
        Instruction {
            module,
            address,
            text: Some(text),
            line,
            in_loop: LoopMark::at(tree, module, address),
            follows_gap: false,
            figures,
        }
    };
    let all: Vec<Instruction> = decoded.into_iter().map(instruction).collect();
    let is_near = near_samples(&all, CONTEXT);
    let is_kept = |index: usize| is_the_function_itself || is_near[index];
    (all.into_iter().enumerate())
        .filter(|&(index, _)| is_kept(index))
        .map(|(index, instruction)| Instruction {
            follows_gap: index == 0 || !is_kept(index - 1),
            ..instruction
        })
        .collect()
}

/// For each instruction, whether one within `distance` of it has samples.
pub fn near_samples(instructions: &[Instruction], distance: usize) -> Vec<bool> {
    let has_samples = |instruction: &Instruction| {
        instruction
            .figures
            .iter()
            .any(|figures| figures.total.samples > 0)
    };
    let around = |index: usize| {
        &instructions[index.saturating_sub(distance)..instructions.len().min(index + distance + 1)]
    };
    (0..instructions.len())
        .map(|index| around(index).iter().any(has_samples))
        .collect()
}

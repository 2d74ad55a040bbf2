//! Tells a loop that follows pointers, as one that walks a list does. Each of its rounds waits for
//! a load of the round before, so no vectors could do several at once.

use rustc_hash::FxHashMap;

use crate::decode::Effect;
use crate::graph::Graph;
use crate::{Arch, Loop, Part};

const MAX_INSTRUCTIONS: usize = 1024;

/// For each register, a bit for each register whose value at the start of the round it depends on:
/// in any way, and through the address of a load. It does so on every path.
type State = [[u32; 2]; 32];

pub(crate) fn follows_pointers(arch: Arch, parts: &[Part], graph: &Graph, own: &Loop) -> bool {
    let length = own.blocks.iter().map(|&it| graph.instructions_of(it).len());
    let (&[header], true) = (&own.headers[..], own.is_innermost) else {
        return false;
    };
    if length.sum::<usize>() > MAX_INSTRUCTIONS {
        return false;
    }
    // By block, its predecessors in the loop that have yet to be followed, and what the others left.
    let mut waiting = FxHashMap::<usize, (usize, State)>::default();
    let inside = |block: usize| {
        let successors = graph.blocks[block].successors.iter().copied();
        successors.filter(|next| own.blocks.binary_search(next).is_ok())
    };
    for next in own.blocks.iter().flat_map(|&block| inside(block)) {
        waiting.entry(next).or_insert((0, [[u32::MAX; 2]; 32])).0 += 1;
    }
    let mut ready: Vec<(_, State)> = vec![(header, std::array::from_fn(|at| [1 << at, 0]))];
    while let Some((block, mut state)) = ready.pop() {
        (effects(arch, parts, graph, block).iter()).for_each(|effect| apply(effect, &mut state));
        for next in inside(block) {
            let Some((count, common)) = waiting.get_mut(&next) else {
                continue;
            };
            for (all, one) in common
                .as_flattened_mut()
                .iter_mut()
                .zip(state.as_flattened())
            {
                *all &= one;
            }
            *count -= 1;
            match *count {
                0 if next == header => return (0..32).any(|at| common[at][1] >> at & 1 == 1),
                0 => ready.push((next, *common)),
                _ => {}
            }
        }
    }
    false
}

fn effects(arch: Arch, parts: &[Part], graph: &Graph, block: usize) -> Vec<Effect> {
    let all = graph.instructions_of(block);
    let (start, end) = (all[0].address, all[all.len() - 1].end());
    let bytes = parts.iter().find_map(|part| {
        let offset = |address: u64| usize::try_from(address.checked_sub(part.address)?).ok();
        part.bytes.get(offset(start)?..offset(end)?)
    });
    arch.effects(start, bytes.unwrap_or_default())
}

fn apply(effect: &Effect, state: &mut State) {
    let each = |mask: u32| (0..32).filter(move |at| mask >> at & 1 == 1);
    let union = |mask, kind: usize| each(mask).fold(0, |all, at| all | state[at][kind]);
    let new = [
        union(effect.reads | effect.loads_by, 0),
        union(effect.reads, 1) | union(effect.loads_by, 0),
    ];
    each(effect.writes).for_each(|at| state[at] = new);
}

//! The loops in a compiled method's machine code. Addresses are offsets from its start.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic};
use pitot_unwind::Arch;
use rustc_hash::FxHashMap;

use super::aarch64::{OP_BYTES, Op, decode};

/// Finding loops takes time in proportion to their number and to the size of the code.
const MAX_LOOPS: usize = 256;

#[derive(Default)]
pub(super) struct Loops {
    /// Where each instruction starts.
    starts: Vec<u64>,
    /// For each loop, whether each instruction is in it. Inner loops come before outer ones.
    members: Vec<Vec<bool>>,
}

impl Loops {
    /// Those that can be reached from `entry`.
    pub fn find(arch: Arch, code: &[u8], entry: u64) -> Loops {
        let rest = code.get(entry as usize..).unwrap_or_default();
        let (starts, targets): (Vec<u64>, Vec<Targets>) = match arch {
            Arch::X86_64 => flow_of_x86_64(rest, entry).unzip(),
            Arch::Aarch64 => flow_of_aarch64(rest, entry).unzip(),
        };
        let index = |address: Option<u64>| starts.binary_search(&address?).ok();
        let successors: Vec<_> = targets.iter().map(|both| both.map(index)).collect();
        let mut members = natural_loops(&successors);
        members.sort_by_cached_key(|members| members.iter().filter(|&&is_in| is_in).count());
        Loops { starts, members }
    }

    /// The loops' numbers, inner ones first.
    pub fn all(&self) -> Range<usize> {
        0..self.members.len()
    }

    /// The loops around the byte at `offset`, innermost first.
    pub fn around(&self, offset: u64) -> impl Iterator<Item = usize> {
        let count = self.starts.partition_point(|&start| start <= offset);
        (self.all()).filter(move |&each| count > 0 && self.members[each][count - 1])
    }
}

/// Where an instruction may go on.
type Targets = [Option<u64>; 2];

fn flow_of_x86_64(code: &[u8], start: u64) -> impl Iterator<Item = (u64, Targets)> {
    let ops = Decoder::with_ip(64, code, start, DecoderOptions::NONE).into_iter();
    ops.map(|op| {
        let (next, target) = (Some(op.next_ip()), Some(op.near_branch_target()));
        let targets = match op.flow_control() {
            _ if op.mnemonic() == Mnemonic::Hlt => [None, None],
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => [next, None],
            FlowControl::ConditionalBranch => [next, target],
            FlowControl::UnconditionalBranch => [target, None],
            _ => [None, None],
        };
        (op.ip(), targets)
    })
}

fn flow_of_aarch64(code: &[u8], start: u64) -> impl Iterator<Item = (u64, Targets)> {
    decode(code).zip(0..).map(move |(op, index)| {
        let at = start + OP_BYTES * index;
        let targets = match op {
            Op::Branch(distance) => [Some(at + OP_BYTES), at.checked_add_signed(distance)],
            Op::Jump(distance) => [at.checked_add_signed(distance), None],
            Op::Return | Op::Stop => [None, None],
            _ => [Some(at + OP_BYTES), None],
        };
        (at, targets)
    })
}

/// A loop is what leads back to its header without passing it, and has no other way in.
fn natural_loops(successors: &[[Option<usize>; 2]]) -> Vec<Vec<bool>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    let mut latches = FxHashMap::<usize, Vec<usize>>::default();
    // Depth first. An edge to an instruction on the path closes a loop.
    let (mut is_seen, mut is_on_path) =
        (vec![false; successors.len()], vec![false; successors.len()]);
    let mut path = Vec::from_iter((!successors.is_empty()).then_some((0, 0)));
    while let Some((from, edge)) = path.pop() {
        (is_seen[from], is_on_path[from]) = (true, edge < 2);
        let Some(&to) = successors[from].get(edge) else {
            continue;
        };
        path.push((from, edge + 1));
        let Some(to) = to else { continue };
        predecessors[to].push(from);
        if is_on_path[to] {
            latches.entry(to).or_default().push(from);
        } else if !is_seen[to] {
            path.push((to, 0));
        }
    }
    let body = |(header, mut pending): (usize, Vec<usize>)| {
        let mut members = vec![false; successors.len()];
        members[header] = true;
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut members[at], true) {
                pending.extend(&predecessors[at]);
            }
        }
        (header == 0 || !members[0]).then_some(members)
    };
    match latches.len() <= MAX_LOOPS {
        true => latches.into_iter().filter_map(body).collect(),
        false => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_path_belongs_to_its_loop_and_what_it_jumps_over_does_not() {
        // 0: nop; 1: nop; 2: jo 10; 4: jne 2; 6: jne 1; 8: nop; 9: ret; 10: jmp 4
        let loops = Loops::find(
            Arch::X86_64,
            b"\x90\x90\x70\x06\x75\xfc\x75\xf9\x90\xc3\xeb\xf8",
            0,
        );
        let depths = [0, 1, 2, 4, 6, 8, 10].map(|offset| loops.around(offset).count());
        assert_eq!(depths, [0, 1, 2, 2, 1, 0, 2]);
        const NOP: u32 = 0xd503_201f;
        let same = [
            NOP,
            NOP,
            0x5400_00a6,
            0x54ff_ffe1,
            0x54ff_ffa1,
            NOP,
            0xd65f_03c0,
            0x17ff_fffc,
        ];
        let loops = Loops::find(Arch::Aarch64, &crate::hotspot::aarch64::assemble(&same), 0);
        assert_eq!(
            [0, 4, 8, 12, 16, 20, 28].map(|offset| loops.around(offset).count()),
            depths
        );
    }
}

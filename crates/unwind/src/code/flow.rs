//! Where control can go in a function. Addresses are its module's.

use std::collections::BTreeSet;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};

use super::aarch64;
use crate::{Arch, Module};

pub(crate) const MAX_INSTRUCTION_BYTES: usize = 15;
const MAX_FUNCTION_BYTES: u64 = 1 << 20;
/// A search gives up after this many straight runs of code.
const MAX_RUNS: usize = 128;

/// A target is `None` if it comes from a register or from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Straight,
    SystemCall,
    Call(Option<u64>),
    Jump(Option<u64>),
    Branch(u64),
    Return,
    Trap,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub at: u64,
    pub next: u64,
    pub flow: Flow,
}

impl Step {
    pub fn decode(code: &[u8], at: u64) -> Option<Step> {
        let op = Decoder::with_ip(64, code, at, DecoderOptions::NONE).decode();
        (!op.is_invalid()).then(|| Step::of(&op))
    }

    fn of(op: &Instruction) -> Step {
        let target = op.near_branch_target();
        let flow = match op.flow_control() {
            FlowControl::Call if !op.is_stack_instruction() => Flow::SystemCall,
            FlowControl::Call => Flow::Call(Some(target)),
            FlowControl::IndirectCall => Flow::Call(None),
            FlowControl::UnconditionalBranch => Flow::Jump(Some(target)),
            FlowControl::IndirectBranch => Flow::Jump(None),
            FlowControl::ConditionalBranch => Flow::Branch(target),
            FlowControl::Return => Flow::Return,
            FlowControl::Exception | FlowControl::Interrupt => Flow::Trap,
            _ if op.mnemonic() == Mnemonic::Hlt => Flow::Trap,
            FlowControl::Next | FlowControl::XbeginXabortXend => Flow::Straight,
        };
        Step {
            at: op.ip(),
            next: op.next_ip(),
            flow,
        }
    }

    pub fn of_aarch64(word: u32, at: u64) -> Step {
        // A signed count of instructions, in so many bits from the lowest one up.
        let target = |lowest: u32, bits: u32| {
            let count = (word << (32 - lowest - bits)) as i32 >> (32 - bits);
            at.wrapping_add_signed(4 * i64::from(count))
        };
        let flow = match word >> 24 {
            0x94..=0x97 => Flow::Call(Some(target(0, 26))),
            0x14..=0x17 => Flow::Jump(Some(target(0, 26))),
            // `b.cond`, `cbz` and `cbnz`; then `tbz` and `tbnz`.
            0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::Branch(target(5, 19)),
            0x36 | 0x37 | 0xb6 | 0xb7 => Flow::Branch(target(5, 14)),
            0xd6 | 0xd7 => match word >> 21 & 7 {
                0 => Flow::Jump(None),
                1 => Flow::Call(None),
                _ => Flow::Return,
            },
            _ => Flow::Straight,
        };
        let next = at.wrapping_add(4);
        Step { at, next, flow }
    }

    /// Where a direct call or jump goes.
    pub fn target(&self) -> Option<u64> {
        match self.flow {
            Flow::Call(target) | Flow::Jump(target) => target,
            Flow::Branch(target) => Some(target),
            _ => None,
        }
    }

    /// Whether `pc` is known to be where it can lead.
    pub fn leads_to(&self, pc: u64) -> bool {
        match self.flow {
            Flow::Straight | Flow::SystemCall => pc == self.next,
            Flow::Branch(target) => pc == target || pc == self.next,
            Flow::Call(target) | Flow::Jump(target) => target == Some(pc),
            Flow::Return | Flow::Trap => false,
        }
    }
}

pub(crate) struct Function {
    pub range: Range<u64>,
    /// Its instructions that transfer control, by address.
    transfers: Vec<Step>,
    /// The target and the address of each direct jump, by target.
    jumps: Vec<(u64, u64)>,
    indirect_jumps: Vec<u64>,
}

/// What a function may have done last before it came to some place.
#[derive(Default)]
pub(crate) struct Past {
    /// Calls from which it gets there without another.
    pub calls: Vec<Step>,
    /// It may have made no call yet.
    pub may_be_fresh: bool,
}

impl Function {
    pub fn read(arch: Arch, module: &dyn Module, range: Range<u64>) -> Option<Function> {
        let size =
            (range.end.checked_sub(range.start)).filter(|&size| size <= MAX_FUNCTION_BYTES)?;
        let code = module.read_code(range.start, size as usize);
        if code.len() as u64 != size {
            return None;
        }
        let is_transfer = |step: &Step| !matches!(step.flow, Flow::Straight | Flow::SystemCall);
        let transfers: Vec<Step> = match arch {
            Arch::X86_64 => Decoder::with_ip(64, &code, range.start, DecoderOptions::NONE)
                .into_iter()
                .map(|op| Step::of(&op))
                .filter(is_transfer)
                .collect(),
            Arch::Aarch64 => aarch64::instructions(&code)
                .zip(range.clone().step_by(4))
                .map(|(word, at)| Step::of_aarch64(word, at))
                .filter(is_transfer)
                .collect(),
        };
        let (mut jumps, mut indirect_jumps) = (Vec::new(), Vec::new());
        for step in &transfers {
            match step.flow {
                Flow::Jump(Some(target)) | Flow::Branch(target) => jumps.push((target, step.at)),
                Flow::Jump(None) => indirect_jumps.push(step.at),
                _ => {}
            }
        }
        jumps.sort_unstable();
        Some(Function {
            range,
            transfers,
            jumps,
            indirect_jumps,
        })
    }

    /// The transfer that ends at `pc`.
    pub fn transfer_before(&self, pc: u64) -> Option<Step> {
        let found = self.transfers.binary_search_by_key(&pc, |step| step.next);
        found.ok().map(|index| self.transfers[index])
    }

    /// The code at `entry`, if that only jumps on. A whole PLT has one entry in the unwind tables.
    pub fn stub_at(&self, entry: u64) -> Option<Range<u64>> {
        const ENDBR64_BYTES: u64 = 4;
        let first = self.transfers.partition_point(|step| step.at < entry);
        let step = self.transfers.get(first)?;
        (step.flow == Flow::Jump(None) && step.at - entry <= ENDBR64_BYTES)
            .then_some(entry..step.next)
    }

    /// The target of the direct call that ends at `pc`.
    pub fn called_before(&self, pc: u64) -> Option<u64> {
        match self.transfer_before(pc)?.flow {
            Flow::Call(target) => target,
            _ => None,
        }
    }

    /// The other functions that it calls directly.
    pub fn callees(&self) -> BTreeSet<u64> {
        let target = |step: &Step| match step.flow {
            Flow::Call(target) => target.filter(|target| !self.range.contains(target)),
            _ => None,
        };
        self.transfers.iter().filter_map(target).collect()
    }

    /// Whether it may leave by a jump.
    pub fn may_hand_over(&self) -> bool {
        self.jumps_indirectly() || self.exits().next().is_some()
    }

    /// Its direct calls of the code in `range`.
    pub fn calls(&self, range: &Range<u64>) -> impl Iterator<Item = &Step> {
        let is_call =
            |step: &&Step| matches!(step.flow, Flow::Call(Some(to)) if range.contains(&to));
        self.transfers.iter().filter(is_call)
    }

    /// Where it jumps out to: its tail calls, and its cold part.
    pub fn exits(&self) -> impl Iterator<Item = u64> {
        let below = (self.jumps).partition_point(|&(target, _)| target < self.range.start);
        let above = (self.jumps).partition_point(|&(target, _)| target < self.range.end);
        (self.jumps[..below].iter().chain(&self.jumps[above..])).map(|&(target, _)| target)
    }

    pub fn jumps_indirectly(&self) -> bool {
        !self.indirect_jumps.is_empty()
    }

    /// Whether one run of the function can pass `from` and soon be at `to`.
    pub fn reaches(&self, from: u64, to: u64) -> bool {
        self.search_path(from, to) == Some(true)
    }

    /// Whether it must have returned and been called again, to pass `from` and then be at `to`.
    pub fn needs_new_call(&self, from: u64, to: u64) -> bool {
        self.range.contains(&to)
            && self.search_path(from, to) == Some(false)
            && self.calls(&self.range).next().is_none()
    }

    /// `None` if the search gave up.
    fn search_path(&self, from: u64, to: u64) -> Option<bool> {
        let (mut is_found, mut runs) = (false, 0);
        self.search_back(to, |start, end, _| {
            runs += 1;
            is_found |= (start..=end).contains(&from);
            !is_found
        });
        (is_found || runs < MAX_RUNS).then_some(is_found)
    }

    pub fn past(&self, place: u64) -> Past {
        let mut past = Past::default();
        self.search_back(place, |_, _, before| match before {
            Some(step) if matches!(step.flow, Flow::Call(_)) => {
                if past.calls.iter().all(|call| call.at != step.at) {
                    past.calls.push(step);
                }
                false
            }
            _ => {
                past.may_be_fresh |= before.is_none();
                true
            }
        });
        past
    }

    /// Visits the straight runs that lead to `place`, nearest first. `visit` is given a run's
    /// first and last address and the transfer before it, and says whether to go on through that.
    fn search_back(&self, place: u64, mut visit: impl FnMut(u64, u64, Option<Step>) -> bool) {
        let mut ends = vec![place];
        for index in 0..MAX_RUNS {
            let Some(&end) = ends.get(index) else { return };
            let count = self.transfers.partition_point(|step| step.next <= end);
            let before = self.transfers[..count].last().copied();
            let start = before.map_or(self.range.start, |step| step.next);
            let goes_on = visit(start, end, before);
            let (falls_in, cases) = match before.map(|step| (step.flow, step.at)) {
                Some((Flow::Call(_) | Flow::Branch(_), at)) => (goes_on.then_some(at), &[][..]),
                // Nothing falls into a case of a switch.
                Some(_) => (None, &self.indirect_jumps[..]),
                None => (None, &[][..]),
            };
            let first = self.jumps.partition_point(|&(target, _)| target < start);
            let jumps = self.jumps[first..].iter();
            let jumps = jumps.map_while(|&(target, at)| (target <= end).then_some(at));
            for at in (falls_in
                .into_iter()
                .chain(jumps)
                .chain(cases.iter().copied()))
            .take(MAX_RUNS)
            {
                if ends.len() < MAX_RUNS && !ends.contains(&at) {
                    ends.push(at);
                }
            }
        }
    }
}

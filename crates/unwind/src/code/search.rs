//! Searches x86-64 code for a path from a pc to the function's return.
//!
//! Any real path gives the right rule. The danger lies in paths that the program never takes:
//! past a call that does not return, or on from an indirect jump. Each of those adds doubt, and
//! the least doubtful path goes first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic,
    Register,
};
use rustc_hash::FxHashSet;

use super::flow::MAX_INSTRUCTION_BYTES;
use super::machine::Machine;
use super::surroundings::Surroundings;
use crate::Module;
use crate::rule::{GeneralRule, Value};

const MAX_INSTRUCTIONS: u32 = 20_000;
const MAX_PATHS: usize = 1024;
const MAX_FINAL_CALLS: usize = 8;
const MAX_RULES: usize = 2;
const WINDOW: usize = 2048;
/// `mov %rsp, %rbp`.
const SET_FRAME_POINTER: &[u8] = b"\x48\x89\xe5";

/// The doubt of going on after a call,
const CALL: u32 = 1;
/// after a call that padding follows,
const PADDED_CALL: u32 = 16;
/// and with the likelier and the less likely reading of an indirect jump.
const LIKELY: u32 = 1 << 10;
const UNLIKELY: u32 = 2 << 10;

/// The rules of the paths from `pc`, the likeliest first.
pub(super) fn rules(
    module: &dyn Module,
    pc: u64,
    exact: bool,
    near: &Surroundings,
) -> Vec<GeneralRule> {
    let mut search = Search {
        code: Window {
            module,
            start: 0,
            bytes: Vec::new(),
        },
        info: InstructionInfoFactory::new(),
        queue: BTreeMap::new(),
        budget: MAX_INSTRUCTIONS,
    };
    let mut start = Path {
        machine: Machine::new(),
        doubt: 0,
        last_call: None,
        final_calls: Vec::new(),
        released_stack: false,
    };
    if !exact {
        search.step_over_call(&mut start, pc);
    } else if near.has(SET_FRAME_POINTER, [SET_FRAME_POINTER.len()]) {
        start.machine.join_sp_to_fp();
    }
    search.push(Next::Run(pc), start, 0);
    search.finish()
}

#[derive(Clone)]
struct Path {
    machine: Machine,
    doubt: u32,
    /// The sp of the latest call, until sp changes.
    last_call: Option<Value>,
    /// The sp of each call that padding or a prologue followed, which may have ended its function.
    final_calls: Vec<Value>,
    /// The last change to sp shrank the frame, as an epilogue does.
    released_stack: bool,
}

/// Forward code comes first, since the return is mostly near the function's end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Run(u64),
    Return,
}

struct Search<'a> {
    code: Window<'a>,
    info: InstructionInfoFactory,
    /// Paths by doubt and next step. The last part only makes the keys distinct.
    queue: BTreeMap<(u32, Reverse<Next>, u32), Path>,
    budget: u32,
}

impl Search<'_> {
    fn push(&mut self, next: Next, mut path: Path, doubt: u32) {
        path.doubt += doubt;
        let key = (path.doubt, Reverse(next), self.budget);
        self.queue.insert(key, path);
        if self.queue.len() > MAX_PATHS {
            self.queue.pop_last();
        }
    }

    fn finish(mut self) -> Vec<GeneralRule> {
        let mut rules = Vec::new();
        let mut visited = FxHashSet::default();
        while let Some(((doubt, Reverse(next), _), path)) = self.queue.pop_first() {
            match next {
                Next::Run(address) if visited.insert(address) => {
                    self.run_block(address, path);
                }
                Next::Run(_) => {}
                Next::Return => {
                    rules.extend(path.rule().filter(|rule| !rules.contains(rule)));
                    if rules.len() == MAX_RULES || (!rules.is_empty() && doubt < LIKELY) {
                        break;
                    }
                }
            }
        }
        rules
    }

    /// Runs up to the next transfer of control, and queues what may follow.
    fn run_block(&mut self, mut address: u64, mut path: Path) -> Option<()> {
        let mut previous = Mnemonic::INVALID;
        loop {
            self.budget = self.budget.checked_sub(1)?;
            let op = self.code.decode(address)?;
            address = op.next_ip();
            match op.flow_control() {
                _ if op.mnemonic() == Mnemonic::Hlt => return None,
                FlowControl::Call | FlowControl::IndirectCall if op.is_stack_instruction() => {
                    let doubt = self.step_over_call(&mut path, address);
                    self.push(Next::Run(address), path, doubt);
                }
                FlowControl::Call => {
                    // A system call, which may be `exit`.
                    path.machine.run(&op, &mut self.info)?;
                    self.push(Next::Run(address), path, CALL);
                }
                FlowControl::Next | FlowControl::XbeginXabortXend => {
                    path.run(&op, &mut self.info)?;
                    previous = op.mnemonic();
                    continue;
                }
                FlowControl::ConditionalBranch => {
                    self.push(Next::Run(op.near_branch_target()), path.clone(), 0);
                    self.push(Next::Run(address), path, 0);
                }
                FlowControl::UnconditionalBranch => {
                    self.push(Next::Run(op.near_branch_target()), path, 0);
                }
                FlowControl::IndirectBranch => self.jump_indirectly(&op, previous, path),
                // V8 drops arguments as it returns. Its callers do not depend on their sp.
                FlowControl::Return if matches!(op.code(), Code::Retnq | Code::Retnq_imm16) => {
                    self.push(Next::Return, path, 0)
                }
                _ => {}
            }
            return Some(());
        }
    }

    /// Notes a call that returns to `address`, and gives the doubt that it does.
    fn step_over_call(&mut self, path: &mut Path, address: u64) -> u32 {
        let is_padded = self.code.decode(address).is_none_or(|next| {
            let padding = [Mnemonic::Nop, Mnemonic::Endbr64];
            padding.contains(&next.mnemonic())
        });
        path.last_call = path.machine.sp();
        if is_padded {
            path.doubt_last_call();
        }
        path.released_stack = false;
        if is_padded { PADDED_CALL } else { CALL }
    }

    /// An indirect jump is a tail call, or goes to a case of a switch. The cases are unknown, but
    /// one of them tends to come next.
    fn jump_indirectly(&mut self, op: &Instruction, previous: Mnemonic, mut path: Path) {
        if op.is_ip_rel_memory_operand() {
            if self.enters_lazy_binder(op) {
                path.machine.move_sp(16);
            }
            return self.push(Next::Return, path, 0);
        }
        let is_switch = !path.released_stack
            && (op.memory_index() != Register::None
                || op.has_segment_prefix()
                || matches!(previous, Mnemonic::Add | Mnemonic::Lea));
        let (tail_call, switch) = if is_switch {
            (UNLIKELY, LIKELY)
        } else {
            (LIKELY, UNLIKELY)
        };
        if !path.released_stack {
            self.push(Next::Run(op.next_ip()), path.clone(), switch);
        }
        self.push(Next::Return, path, tail_call);
    }

    /// A PLT starts with `push GOT+8; jmp *GOT+16`, and by then has pushed two words.
    fn enters_lazy_binder(&mut self, jump: &Instruction) -> bool {
        self.code
            .decode(jump.ip().wrapping_sub(6))
            .is_some_and(|op| {
                op.code() == Code::Push_rm64
                    && op.is_ip_rel_memory_operand()
                    && op.ip_rel_memory_address().wrapping_add(8) == jump.ip_rel_memory_address()
            })
    }
}

impl Path {
    fn run(&mut self, op: &Instruction, info: &mut InstructionInfoFactory) -> Option<()> {
        let before = self.machine.sp()?;
        self.machine.run(op, info)?;
        let after = self.machine.sp()?;
        if after != before {
            self.released_stack = match after.above(before) {
                Some(distance) => distance > 0,
                None => op.mnemonic() == Mnemonic::Leave,
            };
            if !self.released_stack {
                self.doubt_last_call();
            }
            self.last_call = None;
        }
        Some(())
    }

    fn doubt_last_call(&mut self) {
        let sp = self.last_call.filter(|sp| !self.final_calls.contains(sp));
        self.final_calls.extend(sp);
        self.final_calls.truncate(MAX_FINAL_CALLS);
    }

    fn rule(&self) -> Option<GeneralRule> {
        // A function aligns the stack before it calls. A path that returns with the sp of a call
        // has run off the end of its function and through the next one.
        if self.final_calls.contains(&self.machine.sp()?) {
            return None;
        }
        self.machine.rule()
    }
}

/// The stretch of code that was read last.
struct Window<'a> {
    module: &'a dyn Module,
    start: u64,
    bytes: Vec<u8>,
}

impl Window<'_> {
    fn decode(&mut self, address: u64) -> Option<Instruction> {
        let is_last = self.bytes.len() < WINDOW;
        let needed = if is_last { 1 } else { MAX_INSTRUCTION_BYTES };
        if self.from(address).len() < needed {
            self.start = address;
            self.bytes = self.module.read_code(address, WINDOW);
        }
        let op = Decoder::with_ip(64, self.from(address), address, DecoderOptions::NONE).decode();
        (!op.is_invalid()).then_some(op)
    }

    fn from(&self, address: u64) -> &[u8] {
        let offset = usize::try_from(address.wrapping_sub(self.start)).ok();
        let rest = offset.and_then(|offset| self.bytes.get(offset..));
        rest.unwrap_or_default()
    }
}

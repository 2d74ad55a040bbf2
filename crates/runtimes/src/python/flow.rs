//! Follows values through the x86-64 code of the function that runs bytecode.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register,
};
use pitot_unwind::dwarf_number;
use rustc_hash::FxHashSet;

// Registers go by their numbers in DWARF.
const RAX: u8 = 0;
pub(super) const RSI: u8 = 4;
pub(super) const RDI: u8 = 5;
pub(super) const RBP: u8 = 6;
pub(super) const RSP: u8 = 7;

const MAX_STEPS: usize = 4000;

pub(super) struct Part {
    pub start: u64,
    pub bytes: Vec<u8>,
}

pub(super) struct Function {
    /// The first starts at the entry.
    pub parts: Vec<Part>,
    pub has_frame_pointer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Location {
    Register(u8),
    /// At an offset from the stack pointer or the frame pointer.
    Slot(u8, i64),
}

/// In terms of what the locations held where the path began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    /// Plus a constant, or plus something that varies.
    Copy(Location, Option<i64>),
    /// Loaded from an offset of what the location pointed to, and perhaps added to.
    Field(Location, i64),
    Unknown,
}

/// One way through the code.
#[derive(Clone)]
pub(super) struct Path {
    pub steps: usize,
    pub has_call: bool,
    has_frame_pointer: bool,
    registers: [Value; 16],
    /// Those that were written.
    slots: Vec<(Location, Value)>,
}

impl Part {
    pub fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.bytes.len() as u64)
    }

    fn decoder_at(&self, pc: u64) -> Option<Decoder<'_>> {
        let offset = self.range().contains(&pc).then(|| pc - self.start)?;
        let bytes = &self.bytes[offset as usize..];
        Some(Decoder::with_ip(64, bytes, pc, DecoderOptions::NONE))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        self.decoder_at(self.start).into_iter().flatten()
    }

    pub fn jumps_out(&self) -> Vec<u64> {
        let jumps = (self.instructions()).filter(|it| it.is_jcc_near() || it.is_jmp_near());
        let targets = jumps.map(|jump| jump.near_branch_target());
        targets.filter(|it| !self.range().contains(it)).collect()
    }
}

impl Function {
    pub fn new(parts: Vec<Part>) -> Self {
        let mut prologue = parts.iter().take(1).flat_map(Part::instructions).take(16);
        let has_frame_pointer = prologue.any(|it| {
            it.mnemonic() == Mnemonic::Mov
                && (it.op0_register(), it.op1_register()) == (Register::RBP, Register::RSP)
        });
        drop(prologue);
        Self {
            parts,
            has_frame_pointer,
        }
    }

    /// Shows `visit` each instruction that may run from `pc` up to a dispatch, with a path that
    /// leads to it. Paths with fewer branches taken come first.
    pub fn explore(&self, pc: u64, mut visit: impl FnMut(&Instruction, &Path) -> ControlFlow<()>) {
        let mut factory = InstructionInfoFactory::new();
        let mut seen = FxHashSet::default();
        let mut queue = VecDeque::from([(pc, Path::new(self.has_frame_pointer))]);
        while let Some((pc, mut path)) = queue.pop_front() {
            let decoder = self.parts.iter().find_map(|part| part.decoder_at(pc));
            for instruction in decoder.into_iter().flatten() {
                if !seen.insert(instruction.ip()) {
                    break;
                }
                if seen.len() > MAX_STEPS || visit(&instruction, &path).is_break() {
                    return;
                }
                path.run(&instruction, &mut factory);
                let target = instruction.near_branch_target();
                match instruction.flow_control() {
                    FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => {}
                    FlowControl::ConditionalBranch => queue.push_back((target, path.clone())),
                    FlowControl::UnconditionalBranch => {
                        queue.push_front((target, path));
                        break;
                    }
                    _ => break,
                }
            }
        }
    }
}

/// Each opcode's code ends in a jump through the table of opcodes.
pub(super) fn is_dispatch(instruction: &Instruction) -> bool {
    instruction.flow_control() == FlowControl::IndirectBranch
        && !instruction.is_ip_rel_memory_operand()
}

fn number(register: Register) -> Option<usize> {
    dwarf_number(register.full_register()).filter(|&number| register.is_gpr() && number < 16)
}

impl Value {
    fn plus(self, constant: Option<i64>) -> Self {
        match self {
            Self::Copy(origin, sum) => {
                Self::Copy(origin, sum.zip(constant).map(|(a, b)| a.wrapping_add(b)))
            }
            other => other,
        }
    }
}

impl Path {
    fn new(has_frame_pointer: bool) -> Self {
        let start = |number| Value::Copy(Location::Register(number as u8), Some(0));
        Self {
            steps: 0,
            has_call: false,
            has_frame_pointer,
            registers: std::array::from_fn(start),
            slots: Vec::new(),
        }
    }

    /// What a location holds now. A slot is relative to its register as that is now.
    pub fn value(&self, location: Location) -> Value {
        match location {
            Location::Register(number) => self.registers[usize::from(number)],
            Location::Slot(base, offset) => {
                self.load(self.registers[usize::from(base)].plus(Some(offset)))
            }
        }
    }

    /// A slot that holds `value`, relative to the registers as they are now.
    pub fn slot_with(&self, value: Value) -> Option<Location> {
        let base = if self.has_frame_pointer { RBP } else { RSP };
        let slot = self.slots.iter().find(|(_, held)| *held == value)?.0;
        match (slot, self.registers[usize::from(base)]) {
            (Location::Slot(_, offset), Value::Copy(_, Some(moved))) => {
                Some(Location::Slot(base, offset.wrapping_sub(moved)))
            }
            _ => None,
        }
    }

    pub fn register(&self, register: Register) -> Value {
        let number = number(register).filter(|_| register.is_gpr64());
        number.map_or(Value::Unknown, |number| self.registers[number])
    }

    /// The address of the instruction's operand in memory.
    pub fn address(&self, instruction: &Instruction) -> Value {
        let is_constant = instruction.memory_index() == Register::None;
        let displacement = is_constant.then(|| instruction.memory_displacement64() as i64);
        self.register(instruction.memory_base()).plus(displacement)
    }

    fn slot_at(&self, address: Value) -> Option<Location> {
        match address {
            Value::Copy(Location::Register(base), Some(offset))
                if base == RSP || (base == RBP && self.has_frame_pointer) =>
            {
                Some(Location::Slot(base, offset))
            }
            _ => None,
        }
    }

    fn load(&self, address: Value) -> Value {
        match (self.slot_at(address), address) {
            (Some(slot), _) => (self.slots.iter().find(|(other, _)| *other == slot))
                .map_or(Value::Copy(slot, Some(0)), |(_, value)| *value),
            (None, Value::Copy(origin, Some(offset))) => Value::Field(origin, offset),
            _ => Value::Unknown,
        }
    }

    fn store(&mut self, address: Value, value: Value) {
        if let Some(slot) = self.slot_at(address) {
            self.slots.retain(|(other, _)| *other != slot);
            self.slots.push((slot, value));
        }
    }

    fn operand(&self, instruction: &Instruction, index: u32) -> Value {
        match instruction.op_kind(index) {
            OpKind::Register => self.register(instruction.op_register(index)),
            OpKind::Memory if instruction.memory_size().size() == 8 => {
                self.load(self.address(instruction))
            }
            _ => Value::Unknown,
        }
    }

    fn move_stack(&mut self, bytes: i64) {
        let pointer = &mut self.registers[usize::from(RSP)];
        *pointer = pointer.plus(Some(bytes));
    }

    fn run(&mut self, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        self.steps += 1;
        let (first, second) = (self.operand(instruction, 0), self.operand(instruction, 1));
        let constant = instruction.try_immediate(1).ok().map(|it| it as i64);
        let result = match instruction.mnemonic() {
            Mnemonic::Mov => second,
            Mnemonic::Lea => self.address(instruction),
            Mnemonic::Add if first == Value::Unknown => second.plus(None),
            Mnemonic::Add => first.plus(constant),
            Mnemonic::Sub => first.plus(constant.map(i64::wrapping_neg)),
            Mnemonic::Push => {
                self.move_stack(-8);
                return self.store(self.registers[usize::from(RSP)], first);
            }
            Mnemonic::Pop => {
                let top = self.value(Location::Slot(RSP, 0));
                self.move_stack(8);
                top
            }
            // The compiler keeps values in any register that it knows the callee to spare.
            Mnemonic::Call => {
                self.has_call = true;
                return self.registers[usize::from(RAX)] = Value::Unknown;
            }
            _ => return self.forget_written(instruction, factory),
        };
        let register = instruction.op0_register();
        match number(register) {
            Some(number) if register.is_gpr64() => self.registers[number] = result,
            Some(number) => self.registers[number] = Value::Unknown,
            None => self.store(self.address(instruction), result),
        }
    }

    fn forget_written(&mut self, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
        let is_write = |access| matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite);
        let info = factory.info(instruction);
        if info.used_memory().iter().any(|it| is_write(it.access())) {
            for offset in (0..instruction.memory_size().size() as i64).step_by(8) {
                self.store(self.address(instruction).plus(Some(offset)), Value::Unknown);
            }
        }
        for used in info.used_registers() {
            if let Some(number) = number(used.register()).filter(|_| is_write(used.access())) {
                self.registers[number] = Value::Unknown;
            }
        }
    }
}

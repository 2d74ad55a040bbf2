//! Runs x86-64 instructions on symbolic values, to learn what they do to the stack.

use iced_x86::{
    Code, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, OpKind,
    Register,
};

use crate::Arch;
use crate::rule::{GeneralRule, Source, Value};

const FP: usize = 6;
const SP: usize = 7;
/// Stands in a [`Value`] for a stack pointer that was aligned or moved by an unknown amount.
const FIRST_OPAQUE: u8 = 16;
/// Once this many words are known, only pushes add more.
const MAX_MOVED_WORDS: usize = 48;
const MAX_WORDS: usize = 128;

/// Registers and memory in terms of their values at the start. `None` is an unknown value.
#[derive(Clone)]
pub(super) struct Machine {
    registers: [Option<Value>; 16],
    /// Addresses and what was written there. Writes to unknown addresses are taken to spare the
    /// words that matter.
    written: Vec<(Value, Option<Value>)>,
    next_opaque: u8,
}

impl Machine {
    pub fn new() -> Machine {
        Machine {
            registers: std::array::from_fn(|number| Some(Value::new(number as u8, 0))),
            written: Vec::new(),
            next_opaque: FIRST_OPAQUE,
        }
    }

    /// Notes that sp equals fp, so that a word pushed through one is found through the other.
    pub fn join_sp_to_fp(&mut self) {
        self.registers[SP] = self.registers[FP];
    }

    pub fn sp(&self) -> Option<Value> {
        self.registers[SP]
    }

    /// Runs an instruction that does not branch. `None` if the state grew past its bounds.
    pub fn run(&mut self, op: &Instruction, info: &mut InstructionInfoFactory) -> Option<()> {
        let is_word = |index| match op.op_kind(index) {
            OpKind::Register => op.op_register(index).is_gpr64(),
            _ => op.memory_size().size() == 8,
        };
        let moved = i64::from(op.stack_pointer_increment());
        match op.mnemonic() {
            Mnemonic::Mov if is_word(0) => self.write(op, 0, self.read(op, 1)),
            Mnemonic::Lea if is_word(0) => self.write(op, 0, self.address(op)),
            Mnemonic::Xchg if is_word(0) => {
                let (first, second) = (self.read(op, 0), self.read(op, 1));
                self.write(op, 0, second);
                self.write(op, 1, first);
            }
            Mnemonic::Add | Mnemonic::Sub if op.op0_register().is_gpr64() => {
                let sign = if op.mnemonic() == Mnemonic::Add {
                    1
                } else {
                    -1
                };
                let operands = self.read(op, 0).zip(op.try_immediate(1).ok());
                let sum = operands.and_then(|(value, amount)| value.plus(sign * amount as i64));
                self.write(op, 0, sum);
            }
            Mnemonic::Push | Mnemonic::Pushfq => {
                let value = (op.op_count() > 0).then(|| self.read(op, 0)).flatten();
                self.move_sp(moved);
                self.store(self.sp()?, value);
            }
            Mnemonic::Pop | Mnemonic::Popfq => {
                let value = self.load(self.sp()?);
                self.move_sp(moved);
                if op.op_count() > 0 {
                    self.write(op, 0, value.filter(|_| moved == 8));
                }
            }
            _ if op.code() == Code::Leaveq => {
                self.join_sp_to_fp();
                self.registers[FP] = self.sp().and_then(|sp| self.load(sp));
                self.move_sp(8);
            }
            _ => self.forget_outputs(op, info),
        }
        if self.sp().is_none() {
            self.registers[SP] = Some(Value::new(self.next_opaque, 0));
            self.next_opaque = self.next_opaque.checked_add(1)?;
        }
        (self.written.len() <= MAX_WORDS).then_some(())
    }

    pub fn move_sp(&mut self, amount: i64) {
        self.registers[SP] = self.sp().and_then(|sp| sp.plus(amount));
    }

    /// The rule for the starting point, given that the return address is now on top of the stack.
    pub fn rule(&self) -> Option<GeneralRule> {
        let real = |value: Option<Value>| value.filter(|value| value.register < FIRST_OPAQUE);
        let cfa = real(self.sp()?.plus(8))?;
        if cfa.above(Value::new(SP as u8, 0)).is_some_and(|n| n < 0) {
            return None;
        }
        let changed = Arch::X86_64.preserved().iter().filter_map(|&register| {
            let value = real(self.registers[usize::from(register)]);
            (value != Some(Value::new(register, 0)))
                .then(|| (register, value.map_or(Source::Unknown, Source::Value)))
        });
        Some(GeneralRule {
            cfa: Source::Value(cfa),
            return_address: Source::Value(real(self.load(self.sp()?))?),
            registers: changed.collect(),
            is_signal: false,
        })
    }

    fn forget_outputs(&mut self, op: &Instruction, info: &mut InstructionInfoFactory) {
        let info = info.info_options(op, InstructionInfoOptions::NO_MEMORY_USAGE);
        for used in info.used_registers() {
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead)
                && let Some(number) = number(used.register().full_register())
            {
                self.registers[number] = None;
            }
        }
    }

    fn address(&self, op: &Instruction) -> Option<Value> {
        let is_segmented = matches!(op.segment_prefix(), Register::FS | Register::GS);
        if op.memory_index() != Register::None || is_segmented {
            return None;
        }
        self.registers[number(op.memory_base())?]?.plus(op.memory_displacement64() as i64)
    }

    fn read(&self, op: &Instruction, operand: u32) -> Option<Value> {
        match op.op_kind(operand) {
            OpKind::Register => self.registers[number(op.op_register(operand))?],
            OpKind::Memory => self.load(self.address(op)?),
            _ => None,
        }
    }

    fn write(&mut self, op: &Instruction, operand: u32, value: Option<Value>) {
        if op.op_kind(operand) == OpKind::Register {
            if let Some(number) = number(op.op_register(operand).full_register()) {
                self.registers[number] = value;
            }
        } else if let Some(address) = self.address(op)
            && (self.written.len() < MAX_MOVED_WORDS || self.find(address).is_some())
        {
            self.store(address, value);
        }
    }

    fn find(&self, address: Value) -> Option<usize> {
        self.written.iter().position(|word| word.0 == address)
    }

    fn load(&self, address: Value) -> Option<Value> {
        match self.find(address) {
            Some(index) => self.written[index].1,
            None => address.load(),
        }
    }

    fn store(&mut self, address: Value, value: Option<Value>) {
        match self.find(address) {
            Some(index) => self.written[index].1 = value,
            None => self.written.push((address, value)),
        }
    }
}

/// The DWARF number of a 64-bit general register.
pub fn number(register: Register) -> Option<usize> {
    const FROM_ENCODING: [usize; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
    let encoding = register.is_gpr64().then(|| register.number())?;
    FROM_ENCODING.get(encoding).copied()
}

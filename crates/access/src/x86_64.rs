//! x86-64 instructions as steps.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register, UsedMemory,
};
use pitot_unwind::dwarf_number;

use crate::step::{Assignment, Flow, Formula, Kind, Part, Shape, Step, Term};

const RCX: u8 = 2;
const RSP: u8 = 7;

/// Each instruction's offset and flow.
pub(crate) fn flows(start: u64, code: &[u8]) -> Vec<(u32, Flow)> {
    let mut all = Vec::new();
    for instruction in Decoder::with_ip(64, code, start, DecoderOptions::NONE) {
        let offset = instruction.ip().wrapping_sub(start) as u32;
        if instruction.is_invalid() {
            // Nothing after it can be trusted, and that may jump anywhere.
            all.push((offset, Flow::Indirect));
            break;
        }
        all.push((offset, flow(&instruction)));
    }
    all
}

pub(crate) fn flow(instruction: &Instruction) -> Flow {
    match instruction.flow_control() {
        FlowControl::Next => Flow::Next,
        FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend => {
            Flow::Branch(instruction.near_branch_target())
        }
        FlowControl::UnconditionalBranch => Flow::Jump(instruction.near_branch_target()),
        // Without an index it is a tail call, through the GOT or a table of methods.
        FlowControl::IndirectBranch
            if instruction.op0_kind() == OpKind::Register
                || instruction.memory_index() != Register::None =>
        {
            Flow::Indirect
        }
        _ => Flow::Away,
    }
}

pub(crate) fn step(address: u64, code: &[u8]) -> Step {
    let instruction = Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode();
    if instruction.is_invalid() {
        return Step::UNKNOWN;
    }
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(&instruction);
    let written = (info.used_registers().iter())
        .filter(|used| matches!(kind(used.access()), Some(Kind::Write | Kind::Update)))
        .filter_map(|used| number(used.register().full_register()))
        .fold(0, |all, register| all | 1 << register);
    // Of a copy this is the destination, and of `push [x]` it is not the stack.
    let memory = info.used_memory();
    let memory = (memory.iter().find(|used| used.base() != Register::RSP)).or(memory.first());
    let repeats = instruction.has_rep_prefix() || instruction.has_repne_prefix();
    Step {
        flow: flow(&instruction),
        operand: memory.and_then(|used| operand(&instruction, used)),
        repeats_by: (repeats && instruction.is_string_instruction()).then_some(RCX),
        written,
        result: result(&instruction),
    }
}

fn kind(access: OpAccess) -> Option<Kind> {
    match access {
        OpAccess::Read | OpAccess::CondRead => Some(Kind::Read),
        OpAccess::Write | OpAccess::CondWrite => Some(Kind::Write),
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => Some(Kind::Update),
        OpAccess::None | OpAccess::NoMemAccess => None,
    }
}

fn number(register: Register) -> Option<u8> {
    dwarf_number(register).map(|number| number as u8)
}

fn operand(instruction: &Instruction, used: &UsedMemory) -> Option<(Shape, Option<Formula>)> {
    use Mnemonic::{Bt, Btc, Btr, Bts};
    let size = match used.memory_size().size() {
        0 => instruction.memory_size().size().max(1),
        size => size,
    };
    let shape = Shape {
        kind: kind(used.access())?,
        size: size as u32,
    };
    // A sample has no segment's base, and a bit's number may reach beyond the operand.
    let is_hidden = used.segment() == Register::GS
        || (matches!(instruction.mnemonic(), Bt | Btc | Btr | Bts)
            && instruction.op1_kind() == OpKind::Register);
    let address = match used.base() {
        _ if is_hidden => None,
        Register::None if instruction.is_ip_rel_memory_operand() => {
            Some(Formula::relative(instruction.ip_rel_memory_address()))
        }
        base => sum(base, used.index(), used.scale(), used.displacement()),
    };
    let in_segment = |formula| Formula {
        is_of_thread: used.segment() == Register::FS,
        ..formula
    };
    Some((shape, address.map(in_segment)))
}

/// `None` for a vector of indices, and for registers of less than 64 bits.
fn sum(base: Register, index: Register, scale: u32, displacement: u64) -> Option<Formula> {
    let term = |register, scale| match register {
        Register::None => Some(None),
        _ => Some(Some(Term {
            scale,
            ..Term::of(number(register)?)
        })),
    };
    let terms = [term(base, 1)?, term(index, scale.into())?];
    Some(Formula::sum(terms, displacement))
}

/// For the instructions with which compilers form addresses.
fn result(instruction: &Instruction) -> Option<Assignment> {
    use Mnemonic::{Add, And, Dec, Inc, Lea, Mov, Movsxd, Movzx, Pop, Push, Shl, Shr, Sub};
    let register = |position| {
        (instruction.op_kind(position) == OpKind::Register)
            .then(|| instruction.op_register(position))
    };
    let mnemonic = instruction.mnemonic();
    if mnemonic == Push || (mnemonic == Pop && register(0).is_some_and(|it| it != Register::RSP)) {
        let change = i64::from(instruction.stack_pointer_increment());
        return Some((RSP, Formula::offset(RSP, change as u64)));
    }
    let target = register(0).filter(|target| target.is_gpr32() || target.is_gpr64())?;
    let own = number(target.full_register())?;
    let source = register(1).and_then(|source| number(source.full_register()));
    let immediate = instruction.try_immediate(1).ok();
    let count = immediate.map(|count| count as u32 % (8 * target.size() as u32));
    let term = |register, part, scale| {
        Some(Term {
            register,
            part,
            scale,
        })
    };
    let formula = match (mnemonic, source, immediate) {
        (Lea, ..) if instruction.is_ip_rel_memory_operand() => {
            Formula::relative(instruction.ip_rel_memory_address())
        }
        (Lea, ..) => sum(
            instruction.memory_base(),
            instruction.memory_index(),
            instruction.memory_index_scale(),
            instruction.memory_displacement64(),
        )?,
        (Mov, Some(source), _) => Formula::offset(source, 0),
        (Mov, _, Some(value)) => Formula::sum([None; 2], value),
        (Movsxd, Some(source), _) => Formula::sum([term(source, Part::Signed32, 1), None], 0),
        (Movzx, Some(source), _) => match register(1)? {
            Register::AH | Register::BH | Register::CH | Register::DH => return None,
            narrow => Formula::offset(source, 0).masked((1 << (8 * narrow.size())) - 1),
        },
        (Add, Some(source), _) => Formula::sum([own, source].map(Term::of).map(Some), 0),
        (Add, _, Some(value)) => Formula::offset(own, value),
        (Sub, _, Some(value)) => Formula::offset(own, value.wrapping_neg()),
        (Inc, ..) => Formula::offset(own, 1),
        (Dec, ..) => Formula::offset(own, u64::MAX),
        (And, _, Some(mask)) => Formula::offset(own, 0).masked(mask),
        (Shl, ..) => Formula::sum([term(own, Part::Whole, 1 << count?), None], 0),
        (Shr, ..) => Formula {
            shift: count?,
            ..Formula::offset(own, 0)
        },
        _ => return None,
    };
    let mask = u64::MAX >> (64 - 8 * target.size());
    Some((own, formula.masked(mask)))
}

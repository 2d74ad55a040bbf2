//! aarch64 instructions as steps. The decoder does not know SVE, so those stay unknown.

use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::{
    InstDecoder, Instruction, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode,
};

use crate::step::{Assignment, Flow, Formula, Kind, Part, Shape, Step, Term};

/// In all but a few operands, where it is the stack pointer.
const ZERO: u16 = 31;
/// What the instructions of pointer authentication change without naming it.
const SIGNED_REGISTERS: u32 = 1 << 17 | 1 << 30;

fn decode(code: &[u8]) -> Option<Instruction> {
    InstDecoder::default().decode(&mut U8Reader::new(code)).ok()
}

/// Each instruction's offset and flow.
pub(crate) fn flows(start: u64, code: &[u8]) -> Vec<(u32, Flow)> {
    let of_word = |(offset, word): (u32, &[u8; 4])| {
        let address = start.wrapping_add(offset.into());
        let flow = decode(word).map_or(Flow::Next, |instruction| flow(address, &instruction));
        (offset, flow)
    };
    let offsets = (0..).step_by(4);
    offsets.zip(code.as_chunks().0).map(of_word).collect()
}

fn flow(address: u64, instruction: &Instruction) -> Flow {
    use Opcode::*;
    let target = instruction
        .operands
        .iter()
        .find_map(|operand| match operand {
            Operand::PCOffset(offset) => Some(address.wrapping_add_signed(*offset)),
            _ => None,
        });
    match (instruction.opcode, target) {
        (B, Some(target)) => Flow::Jump(target),
        (Bcc(_) | BCcc(_) | CBZ | CBNZ | TBZ | TBNZ, Some(target)) => Flow::Branch(target),
        (BR | BRAA | BRAAZ | BRAB | BRABZ, _) => Flow::Indirect,
        (BL | BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ | RET | RETAA | RETAB, _) => Flow::Away,
        (SVC | BRK | HLT | UDF, _) => Flow::Away,
        _ => Flow::Next,
    }
}

pub(crate) fn step(address: u64, code: &[u8]) -> Step {
    let Some((word, instruction)) = code.first_chunk().and_then(|word| {
        let instruction = decode(word).filter(|it| it.opcode != Opcode::Invalid)?;
        Some((u32::from_le_bytes(*word), instruction))
    }) else {
        return Step::UNKNOWN;
    };
    let (flow, operands) = (flow(address, &instruction), &instruction.operands);
    let mut step = Step {
        flow,
        ..Step::UNKNOWN
    };
    let is_load_or_store = word & 0x0a00_0000 == 0x0800_0000;
    if !is_load_or_store {
        let is_system = word >> 25 == 0x6a;
        step.written = match flow {
            Flow::Next => bits(&operands[0]) | if is_system { SIGNED_REGISTERS } else { 0 },
            _ => 0,
        };
        step.result = result(address, &instruction);
    } else if matches!(instruction.opcode, Opcode::PRFM | Opcode::PRFUM) {
        step.written = 0;
    } else if let Some((kind, is_exclusive_store)) = kind(instruction.opcode)
        && let Some((formula, update)) = operands.iter().find_map(|own| place(address, own))
    {
        let size = size(word, &instruction);
        step.operand = Some((Shape { kind, size }, formula));
        step.written = match kind {
            Kind::Write if is_exclusive_store => bits(&operands[0]),
            Kind::Write => 0,
            _ => operands.iter().fold(0, |all, own| all | bits(own)),
        };
        if let Some((base, _)) = update {
            step.result = update.filter(|_| step.written >> base & 1 == 0);
            step.written |= 1 << base;
        }
    }
    step
}

/// The general registers that an operand is.
fn bits(operand: &Operand) -> u32 {
    match *operand {
        Operand::Register(_, ZERO) => 0,
        Operand::Register(_, number) | Operand::RegisterOrSP(_, number) => 1 << (number % 32),
        Operand::RegisterPair(_, first) => 0b11 << (first % 32),
        _ => 0,
    }
}

/// With whether it writes a status. `None` for those of tags and of signed pointers.
fn kind(opcode: Opcode) -> Option<(Kind, bool)> {
    const OTHERS: [&str; 6] = ["ldg", "ldraa", "ldrab", "stg", "stz", "st2g"];
    const UPDATES: [&str; 8] = [
        "cas", "swp", "ldadd", "ldclr", "ldeor", "ldset", "ldsm", "ldum",
    ];
    let name = opcode.to_string();
    let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let kind = match () {
        () if is_among(&OTHERS) => return None,
        () if is_among(&UPDATES) => Kind::Update,
        () if is_among(&["ld"]) => Kind::Read,
        () if is_among(&["st"]) => Kind::Write,
        () => return None,
    };
    Some((kind, is_among(&["stx", "stlx"])))
}

/// The address, and the new value of a base that is written back.
fn place(address: u64, operand: &Operand) -> Option<(Option<Formula>, Option<Assignment>)> {
    let moved = |base: u16, offset: i32| Formula::offset(base as u8, i64::from(offset) as u64);
    let indexed = |base: u16, index| Formula::sum([Some(Term::of(base as u8)), index], 0);
    Some(match *operand {
        Operand::PCOffset(offset) => {
            let literal = Formula::relative(address.wrapping_add_signed(offset));
            (Some(literal), None)
        }
        Operand::RegPreIndex(base, offset, writes_back) => {
            let formula = moved(base, offset);
            (Some(formula), writes_back.then_some((base as u8, formula)))
        }
        Operand::RegPostIndex(base, offset) => {
            let update = (base as u8, moved(base, offset));
            (Some(moved(base, 0)), Some(update))
        }
        Operand::RegPostIndexReg(base, step) => {
            let update = (base as u8, indexed(base, Some(Term::of(step as u8))));
            (Some(moved(base, 0)), Some(update))
        }
        Operand::RegRegOffset(base, index, _, style, amount) => {
            let index = extended(index, style, amount);
            (index.map(|index| indexed(base, Some(index))), None)
        }
        _ => return None,
    })
}

fn extended(register: u16, style: ShiftStyle, amount: u8) -> Option<Term> {
    let part = match style {
        _ if register == ZERO => return None,
        ShiftStyle::LSL | ShiftStyle::UXTX | ShiftStyle::SXTX => Part::Whole,
        ShiftStyle::UXTW => Part::Unsigned32,
        ShiftStyle::SXTW => Part::Signed32,
        _ => return None,
    };
    Some(Term {
        register: register as u8,
        part,
        scale: 1u64.checked_shl(amount.into())?,
    })
}

fn size(word: u32, instruction: &Instruction) -> u32 {
    use Opcode::*;
    let vector = |size: SIMDSizeCode| match size {
        SIMDSizeCode::B => 1,
        SIMDSizeCode::H => 2,
        SIMDSizeCode::S => 4,
        SIMDSizeCode::D => 8,
        SIMDSizeCode::Q => 16,
    };
    let general = |size| if size == SizeCode::X { 8 } else { 4 };
    let opcode = instruction.opcode;
    let is_pair = matches!(
        opcode,
        LDP | STP | LDNP | STNP | LDXP | LDAXP | STXP | STLXP
    );
    match instruction.operands {
        [Operand::SIMDRegister(size, _), ..] => vector(size) << u32::from(is_pair),
        [Operand::SIMDRegisterGroup(whole, _, element, count), ..] => {
            let is_replicated = matches!(opcode, LD1R | LD2R | LD3R | LD4R);
            vector(if is_replicated { element } else { whole }) * u32::from(count.max(1))
        }
        [Operand::SIMDRegisterGroupLane(_, element, count, _), ..] => {
            vector(element) * u32::from(count.max(1))
        }
        [Operand::RegisterPair(size, _), ..] => 2 * general(size),
        [_, Operand::Register(size, _), ..] if is_pair => 2 * general(size),
        _ if opcode == LDPSW => 8,
        _ if opcode == LDRSW => 4,
        [Operand::Register(size, _), Operand::PCOffset(_), ..] => general(size),
        _ => 1 << (word >> 30),
    }
}

/// For the instructions with which compilers form addresses.
fn result(address: u64, instruction: &Instruction) -> Option<Assignment> {
    use Opcode::{ADD, ADR, ADRP, AND, ORR, SUB};
    use Operand::{Imm64, ImmShift, Immediate, PCOffset, RegShift, Register, RegisterOrSP};
    let register = |operand| match operand {
        Register(_, ZERO) => None,
        Register(size, number) | RegisterOrSP(size, number) => Some((size, number as u8)),
        _ => None,
    };
    let [target, first, second, _] = instruction.operands;
    let (size, target) = register(target)?;
    let source = register(first).map(|(_, number)| number);
    let immediate = match second {
        Immediate(value) => Some(value.into()),
        ImmShift(value, shift) => u64::from(value).checked_shl(shift.into()),
        Imm64(value) => Some(value),
        _ => None,
    };
    let shifted = match second {
        RegShift(style, amount, _, number) => extended(number, style, amount),
        other => register(other).map(|(_, number)| Term::of(number)),
    };
    let formula = match (instruction.opcode, first, immediate) {
        (ADR, PCOffset(offset), _) => Formula::relative(address.wrapping_add_signed(offset)),
        (ADRP, PCOffset(offset), _) => {
            Formula::relative((address & !0xfff).wrapping_add_signed(offset))
        }
        (ADD, _, Some(value)) => Formula::offset(source?, value),
        (SUB, _, Some(value)) => Formula::offset(source?, value.wrapping_neg()),
        (AND, _, Some(mask)) => Formula::offset(source?, 0).masked(mask),
        (ADD, ..) => Formula::sum([Some(Term::of(source?)), Some(shifted?)], 0),
        (ORR, Register(_, ZERO), None) => Formula::sum([Some(shifted?), None], 0),
        _ => return None,
    };
    let mask = match size {
        SizeCode::X => u64::MAX,
        SizeCode::W => u32::MAX.into(),
    };
    Some((target, formula.masked(mask)))
}

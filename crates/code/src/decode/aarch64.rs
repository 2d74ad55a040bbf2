//! aarch64, through yaxpeax. That lacks SVE, whose instructions go by their group of encodings.

use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64::{
    InstDecoder, Instruction as Decoded, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode,
};

use super::{Callee, Effect, Expression, Flow, Instruction, Register, Step, Width, Work};

const NOP: u32 = 0xd503_201f;
const FRAME_POINTER: u16 = 29;
const SP_OR_ZERO: u16 = 31;

/// Each address with its word.
fn decode(start: u64, bytes: &[u8]) -> impl Iterator<Item = (u64, u32, Option<Decoded>)> {
    let decoder = InstDecoder::default();
    (0u64..)
        .zip(bytes.as_chunks::<4>().0)
        .map(move |(index, word)| {
            (
                start.wrapping_add(4 * index),
                u32::from_le_bytes(*word),
                decoder.decode(&mut U8Reader::new(word)).ok(),
            )
        })
}

pub(super) fn instructions(address: u64, bytes: &[u8]) -> impl Iterator<Item = Instruction> {
    decode(address, bytes).map(|(address, word, decoded)| Instruction {
        address,
        length: 4,
        flow: decoded.map_or(Flow::Next, |it| flow(address, &it)),
        work: match decoded {
            _ if word == NOP || word == 0 => Work::Padding,
            _ if word >> 25 & 0xf == 0b0010 => scalable_work(word),
            Some(it) => work(&it),
            None => Work::Other,
        },
    })
}

fn target(address: u64, it: &Decoded) -> Option<u64> {
    it.operands.iter().find_map(|operand| match operand {
        Operand::PCOffset(offset) => Some(address.wrapping_add_signed(*offset)),
        _ => None,
    })
}

fn flow(address: u64, it: &Decoded) -> Flow {
    use Opcode::*;
    match (it.opcode, target(address, it)) {
        (B, Some(target)) => Flow::Jump(target),
        (Bcc(_) | BCcc(_) | CBZ | CBNZ | TBZ | TBNZ, Some(target)) => Flow::Branch(target),
        (BL, Some(target)) => Flow::Call(Callee::At(target)),
        (BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ, _) => Flow::Call(Callee::Unknown),
        (BR | BRAA | BRAAZ | BRAB | BRABZ, _) => Flow::IndirectJump,
        (RET | RETAA | RETAB | RETAASPPC | RETABSPPC | RETAASPPCR | RETABSPPCR, _) => Flow::Leave,
        (UDF | BRK | HLT, _) => Flow::Trap,
        _ => Flow::Next,
    }
}

fn scalable_work(word: u32) -> Work {
    let width = Width::Scalable;
    let is_unpredicated = word & 0xff20_0000 == 0x0420_0000;
    match (word >> 24, word >> 12 & 0xf) {
        // `addvl`, `cntd`, `incd` and the like.
        (_, 0b0101 | 0b1110 | 0b1111) if is_unpredicated => Work::Other,
        // Logic, among which is `mov`; then `movprfx`.
        (_, 0b0011 | 0b1011) if is_unpredicated => Work::Either(width),
        // Mostly predicates, as of `whilelo` and `ptrue`.
        (0x25, _) => Work::Other,
        (0x05, _) => Work::Either(width),
        (0x80.., _) => Work::Transfer(width),
        _ => Work::Packed(width),
    }
}

fn bits(size: SIMDSizeCode) -> u16 {
    match size {
        SIMDSizeCode::Q => 128,
        _ => 64,
    }
}

/// Whether it touches memory, and then whether that is more than a spill or a constant.
fn touches_data(it: &Decoded) -> Option<bool> {
    it.operands.iter().find_map(|operand| match *operand {
        Operand::RegRegOffset(..) | Operand::RegPostIndexReg(..) => Some(true),
        Operand::RegPreIndex(base, ..) | Operand::RegPostIndex(base, _) => {
            Some(![FRAME_POINTER, SP_OR_ZERO].contains(&base))
        }
        Operand::PCOffset(_) if it.opcode == Opcode::LDR => Some(false),
        _ => None,
    })
}

fn work(it: &Decoded) -> Work {
    use Opcode::*;
    let vector = |operand: &Operand| match *operand {
        Operand::SIMDRegisterElements(size, ..) | Operand::SIMDRegisterGroup(size, ..) => {
            Some(bits(size))
        }
        Operand::SIMDRegister(SIMDSizeCode::Q, _) => Some(128),
        _ => None,
    };
    let width = it.operands.iter().filter_map(vector).max().map(Width::Bits);
    let is_float = (it.operands.iter()).any(|own| matches!(own, Operand::SIMDRegister(..)));
    match (touches_data(it), width, it.opcode) {
        (Some(false), ..) | (_, _, PRFM | PRFUM | MOVI | MVNI) => Work::Other,
        (Some(true), Some(width), LD1R | LD2R | LD3R | LD4R) => Work::Either(width),
        (Some(true), Some(width), _) => Work::Transfer(width),
        (Some(true), None, _) => Work::Scalar,
        (None, _, FMOV | INS | UMOV | SMOV) => Work::Copy,
        (None, Some(_), ORR) if it.operands[1] == it.operands[2] => Work::Copy,
        // `cnt` and a sum across the lanes are a scalar's count of bits.
        (
            None,
            Some(width),
            AND | ORR | ORN | EOR | BIC | NOT | BSL | BIT | BIF | DUP | EXT | TBL | TBX | ZIP1
            | ZIP2 | UZP1 | UZP2 | TRN1 | TRN2 | CNT | ADDV | UADDLV,
        ) => Work::Either(width),
        (None, Some(width), _) => Work::Packed(width),
        (None, None, _) if is_float => Work::ScalarFloat,
        (
            None,
            None,
            MADD | MSUB | SMADDL | SMSUBL | SMULH | UMADDL | UMSUBL | UMULH | UDIV | SDIV,
        ) => Work::Scalar,
        (None, None, _) if copied(it).is_some() => Work::Copy,
        (None, None, _) => Work::Other,
    }
}

fn general(operand: Operand) -> Option<Register> {
    match operand {
        Operand::Register(_, number)
        | Operand::RegisterOrSP(_, number)
        | Operand::RegShift(ShiftStyle::LSL, 0, _, number) => {
            (number < SP_OR_ZERO).then_some(number as Register)
        }
        _ => None,
    }
}

/// A bit for each general register.
fn registers_in(operand: &Operand) -> u32 {
    let bit = |number: u16| u32::from(number < SP_OR_ZERO) << (number % 32);
    match *operand {
        Operand::RegRegOffset(base, index, ..) => bit(base) | bit(index),
        Operand::Register(_, number)
        | Operand::RegisterOrSP(_, number)
        | Operand::RegShift(.., number)
        | Operand::RegPreIndex(number, ..)
        | Operand::RegPostIndex(number, _) => bit(number),
        _ => 0,
    }
}

/// The source of a `mov`.
fn copied(it: &Decoded) -> Option<Register> {
    let is_move =
        it.opcode == Opcode::ORR && matches!(it.operands[1], Operand::Register(_, SP_OR_ZERO));
    general(it.operands[2]).filter(|_| is_move)
}

fn immediate(operand: Operand) -> Option<u64> {
    match operand {
        Operand::Immediate(value) => Some(value.into()),
        Operand::Imm64(value) => Some(value),
        Operand::Imm16(value) => Some(value.into()),
        Operand::ImmShift(value, shift) => u64::from(value).checked_shl(shift.into()),
        _ => None,
    }
}

pub(super) fn effects(address: u64, bytes: &[u8]) -> Vec<Effect> {
    use Opcode::*;
    let effect = |address, it: Decoded| {
        let written = match it.opcode {
            STR | STRB | STRH | STUR | STURB | STURH | STP | CCMP | CCMN => 0,
            LDP | LDPSW | LDXP | LDAXP => 2,
            _ => usize::from(flow(address, &it) == Flow::Next),
        };
        let (written, others) = it.operands.split_at(written);
        let written = written.iter().filter_map(|own| general(*own));
        let reads = others.iter().fold(0, |all, own| all | registers_in(own));
        let result = u32::from(matches!(flow(address, &it), Flow::Call(_)));
        Effect {
            writes: written.fold(result, |all, own| all | 1 << own),
            reads,
            loads_by: if touches_data(&it) == Some(true) {
                reads
            } else {
                0
            },
            step: step(address, &it),
        }
    };
    decode(address, bytes)
        .map(|(address, _, it)| it.map_or(Effect::default(), |it| effect(address, it)))
        .collect()
}

fn step(address: u64, it: &Decoded) -> Option<Step> {
    use Opcode::*;
    let [first, second, third, _] = it.operands;
    let value = match (it.opcode, third) {
        (BR, _) => return Some(Step::JumpTo(Expression::Offset(general(first)?, 0))),
        (SUBS, _) if general(first).is_none() => {
            return Some(Step::Compare(Some(general(second)?), immediate(third)?));
        }
        // `hs` and `lo`, then `hi` and `ls`.
        (Bcc(condition @ (2 | 3 | 8 | 9)), _) => {
            let includes_limit = condition >= 8;
            return Some(Step::Guard { includes_limit });
        }
        (ADR, _) => Expression::Constant(target(address, it)?),
        (ADRP, _) => Expression::Constant(target(address & !0xfff, it)?),
        (ORR, _) => Expression::Offset(copied(it)?, 0),
        (AND, _) => Expression::Masked(immediate(third)?),
        (ADD, Operand::RegShift(style, shift, _, addend)) => Expression::Sum {
            base: general(second)?,
            addend: addend as Register,
            shift,
            extends_sign: matches!(
                style,
                ShiftStyle::SXTB | ShiftStyle::SXTH | ShiftStyle::SXTW
            ),
        },
        (ADD, Operand::Register(_, addend)) => Expression::Sum {
            base: general(second)?,
            addend: addend as Register,
            shift: 0,
            extends_sign: false,
        },
        (ADD, _) => Expression::Offset(general(second)?, immediate(third)?),
        (LDR | LDRB | LDRH | LDRSB | LDRSH | LDRSW, _) => {
            let Operand::RegRegOffset(base, index, ..) = second else {
                return None;
            };
            Expression::Load {
                base: Some(base as Register),
                index: Some(index as Register),
                displacement: 0,
                size: match (it.opcode, first) {
                    (LDRB | LDRSB, _) => 1,
                    (LDRH | LDRSH, _) => 2,
                    (LDR, Operand::Register(SizeCode::X, _)) => 8,
                    _ => 4,
                },
                is_signed: matches!(it.opcode, LDRSB | LDRSH | LDRSW),
            }
        }
        _ => return None,
    };
    Some(Step::Set(general(first)?, value))
}

//! x86-64, through iced.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction as Decoded, InstructionInfoFactory,
    MemorySize, Mnemonic, OpAccess, OpKind, Register as Named,
};

use super::{Callee, Effect, Expression, Flow, Instruction, Register, Step, Width, Work};

/// How the mnemonics begin, after any `v`.
const MOVES: [&str; 4] = ["mov", "lddqu", "maskmov", "pmaskmov"];
const LOGIC_AND_SHUFFLES: [&str; 22] = [
    "and",
    "or",
    "xor",
    "pand",
    "por",
    "pxor",
    "pternlog",
    "blend",
    "pblend",
    "shuf",
    "pshuf",
    "unpck",
    "punpck",
    "perm",
    "broadcast",
    "pbroadcast",
    "insert",
    "pinsr",
    "extract",
    "pextr",
    "align",
    "palign",
];
/// Of a register with itself, these give a constant.
const IDIOMS: [&str; 3] = ["xor", "pxor", "pcmpeq"];

fn decode(address: u64, bytes: &[u8]) -> impl Iterator<Item = Decoded> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter()
}

pub(super) fn instructions(address: u64, bytes: &[u8]) -> impl Iterator<Item = Instruction> {
    decode(address, bytes).map(|it| Instruction {
        address: it.ip(),
        length: it.len() as u8,
        flow: flow(&it),
        work: work(&it),
    })
}

fn flow(it: &Decoded) -> Flow {
    let slot = (it.is_ip_rel_memory_operand()).then(|| it.ip_rel_memory_address());
    match it.flow_control() {
        _ if it.is_invalid() => Flow::Leave,
        FlowControl::UnconditionalBranch => Flow::Jump(it.near_branch_target()),
        FlowControl::ConditionalBranch => Flow::Branch(it.near_branch_target()),
        FlowControl::IndirectBranch if slot.is_none() => Flow::IndirectJump,
        FlowControl::IndirectBranch | FlowControl::Return => Flow::Leave,
        FlowControl::Call if it.is_call_near() => Flow::Call(Callee::At(it.near_branch_target())),
        FlowControl::IndirectCall => Flow::Call(slot.map_or(Callee::Unknown, Callee::Through)),
        FlowControl::Exception => Flow::Trap,
        _ => match it.mnemonic() {
            Mnemonic::Xbegin => Flow::Branch(it.near_branch_target()),
            Mnemonic::Int3 | Mnemonic::Hlt => Flow::Trap,
            _ => Flow::Next,
        },
    }
}

fn has_memory(it: &Decoded) -> bool {
    it.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// Neither a spill nor a constant.
fn touches_data(it: &Decoded) -> bool {
    let is_fixed = match it.memory_base() {
        Named::RSP | Named::RIP | Named::None => true,
        Named::RBP => it.memory_displacement64().cast_signed() < 0,
        _ => false,
    };
    has_memory(it) && !(is_fixed && it.memory_index() == Named::None)
}

fn is_scalar_float(size: MemorySize) -> bool {
    use MemorySize::{Float16, Float32, Float64, Float80};
    matches!(size, Float16 | Float32 | Float64 | Float80)
}

fn work(it: &Decoded) -> Work {
    let registers = || (0..it.op_count()).map(|operand| it.op_register(operand));
    let vectors = registers().filter(|own| own.is_vector_register() || own.is_mm());
    if let Some(bytes) = vectors.map(Named::size).max() {
        return vector_work(it, bytes);
    }
    match it.mnemonic() {
        Mnemonic::Nop | Mnemonic::Int3 => Work::Padding,
        Mnemonic::Mov if it.op_kinds().all(|kind| kind == OpKind::Register) => Work::Copy,
        Mnemonic::Mul | Mnemonic::Imul | Mnemonic::Mulx | Mnemonic::Div | Mnemonic::Idiv => {
            Work::Scalar
        }
        _ if registers().any(Named::is_st) || is_scalar_float(it.memory_size()) => {
            Work::ScalarFloat
        }
        // A prefetch or a `lea` reads nothing.
        _ if touches_data(it) && it.memory_size().size() > 0 && !is_prefetch(it) => Work::Scalar,
        _ => Work::Other,
    }
}

fn is_prefetch(it: &Decoded) -> bool {
    use Mnemonic::{Prefetchnta, Prefetcht0, Prefetcht1, Prefetcht2, Prefetchw};
    matches!(
        it.mnemonic(),
        Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw
    )
}

/// `bytes` is the size of its widest register.
fn vector_work(it: &Decoded, bytes: usize) -> Work {
    let name = format!("{:?}", it.mnemonic()).to_ascii_lowercase();
    let name = name.strip_prefix('v').unwrap_or(&name);
    let is_one_of = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let width = Width::Bits(8 * bytes as u16);
    let moves_vector = touches_data(it) && it.memory_size().size() >= 16;
    let last = it.op_count().saturating_sub(1);
    let is_of_itself = it.op_register(last) == it.op_register(last.saturating_sub(1));
    match () {
        () if it.is_vsib() => Work::Packed(width),
        () if is_of_itself && is_one_of(&IDIOMS) => Work::Other,
        () if moves_vector && (is_one_of(&MOVES) || is_one_of(&LOGIC_AND_SHUFFLES)) => {
            Work::Transfer(width)
        }
        () if is_one_of(&MOVES) && touches_data(it) => Work::Scalar,
        () if is_one_of(&MOVES) && has_memory(it) => Work::Other,
        () if is_one_of(&MOVES) => Work::Copy,
        () if is_one_of(&LOGIC_AND_SHUFFLES) => Work::Either(width),
        () if is_scalar_float(it.memory_size()) || is_one_of(&["cvtsi2", "cvtusi2"]) => {
            Work::ScalarFloat
        }
        () => Work::Packed(width),
    }
}

fn general(register: Named) -> Option<Register> {
    (register.is_gpr()).then(|| register.full_register().number() as Register)
}

fn mask(registers: impl Iterator<Item = Named>) -> u32 {
    (registers.filter_map(general)).fold(0, |all, own| all | 1u32.wrapping_shl(own.into()))
}

pub(super) fn effects(address: u64, bytes: &[u8]) -> Vec<Effect> {
    let mut factory = InstructionInfoFactory::new();
    let effect = |it: Decoded| {
        let info = factory.info(&it);
        let used = |is_meant: fn(OpAccess) -> bool| {
            let all = info.used_registers().iter();
            all.filter(move |own| is_meant(own.access()))
                .map(|own| own.register())
        };
        let result = matches!(flow(&it), Flow::Call(_)).then_some(Named::RAX);
        let written = used(|access| !matches!(access, OpAccess::Read | OpAccess::CondRead));
        // `pop` and the string instructions step their own registers.
        let is_load = has_memory(&it) && !it.is_stack_instruction();
        let loads =
            (info.used_memory().iter()).filter(|own| is_load && own.access() == OpAccess::Read);
        Effect {
            writes: mask(written.chain(result)),
            reads: mask(used(|access| access != OpAccess::Write)),
            loads_by: mask(loads.flat_map(|own| [own.base(), own.index()])),
            step: step(&it),
        }
    };
    decode(address, bytes).map(effect).collect()
}

fn step(it: &Decoded) -> Option<Step> {
    let [first, second] = [0, 1].map(|operand| general(it.op_register(operand)));
    let (base, index) = (general(it.memory_base()), general(it.memory_index()));
    let immediate = || it.try_immediate(1).ok();
    let load = Expression::Load {
        base,
        index,
        displacement: it.memory_displacement64(),
        size: it.memory_size().size() as u8,
        is_signed: matches!(it.mnemonic(), Mnemonic::Movsx | Mnemonic::Movsxd),
    };
    let sum = |base, addend| Expression::Sum {
        base,
        addend,
        shift: 0,
        extends_sign: false,
    };
    let value = match it.mnemonic() {
        Mnemonic::Jmp if has_memory(it) => return Some(Step::JumpTo(load)),
        Mnemonic::Jmp => return Some(Step::JumpTo(Expression::Offset(first?, 0))),
        Mnemonic::Cmp => {
            // The constant of a narrow comparison is sign-extended.
            let bytes = first.map_or(it.memory_size().size(), |_| it.op0_register().size());
            let mask = u64::MAX >> (64 - 8 * bytes.clamp(1, 8));
            return Some(Step::Compare(first, immediate()? & mask));
        }
        Mnemonic::Ja | Mnemonic::Jbe | Mnemonic::Jae | Mnemonic::Jb => {
            let includes_limit = matches!(it.mnemonic(), Mnemonic::Ja | Mnemonic::Jbe);
            return Some(Step::Guard { includes_limit });
        }
        Mnemonic::Cdqe => return Some(Step::Set(0, Expression::SignExtended(0))),
        Mnemonic::Lea => match (base, index) {
            (None, None) => Expression::Constant(it.memory_displacement64()),
            (Some(base), None) => Expression::Offset(base, it.memory_displacement64()),
            _ if it.memory_displacement64() != 0 => return None,
            (None, Some(index)) => Expression::Scaled(index),
            (Some(base), Some(index)) if it.memory_index_scale() == 1 => sum(base, index),
            _ => return None,
        },
        Mnemonic::Mov | Mnemonic::Movzx | Mnemonic::Movsx | Mnemonic::Movsxd if has_memory(it) => {
            load
        }
        Mnemonic::Mov | Mnemonic::Movzx => match second {
            Some(source) => Expression::Offset(source, 0),
            None => Expression::Constant(immediate()?),
        },
        Mnemonic::Movsx | Mnemonic::Movsxd => Expression::SignExtended(second?),
        Mnemonic::Add => sum(first?, second?),
        Mnemonic::And => Expression::Masked(immediate()?),
        _ => return None,
    };
    Some(Step::Set(first?, value))
}

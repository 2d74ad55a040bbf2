//! Evaluates the DWARF expressions of CFI.

use gimli::{
    Encoding, Evaluation, EvaluationResult, EvaluationStorage, Format, LittleEndian, Location,
    Piece, Value,
};

use crate::End;
use crate::stack::Stack;
use crate::tables::Reader;

/// Expressions can loop. The longest in use, for a PLT, takes about ten operations.
const MAX_OPERATIONS: u32 = 128;

const ENCODING: Encoding = Encoding {
    address_size: 8,
    format: Format::Dwarf32,
    version: 4,
};

/// Keeps the evaluation off the heap.
struct Inline;

impl<'a> EvaluationStorage<Reader<'a>> for Inline {
    type Stack = [Value; 16];
    type ExpressionStack = [(Reader<'a>, Reader<'a>); 0];
    type Result = [Piece<Reader<'a>>; 1];
}

/// The value of `code`, which starts with `cfa` on its stack if one is given.
pub(crate) fn evaluate(
    code: &[u8],
    cfa: Option<u64>,
    stack: &Stack,
    read_register: impl Fn(u16) -> Result<u64, End>,
) -> Result<u64, End> {
    let mut evaluation = Evaluation::<_, Inline>::new_in(Reader::new(code, LittleEndian), ENCODING);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| End::BadFrame)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(read_register(register.0)?))
            }
            EvaluationResult::RequiresMemory {
                address,
                size: size @ 1..=8,
                ..
            } => {
                let mask = u64::MAX >> (64 - 8 * size);
                evaluation.resume_with_memory(Value::Generic(stack.read(address)? & mask))
            }
            _ => return Err(End::BadFrame),
        };
    }
    match evaluation.as_result().first().map(|piece| &piece.location) {
        Some(Location::Address { address }) => Ok(*address),
        Some(Location::Register { register }) => read_register(register.0),
        _ => Err(End::BadFrame),
    }
}

//! Reads the tables through which compilers for x86-64 make a `switch` jump.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use pitot_unwind::Module;

use crate::step::Flow;
use crate::x86_64::flow;

/// Of a table, and of the places in one function that could be tables.
const MAX_ENTRIES: usize = 2048;
const MAX_TABLES: usize = 1024;

/// All that the function's computed jumps can lead to, and perhaps more. `None` if one of them
/// has another form.
pub(crate) fn targets(module: &dyn Module, start: u64, code: &[u8]) -> Option<Vec<u64>> {
    let function = start..start.saturating_add(code.len() as u64);
    let (mut tables, mut previous) = (Vec::new(), Instruction::default());
    for it in Decoder::with_ip(64, code, start, DecoderOptions::NONE) {
        if it.is_invalid() {
            return None;
        } else if it.mnemonic() == Mnemonic::Lea && it.is_ip_rel_memory_operand() {
            // The table's address may be loaded long before its jump, so any such may be one.
            tables.push((it.ip_rel_memory_address(), 4));
        } else if flow(&it) == Flow::Indirect {
            match it.op0_kind() {
                OpKind::Memory if it.memory_base() == Register::None => {
                    tables.push((it.memory_displacement64(), 8));
                }
                OpKind::Register
                    if previous.mnemonic() == Mnemonic::Add
                        && previous.op0_register() == it.op0_register() => {}
                _ => return None,
            }
        }
        previous = it;
    }
    tables.sort_unstable();
    tables.dedup();
    // Code that takes the address of a label does its own arithmetic.
    if tables.len() > MAX_TABLES || tables.iter().any(|(at, _)| function.contains(at)) {
        return None;
    }
    let mut all = Vec::new();
    for (index, &(address, width)) in tables.iter().enumerate() {
        let room =
            (tables.get(index + 1)).map_or(usize::MAX, |(next, _)| (next - address) as usize);
        all.extend(entries(module, &function, (address, width), room)?);
    }
    (!all.is_empty()).then_some(all)
}

/// Nothing says where a table ends, and an entry may lead to the function's cold part. So all is
/// read that `room` has. `None` if the table goes on beyond that which can be.
fn entries(
    module: &dyn Module,
    function: &Range<u64>,
    (address, width): (u64, usize),
    room: usize,
) -> Option<Vec<u64>> {
    let bytes = module.read_code(address, room.min(MAX_ENTRIES * width));
    let target = |entry: &[u8]| match entry.try_into() {
        Ok(offset) => Some(address.wrapping_add_signed(i32::from_le_bytes(offset).into())),
        Err(_) => entry.try_into().ok().map(u64::from_le_bytes),
    };
    let mut all = Vec::from_iter(bytes.chunks_exact(width).filter_map(target));
    let is_cut = all.len() == MAX_ENTRIES && all.last().is_some_and(|it| function.contains(it));
    all.retain(|target| function.contains(target));
    (!is_cut).then_some(all)
}

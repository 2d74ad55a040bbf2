//! Finds the machine code that holds an address, and what it was compiled from.

use super::heap::{Heap, integer, is_object};

const PAGE: u64 = 4096;
const MAX_CODE_BYTES: u64 = 1 << 20;
/// More than a header and the start of baseline code take.
const MAX_PROLOGUE_BYTES: usize = 256;
const X86_CALL: u8 = 0xe8;
const X86_CALL_BYTES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// Optimised code names its `SharedFunctionInfo`.
    Function(u64),
    /// Baseline code names only its bytecode.
    Bytecode(u64),
}

/// Code has a header, whose map is the nearest such pointer before `address`.
pub(super) fn header_before(heap: Heap, address: u64) -> Option<u64> {
    let (mut end, mut page) = (address & !7, [0; PAGE as usize]);
    while address - end < MAX_CODE_BYTES {
        let start = end.checked_sub(1)? & !(PAGE - 1);
        let bytes = &mut page[..(end - start) as usize];
        heap.memory.read(start, bytes).then_some(())?;
        let is_map = |word: &[u8; 8]| {
            heap.described_by(u64::from_le_bytes(*word)) == Some(heap.layout.instructions)
        };
        if let Some(index) = bytes.as_chunks().0.iter().rposition(is_map) {
            return Some(start + 8 * index as u64 + 1);
        }
        end = start;
    }
    None
}

/// Where baseline code has its frame. It loads its bytecode, and calls a routine that builds one.
pub(super) fn baseline_body(heap: Heap, header: u64, bytecode: u64) -> Option<u64> {
    let mut start = [0; MAX_PROLOGUE_BYTES];
    heap.memory.read(header - 1, &mut start).then_some(())?;
    let is_load_and_call =
        |bytes: &[u8]| bytes[..8] == bytecode.to_le_bytes() && bytes[8] == X86_CALL;
    let load = start.windows(9).position(is_load_and_call);
    Some(header - 1 + load.map_or(MAX_PROLOGUE_BYTES, |load| load + 8 + X86_CALL_BYTES) as u64)
}

/// `None` for a regular expression or a stub.
pub(super) fn origin(heap: Heap, header: u64) -> Option<Origin> {
    let layout = heap.layout;
    let code = match layout.instructions == layout.code {
        true => header,
        false => heap.find(&heap.fields::<2>(header, 1)?, layout.code)?,
    };
    let fields = heap.fields::<2>(code, 1)?;
    if let Some(bytecode) = heap.find(&fields, layout.bytecode) {
        return Some(Origin::Bytecode(bytecode));
    }
    fields
        .into_iter()
        .filter(|&field| is_object(field))
        .find_map(|deoptimisation| {
            // An array, whose function has been element 5 to 8.
            integer(heap.fields::<1>(deoptimisation, 1)?[0]).filter(|&length| length > 8)?;
            let elements = heap.fields::<4>(deoptimisation, 2 + 5)?;
            let wrapped = || Some(heap.fields::<1>(heap.find(&elements, layout.wrapper?)?, 1)?[0]);
            let shared = heap
                .find(&elements, layout.shared_function)
                .or_else(wrapped)?;
            Some(Origin::Function(shared))
        })
}

//! Bounded reads of LuaJIT 2.1's objects, as `lj_jit.h` and `lj_obj.h` lay them out with 64-bit
//! references. They may be freed meanwhile, so any read may fail.

use std::ffi::CStr;
use std::ops::Range;

use pitot_process::Memory;

const PROTOTYPE: u8 = 7;
const TRACE: u8 = 9;
const TYPE_OFFSET: usize = 9;
const STRING_HEADER_BYTES: u64 = 24;
/// The bytecode follows it.
const PROTOTYPE_BYTES: usize = 104;
const MAX_NAME_BYTES: usize = 4096;
/// The compiler's state ends just below the dispatch table, and the first of these that can be
/// read holds it.
const STATE_BYTES: [u64; 3] = [8192, 4096, 3328];
const MAX_TRACES: u32 = 1 << 16;

fn number<const N: usize>(bytes: &[u8], offset: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[offset..offset + N]);
    u64::from_le_bytes(word)
}

fn object<const N: usize>(memory: &Memory, address: u64, kind: u8) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (memory.read(address, &mut bytes) && bytes[TYPE_OFFSET] == kind).then_some(bytes)
}

/// The address of each trace by its number, or 0, from the array whose pointer and size lie at
/// `place`.
pub(super) fn trace_addresses(memory: &Memory, place: u64) -> Option<Vec<u64>> {
    let mut head = [0; 16];
    memory.read(place, &mut head).then_some(())?;
    let (array, size) = array_in(&head)?;
    let mut words = vec![[0; 8]; size as usize];
    (memory.read(array, words.as_flattened_mut()))
        .then(|| words.into_iter().map(u64::from_le_bytes).collect())
}

/// A pointer, the first free number and the size.
fn array_in(bytes: &[u8]) -> Option<(u64, u32)> {
    let array = number::<8>(bytes, 0);
    let [free, size] = [8, 12].map(|offset| number::<4>(bytes, offset) as u32);
    let is_pointer = array.is_multiple_of(8) && (1 << 16..1 << 47).contains(&array);
    (is_pointer && (2..=MAX_TRACES).contains(&size) && free <= size).then_some((array, size))
}

/// The place for [`trace_addresses`]. It differs with the release, so it is known by its contents.
pub(super) fn find_traces(memory: &Memory, dispatch: u64) -> Option<u64> {
    let (start, state) = STATE_BYTES.into_iter().find_map(|size| {
        let (start, mut bytes) = (dispatch.checked_sub(size)?, vec![0; size as usize]);
        memory.read(start, &mut bytes).then_some((start, bytes))
    })?;
    let offsets = (0..state.len() - 16).step_by(8).rev();
    let likely = offsets.filter(|&offset| array_in(&state[offset..]).is_some());
    likely.map(|offset| start + offset as u64).find(|&place| {
        let addresses = trace_addresses(memory, place).unwrap_or_default();
        let first = (0..).zip(addresses).find(|&(_, address)| address != 0);
        first.is_some_and(|(number, address)| {
            Trace::read(memory, address).is_some_and(|it| it.number == number && number > 0)
        })
    })
}

#[derive(Clone, PartialEq)]
pub(super) struct Trace {
    pub address: u64,
    number: u64,
    pub code: Range<u64>,
    /// What it adds to the interpreter's frame.
    pub stack_bytes: u64,
    /// Where it starts.
    pub prototype: u64,
    pub bytecode: u64,
}

impl Trace {
    pub fn read(memory: &Memory, address: u64) -> Option<Trace> {
        let bytes: [u8; 106] = object(memory, address, TRACE)?;
        let start = number::<8>(&bytes, 88);
        let trace = Trace {
            address,
            number: number::<2>(&bytes, 104),
            code: start..start.checked_add(number::<4>(&bytes, 84))?,
            stack_bytes: number::<2>(&bytes, 102),
            prototype: number::<8>(&bytes, 64),
            bytecode: number::<8>(&bytes, 72),
        };
        (!trace.code.is_empty()).then_some(trace)
    }

    pub fn origin(&self, memory: &Memory) -> Option<Origin> {
        let bytes: [u8; PROTOTYPE_BYTES] = object(memory, self.prototype, PROTOTYPE)?;
        let [first_line, lines] = [72, 76].map(|offset| number::<4>(&bytes, offset) as u32);
        let line = || {
            let offset = self.bytecode.checked_sub(self.prototype)?;
            let index = offset.checked_sub(PROTOTYPE_BYTES as u64)? / 4;
            // The first instruction has no entry.
            let index = (index.checked_sub(1)).filter(|_| index < number::<4>(&bytes, 12))?;
            let width = match lines {
                ..256 => 1,
                256..65536 => 2,
                _ => 4,
            };
            let entry = number::<8>(&bytes, 80).checked_add(index * width)?;
            let mut more = [0; 4];
            (memory.read(entry, &mut more[..width as usize]))
                .then(|| first_line.checked_add(u32::from_le_bytes(more)))?
        };
        Some(Origin {
            chunk: text(memory, number::<8>(&bytes, 64))?,
            first_line,
            line: line().unwrap_or(first_line),
        })
    }
}

/// Where in the source a trace starts.
pub(super) struct Origin {
    /// `@` and a path, `=` and a name, or the source itself.
    pub chunk: String,
    /// Of its function, or 0 outside any.
    pub first_line: u32,
    pub line: u32,
}

fn text(memory: &Memory, string: u64) -> Option<String> {
    const STEP: u64 = 64;
    let (start, mut bytes) = (string.checked_add(STRING_HEADER_BYTES)?, Vec::new());
    while !bytes.contains(&0) && bytes.len() < MAX_NAME_BYTES {
        let address = start.checked_add(bytes.len() as u64)?;
        let piece = &mut [0; STEP as usize][(address % STEP) as usize..];
        memory.read(address, piece).then_some(())?;
        bytes.extend_from_slice(piece);
    }
    let name = CStr::from_bytes_until_nul(&bytes).map_or(&bytes[..], CStr::to_bytes);
    Some(String::from_utf8_lossy(name).into_owned())
}

//! Reads code objects from a live process. Any pointer may be stale, so each read is checked.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pitot_process::Memory;

use super::layout::{BYTES, Layout, SIZE, STRING_STATE, TYPE, UNIT, int, word};
use super::lines::Lines;

pub(super) const PAGE_BYTES: u64 = 4096;
const MAX_BYTECODE_BYTES: u64 = 1 << 20;
const MAX_LINE_TABLE_BYTES: u64 = 1 << 20;
const MAX_CHARACTERS: u64 = 4096;
const MAX_NAMES: u64 = 4096;
/// A generator, a coroutine or an asynchronous generator.
const SUSPENDS: u32 = 0x20 | 0x80 | 0x200;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(super) struct Objects {
    pub memory: Memory,
    pub layout: Layout,
    pub code_type: u64,
    pub string_type: u64,
}

/// What tells a code object from a later one at its address.
#[derive(PartialEq, Default, Clone)]
pub(super) struct Identity {
    pub function: String,
    pub file: String,
    pub bytecode: Range<u64>,
    /// Of its frame on the thread's data stack. A generator's is on the heap.
    pub frame_bytes: Option<u64>,
    /// The address of its plain name. Names are interned, so equal ones are one object.
    pub name: u64,
    pub first_line: u32,
    line_table: u64,
    names: u64,
}

pub(super) struct Code {
    pub id: u64,
    pub identity: Identity,
    lines: Lines,
    /// The addresses of the names that it uses.
    names: Vec<u64>,
    /// The addresses of the units that end its frame.
    returns: Vec<u64>,
    /// Up to this unit, a generator's code runs as a plain function that makes the generator.
    maker: Option<(u64, Arc<Code>)>,
}

impl Code {
    /// Before its first instruction, a frame points just ahead of the bytecode.
    pub fn holds(&self, instruction: u64) -> bool {
        let bytecode = &self.identity.bytecode;
        (bytecode.start.wrapping_sub(UNIT)..bytecode.end).contains(&instruction)
    }

    pub fn line(&self, instruction: u64) -> Option<u32> {
        let offset = instruction.saturating_sub(self.identity.bytecode.start);
        (self.lines.at(offset)).or(Some(self.identity.first_line).filter(|&line| line > 0))
    }

    pub fn has_returned(&self, instruction: u64) -> bool {
        self.returns.binary_search(&instruction).is_ok()
    }

    /// Whether it uses the other's name, or defines it.
    pub fn mentions(&self, other: &Code) -> bool {
        let rest = (other.identity.function).strip_prefix(&self.identity.function);
        self.names.contains(&other.identity.name)
            || rest.is_some_and(|rest| rest.starts_with(".<locals>."))
    }

    pub fn is_generator(&self) -> bool {
        self.identity.frame_bytes.is_none()
    }

    /// What its frame takes of the thread's data stack.
    pub fn stack_bytes(&self) -> u64 {
        self.identity.frame_bytes.unwrap_or(0)
    }

    /// What a frame is while it is at an instruction.
    pub fn running(self: Arc<Self>, instruction: u64) -> Arc<Self> {
        match &self.maker {
            Some((last, maker)) if instruction <= *last => maker.clone(),
            _ => self,
        }
    }

    /// The interpreter's own frame, which checks what `__init__` returned.
    pub fn is_internal(&self) -> bool {
        self.identity.function == "__init__" && self.identity.file == "__init__"
    }
}

#[cfg(test)]
impl Code {
    pub fn plain(function: &str, frame_bytes: u64) -> Self {
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self {
            id,
            identity: Identity {
                function: function.into(),
                frame_bytes: Some(frame_bytes),
                name: id,
                ..Identity::default()
            },
            lines: Lines::decode(11, 1, &[]),
            names: Vec::new(),
            returns: Vec::new(),
            maker: None,
        }
    }
}

impl Objects {
    pub fn bytes(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        self.memory.read(address, &mut bytes).then_some(bytes)
    }

    pub fn word(&self, address: u64, offset: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        let is_read = address != 0 && self.memory.read(address.wrapping_add(offset), &mut bytes);
        is_read.then(|| u64::from_le_bytes(bytes))
    }

    /// `None` unless a live code object is there.
    pub fn identity(&self, address: u64) -> Option<Identity> {
        let layout = &self.layout.code;
        let header = self.header(address, layout.basic_size, self.code_type)?;
        let (start, len) = match self.layout.inlines_calls() {
            true => (
                address.checked_add(layout.bytecode)?,
                word(&header, SIZE)?.checked_mul(UNIT)?,
            ),
            false => {
                let object = word(&header, layout.bytecode)?;
                (object.checked_add(BYTES)?, self.word(object, SIZE)?)
            }
        };
        let counts = layout.frame_words.iter().filter_map(|&at| int(&header, at));
        let frame_bytes = self.layout.frame.size + 8 * counts.map(u64::from).sum::<u64>();
        (len <= MAX_BYTECODE_BYTES).then_some(())?;
        Some(Identity {
            function: self.string(word(&header, layout.qualified_name)?)?,
            file: self.string(word(&header, layout.file)?)?,
            bytecode: start..start.checked_add(len)?,
            frame_bytes: (int(&header, layout.flags)? & SUSPENDS == 0).then_some(frame_bytes),
            name: word(&header, layout.name)?,
            first_line: int(&header, layout.first_line)?,
            line_table: word(&header, layout.lines)?,
            names: word(&header, layout.names)?,
        })
    }

    pub fn code(&self, identity: Identity) -> Option<Code> {
        let items = |object: u64, offset, item_bytes: u64, max| {
            let count = self.word(object, SIZE).filter(|&count| count <= max)?;
            self.bytes(object.checked_add(offset)?, count * item_bytes)
        };
        let table = items(identity.line_table, BYTES, 1, MAX_LINE_TABLE_BYTES)?;
        let names = items(identity.names, self.layout.tuple_items, 8, MAX_NAMES);
        let names = names.unwrap_or_default();
        let Range { start, end } = identity.bytecode;
        let bytecode = self.bytes(start, end - start)?;
        let opcodes = (start..end).zip(bytecode).step_by(UNIT as usize);
        let returns = opcodes.filter(|(_, opcode)| self.layout.returns.contains(opcode));
        let returns = Vec::from_iter(returns.map(|(address, _)| address));
        let code = |identity: Identity, maker| Code {
            id: NEXT_ID.fetch_add(1, Relaxed),
            lines: Lines::decode(self.layout.minor, identity.first_line, &table),
            names: Vec::from_iter(names.as_chunks().0.iter().copied().map(u64::from_le_bytes)),
            returns: returns.clone(),
            identity,
            maker,
        };
        // It calls no Python code, so its size does not matter.
        let maker = |&last: &u64| {
            let frame_bytes = Some(self.layout.frame.size);
            let identity = Identity {
                frame_bytes,
                ..identity.clone()
            };
            (last, Arc::new(code(identity, None)))
        };
        let maker = (returns.first().filter(|_| identity.frame_bytes.is_none())).map(maker);
        Some(code(identity, maker))
    }

    /// The nearest code object that starts before a unit of bytecode. From 3.11 it contains it.
    pub fn code_before(&self, instruction: u64) -> Option<u64> {
        let mut end = instruction & !7;
        while end > 0 && instruction - end <= MAX_BYTECODE_BYTES {
            let start = (end - 1) & !(PAGE_BYTES - 1);
            let page = self.bytes(start, end - start)?;
            let is_type = |word: &[u8; 8]| u64::from_le_bytes(*word) == self.code_type;
            if let Some(index) = page.as_chunks().0.iter().rposition(is_type) {
                return (start + 8 * index as u64).checked_sub(TYPE);
            }
            end = start;
        }
        None
    }

    /// The allocator keeps a link or a zero in place of a freed object's count of references.
    fn header(&self, address: u64, len: u64, of_type: u64) -> Option<Vec<u8>> {
        let header = self.bytes(address, len)?;
        let references = word(&header, 0)?;
        let is_live = references as u32 != 0 && (references >> 32) as u16 == 0;
        (is_live && word(&header, TYPE)? == of_type).then_some(header)
    }

    fn string(&self, address: u64) -> Option<String> {
        const COMPACT: u32 = 1 << 5;
        const ASCII: u32 = 1 << 6;
        let header = self.header(address, STRING_STATE + 4, self.string_type)?;
        let state = int(&header, STRING_STATE).filter(|state| state & COMPACT != 0)?;
        let width = Some(state >> 2 & 7).filter(|width| width.is_power_of_two())?;
        let (ascii, other) = self.layout.characters;
        let start = address.checked_add(if state & ASCII != 0 { ascii } else { other })?;
        let count = word(&header, SIZE)?.min(MAX_CHARACTERS);
        let bytes = self.bytes(start, count * u64::from(width))?;
        let character = |bytes: &[u8]| {
            let point = (bytes.iter().rev()).fold(0, |point, &byte| point << 8 | u32::from(byte));
            char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        Some(bytes.chunks(width as usize).map(character).collect())
    }
}

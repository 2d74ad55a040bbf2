//! Bounded reads of the JVM's memory.

use std::ops::Range;
use std::rc::Rc;

use pitot_result::SourceFrame;
use pitot_unwind::{Frame, Module, Tables};

use super::kind::Kind;

/// No user-mode address lies above this, so adding an offset to a readable one cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 57;
const MAX_READ_BYTES: u64 = 4 << 20;
pub(super) const PAGE: u64 = 4096;
const MAX_TEXT_BYTES: u64 = 128;

/// The process that holds a JVM.
pub trait Process {
    /// Fills `bytes` from its memory, or says that it could not.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;
    /// The time on the samples' clock, in nanoseconds.
    fn now(&self) -> u64;
    /// The frame that stands for this code; equal arguments should give equal frames.
    fn frame(&self, kind: Kind, scopes: Vec<SourceFrame>) -> Frame;
}

pub(super) struct Memory(pub Rc<dyn Process>);

/// An integer or a pointer in one of the JVM's structures.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub offset: u16,
    /// From 1 to 8.
    pub size: u8,
}

impl Field {
    pub fn of(self, structure: &[u8]) -> Option<u64> {
        let bytes = structure
            .get(self.offset.into()..)?
            .get(..self.size.into())?;
        let mut word = [0; 8];
        word.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(u64::from_le_bytes(word))
    }

    pub fn signed(self, structure: &[u8]) -> Option<i64> {
        let unused = 64 - 8 * u32::from(self.size);
        Some((self.of(structure)? << unused) as i64 >> unused)
    }

    /// The same field, seen from a structure that holds its own at `offset`.
    pub fn within(self, offset: u16) -> Field {
        Field {
            offset: self.offset.saturating_add(offset),
            ..self
        }
    }
}

impl Memory {
    fn fill(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        ((PAGE..ADDRESS_LIMIT).contains(&address) && self.0.read(address, bytes)).then_some(())
    }

    pub fn bytes(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = (length <= MAX_READ_BYTES).then(|| vec![0; length as usize])?;
        if length > 0 {
            self.fill(address, &mut bytes)?;
        }
        Some(bytes)
    }

    /// Up to `length` bytes: fewer if the next page cannot be read.
    pub fn some_bytes(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        self.bytes(address, length)
            .or_else(|| self.bytes(address, length.min(PAGE - address % PAGE)))
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        self.integer(address, 8)
    }

    pub fn integer(&self, address: u64, size: u8) -> Option<u64> {
        let mut word = [0; 8];
        self.fill(address, word.get_mut(..size.into())?)?;
        Some(u64::from_le_bytes(word))
    }

    pub fn field(&self, structure: u64, field: Field) -> Option<u64> {
        self.integer(structure.checked_add(field.offset.into())?, field.size)
    }

    /// A short C string.
    pub fn text(&self, address: u64) -> Option<String> {
        c_string(&self.some_bytes(address, MAX_TEXT_BYTES)?).map(Into::into)
    }

    pub fn now(&self) -> u64 {
        self.0.now()
    }
}

/// Lets the analysis of machine code read the JVM's.
impl Module for Memory {
    fn id(&self) -> u32 {
        u32::MAX
    }

    fn eh_frame(&self) -> Option<&Tables> {
        None
    }

    fn debug_frame(&self) -> Option<&Tables> {
        None
    }

    fn read_code(&self, address: u64, len: usize) -> Vec<u8> {
        self.some_bytes(address, len as u64).unwrap_or_default()
    }

    fn entry_point(&self) -> Option<u64> {
        None
    }

    fn is_thread_base(&self, _: Range<u64>) -> bool {
        false
    }
}

pub(super) fn c_string(bytes: &[u8]) -> Option<&str> {
    std::ffi::CStr::from_bytes_until_nul(bytes)
        .ok()?
        .to_str()
        .ok()
}

pub(super) fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> {
    (bytes.as_chunks().0.iter()).map(|word| u64::from_le_bytes(*word))
}

/// A field whose place is fixed by a format.
pub(super) const fn fixed(offset: u16, size: u8) -> Field {
    Field { offset, size }
}

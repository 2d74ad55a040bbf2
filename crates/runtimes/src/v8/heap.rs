//! Bounded reads of V8's objects. The heap changes meanwhile, so any of them may fail.

use std::ops::Range;

use pitot_process::Memory;

use super::layout::Layout;

const INSTANCE_TYPE_OFFSET: u64 = 12;
const FIRST_NON_STRING: u16 = 128;
const ONE_BYTE: u16 = 8;
const UNCACHED_EXTERNAL: u16 = 16;
/// Concatenations are trees, which a changing heap could turn into loops.
const MAX_PIECES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Heap<'a> {
    pub memory: &'a Memory,
    pub layout: &'a Layout,
}

/// An object's address has 1 added. Small integers are in the upper half of an even word.
pub(super) fn is_object(word: u64) -> bool {
    word & 7 == 1 && (1 << 16..1 << 48).contains(&word)
}

pub(super) fn integer(word: u64) -> Option<i32> {
    (word as u32 == 0).then_some((word >> 32) as i32)
}

impl Heap<'_> {
    /// `N` words of an object, from field `first`. Field 0 is its map.
    pub fn fields<const N: usize>(self, object: u64, first: u64) -> Option<[u64; N]> {
        let mut words = [[0; 8]; N];
        (is_object(object)
            && self
                .memory
                .read(object - 1 + 8 * first, words.as_flattened_mut()))
        .then(|| words.map(u64::from_le_bytes))
    }

    /// The type of the objects that have this map.
    pub fn described_by(self, map: u64) -> Option<u16> {
        let mut bytes = [0; 2];
        (is_object(map) && self.memory.read(map - 1 + INSTANCE_TYPE_OFFSET, &mut bytes))
            .then(|| u16::from_le_bytes(bytes))
    }

    pub fn type_of(self, object: u64) -> Option<u16> {
        self.described_by(self.fields::<1>(object, 0)?[0])
    }

    pub fn is(self, object: u64, kind: u16) -> bool {
        self.type_of(object) == Some(kind)
    }

    pub fn find(self, words: &[u64], kind: u16) -> Option<u64> {
        words.iter().copied().find(|&word| self.is(word, kind))
    }

    /// The collector leaves a moved object's new address, without its tag, in the place of its map.
    fn forwarded(self, object: u64) -> u64 {
        let moved = self.fields(object, 0).map(|[map]| map.wrapping_add(1));
        moved.filter(|&to| is_object(to)).unwrap_or(object)
    }

    /// Up to `most` of a string's first UTF-16 units.
    pub fn units(self, string: u64, most: u64) -> Option<Vec<u16>> {
        let mut units = Vec::new();
        let mut pending: Vec<(u64, Range<u64>)> = vec![(string, 0..most)];
        for _ in 0..MAX_PIECES {
            let Some((string, wanted)) = pending.pop() else {
                return Some(units);
            };
            let string = self.forwarded(string);
            let kind = self
                .type_of(string)
                .filter(|&kind| kind < FIRST_NON_STRING)?;
            let length = |string| Some(self.fields::<1>(string, 1)?[0] >> 32);
            let Range { start, end } = wanted.start..wanted.end.min(length(string)?);
            if start >= end {
                continue;
            }
            let field = |index| Some(self.fields::<1>(string, index)?[0]);
            let characters = match kind & 7 {
                0 => string + 15,
                2 if kind & UNCACHED_EXTERNAL == 0 => field(3)?,
                // A concatenation.
                1 => {
                    let split = length(field(2)?)?;
                    let rest = start.saturating_sub(split)..end.saturating_sub(split);
                    pending.extend([(field(3)?, rest), (field(2)?, start..end)]);
                    continue;
                }
                // A slice of another string, and a stand-in for one.
                representation @ (3 | 5) => {
                    let offset = if representation == 3 {
                        field(3)? >> 32
                    } else {
                        0
                    };
                    pending.push((field(2)?, start + offset..end + offset));
                    continue;
                }
                _ => return None,
            };
            let width = if kind & ONE_BYTE == 0 { 2 } else { 1 };
            let mut bytes = vec![0; ((end - start) * width) as usize];
            self.memory
                .read(characters.checked_add(start * width)?, &mut bytes)
                .then_some(())?;
            match width {
                1 => units.extend(bytes.into_iter().map(u16::from)),
                _ => units.extend(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes)),
            }
        }
        None
    }

    /// A name or a path. `None` if it is empty.
    pub fn text(self, string: u64) -> Option<String> {
        let units = self.units(string, 1024).filter(|units| !units.is_empty())?;
        Some(String::from_utf16_lossy(&units))
    }
}

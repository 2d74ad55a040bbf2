//! The core kernel's lines in the cache, in groups that are read when an address falls in one.
//! Addresses are kept as offsets from the kernel's base, which changes at each boot.
//!
//! ```text
//! | group | group | … | for each group, and for the end: offset, position | number of those |
//! a group is lines of: | offset | KIND NAME | newline |
//! ```

use std::collections::hash_map::Entry as Slot;

use rustc_hash::FxHashMap;

use super::lines::{Lines, is_in_module};
use crate::cache::Entry;

const GROUP_BYTES: usize = 2048;

pub(super) struct Cached {
    entry: Entry,
    base: u64,
    /// Each group's first offset and its position. The last pair ends both.
    index: Vec<[u32; 2]>,
    groups: FxHashMap<usize, Lines>,
}

/// `lines` are sorted. The last address is left out, since a module may follow it.
pub(super) fn encode(lines: &Lines, base: u64) -> Vec<u8> {
    let core =
        (lines.iter().filter(|(_, rest)| !is_in_module(rest))).filter_map(|(address, rest)| {
            Some((u32::try_from(address.checked_sub(base)?).ok()?, rest))
        });
    let (mut bytes, mut index) = (Vec::new(), Vec::<[u32; 2]>::new());
    let mut latest: Option<[u32; 2]> = None;
    for (offset, rest) in core {
        if latest.is_none_or(|[last, _]| last != offset) {
            latest = Some([offset, bytes.len() as u32]);
            let is_full = |&[_, start]: &[u32; 2]| bytes.len() - start as usize >= GROUP_BYTES;
            index.extend(latest.filter(|_| index.last().is_none_or(is_full)));
        }
        bytes.extend(offset.to_le_bytes());
        bytes.extend_from_slice(rest);
        bytes.push(b'\n');
    }
    index.extend(latest);
    let count = index.len() as u32;
    let words = index.into_iter().flatten().chain([count]);
    bytes.extend(words.flat_map(u32::to_le_bytes));
    bytes
}

impl Cached {
    pub fn open(entry: Entry, base: u64) -> Option<Self> {
        let words = |end: u64, count: u64| {
            let bytes = entry.read(end.checked_sub(4 * count)?..end)?;
            let words = bytes.as_chunks().0.iter().copied();
            Some(Vec::from_iter(words.map(u32::from_le_bytes)))
        };
        let count = *words(entry.size(), 1)?.first()?;
        let index = words(entry.size() - 4, 2 * u64::from(count))?;
        Some(Self {
            index: index.as_chunks().0.to_vec(),
            entry,
            base,
            groups: FxHashMap::default(),
        })
    }

    /// Those that name `address`. `None` if the entry does not reach so far, or is damaged.
    pub fn lines_around(&mut self, address: u64) -> Option<&Lines> {
        let offset = u32::try_from(address.checked_sub(self.base)?).ok()?;
        let next = self.index.partition_point(|&[first, _]| first <= offset);
        let slot = match self.groups.entry(next) {
            Slot::Occupied(known) => return Some(known.into_mut()),
            Slot::Vacant(slot) => slot,
        };
        let (start, end) = (
            self.index[next.checked_sub(1)?][1],
            self.index.get(next)?[1],
        );
        let bytes = self.entry.read(start.into()..end.into())?;
        let (mut lines, mut left) = (Lines::default(), &bytes[..]);
        while let Some((offset, text)) = left.split_first_chunk() {
            let length = text.iter().position(|&byte| byte == b'\n')?;
            let address = self.base.checked_add(u32::from_le_bytes(*offset).into())?;
            lines.push(address, &text[..length]);
            left = &text[length + 1..];
        }
        Some(slot.insert(lines))
    }

    pub fn covers(&self, address: u64) -> bool {
        let end = self.index.last().map_or(0, |&[offset, _]| offset);
        (address.checked_sub(self.base)).is_some_and(|offset| offset < end.into())
    }
}

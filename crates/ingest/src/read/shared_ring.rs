//! A ring of records of one size, in a file that the program has mapped.
//!
//! A writer takes the next index and then fills that record. So a record may be unfinished or
//! overwritten, and its last word, a check of its index and its other words, tells.

use std::fs::File;
use std::mem;
use std::sync::Arc;

use pitot_process::files::read_at;

const RECORDS_IN_A_READ: u64 = 4096;
/// A thread leaves at most one, while it has no CPU.
pub(super) const MAX_UNFINISHED: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Geometry {
    /// Of the next index, and of the first record.
    pub head_offset: u64,
    pub offset: u64,
    pub records: u64,
}

pub(super) struct SharedRing<const WORDS: usize> {
    pub file: Arc<File>,
    geometry: Geometry,
    pub next: u64,
    unfinished: Vec<u64>,
}

pub(super) fn check(index: u64, words: &[u64]) -> u64 {
    let mix = |check: u64, &word: &u64| {
        ((check ^ check >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(word)
    };
    words.iter().fold(index.wrapping_add(1), mix)
}

impl<const WORDS: usize> SharedRing<WORDS> {
    /// What the file holds already is an earlier run's.
    pub fn new(file: Arc<File>, geometry: Geometry) -> Self {
        let mut ring = Self {
            file,
            geometry,
            next: 0,
            unfinished: Vec::new(),
        };
        ring.next = ring.word_at(geometry.head_offset);
        ring
    }

    pub fn word_at(&self, offset: u64) -> u64 {
        let mut bytes = [0; 8];
        read_at(&self.file, offset, &mut bytes);
        u64::from_ne_bytes(bytes)
    }

    pub fn offset_of(&self, index: u64) -> u64 {
        self.geometry.offset + index % self.geometry.records * 8 * WORDS as u64
    }

    /// Hands over the new records, each thread's in order, and gives the number that were lost.
    pub fn read(&mut self, on_record: &mut impl FnMut([u64; WORDS])) -> u64 {
        let records = self.geometry.records;
        let head = self.word_at(self.geometry.head_offset).max(self.next);
        let oldest = head.saturating_sub(records);
        let mut lost = oldest.saturating_sub(self.next);
        for index in mem::take(&mut self.unfinished) {
            lost = lost.saturating_add(match index < oldest {
                true => 1,
                false => self.read_records(index, 1, on_record),
            });
        }
        let mut index = self.next.max(oldest);
        while index < head {
            let count = (head - index).min(RECORDS_IN_A_READ.min(records - index % records));
            lost = lost.saturating_add(self.read_records(index, count, on_record));
            index += count;
        }
        self.next = head;
        lost
    }

    fn read_records(
        &mut self,
        first: u64,
        count: u64,
        on_record: &mut impl FnMut([u64; WORDS]),
    ) -> u64 {
        let mut bytes = vec![0; count as usize * 8 * WORDS];
        if !read_at(&self.file, self.offset_of(first), &mut bytes) {
            return count;
        }
        let mut lost = 0;
        let records = bytes.as_chunks::<8>().0.as_chunks::<WORDS>().0;
        for (index, record) in (first..first + count).zip(records) {
            let words = record.map(u64::from_ne_bytes);
            if words[WORDS - 1] == check(index, &words[..WORDS - 1]) {
                on_record(words);
            } else if self.unfinished.len() < MAX_UNFINISHED {
                self.unfinished.push(index);
            } else {
                lost += 1;
            }
        }
        lost
    }
}

//! Reads the starts and ends of ITT's tasks and frames from the memory that the program writes
//! them to. `collect/src/control/itt_tasks.c` has the layout.
//!
//! A writer takes the next index and then fills that record, without waiting for room. So a record
//! may be unfinished or overwritten, and its check tells.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::decode::record::Task;

const HEADER_BYTES: u64 = 64;
const RECORDS: u64 = 1 << 19;
const RECORD_BYTES: usize = 32;
const NAMES_OFFSET: u64 = HEADER_BYTES + RECORDS * RECORD_BYTES as u64;
const NAME_BYTES: u64 = 1 << 22;
const MAX_NAME_BYTES: usize = 255;

const RECORDS_IN_A_READ: u64 = 4096;
/// A thread leaves at most one, while it has no CPU.
const MAX_UNFINISHED: usize = 4096;
const MAX_NAMES: usize = 1 << 16;
const NO_NAME: &str = "[too many names]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct IttEvent {
    pub time: u64,
    pub task: Task,
    pub is_frame: bool,
    pub is_end: bool,
    /// For [`IttRing::name`].
    pub name: u32,
    /// An end has that of its start.
    pub key: u32,
}

pub struct IttRing {
    file: Arc<File>,
    /// By how much the program's clock is ahead of the records'.
    clock_offset_ns: i64,
    next: u64,
    unfinished: Vec<u64>,
    names: FxHashMap<u32, Arc<str>>,
}

fn check(index: u64, words: [u64; 3]) -> u64 {
    let mix = |check: u64, word| {
        ((check ^ check >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(word)
    };
    words.into_iter().fold(index.wrapping_add(1), mix)
}

fn offset_of(index: u64) -> u64 {
    HEADER_BYTES + index % RECORDS * RECORD_BYTES as u64
}

impl IttRing {
    pub const BYTES: u64 = NAMES_OFFSET + NAME_BYTES;

    /// What the file holds already is an earlier run's.
    pub fn new(file: Arc<File>, clock_offset_ns: i64) -> Self {
        let mut ring = Self {
            file,
            clock_offset_ns,
            next: 0,
            unfinished: Vec::new(),
            names: FxHashMap::default(),
        };
        ring.next = ring.head();
        ring
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytes)
    }

    fn head(&self) -> u64 {
        let mut bytes = [0; 8];
        (self.read_at(0, &mut bytes)).map_or(0, |()| u64::from_ne_bytes(bytes))
    }

    /// Adds the new events, each thread's in order, and gives the number that were lost.
    pub(crate) fn read(&mut self, events: &mut impl Extend<IttEvent>) -> u64 {
        let head = self.head().max(self.next);
        let oldest = head.saturating_sub(RECORDS);
        let mut lost = oldest.saturating_sub(self.next);
        for index in mem::take(&mut self.unfinished) {
            lost += match index < oldest {
                true => 1,
                false => self.read_records(index, 1, events),
            };
        }
        let mut index = self.next.max(oldest);
        while index < head {
            let count = (head - index).min(RECORDS_IN_A_READ.min(RECORDS - index % RECORDS));
            lost = lost.saturating_add(self.read_records(index, count, events));
            index += count;
        }
        self.next = head;
        lost
    }

    fn read_records(&mut self, first: u64, count: u64, events: &mut impl Extend<IttEvent>) -> u64 {
        let mut bytes = vec![0; count as usize * RECORD_BYTES];
        if self.read_at(offset_of(first), &mut bytes).is_err() {
            return count;
        }
        let mut lost = 0;
        let records = bytes.as_chunks::<8>().0.as_chunks::<4>().0;
        for (index, record) in (first..first + count).zip(records) {
            let [time, ids, what, stored_check] = record.map(u64::from_ne_bytes);
            if stored_check == check(index, [time, ids, what]) {
                events.extend([IttEvent {
                    time: time.saturating_sub_signed(self.clock_offset_ns),
                    task: Task {
                        pid: (ids >> 32) as u32,
                        tid: ids as u32,
                    },
                    is_frame: what & 2 != 0,
                    is_end: what & 1 != 0,
                    name: what as u32 >> 8,
                    key: (what >> 32) as u32,
                }]);
            } else if self.unfinished.len() < MAX_UNFINISHED {
                self.unfinished.push(index);
            } else {
                lost += 1;
            }
        }
        lost
    }

    pub(crate) fn name(&mut self, place: u32) -> Arc<str> {
        if let Some(name) = self.names.get(&place) {
            return name.clone();
        }
        let mut bytes = [0; MAX_NAME_BYTES];
        let offset = NAMES_OFFSET + u64::from(place);
        if place == 0 || self.read_at(offset, &mut bytes).is_err() {
            return NO_NAME.into();
        }
        if self.names.len() >= MAX_NAMES {
            self.names.clear();
        }
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        let name = Arc::<str>::from(String::from_utf8_lossy(text));
        self.names.insert(place, name.clone());
        name
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::FileExt;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ring() -> (Arc<File>, IttRing) {
        let file = Arc::new(tempfile::tempfile().unwrap());
        file.set_len(IttRing::BYTES).unwrap();
        (file.clone(), IttRing::new(file, 0))
    }

    /// Its time is its index.
    fn fill(file: &File, index: u64) {
        let words = [index, 0, 0, check(index, [index, 0, 0])].map(u64::to_ne_bytes);
        file.write_all_at(words.as_flattened(), offset_of(index))
            .unwrap();
    }

    fn read(file: &File, ring: &mut IttRing, head: u64) -> (Vec<u64>, u64) {
        file.write_all_at(&head.to_ne_bytes(), 0).unwrap();
        let mut events = Vec::new();
        let lost = ring.read(&mut events);
        (events.iter().map(|event| event.time).collect(), lost)
    }

    #[test]
    fn an_unfinished_record_holds_up_no_other_and_comes_later() {
        let (file, mut ring) = ring();
        [0, 2].into_iter().for_each(|index| fill(&file, index));
        assert_eq!(read(&file, &mut ring, 3), (vec![0, 2], 0));
        [1, 3].into_iter().for_each(|index| fill(&file, index));
        assert_eq!(read(&file, &mut ring, 4), (vec![1, 3], 0));
    }

    #[test]
    fn the_ring_wraps_and_an_earlier_lap_is_not_read_again() {
        let (file, _) = ring();
        fill(&file, 1);
        file.write_all_at(&(RECORDS - 1).to_ne_bytes(), 0).unwrap();
        let mut ring = IttRing::new(file.clone(), 0);
        (RECORDS - 1..=RECORDS).for_each(|index| fill(&file, index));
        let both = vec![RECORDS - 1, RECORDS];
        assert_eq!(read(&file, &mut ring, RECORDS + 2), (both, 0));
        let (_, lost) = read(&file, &mut ring, 2 * RECORDS + 12);
        assert_eq!(lost, 1 + 10 + RECORDS - MAX_UNFINISHED as u64);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::with_cases(4) })]

        #[test]
        fn memory_that_the_program_has_spoilt_gives_no_event(
            bytes in prop::collection::vec(any::<u8>(), 256),
            head: u64,
            place: u32,
        ) {
            let (file, mut ring) = ring();
            file.write_all_at(&bytes, HEADER_BYTES).unwrap();
            file.write_all_at(&bytes, NAMES_OFFSET).unwrap();
            for head in [head % 16, head, u64::MAX, 0] {
                prop_assert!(read(&file, &mut ring, head).0.is_empty());
            }
            for place in [place, place % 256] {
                prop_assert!(ring.name(place).chars().count() <= MAX_NAME_BYTES);
            }
        }
    }
}

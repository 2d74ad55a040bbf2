//! Reads the starts and ends of ITT's tasks and frames from the memory that the program writes
//! them to. `collect/src/control/itt_tasks.c` has the layout.

use std::fs::File;
use std::sync::Arc;

use pitot_process::files::read_at;
use rustc_hash::FxHashMap;

use super::shared_ring::{Geometry, SharedRing};
use crate::decode::record::Task;

const RECORDS: u64 = 1 << 19;
const GEOMETRY: Geometry = Geometry {
    head_offset: 0,
    offset: 64,
    records: RECORDS,
};
const NAMES_OFFSET: u64 = GEOMETRY.offset + 32 * RECORDS;
const NAME_BYTES: u64 = 1 << 22;
const MAX_NAME_BYTES: usize = 255;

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
    records: SharedRing<4>,
    /// By how much the program's clock is ahead of the records'.
    clock_offset_ns: i64,
    names: FxHashMap<u32, Arc<str>>,
}

impl IttRing {
    pub const BYTES: u64 = NAMES_OFFSET + NAME_BYTES;

    pub fn new(file: Arc<File>, clock_offset_ns: i64) -> Self {
        Self {
            records: SharedRing::new(file, GEOMETRY),
            clock_offset_ns,
            names: FxHashMap::default(),
        }
    }

    /// Adds the new events, each thread's in order, and gives the number that were lost.
    pub(crate) fn read(&mut self, events: &mut impl Extend<IttEvent>) -> u64 {
        self.records.read(&mut |[time, ids, what, _]| {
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
            }])
        })
    }

    pub(crate) fn name(&mut self, place: u32) -> Arc<str> {
        if let Some(name) = self.names.get(&place) {
            return name.clone();
        }
        let mut bytes = [0; MAX_NAME_BYTES];
        let offset = NAMES_OFFSET + u64::from(place);
        if place == 0 || !read_at(&self.records.file, offset, &mut bytes) {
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

    use super::super::shared_ring::{MAX_UNFINISHED, check};
    use super::*;

    fn ring() -> (Arc<File>, IttRing) {
        let file = Arc::new(tempfile::tempfile().unwrap());
        file.set_len(IttRing::BYTES).unwrap();
        (file.clone(), IttRing::new(file, 0))
    }

    /// Its time is its index.
    fn fill(file: &File, index: u64) {
        let words = [index, 0, 0, check(index, &[index, 0, 0])].map(u64::to_ne_bytes);
        file.write_all_at(words.as_flattened(), GEOMETRY.offset + index % RECORDS * 32)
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
            file.write_all_at(&bytes, GEOMETRY.offset).unwrap();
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

//! Reads allocations and releases from the memory that the program writes them to, and tells the
//! program how far it has read. `collect/src/allocations/library/library.h` has the layout.

use std::fs::File;
use std::mem;
use std::sync::Arc;

use pitot_process::files::{read_at, write_at};
use pitot_unwind::Arch;

use super::event::{Event, Sampled, StackPlace};
use super::live::LiveBlocks;
use super::steering::Steering;
use super::thinning::Thinning;
use crate::decode::decoder::UNKNOWN_CPU;
use crate::decode::heap::HeapRecord;
use crate::decode::record::{Sample, StackCopy};
use crate::read::feed::Feed;
use crate::read::shared_ring::{Geometry, SharedRing};

/// Offsets in the header.
const IS_RECORDING: u64 = 0;
const MAX_COPY_BYTES: u64 = 8;
const TAILS: u64 = 16;
const SURE_BYTES: u64 = 48;
/// Of the large ring of stacks, and of the small.
const STACK_HEADS: [u64; 2] = [72, 96];
const LOST: [u64; 2] = [80, 88];
const RECENT: u64 = 104;
const WANTED_PERIODS: u64 = 2176;

const EVENTS: Geometry = Geometry {
    head_offset: 64,
    offset: 4096,
    records: 1 << 18,
};
const STACKS_OFFSET: u64 = EVENTS.offset + 64 * EVENTS.records;
const STACK_WORDS: u64 = 1 << 22;
const MAX_COPY_WORDS: u64 = 1 << 15;
const HOT_OFFSET: u64 = STACKS_OFFSET + 8 * (STACK_WORDS + MAX_COPY_WORDS);
const HOT_WORDS: u64 = 1 << 17;
/// In a position, for the small ring.
const IS_HOT: u64 = 1 << 43;

/// The program reports its blocks until this is dropped.
pub struct AllocationRing {
    events: SharedRing<8>,
    arch: Arch,
    /// By how much the program's clock is ahead of the records'.
    clock_offset_ns: i64,
    /// The counts of allocations and of releases that found no room.
    lost: [u64; 2],
    /// Of the latest event.
    time: u64,
    live: LiveBlocks,
    steering: Steering,
    thinning: Thinning,
}

/// The registers that a call preserves, the stack pointer and the pc.
fn register_mask(arch: Arch) -> u64 {
    match arch {
        Arch::X86_64 => 0xf0_01c2,
        Arch::Aarch64 => 0x3fff << 19,
    }
}

impl AllocationRing {
    pub const BYTES: u64 = HOT_OFFSET + 8 * (HOT_WORDS + MAX_COPY_WORDS);
    /// How the name of its file starts.
    pub const NAME: &str = "pitot-heap-";
    pub const MAX_STACK_BYTES: u32 = 8 * MAX_COPY_WORDS as u32;

    pub fn new(file: Arc<File>, arch: Arch, stack_bytes: u32, clock_offset_ns: i64) -> Self {
        let events = SharedRing::new(file, EVENTS);
        let ring = Self {
            lost: LOST.map(|offset| events.word_at(offset)),
            events,
            arch,
            clock_offset_ns,
            time: 0,
            live: LiveBlocks::new(),
            steering: Steering::new(),
            thinning: Thinning::new(),
        };
        ring.write(RECENT, &[0; (EVENTS.offset - RECENT) as usize / 8]);
        let [head, hot_head] = STACK_HEADS.map(|offset| ring.events.word_at(offset));
        ring.write(TAILS, &[ring.events.next, head, 0, hot_head]);
        ring.write_wishes();
        ring.write(MAX_COPY_BYTES, &[stack_bytes.into()]);
        ring.write(IS_RECORDING, &[1]);
        ring
    }

    /// If it fails, the program finds no room and counts its losses.
    fn write(&self, offset: u64, words: &[u64]) {
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
        write_at(&self.events.file, offset, &bytes);
    }

    /// Says whether there was anything new. `now` reads the records' clock.
    pub fn read(&mut self, feed: &mut Feed, now: impl Fn() -> u64) -> bool {
        let [head, hot_head] = STACK_HEADS.map(|offset| self.events.word_at(offset));
        let mut stored = Vec::new();
        let spoilt = self.events.read(&mut |event| stored.push(event));
        let mut events = Vec::from_iter(stored.iter().copied().map(Event::decode));
        self.steer_and_thin(&mut events);
        let (now, mut copy) = (now(), Vec::new());
        for (event, [time, ..]) in events.iter().zip(&stored) {
            // A child may have a clock of its own, and its events must not wait for that time.
            self.time = time.saturating_sub_signed(self.clock_offset_ns).min(now);
            match event {
                Event::Allocated(sampled) => self.push(sampled, &mut copy, feed),
                Event::Other(record) => feed.push_heap(self.time, *record),
                Event::Nothing => {}
            }
        }
        let lost = LOST.map(|offset| self.events.word_at(offset));
        let before = mem::replace(&mut self.lost, lost);
        if lost[0] != before[0] {
            let count = lost[0].wrapping_sub(before[0]);
            feed.push_heap(self.time, HeapRecord::AllocationsLost(count));
        }
        if lost[1] != before[1] || spoilt > 0 {
            feed.push_heap(self.time, HeapRecord::ReleasesLost);
        }
        let eighths = (8.0 * feed.backlog_share()) as u64;
        self.write(TAILS, &[self.events.next, head, eighths, hot_head]);
        !stored.is_empty()
    }

    fn steer_and_thin(&mut self, events: &mut [Event]) {
        if events.is_empty() {
            return;
        }
        let changes = self.live.follow(events);
        self.steering.update(events, &changes);
        self.write_wishes();
        self.thinning.apply(events, &changes.brief);
    }

    fn write_wishes(&self) {
        let wishes = self.steering.wishes();
        self.write(SURE_BYTES, &[wishes.sure_bytes]);
        write_at(&self.events.file, WANTED_PERIODS, &wishes.periods);
    }

    fn push(&self, sampled: &Sampled, copy: &mut Vec<u8>, feed: &mut Feed) {
        let (registers, stack) = self.read_copy(sampled.copy, copy).unwrap_or_default();
        let sample = Sample {
            task: sampled.task,
            cpu: UNKNOWN_CPU,
            allocation: Some(Box::new(sampled.block)),
            in_user_mode: true,
            register_mask: register_mask(self.arch),
            registers,
            stack,
            copy: match sampled.copy.is_cut {
                _ if registers.is_empty() => StackCopy::Shed,
                false => StackCopy::Short,
                true => StackCopy::Full,
            },
            wants_callers: true,
            ..Sample::default()
        };
        feed.push_allocation(self.time, sample);
    }

    /// The registers and the stack, unless there is no copy or it has been overwritten.
    fn read_copy<'a>(
        &self,
        place: StackPlace,
        bytes: &'a mut Vec<u8>,
    ) -> Option<(&'a [u8], &'a [u8])> {
        let position = place.position;
        bytes.resize(8 * place.length as usize, 0);
        let offset = match position & IS_HOT {
            0 => STACKS_OFFSET + 8 * (position % STACK_WORDS),
            _ => HOT_OFFSET + 8 * (position % HOT_WORDS),
        };
        read_at(&self.events.file, offset, bytes).then_some(())?;
        let (check, rest) = bytes.split_first_chunk()?;
        let words = rest.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
        (words.fold(position, u64::wrapping_add) == u64::from_ne_bytes(*check)).then_some(())?;
        rest.split_at_checked(8 * register_mask(self.arch).count_ones() as usize)
    }
}

impl Drop for AllocationRing {
    fn drop(&mut self) {
        self.write(IS_RECORDING, &[0]);
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::sync::mpsc;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::event::MAX_BYTES;
    use super::*;
    use crate::decode::record::Record;
    use crate::read::backlog::Backlog;
    use crate::read::held_sample::HeldSample;
    use crate::read::shared_ring::check;

    /// The records of a ring in which `prepare` and then the events have been written.
    fn read(events: &[[u64; 7]], prepare: impl Fn(&AllocationRing)) -> Vec<Record<HeldSample>> {
        let file = Arc::new(tempfile::tempfile().unwrap());
        file.set_len(AllocationRing::BYTES).unwrap();
        let mut ring = AllocationRing::new(file, Arch::X86_64, 512, 0);
        for (index, event) in (0..).zip(events) {
            let words = [&event[..], &[check(index, event)]].concat();
            ring.write(ring.events.offset_of(index), &words);
            ring.write(EVENTS.head_offset, &[index + 1]);
        }
        prepare(&ring);
        let (sender, batches) = mpsc::channel();
        let backlog = Backlog::new(usize::MAX, 1);
        let mut feed = Feed::new(0, Arch::X86_64, Default::default(), backlog, sender);
        ring.read(&mut feed, || 1);
        drop(feed);
        let records = batches.iter().flatten().flat_map(|batch| batch.records);
        records.map(|(_, record)| record).collect()
    }

    #[test]
    fn a_copy_that_was_overwritten_is_not_unwound() {
        let copy = |position: u64| {
            let event = [0, 0, 2 | 11 << 4 | position << 20, 64, 8, 8, 0];
            let stored = [5 + 10, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1];
            match read(&[event], |ring| ring.write(STACKS_OFFSET + 5 * 8, &stored)).pop() {
                Some(Record::Sample(sample)) => (sample.copy, sample.stack.size()),
                _ => panic!("no sample"),
            }
        };
        assert_eq!(copy(5), (StackCopy::Short, 16));
        assert_eq!(copy(5 + STACK_WORDS), (StackCopy::Shed, 0));
    }

    #[test]
    fn what_found_no_room_is_told() {
        let lost = [HeapRecord::AllocationsLost(7), HeapRecord::ReleasesLost];
        let records = read(&[], |ring| ring.write(LOST[0], &[7, 1]));
        let records = Vec::from_iter(records.into_iter().map(|it| it.map_sample(drop)));
        assert_eq!(records, lost.map(Record::Heap));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::with_cases(8) })]

        #[test]
        fn a_program_that_spoils_the_ring_gives_no_impossible_block(
            events in prop::collection::vec(prop::array::uniform7(prop_oneof![4 => 0..5u64, 1 => (0..64u64).prop_map(|bits| bits << 56 | 3), 1 => any::<u64>()]), 200),
            header in prop::option::of(any::<[u64; 12]>()),
        ) {
            for record in read(&events, |ring| header.iter().for_each(|words| ring.write(0, words))) {
                if let Record::Sample(sample) = record && let Sample { allocation: Some(block), stack, .. } = &*sample {
                    prop_assert!(block.size > 0 && block.start.checked_add(block.size).is_some());
                    prop_assert!(block.weight <= 2 * MAX_BYTES && stack.size() == 0);
                }
            }
        }
    }
}

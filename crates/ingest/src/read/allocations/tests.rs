//! A model of the library, which samples as it is told to, against all that follows the ring.

use super::event::{Event, GROUPS, Sampled, StackPlace};
use super::live::LiveBlocks;
use super::steering::Steering;
use super::thinning::Thinning;
use crate::decode::heap::{Allocation, HeapRecord};
use crate::decode::record::Task;

const SIZE: u64 = 64;
const BLOCKS_IN_A_BATCH: u64 = 1 << 16;

fn allocated(group: usize, [start, size, weight, usual_period]: [u64; 4]) -> Event {
    Event::Allocated(Sampled {
        task: Task { pid: 1, tid: 1 },
        block: Allocation {
            start,
            size,
            weight,
            held: weight,
            caller: 0,
        },
        group,
        usual_period,
        copy: StackPlace::default(),
    })
}

fn freed(start: u64) -> Event {
    Event::Other(HeapRecord::Freed { pid: 1, start })
}

fn blocks(events: &[Event]) -> impl Iterator<Item = Allocation> {
    events.iter().filter_map(|event| match event {
        Event::Allocated(own) => Some(own.block),
        _ => None,
    })
}

/// Blocks of one group come one after another. `release` tells, for the number of each, that of
/// the block before which it is freed. Gives how many were reported, and the blocks that passed.
fn run(count: u64, release: impl Fn(u64) -> u64) -> (usize, Vec<Allocation>) {
    let (mut live, mut steering, mut thinning) =
        (LiveBlocks::new(), Steering::new(), Thinning::new());
    let (mut number, mut due) = (0, std::collections::BTreeSet::new());
    let (mut reported, mut passed) = (0, Vec::new());
    // The reader does not come at even intervals.
    let mut sizes = [BLOCKS_IN_A_BATCH, BLOCKS_IN_A_BATCH / 16]
        .into_iter()
        .cycle();
    while let Some(most) = sizes.next().filter(|_| number < count) {
        let (mut events, end) = (Vec::new(), number + most.min(number.max(4096)));
        let wanted = steering.wishes().periods[0]
            .checked_sub(1)
            .map(|bits| 1 << bits);
        while number < end.min(count) {
            while let Some(&(_, start)) = due.first().filter(|&&(at, _)| at <= number) {
                events.push(freed(start));
                due.pop_first();
            }
            let usual = 1 << (number * SIZE / 4096).max(SIZE).ilog2();
            let period = wanted.unwrap_or(usual).clamp(SIZE, usual);
            events.push(allocated(0, [number, SIZE, period, usual]));
            due.insert((release(number), number));
            number += period / SIZE;
        }
        reported += blocks(&events).count();
        let changes = live.follow(&events);
        steering.update(&events, &changes);
        thinning.apply(&mut events, &changes.brief);
        passed.extend(blocks(&events));
    }
    (reported, passed)
}

fn is_kept(number: u64) -> bool {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32).is_multiple_of(16)
}

#[test]
fn a_group_that_keeps_little_gets_enough_samples_and_most_go_no_further() {
    const COUNT: u64 = 1 << 22;
    let (reported, passed) = run(COUNT, |at| if is_kept(at) { u64::MAX } else { at + 1 });
    let kept = Vec::from_iter(passed.iter().filter(|it| is_kept(it.start)));
    let held: f64 = kept.iter().map(|it| it.held as f64).sum();
    let variance: f64 = kept
        .iter()
        .map(|it| (it.held * (it.held - SIZE)) as f64)
        .sum();
    assert!(held * held / variance > 9000.0, "{held} {variance}");
    assert!((held / (COUNT * SIZE / 16) as f64 - 1.0).abs() < 0.05);
    let all: u64 = passed.iter().map(|it| it.weight).sum();
    assert!(all.abs_diff(COUNT * SIZE) < 256 << 10, "{all}");
    assert!(4 * passed.len() < reported, "{reported}");
}

#[test]
fn a_heap_that_does_not_grow_costs_few_extra_samples() {
    const COUNT: u64 = 1 << 24;
    let (usual, _) = run(COUNT, |at| at + 1);
    assert!(usual <= 13 * 4096, "{usual}");
    let turns_over: fn(u64) -> u64 = |at| at + (1 << 16);
    let is_built_and_dropped: fn(u64) -> u64 = |at| (at | ((1 << 18) - 1)) + 1;
    for release in [turns_over, is_built_and_dropped] {
        let (reported, _) = run(COUNT, release);
        assert!(reported < 2 * usual, "{reported}");
    }
}

#[test]
fn brief_blocks_are_thinned_out_except_at_the_fullest_moment() {
    let large = |start| allocated(GROUPS - 1, [start, 1 << 20, 1 << 20, 1 << 26]);
    let mut events = [large(1), freed(1)].repeat(640);
    events.splice(100..100, [large(2), large(3), freed(2), freed(3)]);
    let changes = LiveBlocks::new().follow(&events);
    Thinning::new().apply(&mut events, &changes.brief);
    let mut passed = Vec::from_iter(blocks(&events).map(|it| (it.start, it.weight, it.held)));
    passed.sort_unstable();
    let mut expected = vec![(1, 1 << 26, 1 << 20); 10];
    expected.extend([2, 3].map(|start| (start, 1 << 20, 1 << 20)));
    assert_eq!(passed, expected);
    assert_eq!(
        events
            .iter()
            .filter(|it| matches!(it, Event::Other(_)))
            .count(),
        12
    );
}

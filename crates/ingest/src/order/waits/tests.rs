use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::charge::Times;
use super::{Place, WaitTracker};
use crate::decode::record::Task;
use crate::decode::scheduling::ThreadState::{Blocked, Queued, Running};
use crate::decode::scheduling::{Look, Scheduling, ThreadState, WaitKind, WaitObject};

const US: u64 = 1000;
const SERVICE: u32 = 9;

/// Times are in microseconds.
struct Timeline(WaitTracker);

fn task(tid: u32) -> Task {
    Task { pid: 1, tid }
}

impl Timeline {
    fn new() -> Self {
        let mut timeline = Self(WaitTracker::default());
        timeline.follow(0, Scheduling::Window { is_on: true });
        timeline
    }

    fn follow(&mut self, time: u64, record: Scheduling) {
        self.0.advance(time * US);
        self.0.follow(record, &|task| task.tid == SERVICE);
    }

    fn switch(&mut self, time: u64, tid: u32, to: ThreadState) {
        let task = task(tid);
        self.follow(time, Scheduling::Switch { task, cpu: 0, to });
    }

    fn run_delay(&mut self, time: u64, tid: u32, total: u64) {
        let total_ns = total * US;
        self.follow(time, Scheduling::RunDelay { tid, total_ns });
    }

    fn look(&mut self, [started, time]: [u64; 2], tid: u32, gap: u64, name: &str) -> bool {
        self.0.advance(time * US);
        let look = Look {
            started: started * US,
            gap_ns: gap * US,
            kind: WaitKind::Lock,
            has_holder: false,
            object: Some(WaitObject::Name(name.into())),
        };
        self.0.look(task(tid), look).is_some()
    }

    /// Blocked, queued and elapsed time by place.
    fn finish(mut self, time: u64) -> BTreeMap<String, [u64; 3]> {
        self.follow(time, Scheduling::Window { is_on: false });
        let mut sums = BTreeMap::<String, Times>::new();
        for (_, charge) in self.0.charges {
            let name = match &charge.place {
                Place::Seen { site, .. } => match &site.look.object {
                    Some(WaitObject::Name(name)) => name.clone(),
                    _ => panic!(),
                },
                other => format!("{other:?}"),
            };
            *sums.entry(name).or_default() += charge.times;
        }
        let rounded = |it: Times| [it.blocked, it.queued, it.elapsed].map(|ns| (ns + US / 2) / US);
        (sums.into_iter().map(|(name, times)| (name, rounded(times)))).collect()
    }
}

#[test]
fn an_idle_stretch_goes_to_the_wait_that_ends_it_unless_that_is_a_services() {
    let mut timeline = Timeline::new();
    for (tid, name) in [(1, "main"), (2, "pool"), (SERVICE, "timer")] {
        timeline.switch(0, tid, Blocked);
        timeline.look([0, 0], tid, 0, name);
    }
    timeline.switch(400, SERVICE, Running);
    timeline.switch(410, SERVICE, Blocked);
    timeline.switch(1000, 1, Running);
    let sums = timeline.finish(1000);
    assert_eq!(sums["main"], [1000, 0, 990]);
    assert_eq!(sums["pool"], [1000, 0, 0]);
    assert_eq!(sums["timer"][2], 0);
}

#[test]
fn a_sample_gets_its_period_over_the_threads_that_run_and_the_queue_before_it() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Running);
    timeline.switch(0, 2, Queued);
    timeline.0.advance(1000 * US);
    assert_eq!(timeline.0.sample(task(1), 1000).own.elapsed, 1000);
    timeline.switch(1000, 2, Running);
    let shared = timeline.0.sample(task(2), 1000).own;
    assert_eq!((shared.elapsed, shared.queued), (500, 1000 * US));
}

#[test]
fn the_queue_is_where_the_thread_lost_its_cpu_unless_it_has_blocked_since_its_last_sample() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Running);
    timeline.0.sample(task(1), 1000);
    for (time, to) in [
        (100, Queued),
        (300, Running),
        (310, Blocked),
        (400, Running),
        (410, Queued),
        (480, Running),
    ] {
        timeline.switch(time, 1, to);
    }
    let times = timeline.0.sample(task(1), 1000);
    assert_eq!(
        [times.previous.queued, times.own.queued],
        [200 * US, 70 * US]
    );
}

#[test]
fn the_queue_of_a_loop_that_yields_goes_only_to_a_sample_of_that_loop() {
    let mut timeline = Timeline::new();
    let mut queued_by_sample = |start: u64, last_run: u64| {
        for round in 0..5 {
            timeline.switch(start + 1000 * round, 1, Running);
            timeline.switch(start + 1000 * round + 10, 1, Queued);
        }
        timeline.switch(start + 5000, 1, Running);
        timeline.0.advance((start + 5000 + last_run) * US);
        let times = timeline.0.sample(task(1), 1000);
        timeline.switch(start + 6000, 1, Blocked);
        (times.previous.queued + times.own.queued) / US
    };
    assert_eq!(queued_by_sample(0, 500), 990);
    assert_eq!(queued_by_sample(6000, 5), 9 * 990);
}

#[test]
fn each_number_of_running_threads_has_its_time_while_collection_is_on() {
    let mut timeline = Timeline::new();
    timeline.switch(100, 1, Running);
    timeline.switch(300, 2, Running);
    timeline.follow(700, Scheduling::Window { is_on: false });
    timeline.follow(5000, Scheduling::Window { is_on: true });
    timeline.switch(5010, 1, Queued);
    timeline.switch(5030, 2, Blocked);
    assert_eq!(timeline.0.cpus_in_use().1, [100 * US, 220 * US, 410 * US]);
}

#[test]
fn a_look_that_the_thread_ran_through_is_refused() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Blocked);
    timeline.switch(12, 1, Running);
    timeline.switch(14, 1, Blocked);
    assert!(!timeline.look([10, 20], 1, 100, "torn"));
    assert!(timeline.look([30, 40], 1, 100, "whole"));
}

#[test]
fn short_waits_stand_for_those_between_the_looks_and_long_ones_do_not() {
    let mut timeline = Timeline::new();
    let mut time = 0;
    let mut wait = |length, name: Option<&str>| {
        timeline.switch(time, 1, Blocked);
        name.map(|name| timeline.look([time; 2], 1, 1000, name));
        time += length;
        timeline.switch(time, 1, Running);
    };
    wait(50_000, Some("long"));
    (0..100).for_each(|turn| wait(100, (turn % 10 == 0).then_some("tiny")));
    (0..40).for_each(|turn| wait(500, (turn % 2 == 0).then_some("short")));
    let sums = timeline.finish(time);
    let blocked = ["long", "tiny", "short"].map(|name| sums[name][0]);
    assert_eq!(blocked, [50_000, 10_000, 20_000]);
}

#[test]
fn waits_that_no_look_stands_for_stay_unseen() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Blocked);
    timeline.look([0, 0], 1, 1000, "long");
    timeline.switch(5000, 1, Running);
    timeline.switch(5000, 1, Blocked);
    timeline.switch(5300, 1, Running);
    let sums = timeline.finish(5300);
    assert_eq!((sums["long"][0], sums["Unseen"][0]), (5000, 300));
}

#[test]
fn the_run_delay_that_pre_emption_does_not_explain_was_at_the_end_of_a_wait() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Queued);
    timeline.run_delay(0, 1, 70);
    timeline.switch(200, 1, Running);
    timeline.switch(200, 1, Blocked);
    timeline.look([200, 200], 1, 0, "lock");
    timeline.switch(1200, 1, Running);
    timeline.run_delay(1200, 1, 70 + 200 + 300);
    let sums = timeline.finish(1200);
    assert_eq!(sums["lock"], [700, 300, 1000]);
    assert_eq!(sums["Unsampled"], [0, 200, 200]);
}

#[test]
fn an_unseen_wait_that_was_mostly_a_queue_goes_to_those_that_were_blocked_as_briefly() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Running);
    timeline.run_delay(0, 1, 0);
    let mut time = 0;
    for (length, name) in [
        (100, "tiny"),
        (100, ""),
        (100, ""),
        (4100, ""),
        (5000, "long"),
    ] {
        timeline.switch(time, 1, Blocked);
        if !name.is_empty() {
            timeline.look([time + length; 2], 1, 1000, name);
        }
        time += length;
        timeline.switch(time, 1, Running);
    }
    timeline.run_delay(time, 1, 4000);
    let sums = timeline.finish(time);
    assert_eq!(
        (sums["tiny"], sums["long"]),
        ([400, 4000, 4400], [5000, 0, 5000])
    );
}

#[test]
fn a_wait_that_seems_to_have_been_all_queue_goes_to_the_shortest_that_were_seen() {
    let mut timeline = Timeline::new();
    timeline.switch(0, 1, Blocked);
    timeline.look([50, 50], 1, 1000, "tiny");
    timeline.switch(100, 1, Running);
    timeline.run_delay(100, 1, 0);
    timeline.switch(100, 1, Blocked);
    timeline.switch(50_100, 1, Running);
    timeline.run_delay(50_100, 1, 50_010);
    assert_eq!(timeline.finish(50_100)["tiny"], [100, 50_000, 50_100]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_happens_the_parts_add_up(
        steps in prop::collection::vec((0..400_000u64, 1..4u32, 0..8u8), 0..80)
    ) {
        let (mut timeline, mut states) = (Timeline::new(), [Blocked; 4]);
        (1..4).for_each(|tid| timeline.switch(0, tid, Blocked));
        let (mut time, mut is_on, mut off_cpu, mut elapsed) = (0, true, 0, 0);
        for (passed, tid, action) in steps {
            time += passed;
            let waiting = states[1..].iter().filter(|&&state| state != Running).count();
            off_cpu += u64::from(is_on) * passed * waiting as u64;
            elapsed += u64::from(is_on) * passed;
            let state = &mut states[tid as usize];
            match action {
                0..4 => {
                    *state = [Blocked, Queued, Running, Running][usize::from(action)];
                    timeline.switch(time, tid, *state);
                }
                4 | 5 if *state == Blocked => drop(timeline.look([time; 2], tid, 300_000, "seen")),
                6 => {
                    is_on = !is_on;
                    timeline.follow(time, Scheduling::Window { is_on });
                }
                _ => timeline.run_delay(time, tid, time / 2),
            }
        }
        let sums = timeline.finish(time);
        let sum = |part: usize| sums.values().map(|times| times[part]).sum::<u64>();
        prop_assert!((sum(0) + sum(1)).abs_diff(off_cpu) <= 3, "{sums:?} for {off_cpu}");
        prop_assert!(sum(2).abs_diff(elapsed) <= 3, "{sums:?} for {elapsed}");
    }
}

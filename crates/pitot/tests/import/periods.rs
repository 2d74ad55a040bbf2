//! How many events each sample stands for.

use pitot_ingest::sample_field::*;
use pitot_testing::sandbox;

use crate::writer::{BASIC, Recording, USER, record, words};
use crate::{import, totals};

const INHERIT: u64 = 1 << 1;
const FREQUENCY: u64 = 1 << 10;
const PRECISE: u64 = 2 << 15;
const NEHALEM: &str = "GenuineIntel,6,26,5";
const SKYLAKE: &str = "GenuineIntel,6,85,4";
const ZEN_3: &str = "AuthenticAMD,25,1,1";

fn imported(recording: &Recording) -> Vec<String> {
    let sandbox = sandbox!();
    import(&sandbox, &recording.file(), &[]).ok();
    totals(&sandbox.report(&[]))
}

fn cycles(release: &str, cpuid: &str, flags: u64, periods: &[u64]) -> String {
    let mut recording = Recording::of(&[0], BASIC);
    recording.machine(release, cpuid).attrs[0][5] |= flags;
    for (time, &period) in (1..).zip(periods) {
        let sample = words(&[0, 7, time, 1, period]);
        recording.records.push(record(9, USER, &sample));
    }
    imported(&recording).remove(0)
}

#[test]
fn a_period_that_never_passed_is_not_counted() {
    let at = |release, cpuid, flags| cycles(release, cpuid, FREQUENCY | flags, &[100, 200, 9000]);
    assert_eq!(at("6.12.1", SKYLAKE, 0), "cycles 3/400");
    assert_eq!(at("6.16.0", SKYLAKE, 0), "cycles 3/9300");
    assert_eq!(at("6.12.1", ZEN_3, 0), "cycles 3/400");
    assert_eq!(at("6.12.1", ZEN_3, PRECISE), "cycles 3/9300");
}

#[test]
fn a_period_that_the_driver_raised_is_counted_in_full() {
    assert_eq!(cycles("6.1", SKYLAKE, 0, &[1, 1]), "cycles 2/4");
    assert_eq!(cycles("6.1", SKYLAKE, PRECISE, &[1, 1]), "cycles 2/2");
    assert_eq!(cycles("6.1", NEHALEM, FREQUENCY, &[1, 1]), "cycles 2/64");
}

/// Each sample has a thread, and its totals of cycles and instructions.
fn sampled_by_leader(flags: u64, samples: &[(u32, u64, u64)]) -> Recording {
    let mut recording = Recording::of(&[0, 1], BASIC | READ);
    for attr in &mut recording.attrs {
        // A group, with the time enabled, ids and losses.
        attr[4] = 0b11101;
        attr[5] |= flags;
    }
    for (time, &(thread, cycles, instructions)) in (1..).zip(samples) {
        let readings = [2, 5555, cycles, 1, 0, instructions, 2, 0];
        recording.sample(1, 10 * time, thread, 0, &readings);
    }
    recording
}

#[test]
fn a_groups_members_are_charged_what_they_counted_between_the_leaders_samples() {
    let samples = [(7, 100, 70), (8, 250, 70), (7, 300, 900)];
    assert_eq!(
        imported(&sampled_by_leader(0, &samples)),
        ["cycles 3/300", "instructions 2/900"]
    );
    assert_eq!(
        imported(&sampled_by_leader(INHERIT, &samples)),
        ["cycles 3/550", "instructions 3/970"]
    );
}

#[test]
fn a_thread_with_an_ended_ones_number_counts_from_nothing() {
    let mut recording = sampled_by_leader(INHERIT, &[(7, 100, 70), (7, 110, 90)]);
    // The end stands later in the file, as another CPU's records do.
    recording.other((4, 0), 15, 1, &words(&[7, 7, 15]));
    assert_eq!(imported(&recording), ["cycles 2/210", "instructions 2/160"]);
}

#[test]
fn the_members_of_a_throttled_group_are_throttled() {
    let throttled = |release| {
        let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0, 1, 5], BASIC));
        recording.machine(release, SKYLAKE).group(2);
        for id in 1..=3 {
            recording.sample(id, id, 7, 0, &[]);
        }
        recording.other((5, 0), 4, 1, &words(&[4, 1, 1]));
        import(&sandbox, &recording.file(), &[]).ok();
        let report = sandbox.report(&[]);
        [0, 1, 2].map(|event| report.0["events"][event]["throttled"].clone())
    };
    assert_eq!(throttled("6.15.0"), [1, 0, 0]);
    assert_eq!(throttled("6.16.0"), [1, 1, 0]);
}

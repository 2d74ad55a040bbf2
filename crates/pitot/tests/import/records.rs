//! What the records mean.

use pitot_ingest::sample_field::*;
use pitot_testing::sandbox;

use crate::writer::{BASIC, KERNEL_MARKER, Recording, USER, USER_MARKER, padded, record, words};
use crate::{import, rows, totals};

#[test]
fn a_sample_gets_the_mappings_of_its_time_wherever_they_stand_in_the_file() {
    let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0], BASIC));
    // Many batches lie between a sample and the mapping that it needs.
    for time in 1..=100_000 {
        recording.sample(1, 10 * time, 7, 1 << 20, &[]);
    }
    recording
        .map(700_005, 7, 1 << 20, "/absent/second")
        .map(0, 7, 1 << 20, "/absent/first")
        .exec(0, 7, "sim");
    import(&sandbox, &recording.file(), &[]).ok();
    assert_eq!(
        rows(&sandbox.report(&["--by", "module"]), "module"),
        ["first 70000", "second 30000"]
    );
    assert_eq!(
        rows(&sandbox.report(&["--by", "process"]), "process"),
        ["sim 100000"]
    );
}

#[test]
fn a_process_here_lends_nothing_to_one_with_its_number() {
    let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0], BASIC));
    recording.sample(1, 5, std::process::id(), words as *const () as u64, &[]);
    import(&sandbox, &recording.file(), &[]).ok();
    let report = sandbox.report(&["--by", "process,module"]);
    assert_eq!(
        [rows(&report, "process"), rows(&report, "module")],
        [["[unknown] 1"]; 2]
    );
}

#[test]
fn the_idle_task_has_its_usual_name() {
    let sandbox = sandbox!();
    import(
        &sandbox,
        &Recording::of(&[0], BASIC)
            .sample(1, 5, 0, u64::MAX, &[])
            .file(),
        &[],
    )
    .ok();
    assert_eq!(
        rows(&sandbox.report(&["--by", "thread"]), "thread"),
        ["swapper 1"]
    );
}

#[test]
fn a_loss_that_perf_reports_twice_counts_once() {
    let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0, 1], BASIC));
    recording
        .sample(1, 1, 7, 0, &[])
        .sample(2, 2, 7, 0, &[])
        .other((2, 0), 3, 1, &words(&[1, 40]));
    let lost = |recording: &Recording, result| {
        import(&sandbox, &recording.file(), &["-o", result]).ok();
        [0, 1].map(|event| sandbox.report(&[result]).0["events"][event]["lost"].clone())
    };
    assert_eq!(lost(&recording, "by-ring"), [40, 0]);
    recording
        .other((13, 0), 0, 1, &words(&[25]))
        .other((13, 0), 0, 2, &words(&[15]));
    assert_eq!(lost(&recording, "by-tally"), [25, 15]);
}

#[test]
fn without_times_the_order_is_the_files() {
    let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0], IP | TID));
    for (path, samples) in [("/absent/first", 2), ("/absent/second", 1)] {
        let map = [words(&[7, 4096, 4096, 0]), padded(path), words(&[7])];
        recording.records.push(record(1, USER, &map.concat()));
        recording
            .records
            .extend(vec![record(9, USER, &words(&[4096, 7])); samples]);
    }
    import(&sandbox, &recording.file(), &[])
        .ok()
        .says("perf stored no times for cycles");
    let report = sandbox.report(&["--by", "module"]);
    assert_eq!(totals(&report), ["cycles 3/3000"]);
    assert_eq!(rows(&report, "module"), ["first 2", "second 1"]);
    assert_eq!(sandbox.json(&["info"])["runs"][0]["seconds"], 0.0);
}

#[test]
fn a_guests_address_is_not_taken_for_the_hosts() {
    let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0], BASIC));
    recording.map(1, 7, 1 << 20, "/absent/qemu");
    recording
        .records
        .push(record(9, 5, &words(&[1 << 20, 7, 2, 1, 10])));
    import(&sandbox, &recording.file(), &[])
        .ok()
        .says("from a guest");
    assert_eq!(
        rows(&sandbox.report(&["--by", "module"]), "module"),
        ["[unknown] 1"]
    );
}

#[test]
fn events_keep_apart_and_those_without_samples_are_named() {
    let (sandbox, mut recording) = (sandbox!(), Recording::of(&[5, 0, 0], BASIC));
    recording.sample(2, 1, 7, 0, &[]).sample(3, 2, 7, 0, &[]);
    import(&sandbox, &recording.file(), &[])
        .ok()
        .says("left out, with no samples: branch-misses");
    assert_eq!(
        totals(&sandbox.report(&[])),
        ["cycles 1/20", "cycles#2 1/30"]
    );
}

#[test]
fn only_an_event_that_samples_the_kernel_has_rows_in_it() {
    const EXCLUDE_KERNEL: u64 = 1 << 5;
    const IN_KERNEL: u64 = 0xffff_ffff_8100_0000;
    let modules = |flags, fields, further: &[u64]| {
        let (sandbox, mut recording) = (sandbox!(), Recording::of(&[0], BASIC | fields));
        let attr = &mut recording.attrs[0];
        // The stack pointer and the pc, and a word of stack.
        (attr[5], attr[10], attr[11]) = (attr[5] | flags, 0b11 << 7, 8);
        recording
            .map(1, 7, 1 << 20, "/absent/sim")
            .sample(1, 2, 7, IN_KERNEL, further);
        import(&sandbox, &recording.file(), &[]).ok();
        rows(&sandbox.report(&["--by", "module"]), "module")
    };
    let chain = [4, KERNEL_MARKER, IN_KERNEL, USER_MARKER, 1 << 20];
    let copy = [2, 4096, 1 << 20, 8, 0, 8];
    for (fields, further, when_late) in [
        (0, &[][..], "[unknown] 1"),
        (CALLCHAIN, &chain, "sim 1"),
        (REGS_USER | STACK_USER, &copy, "sim 1"),
    ] {
        assert_eq!(modules(0, fields, further), ["[kernel] 1"]);
        assert_eq!(modules(EXCLUDE_KERNEL, fields, further), [when_late]);
    }
}

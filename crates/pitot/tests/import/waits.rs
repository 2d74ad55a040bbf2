//! perf's switch records and scheduler events, of a program that times its own waits.

use pitot_ingest::sample_field::RAW;
use pitot_testing::{Ran, Report, Sandbox, sandbox};
use serde_json::Value;

use crate::import;
use crate::writer::{BASIC, Recording, record, words};

const OFF_CPU: [&str; 2] = ["wait-time", "queue-time"];
/// On the program's own clock, since another drifts against it.
const SCHEDULER: &str =
    "-k monotonic -e sched:sched_switch -e sched:sched_waking --call-graph dwarf,4096 -m 8M";

/// Gives what the program printed, and the import.
fn by_perf(sandbox: &Sandbox, options: &str, arguments: &str) -> (Value, Ran) {
    let program = sandbox.build("waits", &[]);
    let mount = if options.contains("sched:") {
        "unshare -m sh -ec 'mountpoint -q /sys/kernel/tracing || mount -t tracefs nodev /sys/kernel/tracing;"
    } else {
        "sh -c '"
    };
    let perf =
        format!("perf record -q -N {options} sh -c \"exec {program} {arguments} >own\" >perf.data");
    let own = sandbox
        .shell(&format!("{mount} {perf}' && cat own"))
        .ok()
        .json();
    (own, sandbox.pitot(&["import"]).ok())
}

fn seconds(report: &Report, events: &[&str], field: &str, value: impl Into<Value>) -> f64 {
    let value = value.into();
    let rows = report.rows().iter().filter(|row| row[field] == value);
    let figures = rows.flat_map(|row| events.iter().map(move |&event| &row["events"][event]));
    let counts = figures.filter_map(|it| it["total_count"].as_f64().or(it["count"].as_f64()));
    counts.sum::<f64>() / 1e9
}

#[track_caller]
fn assert_near(found: f64, truth: &Value, within: f64) {
    let error = found - truth.as_f64().unwrap();
    assert!(error.abs() < within, "{found} for {truth}");
}

#[test]
#[ignore = "needs perf"]
fn switch_records_give_each_threads_times_and_no_guess_at_the_place() {
    let sandbox = sandbox!();
    let (own, _) = by_perf(&sandbox, "--switch-events -e cpu-clock -g", "crowd 1");
    let report = sandbox.report(&["--by", "thread"]);
    let threads = own.as_object().unwrap().iter();
    let threads =
        Vec::from_iter(threads.filter_map(|(tid, it)| Some((tid.parse::<u32>().ok()?, it))));
    assert_eq!(threads.len(), 4);
    for (tid, times) in threads {
        let untimed = times[2].as_f64().unwrap();
        let found = seconds(&report, &OFF_CPU, "tid", tid);
        assert_near(found, &times[1], 0.02 + untimed);
    }
    let elapsed = &report.0["events"][0];
    assert_eq!(elapsed["name"], "elapsed-time");
    let duration = &sandbox.json(&["info"])["runs"][0]["seconds"];
    assert_near(elapsed["count"].as_f64().unwrap() / 1e9, duration, 0.02);
    let places = sandbox.report(&["--event", "wait-time", "--by", "function,wait,object"]);
    assert_eq!(crate::rows(&places, "function").len(), 1);
    let row = &places.rows()[0];
    assert!(
        row["function"] == "[unseen waits]" && row["wait"].is_null() && row["object"].is_null()
    );
}

#[test]
#[ignore = "needs perf, and root for the scheduler's tracepoints"]
fn scheduler_events_give_each_waits_stack_and_waker() {
    for options in [
        "--switch-events -e cpu-clock",
        "--switch-events -o -",
        "-a --switch-events",
    ] {
        let sandbox = sandbox!();
        let (own, _) = by_perf(&sandbox, &format!("{options} {SCHEDULER}"), "locks 0.5");
        let report = |words: &[&str]| sandbox.report(&[&["--process", "waits"], words].concat());
        let functions = report(&["--wait", "other"]);
        for function in ["take_lock", "hold_long", "hold_briefly"] {
            let found = seconds(&functions, &OFF_CPU, "function", function);
            // Pre-emption has no kind.
            let preempted = seconds(
                &report(&["--by", "wait"]),
                &OFF_CPU[1..],
                "wait",
                Value::Null,
            );
            let truth = own[function].as_f64().unwrap();
            assert!(
                found <= truth && found + preempted > truth - 0.02,
                "{options}: {function} {found} for {truth}"
            );
        }
        let leaves = report(&["--event", "wait-time", "--wait", "other", "--by", "module"]);
        assert!(
            leaves.rows()[0]["module"]
                .as_str()
                .unwrap()
                .starts_with("libc")
        );
        let wakers = report(&["--by", "function,waker"]);
        let mut wakers = Vec::from_iter(
            wakers
                .rows()
                .iter()
                .filter(|row| row["function"] == "take_lock"),
        );
        wakers.sort_by_key(|row| {
            u64::MAX
                - row["events"]["wait-time"]["total_count"]
                    .as_u64()
                    .unwrap_or(0)
        });
        assert!(
            wakers[0]["waker"] == "hold_long" && wakers[1]["waker"] == "hold_briefly",
            "{wakers:?}"
        );
    }
}

#[test]
#[ignore = "needs perf, and root for the scheduler's tracepoints"]
fn one_programs_scheduler_events_alone_do_not_tell_its_waits() {
    let sandbox = sandbox!();
    let (_, imported) = by_perf(&sandbox, SCHEDULER, "locks 0.2");
    imported.says("record with --switch-events");
    assert_eq!(crate::totals(&sandbox.report(&[])).len(), 2);
}

const OUT: u16 = 1 << 13;
const PREEMPTED: u16 = OUT | 1 << 14;

/// Each switch has its millisecond, pid and flags.
fn switching(switches: &[(u64, u64, u16)]) -> Recording {
    let mut recording = Recording::of(&[0], BASIC);
    for &(ms, pid, misc) in switches {
        let trailer = words(&[pid << 32 | pid, ms * 1_000_000, 1]);
        recording.records.push(record(14, misc, &trailer));
    }
    recording
}

#[test]
fn threads_count_from_the_start_of_the_file_to_their_end() {
    let sandbox = sandbox!();
    let mut recording = switching(&[
        (10, 7, OUT),
        (30, 8, 0),
        (35, 8, PREEMPTED),
        (40, 8, 0),
        // A whole CPU shows these, which follow the exit.
        (60, 8, OUT),
        (100, 7, 0),
        (110, 0, OUT),
    ]);
    recording.other((4, 0), 50_000_000, 1, &words(&[8, 8, 0]));
    import(&sandbox, &recording.file(), &[]).ok();
    let report = sandbox.report(&["--by", "thread"]);
    let ms = |event, tid| (1e3 * seconds(&report, &[event], "tid", tid)).round();
    let found =
        [7, 8, 0].map(|tid| ["elapsed-time", "wait-time", "queue-time"].map(|it| ms(it, tid)));
    assert_eq!(found, [[60.0, 90.0, 0.0], [40.0, 20.0, 5.0], [0.0; 3]]);
}

#[test]
fn a_whole_cpus_scheduler_events_need_no_switch_records() {
    let sandbox = sandbox!();
    let mut recording = Recording::of(&[9], BASIC | RAW);
    recording.attrs[0][0] |= 2;
    let format =
        "name: sched_switch\nID: 9\n prev_state;\toffset:12;\n next_pid;\toffset:8;\nprint fmt:";
    recording.features.push((1, format.into()));
    recording.exec(0, 7, "one").exec(0, 8, "other");
    for (ms, pid, state, next) in [
        (10, 7, 1, 8),
        (30, 8, 0, 7),
        (35, 7, 1, 8),
        (50, 8, 1, 0),
        (90, 0, 0, 7),
    ] {
        // The size of the data comes first, and takes half a word.
        let raw = [20, u64::from(pid) | next << 32, state];
        recording.sample(1, ms * 1_000_000, pid, 1 << 63, &raw);
    }
    import(&sandbox, &recording.file(), &[]).ok();
    let report = sandbox.report(&["--by", "thread"]);
    let found =
        [7, 8].map(|tid| OFF_CPU.map(|it| (1e3 * seconds(&report, &[it], "tid", tid)).round()));
    assert_eq!(found, [[75.0, 0.0], [40.0, 5.0]]);
}

#[test]
fn a_damaged_time_does_not_make_a_wait_of_years() {
    let sandbox = sandbox!();
    let mut recording = switching(&[(10, 7, OUT), (1 << 40, 7, 0)]);
    recording.sample(1, 1, 7, 1 << 20, &[]);
    import(&sandbox, &recording.file(), &[])
        .ok()
        .says("left out the waits");
}

//! `--waits`, on programs that time their own waits.

use pitot_testing::{Report, Sandbox, User, sandbox};
use serde_json::Value;

const ELAPSED: &str = "elapsed-time";
const BLOCKED: &str = "wait-time";
const QUEUED: &str = "queue-time";

/// Gives what the program printed.
fn record(sandbox: &Sandbox, flags: &[&str], arguments: &str) -> Value {
    let program = sandbox.build("waits", flags);
    let command = ["--waits", &program].into_iter();
    let ran = sandbox.record(&Vec::from_iter(command.chain(arguments.split(' '))));
    ran.json()
}

/// Of these events, in the rows that `is_wanted` and in what they call.
fn seconds(report: &Report, events: &[&str], is_wanted: impl Fn(&Value) -> bool) -> f64 {
    let of_row = |row: &Value| {
        let count = |event: &&str| {
            let figures = &row["events"][event];
            figures["total_count"]
                .as_f64()
                .or(figures["count"].as_f64())
        };
        events.iter().filter_map(count).sum::<f64>() / 1e9
    };
    let rows = report.rows().iter().filter(|row| is_wanted(row));
    rows.map(of_row).sum()
}

fn under(report: &Report, events: &[&str], function: &str) -> f64 {
    seconds(report, events, |row| row["function"] == function)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_near(what: &str, found: f64, truth: f64, within: f64) {
    assert!(
        (found - truth).abs() <= within,
        "{what}: {found} for {truth}"
    );
}

#[test]
fn each_wait_has_its_kind_and_its_object() {
    for user in [User::Current, User::Unprivileged] {
        let sandbox = sandbox!(user);
        let own = record(&sandbox, &[], "kinds");
        let report = sandbox.report(&["--by", "function,wait,object", "--limit", "0"]);
        let peer = format!("127.0.0.1:{}", own["port"]);
        let [fifo, held] = ["fifo", "held"].map(|name| sandbox.path(name).display().to_string());
        for (function, kind, object) in [
            ("on_sleep", "sleep", ""),
            ("on_empty_poll", "sleep", ""),
            ("on_thread", "child", "napper"),
            ("on_pipe", "pipe", "pipe:["),
            ("on_fifo", "pipe", &fifo),
            ("on_file_lock", "lock", &held),
            ("on_socket", "network", &peer),
            ("on_poll", "network", &peer),
            ("on_epoll", "network", &peer),
            ("on_child", "child", "sleep"),
        ] {
            let rows = report
                .rows()
                .iter()
                .filter(|row| row["function"] == function);
            let longest = rows.max_by_key(|row| row["events"][BLOCKED]["total_count"].as_u64());
            let longest = longest.unwrap_or_else(|| panic!("{function} has no row"));
            let found = longest["object"].as_str().unwrap_or_default();
            assert!(
                longest["wait"] == kind
                    && found.starts_with(object)
                    && found.is_empty() == object.is_empty(),
                "{longest}"
            );
        }
    }
}

#[test]
fn a_lock_on_the_heap_is_named_by_where_it_was_first_waited_on_and_a_vfork_has_its_callers() {
    let sandbox = sandbox!(User::Unprivileged);
    record(&sandbox, &[], "spawns");
    let report = sandbox.report(&["--event", BLOCKED, "--wait", "lock", "--by", "object"]);
    let object = report.rows()[0]["object"].as_str().unwrap();
    let address = object.strip_suffix(" (first in on_heap_lock)").unwrap();
    assert_eq!(
        sandbox
            .report(&["--event", BLOCKED, "--object", address])
            .samples(),
        report.samples()
    );
    let report = sandbox.report(&["--wait", "child", "--limit", "0"]);
    assert!(under(&report, &[BLOCKED], "main") > 0.09, "{}", report.0);
}

#[test]
fn waits_of_every_length_have_their_share() {
    let sandbox = sandbox!(User::Unprivileged);
    let own = record(&sandbox, &[], "lengths 4");
    let report = sandbox.report(&["--limit", "0"]);
    let whole = number(&report.0["time"]["elapsed"]);
    // The program's clock also runs while it makes the calls, which all cost the same, and while
    // it is pre-empted in them. This user has no samples of either.
    let running =
        whole - number(&report.0["time"]["waiting"]) - number(&report.0["time"]["queued"]);
    let preempted = under(&report, &[QUEUED], "[unsampled]");
    for (function, calls) in [
        ("tiny_waits", 40.0),
        ("short_waits", 8.0),
        ("longer_wait", 1.0),
        ("long_wait", 0.0),
    ] {
        let found = under(&report, &[BLOCKED, QUEUED], function);
        let truth = number(&own[function]) - (running + preempted) * calls / 49.0;
        let unseen = under(&report, &[BLOCKED, QUEUED], "[unseen waits]");
        let what = format!("{function}, with {unseen} unseen and {preempted} pre-empted");
        assert_near(&what, found, truth, 0.03 * whole + number(&own["stalls"]));
    }
}

#[test]
fn threads_that_live_for_a_few_waits_stand_for_each_other() {
    let sandbox = sandbox!(User::Unprivileged);
    let own = record(&sandbox, &[], "requests 1000");
    let report = sandbox.report(&["--thread", "prompt1", "--limit", "0"]);
    let functions = ["early_in_request", "late_in_request"];
    let found = functions.map(|function| under(&report, &[BLOCKED, QUEUED], function));
    let truth = functions.map(|function| number(&own[function]));
    let all = found[0] + found[1] + under(&report, &[BLOCKED, QUEUED], "[unseen waits]");
    for ((function, found), own) in functions.into_iter().zip(found).zip(truth) {
        assert_near(function, found / all, own / (truth[0] + truth[1]), 0.03);
    }
}

#[test]
fn a_look_brings_no_page_of_the_program_into_memory() {
    let sandbox = sandbox!(User::Unprivileged);
    assert_eq!(record(&sandbox, &[], "fiber")["pages"], 0);
    assert!(under(&sandbox.report(&["--limit", "0"]), &[BLOCKED], "on_sleep") > 0.09);
}

#[test]
fn a_lock_is_named_by_its_symbol_and_is_a_filter() {
    let sandbox = sandbox!(User::Unprivileged);
    let own = record(&sandbox, &[], "locks 1");
    let report = sandbox.report(&["--wait", "Lock", "--object", "table_lock", "--limit", "0"]);
    let found = under(&report, &[BLOCKED, QUEUED], "take_lock");
    assert_near("take_lock", found, number(&own["take_lock"]), 0.03);
    assert_eq!(under(&report, &[BLOCKED], "hold_long"), 0.0);
    let of_sleeps = sandbox.report(&["--wait", "sleep", "--by", "waker"]);
    assert!(of_sleeps.rows().iter().all(|row| row["waker"].is_null()));
    assert!(of_sleeps.warnings().contains("no known waker"));
}

#[test]
#[ignore = "needs watchpoints, and namespaces for users"]
fn a_mutexs_holder_is_seen_without_privilege_and_in_a_container() {
    for container in ["", "unshare --user --pid --fork"] {
        let sandbox = sandbox!(User::Unprivileged);
        let program = sandbox.build("waits", &[]);
        let script = format!("$PITOT record -q --waits {container} {program} convoy 0.8");
        let own = sandbox.shell(&script).ok().json();
        let report = sandbox.report(&["--object", "table_lock", "--by", "waker"]);
        let names = ["release_late", "release_soon"];
        let found =
            names.map(|name| seconds(&report, &[BLOCKED, QUEUED], |row| row["waker"] == name));
        let others = seconds(&report, &[BLOCKED], |row| {
            row["waker"].as_str().is_some_and(|it| !names.contains(&it))
        });
        let truth = names.map(|name| number(&own[name]));
        let unknown = seconds(&report, &[BLOCKED, QUEUED], |row| row["waker"].is_null());
        let all = truth[0] + truth[1];
        assert!(others == 0.0 && unknown < 0.2 * all, "{}", report.0);
        for (found, truth) in found.into_iter().zip(truth) {
            assert_near(
                "held",
                found + unknown / 2.0,
                truth,
                unknown / 2.0 + 0.01 * all,
            );
        }
        let joins = sandbox.report(&["--wait", "child", "--limit", "0"]);
        assert!(under(&joins, &[BLOCKED], "convoy") > 0.7, "{}", joins.0);
    }
}

#[test]
#[ignore = "needs root, to make a set-user-ID program"]
fn a_privileged_child_keeps_its_times_and_one_message_says_why() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("waits", &[]);
    let install = format!("install -o 65533 -m 4755 {program} raised");
    let mut as_root = std::process::Command::new("sh");
    pitot_testing::Ran::of(as_root.args(["-c", &install]).current_dir(sandbox.path(""))).ok();
    let own = sandbox.record(&["--waits", "sh", "-c", "./raised pool 2 2; true"]);
    let own = own.json();
    let report = sandbox.report(&["--by", "process"]);
    let found = seconds(&report, &[BLOCKED, QUEUED], |row| {
        row["process"] == "raised"
    });
    // Three threads, and the first runs for a second.
    let truth = 3.0 * (number(&own["work"]) + number(&own["rest"])) - 1.0;
    assert_near("off the CPU", found, truth, 0.05 * truth);
    assert_eq!(report.warnings().matches("may not look").count(), 1);
}

#[test]
#[ignore = "needs root, for a PID namespace"]
fn another_namespaces_proc_is_not_looked_into() {
    let sandbox = sandbox!();
    let ran = sandbox.shell("unshare --pid --fork $PITOT record --waits sleep 0.2");
    ran.ok().says("/proc is of another PID namespace");
    let report = sandbox.report(&[]);
    assert!(under(&report, &[BLOCKED], "[unseen waits]") > 0.19);
}

#[test]
#[ignore = "needs root, for the scheduler's tracepoints"]
fn a_wait_for_a_lock_has_the_function_that_held_it() {
    let sandbox = sandbox!();
    let program = sandbox.build("waits", &[]);
    let own = sandbox.shell(&format!(
        "unshare -m sh -c 'mount -t tracefs nodev /sys/kernel/tracing; $PITOT record -q --waits {program} locks 1'"
    ));
    let own = own.ok().json();
    let report = sandbox.report(&["--object", "table_lock", "--by", "waker"]);
    let [found, truth] = [
        ["hold_long", "hold_briefly"]
            .map(|name| seconds(&report, &[BLOCKED], |row| row["waker"] == name)),
        ["hold_long", "hold_briefly"].map(|name| number(&own[name])),
    ];
    let all = seconds(&report, &[BLOCKED], |_| true);
    assert_near("known", found[0] + found[1], all, 0.01 * all);
    assert!(
        found[1] > 0.0 && found[0] > found[1] && found[0] <= truth[0] && found[1] <= truth[1],
        "{found:?} for {truth:?}"
    );
}

#[test]
fn a_threads_queued_and_blocked_time_are_the_kernels_and_add_up_to_its_life() {
    let sandbox = sandbox!(User::Unprivileged);
    let own = record(&sandbox, &[], "crowd 1");
    let report = sandbox.report(&["--by", "thread"]);
    let threads = own
        .as_object()
        .unwrap()
        .iter()
        .filter(|(tid, _)| !tid.is_empty());
    assert_eq!(threads.clone().count(), 4);
    for (tid, times) in threads {
        let of = |events| {
            seconds(&report, events, |row| {
                row["tid"] == tid.parse::<u32>().unwrap()
            })
        };
        let [queued, off_cpu, untimed] = [0, 1, 2].map(|at| number(&times[at]));
        let within = 0.02 + untimed;
        assert_near("queued", of(&[QUEUED]), queued, within);
        assert_near("off the CPU", of(&[QUEUED, BLOCKED]), off_cpu, within);
    }
}

#[test]
fn idle_threads_take_none_of_the_elapsed_time_and_the_rows_add_up_to_it() {
    let sandbox = sandbox!(User::Unprivileged);
    let own = record(&sandbox, &[], "pool 40 1");
    let report = sandbox.report(&["--limit", "0"]);
    let whole = number(&report.0["time"]["elapsed"]);
    assert_eq!(report.0["events"][0]["name"], ELAPSED);
    let all = number(&report.0["events"][0]["count"]) / 1e9;
    assert_near("all", all, whole, 0.01 * whole);
    // What a hypervisor takes from a running thread has no samples, and may be no CPU time.
    for (function, stalls) in [("work", number(&own["stalls"])), ("rest", 0.0)] {
        let found = under(&report, &[ELAPSED], function);
        let truth = number(&own[function]) - stalls;
        assert_near(function, found, truth, 0.03 * whole);
    }
    let in_use = report.0["time"]["cpus_in_use"].as_array().unwrap();
    assert_near(
        "any count",
        in_use.iter().map(number).sum(),
        whole,
        0.01 * whole,
    );
    let busy = (0..)
        .zip(in_use)
        .map(|(count, time)| f64::from(count) * number(time));
    let cpu = number(&report.0["time"]["user"]) + number(&report.0["time"]["system"]);
    let running = cpu.max(number(&own["running"]));
    assert_near("CPU time", busy.sum(), running, 0.03 * whole);
    assert!(under(&report, &[ELAPSED], "idle_worker") < 0.03 * whole);
    assert!(under(&report, &[BLOCKED], "idle_worker") > 40.0 * number(&own["rest"]));
    assert!(number(&report.0["time"]["waiting"]) > 41.0 * number(&own["rest"]));
}

#[test]
fn a_blocked_stack_is_whole_though_its_frame_pointer_is_not_shown() {
    for flags in [&["-fno-omit-frame-pointer"][..], &["-O0"], &[]] {
        let sandbox = sandbox!(User::Unprivileged);
        record(&sandbox, flags, "frames");
        let stacks = sandbox.stacks(&["--event", BLOCKED]);
        for leaf in ["fixed_frame", "untouched_frame", "varying_frame"] {
            let callers = format!(";main;frames;frames;frames;frames;{leaf};");
            let mut own = stacks
                .iter()
                .map(|(stack, _)| stack.join(";"))
                .filter(|it| it.contains(leaf));
            assert!(
                own.clone().count() > 0 && own.all(|it| it.contains(&callers)),
                "{flags:?}: {stacks:?}"
            );
        }
    }
}

#[test]
fn an_attached_programs_waits_count_only_while_collection_is_on() {
    let sandbox = sandbox!();
    let script = "set -e; sleep 1000 & target=$!; trap 'kill $target' EXIT
         $PITOT record -q --waits --delay 0.2 -o r -p $target &
         until $PITOT control status r 2>/dev/null; do sleep 0.05; done
         sleep 0.5; $PITOT control pause r; sleep 0.3; $PITOT control resume r
         sleep 0.3; $PITOT control stop r";
    sandbox.shell(script).ok();
    let report = sandbox.report(&["r", "--by", "wait"]);
    let measured = number(&report.0["time"]["elapsed"]);
    for event in [ELAPSED, BLOCKED] {
        let found = seconds(&report, &[event], |row| row["wait"] == "sleep");
        assert_near(event, found, measured, 0.03 * measured);
    }
}

#[test]
fn a_time_filter_cuts_a_long_wait() {
    let sandbox = sandbox!();
    sandbox.record(&["--waits", "sleep", "1"]);
    let report = sandbox.report(&["--since", "0.5", "--until", "0.9", "--by", "wait"]);
    assert_near("part", seconds(&report, &[BLOCKED], |_| true), 0.4, 0.011);
}

#[test]
fn a_program_that_forbids_looks_keeps_its_times_and_one_message_says_why() {
    let sandbox = sandbox!(User::Unprivileged);
    let own = record(&sandbox, &[], "private 1");
    let report = sandbox.report(&[]);
    let found = under(&report, &[BLOCKED, QUEUED], "[unseen waits]");
    assert_near("unseen", found, number(&own["rest"]), 0.03);
    assert_eq!(report.warnings().matches("may not look").count(), 1);
}

#[test]
fn every_report_has_the_times_and_the_result_has_memory_over_time() {
    let sandbox = sandbox!();
    // Its first byte comes once dd has filled its buffer.
    let script = "sleep 0.3; dd if=/dev/zero bs=50M count=1 | (head -c 1; sleep 1; cat) >/dev/null";
    let summary = sandbox.record(&["sh", "-c", script]);
    summary.says(" system, ").says(" CPUs used, ");
    let info = sandbox.json(&["info"]);
    let mut series = info["runs"][0]["series"].as_array().unwrap().iter();
    let resident = series.find(|series| series["name"] == "resident").unwrap();
    let points = resident["points"].as_array().unwrap();
    let megabytes = Vec::from_iter(points.iter().map(|point| number(&point[1]) / 1e6));
    let peak = megabytes.iter().copied().fold(0.0, f64::max);
    assert!(
        megabytes[0] < 10.0 && (52.0..70.0).contains(&peak),
        "{resident}"
    );
}

#[test]
fn a_program_that_mostly_waits_is_told_of_the_option() {
    let sandbox = sandbox!();
    sandbox.record(&["sleep", "0.3"]).says("--waits");
    let explained = sandbox.record(&["--waits", "sleep", "0.3"]);
    assert!(
        !explained
            .says("--by wait,object")
            .stderr
            .contains("record --waits")
    );
}

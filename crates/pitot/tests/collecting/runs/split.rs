//! `stat -I` and `stat --per-thread`, against a watchpoint's exact counts.

use std::fs;

use nix::sys::signal::Signal;
use pitot_testing::{Ran, Running, User, sandbox};
use serde_json::Value;

use super::cell;

fn stat<'a>(event: &'a str, arguments: &[&'a str]) -> Vec<&'a str> {
    [&["stat", "--format", "json", "-e", event], arguments].concat()
}

/// The intervals, and then the totals.
fn objects(ran: &Ran) -> (Vec<Value>, Value) {
    let lines = ran.stderr.lines().filter(|line| line.starts_with('{'));
    let mut all = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let totals = all.pop().unwrap();
    (all, totals)
}

fn rows(intervals: &[Value]) -> impl Iterator<Item = &Value> {
    (intervals.iter()).flat_map(|interval| interval["rows"].as_array().unwrap())
}

fn count(row: &Value, event: &str) -> u64 {
    row["events"][event]["count"].as_u64().unwrap()
}

fn by_thread(intervals: &[Value]) -> Vec<(&str, u64)> {
    let rows = rows(intervals).map(|row| (row["thread"].as_str().unwrap(), count(row, &cell(0))));
    rows.collect()
}

#[test]
fn each_thread_and_child_of_a_launched_program_has_its_own_count() {
    let (sandbox, event) = (sandbox!(User::Unprivileged), cell(0));
    let program = sandbox.build("toucher", &[]);
    let expected = [
        ("second", 300),
        ("child", 200),
        ("first", 100),
        ("toucher", 7),
    ];
    // With -C, each CPU has counters of its own.
    let cpus = fs::read_to_string("/sys/devices/system/cpu/online").unwrap();
    for place in [&[][..], &["-C", cpus.trim()]] {
        let arguments = [place, &["--per-thread", &program]].concat();
        let (intervals, totals) = objects(&sandbox.pitot(&stat(&event, &arguments)).ok());
        assert_eq!(by_thread(&intervals), expected);
        assert_eq!(totals["events"][0]["count"], 607);
    }
    let table = sandbox
        .pitot(&["stat", "--per-thread", "-e", &event, &program])
        .ok();
    let second = table.stderr.lines().find(|line| line.ends_with(" second"));
    assert_eq!(second.unwrap().split_whitespace().next(), Some("300"));

    // What a thread that has not ended counts is not put down to another.
    let mut running = sandbox.spawn(&stat(&event, &["--per-thread", "--kill", &program, "stay"]));
    running.wait_for("ready");
    let pid = running.pid().to_string();
    sandbox.pitot(&["control", "stop", "--pid", &pid]).ok();
    let (intervals, totals) = objects(&running.wait().ok());
    let rows = by_thread(&intervals);
    assert!(
        rows.iter()
            .all(|row| matches!(row, ("second", 300) | ("[other threads]", _)))
    );
    assert_eq!(
        totals["events"][0]["count"],
        rows.iter().map(|row| row.1).sum::<u64>()
    );
}

#[test]
fn an_attached_processs_intervals_add_up_for_each_thread() {
    let (sandbox, event) = (sandbox!(User::Unprivileged), cell(0));
    let program = Running::start(sandbox.command(sandbox.build("toucher", &[])).arg("wait"));
    program.wait_for("ready");
    let pid = program.pid().to_string();
    let mut counting = sandbox.spawn(&stat(&event, &["--per-thread", "-I", "20", "-p", &pid]));
    counting.wait_for("\"until\"");
    fs::write(sandbox.path("go"), "").unwrap();
    let (intervals, _) = objects(&counting.wait().ok());
    let sum = |name: &str| -> u64 {
        let all = by_thread(&intervals).into_iter();
        all.filter(|row| row.0 == name).map(|row| row.1).sum()
    };
    assert_eq!(["first", "second", "toucher"].map(sum), [100, 300, 7]);
    assert_eq!(
        by_thread(&intervals[..1]).iter().map(|row| row.1).max(),
        Some(0)
    );
}

#[test]
fn intervals_add_up_to_the_totals_and_tell_the_modes_apart() {
    let sandbox = sandbox!();
    let script = "dd if=/dev/urandom of=/dev/null bs=1M 2>/dev/null";
    let events = "task-clock,page-faults,system_time";
    let mut running = sandbox.spawn(&stat(
        events,
        &["-I", "30", "sh", "-c", &format!("exec {script}")],
    ));
    let system = |intervals: &[Value]| {
        rows(intervals)
            .flat_map(|row| row["system"].as_f64())
            .sum::<f64>()
    };
    pitot_testing::wait_until("time in the kernel", || {
        let whole = running
            .stderr()
            .split_inclusive('\n')
            .flat_map(serde_json::from_str)
            .collect::<Vec<_>>();
        system(&whole) > 0.15
    });
    running.signal_group(Signal::SIGTERM);
    let (intervals, totals) = objects(&running.wait());
    for (position, event) in ["task-clock", "page-faults"].into_iter().enumerate() {
        let sum: u64 = rows(&intervals).map(|row| count(row, event)).sum();
        assert_eq!(totals["events"][position]["count"], sum, "{event}");
    }
    let user: f64 = rows(&intervals).flat_map(|row| row["user"].as_f64()).sum();
    assert!(user < system(&intervals) / 2.0, "{intervals:?}");
    let is_timed = |row: &&Value| row["system"].is_number();
    for row in rows(&intervals).filter(is_timed) {
        let ns = 1e9 * row["system"].as_f64().unwrap();
        assert_eq!(count(row, "system_time"), ns.round() as u64);
    }
}

#[test]
fn csv_is_one_table_and_a_count_of_intervals_ends_the_program() {
    let ran = sandbox!()
        .shell("$PITOT stat -x, -e page-faults -I 20 --interval-count 3 sleep 600")
        .ok();
    let is_data = |line: &&str| !line.starts_with("warning:") && !line.starts_with(' ');
    let lines = Vec::from_iter(ran.stderr.lines().filter(is_data));
    assert_eq!(lines[0], "until,kind,name,value,unit,share");
    // A busy machine may pass over an interval's end.
    assert!([4, 7, 10].contains(&lines.len()), "{lines:?}");
    for (line, figure) in lines[1..].iter().zip(
        [",event,page-faults,", ",time,user,", ",time,system,"]
            .iter()
            .cycle(),
    ) {
        assert!(line.contains(figure), "{line}");
    }
}

#[test]
fn what_cannot_be_split_says_what_can() {
    let sandbox = sandbox!();
    for (arguments, way) in [
        ("-I 100 -r 2 true", "leave out --repeat"),
        ("--per-thread -a true", "--by thread"),
        ("--per-thread -I 100 true", "attach with -p"),
        ("-I 0 true", "a millisecond or more"),
    ] {
        sandbox
            .shell(&format!("$PITOT stat {arguments}"))
            .exits(125)
            .says(way);
    }
}

#[test]
fn repeated_samples_give_the_exact_mean_of_each_function() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    let events = format!("cpu-clock,{}:sa=1", cell(4));
    sandbox
        .pitot(&[
            "record", "--repeat", "3", "--waits", "-o", "r", "-e", &events, &program,
        ])
        .ok();
    let (report, runs) = (sandbox.report(&["r"]), &sandbox.json(&["info"])["runs"]);
    assert_eq!(runs[0]["events"], runs[2]["events"]);
    let writes = report
        .rows()
        .iter()
        .find(|row| row["function"] == "write_1")
        .unwrap();
    let (_, writes) = (writes["events"].as_object().unwrap().iter())
        .find(|(name, _)| name.starts_with("mem:"))
        .unwrap();
    assert_eq!([&writes["count"], &writes["samples"]], [15, 45]);
}

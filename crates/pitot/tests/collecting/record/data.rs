//! `record --data`, on a program whose functions each touch known data.

use std::collections::BTreeMap;

use pitot_testing::{Report, Sandbox, User, sandbox, wait_until};
use serde_json::Value;

const CLOCK: [&str; 3] = ["--data", "-F", "4000"];

/// Each row's values with blanks between them, and its samples.
fn rows(report: &Report, fields: &[&str]) -> BTreeMap<String, u64> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), Into::into);
    let mut all = BTreeMap::new();
    for row in report.rows() {
        let values = Vec::from_iter(fields.iter().map(|&field| text(&row[field])));
        *all.entry(values.join(" ")).or_default() += report.figure(row, "samples");
    }
    all.retain(|_, samples| *samples > 0);
    all
}

/// What a function touched, less its own frame, the program's settings and its looks at the clock.
fn touched(sandbox: &Sandbox, function: &str) -> Vec<String> {
    let mut report = sandbox.report(&["--by=data,function", "--function", function]);
    (report.0["rows"].as_array_mut().unwrap()).retain(|row| row["function"] == function);
    let mut all = Vec::from_iter(rows(&report, &["data_kind", "data", "field"]).into_keys());
    all.retain(|row| !["null null null", "global seconds null"].contains(&&**row));
    all.retain(|row| function == "in_stack" || !row.starts_with("stack"));
    all
}

#[test]
fn a_clock_names_what_each_function_touches_and_nothing_else() {
    for user in [User::Current, User::Unprivileged] {
        let sandbox = sandbox!(user);
        let program = sandbox.build("data", &[]);
        let ran = sandbox.record(&[&CLOCK[..], &[&program, "objects"]].concat());
        ran.says("of cpu-clock (decoded)");
        let file = sandbox.path("mapped").canonicalize().unwrap();
        for (function, data) in [
            ("in_table", "global table null"),
            ("in_particles", "global particles at.y"),
            ("in_file", &format!("file {} null", file.display())),
            ("in_heap", "anonymous null null"),
            ("in_stack", "stack stack null"),
            ("in_order", "anonymous null order.price"),
            #[cfg(target_arch = "x86_64")]
            ("in_own", "thread-local own count"),
        ] {
            assert_eq!(touched(&sandbox, function), [data], "{function}");
        }
        let report = sandbox.report(&["--data=order.price"]);
        assert_eq!(
            Vec::from_iter(rows(&report, &["function"]).into_keys()),
            ["in_order"]
        );
        // Where samples land after an ordinary load depends on the CPU.
        let gathered = touched(&sandbox, "gathers_table");
        assert!(gathered.iter().all(|data| data == "global table null"));
        assert_eq!(touched(&sandbox, "jumps_over_decoy"), [""; 0]);
    }
}

#[test]
fn a_clock_tells_false_sharing_from_true_and_from_padded_counters() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("data", &[]);
    sandbox.record(&[&CLOCK[..], &["--stacks=none", &program, "sharing", "0.015"]].concat());
    let fields = ["data", "threads", "false_sharing", "sharing", "offsets"];
    let line = |data| {
        let report = sandbox.report(&["--by=cache-line", "--data", data]);
        Vec::from_iter(rows(&report, &fields).into_keys())
    };
    assert_eq!(line("packed"), ["packed 2 true false-sharing 0,8"]);
    assert_eq!(line("common"), ["common 2 false true-sharing 0"]);
    assert_eq!(line("padded"), ["padded 1 false not-seen null"]);
}

#[test]
fn watchpoints_and_page_faults_are_exact() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("data", &["-no-pie"]);
    let places = sandbox.shell("./data where").ok().stdout;
    let places = Vec::from_iter(places.split_whitespace());
    let watched = Vec::from_iter(places.iter().map(|place| format!("mem:{place}/8:w")));
    let events = format!("page-faults,{}", watched.join(","));
    let options = ["record", "--data", "-c1", "--stacks=none", "-e", &events];
    let ran = sandbox.pitot(&[&options[..], &[&program, "sharing", "0"]].concat());
    ran.ok().says("(page fault)").says("(watchpoint)");

    let by = "--by=cache-line,offset,access,data-address";
    let fields = [
        "data_address",
        "data",
        "field",
        "offset",
        "access",
        "sharing",
    ];
    for (index, (row, hits)) in [
        ("packed first 0 read-write false-sharing", 100),
        ("packed second 8 read-write false-sharing", 100),
        ("common total 0 read-write true-sharing", 200),
    ]
    .into_iter()
    .enumerate()
    {
        let report = sandbox.report(&[by, "--event", &watched[index]]);
        let expected = (format!("{} {row}", places[index]), hits);
        assert_eq!(rows(&report, &fields), [expected].into());
    }

    let report = sandbox.report(&["--by=first-touch", "--event=page-faults"]);
    let mut first = Vec::from_iter(rows(&report, &["data", "first_touch"]));
    first.retain(|(row, _)| row.starts_with("by_"));
    let starts = ["by_both 2 threads", "by_main data ", "by_worker worker "];
    assert_eq!(first.len(), starts.len(), "{first:?}");
    for ((row, faults), start) in first.iter().zip(starts) {
        assert!(row.starts_with(start) && *faults == 64, "{first:?}");
    }
}

#[test]
fn memory_that_took_the_place_of_a_file_is_not_named_after_it() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("data", &[]);
    // Yama may keep pitot from reading a process that it did not start.
    let names_own = |result: &str| cfg!(target_arch = "x86_64") && result == "launched";
    let check = |result: &str| {
        let report = sandbox.report(&[result, "--by=data,function"]);
        let all = rows(&report, &["function", "data_kind", "data"]);
        let has = |row: &str| all.keys().any(|own| own.starts_with(row));
        assert!(
            has("in_table global table") && has("in_heap anonymous null"),
            "{all:?}"
        );
        assert!(!has("in_heap file"), "{all:?}");
        assert!(
            has("in_stack thread-local own") || !names_own(result),
            "{all:?}"
        );
    };
    let options = ["record", "-e", "cpu-clock", "--data", "-F4000", "-o"];
    let launch = ["launched", "--kill", &program, "replaced", "0.005"];
    let running = sandbox.spawn(&[&options[..], &launch].concat());
    wait_until("the move", || sandbox.path("ready").exists());
    let has_both = |result: &str| {
        let report = sandbox
            .pitot(&["report", result, "--by=data,function"])
            .stdout;
        let has_own = report.contains("thread-local  own") || !names_own(result);
        report.contains("anonymous") && report.contains("global") && has_own
    };
    wait_until("samples", || has_both("launched"));
    let report = sandbox.report(&["launched", "--by=process"]);
    let pid = report.rows()[0]["pid"].to_string();
    let attached = sandbox.spawn(&[&options[..], &["attached", "-p", &pid]].concat());
    wait_until("samples", || has_both("attached"));
    for (result, mut recorder) in [("attached", attached), ("launched", running)] {
        sandbox.pitot(&["control", "stop", result]).ok();
        recorder.wait();
        check(result);
    }
}

#[test]
fn an_event_without_addresses_is_refused_and_a_result_without_them_says_so() {
    let sandbox = sandbox!();
    let ran = sandbox.pitot(&["record", "--data", "-e", "cpu-migrations", "true"]);
    ran.exits(125).says("--data needs an event");
    sandbox.record(&["true"]);
    let ran = sandbox.pitot(&["report", "--by=cache-line"]).ok();
    ran.says("record with `pitot record --data`");
}

#[test]
fn vtunes_memory_access_names_each_heap_block_after_its_own_allocation() {
    let sandbox = sandbox!(User::Unprivileged);
    let program = sandbox.build("data", &[]);
    let collect = "vtune -collect memory-access -knob sampling-interval=0.25 --";
    let collect = Vec::from_iter(collect.split(' ').chain([&*program, "blocks", "0.015"]));
    sandbox.pitot(&collect).ok();
    let source = std::fs::read_to_string(sandbox.source("data.c")).unwrap();
    for (function, site) in [("in_first", "first_block"), ("in_second", "second_block")] {
        let line = 1 + source.lines().position(|line| line.contains(site)).unwrap();
        let filter = [
            "--by=data",
            "--event=cpu-clock",
            "--function",
            function,
            "--data=heap",
        ];
        let names = rows(&sandbox.report(&filter), &["data"]).into_keys();
        assert_eq!(
            Vec::from_iter(names),
            [format!("heap: {site} data.c:{line}")]
        );
    }
    let report = ["vtune", "-report", "hotspots", "-group-by", "memory-object"];
    sandbox.pitot(&report).ok().prints("heap: second_block");
}

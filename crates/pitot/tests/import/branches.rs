//! Branch stacks, and the profile for clang.

use pitot_ingest::sample_field::BRANCH_STACK;
use pitot_testing::{Ran, Sandbox, sandbox, shared_data};
use serde_json::json;

use crate::program::{PID, Program};
use crate::writer::BASIC;
use crate::{import, totals};

const ANY: u64 = 1 << 3;
const CALLS: u64 = 1 << 4;
const CALL_STACK: u64 = 1 << 11;
const INDEX_AND_COUNTERS: u64 = 1 << 17 | 1 << 19;
const DEPTH: usize = 16;

fn count(row: &serde_json::Value, event: &str) -> u64 {
    row["events"][event]["count"].as_u64().unwrap()
}

/// The stacks overlap by one branch, so that they show each run of code once. Every call of `rare`
/// counts as mispredicted, and this gives the number of their records.
fn import_trace(sandbox: &Sandbox, compiler: &str, kinds: u64) -> (Program, u64) {
    let program = Program::build(sandbox, &format!("{compiler} -fno-pie -no-pie"), "traced.c");
    let trace = sandbox.shell("./program").ok().stdout;
    let address = |text: &str| program.at_run_time(text.parse().unwrap());
    let rare = program.at_run_time(program.function("rare").start);
    let record = |line: &str| {
        let (from, to) = line.split_once(' ').unwrap();
        [
            address(from),
            address(to),
            if address(to) == rare { 1 } else { 2 },
        ]
    };
    let records = Vec::from_iter(trace.lines().map(record));
    let (mut recording, mut missed) = (program.recording(BASIC | BRANCH_STACK), 0);
    recording.attrs[0][9] = kinds;
    for start in (0..records.len()).step_by(DEPTH - 1) {
        let stack = &records[start..records.len().min(start + DEPTH)];
        let extra = usize::from(kinds & INDEX_AND_COUNTERS != 0);
        let mut fields = vec![stack.len() as u64; 1 + extra];
        fields.extend(
            stack
                .iter()
                .rev()
                .flatten()
                .chain(&vec![9; extra * stack.len()]),
        );
        recording.sample(1, 2, PID, stack[stack.len() - 1][1], &fields);
        missed += stack.iter().filter(|record| record[2] == 1).count() as u64;
    }
    import(sandbox, &recording.file(), &[]).ok();
    (program, missed)
}

fn export(sandbox: &Sandbox) -> String {
    sandbox.pitot(&["export", "--to", "llvm"]).ok().stdout
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_real_programs_branches_give_its_trips_mispredictions_and_counts() {
    let sandbox = sandbox!();
    let (program, missed) = import_trace(&sandbox, "cc -O1", ANY | INDEX_AND_COUNTERS);
    for (mark, trips) in [("rows", 8.0), ("columns", 7.0)] {
        let filter = format!("--loop=traced.c:{}", program.line(mark));
        assert_eq!(
            sandbox.report(&["--by=loop", &filter]).rows()[0]["trips"],
            trips
        );
    }
    let lines = sandbox.report(&["--by=line", "--sort=recorded-mispredictions"]);
    let worst = &lines.rows()[0];
    assert_eq!(
        (&worst["line"], count(worst, "recorded-mispredictions")),
        (&json!(program.line("call")), missed)
    );
    assert!(
        !lines.warnings().contains("recorded-"),
        "{}",
        lines.warnings()
    );
    let source = format!("traced.c:{} in grid has", program.line("call"));
    sandbox
        .pitot(&["summary"])
        .prints(&source)
        .prints("pitot annotate grid");

    let profile = export(&sandbox);
    let of_grid = profile.split("main:").next().unwrap();
    for wanted in [
        ":12\n 0: 12\n",
        " 4: 96\n",
        " 5: 24 rare:24\n",
        ": bump:672\n  1: 672\n",
    ] {
        assert!(
            of_grid.starts_with("grid:") && of_grid.contains(wanted),
            "{wanted} in {profile}"
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn stacks_of_some_branches_give_no_trips_and_those_of_callers_nothing() {
    let sandbox = sandbox!();
    import_trace(&sandbox, "cc -O1", CALLS);
    let loops = sandbox.report(&["--by=loop"]);
    assert_eq!(totals(&loops).len(), 3);
    assert!(loops.rows().iter().all(|row| row["trips"].is_null()));
    import_trace(&sandbox, "cc -O1", CALL_STACK);
    assert_eq!(totals(&sandbox.report(&[])).len(), 1);
    sandbox.pitot(&["info"]).prints("--call-graph lbr");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang"]
fn clang_takes_the_counts_for_its_branches_weights() {
    let sandbox = sandbox!();
    let compiler = "clang -O1 -fdebug-info-for-profiling";
    import_trace(&sandbox, compiler, ANY);
    std::fs::write(sandbox.path("profile"), export(&sandbox)).unwrap();
    let source = sandbox.source("traced.c");
    let rebuild = format!(
        "{compiler} -g -fprofile-sample-use=profile -Werror -S -emit-llvm -o - {}",
        source.display()
    );
    // LLVM adds one to each count. A quarter of 96 rows call `rare`.
    (sandbox.shell(&rebuild).ok())
        .prints("\"function_entry_count\", i64 13}")
        .prints("\"branch_weights\", i32 25, i32 73}");
}

#[test]
fn without_branch_stacks_a_blocks_lines_share_its_samples() {
    let sandbox = sandbox!();
    let program = Program::build(&sandbox, "cc -O0", "loops.c");
    let mut recording = program.recording(BASIC);
    for _ in 0..50 {
        recording.sample(
            1,
            2,
            PID,
            program.at_run_time(program.function("recurrence").start),
            &[],
        );
    }
    import(&sandbox, &recording.file(), &[]).ok();
    let profile = export(&sandbox);
    let (header, lines) = profile.split_once('\n').unwrap();
    let entries = header
        .strip_prefix("recurrence:")
        .unwrap()
        .split(':')
        .nth(1)
        .unwrap();
    // The first block has the function's line and the next, and the last has no sample.
    let first = format!(" 0: {entries}\n 1: {entries}\n");
    assert!(entries != "0" && lines.starts_with(&first), "{profile}");
    assert!(lines.contains("\n 4: 0\n"), "{profile}");

    sandbox.shell("strip -g program").ok();
    import(&sandbox, &recording.file(), &[]).ok();
    (sandbox.pitot(&["export", "--to=llvm"]).exits(1)).says("-fdebug-info-for-profiling");
}

#[test]
fn a_recording_asks_for_branches_with_its_first_hardware_event() {
    let sandbox = sandbox!();
    let record = ["record", "--branches", "-e", "cpu-clock"];
    (sandbox.pitot(&[&record[..], &["true"]].concat()).exits(125))
        .says("--branches needs samples of a hardware event");
    let plan = [
        "-e",
        "cycles",
        "--dry-run",
        "--cpu-model=Zen 4",
        "--format=json",
        "true",
    ];
    sandbox
        .pitot(&[&record[..], &plan].concat())
        .prints("recorded-mispredictions");
}

#[test]
#[ignore = "needs the public test data and perf"]
fn a_public_files_branches_are_those_that_perf_reports() {
    let sandbox = sandbox!();
    let file = shared_data("perf-data/quipper-branch-4.14.data");
    sandbox.pitot(&["import", file.to_str().unwrap()]).ok();
    let mut perf = sandbox.command("perf");
    perf.args("report -f -b -q -n --stdio -F sample,dso_from,mispredict -i".split(' '))
        .arg(file);
    let mut wanted = std::collections::BTreeMap::<String, [u64; 2]>::new();
    for line in Ran::of(&mut perf).ok().stdout.lines() {
        // perf also counts the empty records.
        if let [records, module, verdict] = Vec::from_iter(line.split_whitespace())[..]
            && module != "[unknown]"
        {
            let (own, records) = (
                wanted.entry(module.replace(".kallsyms", "")).or_default(),
                records.parse::<u64>().unwrap(),
            );
            *own = [
                own[0] + records,
                own[1] + records * u64::from(verdict == "Y"),
            ];
        }
    }
    let report = sandbox.report(&["--by=module"]);
    let found = report.rows().iter().map(|row| {
        let counts =
            ["recorded-branches", "recorded-mispredictions"].map(|event| count(row, event));
        (row["module"].as_str().unwrap().to_owned(), counts)
    });
    assert_eq!(wanted.len(), 3);
    assert!(
        report
            .warnings()
            .contains("100.0 % of the samples are in unnamed")
    );
    assert_eq!(wanted, found.filter(|(_, counts)| counts[0] > 0).collect());
}

//! Fresh recordings by perf, against what perf itself reads from them.

use std::collections::BTreeMap;

use pitot_testing::{Sandbox, sandbox};

use crate::totals;

/// `-N` keeps perf out of its cache in the home directory.
const RECORD: &str = "perf record -q -N -F 499 -o perf.data";
const OWN_FUNCTIONS: [&str; 9] = [
    "_start",
    "main",
    "descend",
    "sixty",
    "compare",
    "thirty",
    "second_thread",
    "ten",
    "cpu_seconds",
];

/// Tools spell libc's aliases differently, so its frames are compared by their number and places.
fn spell<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = names.map(|name| {
        if OWN_FUNCTIONS.contains(&name) {
            name
        } else {
            "?"
        }
    });
    names.collect::<Vec<_>>().join(";")
}

/// Machine-code frames only: what is inlined depends on perf's addr2line.
fn compare_stacks(sandbox: &Sandbox) {
    let script = sandbox
        .shell("perf script -i perf.data --no-inline --max-stack 1000 -F ip,sym")
        .ok()
        .stdout;
    let mut by_perf = BTreeMap::<String, u64>::new();
    for sample in script
        .split("\n\n")
        .filter(|sample| !sample.trim().is_empty())
    {
        let names = sample
            .trim()
            .lines()
            .map(|line| line.split_whitespace().nth(1).unwrap());
        *by_perf.entry(spell(names.rev())).or_default() += 1;
    }
    let result = pitot_result::StoredResult::open(&sandbox.path("r")).unwrap();
    let (part, mut samples) = (&result.parts[0], Vec::new());
    let tables = part
        .read_run(&part.manifest.runs[0], &mut |some| {
            samples.extend_from_slice(some)
        })
        .tables;
    let mut by_pitot = BTreeMap::<String, u64>::new();
    for sample in samples {
        let stacks = std::iter::successors(Some(sample.stack), |&stack| {
            tables.stacks[stack as usize].caller
        });
        let name = |stack: u32| {
            let name = tables.names[tables.stacks[stack as usize].frame as usize]
                .as_ref()
                .unwrap();
            name.source
                .last()
                .map_or("", |outermost| &outermost.function)
        };
        *by_pitot
            .entry(spell(
                stacks.map(name).collect::<Vec<_>>().into_iter().rev(),
            ))
            .or_default() += 1;
    }
    assert_eq!(
        by_pitot.values().sum::<u64>(),
        by_perf.values().sum::<u64>()
    );
    // perf's own unwinder fails now and then in the loader and the vDSO.
    by_perf.retain(|stack, _| {
        ["sixty", "thirty", "ten"]
            .iter()
            .any(|leaf| stack.ends_with(leaf))
    });
    assert!(by_perf.len() >= 3, "{by_perf:?}");
    for (stack, samples) in by_perf {
        assert_eq!(
            by_pitot.get(&stack),
            Some(&samples),
            "{stack}\n{by_pitot:?}"
        );
    }
}

fn expect_split(sandbox: &Sandbox) {
    let report = sandbox.report(&[]);
    assert_eq!(report.status(), "complete");
    report.assert_total("sixty", 60.0, 5.0);
    report.assert_total("thirty", 30.0, 5.0);
}

#[test]
#[ignore = "needs perf"]
fn stack_copies_give_the_stacks_that_perf_finds() {
    let sandbox = sandbox!();
    sandbox.build("split", &[]);
    sandbox
        .shell(&format!(
            "{RECORD} -m 16M -e cpu-clock --call-graph dwarf,32768 ./split 0.6"
        ))
        .ok();
    sandbox.pitot(&["import", "perf.data", "-o", "r"]).ok();
    compare_stacks(&sandbox);
    sandbox.report(&[]).assert_complete(98.0);
    expect_split(&sandbox);
}

#[test]
#[ignore = "needs perf"]
fn call_chains_keep_their_callers_up_to_the_kernels_limit() {
    let sandbox = sandbox!();
    sandbox.build("split", &["-O0", "-fno-omit-frame-pointer"]);
    sandbox
        .shell(&format!("{RECORD} -e cpu-clock -g ./split 0.6"))
        .ok();
    sandbox
        .pitot(&["import", "perf.data", "-o", "r"])
        .ok()
        .says("limit on frame-pointer chains");
    expect_split(&sandbox);
    let stacks: Vec<_> = sandbox
        .stacks(&[])
        .into_iter()
        .map(|(stack, _)| stack.join(";"))
        .collect();
    assert!(
        stacks.contains(&format!("[truncated];{}sixty", "descend;".repeat(126))),
        "{stacks:?}"
    );
    assert!(
        stacks
            .iter()
            .any(|stack| stack.ends_with(";second_thread;ten") && !stack.contains("[truncated]")),
        "{stacks:?}"
    );
}

#[test]
#[ignore = "needs perf"]
fn perfs_ways_of_recording_all_give_perfs_own_totals() {
    let sandbox = sandbox!();
    sandbox.build("split", &[]);
    for (number, options) in [
        "-e cpu-clock -z --call-graph dwarf -m 16M",
        "-e cpu-clock --threads",
        "-e cpu-clock --buildid-mmap -k monotonic --sample-cpu -d --switch-events",
        "-e '{cpu-clock,task-clock}:S'",
        "-e cpu-clock,page-faults/period=1/ -g --user-regs --intr-regs",
        "-e cpu-clock -o - >perf.data",
    ]
    .iter()
    .enumerate()
    {
        sandbox
            .shell(&format!("rm -rf perf.data; {RECORD} {options} ./split 0.2"))
            .ok();
        sandbox
            .pitot(&["import", "perf.data", "-o", &number.to_string()])
            .ok();
        let mut wanted = BTreeMap::<&str, (u64, u64)>::new();
        let script = sandbox
            .shell("perf script -i perf.data -G -F period,event")
            .ok()
            .stdout;
        for (period, event) in script
            .lines()
            .filter_map(|line| line.trim().split_once(' '))
        {
            let total = wanted
                .entry(event.trim().trim_end_matches(':'))
                .or_default();
            *total = (total.0 + 1, total.1 + period.parse::<u64>().unwrap());
        }
        let wanted: Vec<_> = wanted
            .iter()
            .map(|(event, (samples, count))| format!("{event} {samples}/{count}"))
            .collect();
        let report = sandbox.report(&[]);
        let mut found = totals(&report);
        found.retain(|event| !(options.contains("--switch-events") && event.contains("-time ")));
        assert_eq!((report.status(), found), ("complete", wanted), "{options}");
        assert!(report.total_percent("sixty") > 30.0, "{options}");
    }
}

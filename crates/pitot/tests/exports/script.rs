//! `pitot script`, line by line and beside perf's own.

use std::collections::BTreeSet;

use pitot_synthetic::NewPart;
use pitot_testing::{Sandbox, sandbox};

use crate::{Figures, add, expect_reported, varied};

/// Without the addresses, which are a hash here, and with one blank between words.
fn script(sandbox: &Sandbox, arguments: &str) -> String {
    let text = sandbox
        .shell(&format!("$PITOT script {arguments}"))
        .ok()
        .stdout;
    let line = |line: &str| {
        let words = line.split_whitespace().skip(line.starts_with('\t').into());
        Vec::from_iter(words).join(" ")
    };
    Vec::from_iter(text.lines().map(line)).join("|")
}

#[test]
fn samples_come_in_order_of_time_with_the_fields_that_are_asked_for() {
    let sandbox = sandbox!();
    NewPart::only_run(&sandbox.path("r"), &["cycles"], |run| {
        (run.time_us, run.cpu) = (1_500_000, 3);
        run.on(("sim", 7), ("sim", 7))
            .add("main;/my lib/z.so!solve@a.c:4 > dot@a.h:2", 1);
        run.time_us = 20;
        run.on(("sim", 7), ("#\x1b", 8))
            .add("[truncated];[kernel]!vfs_read", 1);
    });
    for (arguments, expected) in [
        (
            "--thread 8",
            r"_#\u{1b} 8 [003] 0.000020: 1000000 cycles:|vfs_read ([kernel.kallsyms])|[truncated] ([unknown])|",
        ),
        (
            "--thread 7 -F +pid,-cpu",
            r"sim 7/7 1.500000: 1000000 cycles:|dot (inlined)|solve (/my\x20lib/z.so)|main (/build/sim)|",
        ),
        ("-F tid,time --ns", "8 0.000020000:|7 1.500000000:"),
        (
            "-i r --tid 7 -F ip,sym,srcline,trace --no-inline --max-stack 1",
            "|solve|a.c:4|",
        ),
    ] {
        assert_eq!(script(&sandbox, arguments), expected, "{arguments}");
    }
    assert_eq!(script(&sandbox, "-G --tid 7 -F comm,sym"), "sim solve");
    let lines = script(&sandbox, "-G --header");
    assert!(
        lines.starts_with("# r: ./sim (") && lines.ends_with(r" solve (/my\x20lib/z.so)"),
        "{lines}"
    );
    sandbox
        .pitot(&["script", "-F", "iregs"])
        .exits(2)
        .says("the fields are comm, pid");
}

#[test]
fn the_periods_add_up_to_the_reports_counts() {
    let sandbox = varied();
    for event in ["cycles", "instructions"] {
        let (text, mut found) = (
            script(&sandbox, &format!("-e {event} -F period,ip,sym")),
            Figures::new(),
        );
        for sample in text.trim_end_matches('|').split("||") {
            let lines = Vec::from_iter(sample.split('|'));
            let period = lines[0].parse().unwrap();
            for &name in BTreeSet::from_iter(&lines[1..]) {
                add(
                    &mut found,
                    name,
                    [if name == lines[1] { period } else { 0 }, period],
                );
            }
        }
        expect_reported(found, &sandbox, event, "count");
    }
}

#[test]
#[ignore = "needs perf"]
fn an_imported_file_is_printed_as_perf_prints_it() {
    let sandbox = sandbox!();
    let program = sandbox.build("split", &["-no-pie"]);
    let record =
        format!("perf record -o perf.data -qNB -e page-faults:u -c 1 --sample-cpu {program} 0.01");
    sandbox.shell(&format!("{record} && $PITOT import -q")).ok();
    // perf's times are from the boot. Its names for a library's code may be other aliases.
    let own = |command: &str| {
        let script = format!(
            "{command} -F comm,pid,tid,cpu,period,event,ip,sym,symoff,dso | grep '/split)' | sort"
        );
        sandbox.shell(&script).ok().stdout
    };
    let perfs = own("perf script");
    assert!(perfs.contains(" main+0x"), "{perfs}");
    assert_eq!(own("$PITOT script -G"), perfs);
}

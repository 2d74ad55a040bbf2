//! `go tool pprof`

use pitot_testing::Sandbox;

use crate::{
    Figures, WAIT_EVENTS, add, codes, expect_reported, export, recorded, varied, with_waits, woken,
};

fn pprof(sandbox: &Sandbox, options: &str) -> String {
    sandbox
        .shell(&format!("go tool pprof {options} p.pb.gz"))
        .ok()
        .stdout
}

fn top(sandbox: &Sandbox, options: &str) -> Figures {
    let (text, mut figures) = (
        pprof(sandbox, &format!("-top -nodefraction=0 {options}")),
        Figures::new(),
    );
    for line in text
        .lines()
        .skip_while(|line| !line.contains("flat%"))
        .skip(1)
    {
        let words: Vec<_> = line
            .trim_end_matches(" (inline)")
            .trim_end_matches(" (partial-inline)")
            .split_whitespace()
            .collect();
        let number = |column: usize| words[column].trim_end_matches("ns").parse().unwrap();
        add(&mut figures, &words[5..].join(" "), [number(0), number(3)]);
    }
    figures
}

#[test]
#[ignore = "needs Go"]
fn pprof_reads_each_events_samples_and_counts() {
    let sandbox = varied();
    export(&sandbox, "pprof", "p.pb.gz");
    for event in ["cycles", "instructions"] {
        expect_reported(
            top(&sandbox, &format!("-sample_index={event}")),
            &sandbox,
            event,
            "count",
        );
        expect_reported(
            top(&sandbox, &format!("-sample_index={event}_samples")),
            &sandbox,
            event,
            "samples",
        );
    }
    let of = |tag: &str| {
        top(
            &sandbox,
            &format!("-sample_index=cycles_samples -tagfocus={tag}"),
        )
    };
    assert_eq!(
        (of("rank='^1$'")["dot"], of("thread=helper")["walk"]),
        ((51, 51), (14, 14))
    );
    assert!(pprof(&sandbox, "-top -lines").contains("dot dot.h:2 (inline)"));
}

#[test]
#[ignore = "needs Go"]
fn pprof_reads_a_recording() {
    let sandbox = recorded();
    export(&sandbox, "pprof", "p.pb.gz");
    expect_reported(top(&sandbox, "-unit=ns"), &sandbox, "cpu-clock", "count");
    assert!(pprof(&sandbox, "-top").starts_with("File: split"));
}

#[test]
#[ignore = "needs Go"]
fn pprof_leads_with_elapsed_time_and_has_the_labels_of_waits() {
    let sandbox = with_waits();
    export(&sandbox, "pprof", "p.pb.gz");
    expect_reported(top(&sandbox, "-unit=ns"), &sandbox, WAIT_EVENTS[0], "count");
    let blocked = top(&sandbox, "-unit=ns -sample_index=wait-time");
    expect_reported(blocked, &sandbox, WAIT_EVENTS[1], "count");

    let sandbox = woken();
    export(&sandbox, "pprof", "p.pb.gz");
    for tag in ["wait=lock", "object=table_lock", "waker=release"] {
        let found = top(&sandbox, &format!("-sample_index=samples -tagfocus={tag}"));
        assert_eq!(found["take"], (3, 3));
    }
    let comments = pprof(&sandbox, "-comments");
    assert!(
        codes(&sandbox)
            .iter()
            .all(|code| comments.contains(&format!("[{code}]")))
    );
}

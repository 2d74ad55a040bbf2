//! The keys of data, on a result whose addresses are known.

use pitot_analysis::Key;
use pitot_synthetic::write_shared_data;
use pitot_testing::{Sandbox, sandbox};

use crate::{assert_has_line, brief, text};

fn shared_data() -> Sandbox {
    let sandbox = sandbox!();
    write_shared_data(&sandbox.path("r"));
    sandbox
}

#[test]
fn objects_lines_and_first_touches_have_their_rows() {
    let sandbox = shared_data();
    let by = |options: &[&str], fields: &[&str]| {
        let report = sandbox.report(&[options, &["--event=cpu-clock"]].concat());
        brief(&report, fields)
    };
    assert_eq!(
        by(&["--by=data"], &["data", "field", "data_kind"]),
        [
            "stats hits global 32/32",
            "stats misses global 24/24",
            "heap: make_grid grid.c:12 null heap 16/16",
            "queue null global 14/14",
            "null null null 8/8",
            "null null anonymous 6/6",
        ]
    );
    let fields = [
        "cache_line",
        "data",
        "threads",
        "false_sharing",
        "offsets",
        "writers",
        "readers",
    ];
    assert_eq!(
        by(&["--by=cache-line", "--process=10"], &fields)[..3],
        [
            "0x4040 stats 2 true 0,8 10,11 null 56/56",
            "null heap: make_grid grid.c:12 1 false null null null 16/16",
            "0x5000 queue 2 false 16 10 11 14/14",
        ]
    );
    // Another process has other memory at that address, and a filter hides no other thread.
    let of = |filter| {
        by(
            &["--by=sharing,data-address", filter],
            &["data_address", "sharing"],
        )
    };
    assert_eq!(of("--process=20"), ["0x4050 not-seen 6/6"]);
    assert_eq!(of("--thread=11")[0], "0x4048 false-sharing 24/24");
    assert_eq!(
        by(
            &["--by=first-touch,thread", "--data=make_grid"],
            &["first_touch", "tid"]
        ),
        ["sim 10 11 16/16"]
    );
    let table = sandbox.pitot(&["report", "--by=cache-line"]).ok().stdout;
    assert_has_line(
        &table,
        "data addresses: 92.0% of cpu-clock (decoded), 100.0% of page-faults (page fault)",
    );
}

#[test]
fn each_is_a_filter_that_keeps_the_rows_with_its_value() {
    let sandbox = shared_data();
    for key in Key::OF_DATA {
        let (report, field) = (sandbox.report(&["--by", key.name]), key.fields[0].name);
        let mut values = Vec::from_iter(report.rows().iter().map(|row| &row[field]));
        values.retain(|value| !value.is_null());
        assert!(!values.is_empty(), "{}", key.name);
        for value in values.into_iter().take(2) {
            let option = format!("--{}={}", key.name, text(value));
            let samples = report.sum(field, value.clone(), "samples");
            assert_eq!(sandbox.report(&[&option]).samples(), samples, "{option}");
        }
    }
    for (option, samples) in [
        ("--data=stats.hits", 32),
        ("--data=stats.hit", 0),
        ("--data=grid.c:12", 16),
        ("--data=global", 70),
        ("--cache-line=0x407f", 56),
        ("--first-touch=sim", 16),
    ] {
        assert_eq!(sandbox.report(&[option]).samples(), samples, "{option}");
    }
}

#[test]
fn false_sharing_leads_the_summary() {
    let summary = shared_data().json(&["summary"]);
    let finding = &summary["findings"][0];
    assert_eq!(finding["kind"], "false-sharing");
    assert!(
        text(&finding["text"])
            .starts_with("False sharing in stats has 56.0 % of cpu-clock: 2 threads"),
        "{finding}"
    );
    assert!(text(&finding["command"]).contains("--by cache-line"));
}

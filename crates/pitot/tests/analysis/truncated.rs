//! Wherever totals are shown, so is the share that they may lack.

use pitot_testing::Sandbox;

use crate::{assert_has_line, csv, with_events};

/// The phases may be as 75 to 25, and their known totals are as 89 to 11.
fn phases() -> Sandbox {
    with_events(&["cpu-clock", "page-faults"], |run| {
        run.add("main;long;burn@a.c:1", 640)
            .add("main;short;burn@a.c:1", 80)
            .add("[truncated];burn@a.c:1", 280);
        run.of_event(1).add("main;long", 7);
    })
}

#[test]
fn shares_of_stacks_and_of_losses_allow_for_thinning() {
    let sandbox = with_events(&["cpu-clock"], |run| {
        run.add("main;calm", 200).period *= 8;
        let totals = run.add("[truncated];storm", 100).totals(0);
        (totals.loss.thinned, totals.loss.lost) = (700, 250);
    });
    (sandbox.pitot(&["report"]).ok())
        .prints("stacks: 20.0% complete, 80.0% truncated")
        .says("80.0 % of the stacks")
        .says("250 samples of cpu-clock (20.0 %) were lost")
        .says("300 samples of cpu-clock stand for 1000");
    sandbox.pitot(&["script"]).ok().says("the periods differ");
}

#[test]
fn every_table_of_totals_says_how_much_is_unattributed() {
    let sandbox = phases();
    let run = |line: &str| sandbox.pitot(&Vec::from_iter(line.split(' '))).ok().stdout;
    for line in [
        "report --sort total --limit 2",
        "report --by module",
        "report --tree --min-percent 50",
        "report --callers long",
        "report --callees main",
        "annotate long",
    ] {
        let expected = "Totals are lower bounds: 28.0% of cpu-clock has unknown outer callers";
        assert_has_line(&run(line), expected);
    }
    for line in [
        "report --by thread",
        "report --sort page-faults",
        "report --until 0.5",
    ] {
        assert!(!run(line).contains("lower bounds"), "{line}");
    }
    assert_has_line(
        &run("vtune -q -report top-down -r r -limit 2 -column time:total"),
        "[truncated] 28.0%",
    );
}

#[test]
fn json_and_csv_have_it_for_each_event() {
    let sandbox = phases();
    let events = &sandbox.json(&["report"])["events"];
    assert_eq!(events[0]["truncated_samples"], 280);
    assert_eq!(events[0]["truncated_count"], 280_000_000);
    assert_eq!(events[1]["truncated_count"], 0);
    for command in [&["report", "--limit", "1"][..], &["annotate", "burn"]] {
        let row = &csv(&sandbox, command)[0];
        assert_eq!(row["cpu-clock:truncated_count"], "280000000");
        assert_eq!(row["page-faults:truncated_count"], "0");
    }
}

#[test]
fn that_line_follows_all_of_the_rows() {
    let table = phases().pitot(&["report", "--limit", "1"]).ok().stdout;
    let end = "burn\n... and 3 more rows; --limit 0 shows all\nTotals are lower bounds";
    assert!(table.contains(end), "{table}");
}

//! `exact N` retires N million instructions, and the loader about 75,000 more.

use pitot_testing::assert_all_near;

use crate::guest::{CPI, Guest, copies, counts};

#[test]
fn counts_agree_with_perf_and_with_the_truth() {
    let (guest, twelve) = (Guest::new().build("exact", &[]), copies(12));
    guest.run(&format!(
        "perf stat -x, -o perf.csv -e instructions:u exact 100
         pitot stat -o one -e instructions:u exact 100
         pitot stat -o turns -e {twelve} exact 300
         pitot stat -o runs --multi-run -e {twelve} exact 20
         pitot stat -o cpi --analysis cpi --repeat 3 exact 20"
    ));
    let csv = guest.read("perf.csv");
    let perf = csv.lines().last().unwrap().split(',').next().unwrap();
    let one = counts(&guest.report("one"));
    assert_all_near(
        "instructions, against perf",
        &one,
        perf.parse().unwrap(),
        0.001,
    );
    assert_all_near("instructions", &one, 100e6, 0.2);

    let turns = guest.report("turns");
    assert_eq!(counts(&turns).len(), 12);
    assert_all_near("twelve multiplexed counts", &counts(&turns), 300e6, 3.0);
    assert!(turns.warnings().contains("scaled estimates"));

    let runs = guest.report("runs");
    assert_eq!((counts(&runs).len(), &*runs.warnings()), (12, "[]"));
    assert_all_near(
        "twelve counts in two runs",
        &counts(&runs),
        counts(&runs)[0],
        0.001,
    );
    let info = guest.host().json(&["info", "runs"]);
    assert_eq!(info["runs"].as_array().unwrap().len(), 2);
    assert!(info.to_string().contains("Neoverse N1"), "{info}");

    let cpi = guest.report("cpi").0["metrics"]["CPI"]["value"]
        .as_f64()
        .unwrap();
    assert_all_near("counted CPI", &[cpi], CPI, 0.1);
}

#[test]
fn a_group_that_opens_and_never_runs_is_caught() {
    let (guest, six) = (Guest::new().build("exact", &[]), copies(6));
    // perf pins three of the six counters.
    let ran = guest.run(&format!(
        "cat >held <<END
         pitot stat -e '{{{six}}}' touch launched || echo refused with \\$?
         pitot stat -o turns -e {six} exact 200
         pitot stat -o runs --multi-run -e {six} exact 20\nEND
         perf stat -o /dev/null -a -e r8:D,r8:D,r8:D sh -e held"
    ));
    ran.prints("refused with 125")
        .says("the kernel never gives it counters");
    assert!(!guest.host().path("launched").exists());
    assert_all_near(
        "six counts on three counters",
        &counts(&guest.report("turns")),
        200e6,
        3.0,
    );
    assert_all_near(
        "the same in two runs",
        &counts(&guest.report("runs")),
        20e6,
        0.5,
    );
}

#[test]
fn what_the_cpu_lacks_is_said() {
    let ran = Guest::new().run(
        "pitot doctor; pitot analyses
         pitot record -o precise -e BR_RETIRED,cycles:p true
         pitot stat --analysis branches true || echo refused with $?",
    );
    ran.prints("armv8_pmuv3 has 6 general counters; no precise sampling")
        .prints("cpi       yes")
        .prints("memory    no")
        .says("does not implement BR_RETIRED")
        .says("cannot sample precisely")
        .says("it lacks, or cannot open, branch-misses, branches")
        .prints("refused with 125");
}

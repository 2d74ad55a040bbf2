//! Three quarters of `exact` are in `most`.

use pitot_testing::assert_all_near;

use crate::guest::{CPI, Guest, copies, counts};

#[test]
fn an_analysis_gives_each_function_the_emulators_cpi_without_privilege() {
    let guest = Guest::new().build("exact", &[]);
    guest.run(
        "echo 2 >/proc/sys/kernel/perf_event_paranoid
         (cd /tmp; /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups \
             pitot record -o cpi --analysis cpi exact 250)
         cp -r /tmp/cpi .",
    );
    let report = guest.report("cpi");
    assert!(report.warnings().contains("only user mode"));
    let cpi = |of: &serde_json::Value| of["metrics"]["CPI"]["value"].as_f64().unwrap();
    assert_all_near("sampled CPI of the run", &[cpi(&report.0)], CPI, 0.1);
    let hot = &report.rows()[..2];
    assert_eq!([&hot[0]["function"], &hot[1]["function"]], ["most", "rest"]);
    assert_all_near(
        "CPI of each function",
        &[cpi(&hot[0]), cpi(&hot[1])],
        CPI,
        5.0,
    );
    // The first interrupts come late, when the program has entered the kernel.
    assert!(report.rows().iter().all(|row| row["module"] != "[kernel]"));
    guest
        .host()
        .pitot(&["annotate", "most", "cpi"])
        .ok()
        .prints("subs");
}

#[test]
fn multiplexed_samples_are_scaled_and_a_low_limit_is_kept() {
    let guest = Guest::new().build("exact", &[]);
    guest.run(&format!(
        "pitot record -o turns --stacks none -c 1000000 -e {} exact 400
         echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
         echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
         pitot record -o slow --stacks none --calibrate -e cycles:u:sa=1 exact 100",
        copies(12)
    ));
    let turns = guest.report("turns");
    assert_all_near(
        "twelve multiplexed sampled events",
        &counts(&turns),
        400e6,
        3.0,
    );
    turns.assert_total("most", 75.0, 3.0);

    // A cycle is a nanosecond, so the program takes 0.4 s.
    let slow = guest.report("slow");
    assert_all_near(
        "samples at half of the kernel's limit",
        &[slow.samples() as f64],
        200.0,
        3.0,
    );
    assert!(
        !slow.warnings().contains("throttled"),
        "{}",
        slow.warnings()
    );
}

#[test]
fn watchpoints_are_exact_over_several_runs() {
    let guest = Guest::new().build("cells", &[]);
    let cells = (0..9).map(|cell| format!("mem:{:#x}/8:w:u", 0x1000_0000 + 8 * cell));
    let cells = Vec::from_iter(cells).join(",");
    guest.run(&format!(
        "pitot record -o cells --multi-run -c 1 -e {cells} cells"
    ));
    let expected = Vec::from_iter((1..=9).map(|cell| f64::from(3 * cell)));
    assert_eq!(counts(&guest.report("cells")), expected);
    assert_eq!(guest.read("launches").len(), 3);
}

#[test]
fn a_share_is_of_the_time_on_each_cpu() {
    let guest = Guest::with_cpus("neoverse-n1", 2).build("exact", &[]);
    let program = "sh -c 'taskset 1 exact 100; taskset 2 exact 100'";
    let events = copies(8);
    guest.run(&format!(
        "pitot record -o moved --stacks none -c 1000000 -e {events} {program}"
    ));
    // Both CPUs have one clock, which runs on for one while the emulator works for the other.
    assert_all_near(
        "multiplexed on two CPUs",
        &counts(&guest.report("moved")),
        200e6,
        15.0,
    );
}

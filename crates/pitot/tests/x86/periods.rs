//! What each sample stands for. The tests in `stacks` run these, so as to share their boots.

use crate::guest::{CPI, Guest, assert_near};

/// In whole rounds of `bursts.c`.
const INSTRUCTIONS: f64 = 60.0 * 2.0 * 2_542_000.0;
pub const FIXED: &str = "unprivileged pitot record -q -o fixed -e instructions:u -- ./bursts 300";
pub const FREQUENCY: &str =
    "unprivileged pitot record -q -o frequency -e instructions:u -F 3000 -- ./bursts 300";
pub const BY_PERF: &str = "-e instructions:u -F 3000 ./bursts 300";
/// Two processes, each with counters of its own.
pub const GROUP: &str = "unprivileged pitot record -q -o group -e '{cycles,instructions}:uS' \
    -c 100003 -- sh -c './bursts 10 & ./bursts 10; wait'";

/// Two events, whose twins must find counters too.
pub const SHORT_THREADS: &str = "unprivileged pitot record -q -o short -e cycles,instructions -- \
    ./short_tasks threads 500 1000 400";

pub fn assert_short_threads_have_a_third(guest: &Guest) {
    let report = guest.host().report(&["short"]);
    for event in ["cycles", "instructions"] {
        let of = |function: &str| {
            let rows = report
                .rows()
                .iter()
                .filter(|row| row["function"] == function);
            rows.filter_map(|row| row["events"][event]["count"].as_f64())
                .sum::<f64>()
        };
        let jobs = of("job_start") + of("job_rest");
        let percent = 100.0 * jobs / (jobs + of("own_work"));
        println!("{event}: {percent:.1} % in short threads");
        assert!((percent - 100.0 / 3.0).abs() <= 3.0, "{event}: {percent}");
    }
}

/// `bursts.c` has half of its instructions in each of two functions.
pub fn assert_halves(guest: &Guest, result: &str) {
    let report = guest.host().report(&[result]);
    let count = report.0["events"][0]["count"].as_f64().unwrap();
    assert_near(&format!("{result}, count"), count, INSTRUCTIONS, 1.0);
    let in_bursts = report.sum("function", "in_bursts", "count") as f64;
    let percent = 100.0 * in_bursts / count;
    println!("{result}: {percent:.1} % in bursts");
    assert!((48.0..=52.0).contains(&percent), "{result}: {percent}");
}

pub fn assert_members_are_charged(guest: &Guest) {
    let report = guest.report("group");
    let figure = |event: usize, name| report.0["events"][event][name].as_f64().unwrap();
    for event in [0, 1] {
        let (count, counted) = (figure(event, "count"), figure(event, "counted"));
        assert_near("a member's samples", count, counted, 1.0);
    }
    assert_near(
        "their CPI",
        figure(0, "count") / figure(1, "count"),
        CPI,
        0.1,
    );
}

//! A JVM that keeps giving the memory of one class and its code to the next.

use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;
use pitot_testing::{Report, Running, wait_until};

use crate::jdk::Jdk;

fn job(name: &str) -> Option<&str> {
    name.get(..8).filter(|start| start.starts_with("Job"))
}

fn churn(jdk: &Jdk, jobs: &str) -> Running {
    let small = [
        "-XX:ReservedCodeCacheSize=3m",
        "-XX:+UseSerialGC",
        "-Xmx32m",
    ];
    let record = [
        "record",
        "-e",
        "cpu-clock",
        "-F",
        "2000",
        "--",
        &jdk.tool("java"),
    ];
    jdk.spawn(&[&record[..], &small, &["Churn", jobs, "2"]].concat())
}

/// Gives the number of samples that have names.
fn assert_rightly_named(report: &Report) -> u64 {
    let mut named = 0;
    for row in report.rows() {
        if let [Some(thread), Some(class)] =
            ["thread", "function"].map(|key| job(row[key].as_str().unwrap()))
        {
            assert_eq!(thread, class, "{row}");
            named += report.figure(row, "samples");
        }
    }
    named
}

on_each_jdk!(no_frame_is_named_wrongly);
fn no_frame_is_named_wrongly(jdk: &Jdk) {
    let mut pitot = churn(jdk, "60");
    // The later pitot reads a sample, the more has been reused since.
    for pause_ms in [0, 30, 100, 300].into_iter().cycle() {
        sleep(Duration::from_millis(300));
        if pitot.has_ended() {
            break;
        }
        pitot.signal(Signal::SIGSTOP);
        sleep(Duration::from_millis(pause_ms));
        pitot.signal(Signal::SIGCONT);
    }
    let ran = pitot.wait().ok();
    let unloaded: u32 = ran.stdout.lines().last().unwrap().parse().unwrap();
    assert!(unloaded >= 40, "{unloaded} classes were unloaded");

    let report = jdk.report(&["--by", "thread,function"]);
    let named = assert_rightly_named(&report);
    assert!(
        named >= 100,
        "only {named} samples have names: {}",
        report.warnings()
    );

    let stacks = jdk
        .folded(&[])
        .only(|stack| stack.iter().any(|name| name.ends_with(".inner")));
    stacks.assert_share(100.0, |stack| {
        let caller = stack
            .iter()
            .rev()
            .skip_while(|name| !name.ends_with(".inner"))
            .nth(1)
            .unwrap();
        caller.ends_with(".outer") || caller.starts_with('[')
    });
}

#[test]
#[ignore = "needs JDK 25"]
fn old_names_are_not_lent_once_the_jvm_has_ended() {
    let jdk = Jdk::new(25);
    let mut pitot = churn(&jdk, "24");
    pitot.wait_for("Job00016");
    pitot.signal(Signal::SIGSTOP);
    wait_until("the JVM prints its count", || {
        (pitot.stdout().lines()).any(|line| line.parse::<u32>().is_ok())
    });
    sleep(Duration::from_millis(300));
    pitot.signal(Signal::SIGCONT);
    pitot.wait().ok();
    assert_rightly_named(&jdk.report(&["--by", "thread,function"]));
}

//! A JVM that keeps giving the memory of one class and its code to the next.

use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::jdk::Jdk;

fn job(name: &str) -> Option<&str> {
    name.get(..8).filter(|start| start.starts_with("Job"))
}

on_each_jdk!(no_frame_is_named_wrongly);
fn no_frame_is_named_wrongly(jdk: &Jdk) {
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
    let mut pitot = jdk.spawn(&[&record[..], &small, &["Churn", "60", "2"]].concat());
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
    let mut named = 0;
    for row in report.rows() {
        if let [Some(thread), Some(class)] =
            ["thread", "function"].map(|key| job(row[key].as_str().unwrap()))
        {
            assert_eq!(thread, class, "{row}");
            named += report.figure(row, "samples");
        }
    }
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

//! `pitot doctor` against what the machine really allows.

use std::fs;

use pitot_testing::{Ran, User, sandbox};
use serde_json::Value;

use crate::bare;

const DOCTOR: [&str; 3] = ["doctor", "--format", "json"];

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == name).unwrap()
}

#[test]
fn its_findings_are_what_record_finds() {
    for user in [User::Current, User::Unprivileged] {
        let sandbox = sandbox!(user);
        let files = || fs::read_dir(sandbox.path(".")).unwrap().count();
        let before = files();
        let report = Ran::of(&mut bare(&sandbox, &DOCTOR)).ok().json();
        assert_eq!(files(), before);
        for check in report["checks"].as_array().unwrap() {
            assert_eq!(check["status"] == "ok", check["help"].is_null(), "{check}");
        }
        let records = |event| sandbox.pitot(&["record", "-e", event, "true"]).status == 0;
        let says = |name, text| check(&report, name).to_string().contains(text);
        assert_eq!(check(&report, "recording")["status"], "ok");
        assert_eq!(
            check(&report, "hardware counters")["status"] == "ok",
            records("cycles")
        );
        assert_eq!(
            says("privilege", "user and kernel mode"),
            records("cpu-clock:k")
        );
        assert!(!says("hardware counters", "paranoid"));
    }
}

#[test]
fn little_locked_memory_is_named() {
    let paranoid = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    let ran = sandbox!(User::Unprivileged).shell("ulimit -l 64; $PITOT doctor --format json");
    let report = ran.ok().json();
    let finding = check(&report, "locked memory")["finding"].as_str().unwrap();
    assert_eq!(
        finding.contains("`ulimit -l` is 64"),
        paranoid.trim() != "-1"
    );
}

#[test]
fn a_seccomp_filter_is_told_from_a_lack_of_permission() {
    let sandbox = sandbox!();
    let filter = sandbox.build("without_perf", &[]);
    let ran = sandbox.shell(&format!("{filter} $PITOT doctor")).ok();
    let ran = ran
        .prints("a seccomp filter, such as a container's, forbids")
        .prints("--cap-add PERFMON");
    assert!(!ran.stdout.contains("paranoid"));
}

#[test]
fn unreadable_tables_are_a_finding_and_not_a_failure() {
    let sandbox = sandbox!();
    fs::write(sandbox.path("mapfile.csv"), "one,two").unwrap();
    let report = Ran::of(bare(&sandbox, &DOCTOR).env("PITOT_EVENT_TABLES", "."))
        .ok()
        .json();
    assert!(
        check(&report, "event tables")
            .to_string()
            .contains("mapfile.csv:1")
    );
}

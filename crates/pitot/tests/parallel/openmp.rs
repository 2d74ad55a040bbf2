//! libgomp and libomp, spinning and sleeping.
//!
//! As root, pitot's own threads may take a worker's CPU for 50 ms, which is much of so short a run.

use pitot_testing::{Sandbox, User, sandbox};
use serde_json::Value;

use crate::{
    RECORD, REGIONS, assert_share, build, line_of, mean_and_greatest, measure, number, run,
};

const TEAM: &str = "OMP_NUM_THREADS=2 OMP_PROC_BIND=true";

fn check_regions(sandbox: &Sandbox, policy: &str, order: &str) {
    let script = format!("{TEAM} OMP_WAIT_POLICY={policy} {RECORD} {REGIONS} {order}");
    let (truth, summary) = measure(sandbox, &script);
    let line = line_of(sandbox, "regions.c", "/* uneven */");
    let (uneven, even) = (&summary["regions"][0], &summary["regions"][1]);
    assert_eq!(uneven["region"], format!("uneven {line}"));
    let (mean, greatest) = mean_and_greatest(&truth.useful(1));
    truth.assert_seconds(&uneven["elapsed"], truth.mean("uneven"), &summary);
    truth.assert_seconds(&uneven["gain"], truth.mean("uneven") - mean, &summary);
    assert_share(
        "imbalance",
        number(&uneven["imbalance"]),
        1.0 - mean / greatest,
        &summary,
    );
    truth.assert_seconds(&even["elapsed"], truth.mean("even"), &summary);
    assert_eq!(summary["serial_code"][0]["function"], "work");
    truth.assert_seconds(
        &summary["serial_code"][0]["seconds"],
        truth.mean("serial"),
        &summary,
    );

    // On a busy machine, the lack of CPUs may come first.
    let findings = summary["findings"].as_array().unwrap();
    let finding = findings.iter().find(|it| it["kind"] != "cpus").unwrap();
    assert_eq!(
        (&finding["kind"], &finding["source"]),
        (&"imbalance".into(), &line.into())
    );
    let next = finding["command"].as_str().unwrap();
    (sandbox.shell(&next.replacen("pitot", "$PITOT", 1)).ok()).prints("Thread");
}

#[test]
fn libgomp_has_the_same_figures_whether_it_spins_or_sleeps() {
    let sandbox = sandbox!(User::Unprivileged);
    build(&sandbox, "regions.c", "cc", &["-fopenmp"]);
    check_regions(&sandbox, "active", "");
    check_regions(&sandbox, "passive", "first-slowest");
}

#[test]
#[ignore = "needs clang and libomp"]
fn so_does_libomp() {
    let sandbox = sandbox!(User::Unprivileged);
    build(&sandbox, "regions.c", "clang", &["-fopenmp"]);
    check_regions(&sandbox, "active", "first-slowest");
    check_regions(&sandbox, "passive", "");
}

#[test]
#[ignore = "needs gfortran"]
fn a_fortran_region_has_its_procedure_and_line() {
    let sandbox = sandbox!(User::Unprivileged);
    build(&sandbox, "regions.f90", "gfortran", &["-fopenmp"]);
    let (_, summary) = measure(&sandbox, &format!("{TEAM} {RECORD} ./sim"));
    let line = line_of(&sandbox, "regions.f90", "! uneven");
    assert_eq!(
        summary["regions"][0]["region"],
        format!("work::step {line}")
    );
}

#[test]
fn what_leaves_no_frame_of_its_own_is_still_told_apart() {
    let sandbox = sandbox!();
    build(&sandbox, "jumps.c", "cc", &["-fopenmp"]);
    run(&sandbox, &format!("{TEAM} {RECORD} ./sim")).ok();
    let report = sandbox.report(&["--by", "region,activity"]);
    for (host, activity) in [("calls", "compute"), ("sleeps", "idle"), ("queues", "lock")] {
        let region = format!("{host} jumps.c:");
        let is_it = |row: &&Value| {
            row["region"]
                .as_str()
                .is_some_and(|it| it.starts_with(&region))
                && row["activity"] == activity
        };
        let events = report
            .rows()
            .iter()
            .find(is_it)
            .map(|row| row["events"].clone())
            .unwrap_or_default();
        let nanoseconds = ["cpu-clock", "wait-time", "queue-time"]
            .map(|name| events[name]["count"].as_u64().unwrap_or(0));
        assert!(
            nanoseconds.iter().sum::<u64>() > 50_000_000,
            "{region}: {:?}",
            report.rows()
        );
    }
}

#[test]
fn a_plain_recording_of_a_runtime_that_spins_leads_to_the_analysis() {
    let sandbox = sandbox!();
    build(&sandbox, "regions.c", "cc", &["-fopenmp"]);
    let settings = format!("export {TEAM} OMP_WAIT_POLICY=active");
    let script = format!("{settings}; $PITOT record -e cpu-clock -o r ./sim 3 10000");
    (run(&sandbox, &script).ok()).says("pitot record --analysis parallel -- ./sim 3 10000");
    assert!(sandbox.json(&["summary", "r"])["parallel"].is_null());
}

#[test]
fn hpc_performance_has_openmps_figures() {
    let sandbox = sandbox!(User::Unprivileged);
    build(&sandbox, "regions.c", "cc", &["-fopenmp"]);
    let script = &format!("{TEAM} $PITOT vtune -collect hpc-performance -r r {REGIONS}");
    let (truth, summary) = measure(&sandbox, script);
    let printed = sandbox
        .pitot(&["vtune", "-report", "summary", "-r", "r"])
        .ok()
        .stdout;
    let (_, rest) = printed
        .split_once("Serial Time (outside parallel regions): ")
        .unwrap();
    let seconds: f64 = rest.split_once('s').unwrap().0.parse().unwrap();
    truth.assert_seconds(&seconds.into(), truth.mean("serial"), &summary);
}

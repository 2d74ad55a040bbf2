//! `-collect memory-consumption`, on a program whose bytes are known.

use pitot_testing::sandbox;

use super::{equivalent, script};

#[test]
fn reports_lead_with_the_bytes_that_were_allocated_and_held() {
    let sandbox = sandbox!();
    let heap = sandbox.build("heap", &["-ldl"]);
    let ran = script(
        &sandbox,
        &format!("vtune -collect memory-consumption {heap} exact"),
    )
    .ok();
    let expected = "pitot record --allocations -e cpu-clock -o r000mc -- ./heap exact";
    assert_eq!(equivalent(&ran), expected);
    let report = script(
        &sandbox,
        "vtune -report hotspots -format csv -csv-delimiter comma",
    )
    .ok();
    let lines = Vec::from_iter(report.stdout.lines());
    assert!(
        lines[0].starts_with("Function,Allocation Size,Memory Consumption,CPU Time")
            && lines[1].starts_with("mremap_8388608,8388608,6291456,"),
        "{lines:?}"
    );
}

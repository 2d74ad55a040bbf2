//! Events by the names that other tools give them.

use pitot_testing::Report;

use crate::guest::{Guest, assert_near, rate};

fn figure(report: &Report, event: &str, field: &str) -> f64 {
    let mut events = report.0["events"].as_array().unwrap().iter();
    let event = events.find(|own| own["name"] == event).unwrap();
    event[field].as_f64().unwrap()
}

#[test]
fn presets_likwids_names_and_pins_count_what_they_stand_for() {
    let guest = Guest::new("skx").build("exact_shares", &[]);
    guest.run(
        "pitot stat -o others -e PAPI_TOT_INS:u,PAPI_L1_DCM:u,L2_TRANS_L1D_WB:PMC1:u \
             -e UOPS_ISSUED_ANY:PMC0:THRESHOLD=0x2:INVERT:u ./exact_shares 100
         pitot record -o sum -e PAPI_DP_OPS:u -c 50021 ./exact_shares 200
         pitot stat -o pinned -e r1fe:uD,{r2fe,r3fe,r4fe,r5fe,r6fe,r7fe,r8fe,r9fe,rafe}:uW \
             ./exact_shares 100
         pitot record -o memory -e cpu/mem-loads,ldlat=30/uP ./exact_shares 100",
    );
    let others = guest.report("others");
    for (name, each) in [
        ("PAPI_TOT_INS:u", 1.0),
        ("PAPI_L1_DCM:u", rate(0x151, 0)),
        ("L2_TRANS.L1D_WB+u", rate(0x10f0, 0)),
        ("UOPS_ISSUED.ANY:cmask=2:inv:u", rate(0x280_010e, 0)),
    ] {
        assert_near(name, figure(&others, name, "count"), each * 1e8, 1.0);
    }

    let widths = [(1.0, 0x1c7), (2.0, 0x4c7), (4.0, 0x10c7), (8.0, 0x40c7)];
    let each: f64 = widths
        .iter()
        .map(|(width, code)| width * rate(*code, 0))
        .sum();
    let sum = guest.report("sum");
    let total = sum.0["metrics"]["PAPI_DP_OPS:u"]["value"].as_f64().unwrap();
    assert_near("PAPI_DP_OPS", total, each * 2e8, 1.0);
    let sixty = sum
        .rows()
        .iter()
        .find(|row| row["function"] == "sixty")
        .unwrap();
    let own = sixty["metrics"]["PAPI_DP_OPS:u"]["value"].as_f64().unwrap();
    assert_near("its share", own / total, 0.6, 3.0);

    let pinned = guest.report("pinned");
    assert!(pinned.warnings().contains("so it is split"));
    assert_eq!(figure(&pinned, "r1fe:uD", "share"), 1.0);
    assert!(figure(&pinned, "r2fe:uW", "share") < 0.7);
    let count = figure(&pinned, "r1fe:uD", "count");
    assert_near("pinned", count, rate(0x1fe, 0) * 1e8, 1.0);

    let memory = guest.report("memory");
    let loads = figure(&memory, "cpu/mem-loads,ldlat=30/uP", "counted");
    assert_near("mem-loads", loads, rate(0x1cd, 30) * 1e8, 1.0);
    assert_near(
        "its samples",
        memory.samples() as f64,
        loads / 100_003.0,
        2.0,
    );
}

//! Lists written for PAPI, LIKWID and perf, and for today's servers, with nothing installed.

use pitot_testing::{Ran, Sandbox, sandbox};
use serde_json::json;

use crate::{bare, events};

const SKYLAKE_SP: &str = "GenuineIntel-6-55-4";

fn dry_run(sandbox: &Sandbox, cpu: &str, list: &str, more: &[&str]) -> Ran {
    let arguments = ["record", "--dry-run", "--cpu-model", cpu, "-e", list];
    Ran::of(bare(sandbox, &arguments).args(more).args(["--", "true"]))
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs an x86-64 build host")]
fn each_list_is_planned() {
    let sandbox = sandbox!();
    let doubles = ["SCALAR", "128B_PACKED", "256B_PACKED", "512B_PACKED"]
        .map(|width| format!("FP_ARITH_INST_RETIRED.{width}_DOUBLE"));
    let on_skylake = [
        (
            "PAPI_TOT_CYC,PAPI_TOT_INS",
            json!([["PAPI_TOT_CYC", "PAPI_TOT_INS"]]),
        ),
        (
            "PAPI_L1_DCM,PAPI_L2_TCM,PAPI_BR_MSP",
            json!([["PAPI_L1_DCM", "PAPI_L2_TCM", "PAPI_BR_MSP"]]),
        ),
        ("PAPI_DP_OPS", json!([doubles])),
        (
            "INSTR_RETIRED_ANY:FIXC0,CPU_CLK_UNHALTED_CORE:FIXC1",
            json!([["INST_RETIRED.ANY", "CPU_CLK_UNHALTED.THREAD"]]),
        ),
        (
            "L1D_REPLACEMENT:PMC0,L2_TRANS_L1D_WB:PMC1",
            json!([["L1D.REPLACEMENT", "L2_TRANS.L1D_WB"]]),
        ),
        ("L1D.REPLACEMENT:PMC0", json!([["L1D.REPLACEMENT"]])),
        (
            "cycles:D,instructions",
            json!([["cycles:D"], ["instructions"]]),
        ),
        (
            "{cycles,instructions}:S",
            json!([["cycles:S", "instructions:S"]]),
        ),
        (
            "{cycles,instructions}:W",
            json!([["cycles:W", "instructions:W"]]),
        ),
        ("cycles:H", json!([["cycles:H"]])),
        (
            "cpu/mem-loads,ldlat=30/P",
            json!([["cpu/mem-loads,ldlat=30/P"]]),
        ),
        // Intel allows no other event beside the one that measures latency.
        (
            "mem-loads,mem-stores",
            json!([["mem-loads"], ["mem-stores"]]),
        ),
    ];
    for (list, groups) in on_skylake {
        let plan = dry_run(&sandbox, SKYLAKE_SP, list, &["--format", "json"]);
        assert_eq!(plan.ok().json()["runs"][0]["groups"], groups, "{list}");
    }
    dry_run(&sandbox, SKYLAKE_SP, "{r1fe,r2fe,r3fe,r4fe,r5fe}:W", &[])
        .ok()
        .prints("group 2: r5fe:W")
        .says("does not fit the counters, so it is split");
    dry_run(&sandbox, "zen4", "PAPI_DP_OPS", &[])
        .exits(125)
        .says("PAPI_FP_OPS");
}

#[test]
fn todays_servers_have_their_names_and_periods() {
    let sandbox = sandbox!();
    for (cpu, name, expected) in [
        (
            "AuthenticAMD-23-31",
            "ls_dc_accesses",
            json!([["0x40", null]]),
        ),
        (
            "AuthenticAMD-23-31",
            "fp_ret_sse_avx_ops.all",
            json!([["0xff03", null]]),
        ),
        (
            "GenuineIntel-6-97",
            "DTLB_LOAD_MISSES.WALK_COMPLETED",
            json!([["0xe12", 100_003], ["0xe08", 200_003]]),
        ),
        (
            "GenuineIntel-6-97",
            "cpu_core/L2_RQSTS.ALL_DEMAND_DATA_RD/",
            json!([["0xe124", 200_003]]),
        ),
        (
            "GenuineIntel-6-AD",
            "L2_LINES_IN.ALL",
            json!([["0x1f25", 100_003]]),
        ),
    ] {
        dry_run(&sandbox, cpu, name, &[]).ok().prints(name);
        let encoded = events(
            &sandbox,
            &format!("encode {name} --cpu-model {cpu} --format json"),
        );
        let encoded = encoded.ok().json();
        let encodings = encoded["encodings"].as_array().unwrap().iter();
        let found = encodings.map(|own| json!([own["config"], own["period"]]));
        assert_eq!(json!(Vec::from_iter(found)), expected, "{name}");
    }
}

#[test]
fn a_sum_is_explained_and_encoded() {
    let sandbox = sandbox!();
    let on_server = |arguments| {
        events(
            &sandbox,
            &format!("{arguments} --cpu-model GenuineIntel-6-8F"),
        )
        .ok()
    };
    on_server("PAPI_DP_OPS").prints("on doubles: FP_ARITH_INST_RETIRED.SCALAR_DOUBLE + 2 *");
    assert_eq!(
        on_server("encode papi_l2_dcm --format csv").stdout,
        "weight,event,pmu,config,config1,counters
1,LONGEST_LAT_CACHE.REFERENCE,cpu,0x4f2e,0x0,any general one
-1,L2_RQSTS.CODE_RD_MISS,cpu,0x2424,0x0,general 0-3
"
    );
}

/// Watchpoints are scarce and exact, as counters are.
#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs four watchpoints")]
fn a_pinned_event_is_in_every_run_and_is_not_added_up() {
    let sandbox = sandbox!();
    let program = sandbox.build("cells", &[]);
    let cell = |n: u64| format!("mem:{:#x}/8:w:u", 0x1000_0000 + 8 * n);
    let list = format!(
        "{}D,{}",
        cell(0),
        Vec::from_iter((1..7).map(cell)).join(",")
    );
    let plan = ["stat", "--multi-run", "--format", "json", "-e", &list];
    let runs = sandbox.pitot(&[&plan[..], &["--dry-run", &program]].concat());
    let runs = runs.ok().json()["runs"].as_array().unwrap().clone();
    assert_eq!(runs.len(), 2);
    assert!(runs.iter().all(|run| run["events"][0] == cell(0) + "D"));

    sandbox
        .pitot(&[&plan[..], &["-o", "counts", &program]].concat())
        .ok();
    let report = sandbox.report(&["counts"]);
    let events = report.0["events"].as_array().unwrap().iter();
    let counts: Vec<_> = events
        .map(|event| event["count"].as_f64().unwrap())
        .collect();
    assert_eq!(counts, [3.0, 6.0, 9.0, 12.0, 15.0, 18.0, 21.0]);
}

//! The manual's examples for many events and for offcore events.

use std::fs;

use pitot_testing::Report;

use crate::guest::{Guest, assert_near};

const SHARES: [(&str, f64); 3] = [("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)];

/// Each with its code in Intel's manual, and its sample-after value.
const NEHALEM: [(&str, u16, u32); 50] = [
    ("ARITH.CYCLES_DIV_BUSY", 0x0114, 2_000_000),
    ("ARITH.MUL", 0x0214, 2_000_000),
    ("BACLEAR.CLEAR", 0x01e6, 2_000_000),
    ("BR_INST_EXEC.ANY", 0x7f88, 200_000),
    ("BR_INST_EXEC.COND", 0x0188, 200_000),
    ("BR_INST_EXEC.TAKEN", 0x4088, 200_000),
    ("BR_INST_RETIRED.CONDITIONAL", 0x01c4, 200_000),
    ("BR_INST_RETIRED.NEAR_CALL", 0x02c4, 20_000),
    ("BR_MISP_EXEC.ANY", 0x7f89, 20_000),
    ("BR_MISP_EXEC.COND", 0x0189, 20_000),
    ("DTLB_LOAD_MISSES.ANY", 0x0108, 200_000),
    ("DTLB_LOAD_MISSES.WALK_COMPLETED", 0x0208, 200_000),
    ("DTLB_MISSES.ANY", 0x0149, 200_000),
    ("FP_ASSIST.ALL", 0x01f7, 20_000),
    ("FP_COMP_OPS_EXE.SSE_FP", 0x0410, 2_000_000),
    ("FP_COMP_OPS_EXE.SSE_FP_PACKED", 0x1010, 2_000_000),
    ("FP_COMP_OPS_EXE.SSE_FP_SCALAR", 0x2010, 2_000_000),
    ("FP_COMP_OPS_EXE.X87", 0x0110, 2_000_000),
    ("ILD_STALL.ANY", 0x0f87, 2_000_000),
    ("INST_RETIRED.X87", 0x02c0, 2_000_000),
    ("ITLB_MISSES.ANY", 0x0185, 200_000),
    ("L1D.REPL", 0x0151, 2_000_000),
    ("L1D.M_EVICT", 0x0451, 2_000_000),
    ("L1D_ALL_REF.ANY", 0x0143, 2_000_000),
    ("L1D_CACHE_LD.MESI", 0x0f40, 2_000_000),
    ("L1I.MISSES", 0x0280, 2_000_000),
    ("L1I.READS", 0x0380, 2_000_000),
    ("L2_LINES_IN.ANY", 0x07f1, 100_000),
    ("L2_LINES_OUT.ANY", 0x0ff2, 100_000),
    ("L2_RQSTS.LD_HIT", 0x0124, 200_000),
    ("L2_RQSTS.LD_MISS", 0x0224, 200_000),
    ("L2_RQSTS.MISS", 0xaa24, 200_000),
    ("L2_RQSTS.RFO_MISS", 0x0824, 200_000),
    ("L2_TRANSACTIONS.ANY", 0x80f0, 200_000),
    ("LOAD_HIT_PRE", 0x014c, 200_000),
    ("LONGEST_LAT_CACHE.MISS", 0x412e, 100_000),
    ("LONGEST_LAT_CACHE.REFERENCE", 0x4f2e, 200_000),
    ("MACHINE_CLEARS.MEM_ORDER", 0x02c3, 20_000),
    ("MEM_INST_RETIRED.LOADS", 0x010b, 2_000_000),
    ("MEM_INST_RETIRED.STORES", 0x020b, 2_000_000),
    ("MEM_LOAD_RETIRED.L1D_HIT", 0x01cb, 2_000_000),
    ("MEM_LOAD_RETIRED.L2_HIT", 0x02cb, 200_000),
    ("MEM_LOAD_RETIRED.LLC_MISS", 0x10cb, 10_000),
    ("RAT_STALLS.ANY", 0x0fd2, 2_000_000),
    ("RESOURCE_STALLS.ANY", 0x01a2, 2_000_000),
    ("RESOURCE_STALLS.ROB_FULL", 0x10a2, 2_000_000),
    ("RESOURCE_STALLS.RS_FULL", 0x04a2, 2_000_000),
    ("SNOOP_RESPONSE.HITM", 0x04b8, 100_000),
    ("UOPS_ISSUED.ANY", 0x010e, 2_000_000),
    ("UOPS_RETIRED.RETIRE_SLOTS", 0x02c2, 2_000_000),
];

/// A function's count, for each event, is its share of the instructions at that event's rate.
fn assert_functions(report: &Report, event: &str, total: f64, percent: f64) {
    let count = |function: &str| {
        let row = report.rows().iter().find(|row| row["function"] == function);
        row.unwrap()["events"][event]["count"].as_f64().unwrap()
    };
    let sum: f64 = SHARES.iter().map(|(function, _)| count(function)).sum();
    assert_near(event, sum, total, percent);
    for (function, share) in SHARES {
        let found = count(function) / sum;
        assert!(
            (found - share).abs() <= 0.02,
            "{function} has {found:.3} of {event}"
        );
    }
}

#[test]
fn fifty_nehalem_events_make_one_table_multiplexed_or_in_several_runs() {
    // Each has a rate of its own, near a sample for every 500,000 instructions.
    let rate = |index: usize| {
        f64::from(NEHALEM[index].2.max(100_000)) / 5e5 * (1.0 + 0.0123 * index as f64)
    };
    let setting = |index: usize| format!("{:#x}:0={:.6}", NEHALEM[index].1, rate(index));
    let rates = Vec::from_iter((0..NEHALEM.len()).map(setting)).join(" ");
    let guest = Guest::new("nhm-ep").with("GUEST_RATES", &rates);
    let guest = guest.build("exact_shares", &[]);
    // In user mode, since the interrupts' own instructions would count too.
    let names = NEHALEM.map(|(name, ..)| format!("{name}:u"));
    fs::write(guest.host().path("wanted.txt"), names.join("\n")).unwrap();
    // A function gains or loses up to one turn, so they are as short as at a tick of 1 kHz.
    guest.run(
        "echo 1 >/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms
         pitot record --events-file wanted.txt -- ./exact_shares 2500
         pitot record --events-file wanted.txt --multi-run -- ./exact_shares 150",
    );
    for (result, instructions) in [("pitot-000", 2500e6), ("pitot-001", 150e6)] {
        let report = guest.report(result);
        for (index, name) in names.iter().enumerate() {
            assert_functions(&report, name, rate(index) * instructions, 1.0);
        }
        let is_estimated = report.warnings().contains("scaled estimates");
        assert_eq!(is_estimated, result == "pitot-000");
    }
}

#[test]
fn an_offcore_snoop_event_is_sampled_with_the_right_value_in_its_register() {
    // Demand RFOs (bit 1), missing the LLC and supplied from afar (23 to 30), found modified (36).
    const VALUE: u64 = 0x10_7fc0_0002;
    const EVENT: &str = "OFFCORE_RESPONSE:request=DEMAND_RFO:response=LLC_MISS.REMOTE_HITM";
    let guest = Guest::new("snb-ep")
        .with("GUEST_RATES", &format!("0x1b7:{VALUE:#x}=0.25"))
        .with("GUEST_MSR_LOG", "registers")
        .build("exact_shares", &[]);
    guest.run(&format!("pitot record -e {EVENT} -- ./exact_shares 200"));
    assert_functions(&guest.report("pitot-000"), EVENT, 0.25 * 200e6, 1.0);

    let registers = guest.read("registers");
    let is_offcore = |line: &&str| line.contains(" 0x1a6 ") || line.contains(" 0x1a7 ");
    // The kernel tries the registers out at boot, and leaves them at 0.
    let last = registers.lines().rfind(is_offcore);
    assert_eq!(last, Some(&*format!("0 0x1a6 {VALUE:#x}")));
}

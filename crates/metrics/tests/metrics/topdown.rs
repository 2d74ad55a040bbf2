//! The built-in top-down shares, from counts whose shares are known.

use pitot_metrics::{Chooser, Chosen};

use crate::support::{
    HAS_INTEL_TABLES, advice, catalogue, intel_without_smt, neoverse, offline, values,
};

/// Front end, bad speculation, back end, retiring.
const SHARES: [f64; 4] = [20.0, 10.0, 30.0, 40.0];

#[track_caller]
fn shares(chosen: &Chosen, counts: &[(&str, f64)]) -> Vec<f64> {
    Vec::from_iter(values(chosen, counts).into_iter().map(|(_, value)| value))
}

fn sampled(cpu: &str) -> Chosen {
    offline(&catalogue(cpu, None), "TopDown").unwrap()
}

fn counted(cpu: &str) -> Chosen {
    let catalogue = catalogue(cpu, None);
    let chooser = Chooser::new(&catalogue).offline(true);
    chooser.choose("topdown").unwrap()
}

#[test]
fn ice_lake_moves_dropped_uops_and_clears() {
    let common = [
        ("cycles", 200.0),
        ("TOPDOWN.SLOTS", 1000.0),
        ("INT_MISC.UOP_DROPPING", 30.0),
        ("INT_MISC.CLEARS_COUNT", 4.0),
    ];
    let events = [
        ("IDQ_UOPS_NOT_DELIVERED.CORE", 230.0),
        ("TOPDOWN.BACKEND_BOUND_SLOTS", 280.0),
        ("UOPS_RETIRED.SLOTS", 400.0),
    ];
    let register = [
        ("PERF_METRICS.FRONTEND_BOUND", 230.0),
        ("PERF_METRICS.BAD_SPECULATION", 90.0),
        ("PERF_METRICS.BACKEND_BOUND", 280.0),
        ("PERF_METRICS.RETIRING", 400.0),
    ];
    for cpu in ["Ice Lake", "Ice Lake-SP", "Tiger Lake"] {
        assert_eq!(
            shares(&sampled(cpu), &[&common, &events[..]].concat()),
            SHARES
        );
        assert_eq!(shares(&counted(cpu), &[common, register].concat()), SHARES);
    }
}

#[test]
fn golden_cove_splits_the_back_end_into_memory_and_core() {
    let counts = |memory| {
        [
            ("cycles", 200.0),
            ("TOPDOWN.SLOTS", 1000.0),
            ("INT_MISC.UOP_DROPPING", 30.0),
            ("IDQ_UOPS_NOT_DELIVERED.CORE", 230.0),
            ("TOPDOWN.BACKEND_BOUND_SLOTS", 300.0),
            ("TOPDOWN.MEMORY_BOUND_SLOTS", memory),
            ("UOPS_RETIRED.SLOTS", 400.0),
        ]
    };
    for cpu in ["Sapphire Rapids", "Emerald Rapids", "Granite Rapids"] {
        // Samples may put a part above its whole.
        for (memory, parts) in [(250.0, [25.0, 5.0]), (320.0, [30.0, 0.0])] {
            let expected = [&SHARES, &parts[..]].concat();
            assert_eq!(shares(&sampled(cpu), &counts(memory)), expected);
        }
    }
}

#[test]
fn gracemont_has_five_slots() {
    let counts = [
        ("cycles", 200.0),
        ("TOPDOWN_FE_BOUND.ALL", 200.0),
        ("TOPDOWN_BE_BOUND.ALL", 300.0),
        ("TOPDOWN_RETIRING.ALL", 400.0),
    ];
    assert_eq!(shares(&sampled("Alder Lake-N"), &counts), SHARES);
}

#[test]
fn a_skylake_thread_has_the_slots_that_its_sibling_leaves() {
    if !HAS_INTEL_TABLES {
        return;
    }
    let counts = |slots: f64, issued: f64| {
        vec![
            ("cycles", 1000.0),
            ("IDQ_UOPS_NOT_DELIVERED.CORE", 0.2 * slots),
            ("UOPS_ISSUED.ANY", issued * slots),
            ("INT_MISC.RECOVERY_CYCLES", 0.01 * slots),
            ("UOPS_RETIRED.RETIRE_SLOTS", 0.4 * slots),
        ]
    };
    for (alone, slots) in [(0.0, 2000.0), (20.0, 3000.0), (40.0, 4000.0)] {
        let mut counts = counts(slots, 0.46);
        counts.push(("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", alone));
        counts.push(("CPU_CLK_UNHALTED.REF_XCLK", 40.0));
        assert_eq!(shares(&sampled("Skylake-SP"), &counts), SHARES);
    }
    let machine = intel_without_smt(85);
    let catalogue = machine.as_machine(None);
    let chosen = Chooser::new(&catalogue).choose("topdown").unwrap();
    assert_eq!(shares(&chosen, &counts(4000.0, 0.46)), SHARES);
    // Samples may have fewer uops issued than retired, and the shares must still make a whole.
    assert_eq!(
        shares(&chosen, &counts(4000.0, 0.3)),
        [20.0, 0.0, 40.0, 40.0]
    );
}

#[test]
fn zen_4_and_5_count_the_other_threads_slots() {
    for (cpu, width) in [("Zen 4", 6.0), ("Zen 5", 8.0)] {
        let counts = [
            ("cycles", 1000.0 / width),
            ("de_no_dispatch_per_slot.no_ops_from_frontend", 200.0),
            ("de_no_dispatch_per_slot.backend_stalls", 250.0),
            ("de_no_dispatch_per_slot.smt_contention", 50.0),
            ("de_src_op_disp.all", 500.0),
            ("ex_ret_ops", 400.0),
        ];
        assert_eq!(
            shares(&sampled(cpu), &counts),
            [20.0, 10.0, 25.0, 40.0, 5.0]
        );
    }
}

#[test]
fn zen_2_and_3_get_an_estimate_that_says_so() {
    let zen_2 = [
        "de_dis_uops_from_decoder.opcache_dispatched",
        "de_dis_uops_from_decoder.decoder_dispatched",
        "ex_ret_cops",
    ];
    let zen_3 = [
        "de_dis_cops_from_decoder.disp_op_type.any_integer_dispatch",
        "de_dis_cops_from_decoder.disp_op_type.any_fp_dispatch",
        "ex_ret_ops",
    ];
    for (cpu, [most, rest, retired]) in [("Zen 2", zen_2), ("Zen 3", zen_3)] {
        let counts = [
            ("cycles", 100.0),
            ("de_dis_uop_queue_empty_di0", 20.0),
            (most, 210.0),
            (rest, 90.0),
            (retired, 240.0),
        ];
        assert_eq!(shares(&sampled(cpu), &counts), SHARES);
        assert!(sampled(cpu).warnings[0].message.contains("rough estimates"));
    }
}

#[test]
fn each_neoverse_has_its_width_erratum_and_cost_of_a_misprediction() {
    // The last two numbers are the cycles that each event of recovery adds to the stalls of the
    // front end and of the back end.
    for (midr, width, excess, recovery, [front, back]) in [
        (0x410f_d400, 8.0, 0.0, "BR_MIS_PRED", [4.0, 0.0]),
        (0x410f_d490, 5.0, 200.0, "BR_MIS_PRED", [1.0, 3.0]),
        (0x410f_d493, 5.0, 0.0, "BR_MIS_PRED", [1.0, 3.0]),
        (0x410f_d4f0, 8.0, 0.0, "BR_MIS_PRED", [1.0, 3.0]),
        (0x410f_d8e0, 5.0, 0.0, "STALL_FRONTEND_FLUSH", [1.0, 0.0]),
        (0x410f_d840, 10.0, 0.0, "STALL_FRONTEND_FLUSH", [1.0, 0.0]),
    ] {
        let machine = neoverse(midr, 0, &[0x10, 0x3a, 0x3b, 0x3d, 0x3e, 0x3f, 0x8162]);
        let catalogue = machine.as_machine(None);
        let chosen = Chooser::new(&catalogue).choose("topdown").unwrap();
        let [front, back] = [front, back].map(|cycles| 2.0 * cycles * width);
        let counts = [
            ("cycles", 1000.0 / width),
            (recovery, 2.0),
            ("STALL_SLOT", 500.0 + front + back + excess),
            ("STALL_SLOT_FRONTEND", 200.0 + front + excess),
            ("STALL_SLOT_BACKEND", 300.0 + back),
            ("OP_SPEC", 500.0 - front - back),
            ("OP_RETIRED", 400.0),
        ];
        assert_eq!(shares(&chosen, &counts), SHARES, "{midr:x}");
    }
}

#[test]
fn an_unknown_arm_core_has_the_width_that_the_kernel_gives() {
    let machine = neoverse(0x410f_dff0, 4, &[0x3a, 0x3b, 0x3d, 0x3e, 0x3f]);
    let catalogue = machine.as_machine(None);
    let counts = [
        ("cycles", 250.0),
        ("STALL_SLOT", 500.0),
        ("STALL_SLOT_FRONTEND", 200.0),
        ("STALL_SLOT_BACKEND", 300.0),
        ("OP_SPEC", 500.0),
        ("OP_RETIRED", 400.0),
    ];
    let chosen = Chooser::new(&catalogue).choose("topdown").unwrap();
    assert_eq!(shares(&chosen, &counts), SHARES);
}

#[test]
fn each_share_leads_as_far_down_as_the_cpu_has_events() {
    let walk = |cpu: &str, path: &[&str]| {
        let (catalogue, mut next) = (catalogue(cpu, None), Some("topdown".to_owned()));
        let mut locate = None;
        for name in path {
            let own = advice(&offline(&catalogue, &next.unwrap()).unwrap(), name).clone();
            (next, locate) = (own.deeper, own.locate);
        }
        assert_eq!(next, None, "{cpu}: {path:?}");
        locate.unwrap_or_default()
    };
    let fetching = ["Front-end bound", "Fetch latency", "Instruction TLB misses"];
    for (cpu, path, event) in [
        (
            "Sapphire Rapids",
            &fetching[..],
            "FRONTEND_RETIRED.ITLB_MISS:pp",
        ),
        (
            "Sapphire Rapids",
            &["Memory bound", "DRAM bound"],
            "MEM_LOAD_RETIRED.L3_MISS:pp",
        ),
        ("Sapphire Rapids", &["Back-end bound"], ""),
        (
            "Ice Lake",
            &["Back-end bound", "Core bound", "Divider"],
            "ARITH.DIVIDER_ACTIVE",
        ),
        (
            "Alder Lake",
            &[
                "Bad speculation (cpu_atom)",
                "Branch mispredicts (cpu_atom)",
            ],
            "cpu_atom/BR_MISP_RETIRED.ALL_BRANCHES/pp",
        ),
        (
            "Zen 5",
            &["Bad speculation", "Machine clears"],
            "bp_redirects.resync",
        ),
        ("Zen 5", &fetching[..2], ""),
        ("Neoverse V2", &["Bad speculation"], "branch-misses"),
    ] {
        assert_eq!(walk(cpu, path), event, "{cpu}: {path:?}");
    }
    let fault = offline(&catalogue("Zen 5", None), "topdown:retiring").unwrap_err();
    assert!(fault.contains("no parts of `retiring`"), "{fault}");
}

//! pitot's shares beside those of the vendors' published formulas, for the same counts.

use pitot_events::Catalogue;
use pitot_metrics::{Chooser, Chosen, Evaluator, Input, split_core_type};
use serde_json::Value;

use crate::support::{
    Files, advice, catalogue, event_names, intel_without_smt, neoverse, offline, shared_data,
};

/// pitot's names and Intel's.
const SHARES: [(&str, &str); 6] = [
    ("Front-end bound", "Frontend_Bound"),
    ("Bad speculation", "Bad_Speculation"),
    ("Back-end bound", "Backend_Bound"),
    ("Retiring", "Retiring"),
    ("Memory bound", "Memory_Bound"),
    ("Core bound", "Core_Bound"),
];

type Counts<'a> = &'a dyn Fn(&str) -> f64;

fn compute(formula: &str, names: &[&str], count: Counts) -> Option<f64> {
    let evaluator = Evaluator::new(formula, names).unwrap();
    let estimate = evaluator.estimate(|at| Input::exact(count(names[at])), 1.0);
    estimate.map(|estimate| estimate.value)
}

/// On big cores, where there are several kinds.
fn pitots(chosen: &Chosen, name: &str, count: Counts) -> f64 {
    let mut metrics = chosen.metrics.iter();
    let metric = metrics.find(|own| split_core_type(&own.name).0 == name);
    let names = event_names(chosen);
    let count = |name: &str| count(name.trim_start_matches("cpu_core/").trim_end_matches('/'));
    compute(&metric.unwrap().formula, &names, &count).unwrap()
}

fn intels_metrics(file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(shared_data("perfmon").join(file)).unwrap();
    let mut file: Value = serde_json::from_str(&text).unwrap();
    serde_json::from_value(file["Metrics"].take()).unwrap()
}

fn aliases(metric: &Value) -> impl Iterator<Item = (&str, &str)> {
    let lists = ["Events", "Constants"].map(|list| metric[list].as_array().unwrap());
    (lists.into_iter().flatten()).map(|own| {
        (
            own["Alias"].as_str().unwrap(),
            own["Name"].as_str().unwrap(),
        )
    })
}

/// The formula as it is published, without pitot's reader. `count` gives the constants too.
fn intels(metrics: &[Value], name: &str, count: Counts) -> Option<f64> {
    let metric = metrics
        .iter()
        .find(|own| own["MetricName"] == name)
        .unwrap();
    let names = Vec::from_iter(aliases(metric).map(|(alias, _)| alias));
    let count = |alias: &str| count(aliases(metric).find(|own| own.0 == alias).unwrap().1);
    compute(metric["Formula"].as_str().unwrap(), &names, &count)
}

#[track_caller]
fn assert_same(what: &str, found: f64, truth: f64) {
    assert!(
        (found - truth).abs() <= 1e-9 * truth.abs(),
        "{what}: {found}, not {truth}"
    );
}

#[test]
#[ignore = "needs the vendors' tables"]
fn golden_cove_agrees_whether_it_is_counted_or_sampled() {
    let count = |name: &str| match name.trim_end_matches(":perf_metrics") {
        "TOPDOWN.SLOTS" => 10_000.0,
        "PERF_METRICS.FRONTEND_BOUND" | "IDQ_UOPS_NOT_DELIVERED.CORE" => 2345.0,
        "PERF_METRICS.BAD_SPECULATION" => 876.0,
        "PERF_METRICS.BACKEND_BOUND" | "TOPDOWN.BACKEND_BOUND_SLOTS" => 3579.0,
        "PERF_METRICS.RETIRING" | "UOPS_RETIRED.SLOTS" => 3200.0,
        "PERF_METRICS.MEMORY_BOUND" | "TOPDOWN.MEMORY_BOUND_SLOTS" => 2222.0,
        "INT_MISC.UOP_DROPPING" => 123.0,
        other => panic!("{other}"),
    };
    for (cpu, file) in [
        ("Sapphire Rapids", "SPR/metrics/sapphirerapids_metrics.json"),
        (
            "Alder Lake",
            "ADL/metrics/alderlake_metrics_goldencove_core.json",
        ),
    ] {
        let (catalogue, metrics) = (catalogue(cpu, None), intels_metrics(file));
        for is_sampling in [false, true] {
            let chooser = Chooser::new(&catalogue).offline(true);
            let chosen = chooser.sampling(is_sampling).choose("topdown").unwrap();
            for (ours, theirs) in SHARES {
                let truth = intels(&metrics, theirs, &count).unwrap();
                assert_same(ours, pitots(&chosen, ours, &count), truth);
            }
        }
    }
}

/// A Skylake thread's counts, if it has its core to itself for this share of its time.
fn skylake_thread(name: &str, alone: f64) -> f64 {
    let letters = name.bytes().map(u32::from);
    match name {
        "cycles" | "CPU_CLK_UNHALTED.THREAD" | "CPU_CLK_UNHALTED.THREAD_P" => 10_000.0,
        "CPU_CLK_UNHALTED.REF_XCLK" => 100.0,
        "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE" => 100.0 * alone,
        "UOPS_ISSUED.ANY" => 8765.0,
        "UOPS_RETIRED.RETIRE_SLOTS" => 7654.0,
        _ => f64::from(100 + letters.fold(0, |hash, letter| (31 * hash + letter) % 900)),
    }
}

/// What Intel's formulas expect: the sum over both threads of a core, which here do the same work.
fn skylake_core(name: &str, alone: f64) -> f64 {
    let thread = |name| skylake_thread(name, alone);
    // The core runs while either thread does, and both report all of that.
    let of_the_core = |name| 2.0 * thread(name) * (1.0 + alone);
    match name {
        "HYPERTHREADING_ON" => 1.0,
        "THREADS_PER_CORE" => 2.0,
        "CPU_CLK_UNHALTED.THREAD_ANY" => of_the_core("CPU_CLK_UNHALTED.THREAD"),
        "CPU_CLK_UNHALTED.REF_XCLK_ANY" => of_the_core("CPU_CLK_UNHALTED.REF_XCLK"),
        "INT_MISC.RECOVERY_CYCLES_ANY" => 4.0 * thread("INT_MISC.RECOVERY_CYCLES"),
        "OFFCORE_REQUESTS_BUFFER.SQ_FULL" => of_the_core(name),
        _ if name.starts_with("UOPS_EXECUTED.CORE") => of_the_core(name),
        _ => 2.0 * thread(name),
    }
}

#[test]
#[ignore = "needs the vendors' tables"]
fn a_skylake_thread_agrees_with_its_core() {
    let metrics = intels_metrics("SKX/metrics/skylakex_metrics.json");
    let with_smt = catalogue("Skylake-SP", Some(shared_data("perfmon")));
    let built_in = offline(&with_smt, "topdown").unwrap();
    // Every share of the tree that needs no clock or frequency, and asks about SMT.
    let is_of_the_core = |metric: &&Value| {
        let constants = metric["Constants"].as_array().unwrap();
        let is_smt =
            |own: &Value| own["Name"] == "HYPERTHREADING_ON" || own["Name"] == "THREADS_PER_CORE";
        metric["UnitOfMeasure"] == "percent"
            && !constants.is_empty()
            && constants.iter().all(is_smt)
    };
    let names = metrics.iter().filter(is_of_the_core);
    let names = Vec::from_iter(names.map(|own| own["MetricName"].as_str().unwrap()));
    assert!(names.len() > 40, "{names:?}");
    let vendors = offline(&with_smt, &names.join(",")).unwrap();
    for alone in [0.0, 0.3, 1.0] {
        let thread = |name: &str| skylake_thread(name, alone);
        let truth = |name| intels(&metrics, name, &|name| skylake_core(name, alone)).unwrap();
        for (ours, theirs) in &SHARES[..4] {
            assert_same(ours, pitots(&built_in, ours, &thread), truth(theirs));
        }
        for name in &names {
            assert_same(name, pitots(&vendors, name, &thread), truth(name));
        }
    }
}

#[test]
#[ignore = "needs the vendors' tables"]
fn skylake_agrees_without_smt() {
    let metrics = intels_metrics("SKX/metrics/skylakex_metrics.json");
    let machine = intel_without_smt(85);
    let catalogue = machine.as_machine(Some(shared_data("perfmon")));
    let choose = |name| Chooser::new(&catalogue).choose(name).unwrap();
    let count = |name: &str| match name {
        "HYPERTHREADING_ON" => 0.0,
        _ => skylake_thread(name, 1.0),
    };
    for (ours, theirs) in &SHARES[..4] {
        let truth = intels(&metrics, theirs, &count).unwrap();
        assert_same(ours, pitots(&choose("topdown"), ours, &count), truth);
        assert_same(theirs, pitots(&choose(theirs), theirs, &count), truth);
    }
}

/// The kernel's files name the shares as Intel's do, in lower case.
fn assert_agrees(catalogue: &Catalogue, group: &str, count: Counts) {
    let chooser = Chooser::new(catalogue).offline(!catalogue.is_for_this_machine());
    let [built_in, vendors] = ["topdown", group].map(|name| chooser.choose(name).unwrap());
    for (ours, theirs) in &SHARES[..4] {
        let truth = pitots(&vendors, &theirs.to_lowercase(), count);
        assert_same(ours, pitots(&built_in, ours, count), truth);
    }
}

#[test]
#[ignore = "needs the vendors' tables"]
fn zen_4_agrees() {
    let count = |name: &str| match name {
        "cycles" | "ls_not_halted_cyc" => 1234.0,
        "de_no_dispatch_per_slot.no_ops_from_frontend" => 987.0,
        "de_no_dispatch_per_slot.backend_stalls" => 2222.0,
        "de_src_op_disp.all" => 3874.0,
        "ex_ret_ops" => 3456.0,
        other => panic!("{other}"),
    };
    let zen = catalogue("Zen 4", Some(shared_data("pmu-events")));
    assert_agrees(&zen, "PipelineL1", &count);
}

#[test]
#[ignore = "needs the vendors' tables"]
fn neoverse_n2_and_v2_agree() {
    let count = |name: &str| match &*name.to_uppercase() {
        "CYCLES" | "CPU_CYCLES" => 1000.0,
        "STALL_SLOT" => 3777.0,
        "STALL_SLOT_FRONTEND" => 1999.0,
        "STALL_SLOT_BACKEND" => 1778.0,
        "OP_SPEC" => 2345.0,
        "OP_RETIRED" => 2111.0,
        "BR_MIS_PRED" => 17.0,
        other => panic!("{other}"),
    };
    for (midr, slots) in [(0x410f_d490, 5), (0x410f_d493, 5), (0x410f_d4f0, 8)] {
        let machine = neoverse(midr, slots, &[0x10, 0x11, 0x3a, 0x3b, 0x3d, 0x3e, 0x3f]);
        let catalogue = machine.as_machine(Some(shared_data("pmu-events")));
        assert_agrees(&catalogue, "TopdownL1", &count);
    }
}

/// Every share below the first level that `topdown` leads to, against Intel's formula and threshold.
#[test]
#[ignore = "needs the vendors' tables"]
fn the_lower_levels_agree_on_golden_cove() {
    let metrics = intels_metrics("SPR/metrics/sapphirerapids_metrics.json");
    let catalogue = catalogue("Sapphire Rapids", None);
    let count = |name: &str| match name.trim_end_matches(":perf_metrics") {
        "PERF_METRICS.FRONTEND_BOUND" => 2345.0,
        "PERF_METRICS.BAD_SPECULATION" => 1876.0,
        "PERF_METRICS.BACKEND_BOUND" => 3579.0,
        "PERF_METRICS.RETIRING" => 2200.0,
        "TOPDOWN.SLOTS" => 10_000.0,
        "INT_MISC.UOP_DROPPING" => 12.0,
        "EXE_ACTIVITY.BOUND_ON_LOADS" => 4321.0,
        "MEMORY_ACTIVITY.STALLS_L1D_MISS" => 3333.0,
        "MEMORY_ACTIVITY.STALLS_L2_MISS" => 2000.0,
        other => skylake_thread(other, 1.0),
    };
    let parts = [
        ("front-end-bound", "Fetch latency", "Fetch_Latency"),
        ("front-end-bound", "Fetch bandwidth", "Fetch_Bandwidth"),
        ("fetch-latency", "Instruction cache misses", "ICache_Misses"),
        ("fetch-latency", "Instruction TLB misses", "ITLB_Misses"),
        ("fetch-latency", "Branch resteers", "Branch_Resteers"),
        ("fetch-latency", "Uop cache switches", "DSB_Switches"),
        (
            "bad-speculation",
            "Branch mispredicts",
            "Branch_Mispredicts",
        ),
        ("bad-speculation", "Machine clears", "Machine_Clears"),
        ("memory-bound", "L1 bound", "L1_Bound"),
        ("memory-bound", "L2 bound", "L2_Bound"),
        ("memory-bound", "L3 bound", "L3_Bound"),
        ("memory-bound", "DRAM bound", "L3_Miss_Bound"),
        ("memory-bound", "Store bound", "Store_Bound"),
        ("core-bound", "Divider", "Divider"),
    ];
    for (share, ours, theirs) in parts {
        let chooser = Chooser::new(&catalogue).offline(true);
        let chosen = chooser.choose(&format!("topdown:{share}")).unwrap();
        assert_same(
            ours,
            pitots(&chosen, ours, &count),
            intels(&metrics, theirs, &count).unwrap(),
        );
        let published = metrics
            .iter()
            .find(|own| own["MetricName"] == theirs)
            .unwrap();
        let term = format!("a > {} ", advice(&chosen, ours).above);
        assert!(
            format!("{} ", published["Threshold"]["Formula"].as_str().unwrap()).contains(&term),
            "{ours}"
        );
    }
}

#[test]
#[ignore = "needs the vendors' tables"]
fn the_second_level_agrees_on_skylake_and_zen_4() {
    let metrics = intels_metrics("SKX/metrics/skylakex_metrics.json");
    let machine = intel_without_smt(85);
    let skylake = machine.as_machine(Some(shared_data("perfmon")));
    let zen = catalogue("Zen 4", Some(shared_data("pmu-events")));
    let count = |name: &str| match name {
        "HYPERTHREADING_ON" => 0.0,
        "ls_not_halted_cyc" => 10_000.0,
        "de_src_op_disp.all" => 5000.0,
        "ex_no_retire.not_complete" => 2000.0,
        _ if name.contains("cmask") => 77.0,
        _ => skylake_thread(name, 1.0),
    };
    for (share, ours, intel, amd) in [
        (
            "front-end-bound",
            "Fetch latency",
            "Fetch_Latency",
            "frontend_bound_latency",
        ),
        (
            "bad-speculation",
            "Branch mispredicts",
            "Branch_Mispredicts",
            "bad_speculation_mispredicts",
        ),
        (
            "back-end-bound",
            "Memory bound",
            "Memory_Bound",
            "backend_bound_memory",
        ),
        (
            "back-end-bound",
            "Core bound",
            "Core_Bound",
            "backend_bound_cpu",
        ),
    ] {
        let share = format!("topdown:{share}");
        let chosen = Chooser::new(&skylake).choose(&share).unwrap();
        assert_same(
            ours,
            pitots(&chosen, ours, &count),
            intels(&metrics, intel, &count).unwrap(),
        );
        let [built_in, vendors] = [&*share, amd].map(|name| offline(&zen, name).unwrap());
        assert_same(
            ours,
            pitots(&built_in, ours, &count),
            pitots(&vendors, amd, &count),
        );
    }
}

#[test]
#[ignore = "needs the vendors' tables"]
fn a_vendors_share_leads_to_its_parts_and_a_last_one_to_its_event() {
    let catalogue = catalogue("Skylake-SP", Some(shared_data("perfmon")));
    let kernels_form = r#"[
        {"MetricName": "tma_memory_bound", "MetricExpr": "CYCLE_ACTIVITY.STALLS_MEM_ANY / cycles", "ScaleUnit": "100%",
         "MetricThreshold": "tma_memory_bound > 0.2 & tma_backend_bound > 0.2", "BriefDescription": "Memory"},
        {"MetricName": "tma_l2_bound", "MetricExpr": "CYCLE_ACTIVITY.STALLS_L1D_MISS / cycles", "ScaleUnit": "100%",
         "MetricThreshold": "tma_l2_bound > 0.05 & (tma_memory_bound > 0.2)", "BriefDescription": "L2",
         "MetricGroup": "TopdownL3;tma_L3_group;tma_memory_bound_group",
         "PublicDescription": "L2. Sample with: MEM_LOAD_RETIRED.L2_HIT_PS. Related metrics: none"}]"#;
    let files = Files::new(&[("m.json", kernels_form)]);
    for (file, share, part) in [
        (String::new(), "Memory_Bound", "L2_Bound"),
        (
            files.path("m.json") + ":",
            "tma_memory_bound",
            "tma_l2_bound",
        ),
    ] {
        let chosen = offline(&catalogue, &format!("{file}{share}")).unwrap();
        let deeper = offline(&catalogue, advice(&chosen, share).deeper.as_ref().unwrap()).unwrap();
        assert_eq!(advice(&deeper, share).deeper, None);
        let last = advice(&deeper, part);
        assert_eq!(
            (last.above, last.parent.as_deref(), last.locate.as_deref()),
            (5.0, Some(share), Some("MEM_LOAD_RETIRED.L2_HIT:pp"))
        );
    }
}

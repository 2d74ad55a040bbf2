use pitot_events::{Event, PlanOptions};
use pitot_metrics::{Chooser, Chosen, built_in_analyses, inputs_of};

use crate::support::{Files, assert_says, catalogue, on_paper, shown, values};

/// A build made on an Arm host has no tables for the older Intel CPUs.
const HAS_INTEL_TABLES: bool = cfg!(target_arch = "x86_64");

fn shares(chosen: &Chosen, counts: &[(&str, f64)]) -> Vec<f64> {
    values(chosen, counts)
        .into_iter()
        .map(|(_, value)| value)
        .collect()
}

#[test]
fn every_analysis_resolves_and_plans_with_nothing_installed() {
    let old = [
        "Nehalem-EP",
        "Westmere",
        "Sandy Bridge-EP",
        "Ivy Bridge",
        "Haswell-EP",
        "Skylake-SP",
    ];
    let new = [
        "Ice Lake",
        "Sapphire Rapids",
        "Meteor Lake",
        "Zen 4",
        "Zen 5",
        "Neoverse N1",
        "Neoverse V2",
    ];
    for cpu in old.into_iter().filter(|_| HAS_INTEL_TABLES).chain(new) {
        let catalogue = catalogue(cpu, None);
        for offer in built_in_analyses() {
            assert!(!offer.description.is_empty(), "{}", offer.name);
            let chosen = on_paper(&catalogue, &offer.name).unwrap();
            assert_eq!(chosen.metrics.is_empty(), offer.name == "hotspots");
            let events = catalogue.resolve(&chosen.events).unwrap();
            assert!(!events.iter().any(Event::is_topdown_metric), "{cpu}");
            let together = &inputs_of(&chosen.metrics, &chosen.events);
            assert!(together.iter().all(|inputs| inputs.len() > 1), "{cpu}");
            let options = PlanOptions {
                multi_run: false,
                together,
            };
            catalogue.plan(&events, options, None).unwrap();
        }
    }
}

#[test]
fn top_down_gives_the_shares_that_the_counts_were_made_from() {
    // Front end, bad speculation, back end, retiring.
    let topdown = |cpu| on_paper(&catalogue(cpu, None), "TopDown").unwrap();
    let ice_lake = [
        ("cycles", 200.0),
        ("TOPDOWN.SLOTS", 1000.0),
        ("IDQ_UOPS_NOT_DELIVERED.CORE", 200.0),
        ("TOPDOWN.BACKEND_BOUND_SLOTS", 300.0),
        ("UOPS_RETIRED.SLOTS", 400.0),
    ];
    assert_eq!(
        shares(&topdown("Ice Lake"), &ice_lake),
        [20.0, 10.0, 30.0, 40.0]
    );
    let zen = |width: f64| {
        [
            ("cycles", 1000.0 / width),
            ("de_no_dispatch_per_slot.no_ops_from_frontend", 200.0),
            ("de_no_dispatch_per_slot.backend_stalls", 250.0),
            ("de_no_dispatch_per_slot.smt_contention", 50.0),
            ("de_src_op_disp.all", 500.0),
            ("ex_ret_ops", 400.0),
        ]
    };
    assert_eq!(
        shares(&topdown("Zen 4"), &zen(6.0)),
        [20.0, 10.0, 25.0, 40.0, 5.0]
    );
    assert_eq!(
        shares(&topdown("Zen 5"), &zen(8.0)),
        [20.0, 10.0, 25.0, 40.0, 5.0]
    );
    // Alone on its core for half of the time, the thread has three slots a cycle.
    let skylake = [
        ("cycles", 1000.0),
        ("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", 20.0),
        ("CPU_CLK_UNHALTED.REF_XCLK", 40.0),
        ("IDQ_UOPS_NOT_DELIVERED.CORE", 600.0),
        ("UOPS_ISSUED.ANY", 1350.0),
        ("INT_MISC.RECOVERY_CYCLES", 50.0),
        ("UOPS_RETIRED.RETIRE_SLOTS", 1200.0),
    ];
    if HAS_INTEL_TABLES {
        assert_eq!(
            shares(&topdown("Skylake-SP"), &skylake),
            [20.0, 10.0, 30.0, 40.0]
        );
    }
}

#[test]
fn a_count_takes_intels_register_with_slots_to_lead_it() {
    let catalogue = catalogue("Sapphire Rapids", None);
    let chosen = Chooser::new(&catalogue)
        .on_paper(true)
        .choose("topdown")
        .unwrap();
    assert_eq!(chosen.events[0], "TOPDOWN.SLOTS");
    assert!(chosen.events.contains(&"PERF_METRICS.MEMORY_BOUND".into()));
    let events = catalogue.resolve(&chosen.events).unwrap();
    catalogue
        .plan(&events, PlanOptions::default(), None)
        .unwrap();
}

#[test]
fn a_hybrid_cpu_mixes_no_core_types() {
    let catalogue = catalogue("Alder Lake", None);
    assert_eq!(on_paper(&catalogue, "cpi").unwrap().metrics.len(), 9);
    let topdown = shown(&on_paper(&catalogue, "topdown").unwrap());
    let on = |pmu| topdown.iter().filter(|line| line.contains(pmu)).count();
    assert_eq!((on("cpu_core"), on("cpu_atom"), topdown.len()), (5, 4, 9));
    assert_says(
        &on_paper(&catalogue, "snoop").unwrap().warnings[0],
        &["cpu_atom"],
    );
}

#[test]
fn without_a_pmu_hotspots_takes_the_clock_and_the_rest_say_so() {
    let machine = Files::new(&[("PMU/software/type", "1")]);
    let catalogue = machine.as_machine();
    let chooser = Chooser::new(&catalogue);
    assert_eq!(chooser.choose("hotspots").unwrap().events, ["cpu-clock"]);
    for offer in &built_in_analyses()[1..] {
        let refusal = chooser.choose(&offer.name).unwrap_err().to_string();
        assert_says(
            &refusal,
            &["needs hardware counters", "--analysis hotspots"],
        );
    }
}

fn neoverse_n2(midr: &str, codes: &[&str]) -> Files {
    let aliases = codes.iter().map(|code| {
        (
            format!("PMU/arm/events/e{code}"),
            format!("event=0x00{code}"),
        )
    });
    let aliases = Vec::from_iter(aliases);
    let mut files = vec![
        (
            "proc/cpuinfo",
            "CPU implementer\t: 0x41\nCPU part\t: 0xd49\n",
        ),
        (
            "sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
            midr,
        ),
        ("PMU/arm/type", "8"),
        ("PMU/arm/cpus", "0"),
        ("PMU/arm/format/event", "config:0-15"),
        ("PMU/arm/caps/slots", "0x00000005"),
    ];
    files.extend(aliases.iter().map(|(name, text)| (&**name, &**text)));
    Files::new(&files)
}

#[test]
fn arms_width_and_erratum_come_from_the_machine() {
    for (midr, excess) in [("0x00000000410fd490", 200.0), ("0x00000000410fd493", 0.0)] {
        let machine = neoverse_n2(midr, &["3a", "3b", "3d", "3e", "3f"]);
        let chosen = Chooser::new(&machine.as_machine())
            .choose("topdown")
            .unwrap();
        let counts = [
            ("cycles", 200.0),
            ("STALL_SLOT", 500.0 + excess),
            ("STALL_SLOT_FRONTEND", 200.0 + excess),
            ("STALL_SLOT_BACKEND", 300.0),
            ("OP_SPEC", 500.0),
            ("OP_RETIRED", 400.0),
        ];
        assert_eq!(shares(&chosen, &counts), [20.0, 10.0, 30.0, 40.0]);
    }
}

#[test]
fn events_that_do_not_open_or_would_read_zero_are_passed_over() {
    let machine = neoverse_n2("0x410fd493", &["08", "11"]);
    let catalogue = machine.as_machine();
    let opens = |event: &Event| !event.name.starts_with("branch") && event.name != "cycles";
    let chooser = Chooser::new(&catalogue).opening(&opens);
    let cpi = chooser.choose("cpi").unwrap();
    assert_eq!(shown(&cpi), ["CPI = cpu-cycles / instructions"]);
    assert_eq!(cpi.left_out, ["Cycles per uop", "Uops per instruction"]);
    let refusal = chooser.choose("branches").unwrap_err().to_string();
    assert_says(
        &refusal,
        &[
            "cannot be measured on this CPU (Neoverse N2",
            "branch-misses",
        ],
    );
}

#[test]
fn a_cpu_without_top_down_events_is_told_which_have_them() {
    for cpu in ["Zen 3", "Core 2", "Pentium 4", "Silvermont"] {
        let refusal = on_paper(&catalogue(cpu, None), "topdown").unwrap_err();
        assert_says(&refusal, &["it works on", "Zen 4"]);
        assert!(
            !refusal.contains("lacks") && !refusal.contains("fetch"),
            "{refusal}"
        );
    }
}

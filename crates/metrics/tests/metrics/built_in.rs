use pitot_events::{Event, PlanOptions};
use pitot_metrics::{Chooser, built_in_analyses, inputs_of, split_core_type};

use crate::support::{
    Files, HAS_INTEL_TABLES, assert_says, catalogue, intel_without_smt, neoverse, offline, shown,
    values,
};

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
        "Ice Lake-SP",
        "Sapphire Rapids",
        "Emerald Rapids",
        "Granite Rapids",
        "Alder Lake",
        "Meteor Lake",
        "Zen 2",
        "Zen 3",
        "Zen 4",
        "Zen 5",
        "Neoverse N1",
        "Neoverse V1",
        "Neoverse N2",
        "Neoverse V2",
        "Neoverse N3",
        "Neoverse V3",
    ];
    for cpu in old.into_iter().filter(|_| HAS_INTEL_TABLES).chain(new) {
        let catalogue = catalogue(cpu, None);
        for offer in built_in_analyses() {
            assert!(!offer.description.is_empty(), "{}", offer.name);
            let chosen = offline(&catalogue, &offer.name).unwrap();
            let is_of_time = matches!(&*offer.name, "hotspots" | "parallel");
            assert_eq!(chosen.metrics.is_empty(), is_of_time);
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
fn a_count_takes_intels_register_with_slots_to_lead_it() {
    let catalogue = catalogue("Sapphire Rapids", None);
    let chosen = Chooser::new(&catalogue)
        .offline(true)
        .choose("topdown")
        .unwrap();
    assert_eq!(chosen.events[0], "TOPDOWN.SLOTS");
    assert!(chosen.events.contains(&"PERF_METRICS.MEMORY_BOUND".into()));
    let events = catalogue.resolve(&chosen.events).unwrap();
    catalogue
        .plan(&events, PlanOptions::default(), None)
        .unwrap();
}

fn names(cpu: &str, analysis: &str) -> Vec<String> {
    let chosen = offline(&catalogue(cpu, None), analysis).unwrap();
    assert_eq!(chosen.warnings, [], "{analysis} on {cpu}");
    Vec::from_iter(chosen.metrics.into_iter().map(|own| own.name))
}

#[test]
fn both_core_types_of_a_hybrid_get_the_same_metrics() {
    for (analysis, shared) in [("cpi", 3), ("topdown", 4), ("memory", 5), ("snoop", 2)] {
        let names = names("Alder Lake", analysis);
        let on = |pmu| {
            let parts = names.iter().map(|name| split_core_type(name));
            Vec::from_iter(parts.filter(|own| own.1 == Some(pmu)).map(|own| own.0))
        };
        assert_eq!(on("cpu_core")[..shared], on("cpu_atom"), "{analysis}");
    }
}

#[test]
fn cpi_on_a_hybrid_is_also_given_for_all_cores() {
    let chosen = offline(&catalogue("Alder Lake", None), "cpi").unwrap();
    let counts = [
        ("cpu_core/cycles/", 300.0),
        ("cpu_core/instructions/", 300.0),
        ("cpu_core/UOPS_RETIRED.SLOTS/", 600.0),
        ("cpu_atom/cycles/", 500.0),
        ("cpu_atom/instructions/", 100.0),
        ("cpu_atom/UOPS_RETIRED.ALL/", 400.0),
    ];
    let values = values(&chosen, &counts);
    assert_eq!((&*values[0].0, &*values[3].0), ("CPI", "CPI (cpu_core)"));
    assert_eq!(
        Vec::from_iter(values.iter().map(|own| own.1)),
        [2.0, 0.8, 2.5, 1.0, 0.5, 2.0, 5.0, 1.25, 4.0]
    );
}

#[test]
fn todays_servers_get_every_metric_that_their_events_allow() {
    let xeons = [
        "Ice Lake-SP",
        "Sapphire Rapids",
        "Emerald Rapids",
        "Granite Rapids",
    ];
    // For cpi, memory, branches and snoop.
    for (cpus, counts) in [
        (&xeons[..], [3, 6, 3, 4]),
        (&["Zen 2"], [3, 5, 3, 1]),
        (&["Zen 3"], [3, 5, 3, 2]),
        (&["Zen 4", "Zen 5"], [3, 6, 3, 2]),
        (&["Neoverse V1", "Neoverse N2", "Neoverse V2"], [3, 4, 3, 1]),
    ] {
        for cpu in cpus {
            let found = ["cpi", "memory", "branches", "snoop"].map(|own| names(cpu, own));
            assert_eq!(found.each_ref().map(Vec::len), counts, "{cpu}: {found:?}");
        }
    }
}

#[test]
fn a_preset_adds_up_every_source_that_it_claims() {
    for (cpu, analysis, metric, events) in [
        (
            "Sapphire Rapids",
            "snoop",
            "Local HITM PKI",
            &["XSNP_FWD"][..],
        ),
        (
            "Sapphire Rapids",
            "snoop",
            "Local clean PKI",
            &["XSNP_NO_FWD"],
        ),
        (
            "Zen 3",
            "memory",
            "LLC MPKI",
            &["io_local", "io_remote", "cache_local", "cache_remote"],
        ),
        (
            "Zen 4",
            "memory",
            "LLC MPKI",
            &["io_near", "io_far", "near_cache", "far_cache"],
        ),
        ("Zen 4", "memory", "L1 miss rate", &["L1-dcache-loads"]),
        (
            "Neoverse V2",
            "branches",
            "Branch miss rate",
            &["BR_MIS_PRED_RETIRED", "BR_RETIRED"],
        ),
    ] {
        let chosen = offline(&catalogue(cpu, None), analysis).unwrap();
        let found = chosen.metrics.iter().find(|own| own.name == metric);
        assert_says(&found.unwrap().formula, events);
    }
}

#[test]
fn without_a_pmu_hotspots_takes_the_clock_and_the_rest_say_so() {
    let machine = Files::new(&[("PMU/software/type", "1")]);
    let catalogue = machine.as_machine(None);
    let chooser = Chooser::new(&catalogue);
    assert_eq!(chooser.choose("hotspots").unwrap().events, ["cpu-clock"]);
    assert_eq!(chooser.choose("parallel").unwrap().events, ["cpu-clock"]);
    for offer in &built_in_analyses()[1..6] {
        let refusal = chooser.choose(&offer.name).unwrap_err().to_string();
        assert_says(
            &refusal,
            &["needs hardware counters", "--analysis hotspots"],
        );
    }
}

#[test]
fn events_that_do_not_open_or_would_read_zero_are_passed_over() {
    let machine = neoverse(0x410f_d493, 5, &[0x08, 0x11]);
    let catalogue = machine.as_machine(None);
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
    for cpu in ["Zen 1", "Core 2", "Pentium 4", "Silvermont"] {
        let refusal = offline(&catalogue(cpu, None), "topdown").unwrap_err();
        assert_says(&refusal, &["it works on", "Zen 2"]);
        assert!(
            !refusal.contains("lacks") && !refusal.contains("fetch"),
            "{refusal}"
        );
    }
}

#[test]
fn a_refusal_names_the_events_of_this_cpu_and_not_of_its_relatives() {
    let machine = intel_without_smt(143);
    let catalogue = machine.as_machine(None);
    let opens = |event: &Event| !event.name.starts_with("TOPDOWN.");
    let chooser = Chooser::new(&catalogue).opening(&opens).sampling(true);
    let refusal = chooser.choose("topdown").unwrap_err().to_string();
    assert_says(&refusal, &["cannot open", "TOPDOWN.SLOTS"]);
    assert!(!refusal.contains("TOPDOWN_FE_BOUND"), "{refusal}");
}

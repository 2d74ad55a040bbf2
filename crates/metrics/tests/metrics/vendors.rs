//! Vendors' metric files: small ones in their forms, and the published ones.

use pitot_events::PlanOptions;
use pitot_metrics::{inputs_of, vendor_groups};

use crate::support::{
    Files, HAS_INTEL_TABLES, assert_says, catalogue, offline, shared_data, shown, values,
};

const KERNELS: &str = r#"[
  {"EventName": "an_event", "EventCode": "0x1"},
  {"MetricName": "width", "MetricExpr": "6 * ls_not_halted_cyc"},
  {"MetricName": "useful", "MetricExpr": "ex_ret_ops / width", "ScaleUnit": "100%", "MetricGroup": "Top;Other"},
  {"MetricName": "idle", "MetricExpr": "1-useful", "ScaleUnit": "1e2percent of slots", "MetricGroup": "Top"},
  {"MetricName": "foreign", "MetricExpr": "UOPS_ISSUED.ANY", "MetricGroup": "Other"},
  {"MetricName": "odd", "MetricExpr": "sqrt(width)", "MetricGroup": "Other"}
]"#;

const INTELS: &str = r#"{"Header": {}, "Metrics": [{
  "MetricName": "Rate", "UnitOfMeasure": "percent", "Formula": "( a if smt else b ) * k / ms",
  "Events": [{"Name": "UOPS_ISSUED.ANY:c1", "Alias": "a"}, {"Name": "UOPS_RETIRED.SLOTS", "Alias": "b"}],
  "Constants": [{"Name": "HYPERTHREADING_ON", "Alias": "smt"}, {"Name": "20", "Alias": "k"},
                {"Name": "DURATIONTIMEINMILLISECONDS", "Alias": "ms"}]}]}"#;

#[test]
fn the_kernels_form_is_scaled_only_where_it_is_shown() {
    let (files, zen) = (Files::new(&[("m.json", KERNELS)]), catalogue("Zen 4", None));
    let top = offline(&zen, &files.path("m.json:top")).unwrap();
    assert_eq!(
        values(&top, &[("ls_not_halted_cyc", 100.0), ("ex_ret_ops", 150.0)]),
        [("useful".into(), 25.0), ("idle".into(), 75.0)]
    );
    assert!(top.warnings.is_empty() && top.metrics.iter().all(|own| own.unit == "%"));
    let all = offline(&zen, &files.path("m.json")).unwrap();
    assert_eq!(all.metrics.len(), 3);
    assert_says(
        &String::from_iter(all.warnings.iter().map(ToString::to_string)),
        &["m.json: odd is left out", "`sqrt`", "here: foreign"],
    );
    let refusal = |name| offline(&zen, &files.path(name)).unwrap_err();
    assert_says(&refusal("m.json:usefull"), &["did you mean `useful`?"]);
    assert_says(
        &refusal("m.json:foreign"),
        &["cannot be measured", "UOPS_ISSUED.ANY"],
    );
    assert_says(&refusal("m.json:odd"), &["`sqrt` is not a function"]);
}

#[test]
fn intels_form_loses_its_aliases() {
    let files = Files::new(&[("m.json", INTELS)]);
    let chosen = offline(&catalogue("Ice Lake", None), &files.path("m.json")).unwrap();
    assert_eq!(
        shown(&chosen),
        ["Rate = UOPS_ISSUED.ANY:c1 * 20 / (1000 * #seconds)"]
    );
}

#[test]
fn a_formula_for_a_whole_core_becomes_one_for_a_thread() {
    if !HAS_INTEL_TABLES {
        return;
    }
    let clocks = "(CPU_CLK_UNHALTED.THREAD_ANY / 2 if #SMT_on else CPU_CLK_UNHALTED.THREAD)";
    let rows = serde_json::json!([
        {"MetricName": "useful", "MetricExpr": format!("UOPS_RETIRED.RETIRE_SLOTS / (4 * {clocks})")},
        {"MetricName": "recovery", "MetricExpr": format!("INT_MISC.RECOVERY_CYCLES_ANY / 2 / {clocks}")},
        {"MetricName": "busy", "MetricExpr": format!(r"cpu@UOPS_EXECUTED.CORE\,cmask\=1@ / 2 / {clocks}")},
    ]);
    let files = Files::new(&[("m.json", &rows.to_string())]);
    let chosen = offline(&catalogue("Skylake-SP", None), &files.path("m.json")).unwrap();
    assert_eq!(chosen.events[0], "CPU_CLK_UNHALTED.THREAD");
    for (alone, truth) in [(10.0, [0.25, 0.05, 0.8]), (0.0, [0.5, 0.1, 0.8])] {
        let counts = [
            ("CPU_CLK_UNHALTED.THREAD", 100.0),
            ("CPU_CLK_UNHALTED.REF_XCLK", 10.0),
            ("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", alone),
            ("UOPS_RETIRED.RETIRE_SLOTS", 100.0),
            ("INT_MISC.RECOVERY_CYCLES", 5.0),
            ("UOPS_EXECUTED.CORE:c1", 80.0),
        ];
        let values = values(&chosen, &counts);
        assert_eq!(Vec::from_iter(values.iter().map(|own| own.1)), truth);
    }
}

#[test]
fn a_malformed_file_is_named_with_the_place() {
    let files = Files::new(&[("cut.json", &KERNELS[..80]), ("events.json", "[{}]")]);
    let refusal = |name| offline(&catalogue("Zen 4", None), &files.path(name)).unwrap_err();
    assert_says(&refusal("cut.json"), &["cut.json:3:", "EOF"]);
    assert_says(&refusal("events.json"), &["holds no metrics"]);
    assert_says(&refusal("absent.json"), &["cannot read"]);
}

#[test]
#[ignore = "needs the vendors' tables"]
fn the_published_files_load_and_plan() {
    // What is left out needs `msr/tsc/`, energy counters, or a sum over a core's threads.
    for (cpu, file, loaded, left_out) in [
        (
            "Sapphire Rapids",
            "perfmon/SPR/metrics/sapphirerapids_metrics.json",
            305,
            3,
        ),
        (
            "Sapphire Rapids",
            "perfmon/SPR/metrics/perf/sapphirerapids_metrics_perf.json",
            57,
            1,
        ),
        (
            "Skylake-SP",
            "perfmon/SKX/metrics/skylakex_metrics.json",
            258,
            2,
        ),
        (
            "Skylake-SP",
            "perfmon/SKX/metrics/perf/skylakex_metrics_perf.json",
            38,
            1,
        ),
        (
            "Alder Lake",
            "perfmon/ADL/metrics/alderlake_metrics_goldencove_core.json",
            229,
            2,
        ),
        (
            "Zen 3",
            "pmu-events/arch/x86/amdzen3/recommended.json",
            13,
            0,
        ),
        (
            "Zen 4",
            "pmu-events/arch/x86/amdzen4/recommended.json",
            59,
            0,
        ),
        ("Zen 4", "pmu-events/arch/x86/amdzen4/pipeline.json", 14, 0),
        (
            "Neoverse N1",
            "pmu-events/arch/arm64/arm/neoverse-n1/metrics.json",
            31,
            0,
        ),
        (
            "Neoverse V2",
            "pmu-events/arch/arm64/arm/neoverse-n2-v2/metrics.json",
            45,
            0,
        ),
    ] {
        let catalogue = catalogue(cpu, file.split('/').next().map(shared_data));
        let chosen = offline(&catalogue, shared_data(file).to_str().unwrap()).unwrap();
        assert_eq!(
            (chosen.metrics.len(), chosen.left_out.len()),
            (loaded, left_out),
            "{file}"
        );
        let events = catalogue.resolve(&chosen.events).unwrap();
        let together = &inputs_of(&chosen.metrics, &chosen.events);
        catalogue
            .plan(
                &events,
                PlanOptions {
                    multi_run: true,
                    together,
                },
                None,
            )
            .unwrap();
    }
}

#[test]
#[ignore = "needs the vendors' tables"]
fn an_arm_core_amends_the_architectures_metric() {
    let arm = catalogue("Neoverse V2", Some(shared_data("pmu-events")));
    let groups = vendor_groups(&arm).unwrap();
    assert!(groups.iter().any(|group| group.name == "TopdownL1"));
    let chosen = offline(&arm, "TopdownL1").unwrap();
    assert_eq!(chosen.metrics.len(), 4);
    assert!(chosen.metrics[0].formula.contains("BR_MIS_PRED") && chosen.metrics[0].unit == "%");
}

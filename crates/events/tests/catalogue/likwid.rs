//! LIKWID's names, counters and options.

use crate::support::{assert_says, bare, caveats, configs, events, one, refusal};

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn names_become_the_vendors_and_counters_are_left_to_the_planner() {
    let skylake = "GenuineIntel-6-55-4";
    for (cpu, typed, name, config) in [
        (skylake, "INSTR_RETIRED_ANY:FIXC0", "INST_RETIRED.ANY", 0xc0),
        (
            skylake,
            "CPU_CLK_UNHALTED_CORE:FIXC1",
            "CPU_CLK_UNHALTED.THREAD",
            0x3c,
        ),
        (
            skylake,
            "CPU_CLK_UNHALTED_REF:FIXC2",
            "CPU_CLK_UNHALTED.REF_TSC",
            0x300,
        ),
        (skylake, "L1D_REPLACEMENT:PMC0", "L1D.REPLACEMENT", 0x151),
        (skylake, "L1D.REPLACEMENT:PMC7", "L1D.REPLACEMENT", 0x151),
        (skylake, "l1d_replacement : pmc0", "L1D.REPLACEMENT", 0x151),
        (skylake, "PMC0\t L1D_REPLACEMENT", "L1D.REPLACEMENT", 0x151),
        (skylake, "L1D_REPLACEMENT:u", "L1D.REPLACEMENT:u", 0x151),
        (skylake, "L2_TRANS_L1D_WB:PMC1", "L2_TRANS.L1D_WB", 0x10f0),
        (
            skylake,
            "UOPS_RETIRED_USED_CYCLES:PMC0",
            "UOPS_RETIRED.USED_CYCLES",
            0x100_02c2,
        ),
        (
            skylake,
            "CAS_COUNT_RD:MBOX3C0",
            "uncore_imc_3/UNC_M_CAS_COUNT.RD/",
            0x304,
        ),
        (
            "Sandy Bridge-EP",
            "L2_TRANS_L1D_WB:PMC1",
            "L2_TRANS.L1D_WB",
            0x10f0,
        ),
        (
            "Ice Lake-SP",
            "RETIRING:TMA0",
            "PERF_METRICS.RETIRING",
            0x8000,
        ),
        (
            "Zen 3",
            "RETIRED_SSE_AVX_FLOPS_ALL:PMC2",
            "fp_ret_sse_avx_ops.all",
            0xff03,
        ),
        (
            "Zen 2",
            "DATA_CACHE_REFILLS_ALL:PMC1",
            "DATA_CACHE_REFILLS_ALL",
            0x5b43,
        ),
        ("Zen 2", "MAX_CPU_CLOCK:FIXC2", "MAX_CPU_CLOCK", 2),
        (
            "Neoverse N1",
            "L1D_CACHE_REFILL:PMC2",
            "L1D_CACHE_REFILL",
            3,
        ),
    ] {
        let catalogue = bare(cpu);
        let event = one(&catalogue, typed);
        assert_eq!(
            (&*event.name, event.encodings[0].config),
            (name, config),
            "{typed}"
        );
        let again = one(&catalogue, &event.spelling);
        assert_eq!((again.name, again.encodings), (event.name, event.encodings));
    }
    let warnings = |cpu| caveats(&one(&bare(cpu), "L2_TRANS_L1D_WB:PMC1"));
    assert_says(&warnings(skylake), &["the vendor does not list"]);
    assert_eq!(warnings("Sandy Bridge-EP"), "");
    assert_eq!(
        events(&bare("Zen 3"), "RETIRED_UOPS:PMC0,MERGE:PMC1").len(),
        1
    );
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn options_set_their_fields() {
    let catalogue = bare("Sandy Bridge-EP");
    for (typed, expected) in [
        (
            "UOPS_ISSUED_ANY:PMC0:EDGEDETECT:THRESHOLD=0x10:INVERT",
            (0x1084_010e, 0),
        ),
        (
            "UOPS_ISSUED_ANY:PMC0:threshold=10:anythread",
            (0x1020_010e, 0),
        ),
        ("PMC3:EDGEDETECT UOPS_ISSUED_USED_CYCLES", (0x104_010e, 0)),
        (
            "OFFCORE_RESPONSE_1_OPTIONS:PMC1:MATCH0=0x0081:MATCH1=0x3fffc0",
            (0x1bb, 0x3f_ffc0_0081),
        ),
    ] {
        assert_eq!(configs(&catalogue, typed), expected, "{typed}");
    }
    let event = one(&catalogue, "UOPS_ISSUED_ANY:PMC0:KERNEL");
    assert!(event.user && event.kernel && event.privilege_was_given);
    let list = "UOPS_ISSUED_USED_CYCLES:PMC0,UOPS_ISSUED_USED_CYCLES:PMC1:EDGEDETECT";
    assert_eq!(events(&catalogue, list).len(), 2);
}

#[test]
fn mistakes_get_their_causes() {
    let catalogue = bare("Sapphire Rapids");
    for (typed, cause) in [
        ("L1D_REPLACMENT:PMC0", "did you mean L1D.REPLACEMENT"),
        (
            "L1D_REPLACEMENT:PMC0:THRESHOLD=many",
            "takes a hexadecimal number",
        ),
        (
            "L1D_REPLACEMENT:PMC0:THRESHOLD=0x100",
            "too large for `cmask`",
        ),
        ("L1D_REPLACEMENT:PMC0:NID=1", "`NID=1`"),
        ("L2_TRANS_L1D_WB:PMC1", "is not a known event"),
        ("MERGE:PMC1", "names no event"),
    ] {
        assert_says(&refusal(&catalogue, typed), &[cause]);
    }
}

#[test]
fn a_group_files_lines_work_in_an_events_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let lines =
        "FIXC0 INSTR_RETIRED_ANY\r\n PMC0\tL1D_REPLACEMENT\nPMC1:EDGEDETECT\t\tUOPS_ISSUED_ANY\n";
    std::fs::write(&file, lines).unwrap();
    let (events, errors) = bare("Ice Lake-SP").resolve_all(&[], &[file.path().into()]);
    assert_eq!(errors, []);
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| &event.name)),
        [
            "INST_RETIRED.ANY",
            "L1D.REPLACEMENT",
            "UOPS_ISSUED.ANY:edge"
        ]
    );
}

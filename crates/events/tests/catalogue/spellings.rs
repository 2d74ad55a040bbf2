//! Every way to write a vendor's event, with nothing installed.

use crate::support::{Machine, assert_says, bare, caveats, configs, one, refusal, with_libpfm};
use pitot_events::{Constraints, CpuModel, EventKind, Precision};

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn intels_perfs_and_vtunes_spellings_agree() {
    let catalogue = bare("GenuineIntel-6-2D");
    for (config, names) in [
        (
            0xc0,
            &[
                "INST_RETIRED.ANY",
                "inst_retired.any",
                "INST_RETIRED:ANY",
                "instructions  retired",
                "cpu/INST_RETIRED.ANY/",
                "snb_ep::INSTRUCTION_RETIRED",
                "INST_RETIRED.ANY:p",
            ][..],
        ),
        (
            0x3c,
            &[
                "Clockticks",
                "CPU_CLK_UNHALTED.THREAD",
                "CPU_CLK_UNHALTED.CORE",
                "UNHALTED_CORE_CYCLES",
            ],
        ),
        (
            0x20003c,
            &[
                "CPU_CLK_UNHALTED.THREAD_ANY",
                "CPU_CLK_UNHALTED.THREAD:any",
                "Clockticks:t=1",
            ],
        ),
        (
            0xc4,
            &[
                "Branches Retired",
                "'BRANCHES RETIRED'",
                "BR_INST_RETIRED.ALL_BRANCHES:u",
            ],
        ),
        (
            0x4f1,
            &["L2_LINES_IN.E", "L2_LINES_IN:e", "L2_LINES_IN:E:u"],
        ),
        (
            0x180_010e,
            &[
                "UOPS_ISSUED.STALL_CYCLES",
                "UOPS_ISSUED.ANY:cmask=1:inv",
                "UOPS_ISSUED:ANY:c=1:i=1",
                "UOPS_ISSUED.ANY:c1:i1",
                "cpu/uops_issued.any,cmask=1,inv/",
            ],
        ),
    ] {
        for name in names {
            assert_eq!(configs(&catalogue, name), (config, 0), "{name}");
        }
    }
    assert_eq!(
        configs(&catalogue, "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4:ldlat=77"),
        (0x1cd, 77)
    );
    assert_says(
        &refusal(&catalogue, "UOPS_ISSUED.ANY:cmask=256"),
        &["too large"],
    );
    assert_says(&refusal(&catalogue, "cycles:cmask=1"), &["does not apply"]);
    assert_says(
        &refusal(&catalogue, "nhm::INST_RETIRED:ANY"),
        &["leave out `nhm::`"],
    );
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn precision_comes_from_the_suffix_the_table_or_a_modifier() {
    let catalogue = bare("GenuineIntel-6-2D");
    for (name, precise, most) in [
        ("MEM_UOPS_RETIRED.ALL_LOADS", 0, false),
        ("MEM_UOPS_RETIRED.ALL_LOADS_PS", 1, true),
        ("MEM_UOPS_RETIRED.ALL_LOADS_ps:pp", 2, false),
        ("MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4", 1, true),
    ] {
        let event = one(&catalogue, name);
        assert_eq!(
            (event.precise, event.precise_max),
            (precise, most),
            "{name}"
        );
    }
    let encoding = &one(&catalogue, "MEM_UOPS_RETIRED.ALL_LOADS_PS").encodings[0];
    assert_eq!(
        (encoding.config, encoding.precision),
        (0x81d0, Precision::Available)
    );
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn the_planner_gets_its_constraints() {
    let of = |cpu, name| one(&bare(cpu), name).encodings.remove(0).constraints;
    let any = Constraints::default;
    assert_eq!(
        of("Nehalem-EP", "L1D.REPL"),
        Constraints {
            general: Some(0b11),
            ..any()
        }
    );
    // Nehalem's table numbers the fixed counters from 1.
    assert_eq!(
        of("Nehalem-EP", "INST_RETIRED.ANY"),
        Constraints {
            fixed: Some(0),
            ..any()
        }
    );
    assert_eq!(
        of("Nehalem-EP", "CPU_CLK_UNHALTED.REF"),
        Constraints {
            general: Some(0),
            fixed: Some(2),
            ..any()
        }
    );
    assert_eq!(
        of("Nehalem-EP", "OFFCORE_RESPONSE_0.ANY_DATA.LOCAL_DRAM").extra_registers,
        [0x1a6]
    );
    assert_eq!(
        of("Sandy Bridge-EP", "OFFCORE_RESPONSE:DMND_RFO:ANY_RESPONSE").extra_registers,
        [0x1a6, 0x1a7]
    );
    assert_eq!(
        of("Skylake-SP", "UOPS_ISSUED.ANY"),
        Constraints {
            general: Some(0xf),
            general_without_smt: Some(0xff),
            ..any()
        }
    );
    assert!(of("Skylake-SP", "FRONTEND_RETIRED.DSB_MISS").taken_alone);
    assert_eq!(
        one(&bare("Nehalem-EP"), "SNOOP_RESPONSE.HIT").encodings[0].default_period,
        Some(100_000)
    );
    // On Atom this name is a general event, not the fixed counter's.
    assert_eq!(
        configs(&bare("Goldmont"), "CPU_CLK_UNHALTED.REF"),
        (0x13c, 0)
    );
}

#[test]
fn old_cpus_need_no_files() {
    assert_eq!(
        configs(&bare("GenuineIntel-6-0F"), "BUS_TRANS_MEM.ALL_AGENTS"),
        (0xe06f, 0)
    );
    assert_eq!(
        configs(&bare("GenuineIntel-6-17"), "L2_RQSTS.SELF.DEMAND.I_STATE"),
        (0x412e, 0)
    );
    assert_eq!(configs(&bare("GenuineIntel-6-17"), "Clockticks"), (0x3c, 0));
    assert_eq!(
        configs(&bare("GenuineIntel-15-4"), "branches retired").0,
        0x5200_1e0f_0003_b000
    );
}

/// The first Atom kept Core 2's L2 and bus events, and Intel publishes its table.
#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn core_2_agrees_with_intels_table_for_bonnell() {
    let (core_2, bonnell) = (bare("Core 2"), bare("Bonnell"));
    let mut names: Vec<_> = core_2
        .search("")
        .unwrap()
        .into_iter()
        .map(|l| l.name)
        .collect();
    names.retain(|name| {
        ["L2_", "BUS_", "EXT_", "SNOOP"]
            .iter()
            .any(|p| name.starts_with(p))
            && bonnell.knows(name)
    });
    for name in &names {
        assert_eq!(configs(&core_2, name), configs(&bonnell, name), "{name}");
    }
    assert!(names.len() > 100, "{}", names.len());
}

#[test]
fn display_names_work_on_every_vendor() {
    for (cpu, config) in [
        ("Sapphire Rapids", 0xc4),
        ("Zen 4", 0xc2),
        ("Neoverse N1", 0x21),
    ] {
        assert_eq!(
            configs(&bare(cpu), "Branches Retired"),
            (config, 0),
            "{cpu}"
        );
    }
    assert!(one(&bare("GenuineIntel-5-1"), "Clockticks").encodings[0].is_generic);
    assert_eq!(
        configs(&bare("Zen 4"), "PERF_COUNT_HW_BRANCH_MISSES"),
        (5, 0)
    );
}

#[test]
fn a_hybrid_cpu_encodes_each_core_type_by_its_own_table() {
    let machine = Machine::with_cpu("GenuineIntel", 6, 0x97);
    machine
        .intel_pmu("cpu_core", "4")
        .pmu("cpu_core", &[("cpus", "0-1")]);
    machine
        .intel_pmu("cpu_atom", "10")
        .pmu("cpu_atom", &[("cpus", "2-3")]);
    let catalogue = machine.catalogue();
    let encodings = one(&catalogue, "UOPS_ISSUED.ANY").encodings.into_iter();
    let found: Vec<_> = encodings
        .map(|e| (e.perf_type, e.config, e.cpus.unwrap()))
        .collect();
    assert_eq!(
        found,
        [(Some(4), 0x1ae, vec![0, 1]), (Some(10), 0xe, vec![2, 3])]
    );
    assert_eq!(configs(&catalogue, "cpu_atom/UOPS_ISSUED.ANY/"), (0xe, 0));
    assert_says(
        &caveats(&one(&catalogue, "TOPDOWN.SLOTS")),
        &["only on the cores of cpu_core"],
    );
    assert_says(
        &refusal(&catalogue, "cpu_atom/TOPDOWN.SLOTS/"),
        &["belongs to cpu_core"],
    );

    let big_cores_only = Machine::with_cpu("GenuineIntel", 6, 0x97);
    big_cores_only.intel_pmu("cpu", "4");
    assert_eq!(
        configs(&big_cores_only.catalogue(), "UOPS_ISSUED.ANY"),
        (0x1ae, 0)
    );
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn a_vendors_uncore_event_opens_on_every_box() {
    let machine = Machine::with_cpu("GenuineIntel", 6, 0x2d);
    for (name, perf_type) in [("uncore_cbox_0", "20"), ("uncore_cbox_1", "21")] {
        machine.pmu(
            name,
            &[
                ("type", perf_type),
                ("cpumask", "0,8"),
                ("format/filter_state", "config1:18-22"),
            ],
        );
    }
    let catalogue = machine.catalogue();
    let event = one(&catalogue, "UNC_C_LLC_LOOKUP.DATA_READ");
    assert_eq!(
        (event.kind, event.count_only, event.encodings.len()),
        (EventKind::Uncore, true, 2)
    );
    assert_says(&caveats(&event), &["filter"]);
    let filtered = "uncore_cbox_1/UNC_C_LLC_LOOKUP.DATA_READ,filter_state=0x1f/";
    assert_eq!(configs(&catalogue, filtered), (0x334, 0x1f << 18));
    assert_eq!(
        one(&catalogue, "snbep_unc_cbo1::UNC_C_LLC_LOOKUP:DATA_READ").encodings[0].perf_type,
        Some(21)
    );
    assert_eq!(
        one(&catalogue, "UNC_M_CAS_COUNT.RD").encodings[0].perf_type,
        None
    );
}

#[test]
fn cpu_models_are_read_by_id_or_by_name() {
    for (typed, title) in [
        ("genuineintel-6-2d", "Sandy Bridge-EP, GenuineIntel-6-2D"),
        ("GenuineIntel-6-55-4", "Skylake-SP, GenuineIntel-6-55-4"),
        ("GenuineIntel-6-55-B", "Cascade Lake, GenuineIntel-6-55-B"),
        ("AuthenticAMD-25-11", "Zen 4, AuthenticAMD-25-11"),
        ("zen3", "Zen 3, AuthenticAMD-25-1"),
        ("0x00000000413fd0c1", "Neoverse N1, 0x410fd0c0"),
        ("GenuineIntel-6-FE", "GenuineIntel-6-FE"),
    ] {
        assert_eq!(typed.parse::<CpuModel>().unwrap().title(), title);
    }
    for typed in [
        "",
        "Intel-6-2D",
        "GenuineIntel-F-4",
        "GenuineIntel-6",
        "GenuineIntel-6-2D-1-1",
    ] {
        assert!(typed.parse::<CpuModel>().is_err(), "{typed}");
    }
    let arm = Machine::without_pmu();
    arm.write(
        "proc/cpuinfo",
        "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f",
    );
    assert_eq!(
        arm.catalogue().cpu().unwrap().title(),
        "Neoverse V2, 0x410fd4f0"
    );
}

#[test]
#[ignore = "needs libpfm4"]
fn libpfm_adds_its_own_names_and_cpus() {
    let zen = with_libpfm("AuthenticAMD-25-1", None);
    let event = one(&zen, "amd64_fam19h_zen3::OP_CACHE_HIT_MISS:OC_MISS:u");
    assert_eq!(
        (event.encodings[0].config, event.kernel),
        (0x2_0000_048f, false)
    );
    assert_says(&zen.explain(event).unwrap().event.description, &["Op"]);
    assert!(
        zen.search("RETIRED_FUSED")
            .unwrap()
            .iter()
            .any(|found| found.source == "libpfm4")
    );
    let pentium = with_libpfm("GenuineIntel-15-4", None);
    assert_eq!(
        configs(&pentium, "uops_retired:NBOGUS:BOGUS"),
        configs(&pentium, "Speculative Uops Retired")
    );
    let ice_lake = with_libpfm("Ice Lake-SP", None);
    assert_eq!(
        configs(&ice_lake, "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=32"),
        (0x1cd, 32)
    );
    assert_says(
        &caveats(&one(&ice_lake, "L1D")),
        &["completed L1D to L1D:REPLACEMENT"],
    );
    assert!(std::env::var_os("LIBPFM_ENCODE_INACTIVE").is_none());
}

#[test]
#[ignore = "needs libpfm4"]
fn libpfms_uncore_spellings_encode_as_it_has_them() {
    let catalogue = with_libpfm("GenuineIntel-6-2D", None);
    for (name, config, config1) in [
        ("cbo0::UNC_C_LLC_LOOKUP:DATA_READ", 0x334, 0x7c_0000),
        (
            "cbo0::UNC_C_LLC_LOOKUP:DATA_READ:STATE_MESIF",
            0x334,
            0x7c_0000,
        ),
        ("cbo0::UNC_C_TOR_INSERTS:OPCODE:OPC_DRD", 0x135, 0xc100_0000),
        ("pcu::UNC_P_FREQ_BAND0_CYCLES:ff=20:name=fast", 0xb, 20),
        ("imc0::UNC_M_CAS_COUNT:RD:t=1:e=1", 0x104_0304, 0),
    ] {
        let name = format!("snbep_unc_{name}");
        assert_eq!(configs(&catalogue, &name), (config, config1), "{name}");
    }
    let mut lookup = one(&catalogue, "snbep_unc_cbo0::UNC_C_LLC_LOOKUP:DATA_READ");
    assert_eq!(lookup.encodings.remove(0).constraints.general, Some(0b11));
    let ivy_bridge = with_libpfm("Ivy Bridge-EP", None);
    assert_eq!(
        configs(
            &ivy_bridge,
            "ivbep_unc_cbo0::UNC_C_TOR_INSERTS:OPCODE:OPC_DRD"
        ),
        (0x135, 0x182 << 52)
    );
    let nehalem = with_libpfm("Nehalem-EP", None);
    assert_eq!(configs(&nehalem, "UNC_QMC_NORMAL_READS.ANY"), (0x72c, 0));
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn an_uncore_name_is_not_denied_where_no_table_has_any() {
    assert_says(
        &refusal(&bare("Nehalem-EP"), "UNC_QMC_NORMAL_READS.ANY"),
        &["not a known event", "libpfm4"],
    );
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn an_encoding_holds_only_what_the_cpu_heeds() {
    let catalogue = bare("GenuineIntel-6-2D");
    for (name, config, config1) in [
        ("r5301c4", 0x1c4, 0),
        ("cpu/config=0x5301c4/", 0x1c4, 0),
        ("r1cd:ldlat=4", 0x1cd, 4),
        ("UNC_M_CAS_COUNT.RD:t=5", 0x500_0304, 0),
    ] {
        assert_eq!(configs(&catalogue, name), (config, config1), "{name}");
    }
    assert_says(&caveats(&one(&catalogue, "r5101c4")), &["`:u`"]);
    for (name, cause) in [
        ("CPU_CLK_UNHALTED.REF_TSC:cmask=1:edge", "fixed counter"),
        ("L1D.REPLACEMENT:offcore_rsp=0x10001", "only offcore events"),
        ("L1D.REPLACEMENT:ldlat=4", "only latency events"),
    ] {
        assert_says(&refusal(&catalogue, name), &[cause]);
    }
    let raw = catalogue.explain(one(&catalogue, "cpu/event=0x48,umask=1/"));
    assert_eq!(
        raw.unwrap().event.encodings[0].constraints.general,
        Some(0b100)
    );
}

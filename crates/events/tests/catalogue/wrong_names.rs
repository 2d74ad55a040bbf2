//! What a wrong name is told, and what a search finds.
#![cfg(builtin_tables)]

use crate::support::{assert_says, bare, refusal};

#[test]
fn another_cpus_event_gets_its_home_and_its_stand_ins() {
    assert_eq!(
        refusal(&bare("GenuineIntel-6-2D"), "SNOOP_RESPONSE.HIT"),
        "SNOOP_RESPONSE.HIT is not an event on this CPU (Sandy Bridge-EP, GenuineIntel-6-2D)
  note: it exists on Nehalem and Westmere
  help: for snoops between sockets, try
          OFFCORE_RESPONSE.DEMAND_DATA_RD.LLC_MISS.REMOTE_HITM
          OFFCORE_RESPONSE.DEMAND_DATA_RD.LLC_MISS.REMOTE_HIT_FORWARD
        `pitot events snoop` lists more"
    );
}

#[test]
fn each_kind_of_mistake_gets_its_own_cause() {
    for (cpu, name, parts) in [
        (
            "Sandy Bridge-EP",
            "INST_RETIRD.ANY:u",
            &["did you mean INST_RETIRED.ANY?"][..],
        ),
        (
            "Sandy Bridge-EP",
            "Clocktiks",
            &["did you mean Clockticks?"],
        ),
        (
            "Sandy Bridge-EP",
            "UOPS_RETIRED.ANY",
            &["Nehalem", "here it is called UOPS_RETIRED.ALL"],
        ),
        (
            "Sandy Bridge-EP",
            "UOPS_RETIRED",
            &["needs a unit mask", "UOPS_RETIRED.ALL"],
        ),
        (
            "Sandy Bridge-EP",
            "MEM_LOAD_UOPS_MISC_RETIRED.LLC_MISS",
            &["client Sandy Bridge", "MEM_LOAD_UOPS_RETIRED.LLC_MISS"],
        ),
        (
            "Sandy Bridge-EP",
            "ex_ret_instr",
            &["exists on Zen", "INST_RETIRED.ANY"],
        ),
        (
            "Sandy Bridge-EP",
            "cycles instructions",
            &["cycles,instructions"],
        ),
        (
            "Sandy Bridge-EP",
            "INST_RETIRED.ANY:zz",
            &["`zz`", "not a modifier"],
        ),
        (
            "Sandy Bridge-EP",
            "OFFCORE_RESPONSE_0.DATA_IFETCH.LLC_MISS_LOCAL_DRAM",
            &[
                "Nehalem",
                "OFFCORE_RESPONSE.ALL_DEMAND_MLC_PREF_READS.LLC_MISS.LOCAL_DRAM",
            ],
        ),
        (
            "Sandy Bridge",
            "OFFCORE_RESPONSE_0:DMND_DATA_RD:LLC_MISS_REMOTE:HITM",
            &["LLC_MISS_REMOTE is not", "Sandy Bridge-EP"],
        ),
        (
            "Skylake-SP",
            "MEM_LOAD_UOPS_RETIRED.L3_MISS",
            &["Haswell", "called MEM_LOAD_RETIRED.L3_MISS"],
        ),
        (
            "Zen 3",
            "BR_MISP_RETIRED.ALL_BRANCHES",
            &[
                "ex_ret_brn_misp",
                "only some",
                "fetch --cpu-model AuthenticAMD-25-1",
            ],
        ),
    ] {
        assert_says(&refusal(&bare(cpu), name), parts);
    }
}

#[test]
fn a_search_reads_names_and_meanings() {
    let catalogue = bare("GenuineIntel-6-2D");
    let names = |pattern| {
        catalogue
            .search(pattern)
            .unwrap()
            .into_iter()
            .map(|l| l.name)
            .collect::<Vec<_>>()
    };
    // Intel's description of this one never says "snoop".
    let between_sockets = "OFFCORE_RESPONSE.DEMAND_DATA_RD.LLC_MISS.REMOTE_HITM".to_owned();
    assert!(names("snoop")[..3].contains(&between_sockets));
    assert!(names("SNOOP").contains(&"UNC_Q_TxL_FLITS_G1.SNP".to_owned()));
    assert!(names("divider busy").contains(&"ARITH.FPU_DIV_ACTIVE".to_owned()));
    assert_eq!(names("l1d.repl*"), ["L1D.REPLACEMENT"]);
    assert_eq!(names("cycles")[0], "cycles");
    assert!(
        names("uncore_imc/")
            .iter()
            .all(|name| name.starts_with("UNC_M_"))
    );
    assert!(names("no such words").is_empty());
}

#[test]
fn every_name_that_is_listed_resolves() {
    for cpu in [
        "Core 2",
        "Prescott",
        "Westmere-EX",
        "Haswell-EP",
        "Skylake-SP",
        "Silvermont",
        "Knights Landing",
        "Alder Lake",
        "Zen 5",
        "Neoverse V2",
    ] {
        let catalogue = bare(cpu);
        for listing in catalogue.search("").unwrap() {
            assert!(
                catalogue
                    .resolve(std::slice::from_ref(&listing.name))
                    .is_ok()
                    || listing.name == "OFFCORE_RESPONSE",
                "{cpu}: {}",
                refusal(&catalogue, &listing.name)
            );
        }
    }
}

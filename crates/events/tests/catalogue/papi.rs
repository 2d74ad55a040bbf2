//! PAPI's presets.

use pitot_events::{Catalogue, Sum};

use crate::shipped_tables::SERVERS;
use crate::support::{
    assert_says, bare, caveats, configs, events, one, refusal, shared_data, with_tables,
};

/// The weights, PMUs and codes that a preset is counted with.
pub fn terms(catalogue: &Catalogue, preset: &str) -> Vec<(i32, String, u64)> {
    let mut terms = Vec::new();
    for event in events(catalogue, preset) {
        let weight = event.terms.first().map_or(1, |term| term.weight);
        let encodings = event.encodings.into_iter();
        terms.extend(encodings.map(|own| (weight, own.pmu, own.config)));
    }
    terms
}

pub fn presets(catalogue: &Catalogue) -> Vec<String> {
    let listings = catalogue.search("PAPI_*").unwrap().into_iter();
    listings.map(|listing| listing.name).collect()
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn each_family_has_its_own_events_for_a_preset() {
    let names = "PAPI_TOT_CYC papi_tot_ins Papi_L1_DCM PAPI_L2_TCM PAPI_BR_MSP";
    for (cpu, codes) in [
        ("Core 2", [0x3c, 0xc0, 0xf45, 0x7024, 5]),
        ("Nehalem-EP", [0x3c, 0xc0, 0x151, 0x4f2e, 0x7f89]),
        ("Sandy Bridge-EP", [0x3c, 0xc0, 0x151, 0x4f2e, 0x1c5]),
        ("Skylake-SP", [0x3c, 0xc0, 0x151, 0x4f2e, 0x1c5]),
        ("Ice Lake-SP", [0x3c, 0xc0, 0x151, 0x4f2e, 0x11c5]),
        ("Granite Rapids", [0x3c, 0xc0, 0x151, 0x4f2e, 0x11c5]),
        ("Sierra Forest", [0x3c, 0xc0, 0x40d1, 0x4f2e, 0x7ec5]),
        ("Zen 2", [0x76, 0xc0, 0xc860, 0x964, 0xc3]),
        ("Zen 5", [0x76, 0xc0, 0xe060, 0x964, 0xc3]),
        ("Neoverse V2", [0x11, 0x08, 0x03, 0x17, 0x22]),
    ] {
        let catalogue = bare(cpu);
        for (name, code) in names.split(' ').zip(codes) {
            assert_eq!(configs(&catalogue, name), (code, 0), "{cpu} {name}");
            assert_eq!(one(&catalogue, name).name, name);
        }
    }
}

#[test]
#[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
fn operations_are_weighted_by_the_width_of_their_vectors() {
    let wide = [(1, 0x1c7), (2, 0x4c7), (4, 0x10c7), (8, 0x40c7)];
    for (cpu, preset, expected) in [
        ("Skylake-SP", "PAPI_DP_OPS", &wide[..]),
        ("Sapphire Rapids", "PAPI_DP_OPS", &wide),
        ("Broadwell-EP", "PAPI_DP_OPS", &wide[..3]),
        (
            "Ice Lake-SP",
            "PAPI_SP_OPS",
            &[(1, 0x2c7), (4, 0x8c7), (8, 0x20c7), (16, 0x80c7)],
        ),
        (
            "Sandy Bridge-EP",
            "PAPI_DP_OPS",
            &[(1, 0x8010), (2, 0x1010), (4, 0x211)],
        ),
        ("Sierra Forest", "PAPI_DP_OPS", &[(1, 0x1c8)]),
        ("Neoverse V1", "PAPI_FP_OPS", &[(1, 0x80c1), (2, 0x80c0)]),
        ("Neoverse V2", "PAPI_FP_OPS", &[(1, 0x80c1), (1, 0x80c0)]),
        ("Skylake-SP", "PAPI_L2_DCM", &[(1, 0x4f2e), (-1, 0x2424)]),
    ] {
        let found = terms(&bare(cpu), preset).into_iter();
        let found: Vec<_> = found.map(|(weight, _, code)| (weight, code)).collect();
        assert_eq!(found, expected, "{cpu} {preset}");
    }
}

#[test]
fn a_sum_keeps_its_name_and_shares_its_events() {
    let catalogue = bare("Sapphire Rapids");
    let list = "PAPI_L1_TCM:u:sa=1000, L1D.REPLACEMENT:u:sa=1000, PAPI_L3_TCH:name=hits, PAPI_L2_DCM, papi_l2_dcm";
    let events = events(&catalogue, list);
    let sums = Sum::all_in(&events).into_iter();
    let sums = sums.map(|sum| format!("{} = {}", sum.name, sum.formula(str::to_owned)));
    assert_eq!(
        sums.collect::<Vec<_>>(),
        [
            "PAPI_L1_TCM:u = L1D.REPLACEMENT:u + L2_RQSTS.ALL_CODE_RD:u",
            "hits = LONGEST_LAT_CACHE.REFERENCE - LONGEST_LAT_CACHE.MISS",
            "PAPI_L2_DCM = LONGEST_LAT_CACHE.REFERENCE - L2_RQSTS.CODE_RD_MISS",
            "papi_l2_dcm = LONGEST_LAT_CACHE.REFERENCE - L2_RQSTS.CODE_RD_MISS",
        ]
    );
    assert_eq!(events.len(), 5);
    assert_eq!((events[1].kernel, events[1].period), (false, Some(1000)));
    for event in &events {
        assert_eq!(one(&catalogue, &event.spelling).encodings, event.encodings);
    }
}

#[test]
fn each_kind_of_core_counts_with_its_own_events_or_is_said_to_be_left_out() {
    let on = |pmu: &str, weight, code| (weight, format!("cpu_{pmu}"), code);
    let (alder, meteor) = (bare("Alder Lake"), bare("Meteor Lake"));
    assert_eq!(
        terms(&alder, "PAPI_LD_INS"),
        [on("core", 1, 0x81d0), on("atom", 1, 0x81d0)]
    );
    let big = [
        on("core", 1, 0x1c7),
        on("core", 2, 0x4c7),
        on("core", 4, 0x10c7),
    ];
    assert_eq!(terms(&alder, "PAPI_DP_OPS"), big);
    assert_eq!(
        caveats(&events(&alder, "PAPI_DP_OPS")[0]),
        "PAPI_DP_OPS counts only on the cores of cpu_core"
    );
    let both = [&big[..], &[on("atom", 1, 0x1c8)]].concat();
    assert_eq!(terms(&meteor, "PAPI_DP_OPS"), both);
    assert_says(&caveats(&one(&alder, "PAPI_L1_DCM")), &["loads only"]);
}

#[test]
fn a_preset_that_cannot_be_counted_gets_its_cause_and_its_neighbours() {
    for (cpu, list, words) in [
        (
            "Zen 4",
            "PAPI_DP_OPS",
            &[
                "cannot be counted on this CPU (Zen 4",
                "on doubles",
                "PAPI_FP_OPS",
            ][..],
        ),
        ("Zen 3", "PAPI_L3_TCM", &["all misses in L3", "PAPI_L2_TCM"]),
        (
            "Core 2",
            "PAPI_L3_TCM",
            &["cannot be counted", "pitot events PAPI_"],
        ),
        ("Zen 4", "PAPI_TOT_CYCS", &["did you mean PAPI_TOT_CYC?"]),
        (
            "Sapphire Rapids",
            "cpu/PAPI_DP_OPS/",
            &["is not one event", "+ 8 * FP_ARITH"],
        ),
        (
            "Sapphire Rapids",
            "PAPI_DP_OPS:x",
            &["`x` in PAPI_DP_OPS:x is not a modifier"],
        ),
    ] {
        assert_says(&refusal(&bare(cpu), list), words);
    }
}

#[test]
fn todays_servers_have_the_common_presets_and_no_sum_counts_an_event_twice() {
    let common = "TOT_CYC TOT_INS LD_INS SR_INS LST_INS BR_INS BR_MSP L1_DCA L1_DCM L1_ICM L1_TCM \
                  L2_TCA L2_TCM TLB_DM TLB_IM TLB_TL";
    for cpu in SERVERS {
        let catalogue = bare(cpu);
        let presets = presets(&catalogue);
        for name in common.split_whitespace() {
            assert!(presets.contains(&format!("PAPI_{name}")), "{cpu} {name}");
        }
        for listing in catalogue.search("PAPI_*").unwrap() {
            let written = listing
                .description
                .split(" - ")
                .flat_map(|part| part.split(" + "));
            let sums = Sum::all_in(&events(&catalogue, &listing.name));
            assert!(
                sums.iter()
                    .all(|sum| sum.terms.len() == written.clone().count()),
                "{cpu} {sums:?}"
            );
        }
    }
}

/// A sum falls back on fewer events where the CPU lacks one, so the own table must lack none.
#[test]
#[ignore = "needs ../shared"]
fn the_vendors_whole_lists_give_the_same_sums() {
    for cpu in [
        "Skylake-SP",
        "Sapphire Rapids",
        "Alder Lake",
        "Zen 3",
        "Zen 4",
        "Neoverse N1",
        "Neoverse V2",
    ] {
        let (own, whole) = (bare(cpu), with_tables(cpu, &shared_data("")));
        for preset in presets(&own) {
            assert_eq!(
                terms(&own, &preset),
                terms(&whole, &preset),
                "{cpu} {preset}"
            );
        }
    }
}

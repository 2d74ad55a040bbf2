//! Building, decoding and refusing offcore values.
#![cfg(builtin_tables)]

use crate::support::{assert_says, bare, caveats, configs, one, refusal};

#[test]
fn every_form_builds_on_sandy_bridge_ep() {
    let catalogue = bare("GenuineIntel-6-2D");
    for (name, config, value) in [
        (
            "OFFCORE_RESPONSE.DEMAND_RFO.LLC_MISS.REMOTE_HITM",
            0x1b7,
            0x10_7fc0_0002,
        ),
        (
            "offcore_response:request=DEMAND_RFO:response=LLC_MISS.REMOTE_HITM",
            0x1b7,
            0x10_7fc0_0002,
        ),
        (
            "OFFCORE_RESPONSE:response=LLC_MISS.REMOTE_HITM:sa=9:request=DEMAND_RFO:u",
            0x1b7,
            0x10_7fc0_0002,
        ),
        (
            "OFFCORE_RESPONSE_1.DEMAND_RFO.LLC_MISS.REMOTE_HITM",
            0x1bb,
            0x10_7fc0_0002,
        ),
        ("OCR.PF_LLC_RFO.ANY_RESPONSE", 0x1b7, 0x1_0100),
        (
            "OFFCORE_RESPONSE_0:DMND_DATA_RD:LLC_MISS_REMOTE:HITM",
            0x1b7,
            0x10_7f80_0001,
        ),
        ("OFFCORE_RESPONSE:0x107f800001", 0x1b7, 0x10_7f80_0001),
        ("OFFCORE_RESPONSE:offcore_rsp=0x10001", 0x1b7, 0x1_0001),
        (
            "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/",
            0x1b7,
            0x1_0001,
        ),
        // The named event has bit 17, which request | response lacks.
        (
            "OFFCORE_RESPONSE.PF_L2_DATA_RD.LLC_MISS.ANY_RESPONSE_0",
            0x1b7,
            0x3f_ffc2_0010,
        ),
        (
            "OFFCORE_RESPONSE.PF_L2_DATA_RD.LLC_MISS.ANY_RESPONSE_1",
            0x1bb,
            0x3f_ffc2_0010,
        ),
    ] {
        assert_eq!(configs(&catalogue, name), (config, value), "{name}");
    }
}

#[test]
fn nehalem_has_one_narrow_register() {
    let catalogue = bare("GenuineIntel-6-1A");
    for (name, value) in [
        ("OFFCORE_RESPONSE.DATA_IFETCH.LOCAL_DRAM", 0x4077),
        (
            "OFFCORE_RESPONSE:request=DEMAND_RFO:response=REMOTE_CACHE_HITM",
            0x802,
        ),
        (
            "OFFCORE_RESPONSE_0:DMND_DATA_RD:DMND_RFO:REMOTE_DRAM",
            0x2003,
        ),
        // Intel and libpfm4 mean different bits by ANY_DATA.
        ("OFFCORE_RESPONSE_0.ANY_DATA.ANY_DRAM", 0x6011),
        ("OFFCORE_RESPONSE_0:ANY_DATA:ANY_DRAM", 0x6033),
    ] {
        assert_eq!(configs(&catalogue, name), (0x1b7, value), "{name}");
    }
    assert_says(
        &refusal(&catalogue, "OFFCORE_RESPONSE_1.ANY_DATA.ANY_DRAM"),
        &["only one"],
    );
    assert_says(
        &refusal(&catalogue, "OFFCORE_RESPONSE_0:DMND_RFO"),
        &["no response"],
    );
}

#[test]
fn a_value_that_would_count_nothing_is_refused() {
    let catalogue = bare("GenuineIntel-6-2D");
    for (name, cause) in [
        ("OFFCORE_RESPONSE", "no request"),
        ("OFFCORE_RESPONSE_0:LLC_MISS_REMOTE:HITM", "no request"),
        ("OFFCORE_RESPONSE_0:DMND_DATA_RD", "no response"),
        ("OFFCORE_RESPONSE_0:DMND_DATA_RD:HITM", "no supplier"),
        (
            "OFFCORE_RESPONSE_0:DMND_DATA_RD:LLC_MISS_REMOTE",
            "no snoop",
        ),
        ("cpu/event=0xbb,umask=1,offcore_rsp=0x400001/", "no snoop"),
        ("OFFCORE_RESPONSE:0x11001", "no bits 0x1000"),
    ] {
        assert_says(&refusal(&catalogue, name), &["would count nothing", cause]);
    }
    assert_says(
        &refusal(&bare("Sandy Bridge"), "OFFCORE_RESPONSE:0x107f800001"),
        &["no bits 0x7f800000"],
    );
    assert_says(&caveats(&one(&catalogue, "r01b7")), &["counts nothing"]);
}

#[test]
fn a_value_decodes_into_words_that_build_it_again() {
    let catalogue = bare("GenuineIntel-6-2D");
    let explained = catalogue
        .explain(one(&catalogue, "OFFCORE_RESPONSE:0x107fc00001"))
        .unwrap();
    let words: Vec<_> = explained
        .offcore
        .iter()
        .map(|part| part.name.as_str())
        .collect();
    assert_eq!(
        words,
        ["DMND_DATA_RD", "LLC_MISS_LOCAL", "LLC_MISS_REMOTE", "HITM"]
    );
    assert_eq!(
        explained.same_as,
        ["OFFCORE_RESPONSE.DEMAND_DATA_RD.LLC_MISS.REMOTE_HITM"]
    );

    for cpu in [
        "Nehalem-EP",
        "Westmere-EP",
        "Sandy Bridge",
        "Sandy Bridge-EP",
        "Skylake-SP",
    ] {
        let catalogue = bare(cpu);
        let named = catalogue.search("OFFCORE_RESPONSE*.*").unwrap();
        assert!(named.len() > 50, "{cpu}");
        for listing in named {
            let event = one(&catalogue, &listing.name);
            let value = event.encodings[0].config1;
            let parts = catalogue.explain(event).unwrap().offcore;
            let words: Vec<_> = parts.iter().map(|part| part.name.as_str()).collect();
            let rebuilt = configs(
                &catalogue,
                &format!("OFFCORE_RESPONSE_0:{}", words.join(":")),
            );
            assert_eq!(rebuilt.1, value, "{cpu} {}", listing.name);
        }
    }
}

#[test]
fn cascade_lake_does_not_borrow_skylakes_offcore_bits() {
    let name = "OFFCORE_RESPONSE.DEMAND_DATA_RD.L3_MISS.REMOTE_HITM";
    assert_eq!(
        configs(&bare("GenuineIntel-6-55-4"), name),
        (0x1b7, 0x10_3fc0_0001)
    );
    assert_says(
        &refusal(&bare("GenuineIntel-6-55-7"), name),
        &["Skylake-SP", "events fetch"],
    );
    assert_eq!(
        configs(&bare("GenuineIntel-6-55-7"), "MEM_LOAD_RETIRED.L3_MISS"),
        (0x20d1, 0)
    );
}

#[test]
fn the_response_that_is_advised_exists() {
    for cpu in ["Haswell", "Haswell-EP", "Broadwell-EP", "Skylake"] {
        let catalogue = bare(cpu);
        let refusal = refusal(&catalogue, "OFFCORE_RESPONSE:offcore_rsp=2");
        assert_says(&refusal, &["such as ANY_RESPONSE"]);
        let advised = "OFFCORE_RESPONSE.DEMAND_RFO.ANY_RESPONSE";
        assert_eq!(configs(&catalogue, advised).1 & 0x1_ffff, 0x1_0002, "{cpu}");
    }
}

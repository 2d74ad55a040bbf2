//! Seeded properties of the grammar.

use crate::support::{bare, configs};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub fn runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(3);
    TestRunner::new(Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Config::default()
    })
}

const PIECES: &[&str] = &[
    "cycles",
    "INST_RETIRED",
    "ANY",
    "OFFCORE_RESPONSE",
    "OCR",
    "_0",
    "_1",
    "_PS",
    "DMND_RFO",
    "HITM",
    "cpu",
    "uncore_imc",
    "mem:",
    "r",
    "0x",
    "1",
    "ffffffffffffffff",
    "request=",
    "sa=",
    "event=",
    "name=",
    "u",
    "p",
    "c",
    ".",
    ":",
    "::",
    "/",
    ",",
    "{",
    "}",
    "=",
    " ",
    "*",
    "é",
    "\0",
    "'",
    "-",
    "PAPI_",
    "PAPI_DP_OPS",
    "PAPI_L1_DCM",
    "mem-loads",
    "ldlat=",
    "L1D_REPLACEMENT",
    ":PMC0",
    "PMC1",
    ":MBOX0C0",
    ":THRESHOLD=",
    ":MATCH1=",
    "_OPTIONS",
    "MERGE",
    "D",
    "S",
    "W",
    "H",
];

#[test]
fn any_text_gives_events_or_errors_and_never_a_panic() {
    let catalogue = bare("GenuineIntel-6-2D");
    let texts = prop::collection::vec(prop::sample::select(PIECES), 0..8).prop_map(|p| p.concat());
    let outcome = runner(600).run(&texts, |text| {
        let (events, errors) = catalogue.resolve_all(&[text], &[]);
        prop_assert!(!events.is_empty() || !errors.is_empty());
        prop_assert!(
            events
                .iter()
                .all(|e| !e.encodings.is_empty() && !e.name.is_empty())
        );
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn fields_land_on_their_bits_in_any_spelling() {
    let catalogue = bare("Sapphire Rapids");
    let outcome = runner(300).run(
        &(0x40..0xb0u64, 0..256u64, 0..256u64, 0..2u64),
        |(event, umask, cmask, inv)| {
            let config = event | umask << 8 | inv << 23 | cmask << 24;
            for name in [
                format!("r{config:x}"),
                format!("CPU/EVENT={event:#X},umask={umask},cmask={cmask},inv={inv}/u"),
                format!("r{umask:02X}{event:02x}:c={cmask}:sa=5:i{inv}"),
            ] {
                prop_assert_eq!(configs(&catalogue, &name), (config, 0));
            }
            Ok(())
        },
    );
    outcome.unwrap();
}

#[test]
fn every_own_name_is_found_with_underscores_in_any_case_and_spacing() {
    let catalogue = bare("Granite Rapids");
    let listings = catalogue.search("*.*").unwrap().into_iter();
    let names: Vec<String> = listings.map(|listing| listing.name).collect();
    let forms = prop::sample::select(&["#", "#:PMC3", " # : pmc0 ", "FIXC0  #", "'#:PMC1'"][..]);
    let cases = (prop::sample::select(names), forms, any::<bool>());
    let outcome = runner(300).run(&cases, |(name, form, is_lower)| {
        let typed = form.replace('#', &name.replace('.', "_"));
        let typed = if is_lower {
            typed.to_lowercase()
        } else {
            typed
        };
        prop_assert_eq!(configs(&catalogue, &typed), configs(&catalogue, &name));
        Ok(())
    });
    outcome.unwrap();
}

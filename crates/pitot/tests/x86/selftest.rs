//! `pitot selftest` on a PMU that is right, and on one that is wrong.

use serde_json::Value;

use crate::guest::Guest;

/// A loop has a branch in two instructions, and a flip of a coin half a miss in 5.5.
const INTEL: &str = "0xc4:0=0.5 0xc5:0=0.0909 0x7f89:0=0.0909";
const AMD: &str = "0xc2:0=0.5 0xc3:0=0.0909";

/// Each of these makes a fifth of the slots retire, wastes a fifth, and stalls half in the back end.
const FOUR_WIDE: &str = "0x2c2:0=1.6 0x10e:0=3.2 0x19c:0=0.8 0x1a2:0=1 0x10d:0=0 0x100030d:0=0";
const GOLDEN_COVE: &str = "0x8000:0=2.4 0x8100:0=2.4 0x8200:0=1.2 0x8300:0=6 0x10ad:0=0";
const GRACEMONT: &str = "0xc2:0=2 0x71:0=1 0x74:0=5";
const ZEN_3: &str = "0xc1:0=2.4 0x8ab:0=4.8 0x4ab:0=0 0xa9:0=0.2";
const ZEN_4: &str = "0xc1:0=2.4 0x7aa:0=4.8 0x1000001a0:0=1.2 0x100001ea0:0=6 0x1000060a0:0=0";

/// The checks that are not `ok`, each as its kind and its verdict.
fn not_ok(guest: Guest, rates: &[&str], user: &str) -> Vec<String> {
    let guest = guest.with("GUEST_RATES", &rates.join(" "));
    let ran = guest.run(&format!(
        "{user} pitot selftest --format json || echo failed >&2"
    ));
    let report = ran.json();
    let checks = report["checks"].as_array().unwrap();
    let is_wrong = checks.iter().any(|check| check["verdict"] == "wrong");
    assert_eq!(ran.stderr.contains("failed"), is_wrong);
    let describe = |check: &Value| {
        println!("{check}");
        let [kind, verdict] = ["kind", "verdict"].map(|field| check[field].as_str().unwrap());
        format!("{kind} {verdict}")
    };
    let others = checks.iter().filter(|check| check["verdict"] != "ok");
    let mut found = Vec::from_iter(others.map(describe));
    found.dedup();
    found
}

fn passes(cpu: &str, rates: &[&str]) {
    assert_eq!(not_ok(Guest::new(cpu), rates, ""), [""; 0]);
}

#[test]
#[ignore = "takes most of a minute, like each CPU"]
fn it_passes_on_nehalem() {
    passes("nhm-ep", &[INTEL, FOUR_WIDE]);
}

#[test]
#[ignore = "takes most of a minute, like each CPU"]
fn it_passes_on_sandy_bridge() {
    passes("snb-ep", &[INTEL, FOUR_WIDE]);
}

#[test]
#[ignore = "takes most of a minute, like each CPU"]
fn it_passes_on_skylake() {
    passes("skx", &[INTEL, FOUR_WIDE]);
}

#[test]
#[ignore = "takes most of a minute, like each CPU"]
fn it_passes_on_sapphire_rapids() {
    passes("spr", &[INTEL, GOLDEN_COVE]);
}

#[test]
fn it_passes_on_both_kinds_of_core_without_privilege() {
    let rates = [INTEL, GOLDEN_COVE, GRACEMONT];
    assert_eq!(not_ok(Guest::new("adl"), &rates, "unprivileged"), [""; 0]);
}

#[test]
#[ignore = "takes most of a minute, like each CPU"]
fn it_passes_on_zen_3() {
    passes("zen3", &[AMD, ZEN_3]);
}

#[test]
#[ignore = "takes most of a minute, like each CPU"]
fn it_passes_on_zen_4() {
    passes("zen4", &[AMD, ZEN_4]);
}

#[test]
fn it_names_the_kinds_of_figure_that_are_wrong() {
    // The first of two settings holds: branches count double, and so do retired micro-ops.
    let rates = ["0xc2:0=1 0xc1:0=4.8", AMD, ZEN_4];
    assert_eq!(
        not_ok(Guest::new("zen4"), &rates, ""),
        ["hardware counts wrong", "top-down wrong"]
    );
}

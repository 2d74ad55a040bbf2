//! The kernel's tables, as `tools/event-tables` puts them into the package.

use std::process::Command;

use pitot_events::{Catalogue, Precision};

use crate::papi;
use crate::support::{Machine, bare, configs, events, one, refusal, with_tables};

pub const SERVERS: [&str; 14] = [
    "Ice Lake-SP",
    "Sapphire Rapids",
    "Emerald Rapids",
    "Granite Rapids",
    "Sierra Forest",
    "Alder Lake",
    "Zen 2",
    "Zen 3",
    "Zen 4",
    "Zen 5",
    "Neoverse N1",
    "Neoverse V1",
    "Neoverse N2",
    "Neoverse V2",
];

#[test]
fn they_are_asked_after_the_cache_and_learn_what_is_precise() {
    let machine = Machine::with_cpu("GenuineIntel", 6, 0x8f);
    let install = |directory: &str, code: u8| {
        let mapfile = "Family-model,Version,Filename,EventType\nGenuineIntel-6-8F,v1,spr,core";
        let rows = format!(
            r#"[{{"EventName": "NEW.ONE", "EventCode": "{code}"}},
                {{"EventName": "MEM_TRANS_RETIRED.STORE_SAMPLE", "EventCode": "0xcd", "UMask": "2"}}]"#
        );
        machine.write(&format!("{directory}/arch/x86/mapfile.csv"), mapfile);
        machine.write(&format!("{directory}/arch/x86/spr/all.json"), &rows);
    };
    install("usr/share/pitot/events", 0x11);
    assert_eq!(configs(&machine.catalogue(), "NEW.ONE"), (0x11, 0));
    let stores = one(&machine.catalogue(), "MEM_TRANS_RETIRED.STORE_SAMPLE");
    assert!(stores.source.contains("usr/share/pitot"));
    assert_eq!(stores.encodings[0].precision, Precision::Required);
    assert!(refusal(&machine.catalogue(), "NEWER.ONE").contains("events fetch"));
    install("cache/spr", 0x22);
    assert!(!refusal(&machine.catalogue(), "NEWER.ONE").contains("events fetch"));
    assert_eq!(configs(&machine.catalogue(), "NEW.ONE"), (0x22, 0));
}

fn codes(catalogue: &Catalogue, name: &str) -> Vec<(String, u64)> {
    let encodings = events(catalogue, name)
        .into_iter()
        .flat_map(|e| e.encodings);
    encodings.map(|own| (own.pmu, own.config)).collect()
}

#[test]
#[ignore = "needs apt, to get Linux's source"]
fn they_cover_todays_servers_and_agree_with_the_own_table() {
    let tables = tempfile::TempDir::new().unwrap();
    let tool = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/event-tables");
    assert!(
        Command::new(tool)
            .arg(tables.path())
            .status()
            .unwrap()
            .success()
    );
    for cpu in SERVERS {
        let (own, whole) = (bare(cpu), with_tables(cpu, tables.path()));
        let coverage = whole.coverage().unwrap();
        assert!(coverage.is_complete, "{cpu}");
        let mut compared = 0;
        for listing in own.search("").unwrap() {
            if !listing.source.starts_with("built in")
                || one(&whole, &listing.name).source == listing.source
            {
                continue;
            }
            let theirs = codes(&whole, &listing.name);
            for (pmu, config) in codes(&own, &listing.name) {
                let mut theirs = theirs.iter().filter(|(other, _)| *other == pmu);
                assert!(
                    theirs.all(|(_, other)| *other == config),
                    "{cpu} {}",
                    listing.name
                );
            }
            compared += 1;
        }
        for preset in papi::presets(&own) {
            let (ours, theirs) = (papi::terms(&own, &preset), papi::terms(&whole, &preset));
            assert_eq!(ours, theirs, "{cpu} {preset}");
        }
        println!("{cpu}: {:?}, {compared} agree", coverage.tables);
        assert!(compared >= 60, "{cpu}");
    }
}

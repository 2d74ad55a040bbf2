//! Against the vendors' published tables and the list of known encodings.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{bare, one, refusal, shared_data, with_libpfm, with_tables};
use pitot_events::Catalogue;
use serde_json::Value;

fn hex(text: &str) -> u64 {
    let text = text
        .split(',')
        .next()
        .unwrap_or("")
        .trim()
        .to_ascii_lowercase();
    let parsed = text
        .strip_prefix("0x")
        .map_or(text.parse(), |d| u64::from_str_radix(d, 16));
    parsed.unwrap_or(0)
}

fn encodings(catalogue: &Catalogue, name: &str) -> Vec<(String, u64, u64)> {
    let events = catalogue.resolve(&[name.to_owned()]).unwrap_or_default();
    events
        .into_iter()
        .flat_map(|e| e.encodings)
        .map(|e| (e.pmu, e.config, e.config1))
        .collect()
}

/// Each row of the list, from the catalogue that `open` makes for its CPU.
#[cfg(test)]
fn check_known_encodings(open: impl Fn(&str) -> Catalogue) {
    let list = std::fs::read_to_string(shared_data("event-encodings.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = list
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert!(rows.len() > 80);
    for row in rows {
        let (catalogue, name) = (open(row[0]), row[1]);
        if row[2] == "invalid" {
            assert!(refusal(&catalogue, name).contains("help:"), "{row:?}");
            continue;
        }
        let found = encodings(&catalogue, name);
        let pmu = row[6]
            .split_once("this row is PMU ")
            .map_or("cpu", |(_, pmu)| pmu);
        let wanted = (pmu.to_owned(), hex(row[3]), hex(row[4]));
        assert!(
            found.contains(&wanted) || row[3].is_empty() && !found.is_empty(),
            "{row:?}: {found:x?}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn known_encodings_with_nothing_installed() {
    check_known_encodings(bare);
}

#[test]
#[ignore = "needs ../shared and libpfm4"]
fn known_encodings_with_every_source() {
    assert!(with_libpfm("Zen 3", None).libpfm_events().is_some());
    check_known_encodings(|cpu| with_libpfm(cpu, None));
    check_known_encodings(|cpu| with_libpfm(cpu, Some(&shared_data(""))));
}

#[cfg(test)]
fn rows_of(path: &Path) -> Vec<Value> {
    let json: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    json.get("Events")
        .unwrap_or(&json)
        .as_array()
        .unwrap()
        .clone()
}

const INTEL: [(&str, &str, &str); 6] = [
    (
        "GenuineIntel-6-1A",
        "cpu",
        "NHM-EP/events/NehalemEP_core.json",
    ),
    ("GenuineIntel-6-2D", "cpu", "JKT/events/Jaketown_core.json"),
    (
        "GenuineIntel-6-55-4",
        "cpu",
        "SKX/events/skylakex_core.json",
    ),
    (
        "GenuineIntel-6-8F",
        "cpu",
        "SPR/events/sapphirerapids_core.json",
    ),
    (
        "GenuineIntel-6-97",
        "cpu_core",
        "ADL/events/alderlake_goldencove_core.json",
    ),
    (
        "GenuineIntel-6-97",
        "cpu_atom",
        "ADL/events/alderlake_gracemont_core.json",
    ),
];

const KERNEL: [(&str, &str); 4] = [
    ("AuthenticAMD-25-1", "x86/amdzen3"),
    ("AuthenticAMD-25-11", "x86/amdzen4"),
    ("0x00000000413fd0c1", "arm64/arm/neoverse-n1"),
    ("0x410fd4f0", "arm64/arm/neoverse-n2-v2"),
];

/// The formula of Intel's manual, applied to the file by itself.
#[test]
#[ignore = "needs ../shared"]
fn every_intel_core_event_encodes() {
    let mut count = 0;
    for (cpu, pmu, file) in INTEL {
        let catalogue = with_tables(cpu, &shared_data("perfmon"));
        for row in rows_of(&shared_data("perfmon").join(file)) {
            let (name, field) = (row["EventName"].as_str().unwrap(), |key| {
                hex(row[key].as_str().unwrap_or("0"))
            });
            let code = match name {
                "OFFCORE_RESPONSE" => continue,
                "INST_RETIRED.ANY" => 0xc0,
                "CPU_CLK_UNHALTED.THREAD"
                | "CPU_CLK_UNHALTED.THREAD_ANY"
                | "CPU_CLK_UNHALTED.CORE" => 0x3c,
                "CPU_CLK_UNHALTED.REF" if field("EventCode") == 0 => 0x300,
                _ => field("EventCode") | field("UMask") << 8,
            };
            let flags =
                field("EdgeDetect") << 18 | field("AnyThread") << 21 | field("Invert") << 23;
            let wanted = (
                pmu.to_owned(),
                code | flags | field("CounterMask") << 24,
                field("MSRValue"),
            );
            for spelling in [name.to_owned(), name.to_ascii_lowercase()] {
                assert!(
                    encodings(&catalogue, &spelling).contains(&wanted),
                    "{cpu} {spelling}"
                );
            }
            count += 1;
        }
    }
    assert_eq!(count, 2322);
}

#[test]
#[ignore = "needs ../shared"]
fn every_amd_and_arm_core_event_encodes() {
    let arch = shared_data("pmu-events/arch");
    let standard: Vec<Value> = ["common-and-microarch.json", "recommended.json"]
        .iter()
        .flat_map(|file| rows_of(&arch.join("arm64").join(file)))
        .collect();
    let mut count = 0;
    for (cpu, directory) in KERNEL {
        let catalogue = with_tables(cpu, &shared_data("pmu-events"));
        let files = std::fs::read_dir(arch.join(directory))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        for row in files
            .filter(|file| !file.ends_with("metrics.json"))
            .flat_map(|file| rows_of(&file))
        {
            let reference = row["ArchStdEvent"].as_str();
            let row = reference.map_or(&row, |name| {
                standard.iter().find(|r| r["EventName"] == name).unwrap()
            });
            let Some(name) = row["EventName"].as_str().filter(|_| row["Unit"].is_null()) else {
                continue;
            };
            let (code, mask) = (
                hex(row["EventCode"].as_str().unwrap()),
                hex(row["UMask"].as_str().unwrap_or("0")),
            );
            let config = if reference.is_some() {
                code
            } else {
                code & 0xff | mask << 8 | code >> 8 << 32
            };
            assert_eq!(
                encodings(&catalogue, name),
                [("cpu".to_owned(), config, 0)],
                "{cpu} {name}"
            );
            count += 1;
        }
    }
    assert!(count > 700, "{count}");
}

/// The built-in tables are older releases of Intel's, and the project's own was written apart.
#[test]
#[ignore = "needs ../shared"]
fn what_is_built_in_agrees_with_todays_tables() {
    let cpus: BTreeSet<_> = INTEL
        .map(|row| row.0)
        .into_iter()
        .chain(KERNEL.map(|row| row.0))
        .collect();
    for cpu in cpus {
        let (published, built_in) = (with_tables(cpu, &shared_data("")), bare(cpu));
        let (mut compared, mut missing) = (0, 0);
        for listing in published.search("").unwrap() {
            let ours = encodings(&built_in, &listing.name);
            if listing.name.starts_with("PERF_METRICS.") {
                // Intel's metrics use these names, and its lists of events leave them out.
                continue;
            } else if listing.source.starts_with("built in (pitot") {
                panic!("{cpu}: the vendor has no {}", listing.name);
            } else if !listing.source.contains(&*shared_data("").to_string_lossy())
                || !listing.pmus[0].starts_with("cpu")
            {
                continue;
            }
            let theirs = encodings(&published, &listing.name);
            // The kernel's generic `bus-cycles` answers to Arm's name where no table does.
            // Gracemont has an old name for reference cycles on a general counter, not the fixed one.
            let is_comparable = !ours.is_empty()
                && listing.name != "BUS_CYCLES"
                && (cpu, &*listing.name) != ("GenuineIntel-6-97", "CPU_CLK_UNHALTED.REF");
            assert!(
                !is_comparable
                    || ours
                        .iter()
                        .all(|e| theirs.iter().all(|t| t.0 != e.0 || t == e)),
                "{cpu} {}",
                listing.name
            );
            *(if is_comparable {
                &mut compared
            } else {
                &mut missing
            }) += 1;
        }
        println!("{cpu}: {compared} agree, {missing} are not built in");
        let is_whole = built_in.coverage().unwrap().is_complete;
        assert!(
            if is_whole {
                missing <= 4
            } else {
                compared >= 60
            },
            "{cpu}: {compared}, {missing}"
        );
    }
}

#[test]
#[ignore = "needs ../shared and libpfm4"]
fn libpfm_agrees_on_the_names_that_it_shares() {
    let cpu = "GenuineIntel-6-8F";
    let (published, library) = (with_tables(cpu, &shared_data("")), with_libpfm(cpu, None));
    let mut names: Vec<_> = published
        .search("")
        .unwrap()
        .into_iter()
        .map(|l| l.name)
        .collect();
    let is_offline = |source: String| source == "libpfm4" || source.contains("pitot's own");
    names.retain(|name| library.knows(name) && is_offline(one(&library, name).source));
    for name in &names {
        assert_eq!(
            encodings(&library, name),
            encodings(&published, name),
            "{name}"
        );
    }
    assert!(names.len() > 250);
}

#[test]
#[ignore = "needs ../shared"]
fn uncore_events_have_the_kernels_encodings() {
    for (cpu, name, pmu, config, config1) in [
        (
            "GenuineIntel-6-2D",
            "UNC_M_CAS_COUNT.RD",
            "uncore_imc",
            0x304,
            0,
        ),
        (
            "GenuineIntel-6-2D",
            "UNC_Q_TxL_FLITS_G1.SNP",
            "uncore_qpi",
            0x20_0100,
            0,
        ),
        (
            "GenuineIntel-6-55-4",
            "UNC_CHA_TOR_INSERTS.IA_HIT_DRD",
            "uncore_cha",
            0x1135,
            0x40433 << 32,
        ),
        (
            "GenuineIntel-6-55-4",
            "UNC_IIO_DATA_REQ_BY_CPU.MEM_READ.PART0",
            "uncore_iio",
            0x7010_0000_04c0,
            0,
        ),
        (
            "GenuineIntel-6-8F",
            "UNC_IIO_DATA_REQ_BY_CPU.MEM_READ.PART0",
            "uncore_iio",
            0x7_0010_0000_04c0,
            0,
        ),
        (
            "GenuineIntel-6-8F",
            "UNC_CHA_TOR_INSERTS.IA",
            "uncore_cha",
            0xc0_01ff_0000_0135,
            0,
        ),
        (
            "GenuineIntel-6-97",
            "UNC_CLOCK.SOCKET",
            "uncore_ncu",
            0xff,
            0,
        ),
        (
            "AuthenticAMD-25-11",
            "l3_lookup_state.l3_hit",
            "amd_l3",
            0xfe04,
            0,
        ),
        (
            "AuthenticAMD-25-11",
            "local_processor_read_data_beats_cs1",
            "amd_df",
            0x700_fe5f,
            0,
        ),
        ("AuthenticAMD-25-11", "umc_act_cmd.wr", "amd_umc", 0x205, 0),
    ] {
        let found = encodings(&with_tables(cpu, &shared_data("")), name);
        assert_eq!(found, [(pmu.to_owned(), config, config1)], "{cpu} {name}");
    }
}

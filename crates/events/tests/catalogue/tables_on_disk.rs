//! Tables for CPUs that do not exist, in both layouts; and the cache.

use crate::support::{Machine, assert_says, configs, one, refusal, with_tables};
use pitot_events::{Catalogue, Constraints, TableDirectory, fetch};

const CPU: &str = "GenuineIntel-6-FE-2";
const MAPFILE: &str =
    "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name
GenuineIntel-6-FE-[01],V1,/OLD/events/old_core.json,core,,,
GenuineIntel-6-FE-[23],V1,/NEW/events/new_core.json,core,,,
GenuineIntel-6-FE-[23],V1,/NEW/events/new_matrix.json,offcore,,,
GenuineIntel-6-FE-[23],V1,/NEW/events/absent_uncore.json,uncore,,,
GenuineIntel-6-FE-[23],V1,/NEW/metrics/new.json,metrics,,,";
const CORE: &str = r#"{"Header": {}, "Events": [
{"EventName": "WIDE.ONE", "EventCode": "0X2A ", "UMask": "17", "UMaskExt": "0x3", "Equal": "1",
 "CounterMask": "2", "Counter": "0,2,9", "BriefDescription": "A wide one", "Novel": [1]},
{"EventName": "OFFCORE_RESPONSE:request=READ:response=HIT.ANY", "EventCode": "0xB7", "UMask": "0x01,0x02",
 "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x70001", "Counter": "0,1"},
{"EventName": "TOPDOWN_RETIRING.ALL", "EventCode": "0x00", "UMask": "0x07", "Counter": "Fixed counter 6"}]}"#;
const MATRIX: &str = r#"[{"MATRIX_REQUEST": "WRITE", "MATRIX_RESPONSE": "Null", "MATRIX_VALUE": "0x0002"},
{"MATRIX_REQUEST": "Null", "MATRIX_RESPONSE": "ANY_RESPONSE", "MATRIX_VALUE": "0x000001 "}]"#;

fn perfmon() -> Machine {
    let files = Machine::without_pmu();
    files
        .write("mapfile.csv", MAPFILE)
        .write("NEW/events/new_core.json", CORE);
    files
        .write("NEW/events/new_matrix.json", MATRIX)
        .write("NEW/metrics/new.json", "{}");
    files
}

#[test]
fn an_unknown_intel_cpu_works_from_its_table() {
    let files = perfmon();
    let catalogue = with_tables(CPU, files.0.path());
    let event = one(&catalogue, "wide.one");
    assert_eq!(
        (event.encodings[0].config, event.description.as_str()),
        (0x310_0200_112a, "A wide one")
    );
    assert_eq!(event.encodings[0].constraints.general, Some(0b10_0000_0101));
    assert_eq!(event.source, files.0.path().display().to_string());
    let fixed = one(&catalogue, "TOPDOWN_RETIRING.ALL").encodings.remove(0);
    let on_sixth = Constraints {
        general: Some(0),
        fixed: Some(6),
        ..Constraints::default()
    };
    assert_eq!((fixed.config, fixed.constraints), (0x700, on_sixth));
    assert_eq!(
        configs(
            &catalogue,
            "OFFCORE_RESPONSE:request=READ:response=HIT.ANY:u"
        ),
        (0x1b7, 0x70001)
    );
    assert_eq!(
        configs(&catalogue, "OFFCORE_RESPONSE.READ.HIT.ANY_1"),
        (0x2b7, 0x70001)
    );
    assert_eq!(
        configs(&catalogue, "OFFCORE_RESPONSE.WRITE.ANY_RESPONSE"),
        (0x1b7, 0x10002)
    );
    assert_says(
        &refusal(
            &with_tables("GenuineIntel-6-FE-1", files.0.path()),
            "WIDE.ONE",
        ),
        &["old_core.json is missing"],
    );
    assert_says(
        &refusal(
            &with_tables("GenuineIntel-6-FD", files.0.path()),
            "WIDE.ONE",
        ),
        &["has no table for"],
    );
}

#[test]
fn tables_as_windows_saves_them_read_the_same() {
    let files = perfmon();
    files.write(
        "mapfile.csv",
        &format!("\u{feff}{}\r\n,,,\r\n", MAPFILE.replace('\n', "\r\n")),
    );
    files.write("NEW/events/new_core.json", &format!("\u{feff}{CORE}"));
    assert_eq!(
        configs(&with_tables(CPU, files.0.path()), "WIDE.ONE").0,
        0x310_0200_112a
    );
}

#[test]
fn the_kernels_layout_works_for_amd_and_arm() {
    let files = Machine::without_pmu();
    files.write(
        "arch/x86/mapfile.csv",
        "AuthenticAMD-30-[0-3],v1,first,core\nAuthenticAMD-30-[[:xdigit:]]+,v1,rest,core",
    );
    files.write(
        "arch/x86/first/a.json",
        r#"[{"EventName": "op.x", "EventCode": "0x28f", "UMask": "0x04"}, {"MetricName": "m"}]"#,
    );
    files.write("arch/x86/first/metricgroups.json", r#"{"Group": "text"}"#);
    files.write(
        "arch/x86/rest/a.json",
        r#"[{"EventName": "op.x", "EventCode": "0x01"}]"#,
    );
    files.write(
        "arch/arm64/mapfile.csv",
        "# MIDR\n0x00000000990f1230,v1,maker/core,core",
    );
    files.write("arch/arm64/common.json", r#"[{"EventName": "A_B", "EventCode": "0x4005"}, {"EventName": "UNUSED", "EventCode": "0x1"}]"#);
    files.write(
        "arch/arm64/maker/core/a.json",
        r#"[{"ArchStdEvent": "A_B"}]"#,
    );
    let on = |cpu| with_tables(cpu, files.0.path());
    assert_eq!(
        configs(&on("AuthenticAMD-30-2"), "op.x"),
        (0x2_0000_048f, 0)
    );
    assert_eq!(configs(&on("AuthenticAMD-30-21"), "op.x"), (1, 0));
    assert_eq!(configs(&on("0x992f1234"), "a_b"), (0x4005, 0));
    assert!(!on("0x992f1234").knows("UNUSED"));
}

#[test]
fn a_malformed_table_names_the_file_and_the_place() {
    let core = "NEW/events/new_core.json";
    for (file, text, parts) in [
        (
            core,
            CORE.replace("0X2A", "0xZZ"),
            ["new_core.json:2:", "0xZZ"],
        ),
        (core, CORE[..60].to_owned(), ["new_core.json:", "malformed"]),
        (
            core,
            CORE.replace("\"17\"", "\"0x11111\""),
            ["new_core.json:2:", "WIDE.ONE: its UMask"],
        ),
        (
            core,
            CORE.replace("\"EventName\": \"TOPDOWN_RETIRING.ALL\",", ""),
            ["new_core.json", "entry 3 has no EventName"],
        ),
        (
            core,
            r#"[{"EventName": "WIDE.ONE"}]"#.to_owned(),
            ["new_core.json:1:", "no EventCode"],
        ),
        (core, "[".repeat(100_000), ["new_core.json:1:", "malformed"]),
        (
            "mapfile.csv",
            format!("{MAPFILE}\r\nGenuineIntel-6-FE,V1"),
            ["mapfile.csv:7:", "four columns"],
        ),
        (
            "mapfile.csv",
            MAPFILE.replace("[01]", "[01"),
            ["mapfile.csv:2:", "not a pattern"],
        ),
        (
            "mapfile.csv",
            MAPFILE.replace("/OLD", "/.."),
            ["mapfile.csv:2:", "not a path below"],
        ),
    ] {
        let files = perfmon();
        files.write(file, &text);
        let catalogue = with_tables(CPU, files.0.path());
        let errors = catalogue
            .resolve(&["WIDE.ONE,WIDE.TWO".into()])
            .unwrap_err();
        assert_eq!(errors.len(), 1);
        assert_says(&errors[0].to_string(), &parts);
        assert!(catalogue.knows("cycles:u"), "generic events read no table");
    }
    assert_says(
        &refusal(&with_tables(CPU, Machine::without_pmu().0.path()), "A.B"),
        &["no mapfile.csv"],
    );
}

#[test]
fn fetched_tables_serve_later_look_ups_and_a_bad_fetch_changes_nothing() {
    let (mirror, home) = (perfmon(), Machine::without_pmu());
    let cache = home.0.path().join("cache");
    let fetch_for = |cpu: &str| {
        fetch(
            &TableDirectory(mirror.0.path().into()),
            &cpu.parse().unwrap(),
            &cache,
        )
    };
    let catalogue =
        || Catalogue::for_cpu(Some(CPU.parse().unwrap()), None).under_root(home.0.path());
    assert!(!catalogue().knows("WIDE.ONE"));

    let fetched = fetch_for(CPU).unwrap();
    assert_eq!(
        (fetched.files, fetched.events, fetched.absent.len()),
        (3, 3, 1)
    );
    assert_eq!(configs(&catalogue(), "WIDE.ONE").0, 0x310_0200_112a);

    mirror.write("NEW/events/new_core.json", &CORE.replace("0X2A", "0x2b"));
    mirror.write("NEW/events/new_matrix.json", &MATRIX[..40]);
    assert_says(
        &fetch_for(CPU).unwrap_err().to_string(),
        &["new_matrix.json"],
    );
    assert_says(
        &fetch_for("GenuineIntel-6-FE-0").unwrap_err().to_string(),
        &["old_core.json"],
    );
    assert_says(
        &fetch_for("GenuineIntel-6-FD").unwrap_err().to_string(),
        &["does not list"],
    );
    assert_eq!(configs(&catalogue(), "WIDE.ONE").0, 0x310_0200_112a);

    mirror.write("NEW/events/new_matrix.json", MATRIX);
    fetch_for("GenuineIntel-6-FE-3").unwrap();
    assert_eq!(configs(&catalogue(), "WIDE.ONE").0, 0x310_0200_112b);
    assert_eq!(std::fs::read_dir(&cache).unwrap().count(), 1);
}

#[test]
fn a_mapfile_may_have_another_separator_but_not_another_order() {
    let files = perfmon();
    for separator in [";", "\t"] {
        files.write("mapfile.csv", &MAPFILE.replace(',', separator));
        one(&with_tables(CPU, files.0.path()), "WIDE.ONE");
    }
    files.write("mapfile.csv", "Filename,Version,Family-model,EventType");
    let refusal = refusal(&with_tables(CPU, files.0.path()), "WIDE.ONE");
    assert_says(&refusal, &["mapfile.csv:1", "columns must start with"]);
}

#[test]
fn rows_and_bytes_have_limits_for_a_file_and_for_a_cpu() {
    let rows = |count: usize| format!("[{}{{}}]", "{},".repeat(count - 1));
    for (mentions, table, limit) in [
        (1, rows(50_001), "more than 50000 rows"),
        (2, rows(25_001), "limit of 50000 rows"),
        (65, " ".repeat(1 << 20) + "[]", "limit of 64 MiB"),
        (50_001, rows(1), "more than 50000 rows"),
    ] {
        let files = Machine::without_pmu();
        let mapfile = "GenuineIntel-6-FE,V1,/core.json,core\n".repeat(mentions);
        files
            .write("mapfile.csv", &mapfile)
            .write("core.json", &table);
        assert_says(
            &refusal(&with_tables(CPU, files.0.path()), "WIDE.ONE"),
            &[limit],
        );
    }
}

#[test]
fn a_fetched_cpu_neither_answers_for_another_nor_stands_in_its_way() {
    let (mirror, home) = (Machine::without_pmu(), Machine::without_pmu());
    let rows = "AuthenticAMD-30-[0-3],v1,first,core\nAuthenticAMD-30-[[:xdigit:]]+,v1,rest,core";
    mirror
        .write("mapfile.csv", rows)
        .write(
            "first/a.json",
            r#"[{"EventName": "op.x", "EventCode": "1"}]"#,
        )
        .write(
            "rest/a.json",
            r#"[{"EventName": "op.x", "EventCode": "2"}]"#,
        );
    let (first, rest) = ("AuthenticAMD-30-2", "AuthenticAMD-30-21");
    let (store, cache) = (
        TableDirectory(mirror.0.path().into()),
        home.0.path().join("cache"),
    );
    let fetch_for = |cpu: &str| fetch(&store, &cpu.parse().unwrap(), &cache).unwrap();
    let on = |cpu: &str| Catalogue::for_cpu(cpu.parse().ok(), None).under_root(home.0.path());

    fetch_for(rest);
    assert!(!on(first).knows("op.x"));
    let spoilt = fetch_for(first).directory.join("mapfile.csv");
    assert_eq!(configs(&on(first), "op.x"), (1, 0));

    std::fs::write(spoilt, "rubbish").unwrap();
    assert_eq!(configs(&on(rest), "op.x"), (2, 0));
    assert!(on(rest).metric_files().is_ok());
    assert_says(
        &refusal(&on(first), "op.x"),
        &["mapfile.csv:1", "passed over"],
    );
}

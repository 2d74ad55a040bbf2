//! Events files as people save them.

use crate::support::{Machine, assert_says};

/// The names, or all of the messages.
#[cfg(test)]
fn read(bytes: &[u8]) -> Result<Vec<String>, String> {
    let machine = Machine::without_pmu();
    let path = machine.0.path().join("events.txt");
    std::fs::write(&path, bytes).unwrap();
    match machine.catalogue().resolve_all(&[], &[path]) {
        (events, errors) if errors.is_empty() => Ok(events.into_iter().map(|e| e.name).collect()),
        (_, errors) => Err(errors.iter().map(|error| format!("{error}\n")).collect()),
    }
}

#[test]
fn every_way_to_save_a_list_reads_the_same() {
    let clean = "cs\nInstructions Retired\nfaults:u\n";
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved: [Vec<u8>; 7] = [
        clean.into(),
        utf16,
        "\u{feff}cs\r\n\r\nInstructions Retired\r\nfaults:u".into(),
        "cs\rInstructions Retired\rfaults:u\r".into(),
        "\"cs\";\n“Instructions Retired”,,\n,,\n\u{a0}faults:u\t\n".into(),
        "cs, Instructions Retired; faults:u".into(),
        b"# f\xfcr die Simulation\n  cs # switches\nInstructions Retired\nfaults:u#\n".into(),
    ];
    for bytes in saved {
        assert_eq!(
            read(&bytes).unwrap(),
            ["cs", "Instructions Retired", "faults:u"],
            "{bytes:?}"
        );
    }
}

#[test]
fn every_fault_has_its_file_and_line() {
    let messages = read(b"cs\r\n\r\nfualts\r\n{cycles\r\ncs:sa=x\r\n").unwrap_err();
    assert_says(
        &messages,
        &[
            "events.txt:3: fualts",
            "events.txt:4: cannot read",
            "events.txt:5:",
        ],
    );
    assert_says(
        &read(b"# nothing\n").unwrap_err(),
        &["events.txt", "names no event"],
    );
    assert_says(&read(b"c\0s\0").unwrap_err(), &["line 1 is not text"]);
}

#[test]
fn a_file_past_the_limits_is_refused() {
    assert_says(
        &read(&vec![b'x'; 2 << 20]).unwrap_err(),
        &["larger than 1 MiB"],
    );
    assert_says(
        &read(&vec![b'x'; 2000]).unwrap_err(),
        &["longer than 1024 bytes"],
    );
    assert_says(
        &read("r1\n".repeat(10_001).as_bytes()).unwrap_err(),
        &["more than 10000 events"],
    );
}

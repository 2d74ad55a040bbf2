//! Go's own table, against the DWARF of the same program, and damaged.

use std::fs;
use std::sync::Arc;

use object::{Object, ObjectSection};
use pitot_symbols::{Binary, Symbolizer};

use crate::corruption::{Random, exercise};
use crate::workshop::Workshop;

fn workshop() -> Workshop {
    Workshop::after(
        "printf 'package main\\nfunc main() {}\\n' > empty.go
         export XDG_CONFIG_HOME=$PWD GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local
         mkdir -p go/telemetry; echo off > go/telemetry/mode
         go build -o program empty.go; strip -o stripped program
         objcopy --rename-section .gopclntab=.a --rename-section .go.buildinfo=.b \
             --rename-section .note.go.buildid=.note.c program disguised",
    )
}

#[test]
#[ignore = "needs Go"]
fn a_stripped_program_has_the_lines_and_inlined_calls_of_its_dwarf() {
    let workshop = workshop();
    assert!(!workshop.binary("disguised").is_go());
    let [mut by_table, mut by_dwarf] = ["stripped", "disguised"].map(|it| workshop.symbolizer(it));
    let (mut inlined, range) = (0, workshop.symbol("program", "runtime.mallocgc"));
    let rows = by_table.lines(range.clone());
    for address in range.clone() {
        let (found, expected) = (by_table.lookup(address), by_dwarf.lookup(address));
        assert_eq!(found, expected, "{address:#x}");
        let row = rows.iter().rfind(|row| row.address <= address).unwrap();
        let frame = &found.frames[0];
        assert_eq!(
            (Some(&row.file), Some(row.line)),
            (frame.file.as_ref(), frame.line)
        );
        inlined += usize::from(found.frames.len() > 2);
    }
    assert!(inlined > 0);
}

#[test]
#[ignore = "needs Go"]
fn a_damaged_table_causes_no_panic() {
    let workshop = workshop();
    let original = fs::read(workshop.path("stripped")).unwrap();
    let file = object::File::parse(&*original).unwrap();
    let range = |name| file.section_by_name(name).unwrap().file_range().unwrap();
    let (table, variables) = (range(".gopclntab"), range(".noptrdata"));
    let code = workshop.symbol("program", "runtime.mallocgc");
    let addresses: Vec<u64> = (code.start..).step_by(1009).take(60).collect();
    let mut random = Random(1);
    for round in 0..150 {
        let mut bytes = original.clone();
        let ((start, len), count) =
            [(table, 20_000), ((table.0, 72), 1), (variables, 200)][round % 3];
        for _ in 0..count {
            bytes[start as usize + random.below(len as usize)] = random.below(256) as u8;
        }
        exercise(Binary::from_image(bytes).unwrap(), &addresses);
    }
    let mut whole = Symbolizer::new(Arc::new(Binary::from_image(original).unwrap()));
    assert!(!whole.lookup(code.start).frames.is_empty());
}

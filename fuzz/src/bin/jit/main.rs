//! A jitdump or a perf map, read in two steps as while it grows, through to looking code up.
//! The parsers are private, so their files are compiled in here.

#![no_main]
#![allow(dead_code)]

#[path = "../../../../crates/ingest/src/runtime/jit/dump.rs"]
mod dump;
#[path = "../../../../crates/ingest/src/runtime/jit/names.rs"]
mod names;
#[path = "../../../../crates/ingest/src/runtime/jit/perf_map.rs"]
mod perf_map;
#[path = "../../../../crates/ingest/src/runtime/jit/table.rs"]
mod table;

mod module {
    pub struct Module;
}

mod runtime {
    use pitot_unwind::{Frame, hotspot::Scope};

    pub struct Generated;

    impl Generated {
        pub fn frame(&self, _: pitot_result::ModuleKind, _: Vec<Scope>) -> Frame {
            unreachable!()
        }
    }
}

use table::{Code, Found, Table};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let (mut table, mut ends) = (Table::default(), Vec::new());
    let mut add = |code: Code, made| {
        ends.extend([code.range.start, code.range.end - 1]);
        // A piece costs time for each KiB, and large ones would take all of it.
        if code.range.end - code.range.start < 1 << 16 {
            table.add(code.into(), made);
        }
    };
    perf_map::parse(input, |code| add(code, 0..=9));
    let (mut dump, written) = (dump::Dump::default(), 0..=1 << 40);
    if let Ok(used) = dump.parse(&input[..input.len() / 2], 0, &written, &mut add) {
        let _ = dump.parse(&input[used..], used as u64, &written, &mut add);
    }
    for address in ends {
        if let Found::Code(code) = table.find(address, 5..=1 << 20) {
            code.scope(address);
        }
    }
}

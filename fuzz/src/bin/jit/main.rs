//! A jitdump or a perf map, read in two steps as while it grows, through to looking code up.
//! The parsers are private, so their files are compiled in here.

#![no_main]
#![allow(dead_code)]

#[path = "../../../../crates/runtimes/src/dotnet/names.rs"]
mod dotnet;
#[path = "../../../../crates/runtimes/src/generated.rs"]
mod generated;
#[path = "../../../../crates/runtimes/src/names.rs"]
mod names;
#[path = "../../../../crates/runtimes/src/php/names.rs"]
mod php;
#[path = "../../../../crates/runtimes/src/state.rs"]
mod state;

use perf_map::read;

pitot_fuzz::target!(read);

#[path = "../../../../crates/runtimes/src/perf_map"]
mod perf_map {
    mod jitdump;
    mod map;
    mod names;
    mod table;

    use table::{Code, Found, Table};

    pub fn read(input: &[u8]) {
        let (mut table, mut ends) = (Table::default(), Vec::new());
        let mut add = |code: Code, made| {
            ends.extend([code.range.start, code.range.end - 1]);
            // A piece costs time for each KiB, and large ones would take all of it.
            if code.range.end - code.range.start < 1 << 16 {
                table.add(code.into(), made);
            }
        };
        map::parse(input, |code| add(code, 0..=9));
        let (mut dump, written) = (jitdump::Dump::default(), 0..=1 << 40);
        if let Ok(used) = dump.parse(&input[..input.len() / 2], 0, &written, &mut add) {
            let _ = dump.parse(&input[used..], used as u64, &written, &mut add);
        }
        for address in ends {
            if let Found::Code(code) = table.find(address, 5..=1 << 20) {
                code.scope(address);
            }
        }
    }
}

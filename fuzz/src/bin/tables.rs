//! A vendor's files, through to a plan of their events and an evaluation of their metrics.
//!
//! The sections are a byte for the CPU, and then `FILES` in order.

#![no_main]

use pitot_fuzz::{catalogue, consumers, scratch, sections, write};

const FILES: [&str; 5] = [
    "mapfile.csv",
    "cpu/core.json",
    "cpu/uncore.json",
    "cpu/metrics.json",
    "standard.json",
];

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let (directory, mut sections) = (scratch(), sections(input));
    let cpu = sections.next().and_then(<[u8]>::first).map_or(0, |&c| c);
    for (name, bytes) in FILES.iter().zip(sections) {
        write(directory.join(name), bytes);
    }
    let catalogue = catalogue(cpu, Some(&directory));
    // A name in the input is more likely to be in its tables than in the built-in ones.
    let text = String::from_utf8_lossy(input);
    let named = text.split("\"EventName\":\"").skip(1);
    let names = named.filter_map(|rest| rest.split('"').next());
    let events = Vec::from_iter(names.filter_map(|name| catalogue.find(name).ok()?));
    consumers::plan(&catalogue, &events);
    let _ = catalogue.offcore_parts();
    let _ = pitot_metrics::vendor_groups(&catalogue);
    consumers::choose(&catalogue, directory.join(FILES[3]).to_str().unwrap());
}

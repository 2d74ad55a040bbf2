//! A byte for the CPU, and then one event, through to its explanation and a plan.

#![no_main]

use pitot_fuzz::{built_in_catalogue, consumers};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let Some((&cpu, name)) = input.split_first() else {
        return;
    };
    let catalogue = built_in_catalogue(cpu);
    if let Ok(Some(event)) = catalogue.find(&String::from_utf8_lossy(name)) {
        consumers::plan(catalogue, &[event]);
    }
}

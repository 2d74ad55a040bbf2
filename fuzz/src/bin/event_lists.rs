//! A byte for the CPU, and then an `-e` list or, if it has several lines, an events file.
//! The diagnosis of a wrong name is slow, which is why `event_names` is a target of its own.

#![no_main]

use pitot_fuzz::{built_in_catalogue, consumers, scratch, write};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let Some((&cpu, text)) = input.split_first() else {
        return;
    };
    let catalogue = built_in_catalogue(cpu);
    let (events, _) = match text.contains(&b'\n') {
        true => catalogue.resolve_all(&[], &[write(scratch().join("events"), text)]),
        false => catalogue.resolve_all(&[String::from_utf8_lossy(text).into()], &[]),
    };
    consumers::plan(catalogue, &events);
}

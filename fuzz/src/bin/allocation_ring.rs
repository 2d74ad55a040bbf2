//! The ring of allocations, as a program that scribbles on it leaves it, through to a report.
//!
//! The sections are the header from its 64th byte on, the stacks, and then batches of events. Each
//! event is given its check.

#![no_main]

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use pitot_fuzz::{consumers, scratch, sections};
use pitot_ingest::{
    AllocationEvents, AllocationRing, Arch, Concurrency, Config, Decoder, HeapRecord, Ingest,
    Layout,
};
use pitot_result::{Command, Machine, Manifest, PartWriter, Run, Stacks, StoredResult};

const EVENT_HEAD: u64 = 64;
const EVENTS: u64 = 4096;
const STACKS: u64 = EVENTS + (64 << 18);

pitot_fuzz::target!(read);

fn config() -> Config {
    let mut decoder = Decoder::default();
    decoder.add(0, Layout::default());
    let quirks = vec![Default::default(); 2];
    Config {
        allocations: Some(AllocationEvents {
            allocated: 0,
            peak: 1,
        }),
        ..Config::for_replay(Arch::X86_64, decoder, quirks, Concurrency::for_cpus(1))
    }
}

fn write_event(file: &File, index: u64, event: &[u8; 56]) {
    let words = event.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
    let check = words.fold(index + 1, |check, word| {
        ((check ^ check >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(word)
    });
    let bytes = [&event[..], &check.to_ne_bytes()].concat();
    file.write_all_at(&bytes, EVENTS + 64 * index).unwrap();
    (file.write_all_at(&(index + 1).to_ne_bytes(), EVENT_HEAD)).unwrap();
}

fn read(input: &[u8]) {
    let (directory, events) = (scratch(), AllocationEvents::definitions());
    let names = Vec::from_iter(events.iter().map(|event| event.name.clone()));
    let mut run = Run::pending(1, events.into(), Stacks::Auto);
    let (command, machine) = (Command::default(), Machine::default());
    let manifest = Manifest::new("job".into(), command, machine, names, vec![run.clone()]);
    let output = directory.join("out");
    let mut part = PartWriter::create(Some(&output), manifest).unwrap();
    let (ingest, mut feeds) = Ingest::start(config(), part.start_run(&mut run).unwrap()).unwrap();

    let file = Arc::new(File::create_new(directory.join("ring")).unwrap());
    file.set_len(AllocationRing::BYTES).unwrap();
    let mut ring = AllocationRing::new(file.clone(), Arch::X86_64, 4096, 0);
    // Process 7 begins a program.
    let exec = [
        56 << 48 | 1 << 45 | 3,
        7 << 32 | 7,
        0x61,
        7 << 32 | 7,
        1,
        0,
        0,
    ];
    feeds[0].push(exec.map(u64::to_ne_bytes).as_flattened());
    feeds[0].push_heap(2, HeapRecord::Window { is_on: true });
    let (mut sections, mut index) = (sections(input), 0);
    let [header, stacks] = [(); 2].map(|()| sections.next().unwrap_or_default());
    file.write_all_at(stacks, STACKS).unwrap();
    for batch in sections {
        for event in batch.as_chunks().0 {
            write_event(&file, index, event);
            index += 1;
        }
        ring.read(&mut feeds[0], || 1 << 30);
    }
    file.write_all_at(header, EVENT_HEAD).unwrap();
    ring.read(&mut feeds[0], || 1 << 30);
    drop(feeds);

    let mut ingested = ingest.finish().unwrap();
    assert!(ingested.is_whole);
    ingested.log.flush().unwrap();
    consumers::report(&StoredResult::open(&output).unwrap(), input.len() as u8);
}

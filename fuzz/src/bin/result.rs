//! A result whose checksums are all sound, through to its reports.
//!
//! The first section picks the report. Each other is a byte and a payload: `M` starts a part
//! with its manifest, `L` starts the part's next log, and any other byte is a chunk's kind.

#![no_main]

use pitot_fuzz::{consumers, scratch, sections, write};
use pitot_result::{Batch, Cells, Column, ColumnType, Part, Run, StoredResult};

pitot_fuzz::target!(read);

fn read(input: &[u8]) {
    let (directory, mut sections) = (scratch(), sections(input));
    let choice = sections.next().and_then(<[u8]>::first).map_or(0, |&c| c);
    let mut files = Vec::<(String, Vec<u8>)>::new();
    let (mut part, mut run, mut sequence) = (-1, 0, 0);
    for (&kind, payload) in sections.filter_map(<[u8]>::split_first) {
        match (kind, files.last_mut()) {
            (b'M', _) => {
                (part, run) = (part + 1, 0);
                files.push((format!("part-{part}/manifest.json"), envelope(payload)));
            }
            (b'L', _) => {
                (run, sequence) = (run + 1, 0);
                files.push((format!("part-{part}/run-{run:03}.1.log"), Vec::new()));
            }
            (_, Some((_, log))) if run > 0 => {
                log.extend(chunk(kind, sequence, payload));
                sequence += 1;
            }
            _ => {}
        }
    }
    for (name, bytes) in files {
        write(directory.join(name), &bytes);
    }
    if let Ok(result) = StoredResult::open(&directory) {
        consumers::report(&result, choice);
        let part = &result.parts[0];
        (part.manifest.runs.iter()).for_each(|run| follow_references(part, run));
    }
}

/// Whatever a span or a further column refers to must be in the tables.
fn follow_references(part: &Part, run: &Run) {
    let mut used = Vec::new();
    let known = |columns: &[Column], cells: &Cells, row| {
        let typed = |(at, column): (usize, &Column)| Some((column.value_type, cells.get(at, row)?));
        Vec::from_iter(columns.iter().enumerate().filter_map(typed))
    };
    let contents = part.read_batches(run, &mut |batch| match batch {
        Batch::Samples(samples, cells) => {
            for (row, sample) in samples.iter().enumerate() {
                used.extend(known(
                    &run.events[sample.event as usize].columns,
                    cells,
                    row,
                ));
            }
        }
        Batch::Spans(kind, spans, cells) => {
            for (row, span) in spans.iter().enumerate() {
                assert!(span.start_us <= span.end_us);
                used.push((ColumnType::Thread, span.thread.into()));
                used.extend(known(&kind.columns, cells, row));
            }
        }
    });
    for (value_type, value) in used {
        let length = match value_type {
            ColumnType::Number | ColumnType::Address => continue,
            ColumnType::Text => contents.tables.strings.len(),
            ColumnType::Thread => contents.tables.threads.len(),
            ColumnType::Stack => contents.tables.stacks.len(),
            ColumnType::Other => 0,
        };
        assert!(value < length as u64);
    }
}

fn envelope(manifest: &[u8]) -> Vec<u8> {
    let start = format!(r#"{{"crc32":{},"manifest":"#, crc32fast::hash(manifest));
    [start.as_bytes(), manifest, b"}"].concat()
}

fn chunk(kind: u8, sequence: u32, payload: &[u8]) -> Vec<u8> {
    // A zstd frame of one raw block: a compressor would take much of the time.
    let block = ((payload.len() as u32) << 3 | 1).to_le_bytes();
    let stored = [b"\x28\xb5\x2f\xfd\x00\x38", &block[..3], payload].concat();
    let words = [
        u32::from_le_bytes(*b"\x89PTC"),
        kind.into(),
        sequence,
        stored.len() as u32,
        payload.len() as u32,
        crc32fast::hash(&stored),
    ];
    let header = words.map(u32::to_le_bytes).concat();
    [
        &header[..],
        &crc32fast::hash(&header).to_le_bytes(),
        &stored,
    ]
    .concat()
}

//! Samples with further columns, spans and series read back as they were written: from a finished
//! result, from a pack, and from what a killed recorder left.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use pitot_result::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// How many threads, stacks and texts there are.
const IDS: u64 = 3;
const TYPES: [ColumnType; 5] = [
    ColumnType::Number,
    ColumnType::Address,
    ColumnType::Text,
    ColumnType::Thread,
    ColumnType::Stack,
];

/// Events and kinds of span have as many further columns as their number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Sample(Sample, Vec<Cell>),
    Span(Span, Vec<Cell>),
    Point(Subject, u64, u64),
}

fn columns(count: usize) -> Vec<Column> {
    Vec::from_iter(TYPES[..count].iter().map(|&own| Column::new("c", own)))
}

fn row() -> impl Strategy<Value = Row> {
    let number = || prop_oneof![0..50u64, any::<u64>(), Just(u64::MAX)];
    let cell = |at| {
        prop::option::of(if at < 2 {
            number().boxed()
        } else {
            (0..IDS).boxed()
        })
    };
    let cells = Vec::from_iter((0..TYPES.len()).map(cell));
    let ids = [0..IDS as u32, 0..IDS as u32];
    (0..3, 0..=TYPES.len(), cells, ids, number(), number()).prop_map(
        |(shape, width, mut cells, [thread, stack], a, b)| {
            cells.truncate(width);
            let (event, start_us, end_us) = (width as u32, a.min(b), a.max(b));
            match shape {
                0 => Row::Sample(
                    Sample {
                        event,
                        thread,
                        time_us: a,
                        cpu: 1,
                        period: b,
                        stack,
                    },
                    cells,
                ),
                1 => Row::Span(
                    Span {
                        thread,
                        start_us,
                        end_us,
                    },
                    cells,
                ),
                _ => Row::Point(
                    event.checked_sub(1).map_or(Subject::Run, Subject::Event),
                    a,
                    b,
                ),
            }
        },
    )
}

fn start(path: &Path) -> (PartWriter, Run, LogWriter) {
    let event = |width: usize| Event {
        name: width.to_string(),
        unit: Unit::Nanoseconds,
        rate: Rate::Period(1),
        user: true,
        kernel: false,
        measures: Measure::WaitTime,
        columns: columns(width),
    };
    let mut run = Run::pending(1, (0..=TYPES.len()).map(event).collect(), Stacks::Auto);
    let (command, machine, events, runs) = Default::default();
    let manifest = Manifest::new("job".into(), command, machine, events, runs);
    let mut part = PartWriter::create(Some(path), manifest).unwrap();
    part.manifest_mut().recorder = None;
    let mut log = part.start_run(&mut run).unwrap();
    for id in 0..IDS as u32 {
        log.define_thread(
            id,
            Thread {
                process: 0,
                tid: id,
                name: "t".into(),
                role: None,
            },
        );
        let frame = log.add_frame(Frame {
            module: 0,
            address: id.into(),
        });
        log.add_stack(Caller::End(StackEnd::Root), frame);
        log.string(&id.to_string().into());
    }
    (part, run, log)
}

fn add(log: &mut LogWriter, row: &Row) {
    match *row {
        Row::Sample(sample, ref cells) => log.add_sample_with(sample, cells),
        Row::Span(span, ref cells) => {
            let kind = SpanKind {
                name: "task".into(),
                columns: columns(cells.len()),
            };
            log.add_span(&kind, span, cells);
        }
        Row::Point(subject, time_us, value) => {
            let series = Series {
                name: "size".into(),
                unit: Unit::Bytes,
                subject,
            };
            log.add_point(&series, Point { time_us, value });
        }
    }
}

/// In order, with the ids that were written.
fn read(path: &Path) -> (Vec<Row>, RunContents) {
    let result = StoredResult::open(path).unwrap();
    let (part, mut rows) = (&result.parts[0], Vec::new());
    let cells = |all: &Cells, width, row| Vec::from_iter((0..width).map(|at| all.get(at, row)));
    let contents = part.read_batches(&part.manifest.runs[0], &mut |batch| match batch {
        Batch::Samples(samples, all) => rows.extend(
            (0..)
                .zip(samples)
                .map(|(at, &it)| Row::Sample(it, cells(all, it.event as usize, at))),
        ),
        Batch::Spans(kind, spans, all) => rows.extend(
            (0..)
                .zip(spans)
                .map(|(at, &it)| Row::Span(it, cells(all, kind.columns.len(), at))),
        ),
    });
    let tables = &contents.tables;
    let thread = |at: u32| tables.threads[at as usize].tid;
    let stack = |at: u32| tables.frames[tables.stacks[at as usize].frame as usize].address as u32;
    for row in &mut rows {
        let cells = match row {
            Row::Sample(it, cells) => {
                (it.thread, it.stack) = (thread(it.thread), stack(it.stack));
                cells
            }
            Row::Span(it, cells) => {
                it.thread = thread(it.thread);
                cells
            }
            Row::Point(..) => continue,
        };
        for (cell, own) in cells.iter_mut().zip(TYPES) {
            *cell = cell.map(|value| match own {
                ColumnType::Text => tables.strings[value as usize].parse().unwrap(),
                ColumnType::Thread => thread(value as u32).into(),
                ColumnType::Stack => stack(value as u32).into(),
                _ => value,
            });
        }
    }
    for (series, points) in &contents.series {
        rows.extend(
            points
                .iter()
                .map(|it| Row::Point(series.subject, it.time_us, it.value)),
        );
    }
    rows.sort();
    (rows, contents)
}

fn sorted(flushes: &[Vec<Row>]) -> Vec<Row> {
    let mut rows = flushes.concat();
    rows.sort();
    rows
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn rows_survive_a_kill_an_end_and_a_pack(
        flushes in prop::collection::vec(prop::collection::vec(row(), 0..40), 1..5)
    ) {
        let directory = tempfile::tempdir().unwrap();
        let (path, packed) = (directory.path().join("r"), directory.path().join("r.pitot"));
        let (mut part, mut run, mut log) = start(&path);
        for (flushed, rows) in flushes.iter().enumerate() {
            rows.iter().for_each(|row| add(&mut log, row));
            let (found, contents) = read(&path);
            prop_assert_eq!(found, sorted(&flushes[..flushed]));
            prop_assert_eq!((contents.run.status, contents.damage), (RunStatus::Interrupted, vec![]));
            log.flush().unwrap();
        }
        run.status = RunStatus::Complete;
        part.finish_run(&mut run, log).unwrap();
        part.close().unwrap();
pack(std::slice::from_ref(&path), &packed, &PackOptions::default()).unwrap();
        for path in [path, packed] {
            let (found, contents) = read(&path);
            prop_assert_eq!(found, sorted(&flushes));
            prop_assert_eq!((contents.run.status, contents.damage), (RunStatus::Complete, vec![]));
        }
    }
}

#[test]
fn a_kill_in_the_middle_of_a_write_leaves_only_true_rows() {
    let directory = tempfile::tempdir().unwrap();
    let (_part, _, mut log) = start(directory.path());
    let sample = Sample {
        event: 5,
        thread: 1,
        time_us: 7,
        cpu: 0,
        period: 9,
        stack: 2,
    };
    let span = Span {
        thread: 2,
        start_us: 3,
        end_us: 8,
    };
    let cells = vec![Some(2); 5];
    let rows = [
        Row::Sample(sample, cells.clone()),
        Row::Span(span, cells),
        Row::Point(Subject::Run, 1, 2),
    ];
    rows.iter().for_each(|row| add(&mut log, row));
    log.flush().unwrap();
    let file = directory.path().join("part-0/run-001.1.log");
    let file = fs::File::options().write(true).open(file).unwrap();
    let mut counts = Vec::new();
    for length in (0..=file.metadata().unwrap().len()).rev() {
        file.set_len(length).unwrap();
        let (found, contents) = read(directory.path());
        assert!(
            rows.starts_with(&found) && contents.damage.is_empty(),
            "{length}"
        );
        counts.push(found.len());
    }
    counts.dedup();
    assert_eq!(counts, [3, 2, 1, 0]);
}

#[test]
fn a_flood_of_rows_is_cut_into_chunks_that_a_reader_takes() {
    let directory = tempfile::tempdir().unwrap();
    let (_part, _, mut log) = start(directory.path());
    let spread = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let rows = Vec::from_iter((0..120_000).map(|number| {
        let span = Span {
            thread: 0,
            start_us: number,
            end_us: spread(number).max(number),
        };
        Row::Span(span, vec![Some(spread(number)); 2])
    }));
    rows.iter().for_each(|row| add(&mut log, row));
    log.flush().unwrap();
    assert!(read(directory.path()).0 == rows);
}

#[test]
fn a_killed_run_keeps_its_losses_and_when_they_were() {
    let directory = tempfile::tempdir().unwrap();
    let (_part, _, mut log) = start(directory.path());
    let losses = |lost| {
        vec![
            Loss::default(),
            Loss {
                lost,
                throttled: 0,
                thinned: 2 * lost,
            },
        ]
    };
    for (time_us, lost) in [(10, 3), (30, 8)] {
        log.set_losses(losses(1));
        log.add_sample(Sample {
            event: 0,
            thread: 0,
            time_us,
            cpu: 0,
            period: 1,
            stack: 0,
        });
        log.set_losses(losses(lost));
        log.flush().unwrap();
    }
    let (rows, contents) = read(directory.path());
    assert_eq!(contents.losses[..2], losses(8));
    let point = |time_us, lost| Row::Point(Subject::Event(1), time_us, lost);
    let expected = [point(10, 3), point(10, 6), point(30, 8), point(30, 16)];
    assert_eq!(rows[2..], expected);
}

//! A result reads back as it was written, and no damage changes a figure without a word.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

use pitot_result::Diagnostic;
use pitot_result::*;

const SAMPLES_PER_FLUSH: u64 = 20;

fn write_result(path: &Path, job: &str) {
    let event = Event {
        name: "cycles".into(),
        unit: Unit::Events,
        rate: Rate::Period(7),
        user: true,
        kernel: false,
        measures: Measure::Cycles,
        columns: Vec::new(),
    };
    let mut run = Run::pending(1, vec![event], Stacks::Auto);
    let manifest = Manifest::new(
        job.into(),
        Command::default(),
        Machine::default(),
        vec!["cycles".into()],
        vec![run.clone()],
    );
    let mut part = PartWriter::create(Some(path), manifest).unwrap();
    let mut log = part.start_run(&mut run).unwrap();
    log.define_module(0, Module::pseudo(ModuleKind::Binary, "/bin/sim"));
    log.define_process(
        0,
        Process {
            pid: 9,
            name: "sim".into(),
            command: None,
        },
    );
    let mut caller = Caller::End(StackEnd::Root);
    for (step, function) in (0..).zip(["main", "solve", "dot"]) {
        log.define_thread(
            0,
            Thread {
                process: 0,
                tid: 9,
                name: function.into(),
                role: None,
            },
        );
        let frame = log.add_frame(Frame {
            module: 0,
            address: 0x1000 + step,
        });
        let stack = log.add_stack(caller, frame);
        caller = Caller::Stack(stack);
        for time_us in (0..SAMPLES_PER_FLUSH).map(|index| step * 1000 + index * 3) {
            log.add_sample(Sample {
                event: 0,
                thread: 0,
                time_us,
                cpu: 1,
                period: 7 + step,
                stack,
            });
        }
        let source = vec![SourceFrame {
            function: function.into(),
            file: Some("sim.c".into()),
            line: Some(3),
            local_to: None,
        }];
        log.name_frame(
            frame,
            0x1000 + step,
            &FrameName {
                function_start: Some(0x1000),
                source,
            },
        );
        log.flush().unwrap();
    }
    run.status = RunStatus::Complete;
    let totals = vec![Totals {
        samples: 3 * SAMPLES_PER_FLUSH,
        ..Totals::default()
    }];
    run.outcome = Some(Outcome {
        totals,
        ..Outcome::default()
    });
    part.finish_run(&mut run, log).unwrap();
    part.close().unwrap();
}

struct Reading {
    /// A line of text for each sample.
    samples: Vec<String>,
    status: RunStatus,
    damage: Vec<Diagnostic>,
}

fn read(path: &Path) -> Reading {
    let result = StoredResult::open(path).unwrap();
    let part = &result.parts[0];
    let mut samples = Vec::new();
    let contents = part.read_run(&part.manifest.runs[0], &mut |batch| {
        samples.extend_from_slice(batch)
    });
    let tables = &contents.tables;
    let describe = |sample: &Sample| {
        let name = |frame: u32| {
            tables.names[frame as usize]
                .as_ref()
                .map_or("?", |name| &name.source[0].function)
        };
        let stack: Vec<_> = tables.walk(sample.stack).map(name).collect();
        let thread = &tables.threads[sample.thread as usize].name;
        format!(
            "{} {} {} {thread} {}",
            sample.time_us,
            sample.cpu,
            sample.period,
            stack.join("<")
        )
    };
    let damage = [result.damage.clone(), contents.damage.clone()].concat();
    Reading {
        samples: samples.iter().map(describe).collect(),
        status: contents.run.status,
        damage,
    }
}

fn fresh() -> (tempfile::TempDir, PathBuf, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    write_result(directory.path(), "job");
    let part = directory.path().join("part-0");
    (
        directory,
        part.join("manifest.json"),
        part.join("run-001.1.log"),
    )
}

#[test]
fn a_result_reads_back_whole() {
    let reading = read(fresh().0.path());
    assert_eq!(
        (reading.samples.len(), reading.status, reading.damage),
        (60, RunStatus::Complete, vec![])
    );
    assert_eq!(reading.samples[0], "0 1 7 dot main");
    assert_eq!(reading.samples[59], "2057 1 9 dot dot<solve<main");
}

#[test]
fn every_flipped_bit_of_a_log_is_reported_and_costs_one_chunk_of_samples_at_most() {
    let (directory, _, log) = fresh();
    let whole = fs::read(&log).unwrap();
    let mut file = fs::File::options().write(true).open(&log).unwrap();
    for bit in 0..whole.len() * 8 {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        std::io::Seek::rewind(&mut file).unwrap();
        std::io::Write::write_all(&mut file, &bytes).unwrap();
        let reading = read(directory.path());
        assert!(
            reading.damage[0]
                .message
                .contains("run-001.1.log is damaged"),
            "bit {bit}"
        );
        match reading.samples.len() {
            60 => {}
            40 => assert!(
                reading.damage[0].message.contains("20 of its 60 samples"),
                "bit {bit}"
            ),
            other => panic!("bit {bit} left {other} samples"),
        }
    }
}

#[test]
fn every_flipped_bit_of_a_manifest_is_reported_and_costs_nothing() {
    let (directory, manifest, _) = fresh();
    let (whole, expected) = (fs::read(&manifest).unwrap(), read(directory.path()).samples);
    for bit in 0..whole.len() * 8 {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        fs::remove_file(&manifest).unwrap();
        fs::write(&manifest, bytes).unwrap();
        let reading = read(directory.path());
        assert!(
            reading.damage[0].message.contains("rebuilt from the logs"),
            "bit {bit}"
        );
        assert_eq!(
            (&reading.samples, reading.status),
            (&expected, RunStatus::Complete),
            "bit {bit}"
        );
    }
}

#[test]
fn a_log_cut_at_any_length_says_so_and_keeps_what_came_before() {
    let (directory, _, log) = fresh();
    let file = fs::File::options().write(true).open(&log).unwrap();
    let mut counts = Vec::new();
    for length in (0..file.metadata().unwrap().len()).rev() {
        file.set_len(length).unwrap();
        let reading = read(directory.path());
        assert!(
            reading.damage[0].message.contains("cut short"),
            "{length}: {:?}",
            reading.damage
        );
        counts.push(reading.samples.len());
    }
    counts.dedup();
    assert_eq!(counts, [60, 40, 20, 0]);
}

#[test]
fn an_existing_result_is_never_overwritten() {
    let (directory, ..) = fresh();
    let manifest = StoredResult::open(directory.path())
        .unwrap()
        .parts
        .remove(0)
        .manifest;
    assert!(matches!(
        PartWriter::create(Some(directory.path()), manifest),
        Err(Error::Exists(_))
    ));
    assert_eq!(read(directory.path()).samples.len(), 60);
}

#[test]
fn parts_of_one_job_open_together_and_a_stranger_is_named() {
    let (directory, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for index in [0, 1] {
        start(directory.path(), Some(index)).unwrap();
    }
    write_result(other.path(), "other");
    fs::rename(other.path().join("part-0"), directory.path().join("part-2")).unwrap();
    let result = StoredResult::open(directory.path()).unwrap();
    assert_eq!(result.parts.len(), 2);
    assert!(
        result.damage[0]
            .message
            .contains("part-2 is from another job")
    );
}

fn start(result: &Path, rank: Option<u32>) -> Result<PartWriter, Error> {
    let (command, machine) = (Command::default(), Machine::default());
    let mut manifest = Manifest::new("job".into(), command, machine, Vec::new(), Vec::new());
    manifest.rank = rank.map(|index| Rank { index, of: None });
    PartWriter::create(Some(result), manifest)
}

#[test]
fn a_part_appears_whole_and_for_one_recorder_only() {
    for rank in [None, Some(0)].repeat(20) {
        let directory = tempfile::tempdir().unwrap();
        let result = directory.path();
        let refusals: Vec<Error> = std::thread::scope(|scope| {
            let rivals = [(); 3].map(|()| scope.spawn(|| start(result, rank)));
            while !result.join("part-0").exists() && !rivals.iter().all(|own| own.is_finished()) {
                std::thread::yield_now();
            }
            assert!(StoredResult::open(result).unwrap().damage.is_empty());
            let outcomes = rivals.into_iter().map(|rival| rival.join().unwrap());
            outcomes.filter_map(Result::err).collect()
        });
        assert_eq!(
            (refusals.len(), fs::read_dir(result).unwrap().count()),
            (2, 1)
        );
        for refusal in refusals {
            assert!(refusal.to_string().contains("already exists"), "{refusal}");
            assert_eq!(refusal.help().contains("in a job"), rank.is_some());
        }
    }
}

#[test]
fn a_recorder_that_was_killed_as_it_started_is_in_nobodys_way() {
    let directory = tempfile::tempdir().unwrap();
    let result = directory.path().join("r");
    fs::create_dir_all(result.join(".new-part-0.0")).unwrap();
    start(&result, None).unwrap().close().unwrap();
    assert!(delete(&result).unwrap().is_none() && !result.exists());
}

/// A result whose manifest a later release wrote, with these changes to its text.
fn from_later_release(changes: &[(&str, &str)]) -> tempfile::TempDir {
    let (directory, manifest, _) = fresh();
    let file: serde_json::Value = serde_json::from_slice(&fs::read(&manifest).unwrap()).unwrap();
    let mut body = file["manifest"].to_string();
    for (old, new) in [(env!("CARGO_PKG_VERSION"), "90.0.0")]
        .iter()
        .chain(changes)
    {
        assert!(body.contains(old), "{old}");
        body = body.replace(old, new);
    }
    let crc32 = crc32fast::hash(body.as_bytes());
    fs::write(
        manifest,
        format!(r#"{{"crc32":{crc32},"manifest":{body}}}"#),
    )
    .unwrap();
    directory
}

#[test]
fn what_only_a_later_release_can_read_is_newer_and_not_damaged() {
    for (old, new, said) in [
        (r#""format":2"#, r#""format":99"#, "reads up to version 2"),
        (
            r#""format":2"#,
            r#""format":2,"requires":["gpu"]"#,
            "it requires gpu",
        ),
        (r#""complete""#, r#""migrated""#, "`migrated`"),
    ] {
        let directory = from_later_release(&[(old, new)]);
        let error = StoredResult::open(directory.path()).err().unwrap();
        let message = error.to_string();
        assert!(matches!(error, Error::NewerFormat { .. }), "{message}");
        assert!(
            message.contains("pitot 90.0.0") && message.contains(said),
            "{message}"
        );
    }
}

#[test]
fn a_later_releases_additions_are_read_past_and_never_overwritten() {
    let directory = from_later_release(&[
        (
            r#""unit":"events""#,
            r#""unit":"joules","columns":[{"name":"x","type":"list"}]"#,
        ),
        (r#""measures":"cycles""#, r#""measures":"energy","new":1"#),
    ]);
    let mut result = StoredResult::open(directory.path()).unwrap();
    let manifest = result.parts.remove(0).manifest;
    let event = &manifest.runs[0].events[0];
    assert_eq!(
        (event.unit, event.measures, event.columns[0].value_type),
        (Unit::Other, Measure::Other, ColumnType::Other)
    );
    assert!(result.damage.is_empty());
    assert_eq!(read(directory.path()).samples.len(), 60);
    let reopened = PartWriter::reopen(directory.path(), manifest);
    assert!(matches!(reopened, Err(Error::NewerFormat { .. })));
}

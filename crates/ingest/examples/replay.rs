//! Replays recorded rings as if each of many CPUs had a thread of that program, and prints as
//! JSON what a sample costs each stage, in microseconds of CPU time.
//!
//! The rings come from an uncompressed perf.data of one process and one event, made with
//! `--sample-cpu`. Time is slowed until this machine keeps up, so that no stack is shed.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use pitot_ingest::{
    Arch, Concurrency, Config, Decoder, Feed, Fields, Ingest, Layout, record_kind, sample_field,
};
use pitot_result::{Command, Event, Machine, Manifest, PartWriter, Rate, Run, Stacks, Unit};

type Outcome<T> = Result<T, Box<dyn Error>>;

const USAGE: &str = "replay PERF_DATA RESULT CPUS SECONDS";
const PERIOD_NS: u64 = 1_000_000;
/// What a ring holds when its reader comes.
const SAMPLES_PER_VISIT: u64 = 10;
/// Where a sample has its thread and time, after the header, the address and the process.
const TID: usize = 20;
const TIME: usize = 24;
/// Where a mapping's record has its path.
const PATH: usize = 72;

struct Recording<'a> {
    layout: Layout,
    /// The process's start and its mappings.
    tracking: Vec<&'a [u8]>,
    samples: Vec<&'a [u8]>,
}

fn read(file: &[u8]) -> Option<Recording<'_>> {
    let word = |offset: u64| Fields(file.get(offset as usize..)?).u64();
    let attr = word(24)?;
    let layout = Layout {
        event: 0,
        sample_type: word(attr + 24)?,
        register_mask: word(attr + 80)?,
        period: PERIOD_NS,
        ..Layout::default()
    };
    let wanted = sample_field::REQUIRED & !sample_field::IDENTIFIER;
    (layout.sample_type & sample_field::REQUIRED == wanted).then_some(())?;
    let mut recording = Recording {
        layout,
        tracking: Vec::new(),
        samples: Vec::new(),
    };
    let mut rest = Fields(file.get(word(40)? as usize..)?.get(..word(48)? as usize)?);
    while let Some(header) = Fields(rest.0).u64() {
        let record = rest.bytes((header >> 48).max(8))?;
        match header as u32 {
            record_kind::SAMPLE => recording.samples.push(record),
            // Without their images, the vDSO and its like would be taken for generated code.
            record_kind::MMAP2 if record.get(PATH) != Some(&b'/') => {}
            record_kind::COMM | record_kind::MMAP2 => recording.tracking.push(record),
            _ => {}
        }
    }
    (!recording.samples.is_empty()).then_some(recording)
}

/// CPU nanoseconds by the threads' names. The main thread stands in for the readers.
fn stage_times() -> Outcome<BTreeMap<String, u64>> {
    let mut times = BTreeMap::new();
    for task in fs::read_dir("/proc/self/task")? {
        let task = task?.path();
        let (name, times_text) = (
            fs::read_to_string(task.join("comm"))?,
            fs::read_to_string(task.join("schedstat"))?,
        );
        let stage = name.trim().strip_prefix("pitot-").unwrap_or("read");
        *times.entry(stage.into()).or_default() += times_text
            .split(' ')
            .next()
            .unwrap_or_default()
            .parse::<u64>()?;
    }
    Ok(times)
}

fn start(
    recording: &Recording,
    result: &str,
    concurrency: Concurrency,
) -> Outcome<(Ingest, Vec<Feed>)> {
    let event = Event {
        name: "cpu-clock".into(),
        unit: Unit::Nanoseconds,
        rate: Rate::Period(PERIOD_NS),
        user: true,
        kernel: false,
        measures: pitot_result::Measure::CpuTime,
        columns: Vec::new(),
    };
    let mut run = Run::pending(1, vec![event], Stacks::Auto);
    let manifest = Manifest::new(
        "replay".into(),
        Command::default(),
        Machine::default(),
        vec!["cpu-clock".into()],
        vec![run.clone()],
    );
    let log = PartWriter::create(Some(result.as_ref()), manifest)?.start_run(&mut run)?;
    let mut decoder = Decoder::default();
    decoder.add(0, recording.layout);
    let mut config =
        Config::for_replay(Arch::X86_64, decoder, vec![Default::default()], concurrency);
    // A binary that seemed newer than its mapping would not be read.
    config.clock_origin = SystemTime::now();
    Ok(Ingest::start(config, log)?)
}

#[expect(clippy::print_stdout, reason = "the figures are its output")]
fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [input, result, cpus, seconds] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let (cpus, seconds): (usize, u64) = (cpus.parse()?, seconds.parse()?);
    let file = fs::read(input)?;
    let recording =
        read(&file).ok_or("not a plain perf.data with samples, made with --sample-cpu")?;
    let concurrency = Concurrency::for_cpus(cpus);
    let (ingest, mut feeds) = start(&recording, result, concurrency)?;

    let last = recording.samples[recording.samples.len() - 1];
    let mut time = Fields(&last[TIME..]).u64().unwrap_or_default() + 1_000_000_000;
    recording
        .tracking
        .iter()
        .for_each(|record| feeds[0].push(record));
    let (rounds, feed_count) = (
        seconds * 1_000_000_000 / PERIOD_NS / SAMPLES_PER_VISIT,
        feeds.len(),
    );
    let mut rings: Vec<Vec<u8>> = recording
        .samples
        .iter()
        .map(|sample| sample.to_vec())
        .collect();
    let before = stage_times()?;
    for round in 0..rounds {
        for cpu in 0..cpus {
            for step in 0..SAMPLES_PER_VISIT {
                // Each thread is at another point of the program.
                let position = (cpu * rings.len() / cpus
                    + (round * SAMPLES_PER_VISIT + step) as usize)
                    % rings.len();
                let sample = &mut rings[position];
                sample[TID..][..4].copy_from_slice(&(1 << 24 | cpu as u32).to_le_bytes());
                sample[TIME..][..8]
                    .copy_from_slice(&(time + step * PERIOD_NS + cpu as u64).to_le_bytes());
                feeds[cpu * feed_count / cpus].push(sample);
            }
        }
        time += SAMPLES_PER_VISIT * PERIOD_NS;
        for feed in &mut feeds {
            feed.advance(time - 1);
            feed.send();
        }
        while feeds[0].waiting_bytes() > 0 {
            thread::sleep(Duration::from_millis(1));
        }
    }
    let after = stage_times()?;
    drop(feeds);
    let samples = ingest.finish().ok_or("the writer died")?.samples[0];
    let cost = |(stage, ns): (&String, &u64)| {
        format!(
            r#""{stage}": {}"#,
            (ns - before.get(stage).unwrap_or(&0)) as f64 / 1e3 / samples as f64
        )
    };
    let costs: Vec<String> = after.iter().map(cost).collect();
    let Concurrency {
        feed_count,
        worker_count,
        ..
    } = concurrency;
    println!(
        r#"{{"samples": {samples}, "readers": {feed_count}, "workers": {worker_count}, "microseconds": {{{}}}}}"#,
        costs.join(", ")
    );
    Ok(())
}

//! The Firefox Profiler's processed format, with a track for each thread and event.
//!
//! A track's samples must stand together, so one run's are held at a time.

mod tables;

use std::collections::BTreeMap;
use std::io::{self, Write};

use pitot_analysis::{Profile, RunThread, Samples, Task};
use pitot_result::{Manifest, Rate, Unit};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use self::tables::Tables;
use crate::interner::{Interner, intern};

/// The profiler upgrades every earlier version of its format as it loads it.
const FORMAT_VERSION: u32 = 55;

/// By thread and event: each sample's time, node and weight.
type Tracks = BTreeMap<(u32, u32), Vec<(u64, u32, f32)>>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SampleTable {
    length: usize,
    time: Vec<f64>,
    stack: Vec<Option<usize>>,
    /// Absent if each is 1.
    weight: Option<Vec<f32>>,
    weight_type: &'static str,
}

#[derive(Serialize)]
struct Track {
    samples: SampleTable,
    #[serde(flatten)]
    identity: Value,
    #[serde(flatten)]
    tables: Value,
}

struct Writer<'a> {
    samples: &'a Samples<'a>,
    out: &'a mut dyn Write,
    start_unix_ms: u64,
    libraries: Interner<u32>,
    /// Ids recur across runs, ranks, events and `exec`, and the profiler needs each to be unique.
    pid_uses: FxHashMap<u32, u32>,
    tid_uses: FxHashMap<u32, u32>,
}

pub fn write_firefox(
    samples: &Samples,
    title: &str,
    manifest: &Manifest,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (tree, overview) = (&samples.profile.tree, &samples.profile.overview);
    let starts = overview
        .runs
        .iter()
        .filter_map(|run| run.run.started_unix_ms);
    let start_unix_ms = starts.min().unwrap_or(manifest.created_unix_ms);
    write!(
        out,
        r#"{{"meta":{},"threads":["#,
        meta(&samples.profile, title, manifest, start_unix_ms)
    )?;
    let (libraries, pid_uses, tid_uses) = Default::default();
    let mut writer = Writer {
        samples,
        out,
        start_unix_ms,
        libraries,
        pid_uses,
        tid_uses,
    };
    let (mut run, mut tracks) = (0, Tracks::new());
    samples.try_for_each(|sample| {
        if sample.run != run {
            run = sample.run;
            writer.write_run(std::mem::take(&mut tracks))?;
        }
        let event = &overview.events[sample.event as usize];
        let unit = match event.is_from_switches() {
            true => Some(1e6),
            false if event.is_of_allocations() => Some(1.0),
            false => event.mean_period().filter(|&mean| mean > 0.0),
        };
        let weight = unit.map_or(1.0, |unit| sample.period as f64 / unit);
        tracks
            .entry((sample.thread, sample.event))
            .or_default()
            .push((sample.time_us, sample.node, weight as f32));
        io::Result::Ok(())
    })?;
    writer.write_run(tracks)?;
    let library = |&module: &u32| {
        let (name, path) = (tree.module_name(module), tree.module_path(module));
        json!({"name": name, "debugName": name, "path": path, "debugPath": path,
               "breakpadId": "", "codeId": null, "arch": manifest.machine.arch})
    };
    let libraries: Value = writer.libraries.iter().map(library).collect();
    writeln!(
        writer.out,
        r#"],"libs":{libraries},"pages":[],"counters":[]}}"#
    )
}

fn meta(profile: &Profile, title: &str, manifest: &Manifest, start_unix_ms: u64) -> Value {
    let overview = &profile.overview;
    let first = (overview.events.iter()).find(|it| it.is_sampled && !it.is_of_allocations());
    let mut events = overview.runs.iter().flat_map(|run| &run.run.events);
    let first = events.find(|event| first.is_some_and(|first| first.name == event.name));
    let interval_ms = match first.map(|event| (event.rate, event.unit)) {
        Some((Rate::Frequency(hz @ 1..), _)) => 1e3 / hz as f64,
        Some((Rate::Period(ns @ 1..), Unit::Nanoseconds)) => ns as f64 / 1e6,
        _ => 1.0,
    };
    let entry =
        |label: &str, value: &str| json!({"label": label, "format": "string", "value": value});
    let mut entries = vec![entry("Status", overview.status.as_str())];
    entries.extend(
        overview
            .warnings
            .iter()
            .map(|warning| entry("Warning", &warning.message)),
    );
    json!({
        "preprocessedProfileVersion": FORMAT_VERSION,
        "version": 24,
        "product": title,
        "importedFrom": manifest.writer,
        "oscpu": format!("Linux {}", manifest.machine.kernel),
        "CPUName": manifest.machine.cpu_name,
        "startTime": start_unix_ms,
        "interval": interval_ms,
        "processType": 0,
        "symbolicated": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "categories": tables::categories(&profile.tree),
        "markerSchema": [],
        "extra": [{"label": "pitot", "entries": entries}],
    })
}

impl Writer<'_> {
    fn write_run(&mut self, tracks: Tracks) -> io::Result<()> {
        let (profile, mut pids) = (&self.samples.profile, BTreeMap::<&Task, String>::new());
        let has_several_events = profile
            .overview
            .events
            .iter()
            .filter(|event| event.is_sampled)
            .count()
            > 1;
        for (position, ((thread, event), mut samples)) in tracks.into_iter().enumerate() {
            let RunThread {
                run,
                process,
                command,
                thread,
                ..
            } = &self.samples.threads[thread as usize];
            let run = &profile.overview.runs[*run as usize];
            let start_ms = run
                .run
                .started_unix_ms
                .unwrap_or(0)
                .saturating_sub(self.start_unix_ms);
            let ms =
                |time_us: u64| time_us.saturating_add(start_ms.saturating_mul(1000)) as f64 / 1e3;
            let mut tables = Tables::new(&profile.tree);
            samples.sort_by_key(|&(time_us, ..)| time_us);
            let weights = || samples.iter().map(|&(.., weight)| weight);
            // A piece of a wait is no sample at the profile's interval, so it has its own length.
            let weight_type = match &profile.overview.events[event as usize] {
                own if own.is_from_switches() => "tracing-ms",
                own if own.is_of_allocations() => "bytes",
                _ => "samples",
            };
            let samples = SampleTable {
                length: samples.len(),
                time: samples.iter().map(|&(time_us, ..)| ms(time_us)).collect(),
                stack: samples
                    .iter()
                    .map(|&(_, node, _)| tables.stack(node))
                    .collect(),
                weight: (weight_type != "samples" || weights().any(|weight| weight != 1.0))
                    .then(|| weights().collect()),
                weight_type,
            };
            let marks = if position == 0 {
                &run.run.marks[..]
            } else {
                &[]
            };
            let markers = json!({
                "length": marks.len(),
                "name": Vec::from_iter(marks.iter().map(|mark| intern(&mut tables.strings, &mark.label))),
                "startTime": Vec::from_iter(marks.iter().map(|mark| ms(mark.time_us))),
                "endTime": vec![(); marks.len()],
                "data": vec![(); marks.len()],
                "phase": vec![0; marks.len()],
                "category": vec![0; marks.len()],
            });
            let (mut name, mut process_name) = (
                thread.name.to_string(),
                command.as_ref().unwrap_or(&process.name).to_string(),
            );
            if has_several_events {
                name += &format!(" ({})", profile.overview.events[event as usize].name);
            }
            process_name.extend(run.rank.map(|rank| format!(" (rank {rank})")));
            if !self.tid_uses.is_empty() {
                self.out.write_all(b",")?;
            }
            let identity = json!({
                "name": name,
                "processName": process_name,
                "isMainThread": thread.id == process.id && !has_several_events && !pids.contains_key(process),
                "pid": pids.entry(process).or_insert_with(|| unique(process.id, &mut self.pid_uses)),
                "tid": unique(thread.id, &mut self.tid_uses),
                "processType": "default",
                "processStartupTime": ms(0),
                "processShutdownTime": ms(run.duration_us),
                "registerTime": ms(0),
                "unregisterTime": ms(run.duration_us),
                "pausedRanges": [],
                "markers": markers,
            });
            let tables = tables.finish(&mut self.libraries);
            serde_json::to_writer(
                &mut *self.out,
                &Track {
                    samples,
                    identity,
                    tables,
                },
            )?;
        }
        Ok(())
    }
}

fn unique(id: u32, uses: &mut FxHashMap<u32, u32>) -> String {
    match uses
        .entry(id)
        .and_modify(|earlier| *earlier += 1)
        .or_default()
    {
        0 => id.to_string(),
        earlier => format!("{id}.{earlier}"),
    }
}

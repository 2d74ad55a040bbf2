//! The manifest of an imported result, with all that its readers should know of its source.

use std::time::UNIX_EPOCH;

use pitot_ingest::{BranchEvents, WaitEvents, latency_event, sample_field, times_throttled};
use pitot_result::{
    Command, DataColumn, Diagnostic, Event, JournalEntry, Loss, Manifest, Measure, OsText, Outcome,
    Rate, Run, Stacks, Totals, diagnostic, unix_now_ms,
};
use rustc_hash::FxHashSet;

use crate::Input;
use crate::attr::Attr;
use crate::scan::Scan;

const MAX_NAMES: usize = 8;
/// Of waits, where no clock gives one.
const NOMINAL_RATE: Rate = Rate::Period(1_000_000);

/// The journal's first entry names the source, and the others say what was skipped.
pub(crate) fn manifest_and_run(input: &Input, scan: &Scan) -> (Manifest, Run) {
    let header = &scan.header;
    let attrs: Vec<&Attr> = scan
        .tally
        .sampled_events()
        .map(|event| &header.attrs[event])
        .collect();
    let names = unique(
        scan.tally
            .sampled_events()
            .map(|event| header.event_name(event)),
        scan.waits.is_some(),
    );
    let events = attrs.iter().zip(&names);
    let mut events = Vec::from_iter(events.map(|(attr, name)| attr.event(name.clone())));
    let quirks = scan.quirks();
    for (event, _) in (events.iter_mut().zip(&quirks)).filter(|(_, it)| it.addresses.is_some()) {
        event.columns = DataColumn::all();
    }
    let timed = (events.iter().zip(&quirks)).find(|(_, it)| it.latency_event.is_some());
    events.extend(timed.map(|(event, _)| latency_event(event)));
    let mut shown = match scan.waits {
        Some(_) => add_waits(&mut events, scan.tally.switches.is_cpu_wide),
        None => events.iter().map(|event| event.name.clone()).collect(),
    };
    shown.extend(add_branches(&mut events, scan));
    let stack_bytes = attrs
        .iter()
        .map(|attr| attr.stack_bytes())
        .max()
        .unwrap_or(0);
    let stacks = match stack_bytes > 0
        || attrs
            .iter()
            .any(|attr| attr.samples(sample_field::CALLCHAIN))
    {
        true => Stacks::Auto,
        false => Stacks::None,
    };
    let mut run = Run::pending(1, events, stacks);
    run.stack_bytes = stack_bytes;
    run.notes = notes(scan, &attrs, &names);

    let arguments = match &header.arguments[..] {
        [] => vec![OsText::Text(input.name.clone())],
        arguments => arguments.to_vec(),
    };
    let mut machine = header.machine.clone();
    machine.cpus = header.topology.cpus();
    let unix_ms = unix_now_ms();
    let job = format!("import-{unix_ms:x}-{:x}", std::process::id());
    let mut manifest = Manifest::new(
        job,
        Command {
            arguments,
            directory: None,
        },
        machine,
        shown,
        vec![run.clone()],
    );
    let source = match header.perf_version.as_deref() {
        None | Some("") => format!("imported from {}", input.name),
        Some(version) => format!("imported from {}, which perf {version} wrote", input.name),
    };
    let journal = [source].into_iter().chain(skipped(scan, &attrs));
    manifest.journal = journal.map(|text| JournalEntry { unix_ms, text }).collect();
    (manifest, run)
}

/// Gives all names, in the order of reports. Elapsed time leads only if it is one program's, and
/// a clock shows where that ran.
fn add_waits(events: &mut Vec<Event>, is_cpu_wide: bool) -> Vec<String> {
    let clock = events.iter().find(|it| it.measures == Measure::CpuTime);
    let rate = clock.map(|clock| clock.rate);
    let added = WaitEvents::definitions(rate.unwrap_or(NOMINAL_RATE));
    let leading = if rate.is_some() && !is_cpu_wide {
        added.len()
    } else {
        0
    };
    events.extend(added);
    let mut names = Vec::from_iter(events.iter().map(|event| event.name.clone()));
    names.rotate_right(leading);
    names
}

/// Gives the names of the events that it adds. All events' branch stacks go into them.
fn add_branches(events: &mut Vec<Event>, scan: &Scan) -> Vec<String> {
    let tallies = || (scan.tally.sampled_events()).map(|event| scan.tally.events[event]);
    let Some(first) = tallies().position(|it| it.has_branches) else {
        return Vec::new();
    };
    let tell_predictions = tallies().all(|it| it.has_predictions == it.has_branches);
    let added = Vec::from_iter(BranchEvents::definitions(&events[first], tell_predictions));
    events.extend(added.clone());
    added.into_iter().map(|event| event.name).collect()
}

/// perf can open one event twice, and a result knows its events by their names.
fn unique(names: impl Iterator<Item = String>, has_waits: bool) -> Vec<String> {
    let added = WaitEvents::definitions(NOMINAL_RATE).map(|event| event.name);
    let mut taken = FxHashSet::from_iter(added.into_iter().filter(|_| has_waits));
    taken.insert(DataColumn::LATENCY_EVENT.into());
    taken.extend(BranchEvents::NAMES.map(String::from));
    let claim = |name: String| {
        let numbered = (2..).map(|number| format!("{name}#{number}"));
        [name.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
    };
    names.filter_map(claim).collect()
}

/// What limits the figures, which every report repeats.
fn notes(scan: &Scan, attrs: &[&Attr], names: &[String]) -> Vec<Diagnostic> {
    let (mut notes, tally) = (Vec::new(), &scan.tally);
    let those = |fits: &dyn Fn(&Attr) -> bool| {
        listed(
            attrs
                .iter()
                .zip(names)
                .filter(|(attr, _)| fits(attr))
                .map(|(_, name)| name.clone()),
        )
    };
    notes.extend(those(&Attr::lacks_periods).map(|names| {
        diagnostic!(
            PeriodsMissing,
            "perf stored no periods for {names}, so each sample counts as one event",
            names
        )
        .with_help("record without --no-period, or with a fixed period (-c)")
    }));
    notes.extend(
        those(&|attr| !attr.samples(sample_field::TIME)).map(|names| {
            diagnostic!(
                TimesMissing,
                "perf stored no times for {names}, so the elapsed time, the timeline and --since mean nothing",
                names
            )
            .with_help("record with -T")
        }),
    );
    if scan.header.arch().is_none() && attrs.iter().any(|attr| attr.stack_bytes() > 0) {
        let arch = &scan.header.machine.arch;
        notes.push(
            diagnostic!(
                StacksTruncated,
                "pitot cannot unwind stacks of {arch}, so the samples have no callers in user mode",
                arch
            )
            .with_help("record with `--call-graph fp`"),
        );
    }
    let all = scan.header.topology.cpu_count as usize;
    let is_by_cpu = scan.waits.is_some() && tally.switches.is_cpu_wide;
    if let Some(seen) = (tally.switches.cpu_count()).filter(|&seen| is_by_cpu && seen < all) {
        let warning = diagnostic!(
            SwitchesLost,
            "the file has the switches of {seen} of {all} CPUs, so time on any other counts as waiting",
            seen,
            all
        );
        notes.push(warning.with_help("record a program, or with -a and without -C"));
    }
    if scan.header.decodes_addresses && scan.quirks().iter().all(|it| it.addresses.is_none()) {
        let warning = diagnostic!(
            NoDataAddresses,
            "no sample has a data address, or the registers that would give one"
        );
        notes
            .push(warning.with_help("record with `--call-graph dwarf`, or with `perf mem record`"));
    }
    if tally.foreign_samples > 0 {
        notes.push(diagnostic!(
            GuestSamples,
            "{samples} samples are from a guest or a hypervisor, and count as [unknown]",
            samples = tally.foreign_samples
        ));
    }
    if tally.malformed > 0 {
        let warning = diagnostic!(
            MappingsLost,
            "{records} records of mappings, tasks or losses are malformed, so some code may be unnamed or named wrongly",
            records = tally.malformed
        );
        notes.push(warning.with_help("copy the file again from where it was recorded"));
    }
    notes
}

fn skipped(scan: &Scan, attrs: &[&Attr]) -> Vec<String> {
    let (header, tally, mut texts) = (&scan.header, &scan.tally, Vec::new());
    let is_idle =
        |&event: &usize| !tally.events[event].has_samples && !header.attrs[event].is_dummy();
    let idle = (0..header.attrs.len())
        .filter(is_idle)
        .map(|event| header.event_name(event));
    texts.extend(listed(idle).map(|names| format!("left out, with no samples: {names}")));
    if let Some(Err(cause)) = tally.switches.span() {
        texts.push(format!("left out the waits: {cause}"));
    }
    let kinds = tally
        .unused
        .iter()
        .map(|(&kind, count)| format!("{count} {}", kind_name(kind)));
    if !tally.unused.is_empty() {
        let total: u64 = tally.unused.values().sum();
        texts.push(format!(
            "skipped {total} records that pitot does not use: {}",
            kinds.collect::<Vec<_>>().join(", ")
        ));
    }
    let fields = [
        (
            attrs
                .iter()
                .any(|attr| attr.dialect().has_calls_for_branches()),
            "the callers of --call-graph lbr",
        ),
        (
            attrs.iter().any(|attr| attr.samples(sample_field::RAW)),
            "raw data",
        ),
    ];
    let present = fields.into_iter().filter(|(is_present, _)| *is_present);
    texts.extend(
        listed(present.map(|(_, name)| name.into()))
            .map(|names| format!("skipped in each sample: {names}")),
    );
    texts
}

fn listed(names: impl Iterator<Item = String>) -> Option<String> {
    let mut names: Vec<String> = names.collect();
    if names.len() > MAX_NAMES {
        let more = names.split_off(MAX_NAMES).len();
        names.push(format!("and {more} more"));
    }
    (!names.is_empty()).then(|| names.join(", "))
}

/// As `perf report --stats` has them.
fn kind_name(kind: u32) -> String {
    let name = match kind {
        1 => "MMAP",
        6 => "UNTHROTTLE",
        8 => "READ",
        10 => "MMAP2",
        11 => "AUX",
        12 => "ITRACE_START",
        13 => "LOST_SAMPLES",
        14 => "SWITCH",
        15 => "SWITCH_CPU_WIDE",
        16 => "NAMESPACES",
        17 => "KSYMBOL",
        18 => "BPF_EVENT",
        19 => "CGROUP",
        20 => "TEXT_POKE",
        22 => "CALLCHAIN_DEFERRED",
        66 => "TRACING_DATA",
        68 => "FINISHED_ROUND",
        69 => "ID_INDEX",
        70 => "AUXTRACE_INFO",
        71 => "AUXTRACE",
        73 => "THREAD_MAP",
        74 => "CPU_MAP",
        79 => "TIME_CONV",
        82 => "FINISHED_INIT",
        _ => return format!("of type {kind}"),
    };
    name.into()
}

pub(crate) fn outcome(scan: &Scan, samples: &[u64]) -> Outcome {
    let tally = &scan.tally;
    let records: Vec<u64> = tally.events.iter().map(|event| event.throttled).collect();
    let throttled = times_throttled(&scan.header.quirks(), &records);
    let losses = tally.sampled_events().map(|event| Loss {
        lost: tally.lost(event),
        throttled: throttled[event],
        thinned: 0,
    });
    let losses = losses.chain(std::iter::repeat(Loss::default()));
    let totals = |(loss, &samples): (Loss, &u64)| Totals {
        samples,
        loss,
        ..Totals::default()
    };
    let (first, last) = tally.times.unwrap_or_default();
    // Where perf stored no times, these only number the records.
    let has_times = |event: usize| scan.header.attrs[event].samples(sample_field::TIME);
    Outcome {
        duration_ns: if scan.waits.is_some() || tally.sampled_events().any(has_times) {
            last - first
        } else {
            0
        },
        totals: losses.zip(samples).map(totals).collect(),
        ..Outcome::default()
    }
}

/// Without `perf record -k`, only the file's own time tells when that was.
pub(crate) fn started_unix_ms(input: &Input, scan: &Scan) -> u64 {
    let (first, last) = scan.tally.times.unwrap_or_default();
    let ended = input
        .modified
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let by_file = (ended.unwrap_or_default().as_nanos() as u64).saturating_sub(last - first);
    scan.header
        .clock_origin
        .map_or(by_file, |origin| origin.saturating_add(first))
        / 1_000_000
}

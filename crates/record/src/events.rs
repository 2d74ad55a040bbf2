//! Gathers the events and metrics that the options ask for.

use std::path::PathBuf;

use pitot_events::{Catalogue, Event, EventKind, Sum};
use pitot_metrics::{Chooser, inputs_of, quote, with_standard_metrics};
use pitot_report::problem::Problem;
use pitot_result::{Diagnostic, Metric, diagnostic};

use crate::failure;

/// What each `-d` of `perf stat` adds.
const DETAILS: [&str; 3] = [
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
];

pub struct EventChoice {
    pub lists: Vec<String>,
    pub files: Vec<PathBuf>,
    pub analysis: Option<String>,
    pub waits: bool,
    pub data: bool,
    pub branches: bool,
    pub allocations: bool,
    /// How many of the lists of [`DETAILS`] to add.
    pub detail: usize,
}

impl EventChoice {
    pub fn is_parallel(&self) -> bool {
        (self.analysis.as_ref()).is_some_and(|name| name.trim().eq_ignore_ascii_case("parallel"))
    }
}

pub struct Chosen {
    pub events: Vec<Event>,
    /// Those that a reader cannot find by itself.
    pub metrics: Vec<Metric>,
    /// Every metric's name and events.
    pub inputs: Vec<(String, Vec<usize>)>,
    pub notes: Vec<Diagnostic>,
}

pub fn choose(
    catalogue: &Catalogue,
    choice: &EventChoice,
    is_counted: bool,
    offline: bool,
) -> Result<Chosen, Problem> {
    let (mut lists, mut metrics, mut notes) = (choice.lists.clone(), Vec::new(), Vec::new());
    let opens = |event: &Event| offline || pitot_collect::probe::access(event).is_ok();
    if let Some(name) = &choice.analysis {
        let analysis = Chooser::new(catalogue)
            .opening(&opens)
            .offline(offline)
            .sampling(!is_counted)
            .choose(name)?;
        lists.extend(analysis.events);
        notes.extend(analysis.warnings);
        metrics = analysis.metrics;
    } else if lists.is_empty() && choice.files.is_empty() && !choice.waits {
        let note;
        (lists, note) = pitot_collect::default_events(catalogue, is_counted);
        notes.extend(note);
    }
    let details = DETAILS.iter().take(choice.detail);
    let (usable, lacking): (Vec<&str>, _) =
        (details.flat_map(|list| list.split(','))).partition(|&name| {
            let (events, errors) = catalogue.resolve_all(&[name.into()], &[]);
            errors.is_empty() && events.iter().all(opens)
        });
    for name in usable {
        let is_named = lists
            .iter()
            .flat_map(|list| list.split(','))
            .any(|own| own == name);
        lists.extend((!is_named).then(|| name.into()));
    }
    notes.extend((!lacking.is_empty()).then(|| {
        diagnostic!(
            OptionIgnored,
            "-d leaves out what this machine cannot count: {events}",
            events = lacking.join(", ")
        )
    }));
    let names_events = !choice.lists.is_empty() || !choice.files.is_empty();
    if choice.data && (choice.analysis.is_some() || !names_events) {
        let mut added = pitot_collect::data_events(catalogue);
        added.retain(|list| !lists.contains(list));
        // Time comes first, since the first event leads a report.
        lists.extend(lists.is_empty().then(|| "cpu-clock".into()));
        lists.extend(added);
    }
    if choice.branches && choice.lists.is_empty() && choice.files.is_empty() {
        // `--waits` alone samples only a clock.
        lists.extend(lists.is_empty().then(|| "cycles".into()));
        lists.extend(pitot_collect::event_for_branches(catalogue));
    }
    let (mut events, mut errors) = catalogue.resolve_all(&lists, &choice.files);
    if choice.waits && !events.iter().any(|event| event.kind == EventKind::Clock) {
        lists.push("cpu-clock".into());
        (events, errors) = catalogue.resolve_all(&lists, &choice.files);
    }
    if !errors.is_empty() {
        // So that the user learns of every fault at once.
        let mut problems: Vec<Problem> = errors.into_iter().map(Into::into).collect();
        let mut refusals: Vec<_> = events
            .iter()
            .filter(|_| !offline)
            .filter_map(|event| pitot_collect::probe::access(event).err())
            .collect();
        refusals.dedup();
        problems.extend(refusals.into_iter().map(failure::problem));
        return Err(problems.into());
    }
    metrics.extend(Sum::all_in(&events).into_iter().map(|sum| Metric {
        formula: sum.formula(quote),
        name: sum.name,
        description: sum.meaning,
        unit: "events".into(),
        advice: None,
    }));
    let names: Vec<&str> = events.iter().map(|event| &*event.name).collect();
    let all = with_standard_metrics(&metrics, &names);
    let inputs = all
        .iter()
        .map(|metric| metric.name.clone())
        .zip(inputs_of(&all, &names))
        .collect();
    Ok(Chosen {
        events,
        metrics,
        inputs,
        notes,
    })
}

//! The program's tasks and frames, for the timeline's bands.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use pitot_analysis::{NamedSpan, Samples};
use serde_json::{Value, json};

/// The longest are kept.
const MAX_SPANS: usize = 200_000;

/// A band for each thread's tasks and each process's frames. Those that hold most time come first.
pub(crate) fn bands(samples: &Samples) -> Value {
    let length = |own: &NamedSpan| own.span.end_us.saturating_sub(own.span.start_us);
    let mut all = Vec::from_iter(samples.spans().enumerate());
    let left_out = all.len().saturating_sub(MAX_SPANS);
    if left_out > 0 {
        all.select_nth_unstable_by_key(MAX_SPANS, |(_, (own, ..))| Reverse(length(own)));
        all.truncate(MAX_SPANS);
        all.sort_unstable_by_key(|&(position, _)| position);
    }
    let (mut names, mut bands) = (IndexSet::new(), IndexMap::<_, (u32, Vec<_>)>::new());
    for (_, (own, name, thread)) in all {
        let about = &samples.threads[thread as usize];
        let owner = (
            about.run,
            about.process.id,
            (!own.is_frame).then_some(thread),
        );
        let (_, spans) = bands.entry(owner).or_insert((thread, Vec::new()));
        spans.push((own, names.insert_full(name).0));
    }
    bands.sort_by_cached_key(|_, (_, spans)| {
        Reverse((spans.iter()).fold(0u64, |sum, (own, _)| sum.saturating_add(length(own))))
    });
    let band = |(thread, spans): &(u32, Vec<(&NamedSpan, usize)>)| {
        let about = &samples.threads[*thread as usize];
        json!({
            "isFrame": spans[0].0.is_frame,
            "run": about.run,
            "thread": {
                "name": *about.thread.name, "tid": about.thread.id,
                "process": *about.process.name, "pid": about.process.id,
                "rank": samples.profile.overview.runs[about.run as usize].rank,
            },
            "starts": Vec::from_iter(spans.iter().map(|(own, _)| own.span.start_us)),
            "ends": Vec::from_iter(spans.iter().map(|(own, _)| own.span.end_us)),
            "names": Vec::from_iter(spans.iter().map(|(_, name)| name)),
        })
    };
    json!({
        "names": Vec::from_iter(names),
        "leftOut": left_out,
        "bands": Vec::from_iter(bands.values().map(band)),
    })
}

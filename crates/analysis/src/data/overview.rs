//! What a whole result's data addresses come to: where they are from, and the worst false sharing.

use std::collections::{BTreeMap, BTreeSet};

use pitot_result::Run;

use super::{DataNames, FALSE_SHARING};
use crate::Overview;

/// Events are positions in the run's.
#[derive(Debug, Default)]
pub struct RunData {
    /// An event, where its addresses are from, and so many samples. Those without have no source.
    sources: Vec<(u32, Option<String>, u64)>,
    /// Of each falsely shared line: an event, its count, an object's name, and the line's threads.
    falsely_shared: Vec<(u32, u64, Option<String>, u32)>,
}

#[derive(Debug, PartialEq)]
pub struct AddressSources {
    /// Such as `decoded` or `PEBS`. Absent if no sample has an address.
    pub source: Option<String>,
    /// Of the event's samples, whatever the filter.
    pub share: f64,
}

pub(crate) struct FalseSharing {
    /// Of the event's count, in all such lines.
    pub share: f64,
    /// The objects in them, the costliest first.
    pub names: Vec<String>,
    /// The most in one line.
    pub threads: u32,
}

impl DataNames<'_> {
    pub fn of_run(&self) -> RunData {
        let text = |id: u64| Some(self.tables.strings.get(id as usize)?.to_string());
        let sources = (self.index.sources.iter())
            .map(|(&(event, source), &samples)| (event, source.and_then(text), samples));
        // On one CPU the line never moves, and costs nothing.
        let lines = self.index.lines.iter();
        let lines = lines.filter(|line| line.verdict == FALSE_SHARING && line.has_several_cpus);
        let costs = lines.flat_map(|line| {
            let (threads, costs) = (line.thread_count(), line.costs.iter());
            costs.map(move |&(event, count, object)| (event, count, self.object(object), threads))
        });
        RunData {
            sources: sources.collect(),
            falsely_shared: costs.collect(),
        }
    }
}

impl Overview {
    pub fn has_data(&self) -> bool {
        (self.runs.iter().flat_map(|run| &run.run.events)).any(|event| event.has_data())
    }

    fn is_event(&self, shown: usize, run: &Run, own: u32) -> bool {
        (run.events.get(own as usize)).is_some_and(|own| own.name == self.events[shown].name)
    }

    /// `None` for an event that has no columns of data, or no samples.
    pub fn address_sources(&self, event: usize) -> Option<AddressSources> {
        let (mut names, mut known, mut all) = (BTreeSet::new(), 0, 0);
        for run in &self.runs {
            let sources = run.data.sources.iter();
            for (_, source, samples) in sources.filter(|it| self.is_event(event, &run.run, it.0)) {
                all += samples;
                known += if source.is_some() { *samples } else { 0 };
                names.extend(source.as_deref());
            }
        }
        (all > 0).then(|| AddressSources {
            source: (known > 0).then(|| Vec::from_iter(names).join(", ")),
            share: known as f64 / all as f64,
        })
    }

    /// Only of a whole result.
    pub(crate) fn false_sharing(&self, event: usize) -> Option<FalseSharing> {
        let (mut counts, mut threads, mut whole) = (BTreeMap::<_, f64>::new(), 0, 0.0);
        self.events.get(event).filter(|_| !self.is_filtered)?;
        for run in &self.runs {
            let sampled = (0..).zip(&run.sampled);
            let sampled = sampled.filter(|(own, _)| self.is_event(event, &run.run, *own));
            whole += sampled.map(|(_, it)| it.count as f64).sum::<f64>();
            let costs = run.data.falsely_shared.iter();
            for (_, count, name, own) in costs.filter(|it| self.is_event(event, &run.run, it.0)) {
                *counts.entry(name).or_default() += *count as f64;
                threads = threads.max(*own);
            }
        }
        let sampled_share =
            self.events[event].weight.count as f64 / self.whole_count(event).max(1) as f64;
        let mut counts = Vec::from_iter(counts);
        counts.sort_by(|a, b| b.1.total_cmp(&a.1));
        (!counts.is_empty()).then(|| FalseSharing {
            share: counts.iter().map(|(_, count)| count).sum::<f64>() / whole.max(1.0)
                * sampled_share,
            names: (counts.into_iter().filter_map(|(name, _)| name.clone())).collect(),
            threads,
        })
    }
}

//! Which samples a query is about.

use std::collections::BTreeSet;
use std::ops::Range;

use pitot_result::{Module, Run, StoredResult, Tables};

use crate::call_tree::Set;
use crate::{Moment, QueryError, UnknownEvent, prose};

/// A sample must fit each field that is set, and any one of a field's values.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub events: Vec<String>,
    /// Names or ids.
    pub processes: Vec<String>,
    pub threads: Vec<String>,
    /// Names or paths of the module that the sampled instruction is in.
    pub modules: Vec<String>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    /// Leaves out warm-up and wind-down, which are looked for between `since` and `until`.
    pub steady: bool,
    pub subset: Subset,
}

/// A thread's rank and id.
pub(crate) type ThreadId = (Option<u32>, u32);

/// An exact choice, as the viewer makes it, within what the other fields keep.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Subset {
    /// It does not move the steady state.
    pub time_us: Option<Range<u64>>,
    pub threads: Option<BTreeSet<ThreadId>>,
    /// Paths.
    pub modules: Option<BTreeSet<String>>,
}

impl Filter {
    /// The events to show, in the filter's order or else the result's.
    pub(crate) fn choose_events(&self, known: Vec<String>) -> Result<Vec<String>, UnknownEvent> {
        let find = |name: &str| {
            let exact = known.iter().find(|event| *event == name);
            exact.or_else(|| {
                known
                    .iter()
                    .find(|event| event.eq_ignore_ascii_case(name.trim()))
            })
        };
        let mut chosen = Vec::new();
        for list in &self.events {
            let mut rest = Some(list.as_str());
            // A name may have commas of its own, so the longest that is known comes off first.
            while let Some(list) = rest {
                let splits = list
                    .rmatch_indices(',')
                    .map(|(at, _)| (&list[..at], Some(&list[at + 1..])));
                let found = [(list, None)]
                    .into_iter()
                    .chain(splits)
                    .find_map(|(name, rest)| Some((find(name)?, rest)));
                let (event, after) = found.ok_or_else(|| UnknownEvent {
                    name: list.into(),
                    known: known.clone(),
                })?;
                if !chosen.contains(event) {
                    chosen.push(event.clone());
                }
                rest = after;
            }
        }
        Ok(if chosen.is_empty() { known } else { chosen })
    }

    /// False if it only chooses events, so that the counters' totals still apply.
    pub fn drops_samples(&self) -> bool {
        *self
            != Self {
                events: self.events.clone(),
                ..Self::default()
            }
    }

    /// A mark that the run never reached lies beyond its end.
    pub(crate) fn time_us(&self, run: &Run) -> Range<u64> {
        let start =
            (self.since.as_ref()).map_or(0, |since| since.time_us(run, 0).unwrap_or(u64::MAX));
        let earliest_end = if self.since.is_some() {
            start.saturating_add(1)
        } else {
            0
        };
        let end = self
            .until
            .as_ref()
            .and_then(|until| until.time_us(run, earliest_end).or(until.time_us(run, 0)));
        start..end.unwrap_or(u64::MAX)
    }

    pub(crate) fn marks(&self) -> impl Iterator<Item = &str> {
        [&self.since, &self.until]
            .into_iter()
            .filter_map(|moment| match moment {
                Some(Moment::Mark(label)) => Some(label.as_str()),
                _ => None,
            })
    }

    pub(crate) fn check_moments(&self, result: &StoredResult) -> Result<(), QueryError> {
        if let (Some(Moment::Time(since)), Some(Moment::Time(until))) = (&self.since, &self.until)
            && until <= since
        {
            return Err(QueryError::new(
                "--until must be later than --since",
                "both count from the start of the run",
            ));
        }
        let runs = result.parts.iter().flat_map(|part| &part.manifest.runs);
        let known: Set<&str> = runs
            .flat_map(|run| &run.marks)
            .map(|mark| mark.label.as_str())
            .collect();
        let Some(label) = self.marks().find(|label| !known.contains(label)) else {
            return Ok(());
        };
        let marks = match known.len() {
            0 => "this result has no marks; `pitot control mark --label TEXT` sets one while recording".into(),
            _ => format!("this result's marks are {}", prose::some_of(known.iter(), 10)),
        };
        Err(QueryError::new(
            format!("{label} is neither a time nor a mark"),
            format!("a time is 90, 1.5, 250ms, 10s or 2m\n{marks}"),
        ))
    }

    pub(crate) fn needs_threads(&self) -> bool {
        !self.processes.is_empty() || !self.threads.is_empty() || self.subset.threads.is_some()
    }

    pub(crate) fn keeps_thread(&self, rank: Option<u32>, tables: &Tables, thread: u32) -> bool {
        let thread = &tables.threads[thread as usize];
        let process = &tables.processes[thread.process as usize];
        self.keeps_task(
            rank,
            (process.pid, &process.name),
            (thread.tid, &thread.name),
        )
    }

    pub(crate) fn keeps_task(
        &self,
        rank: Option<u32>,
        (pid, process): (u32, &str),
        (tid, thread): (u32, &str),
    ) -> bool {
        let fits = |wanted: &[String], id: u32, name: &str| {
            wanted.is_empty()
                || wanted.iter().any(|wanted| {
                    wanted == name || wanted.parse() == Ok(id) || is_cut_from(name, wanted)
                })
        };
        fits(&self.processes, pid, process)
            && (self.subset.threads.as_ref()).is_none_or(|all| all.contains(&(rank, tid)))
            && [thread, without_role(thread)]
                .iter()
                .any(|name| fits(&self.threads, tid, name))
    }

    pub(crate) fn keeps_module(&self, module: &Module) -> bool {
        let fits = |wanted: &String| *wanted == module.name() || *wanted == module.path_text();
        (self.modules.is_empty() || self.modules.iter().any(fits))
            && (self.subset.modules.as_ref()).is_none_or(|all| all.contains(&*module.path_text()))
    }
}

/// The kernel keeps 15 bytes of a task's name.
fn is_cut_from(name: &str, whole: &str) -> bool {
    name.len() == 15 && whole.starts_with(name)
}

/// A JVM's own threads are marked when they are recorded.
fn without_role(name: &str) -> &str {
    [" [compiler]", " [gc]", " [jvm]"]
        .iter()
        .find_map(|role| name.strip_suffix(role))
        .unwrap_or(name)
}

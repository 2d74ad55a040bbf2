//! Which samples a query is about.

use std::collections::BTreeSet;
use std::ops::Range;

use pitot_result::{Module, Run, StoredResult};

use crate::call_tree::Set;
use crate::dimensions::is_module;
use crate::{
    CallTree, Field, FieldReader, Key, Origin, QueryError, Ranks, Read, SampleColumn, Site, Source,
    SteadyState, TimePoint, UnknownEvent, glob, text,
};

/// A sample must fit each field that is set, and each condition.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub events: Vec<String>,
    pub conditions: Vec<Condition>,
    pub since: Option<TimePoint>,
    pub until: Option<TimePoint>,
    /// Leaves out warm-up and wind-down, which are looked for between `since` and `until`.
    pub steady: bool,
    pub subset: Subset,
}

/// Holds for a sample that has any of the values or, if it is negated, none of them.
#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub key: Key,
    pub values: Vec<String>,
    pub is_negated: bool,
}

impl Condition {
    fn holds(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.values.iter().any(|wanted| matches(wanted)) != self.is_negated
    }

    /// True for a key that is not a sample's own.
    fn keeps_origin(&self, origin: &Origin) -> bool {
        let Source::Sample { matches, .. } = self.key.source else {
            return true;
        };
        self.holds(|wanted| {
            let fits = |field: &Field| matches!(field.read, Read::Sample(read) if matches(origin, &read(origin), wanted));
            self.key.fields.iter().any(fits)
        })
    }

    /// True for a key that does not depend on the sample.
    pub(crate) fn keeps_sample(&self, reader: &FieldReader, leaf: u32, origin: &Origin) -> bool {
        match self.key.source {
            Source::Stack { matches } if self.key.column().is_some() => self.holds(|wanted| {
                let mut fields = self.key.fields.iter();
                fields.any(|own| matches(&reader.of_sample(own, leaf, origin), wanted))
            }),
            _ => self.keeps_origin(origin),
        }
    }
}

/// A thread's rank and id.
pub(crate) type ThreadId = (Option<u32>, u32);

/// An exact choice, as the viewer makes it, within what the other fields keep.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Subset {
    /// These two do not move the steady state.
    pub since: Option<TimePoint>,
    pub until: Option<TimePoint>,
    pub threads: Option<BTreeSet<ThreadId>>,
    /// Paths.
    pub modules: Option<BTreeSet<String>>,
}

impl Filter {
    /// Values that are added for one key are alternatives.
    pub fn add(&mut self, key: Key, is_negated: bool, value: &str) {
        let is_it = |own: &&mut Condition| (own.key, own.is_negated) == (key, is_negated);
        match self.conditions.iter_mut().find(is_it) {
            Some(condition) => condition.values.push(value.into()),
            None => self.conditions.push(Condition {
                key,
                values: vec![value.into()],
                is_negated,
            }),
        }
    }

    /// Also leaves out the processes that the result's recording was told to skip.
    pub(crate) fn for_result(&self, result: &StoredResult) -> Self {
        let (mut filter, recipe) = (self.clone(), &result.parts[0].manifest.recipe);
        for name in recipe.iter().flat_map(|recipe| &recipe.skipped_processes) {
            filter.add(Key::PROCESS, true, name);
        }
        filter
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> {
        self.conditions.iter().map(|condition| condition.key)
    }

    pub(crate) fn conditions_where(&self, is_wanted: impl Fn(Key) -> bool) -> Vec<Condition> {
        let wanted = self.conditions.iter().filter(|own| is_wanted(own.key));
        wanted.cloned().collect()
    }

    /// The events to show, in the filter's order or else the result's.
    pub(crate) fn choose_events(&self, known: Vec<String>) -> Result<Vec<String>, UnknownEvent> {
        let find = |name: &str| {
            let exact = known.iter().find(|event| *event == name);
            let name = name.trim().to_ascii_lowercase();
            let alike = || known.iter().find(|event| event.eq_ignore_ascii_case(&name));
            let fits = |event: &&String| glob::matches(&name, &event.to_ascii_lowercase());
            let found = match exact.or_else(alike) {
                Some(event) => vec![event],
                None => known.iter().filter(fits).collect(),
            };
            (!found.is_empty()).then_some(found)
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
                let (events, after) = found.ok_or_else(|| UnknownEvent {
                    name: list.into(),
                    known: known.clone(),
                })?;
                for event in events {
                    if !chosen.contains(event) {
                        chosen.push(event.clone());
                    }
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

    /// From `since` to `until`.
    pub(crate) fn time_us(&self, run: &Run) -> Range<u64> {
        TimePoint::range_us(&self.since, &self.until, run)
    }

    /// What is left of that within the subset's range and the steady state.
    pub fn kept_time_us(&self, run: &Run, steady: Option<&SteadyState>) -> Range<u64> {
        let chosen = TimePoint::range_us(&self.subset.since, &self.subset.until, run);
        let steady = steady.map(|steady| steady.window_in(run));
        let narrowed =
            |kept: Range<u64>, own: Range<u64>| kept.start.max(own.start)..kept.end.min(own.end);
        (steady.into_iter().chain([chosen])).fold(self.time_us(run), narrowed)
    }

    pub(crate) fn marks(&self) -> impl Iterator<Item = &str> {
        [
            &self.since,
            &self.until,
            &self.subset.since,
            &self.subset.until,
        ]
        .into_iter()
        .filter_map(|moment| match moment {
            Some(TimePoint::Mark(label)) => Some(label.as_str()),
            _ => None,
        })
    }

    pub(crate) fn check_time_range(&self, result: &StoredResult) -> Result<(), QueryError> {
        let is_reversed = |since: &_, until: &_| matches!((since, until), (Some(TimePoint::Time(since)), Some(TimePoint::Time(until))) if until <= since);
        if is_reversed(&self.since, &self.until)
            || is_reversed(&self.subset.since, &self.subset.until)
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
            _ => format!("this result's marks are {}", text::some_of(known.iter(), 10)),
        };
        Err(QueryError::new(
            format!("{label} is neither a time nor a mark"),
            format!("a time is 90, 1.5, 250ms, 10s or 2m\n{marks}"),
        ))
    }

    pub(crate) fn needs(&self, column: SampleColumn) -> bool {
        self.keys().any(|key| key.column() == Some(column))
            || (column == SampleColumn::Thread && self.subset.threads.is_some())
    }

    /// Whether any sample of the rank can pass.
    pub(crate) fn keeps_rank(&self, rank: Option<u32>) -> bool {
        let is_listed = |list: &str| rank.is_some_and(|rank| Ranks::is_listed(rank, list));
        let mut conditions = self.conditions.iter().filter(|own| own.key == Key::RANK);
        conditions.all(|condition| condition.holds(is_listed))
    }

    /// Whether any sample of the origin's thread can pass.
    pub(crate) fn keeps_thread(&self, origin: &Origin) -> bool {
        let mut conditions = self.conditions.iter().filter(|own| own.key.is_of_threads());
        conditions.all(|condition| condition.keeps_origin(origin))
            && (self.subset.threads.as_ref())
                .is_none_or(|all| all.contains(&(origin.rank(), origin.thread.tid)))
    }

    pub(crate) fn keeps_sample(&self, reader: &FieldReader, leaf: u32, origin: &Origin) -> bool {
        let keeps = |own: &Condition| own.keeps_sample(reader, leaf, origin);
        self.keeps_thread(origin) && self.conditions.iter().all(keeps)
    }

    /// Whether any sample in the module can pass.
    pub(crate) fn keeps_module(&self, module: &Module) -> bool {
        let mut conditions = self.conditions.iter().filter(|own| own.key == Key::MODULE);
        conditions.all(|condition| condition.holds(|wanted| is_module(module, wanted)))
            && (self.subset.modules.as_ref()).is_none_or(|all| all.contains(&*module.path_text()))
    }

    pub(crate) fn keeps_site(&self, tree: &CallTree, site: Site) -> bool {
        let keeps = |condition: &Condition| match condition.key.source {
            Source::Frame { matches, .. } => condition.holds(|wanted| matches(tree, site, wanted)),
            _ => true,
        };
        self.keeps_module(tree.module(tree.module_of(site))) && self.conditions.iter().all(keeps)
    }

    pub(crate) fn keeps_stack(&self, reader: &FieldReader, leaf: u32) -> bool {
        self.conditions.iter().all(|condition| {
            let (Source::Stack { matches }, None) = (condition.key.source, condition.key.column())
            else {
                return true;
            };
            let fields = || condition.key.fields.iter();
            condition
                .holds(|wanted| fields().any(|own| matches(&reader.of_stack(own, leaf), wanted)))
        })
    }
}

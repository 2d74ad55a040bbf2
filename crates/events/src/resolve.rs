//! From the user's lists and files to events, with every fault reported at once.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::kernel::tracepoint::Tracepoints;
use crate::lookup::Failure;
use crate::lookup::likwid::Rewritten;
use crate::lookup::papi::Preset;
use crate::syntax::modifiers::{Modifiers, is_name};
use crate::syntax::{list, wildcard};
use crate::{Catalogue, Event, EventError, Term, events_file};

const MAX_EVENTS: usize = 10_000;
/// A diagnosis compares a name with every other, so a file of nonsense gets only so many.
const MAX_DIAGNOSES: usize = 100;

impl Catalogue {
    /// Each item is one `-e` argument. All wrong names are reported together.
    pub fn resolve(&self, lists: &[String]) -> Result<Vec<Event>, Vec<EventError>> {
        let (events, errors) = self.resolve_all(lists, &[]);
        if errors.is_empty() {
            Ok(events)
        } else {
            Err(errors)
        }
    }

    /// Resolves `-e` arguments, then events files. Gives the right events beside the errors, so
    /// that those which cannot be opened can be reported along with the wrong ones.
    pub fn resolve_all(
        &self,
        lists: &[String],
        files: &[PathBuf],
    ) -> (Vec<Event>, Vec<EventError>) {
        let mut resolved = Resolved::default();
        for list in lists {
            resolved.add_list(self, list, "");
        }
        for file in files {
            match events_file::read(file) {
                Ok(lines) => lines
                    .iter()
                    .for_each(|(place, list)| resolved.add_list(self, list, place)),
                Err(error) => resolved.errors.push(error),
            }
        }
        if resolved.count > MAX_EVENTS {
            let error = EventError::new(format!("more than {MAX_EVENTS} events are listed"));
            return (
                Vec::new(),
                vec![error.help("measure them in several recordings")],
            );
        }
        if resolved.count == 0
            && resolved.errors.is_empty()
            && !(lists.is_empty() && files.is_empty())
        {
            let error = EventError::new("the list names no event but LIKWID's MERGE");
            resolved
                .errors
                .push(error.help("add the event that it belongs to"));
        }
        share_group_modifiers(&mut resolved.events);
        (resolved.events, resolved.errors)
    }

    /// The events that one item of a list stands for.
    fn events_of(&self, item: &str) -> Vec<Result<Event, Failure>> {
        let (name, suffix) = item.split_at(item.find(':').unwrap_or(item.len()));
        if let Some(preset) = self.preset(name).ok().flatten().filter(Preset::is_sum) {
            return match self.terms_of(&preset, item, suffix) {
                Ok(events) => events.into_iter().map(Ok).collect(),
                Err(failure) => vec![Err(failure)],
            };
        }
        match self.likwid_with_counter(item) {
            Some(Ok(rewritten)) if rewritten.text.is_empty() => return Vec::new(),
            Some(Ok(rewritten)) => return vec![self.rewritten(rewritten)],
            Some(Err(error)) => return vec![Err(error.into())],
            None => {}
        }
        let look_up = |name: &String| match self.spelled(name) {
            Err(Failure::Unknown(unknown)) => match self.likwid_without_counter(name) {
                Some(rewritten) => self.rewritten(rewritten),
                None => Err(Failure::Unknown(unknown)),
            },
            found => found,
        };
        self.expand(item).iter().map(look_up).collect()
    }

    fn spelled(&self, typed: &str) -> Result<Event, Failure> {
        Ok(Event {
            spelling: typed.to_owned(),
            ..self.look_up(typed)?
        })
    }

    fn rewritten(&self, rewritten: Rewritten) -> Result<Event, Failure> {
        let mut event = self.spelled(&rewritten.text)?;
        event.description = rewritten.description.unwrap_or(event.description);
        event.caveats.extend(rewritten.caveat);
        Ok(event)
    }

    /// The sum takes `:name=`, and each of its events the other modifiers.
    fn terms_of(&self, preset: &Preset, typed: &str, suffix: &str) -> Result<Vec<Event>, Failure> {
        let mut modifiers = Modifiers::default();
        modifiers.add_all(suffix, typed)?;
        let shared = Vec::from_iter(suffix.split(':').filter(|part| !is_name(part))).join(":");
        let term = |(weight, event): &(i32, String)| {
            let mut event = self.spelled(&format!("{event}{shared}"))?;
            event.caveats.extend(preset.caveats.iter().cloned());
            event.terms.push(Term {
                sum: modifiers.name_for(typed),
                meaning: preset.meaning.into(),
                weight: *weight,
            });
            Ok(event)
        };
        preset.terms.iter().map(term).collect()
    }

    /// The tracepoints that `sched:*` stands for; any other item stands for itself.
    fn expand(&self, item: &str) -> Vec<String> {
        let end = item
            .match_indices(':')
            .nth(1)
            .map_or(item.len(), |(at, _)| at);
        let (name, modifiers) = item.split_at(end);
        let matches = wildcard(name)
            .filter(|_| name.contains(':'))
            .and_then(|pattern| {
                let names = Tracepoints::under(&self.machine.root)
                    .ok()?
                    .names()
                    .into_iter();
                let names = names.filter(|name| pattern.is_match(name));
                Some(names.map(|name| name + modifiers).collect::<Vec<_>>())
            });
        matches
            .filter(|names| !names.is_empty())
            .unwrap_or_else(|| vec![item.to_owned()])
    }
}

/// `:D`, `:S` and `:W` hold for a whole group, whichever member has them. The last two mean nothing
/// outside one.
fn share_group_modifiers(events: &mut [Event]) {
    for group in events.chunk_by_mut(|a, b| a.group.is_some() && a.group == b.group) {
        let pinned = group.iter().any(|event| event.pinned);
        let is_group = group.len() > 1;
        let leader_samples = is_group && group.iter().any(|event| event.leader_samples);
        let weak_group = is_group && group.iter().any(|event| event.weak_group);
        for event in group {
            event.pinned = pinned;
            event.leader_samples = leader_samples;
            event.weak_group = weak_group;
        }
    }
}

#[derive(Default)]
struct Resolved {
    events: Vec<Event>,
    errors: Vec<EventError>,
    index_by_name: HashMap<String, usize>,
    groups: usize,
    count: usize,
    has_table_error: bool,
}

impl Resolved {
    /// `place` leads each message about the list: `events.txt:3: `.
    fn add_list(&mut self, catalogue: &Catalogue, list: &str, place: &str) {
        if self.count > MAX_EVENTS {
            return;
        }
        let items = list::split(list, &mut self.groups).unwrap_or_else(|error| {
            self.count += 1;
            self.fail(error, place);
            Vec::new()
        });
        for item in items {
            if self.count > MAX_EVENTS {
                return;
            }
            for found in catalogue.events_of(&item.text) {
                self.count += 1;
                match found {
                    Ok(event) => self.add(
                        Event {
                            group: item.group,
                            ..event
                        },
                        place,
                    ),
                    // A malformed table is one fault, however many names needed it.
                    Err(Failure::Refused(error)) if catalogue.tables.failed_with(&error) => {
                        if !std::mem::replace(&mut self.has_table_error, true) {
                            self.errors.push(error);
                        }
                    }
                    Err(Failure::Refused(error)) => self.fail(error, place),
                    Err(Failure::Unknown(name)) if self.errors.len() < MAX_DIAGNOSES => {
                        self.fail(catalogue.diagnose(&name), place);
                    }
                    Err(Failure::Unknown(name)) => self.fail(catalogue.not_an_event(&name), place),
                }
            }
        }
    }

    /// An event that is listed again, or is in several sums, is counted once.
    fn add(&mut self, event: Event, place: &str) {
        match self.index_by_name.get(&event.name) {
            None => {
                self.index_by_name
                    .insert(event.name.clone(), self.events.len());
                self.events.push(event);
            }
            Some(&first) if is_repeat(&self.events[first], &event) => {
                let first = &mut self.events[first];
                add_new(&mut first.terms, event.terms);
                add_new(&mut first.caveats, event.caveats);
            }
            Some(_) => {
                let name = &event.name;
                let error = EventError::new(format!("{name} is listed twice, in different ways"))
                    .note("the periods, groups or encodings differ, and a result knows events by name")
                    .help("list it once, or add `:name=TEXT` to one of the two");
                self.fail(error, place);
            }
        }
    }

    fn fail(&mut self, mut error: EventError, place: &str) {
        error.message.insert_str(0, place);
        self.errors.push(error);
    }
}

fn is_repeat(a: &Event, b: &Event) -> bool {
    let bare = |event: &Event| Event {
        terms: Vec::new(),
        caveats: Vec::new(),
        ..event.clone()
    };
    bare(a) == bare(b)
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: Vec<T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

//! Why a name is no event here, and what to use instead.

mod elsewhere;
pub(crate) mod equivalents;

use crate::kernel::generic;
use crate::kernel::tracepoint::Tracepoints;
use crate::lookup::alias_names;
use crate::offcore::spelling::Spelling;
use crate::syntax::{nearest, strip_prefix_ignoring_case};
use crate::{Catalogue, EventError};

const MAX_SIBLINGS: usize = 8;

impl Catalogue {
    pub(crate) fn not_an_event(&self, name: &str) -> EventError {
        let name = if name.is_empty() {
            "an empty name"
        } else {
            name
        };
        let is_certain = self.tables.are_complete(&self.machine) == Ok(true)
            && !self.tables.lack_the_kind_of(&self.machine, name);
        let event = if is_certain {
            "an event"
        } else {
            "a known event"
        };
        EventError::new(format!("{name} is not {event} on {}", self.machine.title()))
    }

    pub(crate) fn diagnose(&self, name: &str) -> EventError {
        let mut error = self.not_an_event(name);
        let (Ok(listings), Ok(disk)) = (self.listings(Some(name)), self.tables.disk(&self.machine))
        else {
            return error;
        };
        let is_lower_case = !name.contains(|c: char| c.is_ascii_uppercase());
        let names: Vec<&str> = listings
            .iter()
            .map(|listing| listing.name.as_str())
            .collect();
        let near = nearest(
            &name.replace(':', "."),
            names.iter().copied().chain(alias_names()),
        );
        if let Err(why) = Tracepoints::under(&self.machine.root)
            && name.contains(':')
            && is_lower_case
            && near.is_empty()
        {
            return why.explain(EventError::new(format!(
                "cannot look up the tracepoint {name}"
            )));
        }

        let elsewhere = self.cpus_with(name);
        error
            .notes
            .extend(elsewhere.iter().map(|cpus| format!("it exists on {cpus}")));
        error
            .notes
            .extend(disk.remarks.iter().map(ToString::to_string));
        let is_complete = self.tables.are_complete(&self.machine) == Ok(true);
        let offcore = self
            .offcore()
            .unwrap_or_default()
            .first()
            .filter(|o| is_complete || o.knows_its_bits());
        let words: Vec<&str> = name.split_whitespace().collect();
        error = if let Some((spelling, offcore)) = Spelling::parse(name).zip(offcore) {
            offcore.explain(&spelling, error)
        } else if words.len() > 1 && words.iter().all(|word| self.look_up(word).is_ok()) {
            error.help(format!("separate events with commas: {}", words.join(",")))
        } else if let Some(masks) = unit_masks(name, &names) {
            error.help(masks)
        } else if elsewhere.is_none() && !near.is_empty() {
            error.help(offer("did you mean", &near, "?"))
        } else {
            error.help(self.instead_of(name, &names))
        };
        if elsewhere.is_none()
            && near
                .first()
                .is_some_and(|near| generic::find(near).is_some())
        {
            return error;
        }
        self.add_limits(error, name, is_complete)
    }

    /// What else stands between the user and a hardware event.
    fn add_limits(&self, mut error: EventError, name: &str, is_complete: bool) -> EventError {
        if self.cpu().is_none() {
            return error.help("name the CPU that you mean with --cpu-model");
        }
        if self.machine.given_cpu.is_none() && !self.has_core_pmu() {
            error = error
                .note("this machine offers no hardware counters at all; `pitot doctor` says why");
        }
        if is_complete && self.tables.lack_the_kind_of(&self.machine, name) {
            return error
                .note("pitot has no table of this CPU's uncore events")
                .help(
                    "an installed libpfm4 may know it, and `PMU/event=N,umask=N/` takes any code",
                );
        } else if (self.tables.disk(&self.machine)).is_ok_and(|disk| disk.is_shipped) {
            return error.help(format!("if the name is new, {}", self.way_to_more_events()));
        } else if is_complete {
            return error;
        }
        error
            .note("pitot has only some of this CPU's events")
            .help(self.way_to_more_events())
    }

    /// The same event under this CPU's name; or else what does its job, or its nearest relatives.
    fn instead_of(&self, name: &str, names: &[&str]) -> String {
        let essence = essence_of(name);
        let renamed: Vec<&str> = names
            .iter()
            .copied()
            .filter(|own| essence_of(own) == essence)
            .collect();
        let family = name.split(['.', ':', ' ']).next().unwrap_or(name);
        let in_family = |own: &&str| {
            own.split(['.', ':'])
                .next()
                .is_some_and(|f| f.eq_ignore_ascii_case(family))
        };
        let siblings: Vec<&str> = names.iter().copied().filter(in_family).collect();
        let job = equivalents::all()
            .filter(|job| job.includes(name))
            .find_map(|job| {
                let events = job.events(self);
                (!events.is_empty()).then_some((job, events))
            });

        match job {
            _ if !renamed.is_empty() => offer("here it is called", &renamed, ""),
            Some((job, events)) => {
                offer(&format!("for {}, try", job.purpose), &events, "")
                    + &lists_more(job.search_word)
            }
            None if siblings.len() > MAX_SIBLINGS => {
                format!("`pitot events {family}` lists its relatives here")
            }
            None if !siblings.is_empty() => offer("this CPU has", &siblings, ""),
            None => "`pitot events WORD` searches this CPU's events by name and meaning".into(),
        }
    }
}

/// For an event given without its unit mask, the masks on offer.
fn unit_masks(name: &str, names: &[&str]) -> Option<String> {
    let has_mask = |own: &&&str| {
        strip_prefix_ignoring_case(own, name).is_some_and(|rest| rest.starts_with(['.', ':']))
    };
    let shown: Vec<_> = names.iter().filter(has_mask).take(MAX_SIBLINGS).collect();
    (!shown.is_empty())
        .then(|| offer("it needs a unit mask, as in", &shown, "") + &lists_more(name))
}

fn lists_more(word: &str) -> String {
    format!("\n`pitot events {word}` lists more")
}

/// One name goes on the same line, and several each on their own.
fn offer(lead: &str, names: &[impl AsRef<str>], end: &str) -> String {
    match names {
        [name] => format!("{lead} {}{end}", name.as_ref()),
        _ => names
            .iter()
            .fold(lead.to_owned(), |text, name| text + "\n  " + name.as_ref()),
    }
}

/// A name's words, less the differences that Intel made from one generation to the next.
fn essence_of(name: &str) -> Vec<String> {
    let name = name.to_ascii_uppercase();
    let is_memory_event = name.starts_with("MEM_");
    let words = name.split(['.', ':', '_']).filter_map(|word| match word {
        "UOPS" | "INST" if is_memory_event => None,
        "PS" => None,
        "LLC" => Some("L3"),
        "ANY" => Some("ALL"),
        "REPL" => Some("REPLACEMENT"),
        _ => Some(word),
    });
    words.map(str::to_owned).collect()
}

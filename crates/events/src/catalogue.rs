//! What is known of one machine's events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::events_file;
use crate::kernel::layouts;
use crate::kernel::tracepoint::Tracepoints;
use crate::lookup::Failure;
use crate::machine::Machine;
use crate::offcore::Offcore;
use crate::syntax::{list, wildcard};
use crate::tables::Tables;
use crate::{CpuModel, Event, EventError, MetricFile, default_cache};

const MOST_EVENTS: usize = 10_000;
/// A diagnosis compares a name with every other, so a file of nonsense gets only so many.
const MOST_DIAGNOSES: usize = 100;

/// Makes no perf system calls, and reads nothing until a name needs it.
pub struct Catalogue {
    pub(crate) machine: Machine,
    pub(crate) tables: Tables,
    offcore: OnceLock<Vec<Offcore>>,
    pub(crate) may_use_libpfm: bool,
}

impl Catalogue {
    /// `tables` is a directory of the vendors' files, to be asked before the user's cache.
    pub fn for_this_machine(tables: Option<PathBuf>) -> Catalogue {
        Self::for_cpu(None, tables)
    }

    /// For `cpu` if it is given. Unless that is this machine's, no hardware event has a
    /// `perf_type`.
    pub fn for_cpu(cpu: Option<CpuModel>, tables: Option<PathBuf>) -> Catalogue {
        Catalogue {
            machine: Machine::new("/".into(), cpu),
            tables: Tables::new(tables, default_cache()),
            offcore: OnceLock::new(),
            may_use_libpfm: std::env::var_os("PITOT_NO_LIBPFM").is_none_or(|v| v.is_empty()),
        }
    }

    /// Reads `sys`, `proc` and `cache` under `root`, in place of the machine's and the user's.
    pub fn under_root(self, root: impl Into<PathBuf>) -> Catalogue {
        let root = root.into();
        Catalogue {
            tables: Tables::new(self.tables.directory, Some(root.join("cache"))),
            machine: Machine::new(root, self.machine.given_cpu),
            offcore: OnceLock::new(),
            ..self
        }
    }

    /// As on a machine where libpfm4 is not installed.
    pub fn without_libpfm(self) -> Catalogue {
        Catalogue {
            may_use_libpfm: false,
            ..self
        }
    }

    /// `None` where the system does not say, and none was given.
    pub fn cpu(&self) -> Option<&CpuModel> {
        self.machine.cpu()
    }

    pub fn is_for_this_machine(&self) -> bool {
        self.machine.is_host()
    }

    pub fn has_core_pmu(&self) -> bool {
        self.machine
            .core_pmus()
            .iter()
            .any(|pmu| pmu.perf_type.is_some())
    }

    pub(crate) fn is_core_pmu(&self, name: &str) -> bool {
        let mut pmus = self.machine.core_pmus().into_iter();
        layouts::is_core_pmu(name) || pmus.any(|pmu| pmu.name == name)
    }

    /// The vendor's files of metrics for this CPU, under `--event-tables` or else in the cache.
    pub fn metric_files(&self) -> Result<Vec<MetricFile>, EventError> {
        self.cpu()
            .map_or(Ok(Vec::new()), |cpu| self.tables.metric_files(cpu))
    }

    /// One event, or `None` for a wrong name, whose diagnosis `resolve` would give. The error is
    /// that of a malformed table.
    pub fn find(&self, name: &str) -> Result<Option<Event>, EventError> {
        match self.look_up(name) {
            Err(Failure::Refused(error)) if self.tables.failed_with(&error) => Err(error),
            found => Ok(found.ok()),
        }
    }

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
        if resolved.count > MOST_EVENTS {
            let error = EventError::new(format!("more than {MOST_EVENTS} events are listed"));
            return (
                Vec::new(),
                vec![error.help("measure them in several recordings")],
            );
        }
        share_group_modifiers(&mut resolved.events);
        (resolved.events, resolved.errors)
    }

    pub(crate) fn offcore(&self) -> Result<&[Offcore], EventError> {
        let tables = self.tables.core(&self.machine)?;
        Ok(self
            .offcore
            .get_or_init(|| Offcore::all(self.machine.known(), &tables)))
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
        if self.count > MOST_EVENTS {
            return;
        }
        let items = list::split(list, &mut self.groups).unwrap_or_else(|error| {
            self.count += 1;
            self.fail(error, place);
            Vec::new()
        });
        for item in items {
            if self.count > MOST_EVENTS {
                return;
            }
            for name in catalogue.expand(&item.text) {
                self.count += 1;
                match catalogue.look_up(&name) {
                    Ok(event) => self.add(
                        Event {
                            group: item.group,
                            spelling: name.clone(),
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
                    Err(Failure::Unknown(name)) if self.errors.len() < MOST_DIAGNOSES => {
                        self.fail(catalogue.diagnose(&name), place);
                    }
                    Err(Failure::Unknown(name)) => self.fail(catalogue.not_an_event(&name), place),
                }
            }
        }
    }

    /// An exact repeat adds nothing.
    fn add(&mut self, event: Event, place: &str) {
        match self.index_by_name.get(&event.name) {
            None => {
                self.index_by_name
                    .insert(event.name.clone(), self.events.len());
                self.events.push(event);
            }
            Some(&first) if self.events[first] == event => {}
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

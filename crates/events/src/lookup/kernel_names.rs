//! The names that need no table: generic events, raw codes, tracepoints, `pmu/terms/` and aliases.

use std::sync::Arc;

use super::Failure;
use crate::kernel::pmu::Pmu;
use crate::kernel::tracepoint::Tracepoints;
use crate::kernel::{TYPE_CACHE, TYPE_SOFTWARE, generic, terms};
use crate::syntax::modifiers::Modifiers;
use crate::syntax::{nearest, strip_prefix_ignoring_case};
use crate::{Catalogue, Encoding, Event, EventError, EventKind, RunTime};

impl Catalogue {
    pub(super) fn generic(&self, name: &str) -> Option<Event> {
        let generic = generic::find(name)?;
        let config = generic.config;
        let encodings = if generic.perf_type == TYPE_SOFTWARE {
            let (pmu, perf_type) = ("software".into(), Some(TYPE_SOFTWARE));
            vec![Encoding {
                pmu,
                perf_type,
                config,
                is_generic: true,
                ..Encoding::default()
            }]
        } else {
            let pmus = self.machine.core_pmus();
            // Where there are several core types, the config's high half says which is meant.
            let selector = |pmu: &Pmu| pmu.perf_type.filter(|_| pmus.len() > 1).unwrap_or(0);
            let encode = |pmu: &Arc<Pmu>| Encoding {
                perf_type: pmu.perf_type.map(|_| generic.perf_type),
                config: u64::from(selector(pmu)) << 32 | config,
                is_generic: true,
                is_generic_cache: generic.perf_type == TYPE_CACHE,
                ..pmu.blank()
            };
            pmus.iter().map(encode).collect()
        };
        Some(Event {
            description: generic::meaning(generic),
            ..Event::new(generic.kind(), encodings)
        })
    }

    pub(super) fn run_time(&self, name: &str) -> Option<Event> {
        let name = name.replace('-', "_");
        let mut times = RunTime::ALL.into_iter();
        let (time, _, meaning) = times.find(|(_, own, _)| own.eq_ignore_ascii_case(&name))?;
        Some(Event {
            description: meaning.into(),
            source: "pitot".into(),
            ..Event::new(EventKind::Time(time), Vec::new())
        })
    }

    /// A generic event with underscores, or as the kernel's header and libpfm4 write it.
    pub(super) fn respelled(&self, name: &str) -> Option<Event> {
        let name = name.replace('_', "-");
        let prefixes = ["PERF-COUNT-HW-", "PERF-COUNT-SW-", ""];
        self.generic(
            prefixes
                .iter()
                .find_map(|prefix| strip_prefix_ignoring_case(&name, prefix))?,
        )
    }

    pub(super) fn raw(&self, name: &str) -> Option<Event> {
        let config = terms::raw_code(name)?;
        let pmus = self.machine.core_pmus();
        let encodings = pmus
            .iter()
            .map(|pmu| Encoding {
                config,
                ..pmu.blank()
            })
            .collect();
        Some(Event {
            source: "as typed".into(),
            ..Event::new(EventKind::Hardware, encodings)
        })
    }

    pub(super) fn tracepoint(&self, words: &[&str]) -> Result<Option<Event>, EventError> {
        let [system, event, ..] = words else {
            return Ok(None);
        };
        let Ok(tracepoints) = Tracepoints::under(&self.machine.root) else {
            return Ok(None);
        };
        let encoding = tracepoints.find(system, event)?;
        Ok(encoding.map(|encoding| Event::new(EventKind::Tracepoint, vec![encoding])))
    }

    pub(super) fn sysfs_alias(&self, name: &str, typed: &str) -> Result<Option<Event>, EventError> {
        let having = self
            .machine
            .pmus()
            .iter()
            .filter(|pmu| pmu.alias(name).is_some());
        let mut unused = Modifiers::default();
        merged(having.map(|pmu| terms::encode(pmu, pmu.blank(), &[name], typed, &mut unused)))
    }

    /// `pmu/terms/`, where one of the terms may be any other event's name.
    pub(super) fn on_pmu(
        &self,
        pmu_name: &str,
        terms: &str,
        typed: &str,
        modifiers: &mut Modifiers,
    ) -> Result<Event, Failure> {
        if let Some(time) = self.run_time(terms.trim()).filter(|_| pmu_name == "tool") {
            return Ok(time);
        }
        let pmus = self.machine.pmus_named(pmu_name);
        let first = pmus
            .first()
            .ok_or_else(|| self.no_such_pmu(pmu_name, typed))?;
        // The kernel's alias for these has no period and no counter rules.
        let is_in_tables =
            |term| self.is_core_pmu(&first.name) && self.memory_event(term).is_some();
        let (own, names): (Vec<_>, Vec<_>) = terms::split(terms)
            .into_iter()
            .partition(|term| terms::is_own(first, term) && !is_in_tables(term));
        let named = match names[..] {
            [] if own.is_empty() => {
                let error = EventError::new(format!("{typed} selects no event"));
                return Err(error
                    .help(format!("`pitot events {pmu_name}/` lists the PMU's events"))
                    .into());
            }
            [] => None,
            [name] => match self.by_name(name, modifiers) {
                Err(Failure::Unknown(_)) if !name.contains('.') => {
                    return Err(terms::unknown_term(first, name, typed).into());
                }
                found => Some(found?),
            },
            [_, second, ..] => return Err(terms::unknown_term(first, second, typed).into()),
        };
        let start_on = |pmu: &Pmu| match &named {
            None => Some(pmu.blank()),
            Some(event) => (event.encodings.iter())
                .find(|encoding| encoding.pmu == pmu.name || pmu.is_absent_box_of(&encoding.pmu))
                .map(|encoding| Encoding {
                    pmu: pmu.name.clone(),
                    ..encoding.clone()
                }),
        };
        let on_each = pmus.iter().filter_map(|pmu| Some((pmu, start_on(pmu)?)));
        let event =
            merged(on_each.map(|(pmu, start)| terms::encode(pmu, start, &own, typed, modifiers)))?;
        match (event, named) {
            // The user has chosen the core type or set the filter that a caveat would be about.
            (Some(Event { encodings, .. }), Some(named)) => Ok(Event {
                encodings,
                caveats: Vec::new(),
                ..named
            }),
            (Some(event), None) => Ok(event),
            (None, named) => {
                let home = named
                    .and_then(|event| Some(event.encodings.first()?.pmu.clone()))
                    .unwrap_or_else(|| "no PMU".into());
                let error = EventError::new(format!("{typed} names an event of another PMU"));
                Err(error
                    .note(format!("{} belongs to {home}", names.concat()))
                    .into())
            }
        }
    }

    fn no_such_pmu(&self, name: &str, typed: &str) -> EventError {
        let names: Vec<&str> = self
            .machine
            .pmus()
            .iter()
            .map(|pmu| pmu.name.as_str())
            .collect();
        let error = EventError::new(format!(
            "{typed} needs the PMU {name}, which this machine lacks"
        ));
        match nearest(name, names).first() {
            Some(near) => error.help(format!("did you mean {near}?")),
            None => error.help("`pitot doctor` lists the PMUs that it has"),
        }
    }
}

/// One event with the encodings of all.
fn merged(
    events: impl Iterator<Item = Result<Event, EventError>>,
) -> Result<Option<Event>, EventError> {
    let events = events.collect::<Result<Vec<_>, _>>()?;
    Ok(events.into_iter().reduce(|mut all, event| {
        all.encodings.extend(event.encodings);
        all
    }))
}

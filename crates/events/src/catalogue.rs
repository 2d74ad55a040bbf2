//! What is known of one machine's events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::kernel::pmu::{Pmu, Role};
use crate::kernel::tracepoint::Tracepoints;
use crate::kernel::{TYPE_SOFTWARE, generic, terms, watchpoint};
use crate::syntax::modifiers::Modifiers;
use crate::syntax::{list, nearest, strip_prefix_ignoring_case};
use crate::{Encoding, Event, EventError, EventKind};

/// Makes no perf system calls, and reads nothing until a name needs it.
pub struct Catalogue {
    root: PathBuf,
    pmus: OnceLock<Vec<Pmu>>,
}

impl Catalogue {
    pub fn for_this_machine(_tables: Option<PathBuf>) -> Catalogue {
        Catalogue {
            root: "/".into(),
            pmus: OnceLock::new(),
        }
    }

    /// Reads `sys` and `proc` under `root`.
    pub fn under_root(self, root: impl Into<PathBuf>) -> Catalogue {
        Catalogue {
            root: root.into(),
            ..self
        }
    }

    pub fn has_core_pmu(&self) -> bool {
        self.core_pmus().any(|pmu| pmu.perf_type.is_some())
    }

    /// Each item is one `-e` argument. All wrong names are reported together.
    pub fn resolve(&self, lists: &[String]) -> Result<Vec<Event>, Vec<EventError>> {
        let (mut events, mut errors, mut groups) = (Vec::<Event>::new(), Vec::new(), 0);
        let mut places = HashMap::new();
        for list in lists {
            let items = list::split(list, &mut groups).unwrap_or_else(|error| {
                errors.push(error);
                Vec::new()
            });
            for item in items {
                match self.resolve_one(&item.text).map(|e| Event {
                    group: item.group,
                    ..e
                }) {
                    Ok(event) => match places.get(&event.name) {
                        None => {
                            places.insert(event.name.clone(), events.len());
                            events.push(event);
                        }
                        Some(&first) if events[first] == event => {}
                        Some(_) => errors.push(listed_twice(&event.name)),
                    },
                    Err(error) => errors.push(error),
                }
            }
        }
        if errors.is_empty() {
            Ok(events)
        } else {
            Err(errors)
        }
    }

    fn pmus(&self) -> &[Pmu] {
        self.pmus.get_or_init(|| {
            let mut pmus = Pmu::all_under(&self.root);
            if !pmus.iter().any(|pmu| pmu.role == Role::Core) {
                let fields = [("event", "config:0-7"), ("umask", "config:8-15")];
                pmus.push(Pmu::absent("cpu", Role::Core, &fields));
            }
            pmus
        })
    }

    fn core_pmus(&self) -> impl Iterator<Item = &Pmu> {
        self.pmus().iter().filter(|pmu| pmu.role == Role::Core)
    }

    fn resolve_one(&self, typed: &str) -> Result<Event, EventError> {
        let mut modifiers = Modifiers::default();
        let (mut event, suffix) = self.find(typed, &mut modifiers)?;
        modifiers.add_all(suffix, typed)?;
        for encoding in &mut event.encodings {
            for (key, value) in &modifiers.fields {
                let is_raw =
                    |pmu: &&Pmu| pmu.name == encoding.pmu && pmu.perf_type == encoding.perf_type;
                let pmu =
                    self.pmus().iter().find(is_raw).ok_or_else(|| {
                        EventError::new(format!("`{key}` does not apply to {typed}"))
                    })?;
                terms::set_field(pmu, encoding, key, *value, typed)?;
            }
        }
        modifiers.apply(typed, &mut event)?;
        Ok(event)
    }

    fn find<'a>(
        &self,
        typed: &'a str,
        modifiers: &mut Modifiers,
    ) -> Result<(Event, &'a str), EventError> {
        if let Some(text) = strip_prefix_ignoring_case(typed, "mem:") {
            let (encoding, suffix) = watchpoint::parse(text, typed, cfg!(target_arch = "x86_64"))?;
            return Ok((Event::new(EventKind::Watchpoint, vec![encoding]), suffix));
        }
        let mut on_each = |pmus: Vec<&Pmu>, terms: &str| {
            let mut all: Option<Event> = None;
            for pmu in pmus {
                let event = terms::encode(pmu, terms, typed, modifiers)?;
                match &mut all {
                    Some(all) => all.encodings.extend(event.encodings),
                    None => all = Some(event),
                }
            }
            Ok::<_, EventError>(all)
        };
        if let Some((name, rest)) = typed.split_once('/') {
            let (terms, suffix) = rest.split_once('/').unwrap_or((rest, ""));
            let event = on_each(
                self.pmus().iter().filter(|p| p.answers_to(name)).collect(),
                terms,
            )?;
            let missing = || EventError::new(format!("this machine has no PMU named {name}"));
            return Ok((event.ok_or_else(missing)?, suffix));
        }
        let (name, suffix) = typed.split_once(':').unwrap_or((typed, ""));
        if let Some(generic) = generic::find(name) {
            let config = generic.config;
            let encodings = if generic.perf_type == TYPE_SOFTWARE {
                let (pmu, perf_type) = ("software".into(), Some(TYPE_SOFTWARE));
                vec![Encoding {
                    pmu,
                    perf_type,
                    config,
                    ..Encoding::default()
                }]
            } else {
                let hybrid = self.core_pmus().count() > 1;
                let on = |pmu: &Pmu| Encoding {
                    perf_type: pmu.perf_type.map(|_| generic.perf_type),
                    config: config | u64::from(pmu.perf_type.filter(|_| hybrid).unwrap_or(0)) << 32,
                    ..pmu.blank()
                };
                self.core_pmus().map(on).collect()
            };
            return Ok((Event::new(generic.kind(), encodings), suffix));
        }
        let pmus = match terms::raw_code(name) {
            Some(_) => self.core_pmus().collect(),
            None => self
                .pmus()
                .iter()
                .filter(|pmu| pmu.alias(name).is_some())
                .collect(),
        };
        if let Some(event) = on_each(pmus, name)? {
            return Ok((event, suffix));
        }
        let mut error = EventError::new(format!("{name} is not an event on this machine"));
        let (second, rest) = suffix.split_once(':').unwrap_or((suffix, ""));
        if !second.is_empty() && Modifiers::default().add(second) == Ok(false) {
            let tracepoints = Tracepoints::under(&self.root)
                .map_err(|why| why.explain(EventError::new(format!("cannot look up {typed}"))))?;
            if let Some(encoding) = tracepoints.find(name, second)? {
                return Ok((Event::new(EventKind::Tracepoint, vec![encoding]), rest));
            }
        }
        if let Some(near) =
            nearest(name, generic::all().iter().map(|(name, _)| name.as_str())).first()
        {
            error = error.help(format!("did you mean {near}?"));
        }
        Err(error)
    }
}

fn listed_twice(name: &str) -> EventError {
    EventError::new(format!(
        "{name} is listed twice, with different periods, groups or encodings"
    ))
    .note("a result knows its events by name")
    .help("list it once, or add `:name=TEXT` to one of the two")
}

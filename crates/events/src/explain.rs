//! What there is to say about one event, and about the catalogue's sources.

use std::collections::BTreeSet;

use pitot_diagnostic::Diagnostic;

use crate::kernel::pmu::Role;
use crate::offcore::spelling::Spelling;
use crate::{Catalogue, Encoding, Event, EventError, EventKind, OffcorePart, libpfm};

#[derive(Debug)]
pub struct Explanation {
    pub event: Event,
    /// The tables' other names for the same encoding.
    pub same_as: Vec<String>,
    /// Its offcore value in words, if it has one.
    pub offcore: Vec<OffcorePart>,
}

#[derive(Debug)]
pub struct Coverage {
    /// Each table in use, with the number of its events.
    pub tables: Vec<(String, usize)>,
    /// Whether one of them is the vendor's whole list for the CPU.
    pub is_complete: bool,
    /// Why the tables on disk gave less than the user may expect.
    pub remarks: Vec<Diagnostic>,
}

impl Catalogue {
    /// Whether `name` is one event that exists, however it is spelled.
    pub fn knows(&self, name: &str) -> bool {
        self.look_up(name).is_ok()
    }

    /// Whether `name` is `OFFCORE_RESPONSE` with no parts, in any spelling.
    pub fn is_bare_offcore(name: &str) -> bool {
        Spelling::parse(name.trim()).is_some_and(|spelling| spelling.parts.is_empty())
    }

    /// A resolved event, with its encodings turned back into words.
    pub fn explain(&self, mut event: Event) -> Result<Explanation, EventError> {
        for encoding in &mut event.encodings {
            encoding.constraints = self.constraints_of(encoding);
        }
        let is_vendors = |encoding: &&Encoding| {
            !encoding.is_generic && matches!(event.kind, EventKind::Hardware | EventKind::Uncore)
        };
        let (mut same_as, mut offcore) = (Vec::<String>::new(), Vec::new());
        for encoding in event.encodings.iter().filter(is_vendors) {
            let tables = match event.kind {
                EventKind::Uncore => self.tables.all(&self.machine)?,
                _ => self.tables.core(&self.machine)?,
            };
            for definition in tables.iter().flat_map(|table| &table.definitions) {
                let (own, name) = (&definition.encoding, &definition.name);
                let is_same = (own.config == encoding.config
                    || definition.second_config == Some(encoding.config))
                    && own.config1 == encoding.config1
                    && self
                        .machine
                        .pmus_named(&own.pmu)
                        .iter()
                        .any(|pmu| pmu.name == encoding.pmu);
                if is_same && !name.eq_ignore_ascii_case(&event.name) && !same_as.contains(name) {
                    same_as.push(name.clone());
                }
            }
            let registers = self
                .offcore()?
                .iter()
                .filter(|offcore| offcore.serves(encoding));
            offcore.extend(registers.flat_map(|offcore| offcore.decode(encoding.config1)));
        }
        if event.source == libpfm::SOURCE && event.description.is_empty() {
            event.description = self.libpfm_meaning(&event.name).unwrap_or_default();
        }
        Ok(Explanation {
            event,
            same_as,
            offcore,
        })
    }

    /// Each core PMU's offcore event with nothing selected, and the parts that can be.
    pub fn offcore_parts(&self) -> Result<(Vec<Encoding>, Vec<OffcorePart>), EventError> {
        let parts: Vec<_> = self
            .offcore()?
            .iter()
            .flat_map(|offcore| offcore.parts())
            .collect();
        if !parts.is_empty() {
            return Ok((
                self.offcore()?
                    .iter()
                    .map(|offcore| offcore.blank())
                    .collect(),
                parts,
            ));
        }
        let error = EventError::new(format!(
            "pitot knows no offcore events for {}",
            self.machine.title()
        ));
        Err(error
            .help("Intel CPUs have them from Nehalem on; `pitot events fetch` gets a CPU's tables"))
    }

    /// This machine's PMUs outside the cores, each family once.
    pub fn uncore_pmus(&self) -> BTreeSet<&str> {
        let pmus = self.machine.pmus().iter();
        pmus.filter(|pmu| pmu.role == Role::Uncore)
            .map(|pmu| pmu.family())
            .collect()
    }

    /// The next step where the tables at hand are not the vendor's whole list.
    pub fn way_to_more_events(&self) -> String {
        let generation = self.machine.known().map(|cpu| cpu.generation);
        if matches!(generation, Some("Pentium 4" | "Core 2")) {
            return "Intel publishes no table for it; an installed libpfm4 knows more, and raw codes work".into();
        }
        let given = self.machine.given_cpu.iter();
        let option = String::from_iter(given.map(|cpu| format!(" --cpu-model {cpu}")));
        format!("`pitot events fetch{option}` gets the vendor's whole list")
    }

    pub fn coverage(&self) -> Result<Coverage, EventError> {
        let mut tables: Vec<(String, usize)> = Vec::new();
        for table in self
            .tables
            .all(&self.machine)?
            .iter()
            .filter(|t| !t.definitions.is_empty())
        {
            match tables
                .last_mut()
                .filter(|(source, _)| *source == table.source)
            {
                Some((_, count)) => *count += table.definitions.len(),
                None => tables.push((table.source.clone(), table.definitions.len())),
            }
        }
        let remarks = self.tables.disk(&self.machine)?.remarks.clone();
        Ok(Coverage {
            tables,
            is_complete: self.tables.are_complete(&self.machine)?,
            remarks,
        })
    }

    /// How many events the system's libpfm4 has for the CPU; `None` if it is not installed.
    pub fn libpfm_events(&self) -> Option<usize> {
        let count = || {
            self.machine
                .known()
                .map_or(0, |cpu| libpfm::events(cpu).len())
        };
        (self.may_use_libpfm && libpfm::is_installed()).then(count)
    }

    /// The description of the longest of libpfm4's names with which `typed` starts.
    fn libpfm_meaning(&self, typed: &str) -> Option<String> {
        let typed = typed
            .rsplit("::")
            .next()?
            .replace('.', ":")
            .to_ascii_uppercase()
            + ":";
        let events = libpfm::events(self.machine.known()?).into_iter();
        let leading =
            events.filter(|(name, _, _)| typed.starts_with(&(name.to_ascii_uppercase() + ":")));
        leading
            .max_by_key(|(name, _, _)| name.len())
            .map(|(_, meaning, _)| meaning)
    }
}

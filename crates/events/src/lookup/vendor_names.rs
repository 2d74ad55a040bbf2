//! The names in a vendor's tables, in all their spellings, and those that libpfm4 adds.

use pitot_diagnostic::diagnostic;

use super::Failure;
use crate::cpu::Vendor;
use crate::kernel::pmu::Role;
use crate::kernel::terms;
use crate::offcore::spelling::Spelling;
use crate::syntax::in_words;
use crate::syntax::modifiers::Modifiers;
use crate::tables::definition::Definition;
use crate::{Catalogue, Encoding, Event, EventError, EventKind, Precision, data, libpfm};

const ALIASES: &str = include_str!("../../data/aliases.txt");
const TOPDOWN: &str = include_str!("../../data/topdown.txt");

/// VTune's and libpfm4's names for the commonest events.
pub(crate) fn alias_names<'a>() -> Vec<&'a str> {
    data::rows(ALIASES)
        .flat_map(|row| row[0].split(", "))
        .collect()
}

impl Catalogue {
    pub(super) fn vendor_event(&self, name: &str) -> Result<Option<Event>, EventError> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some(event) = self.by_plain_name(&name)? {
            return Ok(Some(event));
        }
        // VTune marks the precise form of an event with `_PS`.
        let Some(plain) = name
            .to_ascii_uppercase()
            .strip_suffix("_PS")
            .map(str::to_owned)
        else {
            return Ok(None);
        };
        Ok(self.by_plain_name(&plain)?.map(|mut event| {
            (event.precise, event.precise_max) = (1, true);
            if event
                .encodings
                .iter()
                .any(|encoding| encoding.precision == Precision::No)
            {
                event.caveats.push(diagnostic!(
                    ImpreciseSamples,
                    "the vendor's table does not list {plain} as precise",
                    plain
                ));
            }
            event
        }))
    }

    fn by_plain_name(&self, name: &str) -> Result<Option<Event>, EventError> {
        if let Some(event) = self.in_tables(name)? {
            return Ok(Some(event));
        }
        let dotted = name.replace(':', ".");
        let is_it = |alias: &str| alias.eq_ignore_ascii_case(&dotted);
        let aliases = data::rows(ALIASES).filter(|row| row[0].split(", ").any(is_it));
        for meant in aliases.flat_map(|row| row[1].split(' ')) {
            if let Some(event) = self.in_tables(meant)?.or_else(|| self.generic(meant)) {
                return Ok(Some(event));
            }
        }
        // libpfm4 accepts names that Intel does not list for a CPU, so where the vendor's list is
        // at hand it has the last word on names in the vendor's style.
        if name.contains('.')
            && self.tables.are_complete(&self.machine)?
            && !self.tables.lack_the_kind_of(&self.machine, name)
        {
            return Ok(None);
        }
        self.in_libpfm(name)
    }

    /// From the first table that has the name, for each PMU on which it has it.
    pub(crate) fn in_tables(&self, name: &str) -> Result<Option<Event>, EventError> {
        let dotted = name.replace(':', ".");
        let is_it = |d: &&Definition| {
            d.name.eq_ignore_ascii_case(name) || d.name.eq_ignore_ascii_case(&dotted)
        };
        let tables = self.tables.for_name(&self.machine, name)?;
        let mut having =
            (tables.iter()).filter(|table| table.definitions.iter().any(|d| is_it(&d)));
        let Some(first) = having.next() else {
            return Ok(None);
        };
        let mut definitions: Vec<_> = first.definitions.iter().filter(is_it).collect();
        // An older table may lack the event for one kind of core.
        for later in having.flat_map(|table| table.definitions.iter().filter(is_it)) {
            let pmu = &later.encoding.pmu;
            let is_alike =
                |own: &&Definition| own.encoding.pmu == *pmu || own.encoding.pmu == "cpu";
            if pmu.starts_with("cpu_") && !definitions.iter().any(is_alike) {
                definitions.push(later);
            }
        }
        self.event_from(&definitions, &first.source).map(Some)
    }

    /// The names that sysfs has for the top-down events, for when there is no sysfs to ask.
    pub(super) fn topdown_alias(&self, name: &str) -> Result<Option<Event>, EventError> {
        let is_it = |row: &data::Row| row[0].eq_ignore_ascii_case(name);
        match data::rows(TOPDOWN).find(is_it) {
            Some(row) if !self.has_core_pmu() => self.in_tables(row[1]),
            _ => Ok(None),
        }
    }

    fn in_libpfm(&self, name: &str) -> Result<Option<Event>, EventError> {
        let cpu = self.machine.known().filter(|_| self.may_use_libpfm);
        let definition = cpu.and_then(|cpu| libpfm::find(cpu, name));
        definition
            .map(|definition| self.event_from(&[&definition], libpfm::SOURCE))
            .transpose()
    }

    /// An event of one of libpfm4's uncore boxes, whose masks and modifiers only libpfm4 knows.
    pub(super) fn on_libpfm_box(
        &self,
        pmu: &str,
        name: &str,
        typed: &str,
        modifiers: &mut Modifiers,
    ) -> Result<Option<Event>, EventError> {
        let is_pitots = |word: &&str| {
            let key = word.split('=').next().unwrap_or(word).trim();
            ["name", "sa", "period"].contains(&key.to_ascii_lowercase().as_str())
        };
        let (own, words): (Vec<_>, Vec<_>) = name.split(':').partition(is_pitots);
        let cpu = self.machine.known().filter(|_| self.may_use_libpfm);
        let find = |cpu| libpfm::find_on_box(cpu, &pmu.to_ascii_lowercase(), &words.join(":"));
        let Some(mut definition) = cpu.and_then(find) else {
            return Ok(None);
        };
        modifiers.add_all(&own.join(":"), typed)?;
        // libpfm4 does not say which counters can count it.
        let code = |own: &Definition| (own.encoding.config & 0x20_ffff, own.encoding.pmu.clone());
        let (tables, wanted) = (self.tables.all(&self.machine)?, code(&definition));
        let mut listed = tables.iter().flat_map(|table| &table.definitions);
        if let Some(listed) = listed.find(|listed| code(listed) == wanted) {
            definition.encoding.constraints = listed.encoding.constraints.clone();
            definition.summary.clone_from(&listed.summary);
        }
        let event = self.event_from(&[&definition], libpfm::SOURCE)?;
        self.on_libpfm_pmu(event, pmu, typed).map(Some)
    }

    pub(super) fn offcore_event(&self, name: &str, spelling: &Spelling) -> Result<Event, Failure> {
        // A table may hold two spellings with different values, so the very name goes first.
        let exact = if spelling.is_bit_by_bit {
            None
        } else {
            self.in_tables(name)?
        };
        if let Some(event) = exact.filter(|_| !spelling.parts.is_empty()) {
            return Ok(event);
        }
        let offcore = self.offcore()?;
        let mut built: Vec<_> = offcore
            .iter()
            .filter_map(|o| o.construct(spelling))
            .collect();
        for (definition, _) in built.iter_mut().filter(|_| spelling.second_register) {
            definition.encoding.config = definition.second_config.ok_or_else(|| {
                EventError::new(format!("{name} asks for a second offcore register"))
                    .note(format!("{} has only one for it", self.machine.title()))
                    .help("write _0 for _1; events that need different values take turns")
            })?;
        }
        if let Some((_, source)) = built.first() {
            return Ok(self.event_from(&built.iter().map(|(d, _)| d).collect::<Vec<_>>(), source)?);
        }
        let is_libpfms = spelling.is_bit_by_bit || !self.tables.are_complete(&self.machine)?;
        if is_libpfms && !offcore.iter().any(|offcore| offcore.knows_its_bits()) {
            let as_libpfm_has_it = format!("OCR:{}", spelling.parts.replace('.', "_"));
            for name in [name, &as_libpfm_has_it] {
                if let Some(event) = self.in_libpfm(name)? {
                    return Ok(event);
                }
            }
        }
        Err(Failure::Unknown(name.to_owned()))
    }

    /// Checks the `snb_ep::` before a name, and narrows `snbep_unc_imc0::` to that box.
    pub(super) fn on_libpfm_pmu(
        &self,
        mut event: Event,
        pmu: &str,
        typed: &str,
    ) -> Result<Event, EventError> {
        let pmu = pmu.to_ascii_lowercase();
        let own = self.machine.known().map_or(&[][..], |cpu| &cpu.libpfm);
        if ["", "perf", "ix86arch"].contains(&pmu.as_str())
            || own.iter().any(|(own, _)| *own == pmu)
        {
            return Ok(event);
        }
        if pmu.contains("_unc_") && event.kind == EventKind::Uncore {
            let number = &pmu[pmu.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
            let is_it = |e: &Encoding| e.pmu.ends_with(&format!("_{number}"));
            if event.encodings.iter().any(is_it) {
                event.encodings.retain(is_it);
                return Ok(event);
            }
            if number.is_empty() || event.encodings.len() == 1 {
                return Ok(event);
            }
        }
        Err(EventError::new(format!(
            "{typed} is for a PMU that {} lacks",
            self.machine.title()
        ))
        .help(format!(
            "leave out `{pmu}::`, or name that CPU with --cpu-model"
        )))
    }

    /// Places one name's definitions on the machine's PMUs.
    fn event_from(&self, definitions: &[&Definition], source: &str) -> Result<Event, EventError> {
        let mut event = Event::new(EventKind::Hardware, Vec::new());
        for definition in definitions {
            if definition.is_free_running {
                return Err(free_running(definition));
            }
            for pmu in self.machine.pmus_named(&definition.encoding.pmu) {
                let Encoding {
                    pmu: name,
                    perf_type,
                    cpus,
                    ..
                } = pmu.blank();
                // On Arm the table is the first CPU's, and codes from 0xc0 are each core's own.
                let is_others = self.machine.vendor() == Vendor::Arm
                    && definition.encoding.config >= 0xc0
                    && cpus
                        .as_ref()
                        .is_some_and(|cpus| pmu.role == Role::Core && !cpus.contains(&0));
                if is_others || event.encodings.iter().any(|encoding| encoding.pmu == name) {
                    continue;
                }
                let encoding = Encoding {
                    pmu: name,
                    perf_type,
                    cpus,
                    ..definition.encoding.clone()
                };
                let terms = terms::split(&definition.terms);
                let placed = terms::encode(
                    &pmu,
                    encoding.clone(),
                    &terms,
                    &definition.name,
                    &mut Modifiers::default(),
                );
                let placed = placed.or_else(|error| match perf_type {
                    Some(_) => Err(error),
                    None => {
                        let (name, terms) = (&definition.name, &definition.terms);
                        event.caveats.push(diagnostic!(
                            EventNeedsTerms,
                            "{name} also sets {terms}, which only its own machine can encode",
                            name,
                            terms
                        ));
                        Ok(Event::new(EventKind::Uncore, vec![encoding]))
                    }
                })?;
                (event.kind, event.count_only) = (placed.kind, placed.count_only);
                event.encodings.extend(placed.encodings);
            }
            event.caveats.extend(definition.caveat.clone());
        }
        let first = definitions[0];
        event.description = format!("{}\n{}", first.summary.trim(), first.details.trim())
            .trim()
            .to_owned();
        event.source = source.to_owned();
        self.settle_core_types(&mut event, &first.name);
        Ok(event)
    }

    /// Drops the core types that this machine lacks, and warns of those that lack the event.
    fn settle_core_types(&self, event: &mut Event, name: &str) {
        if event
            .encodings
            .iter()
            .any(|encoding| encoding.perf_type.is_some())
        {
            event
                .encodings
                .retain(|encoding| encoding.perf_type.is_some());
        }
        event
            .encodings
            .sort_by_key(|encoding| encoding.pmu != "cpu_core");
        if event.kind == EventKind::Hardware
            && event.encodings.len() < self.machine.core_pmus().len()
        {
            let pmus: Vec<&str> = event.encodings.iter().map(|e| e.pmu.as_str()).collect();
            let name = if name.is_empty() {
                "the offcore event"
            } else {
                name
            };
            event.caveats.push(diagnostic!(
                EventOnSomeCores,
                "{name} counts only on the cores of {pmus}",
                name,
                pmus = in_words(&pmus)
            ));
        }
    }
}

fn free_running(definition: &Definition) -> EventError {
    let pmu = format!("{}_free_running", definition.encoding.pmu);
    EventError::new(format!(
        "{} has no encoding in Intel's table",
        definition.name
    ))
    .note(format!(
        "it is a free-running counter, which the kernel offers on the PMU {pmu}"
    ))
    .help(format!(
        "`pitot events {pmu}` on that machine lists the kernel's names for them"
    ))
}

//! Offcore response events, which select requests and responses in a register of their own.

pub(crate) mod construct;
mod layout;
pub(crate) mod spelling;

use std::collections::BTreeMap;

use crate::cpu::known::KnownCpu;
use crate::tables::Table;
use crate::tables::definition::{Definition, OFFCORE_REGISTERS};
use crate::{Encoding, EventError};
use layout::Layout;
use spelling::Spelling;

/// Something from which an offcore event is built, or into which a value decodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OffcorePart {
    pub pmu: String,
    /// `REQUEST` or `RESPONSE` for Intel's names; `request`, `response`, `supplier` or `snoop`
    /// for single bits.
    pub kind: &'static str,
    pub name: String,
    pub bits: u64,
    pub meaning: String,
}

/// The offcore register of one core PMU.
pub(crate) struct Offcore {
    /// One of its events, for the codes and constraints that all of them share.
    template: Definition,
    layout: Layout,
    request_bits: u64,
    /// Intel's named events, by their `REQUEST.RESPONSE`, each with its source.
    named: BTreeMap<String, (Definition, String)>,
    requests: BTreeMap<String, u64>,
    responses: BTreeMap<String, u64>,
}

impl Offcore {
    /// One for each core PMU that has the register.
    pub fn all(cpu: Option<&KnownCpu>, tables: &[&Table]) -> Vec<Offcore> {
        let definitions = tables.iter().flat_map(|table| &table.definitions);
        let mut templates: Vec<Definition> = Vec::new();
        for definition in definitions.filter(|definition| definition.is_offcore()) {
            let registers = |d: &Definition| d.encoding.constraints.extra_registers.len();
            match templates
                .iter_mut()
                .find(|t| t.encoding.pmu == definition.encoding.pmu)
            {
                Some(template) if registers(template) >= registers(definition) => {}
                Some(template) => *template = definition.clone(),
                None => templates.push(definition.clone()),
            }
        }
        if templates.is_empty() && Layout::of(cpu).is_known() {
            templates.push(plain_template(cpu));
        }
        templates
            .into_iter()
            .map(|template| Offcore::new(template, cpu, tables))
            .collect()
    }

    fn new(template: Definition, cpu: Option<&KnownCpu>, tables: &[&Table]) -> Offcore {
        let is_narrow = cpu.is_some_and(|cpu| ["Nehalem", "Westmere"].contains(&cpu.generation));
        let request_bits = if is_narrow { 0xff } else { 0xffff };
        let mut named = BTreeMap::new();
        for table in tables {
            for definition in table.definitions.iter().filter(|d| d.is_offcore()) {
                let spelling = Spelling::parse(&definition.name).filter(|s| {
                    s.parts.contains('.') && definition.encoding.pmu == template.encoding.pmu
                });
                if let Some(Spelling { parts, .. }) = spelling {
                    named
                        .entry(parts)
                        .or_insert_with(|| (definition.clone(), table.source.clone()));
                }
            }
        }
        let halves = || {
            // A few chosen events say too little of what a part means.
            let whole = named
                .iter()
                .filter(|_| tables.iter().any(|table| !table.is_selection));
            whole.filter_map(|(parts, (d, _))| Some((parts.split_once('.')?, d.encoding.config1)))
        };
        let mut requests = commonest(halves().map(|((name, _), bits)| (name, bits & request_bits)));
        let mut responses =
            commonest(halves().map(|((_, name), bits)| (name, bits & !request_bits)));
        let layout = Layout::of(cpu);
        for (kind, parts) in [("REQUEST", &mut requests), ("RESPONSE", &mut responses)] {
            parts.extend(
                layout
                    .of_kind(kind)
                    .map(|bits| (bits.names[0].to_owned(), bits.mask)),
            );
            let matrix = tables.iter().flat_map(|table| &table.matrix);
            let matrix = matrix.filter(|part| part.is_request == (kind == "REQUEST"));
            parts.extend(matrix.map(|part| (part.name.to_ascii_uppercase(), part.bits)));
        }
        // Their registers have the bit, though few of their named events use it.
        if cpu.is_some_and(|cpu| ["Haswell", "Broadwell"].contains(&cpu.generation)) {
            responses.insert("ANY_RESPONSE".into(), layout::ANY_RESPONSE);
        }
        Offcore {
            template,
            layout,
            request_bits,
            named,
            requests,
            responses,
        }
    }

    pub fn blank(&self) -> Encoding {
        Encoding {
            config1: 0,
            ..self.template.encoding.clone()
        }
    }

    /// Whether `encoding` uses this register, by either of its codes.
    pub fn serves(&self, encoding: &Encoding) -> bool {
        let own = &self.template.encoding;
        let codes = [Some(own.config), self.template.second_config];
        (own.pmu == encoding.pmu || encoding.pmu == "cpu")
            && codes.contains(&Some(encoding.config & 0xffff))
    }

    /// Refuses a value that would count nothing, unless the vendor has an event with it.
    pub fn check(&self, value: u64, typed: &str) -> Result<(), EventError> {
        let is_vendors = self
            .named
            .values()
            .any(|(own, _)| own.encoding.config1 == value);
        let has_any_response = self.responses.contains_key("ANY_RESPONSE")
            || self.layout.find("ANY_RESPONSE").is_some();
        match self
            .layout
            .fault(value, self.request_bits, has_any_response)
            .filter(|_| !is_vendors)
        {
            None => Ok(()),
            Some((cause, remedy)) => Err(EventError::new(format!("{typed} would count nothing"))
                .note(format!("its offcore value is {value:#x}, and {cause}"))
                .help(format!(
                    "{remedy}; `pitot events encode OFFCORE_RESPONSE` lists the parts"
                ))),
        }
    }

    /// Everything on offer: Intel's requests and responses, then the single bits.
    pub fn parts(&self) -> Vec<OffcorePart> {
        let mut parts = Vec::new();
        for (kind, named) in [("REQUEST", &self.requests), ("RESPONSE", &self.responses)] {
            parts.extend(
                named
                    .iter()
                    .map(|(name, bits)| self.named_part(kind, name, *bits)),
            );
        }
        parts.extend(self.layout.parts().map(|bits| self.bit_part(bits)));
        parts
    }

    /// `value` in words. Every bit of it is in one of the parts.
    pub fn decode(&self, value: u64) -> Vec<OffcorePart> {
        let (bits, mut rest) = self.layout.split(value);
        let mut parts: Vec<_> = bits.into_iter().map(|bits| self.bit_part(bits)).collect();
        for (kind, named) in [("REQUEST", &self.requests), ("RESPONSE", &self.responses)] {
            // With no layout, Intel's names are the only words there are: the widest go first.
            let mut named: Vec<_> = named.iter().filter(|_| !self.layout.is_known()).collect();
            named.sort_by_key(|(_, bits)| bits.count_zeros());
            for (name, &bits) in named {
                if value & bits == bits && rest & bits != 0 {
                    parts.push(self.named_part(kind, name, bits));
                    rest &= !bits;
                }
            }
        }
        if rest != 0 {
            let within = self.layout.parts().filter(|bits| bits.mask & rest == rest);
            let meaning = match within.min_by_key(|bits| bits.mask.count_ones()) {
                Some(bits) => format!("some of the bits of {}: {}", bits.names[0], bits.meaning),
                None => "bits that have no name of their own".into(),
            };
            parts.push(OffcorePart {
                meaning,
                ..self.named_part("other", &format!("{rest:#x}"), rest)
            });
        }
        parts
    }

    fn named_part(&self, kind: &'static str, name: &str, bits: u64) -> OffcorePart {
        let whole = self.layout.parts().find(|part| part.mask == bits);
        let names: Vec<_> = self
            .layout
            .split(bits)
            .0
            .iter()
            .map(|part| part.names[0])
            .collect();
        let meaning = whole.map_or(names.join(" "), |part| part.meaning.to_owned());
        OffcorePart {
            pmu: self.template.encoding.pmu.clone(),
            kind,
            name: name.to_owned(),
            bits,
            meaning,
        }
    }

    fn bit_part(&self, bits: &layout::Bits) -> OffcorePart {
        OffcorePart {
            pmu: self.template.encoding.pmu.clone(),
            kind: if bits.kind == "any" {
                "response"
            } else {
                bits.kind
            },
            name: bits.names[0].to_owned(),
            bits: bits.mask,
            meaning: bits.meaning.to_owned(),
        }
    }
}

/// For a build without Intel's tables. Nehalem has one register, and its successors two.
fn plain_template(cpu: Option<&KnownCpu>) -> Definition {
    let has_two = cpu.is_some_and(|cpu| cpu.generation != "Nehalem");
    let mut encoding = Encoding {
        pmu: "cpu".into(),
        config: 0x1b7,
        ..Encoding::default()
    };
    encoding.constraints.extra_registers = OFFCORE_REGISTERS[..1 + usize::from(has_two)].into();
    Definition {
        encoding,
        second_config: has_two.then_some(0x1bb),
        ..Definition::default()
    }
}

/// For each name, the bits that most of the named events give it.
fn commonest<'a>(seen: impl Iterator<Item = (&'a str, u64)>) -> BTreeMap<String, u64> {
    let mut votes: BTreeMap<(&str, u64), usize> = BTreeMap::new();
    seen.for_each(|vote| *votes.entry(vote).or_default() += 1);
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_by_key(|(_, count)| *count);
    votes
        .into_iter()
        .map(|((name, bits), _)| (name.to_owned(), bits))
        .collect()
}

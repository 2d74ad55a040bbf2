//! Builds an offcore event from its parts, or says which part is wrong.

use pitot_diagnostic::diagnostic;

use super::Offcore;
use super::spelling::Spelling;
use crate::cpu::known;
use crate::syntax::{in_words, nearest, number};
use crate::tables::builtin;
use crate::tables::definition::Definition;
use crate::{Encoding, EventError};

const CONSTRUCTED: &str = "constructed from its parts";

impl Offcore {
    /// The event and its source. `None` if a part is not one of this PMU's.
    pub fn construct(&self, spelling: &Spelling) -> Option<(Definition, String)> {
        let from_value = |value| Some((self.with_value(value), CONSTRUCTED.to_owned()));
        let (request, response) = spelling.request_and_response();
        let by_bits = || from_value(self.join_bits(&spelling.parts)?);
        let by_intels_names = || {
            let joined = || {
                let bits = *self.responses.get(response)?;
                let (mut definition, source) = from_value(self.requests.get(request)? | bits)?;
                definition.caveat = self.is_disputed(response, bits).then(|| diagnostic!(
                    EventApproximate,
                    "Intel's events give {response} different bits for different requests; pitot took the commonest, {bits:#x}",
                    response,
                    bits
                ));
                Some((definition, source))
            };
            // A named event can differ from request | response, and wins.
            self.named.get(&spelling.parts).cloned().or_else(joined)
        };
        match spelling.is_bit_by_bit {
            true => by_bits()
                .or_else(by_intels_names)
                .or_else(|| self.run_together(&spelling.parts)),
            false => by_intels_names().or_else(by_bits),
        }
    }

    /// On the newer CPUs a response's bits can depend on the request.
    fn is_disputed(&self, response: &str, bits: u64) -> bool {
        let differs = |(parts, (event, _)): (&String, &(Definition, String))| {
            parts
                .split_once('.')
                .is_some_and(|(_, own)| own == response)
                && event.encoding.config1 & !self.request_bits != bits
        };
        !self.layout.is_known() && self.named.iter().any(differs)
    }

    /// Each word is a bit's name, one of Intel's one-word names, or a number.
    fn join_bits(&self, parts: &str) -> Option<u64> {
        parts
            .split_terminator('.')
            .try_fold(0, |value, word| Some(value | self.bits_of(word)?))
    }

    fn bits_of(&self, word: &str) -> Option<u64> {
        let intels = || {
            self.requests
                .get(word)
                .or(self.responses.get(word))
                .copied()
        };
        let intels = || intels().filter(|_| self.layout.is_known());
        self.layout
            .find(word)
            .map(|bits| bits.mask)
            .or_else(intels)
            .or_else(|| number(word))
    }

    /// libpfm4 writes the newer CPUs' events as `OCR:REQUEST_RESPONSE`.
    fn run_together(&self, word: &str) -> Option<(Definition, String)> {
        let mut named = self.named.iter();
        named
            .find(|(parts, _)| parts.replace('.', "_") == word)
            .map(|(_, found)| found.clone())
    }

    fn with_value(&self, value: u64) -> Definition {
        let encoding = Encoding {
            config1: value,
            ..self.blank()
        };
        let words = |wanted: fn(&str) -> bool| {
            let parts = self
                .decode(value)
                .into_iter()
                .filter(|part| wanted(part.kind));
            parts.map(|part| part.name).collect::<Vec<_>>().join(", ")
        };
        let requests = words(|kind| kind.eq_ignore_ascii_case("request"));
        let responses = words(|kind| !kind.eq_ignore_ascii_case("request"));
        let summary = format!("Offcore requests ({requests}) with the response ({responses})");
        let second_config = self.template.second_config;
        Definition {
            summary,
            encoding,
            second_config,
            ..Definition::default()
        }
    }

    /// Whether the bits' names are known here, so that libpfm4 has nothing to add.
    pub fn knows_its_bits(&self) -> bool {
        self.layout.is_known()
    }

    /// Adds to `error` which parts of `spelling` are wrong, and the nearest that are right.
    pub fn explain(&self, spelling: &Spelling, mut error: EventError) -> EventError {
        let mut note = |word: &str, what: &str, elsewhere: Vec<&str>| {
            let places = in_words(&elsewhere);
            let elsewhere = if places.is_empty() {
                places
            } else {
                format!("; {places} have it")
            };
            error
                .notes
                .push(format!("{word} is not {what} here{elsewhere}"));
        };
        let suggestion = if spelling.is_bit_by_bit && self.knows_its_bits() {
            let names = || {
                self.layout
                    .parts()
                    .flat_map(|bits| bits.names.iter().copied())
            };
            let mended: Vec<_> = (spelling.parts.split('.'))
                .map(|word| match self.bits_of(word) {
                    Some(_) => Some(word.to_owned()),
                    None => {
                        note(word, "a request, supplier or snoop", cpus_with_bit(word));
                        nearest(word, names()).into_iter().next()
                    }
                })
                .collect();
            let mended: Option<Vec<_>> = mended.into_iter().collect();
            mended.map(|words| format!("OFFCORE_RESPONSE_0:{}", words.join(":")))
        } else {
            let (request, response) = spelling.request_and_response();
            let nehalems = (!self.requests.contains_key(request)).then(|| nehalem_request(request));
            if let Some(bits) = nehalems {
                note(
                    request,
                    "a request",
                    bits.map_or(vec![], |_| vec!["Nehalem", "Westmere"]),
                );
            }
            if response.is_empty() {
                error.notes.push("it names no response".into());
            } else if !self.responses.contains_key(response) {
                note(response, "a response", Vec::new());
            }
            // Nehalem's lowest seven request bits kept their meaning in Sandy Bridge.
            let same_bits = nehalems
                .flatten()
                .filter(|bits| *bits < 0x80 && self.knows_its_bits());
            let request = (self
                .requests
                .iter()
                .find(|(_, bits)| Some(**bits) == same_bits))
            .map(|(name, _)| name.clone())
            .or_else(|| {
                nearest(request, self.requests.keys().map(String::as_str))
                    .into_iter()
                    .next()
            });
            let response = nearest(response, self.responses.keys().map(String::as_str));
            request
                .zip(response.first())
                .map(|(q, r)| format!("OFFCORE_RESPONSE.{q}.{r}"))
        };
        error
            .help
            .extend(suggestion.map(|name| format!("did you mean {name}?")));
        error.help("`pitot events encode OFFCORE_RESPONSE` lists the parts on offer")
    }
}

fn cpus_with_bit(word: &str) -> Vec<&'static str> {
    let has_it = |cpu: &&known::KnownCpu| super::Layout::of(Some(cpu)).find(word).is_some();
    known::all()
        .iter()
        .filter(has_it)
        .map(|cpu| cpu.name)
        .collect()
}

fn nehalem_request(name: &str) -> Option<u64> {
    let nehalem = known::all()
        .iter()
        .find(|cpu| cpu.generation == "Nehalem")?;
    let offcore = Offcore::all(Some(nehalem), &[&builtin::core(nehalem)?]);
    offcore.first()?.requests.get(name).copied()
}

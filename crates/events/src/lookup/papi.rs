//! PAPI's presets: each is one event of this CPU, or a weighted sum of several.

use pitot_diagnostic::{Diagnostic, diagnostic};

use crate::syntax::{in_words, nearest, strip_prefix_ignoring_case};
use crate::{Catalogue, Encoding, Event, EventError, EventKind, data};

const PRESETS: &str = include_str!("../../data/papi.txt");
pub(crate) const SOURCE: &str = "PAPI's preset, in pitot's own table";

/// What a preset stands for on this CPU.
pub(crate) struct Preset {
    pub name: String,
    pub meaning: &'static str,
    /// Weights, and events as they would be typed.
    pub terms: Vec<(i32, String)>,
    pub caveats: Vec<Diagnostic>,
    /// The core PMUs that can count it, each with its own sum.
    cores: Vec<(String, Recipe)>,
}

#[derive(Clone, Default, PartialEq)]
struct Recipe {
    terms: Vec<(i32, &'static str)>,
    caveats: Vec<&'static str>,
}

impl Preset {
    pub fn is_sum(&self) -> bool {
        let is_single = |recipe: &Recipe| matches!(recipe.terms[..], [(1, _)]);
        !self.cores.iter().all(|(_, recipe)| is_single(recipe))
    }

    pub fn pmus(&self) -> impl Iterator<Item = &str> {
        self.cores.iter().map(|(pmu, _)| pmu.as_str())
    }

    /// `Misses of data in L1: L1D.REPLACEMENT`
    pub fn description(&self) -> String {
        let terms = self.terms.iter().map(|(weight, name)| (*weight, name));
        format!("{}: {}", self.meaning, crate::sum::formula(terms))
    }
}

pub(crate) fn is_preset(name: &str) -> bool {
    strip_prefix_ignoring_case(name.trim_start(), "PAPI_").is_some()
}

fn meanings() -> impl Iterator<Item = (&'static str, &'static str)> {
    data::section(PRESETS, "meanings").map(|row| (row[0], row[1]))
}

fn meaning_of(name: &str) -> Option<(&'static str, &'static str)> {
    let short = strip_prefix_ignoring_case(name.trim(), "PAPI_")?;
    meanings().find(|(own, _)| own.eq_ignore_ascii_case(short))
}

impl Catalogue {
    /// `None` if there is no such preset, or this CPU cannot count it.
    pub(crate) fn preset(&self, name: &str) -> Result<Option<Preset>, EventError> {
        meaning_of(name).map_or(Ok(None), |preset| {
            self.preset_by(&self.machine.rows_in(PRESETS), preset)
        })
    }

    /// All that this CPU can count.
    pub(crate) fn presets(&self) -> Result<Vec<Preset>, EventError> {
        let rows = self.machine.rows_in(PRESETS);
        let presets = meanings().filter_map(|preset| self.preset_by(&rows, preset).transpose());
        presets.collect()
    }

    fn preset_by(
        &self,
        rows: &[data::Row],
        (short, meaning): (&str, &'static str),
    ) -> Result<Option<Preset>, EventError> {
        self.tables.disk(&self.machine)?;
        let (name, pmus) = (format!("PAPI_{short}"), self.machine.core_pmus());
        let cores: Vec<_> = (pmus.iter())
            .filter_map(|pmu| Some((pmu.name.clone(), self.recipe(rows, short, &pmu.name)?)))
            .collect();
        let Some((_, first)) = cores.first() else {
            return Ok(None);
        };
        let is_on_all = cores.len() == pmus.len();
        let terms = match is_on_all && cores.iter().all(|(_, own)| own.terms == first.terms) {
            true => (first.terms.iter())
                .map(|(weight, event)| (*weight, event.to_string()))
                .collect(),
            false => (cores.iter())
                .flat_map(|(pmu, own)| own.terms.iter().map(move |term| (pmu, term)))
                .map(|(pmu, (weight, event))| (*weight, format!("{pmu}/{event}/")))
                .collect(),
        };
        let mut caveats = Vec::new();
        for caveat in cores.iter().flat_map(|(_, own)| &own.caveats) {
            let caveat = diagnostic!(
                EventApproximate,
                "{name} is not exact here: {caveat}",
                name,
                caveat
            );
            if !caveats.contains(&caveat) {
                caveats.push(caveat);
            }
        }
        if !is_on_all {
            let pmus: Vec<&str> = cores.iter().map(|(pmu, _)| pmu.as_str()).collect();
            let pmus = in_words(&pmus);
            caveats.push(diagnostic!(
                EventOnSomeCores,
                "{name} counts only on the cores of {pmus}",
                name,
                pmus
            ));
        }
        Ok(Some(Preset {
            name,
            meaning,
            terms,
            caveats,
            cores,
        }))
    }

    /// The first of the preset's sums whose events `pmu` has, with other presets written out.
    fn recipe(&self, rows: &[data::Row], preset: &str, pmu: &str) -> Option<Recipe> {
        let write_out = |row: &data::Row| {
            let mut recipe = Recipe::default();
            for (weight, term) in terms_of(row[1]) {
                let inner = match rows.iter().any(|row| row[0] == term) {
                    true => self.recipe(rows, term, pmu)?,
                    false => Recipe {
                        terms: vec![(1, self.encoding_on(pmu, term).map(|_| term)?)],
                        caveats: Vec::new(),
                    },
                };
                let weighted = inner
                    .terms
                    .iter()
                    .map(|(own, event)| (own * weight, *event));
                recipe.terms.extend(weighted);
                recipe.caveats.extend(inner.caveats);
            }
            recipe.caveats.extend(row.get(2));
            Some(recipe)
        };
        let sums = rows.iter().filter(|row| row[0] == preset);
        sums.take_while(|row| !row[1].is_empty())
            .find_map(write_out)
    }

    /// A generic event or one of the tables', so that the answer does not hang on libpfm4.
    pub(super) fn encoding_on(&self, pmu: &str, typed: &str) -> Option<Encoding> {
        let name = typed.split(':').next()?;
        self.generic(name).or_else(|| self.in_tables(name).ok()?)?;
        let mut encodings = self.look_up(typed).ok()?.encodings.into_iter();
        encodings.find(|encoding| encoding.pmu == pmu)
    }

    /// A preset that is one event on each kind of core.
    pub(super) fn preset_event(&self, name: &str) -> Result<Event, EventError> {
        let preset = self.preset(name)?.ok_or_else(|| self.no_preset(name))?;
        if preset.is_sum() {
            return Err(
                EventError::new(format!("{} is not one event on this CPU", preset.name))
                    .note(preset.description())
                    .help("give it by itself after -e, or use those events"),
            );
        }
        let encodings = (preset.cores.iter())
            .filter_map(|(pmu, recipe)| self.encoding_on(pmu, recipe.terms[0].1))
            .collect();
        Ok(Event {
            description: preset.description(),
            source: SOURCE.into(),
            caveats: preset.caveats,
            ..Event::new(EventKind::Hardware, encodings)
        })
    }

    fn no_preset(&self, name: &str) -> EventError {
        let all = "`pitot events PAPI_` lists the presets that this CPU can count";
        let Some((short, meaning)) = meaning_of(name) else {
            let names: Vec<_> = meanings().map(|(own, _)| format!("PAPI_{own}")).collect();
            let error = EventError::new(format!("{name} is not a PAPI preset that pitot knows"));
            return match nearest(name, names.iter().map(String::as_str)).first() {
                Some(near) => error.help(format!("did you mean {near}?\n{all}")),
                None => error.help(all),
            };
        };
        let (title, (initial, rest)) = (self.machine.title(), meaning.split_at(1));
        let meaning = initial.to_lowercase() + rest;
        let error = EventError::new(format!("PAPI_{short} cannot be counted on {title}")).note(
            format!("it stands for {meaning}, and pitot knows no event of this CPU for just that"),
        );
        // Those for the same cache level, or for the same thing in another type or level.
        let shares_a_word = |other: &&Preset| {
            let words = other.name.split('_').skip(1);
            words
                .zip(short.split('_'))
                .any(|(a, b)| a == b && a != "INS")
        };
        let presets = self.presets().unwrap_or_default();
        let relatives = presets.iter().filter(shares_a_word).take(4);
        let relatives = relatives.map(|own| format!("\n  {}  {}", own.name, own.meaning));
        match String::from_iter(relatives) {
            relatives if relatives.is_empty() => error.help(all),
            relatives => error.help(format!("this CPU has{relatives}\n{all}")),
        }
    }
}

/// Reads `A + 2 * B - C`.
fn terms_of(sum: &'static str) -> Vec<(i32, &'static str)> {
    let (mut terms, mut weight) = (Vec::new(), 1);
    for word in sum.split_whitespace() {
        match (word, word.parse::<i32>()) {
            ("+" | "*", _) => {}
            ("-", _) => weight = -1,
            (_, Ok(factor)) => weight *= factor,
            (event, _) => terms.push((std::mem::replace(&mut weight, 1), event)),
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::known;

    /// A misspelled event would silently leave its row unused.
    #[test]
    #[cfg_attr(not(builtin_tables), ignore = "needs an x86-64 build host")]
    fn every_row_has_a_meaning_and_serves_some_cpu() {
        let sections = data::sections(PRESETS).filter(|(name, _)| *name != "meanings");
        let mut unused: Vec<data::Row> = sections.flat_map(|(_, rows)| rows).collect();
        unused.retain(|row| !row[1].is_empty());
        for row in &unused {
            assert!(meanings().any(|(name, _)| name == row[0]), "{row:?}");
        }
        for cpu in known::all().iter().filter(|cpu| !cpu.name.is_empty()) {
            let catalogue = Catalogue::for_cpu(cpu.id.parse().ok(), None).under_root("/nowhere");
            let rows = catalogue.machine.rows_in(PRESETS);
            let serves = |row: &data::Row| {
                let mut rows = rows.clone();
                rows.retain(|other| other[0] != row[0] || other == row);
                let mut pmus = cpu.cores.iter();
                pmus.any(|(pmu, _)| catalogue.recipe(&rows, row[0], pmu).is_some())
            };
            unused.retain(|row| !(rows.contains(row) && serves(row)));
        }
        assert!(unused.is_empty(), "{unused:?}");
    }
}

//! Lists a CPU's events, and searches their names and meanings.

use std::collections::HashMap;

use crate::diagnose::equivalents;
use crate::kernel::pmu::Role;
use crate::kernel::tracepoint::Tracepoints;
use crate::kernel::{TYPE_SOFTWARE, generic};
use crate::lookup::memory::MEMORY_EVENTS;
use crate::lookup::papi;
use crate::syntax::wildcard;
use crate::{Catalogue, EventError, RunTime, libpfm};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub name: String,
    pub description: String,
    /// The PMUs that have it, or for uncore events their family.
    pub pmus: Vec<String>,
    pub source: String,
    details: String,
}

#[derive(Default)]
struct Listings {
    all: Vec<Listing>,
    index_by_key: HashMap<String, usize>,
}

impl Listings {
    /// The first source to have a name keeps it, as in a look-up.
    fn add(&mut self, name: &str, texts: (&str, &str), pmu: &str, source: &str) {
        let key = name.to_ascii_uppercase().replace(':', ".");
        let index = *self.index_by_key.entry(key).or_insert(self.all.len());
        match self.all.get_mut(index) {
            Some(listing)
                if listing.source != source || listing.pmus.iter().any(|own| own == pmu) => {}
            Some(listing) => listing.pmus.push(pmu.to_owned()),
            None => self.all.push(Listing {
                name: name.to_owned(),
                description: texts.0.trim().to_owned(),
                pmus: vec![pmu.to_owned()],
                source: source.to_owned(),
                details: texts.1.to_owned(),
            }),
        }
    }
}

impl Catalogue {
    /// The events whose name or meaning holds every word of `pattern`, best first. With `*` or
    /// `?` in it, those whose whole name matches. Tracepoints are found by name alone.
    pub fn search(&self, pattern: &str) -> Result<Vec<Listing>, EventError> {
        let mut listings = self.listings(None)?;
        let pattern = pattern.trim().to_ascii_lowercase();
        if pattern.is_empty() {
            return Ok(listings);
        }
        listings.extend(self.tracepoint_listings());
        if let Some(wildcard) = wildcard(&pattern) {
            listings.retain(|listing| wildcard.is_match(&listing.name));
            return Ok(listings);
        }
        let words: Vec<String> = pattern
            .split_whitespace()
            .map(|w| w.replace(':', "."))
            .collect();
        let has_words = |text: &str| {
            let text = text.to_ascii_lowercase().replace(':', ".");
            // Intel shortens the word in names and in descriptions alike.
            words
                .iter()
                .all(|word| text.contains(word) || word == "snoop" && text.contains("snp"))
        };
        // The vendors' descriptions often lack the word by which users know the job.
        let equivalents = equivalents::all()
            .filter(|job| has_words(&format!("{} {}", job.search_word, job.purpose)));
        let offered: Vec<&str> = equivalents
            .filter(|_| pattern.len() > 3)
            .flat_map(|job| job.events(self))
            .collect();
        let rank = |Listing {
                        name,
                        description,
                        pmus,
                        details,
                        ..
                    }: &Listing| {
            let on_pmu = |pmu: &str| {
                pmus.iter()
                    .any(|own| own == pmu || own.strip_prefix("uncore_") == Some(pmu))
            };
            let is_tracepoint = on_pmu("tracepoint");
            match () {
                _ if name.eq_ignore_ascii_case(&pattern) => Some(0),
                _ if offered.contains(&name.as_str()) => Some(1),
                _ if is_tracepoint => has_words(name).then_some(5),
                _ if has_words(name) || pattern.strip_suffix('/').is_some_and(on_pmu) => Some(2),
                _ if has_words(&format!("{name} {description}")) => Some(3),
                _ => has_words(&format!("{name} {description} {details}")).then_some(4),
            }
        };
        let mut ranked: Vec<_> = listings
            .into_iter()
            .filter_map(|l| Some((rank(&l)?, l)))
            .collect();
        let place_in_offer = |name: &str| offered.iter().position(|own| *own == name);
        ranked.sort_by_cached_key(|(rank, listing)| (*rank, place_in_offer(&listing.name)));
        Ok(ranked.into_iter().map(|(_, listing)| listing).collect())
    }

    /// Every event but the tracepoints; given a name, only the sources that could hold it.
    pub(crate) fn listings(&self, like: Option<&str>) -> Result<Vec<Listing>, EventError> {
        const KERNEL: &str = "the kernel";
        let mut listings = Listings::default();
        for (name, meaning) in generic::all() {
            if generic::find(&name).is_some_and(|event| event.perf_type == TYPE_SOFTWARE) {
                listings.add(&name, (&meaning, ""), "software", KERNEL);
            } else {
                let pmus = self.machine.core_pmus();
                pmus.iter()
                    .for_each(|pmu| listings.add(&name, (&meaning, ""), &pmu.name, KERNEL));
            }
        }
        for (_, name, meaning) in RunTime::ALL {
            listings.add(name, (meaning, ""), "tool", "pitot");
        }
        for (name, meaning, _) in MEMORY_EVENTS {
            for pmu in self.machine.core_pmus() {
                listings.add(name, (meaning, ""), &pmu.name, KERNEL);
            }
        }
        let tables = match like {
            Some(name) => self.tables.for_name(&self.machine, name)?,
            None => self.tables.all(&self.machine)?,
        };
        let first_vendors = listings.all.len();
        for table in tables {
            for event in &table.definitions {
                let texts = (event.summary.as_str(), event.details.as_str());
                listings.add(&event.name, texts, &event.encoding.pmu, &table.source);
            }
        }
        let needs_libpfm = self.may_use_libpfm && !self.tables.are_complete(&self.machine)?;
        for (name, meaning, pmu) in self
            .machine
            .known()
            .filter(|_| needs_libpfm)
            .into_iter()
            .flat_map(libpfm::events)
        {
            listings.add(&name, (&meaning, ""), pmu, libpfm::SOURCE);
        }
        for pmu in self.machine.pmus() {
            for alias in pmu
                .alias_names()
                .into_iter()
                .filter(|alias| generic::find(alias).is_none())
            {
                let terms = pmu
                    .alias(&alias)
                    .map(|alias| alias.terms)
                    .unwrap_or_default();
                let name = if pmu.role == Role::Core {
                    alias
                } else {
                    format!("{}/{alias}/", pmu.family())
                };
                listings.add(&name, (&terms, ""), pmu.family(), KERNEL);
            }
        }
        let is_core = |listing: &Listing| listing.pmus[0].starts_with("cpu");
        listings.all[first_vendors..]
            .sort_by_cached_key(|l| (!is_core(l), l.name.to_ascii_uppercase()));
        let mut presets = Listings::default();
        for preset in if like.is_none() {
            self.presets()?
        } else {
            Vec::new()
        } {
            for pmu in preset.pmus() {
                presets.add(&preset.name, (&preset.description(), ""), pmu, papi::SOURCE);
            }
        }
        listings.all.extend(presets.all);
        Ok(listings.all)
    }

    fn tracepoint_listings(&self) -> Vec<Listing> {
        let tracepoints = Tracepoints::under(&self.machine.root)
            .ok()
            .filter(|_| self.machine.is_host());
        let mut listings = Listings::default();
        for name in tracepoints.iter().flat_map(Tracepoints::names) {
            listings.add(&name, ("A tracepoint", ""), "tracepoint", "the kernel");
        }
        listings.all
    }
}

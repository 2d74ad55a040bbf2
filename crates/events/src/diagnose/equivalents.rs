//! Which event does another's job, from `data/equivalents.txt`.

use crate::{Catalogue, data};

pub(crate) struct Equivalents {
    pub purpose: &'static str,
    pub search_word: &'static str,
    pattern: &'static str,
    candidates: &'static str,
}

pub(crate) fn all() -> impl Iterator<Item = Equivalents> {
    data::rows(include_str!("../../data/equivalents.txt")).map(|row| Equivalents {
        purpose: row[0],
        search_word: row[1],
        pattern: row[2],
        candidates: row[3],
    })
}

impl Equivalents {
    pub fn includes(&self, name: &str) -> bool {
        regex_lite::Regex::new(&format!("(?i){}", self.pattern)).is_ok_and(|p| p.is_match(name))
    }

    /// The vendor's events that do it on the catalogue's CPU, or failing those a generic one.
    pub fn events(&self, catalogue: &Catalogue) -> Vec<&'static str> {
        let is_generic = |name: &&str| crate::kernel::generic::find(name).is_some();
        let (generic, vendors): (Vec<_>, Vec<_>) = self.candidates.split(' ').partition(is_generic);
        let exists = |name: &&str| match crate::offcore::spelling::Spelling::parse(name) {
            Some(_) => catalogue.look_up(name).is_ok(),
            None => matches!(catalogue.in_tables(name), Ok(Some(_))),
        };
        let found: Vec<_> = vendors.into_iter().filter(exists).take(3).collect();
        if found.is_empty() { generic } else { found }
    }
}

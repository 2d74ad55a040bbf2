//! Which samples a report is about, and how they are grouped.

use std::path::Path;

use pitot_analysis::{Filter, Key, Profile, parse_time_point};
use pitot_report::load;
use pitot_report::problem::Problem;
use pitot_result::StoredResult;

use super::Label;
use crate::call::Call;

#[derive(Clone, Default)]
pub struct Query {
    /// The columns that come first, and those that follow the figures.
    pub groups: Vec<Label>,
    pub details: Vec<Label>,
    filter: Filter,
    filter_words: Vec<(&'static str, String)>,
    /// Of filters that pitot has no option for. Its own report shows them as columns.
    unspoken: Vec<Label>,
}

impl Query {
    pub fn require(&mut self, label: Label, is_equal: bool, value: &str) {
        let value = label.filter_value(value);
        self.filter.add(label.key, !is_equal, value);
        match is_equal && label != Label::LINE {
            true => self.filter_words.push((label.key.name, value.into())),
            false => self.unspoken.push(label),
        }
    }

    /// As in `2.3:5.4`; either end may be empty.
    pub fn limit_time(&mut self, range: &str) -> Result<(), Problem> {
        let wrong = || {
            Problem::new(
                format!("-time-filter cannot be `{range}`"),
                "it takes seconds as BEGIN:END, such as 2.3:5.4",
            )
        };
        let (since, until) = range.split_once(':').ok_or_else(wrong)?;
        for (option, text, moment) in [
            ("since", since, &mut self.filter.since),
            ("until", until, &mut self.filter.until),
        ] {
            if !text.trim().is_empty() {
                *moment = Some(parse_time_point(text).map_err(|_| wrong())?);
                self.filter_words.push((option, text.trim().into()));
            }
        }
        Ok(())
    }

    /// The same samples, by what they waited for.
    pub fn by_object(&self) -> Self {
        Self {
            groups: vec![Label::OBJECT],
            details: vec![Label::WAIT],
            ..self.clone()
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.groups.iter().chain(&self.details).copied()
    }

    pub fn keys(&self) -> Vec<Key> {
        distinct(self.labels().map(|label| label.key))
    }

    /// The `pitot report` that shows the same samples.
    pub fn to_call(&self, result: &Path) -> Call {
        let mut call = Call::new("report");
        let mut by = distinct(
            self.groups
                .iter()
                .chain(&self.unspoken)
                .map(|label| label.key.name),
        );
        if by.contains(&Key::LINE.name) {
            by.retain(|&name| name != Key::FILE.name);
        }
        call.arg(result);
        if !matches!(by[..], [] | ["function"]) {
            call.option("--by", by.join(","));
        }
        self.add_filters(&mut call);
        call
    }

    pub fn add_filters(&self, call: &mut Call) {
        for (option, value) in &self.filter_words {
            call.option(&format!("--{option}"), value);
        }
    }

    pub fn load(&self, result: &Path) -> Result<(StoredResult, Profile), Problem> {
        let result = load::open(Some(result))?;
        let profile = self.load_from(&result)?;
        Ok((result, profile))
    }

    pub fn load_from(&self, result: &StoredResult) -> Result<Profile, Problem> {
        load::load(result, &self.filter, &self.keys())
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        kept.extend(Some(item).filter(|item| !kept.contains(item)));
        kept
    })
}
